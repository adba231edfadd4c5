"""A whole stochastic fit: ever longer waves of epochs, until one ends near the least loss."""

import math

import numpy as np

from comoment.runtime.progress import advance
from comoment.shapes import Vector
from comoment.solvers.descent.batch import Run
from comoment.solvers.descent.finishing import allowed_gap, to_the_least
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.schedules import Restarts
from comoment.solvers.descent.stochastic import Descent
from comoment.solvers.descent.stopping import EarlyStopping

_FIRST_WAVE_STEPS, _FIRST_WAVE_ROWS, _LONGEST_FIRST_WAVE = 150, 4000, 125
_CELLS_AT_ONCE = 1 << 21
_BLOWN_UP = 1e6
# A run that uses all its epochs is reported only if it misses the tolerance by this factor.
_LEEWAY = 10
# So small a table makes few steps in an epoch, and can afford many more epochs.
_TINY_CELLS = 20_000
# A self-tuned run is left to batch steps after so many times its first wave, or so many epochs.
_PATIENCE, _EPOCHS_IF_LARGE = 32, 4


def stochastic_descent(
    descent: Descent, objective: Objective, stopping: EarlyStopping | None
) -> Run:
    settings, tol = descent.settings, descent.settings.tolerance
    theta: Vector = np.zeros(len(objective.factor))
    known = tol is not None and objective.small
    least = to_the_least(objective, theta, tol or 0.0).losses[-1] if known else None
    waves = _waves(descent, objective)
    shares = waves if settings.chooses_rates and stopping is None else descent.shares()
    at_once = 1 if stopping else _epochs_at_once(descent, objective)
    state, loss, before, converged = descent.method.init(theta), objective.at_zero, math.inf, False
    losses: list[float] = []
    while (done := len(losses)) < waves.length and not converged:
        start, end = waves.wave(done)
        if done == start and shares is waves and least is not None:
            excess = (loss - least) / (allowed_gap(objective, settings, least, end) or 1e-300)
            descent.rate = _sufficient_rate(descent, objective, end - start, excess)
        path, state = descent.epochs(theta, state, done, min(done + at_once, end), shares)
        theta, summarised = path[-1], objective.hessian is not None
        met = objective.values(path) if summarised else np.array([descent.deck.loss(theta)])
        descent.require_below(met.max(), _BLOWN_UP * objective.at_zero)
        losses += met.tolist()
        loss, converged = losses[-1], stopping is not None and stopping.exhausted(theta)
        advance("Descending", len(losses) / end)
        if tol is not None and len(losses) == end and not converged:
            allowed = allowed_gap(objective, settings, loss, end)
            if end == waves.length and not settings.self_tuned:
                allowed = _LEEWAY * allowed_gap(objective, settings, loss, None)
            # Along a flat valley a wave gains little with much still left, so that proves nothing.
            if least is None and before - loss <= allowed and not settings.self_tuned:
                least = to_the_least(objective, theta, tol).losses[-1]
            before, converged = loss, least is not None and loss - least <= allowed
    descent.require_below(loss, 2 * objective.at_zero)
    if objective.thresholds:
        # Noise leaves a rare column's coefficient just off zero, and the exact gradient has none.
        theta = objective.proximal_step(theta, objective.smooth(theta)[1])
        losses[-1] = objective.value(theta)
    return Run(theta, state, losses, descent.rate, converged)


def _waves(descent: Descent, objective: Objective) -> Restarts:
    settings, n_epochs = descent.settings, descent.settings.n_epochs
    if settings.tolerance is None:
        return Restarts(n_epochs, n_epochs)
    steps = max(_FIRST_WAVE_STEPS, _FIRST_WAVE_ROWS / descent.size)
    first = min(math.ceil(steps / descent.epoch_steps), _LONGEST_FIRST_WAVE)
    if settings.self_tuned:
        n_epochs = first * _PATIENCE if objective.small else max(first, _EPOCHS_IF_LARGE)
    elif settings.chooses_rates and settings.max_iter == "auto":
        n_epochs *= 10 if objective.tally.n_rows * len(objective.factor) <= _TINY_CELLS else 1
    return Restarts(first, n_epochs)


def _epochs_at_once(descent: Descent, objective: Objective) -> int:
    """Short epochs share one call of the compiled loop, if the summary can give their losses."""
    if objective.hessian is None or len(descent.piles) > 1:
        return 1
    return 1 + _CELLS_AT_ONCE // (len(descent.deck.order) * len(objective.factor))


def _sufficient_rate(descent: Descent, objective: Objective, n_epochs: int, excess: float) -> float:
    """The rate at which a wave shrinks the gap `excess` times. A higher one only adds noise."""
    # Adaptive and penalised steps do not shrink it at a steady pace.
    if descent.method.adaptive or objective.penalised or not (objective.small and objective.trace):
        return descent.rate
    pace = float(objective.curvatures[0]) * descent.method.gain * descent.epoch_steps * n_epochs
    # A wave shrinks the gap by about exp(rate · pace / 2). The margin leaves no bias toward zero.
    return min(descent.limit() / 2, 3 * math.log(max(excess, math.e)) / pace)
