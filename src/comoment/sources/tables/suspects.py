"""Numbers that parse and still are not data: sentinels such as -999, totals, and row counts."""

import copy
import re
from collections import Counter

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.shapes import Matrix, Vector
from comoment.sources.tables.cells import as_text
from comoment.sources.tables.names import counted, listing, quoted

_NINES = [99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0, 99.9, 999.9, 9999.9, 99.99, 999.99]
_SENTINELS = np.array([*_NINES, *(-nines for nines in _NINES), -9.0, -200.0, -1.0, -32768.0])
_TRAVELLING_ROWS = 100
_TOTAL = re.compile(r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|totaal|average|mean)\W*")


class Watch:
    """Looks on during one pass over the numeric columns."""

    def __init__(self, names: list[str], first_row: int = 0) -> None:
        self._names, self._first_row = names, first_row
        self._n_rows = 0
        # The range of each column without the sentinels at its ends, and how often each occurs.
        self._low, self._high = np.full((2, len(names)), np.nan)
        self._sentinels: dict[int, Counter[float]] = {}
        self._sum, self._first, self._last = np.zeros((3, len(names)))
        self._counting = np.arange(len(names))
        self._last_frames: list[pl.DataFrame] = []

    def add(self, values: Matrix, low: Vector, high: Vector, frame: pl.DataFrame) -> None:
        if self._n_rows == 0:
            self._first = values[0].copy()
            self._counting = np.flatnonzero(np.isin(values[0] - self._first_row, (0, 1)))
        if len(self._counting):
            steps = self._n_rows + np.arange(len(values))[:, None]
            counts = values[:, self._counting] == self._first[self._counting] + steps
            self._counting = self._counting[counts.all(axis=0)]
        with np.errstate(over="ignore", invalid="ignore"):
            sums = values.sum(axis=0)
            gappy = np.isnan(sums)
            sums[gappy] = np.nansum(values[:, gappy], axis=0)
            self._sum += sums
        for at in np.flatnonzero(np.isin(low, _SENTINELS) | np.isin(high, _SENTINELS)).tolist():
            low[at], high[at] = self._set_aside(at, values[:, at], {low[at], high[at]})
        self._low, self._high = np.fmin(self._low, low), np.fmax(self._high, high)
        self._last, self._last_frames = values[-1].copy(), [*self._last_frames[-1:], frame]
        self._n_rows += len(values)

    def trimmed(self) -> "Watch":
        """Keep only enough of the last rows to tell a total by, so that little travels."""
        self._last_frames = [frame.tail(_TRAVELLING_ROWS) for frame in self._last_frames]
        return self

    def __add__(self, later: "Watch") -> "Watch":
        both = copy.copy(self)
        both._n_rows, both._sum = self._n_rows + later._n_rows, self._sum + later._sum
        both._low, both._high = np.fmin(self._low, later._low), np.fmax(self._high, later._high)
        both._sentinels = {
            at: self._sentinels.get(at, Counter()) + later._sentinels.get(at, Counter())
            for at in self._sentinels | later._sentinels
        }
        counting = np.intersect1d(self._counting, later._counting)
        both._counting = counting[(later._first - self._first)[counting] == self._n_rows]
        both._last, both._last_frames = later._last, [*self._last_frames, *later._last_frames][-2:]
        return both

    def notices(self, first_row: int, last_row: int, *, refuse_totals: bool) -> list[str]:
        notices = self._sentinel_notices()
        for row, values in ((first_row, self._first), (last_row, self._last)):
            label = self._total_label() if row == last_row else None
            sums, means = self._matches(values)
            # Among a few small numbers, one is often the sum of the rest by chance.
            unlabelled = self._n_rows > 5 and sums >= max(2, len(values) / 4)
            if not (unlabelled or (label and (sums or means > len(values) / 2))):
                continue
            finding = (
                f"row {row:,}{f' ({quoted(label)})' if label else ''} looks like a "
                f"{'total' if sums else 'mean'} of the other rows. "
                f"Pass --skip-row {row} to leave it out."
            )
            if refuse_totals and (label or (row == last_row and sums == len(values))):
                raise InputError(finding)
            notices.append(finding[0].upper() + finding[1:])
        if len(self._last) > 1 and np.isnan(self._last).all():
            notices.append(
                f"The last row has no numbers. If it is a note, pass --skip-row {last_row}."
            )
        if self._n_rows >= 20 and len(self._counting):
            name = self._names[self._counting[0]]
            notices.append(
                f"Column {name!r} goes up by one in each row, and is read as a number. "
                f'If it only numbers the rows, pass --role "{name}=identifier".'
            )
        return notices

    def _set_aside(self, at: int, column: Vector, ends: set[float]) -> tuple[float, float]:
        for end in ends.intersection(_SENTINELS):
            kept = column[column != end]
            self._sentinels.setdefault(at, Counter())[end] += len(column) - len(kept)
            column = kept
        return np.fmin.reduce(column, initial=np.nan), np.fmax.reduce(column, initial=np.nan)

    def _sentinel_notices(self) -> list[str]:
        found: dict[float, dict[str, int]] = {}
        for at, counts in sorted(self._sentinels.items()):
            for value, count in counts.items():
                rest = [self._low[at], self._high[at], *(counts.keys() - {value})]
                if _stands_apart(value, np.fmin.reduce(rest), np.fmax.reduce(rest)):
                    found.setdefault(value, {})[self._names[at]] = count
        return [
            f"{value:.10g} looks like a missing mark: it lies apart from the other values, in "
            f"{counted(sum(cells.values()), 'cell')} of {listing(list(cells), 3)}. "
            f"If it is one, pass --missing={value:.10g}."
            for value, cells in sorted(found.items())
        ]

    def _total_label(self) -> str | None:
        """A word such as "Total" in the last row, unless the rows above use it as a level."""
        for at, cell in enumerate(self._last_frames[-1].row(-1)):
            if isinstance(cell, str) and _TOTAL.fullmatch(cell):
                columns = (as_text(frame.to_series(at)) for frame in self._last_frames)
                if sum((column == cell).sum() for column in columns) == 1:
                    return cell
        return None

    def _matches(self, row: Vector) -> tuple[int, int]:
        """In how many columns the row is the sum of the others, and in how many their mean."""
        if self._n_rows < 3:
            return 0, 0
        with np.errstate(over="ignore", invalid="ignore"):
            others, margin = self._sum - row, np.abs(row)
            sums = np.abs(others - row) < 1e-4 * margin
            means = np.abs(others / (self._n_rows - 1) - row) < 1e-2 * margin
        return int(sums.sum()), int(means.sum())


def _stands_apart(value: float, low: float, high: float) -> bool:
    if not low < high:
        return False
    if value == -1:  # Common as data, so suspect only well below the rest.
        return low > 5
    return value < 0 <= low or max(low - value, value - high) > high - low
