"""Stochastic and mini-batch epochs, over rows that come as one or more piles."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from comoment.shapes import Matrix, Vector
from comoment.solvers.descent.deck import Deck
from comoment.solvers.descent.optimizers import State
from comoment.solvers.descent.scaling import Scaling
from comoment.solvers.descent.schedules import InverseTime
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stopping import diverged
from comoment.sources.rows import ArrayRows

# A schedule that takes a whole array of times, in epochs.
Shares: TypeAlias = Callable[[Any], Any]

_STEPS_PER_RATE, _MOST_RATES = 256, 64
# With no end to aim at, the rate falls as the root of the number of steps.
_OPEN_ENDED: Shares = InverseTime(0.01, 0.5)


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
