"""Values such as -999, which stand for gaps."""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from comoment.plurals import counted
from comoment.shapes import Vector
from comoment.sources.tables.checks.stretch import Stretch
from comoment.sources.tables.names import listing

_NINES = [99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0, 99.9, 999.9, 9999.9, 99.99, 999.99]
_SENTINELS = np.array([*_NINES, *(-nines for nines in _NINES), -9.0, -200.0, -1.0, -32768.0])


class Sentinels:
    def __init__(self, n_columns: int) -> None:
        # The range of each column without the sentinels at its ends, and how often each occurs.
        self._low, self._high = np.full((2, n_columns), np.nan)
        self._counts: dict[int, Counter[float]] = {}

    def add(self, rows: Stretch) -> None:
        low, high = ends = np.array([rows.low, rows.high])
        for at in np.flatnonzero((ends[..., None] == _SENTINELS).any(axis=(0, 2))).tolist():
            low[at], high[at] = self._set_aside(at, rows.values[:, at], {low[at], high[at]})
        self._low, self._high = np.fmin(self._low, low), np.fmax(self._high, high)

    def __add__(self, later: "Sentinels") -> "Sentinels":
        both = copy.copy(self)
        both._low, both._high = np.fmin(self._low, later._low), np.fmax(self._high, later._high)
        both._counts = {
            at: self._counts.get(at, Counter()) + later._counts.get(at, Counter())
            for at in self._counts | later._counts
        }
        return both

    def notices(self, names: Sequence[str]) -> Iterator[str]:
        found: dict[float, dict[str, int]] = {}
        for at, counts in sorted(self._counts.items()):
            for value, count in counts.items():
                rest = [self._low[at], self._high[at], *(counts.keys() - {value})]
                if _stands_apart(value, np.fmin.reduce(rest), np.fmax.reduce(rest)):
                    found.setdefault(value, {})[names[at]] = count
        for value, cells in sorted(found.items()):
            yield (
                f"{value:.10g} looks like a missing mark: it lies apart from the other values, in "
                f"{counted(sum(cells.values()), 'cell')} of {listing(list(cells), 3)}. "
                f"If it is one, pass --missing={value:.10g}."
            )

    def _set_aside(self, at: int, column: Vector, ends: set[float]) -> tuple[float, float]:
        for end in ends.intersection(_SENTINELS):
            kept = column[column != end]
            self._counts.setdefault(at, Counter())[end] += len(column) - len(kept)
            column = kept
        return np.fmin.reduce(column, initial=np.nan), np.fmax.reduce(column, initial=np.nan)


def _stands_apart(value: float, low: float, high: float) -> bool:
    if not low < high:
        return False
    if value == -1:  # Common as data, so suspect only well below the rest.
        return low > 5
    return value < 0 <= low or max(low - value, value - high) > high - low
