"""Batch descent: every step follows the exact gradient, and L1 enters by proximal steps."""

import math
from typing import NamedTuple

import numpy as np

from comoment.shapes import Vector
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.optimizers import Nesterov, State
from comoment.solvers.descent.schedules import Constant, Restarts
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stopping import EarlyStopping, diverged

# Momentum that hardly fades, dropped whenever it leads uphill, suits any condition number.
_RESTARTED = Nesterov(0.999)
_BLOWN_UP = 1e12


class Run(NamedTuple):
    """`losses` holds the scaled objective after each epoch."""

    theta: Vector
    state: State
    losses: list[float]
    rate: float
    converged: bool


def batch_descent(objective: Objective, settings: Settings, stopping: EarlyStopping | None) -> Run:
    """Stop once the gradient is within the tolerance of the largest that it could be at zero."""
    restarts = settings.optimizer == settings.learning_rate == "auto"
    method, curvature = _RESTARTED if restarts else settings.method, objective.curvature
    safe_rate = objective.reach / 10 if method.adaptive else 1 / curvature
    rate = safe_rate if settings.learning_rate == "auto" else settings.learning_rate
    schedule = settings.own_schedule() or (
        Restarts(100, settings.n_epochs) if method.adaptive else Constant()
    )
    flat = 2 * curvature * objective.at_zero * (settings.tolerance or 0.0) ** 2
    lasso = objective.lasso if objective.lasso.any() else None

    def look(theta: Vector) -> tuple[float, Vector, Vector]:
        """J, the gradient, and the point to report. With L1, a proximal step gives the last two."""
        loss, gradient = objective.smooth(theta)
        if lasso is None:
            return loss, gradient, theta
        landed = objective.proximal_step(theta, gradient)
        return loss + lasso.dot(np.abs(theta)), (theta - landed) * curvature, landed

    theta = np.zeros(len(objective.factor))
    state, losses, converged = method.init(theta), [], False
    start, gradient, reported = look(theta)
    for step in range(settings.n_epochs):
        direction, state = method.update(gradient, state)
        if restarts and gradient.dot(state.first) < 0:
            direction, state = gradient, method.init(theta)
        theta = theta - (current := rate * schedule(step)) * direction
        loss, gradient, reported = look(theta)
        losses.append(loss)
        if not loss <= _BLOWN_UP * start:
            break
        if converged := settings.tol is not None and gradient.dot(gradient) <= flat:
            break
        if converged := stopping is not None and stopping.exhausted(reported):
            break
    if not (settings.chooses_rates and math.isfinite(loss)):
        limit = safe_rate if method.adaptive else method.stability / curvature
        unstable = not method.adaptive and current > limit and gradient.dot(gradient) > flat
        if unstable or not loss <= 2 * start:
            raise diverged(rate, limit, scaled=settings.standardize)
    return Run(reported, state, losses, rate, converged)
