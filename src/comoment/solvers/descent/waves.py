"""A whole stochastic fit: ever longer waves of epochs, until one ends near the least loss."""

import math

import numpy as np

from comoment.runtime.progress import advance
from comoment.shapes import Vector
from comoment.solvers.descent.batch import Run, batch_descent
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.schedules import Restarts
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stochastic import Descent
from comoment.solvers.descent.stopping import EarlyStopping

# A first wave is short if the least loss is known, and otherwise long enough to judge the next by.
_FIRST_WAVE_STEPS, _FIRST_WAVE_ROWS, _BLIND_WAVE_STEPS, _LONGEST_FIRST_WAVE = 150, 4000, 20_000, 125
_CELLS_AT_ONCE = 1 << 21
# A loss this far below the first is as good as zero.
_PERFECT = 1e-9
_BLOWN_UP = 1e6
# A run that uses all its epochs is reported only if it misses the tolerance by this factor.
_LEEWAY = 10
_EAGER_EPOCHS = 16
# So small a table makes few steps in an epoch, and can afford many more epochs.
_TINY_CELLS = 20_000
_FEWEST_BATCH_STEPS = 16
_TO_THE_LEAST = Settings(tol=1e-7)


def stochastic_descent(
    descent: Descent, objective: Objective, stopping: EarlyStopping | None
) -> Run:
    settings, tol = descent.settings, descent.settings.tolerance
    least, before = None if tol is None else _least_loss(descent, objective), math.inf
    waves = _waves(descent, blind=least is None)
    shares = waves if settings.chooses_rates and stopping is None else descent.shares()
    at_once = 1 if stopping else _epochs_at_once(descent, objective)
    theta: Vector = np.zeros(len(objective.factor))
    state, loss, converged = descent.method.init(theta), objective.at_zero, False
    losses: list[float] = []
    while (done := len(losses)) < waves.length and not converged:
        start, end = waves.wave(done)
        if done == start and shares is waves and least is not None:
            excess = (loss - least) / (_allowed(objective, settings, end, least) or 1e-300)
            descent.rate = _sufficient_rate(descent, objective, end - start, excess)
        path, state = descent.epochs(theta, state, done, min(done + at_once, end), shares)
        theta, summarised = path[-1], objective.hessian is not None
        met = objective.values(path) if summarised else np.array([descent.deck.loss(theta)])
        descent.require_below(met.max(), _BLOWN_UP * objective.at_zero)
        losses += met.tolist()
        loss, converged = losses[-1], stopping is not None and stopping.exhausted(theta)
        advance("Descending", len(losses) / end)
        if tol is not None and len(losses) == end and not converged:
            # Where the least loss is not known, what doubling the work gained stands for the rest.
            gap, before = before - loss if least is None else loss - least, loss
            last_chance = end == waves.length and gap <= _LEEWAY * tol * _floor(objective, loss)
            converged = last_chance or gap <= _allowed(objective, settings, end, loss)
    descent.require_below(loss, 2 * objective.at_zero)
    if objective.thresholds:
        # Noise leaves a rare column's coefficient just off zero, and the exact gradient has none.
        theta = objective.proximal_step(theta, objective.smooth(theta)[1])
        losses[-1] = objective.value(theta)
    return Run(theta, state, losses, descent.rate, converged)


def _waves(descent: Descent, blind: bool) -> Restarts:
    settings, n_epochs = descent.settings, descent.settings.n_epochs
    if settings.tolerance is None:
        return Restarts(n_epochs, n_epochs)
    tiny = descent.scaling.tally.n_rows * len(descent.scaling.factor) <= _TINY_CELLS
    if tiny and settings.max_iter == "auto" and settings.chooses_rates:
        n_epochs *= 10
    steps = _BLIND_WAVE_STEPS if blind else max(_FIRST_WAVE_STEPS, _FIRST_WAVE_ROWS / descent.size)
    return Restarts(min(math.ceil(steps / descent.epoch_steps), _LONGEST_FIRST_WAVE), n_epochs)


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


def _allowed(objective: Objective, settings: Settings, epoch: int, loss: float) -> float:
    """How much of this loss may be left to gain."""
    share = settings.tolerance or 0.0
    if settings.tol == "auto" and epoch < _EAGER_EPOCHS:
        # At d/n, the coefficients are as near their best values as their standard errors are wide.
        share = min(share, len(objective.factor) / objective.tally.n_rows)
    return share * _floor(objective, loss)


def _floor(objective: Objective, loss: float) -> float:
    return max(loss, _PERFECT * objective.at_zero)


def _least_loss(descent: Descent, objective: Objective) -> float | None:
    """Found by batch steps, where they cost less than the waves that knowing it spares."""
    if objective.small:
        return batch_descent(objective, _TO_THE_LEAST, None).losses[-1]
    if (spared := 2 * _waves(descent, blind=True).first) < _FEWEST_BATCH_STEPS:
        return None
    run = batch_descent(objective, Settings(tol=1e-5, max_iter=spared), None)
    return run.losses[-1] if run.converged else None
