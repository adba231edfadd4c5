"""Batch descent: every step follows the exact gradient, and L1 enters by proximal steps."""

import math
from typing import NamedTuple

import numpy as np

from comoment.shapes import Vector
from comoment.solvers.descent.objective import ROUNDING, Objective
from comoment.solvers.descent.optimizers import Nesterov, State
from comoment.solvers.descent.schedules import Constant, Restarts
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stopping import EarlyStopping, diverged

# Momentum that hardly fades, dropped whenever it leads uphill, suits any condition number.
_RESTARTED = Nesterov(0.999)
_BLOWN_UP = 1e12
_FREE_CELLS = 1 << 18


class Run(NamedTuple):
    """`losses` holds the scaled objective after each epoch. Waves may hand over to batch steps."""

    theta: Vector
    state: State
    losses: list[float]
    rate: float
    converged: bool
    handed_over: bool = False


def batch_descent(
    objective: Objective, settings: Settings, theta: Vector, stopping: EarlyStopping | None = None
) -> Run:
    """Stop once the gradient is within the tolerance of the largest that it could be at zero."""
    # Conjugate steps are so long that they would leap over the best place to stop early.
    free = settings.optimizer == "auto" and settings.chooses_rates and stopping is None
    if free and not objective.thresholds:
        return _conjugate_steps(objective, settings, theta)
    return _scheduled_steps(objective, settings, theta, stopping)


def _conjugate_steps(objective: Objective, settings: Settings, theta: Vector) -> Run:
    """Momentum with the best η and β at every step, which a quadratic gives in closed form.

    Redundant columns leave directions whose slope and curve are only rounding. None is followed.
    """
    d, start, tol = len(theta), objective.at_zero, settings.tolerance or 0.0
    steepest = flattest = max(objective.bends.tolist())
    loss, gradient = objective.smooth(theta)
    velocity, slope, first_rate = gradient, float(gradient.dot(gradient)), 0.0
    noise, losses, converged = ROUNDING**2 * d * steepest * start, [], False
    # Each gradient should be orthogonal to all before it. Rounding undoes that, and the steps then
    # go over the steep directions again and again. Holding it may cost as much as the step does.
    met = np.empty((min(d, max(objective.step_cells, _FREE_CELLS) // d), d))
    for step in range(settings.n_epochs):
        bent = objective.bend(velocity)
        curve, length = float(velocity.dot(bent)), float(velocity.dot(velocity))
        if moving := slope > noise and curve > ROUNDING * steepest * length:
            rate, flattest = slope / curve, min(flattest, curve / length)
            met[step : step + 1], earlier = gradient * slope**-0.5, met[: step + 1]
            theta, gradient = theta - rate * velocity, gradient - rate * bent
            gradient -= earlier.dot(gradient).dot(earlier)
            loss, first_rate = max(loss - rate * slope / 2, 0.0), first_rate or rate
            before, slope = slope, float(gradient.dot(gradient))
            velocity = gradient + slope / before * velocity
        losses.append(loss)
        # Along a flat valley, even a small gradient leaves much to gain.
        flat = 2 * tol * min(steepest * tol * start, flattest * (loss + tol * start))
        converged = slope <= max(flat, noise)
        if settings.tol is not None and (converged or not moving):
            break
    return Run(theta, settings.method.init(theta), losses, first_rate, converged)


def _scheduled_steps(
    objective: Objective, settings: Settings, theta: Vector, stopping: EarlyStopping | None
) -> Run:
    restarts = settings.optimizer == settings.learning_rate == "auto"
    method, curvature = _RESTARTED if restarts else settings.method, objective.curvature
    safe_rate = objective.reach / 10 if method.adaptive else 1 / curvature
    rate = safe_rate if settings.learning_rate == "auto" else settings.learning_rate
    schedule = settings.own_schedule() or (
        Restarts(100, settings.n_epochs) if method.adaptive else Constant()
    )
    flat = 2 * curvature * objective.at_zero * (settings.tolerance or 0.0) ** 2
    lasso = objective.lasso if objective.thresholds else None

    def look(theta: Vector) -> tuple[float, Vector, Vector]:
        """J, the gradient, and the point to report. With L1, a proximal step gives the last two."""
        loss, gradient = objective.smooth(theta)
        if lasso is None:
            return loss, gradient, theta
        landed = objective.proximal_step(theta, gradient)
        return loss + lasso.dot(np.abs(theta)), (theta - landed) * curvature, landed

    state, losses, converged = method.init(theta), [], False
    start, gradient, reported = look(theta)
    for step in range(settings.n_epochs):
        direction, state = method.update(gradient, state)
        if restarts and gradient.dot(state.first) < 0:
            direction, state = gradient, method.init(theta)
        theta = theta - (current := rate * float(schedule(step))) * direction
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
