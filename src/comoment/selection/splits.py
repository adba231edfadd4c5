"""Which part of a table each row belongs to, found row by row so that a stream can be split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comoment.shapes import Indices, Vector

_ORDERS = 1024


def uniform(numbers: Indices, seed: int, stream: int) -> Vector:
    """A draw from [0, 1) that depends only on the arguments: SplitMix64 at each position."""
    start = (seed * 0xD1342543DE82EF95 + stream * 0xA0761D6478BD642F) % 2**64
    bits = (numbers.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15 + start
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return ((bits ^ (bits >> 31)) >> 11) * 2.0**-53


@dataclass(frozen=True)
class RandomSplit:
    """Parts 0 to `folds` − 1 are the folds, and the last part is the test rows.

    Each stretch of 1 / `test_size` rows gives up one to the test, and each run of `folds` other
    rows is dealt out in a random order. So the parts are balanced wherever the table ends.
    """

    folds: int
    test_size: float
    seed: int

    @property
    def n_parts(self) -> int:
        return self.folds + 1

    @staticmethod
    def rounds(parts: list[int]) -> list[tuple[list[int], int]]:
        """Which of these parts train and which one validates, in each round."""
        return [([part for part in parts if part != held], held) for held in parts]

    def parts(self, numbers: Indices) -> Indices:
        """The part of each row or group, from its number."""
        tested = np.zeros(len(numbers), dtype=bool)
        if self.test_size:
            stretch = (numbers * self.test_size).astype(np.int64)
            start, stop = (self._start(stretch + step) for step in (0, 1))
            drawn = start + (uniform(stretch, self.seed, 0) * (stop - start)).astype(np.int64)
            tested = numbers == drawn
            numbers = numbers - stretch - (numbers > drawn)
        run, place = np.divmod(numbers, self.folds)
        order = (uniform(run, self.seed, 1) * _ORDERS).astype(np.intp)
        return np.where(tested, self.folds, self._orders[order, place])

    def _start(self, stretch: Indices) -> Indices:
        """The first number whose product with the test size reaches `stretch`, rounding and all."""
        start = np.floor(stretch / self.test_size).astype(np.int64)
        return start + (start * self.test_size < stretch)

    @cached_property
    def _orders(self) -> Indices:
        draws = uniform(np.arange(_ORDERS * self.folds), self.seed, 2)
        return draws.reshape(_ORDERS, self.folds).argsort(axis=1)


@dataclass(frozen=True)
class TimeSplit:
    """Consecutive periods, of which the last is the test rows. Each is predicted from its past."""

    starts: Vector  # Where each period but the first begins.

    @classmethod
    def of(cls, times: Vector, folds: int, test_size: float) -> "TimeSplit":
        """Cut at the quantiles of `times`. Rows at the same time are never parted."""
        shares = np.arange(1, folds + 2) / (folds + 1) * (1 - test_size)
        ordered = np.append(np.sort(times), np.inf)
        return cls(ordered[np.round(shares * len(times)).astype(np.intp)])

    @property
    def n_parts(self) -> int:
        return len(self.starts) + 1

    @staticmethod
    def rounds(parts: list[int]) -> list[tuple[list[int], int]]:
        return [(parts[:at], parts[at]) for at in range(1, len(parts))]

    def parts(self, times: Vector) -> Indices:
        return np.searchsorted(self.starts, times, side="right")
