"""Stochastic and mini-batch descent, over rows that come as one or more piles."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from comoment.runtime.progress import advance
from comoment.shapes import Matrix, Vector
from comoment.solvers.descent.batch import Run, batch_descent
from comoment.solvers.descent.epochs import Deck
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.optimizers import State
from comoment.solvers.descent.scaling import Scaling
from comoment.solvers.descent.schedules import InverseTime, Restarts
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stopping import EarlyStopping, diverged
from comoment.sources.rows import ArrayRows

# A schedule that takes a whole array of times, in epochs.
Shares: TypeAlias = Callable[[Any], Any]

# A first wave is short if the least loss is known, and otherwise long enough to judge the next by.
_FIRST_WAVE_STEPS, _FIRST_WAVE_ROWS, _BLIND_WAVE_STEPS, _LONGEST_FIRST_WAVE = 150, 4000, 20_000, 125
_STEPS_PER_RATE, _MOST_RATES = 256, 64
_CELLS_AT_ONCE = 1 << 21
# With no end to aim at, the rate falls as the root of the number of steps.
_OPEN_ENDED: Shares = InverseTime(0.01, 0.5)
# A loss this far below the first is as good as zero.
_PERFECT = 1e-9
_BLOWN_UP = 1e6
# A run that uses all its epochs is reported only if it misses the tolerance by this factor.
_LEEWAY = 10
_EAGER_EPOCHS = 16
# So small a table makes few steps in an epoch, and can afford many more epochs.
_TINY_CELLS = 20_000
_TO_THE_LEAST = Settings(tol=1e-7)


class Descent:
    """The rate, the dealing of rows and the position of one stochastic run."""

    def __init__(
        self, piles: Sequence[ArrayRows], scaling: Scaling, settings: Settings, seed: int
    ) -> None:
        self.piles, self.scaling, self.settings = piles, scaling, settings
        self._seed, self.method = seed if settings.shuffle else None, settings.method
        self.deck = self._deal(piles[0])
        wanted = 1 if settings.solver == "stochastic" else settings.batch_size
        self.size = min(wanted, len(self.deck.order))
        self._pile_steps = math.ceil(len(self.deck.order) / self.size)
        self.epoch_steps = self._pile_steps * len(piles)
        chosen = settings.learning_rate
        self.rate = self.limit() / 2 if chosen == "auto" else chosen

    def limit(self) -> float:
        """Rates below this are stable: a batch curves by at most L, plus its share of one row."""
        scaling = self.scaling
        if self.method.adaptive:
            return scaling.reach / 50 * min(5, (self.size / len(scaling.factor)) ** 0.5)
        if not (one_row := self.method.gain * self.deck.heaviest / self.size):
            return 1.0
        # The trace bounds L, and for single rows it is too small a part of the sum to refine.
        curvature = 2 * scaling.trace if self.size == 1 else scaling.curvature
        return 1 / (curvature / self.method.stability + one_row)

    def shares(self, start: int = 0, steps: int = 0) -> Shares:
        """The caller's schedule, or one with no end for a run at this epoch and step."""
        if (own := self.settings.own_schedule()) is not None:
            return np.vectorize(own, otypes=[float])
        return lambda times: _OPEN_ENDED((times - start) * self.epoch_steps + steps)

    def epochs(
        self, theta: Vector, state: State, start: int, stop: int, shares: Shares
    ) -> tuple[Matrix, State]:
        """θ after each of these epochs. Several piles take one epoch at a time."""
        n_piles, turns = len(self.piles), list(range(len(self.piles)))
        n_rates = min(max(self._pile_steps // _STEPS_PER_RATE, 1), _MOST_RATES)
        times = np.arange(start * n_piles * n_rates, stop * n_piles * n_rates) / (n_piles * n_rates)
        rates = (self.rate * shares(times)).reshape(n_piles, -1, n_rates)
        if self._seed is not None and n_piles > 1:
            np.random.default_rng([self._seed, start]).shuffle(turns)
        for turn, pile in enumerate(turns):
            deck = self._deal(self.piles[pile]) if pile else self.deck
            path, state = deck.run(self.method, theta, state, self.size, rates[turn], self._seed)
            theta = path[-1]
        return path, state

    def require_below(self, loss: float, ceiling: float) -> None:
        """Rates that we chose are stable, so a high loss under them is only an odd batch."""
        if not (math.isfinite(loss) and (loss <= ceiling or self.settings.chooses_rates)):
            raise diverged(self.rate, self.limit(), scaled=self.settings.standardize)

    def _deal(self, rows: ArrayRows) -> Deck:
        return Deck(
            self.scaling.turned(rows), self.scaling, even=self.settings.learning_rate == "auto"
        )


def stochastic_descent(
    descent: Descent, objective: Objective, stopping: EarlyStopping | None
) -> Run:
    """Run ever longer waves, until one ends within the tolerance of the least loss."""
    settings, tol = descent.settings, descent.settings.tolerance
    least, before = None if tol is None else _least_loss(objective), math.inf
    waves = _waves(descent, blind=least is None)
    shares = waves if settings.chooses_rates and stopping is None else descent.shares()
    at_once = 1 if stopping else _epochs_at_once(descent, objective)
    theta: Vector = np.zeros(len(objective.factor))
    state, converged = descent.method.init(theta), False
    losses: list[float] = []
    while (done := len(losses)) < waves.length and not converged:
        end = waves.wave(done)[1]
        path, state = descent.epochs(theta, state, done, min(done + at_once, end), shares)
        theta, summarised = path[-1], objective.hessian is not None
        met = objective.values(path) if summarised else np.array([descent.deck.loss(theta)])
        descent.require_below(met.max(), _BLOWN_UP * objective.at_zero)
        losses += met.tolist()
        loss = losses[-1]
        advance("Descending", len(losses) / end)
        converged = stopping is not None and stopping.exhausted(theta)
        if tol is not None and len(losses) == end and not converged:
            # Where the least loss is not known, what doubling the work gained stands for the rest.
            gap, before = before - loss if least is None else loss - least, loss
            floor = max(loss, _PERFECT * objective.at_zero)
            converged = gap <= _allowed(objective, settings, end, waves.length) * floor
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


def _allowed(objective: Objective, settings: Settings, epoch: int, n_epochs: int) -> float:
    """The share of the loss that may be left to gain."""
    tol = settings.tolerance or 0.0
    if epoch == n_epochs:
        return _LEEWAY * tol
    if settings.tol == "auto" and epoch < _EAGER_EPOCHS:
        # At d/n, the coefficients are as near their best values as their standard errors are wide.
        return min(tol, len(objective.factor) / objective.tally.n_rows)
    return tol


def _least_loss(objective: Objective) -> float | None:
    """On a small summary, batch steps find it in less time than one large epoch takes."""
    return batch_descent(objective, _TO_THE_LEAST, None).losses[-1] if objective.small else None
