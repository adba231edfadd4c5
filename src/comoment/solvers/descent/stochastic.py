"""Stochastic and mini-batch descent, over rows that come as one or more piles."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from comoment.runtime.progress import advance
from comoment.shapes import Vector
from comoment.solvers.descent.batch import Run, batch_descent
from comoment.solvers.descent.epochs import Deck
from comoment.solvers.descent.objective import DECOMPOSED_COLUMNS, Objective
from comoment.solvers.descent.optimizers import State
from comoment.solvers.descent.schedules import InverseTime, Restarts, Schedule
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stopping import EarlyStopping, diverged
from comoment.sources.rows import ArrayRows

_FIRST_WAVE_STEPS, _LONGEST_FIRST_WAVE = 20_000, 125
_STEPS_PER_RATE, _MOST_RATES = 256, 64
# With no end to aim at, the rate falls as the root of the number of steps.
_OPEN_ENDED = InverseTime(0.01, 0.5)
# A loss this far below the first is as good as zero.
_PERFECT = 1e-9
_BLOWN_UP = 100
# A run that uses all its epochs is reported only if it misses the tolerance by this factor.
_LEEWAY = 10
_EAGER_EPOCHS = 16


class Descent:
    """The rate, the dealing of rows and the position of one stochastic run."""

    def __init__(
        self,
        piles: Sequence[ArrayRows],
        objective: Objective,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self.piles, self.objective, self.settings, self.rng = piles, objective, settings, rng
        self.method = settings.method
        self._first = self._deck(piles[0])
        wanted = 1 if settings.solver == "stochastic" else settings.batch_size
        self.size = min(wanted, len(self._first.order))
        self._pile_steps = math.ceil(len(self._first.order) / self.size)
        self.epoch_steps = self._pile_steps * len(piles)
        chosen = settings.learning_rate
        self.rate = self.limit() / 2 if chosen == "auto" else chosen

    def limit(self) -> float:
        """Rates below this are stable: a batch curves by at most L, plus its share of one row."""
        objective = self.objective
        if self.method.adaptive:
            return objective.reach / 50 * min(5, (self.size / len(objective.factor)) ** 0.5)
        # The trace bounds L, and for single rows it is too small a part of the sum to refine.
        curvature = 2 * objective.z_squares.sum() if self.size == 1 else objective.curvature
        one_row = self.method.gain * self._first.heaviest / self.size
        return float(1 / (curvature / self.method.stability + one_row)) if one_row else 1.0

    def epoch(self, theta: Vector, state: State, shares: Schedule) -> tuple[Vector, State]:
        """One pass over every pile. `shares` runs from time 0 to time 1."""
        n_piles = len(self.piles)
        n_rates = min(max(self._pile_steps // _STEPS_PER_RATE, 1), _MOST_RATES)
        shuffled = self.settings.shuffle and n_piles > 1
        for done, pile in enumerate(self.rng.permutation(n_piles) if shuffled else range(n_piles)):
            deck = self._deck(self.piles[pile]) if pile else self._first
            if self.settings.shuffle:
                deck.shuffle(self.rng)
            times = ((done + k / n_rates) / n_piles for k in range(n_rates))
            rates = np.array([self.rate * shares(time) for time in times])
            theta, state = deck.run(self.method, theta, state, self.size, rates)
        return theta, state

    def require_below(self, loss: float, ceiling: float) -> None:
        """Rates that we chose are stable, so a high loss under them is only an odd batch."""
        if not (math.isfinite(loss) and (loss <= ceiling or self.settings.chooses_rates)):
            raise diverged(self.rate, self.limit(), scaled=self.settings.standardize)

    def _deck(self, rows: ArrayRows) -> Deck:
        return Deck(rows, self.objective, even=self.settings.learning_rate == "auto")


def stochastic_descent(descent: Descent, stopping: EarlyStopping | None) -> Run:
    """Run ever longer waves, until one ends within the tolerance of the least loss."""
    objective, settings, tol = descent.objective, descent.settings, descent.settings.tolerance
    first = min(math.ceil(_FIRST_WAVE_STEPS / descent.epoch_steps), _LONGEST_FIRST_WAVE)
    waves = Restarts(settings.n_epochs if tol is None else first, settings.n_epochs)
    open_ended = _from(0, _OPEN_ENDED, descent.epoch_steps)
    schedule = settings.own_schedule() or (waves if stopping is None else open_ended)
    theta: Vector = np.zeros_like(objective.factor)
    start = objective.at_zero
    state, losses, converged = descent.method.init(theta), [], False
    least, before = None if tol is None else _least_loss(objective), math.inf
    for epoch in range(1, settings.n_epochs + 1):
        theta, state = descent.epoch(theta, state, _from(epoch - 1, schedule))
        losses.append(loss := objective.value(theta))
        descent.require_below(loss, _BLOWN_UP**3 * start)
        advance("Descending", epoch / (end := waves.wave(epoch - 1)[1]))
        converged = stopping is not None and stopping.exhausted(theta)
        if tol is not None and epoch == end and not converged:
            # Where the least loss is not known, what doubling the work gained stands for the rest.
            gap, before = before - loss if least is None else loss - least, loss
            converged = gap <= _allowed(objective, settings, epoch) * max(loss, _PERFECT * start)
        if converged:
            break
    descent.require_below(loss, 2 * start)
    if objective.lasso.any():
        # Noise leaves a rare column's coefficient just off zero, and the exact gradient has none.
        theta = objective.proximal_step(theta, objective.smooth(theta)[1])
        losses[-1] = objective.value(theta)
    return Run(theta, state, losses, descent.rate, converged)


def continue_descent(descent: Descent, theta: Vector, state: State, epoch: int) -> Run:
    """One more epoch, on rows that may be new."""
    objective, own = descent.objective, descent.settings.own_schedule()
    open_ended = _from(state.steps, _OPEN_ENDED, descent.epoch_steps)
    theta, state = descent.epoch(theta, state, open_ended if own is None else _from(epoch, own))
    loss, at_zero = objective.value(theta), objective.value(np.zeros_like(theta))
    descent.require_below(loss, _BLOWN_UP * max(at_zero, objective.at_zero))
    return Run(theta, state, [loss], descent.rate, converged=True)


def _allowed(objective: Objective, settings: Settings, epoch: int) -> float:
    """The share of the loss that may be left to gain."""
    tol, problem = settings.tolerance or 0.0, objective.problem
    if epoch == settings.n_epochs:
        return _LEEWAY * tol
    if settings.tol == "auto" and epoch < _EAGER_EPOCHS:
        # At d/n, the coefficients are as near their best values as their standard errors are wide.
        return min(tol, problem.n_features / problem.count)
    return tol


def _least_loss(objective: Objective) -> float | None:
    """On a small summary, batch steps find it in less time than one large epoch takes."""
    if objective.problem.summary is None or len(objective.factor) > DECOMPOSED_COLUMNS:
        return None
    return objective.value(batch_descent(objective, Settings(tol=1e-7), None).theta)


def _from(start: int, schedule: Schedule, length: int = 1) -> Callable[[float], float]:
    return lambda time: schedule(start + time * length)
