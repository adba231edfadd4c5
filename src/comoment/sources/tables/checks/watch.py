"""Numbers that parse and still are not data: sentinels such as -999, totals, and row counts."""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.shapes import Matrix, Vector
from comoment.sources.tables.checks.spellings import Spellings
from comoment.sources.tables.checks.totals import (
    MOST_LABELLED,
    Labelled,
    are_subtotals,
    find_labelled,
)
from comoment.sources.tables.names import listing, quoted
from comoment.sources.tables.schema import Column
from comoment.sources.tables.values.cells import as_text

_NINES = [99.0, 999.0, 9999.0, 99999.0, 999999.0, 9999999.0, 99.9, 999.9, 9999.9, 99.99, 999.99]
_SENTINELS = np.array([*_NINES, *(-nines for nines in _NINES), -9.0, -200.0, -1.0, -32768.0])
_TRAVELLING_ROWS = 100
_TOTAL = re.compile(r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|totaal|average|mean)\W*")


class Watch:
    """Looks on during one pass over the numeric columns."""

    def __init__(self, columns: list[Column], first_row: int = 0) -> None:
        names = [column.name for column in columns]
        self.spellings = Spellings(columns)
        self._names, self._first_row = names, first_row
        self.n_rows = 0
        # The range of each column without the sentinels at its ends, and how often each occurs.
        self._low, self._high = np.full((2, len(names)), np.nan)
        self._sentinels: dict[int, Counter[float]] = {}
        self._sum, self._first, self._last = np.zeros((3, len(names)))
        self._counting = np.arange(len(names))
        self._last_frames: list[pl.DataFrame] = []
        self._end = 0  # After the last row with a number. Notes may follow it.
        self._labelled: list[Labelled] = []

    def add(
        self,
        values: Matrix,
        low: Vector,
        high: Vector,
        frame: pl.DataFrame,
        labels: list[pl.Series],
    ) -> None:
        if self.n_rows == 0:
            self._first = values[0].copy()
            self._counting = np.flatnonzero(np.isin(values[0] - self._first_row, (0, 1)))
        if len(self._counting):
            steps = self.n_rows + np.arange(len(values))[:, None]
            counts = values[:, self._counting] == self._first[self._counting] + steps
            self._counting = self._counting[counts.all(axis=0)]
        with np.errstate(over="ignore", invalid="ignore"):
            if len(self._labelled) < MOST_LABELLED:
                self._note(find_labelled(labels, values))
            sums = values.sum(axis=0)
            gappy = np.isnan(sums)
            sums[gappy] = np.nansum(values[:, gappy], axis=0)
            self._sum += sums
        for at in np.flatnonzero(np.isin(low, _SENTINELS) | np.isin(high, _SENTINELS)).tolist():
            low[at], high[at] = self._set_aside(at, values[:, at], {low[at], high[at]})
        self._low, self._high = np.fmin(self._low, low), np.fmax(self._high, high)
        end = len(values)
        if np.isnan(values[-1]).all():
            end = int(np.flatnonzero(~np.isnan(values).all(axis=1)).max(initial=-1)) + 1
        if end:
            self._last, self._end = values[end - 1].copy(), self.n_rows + end
            self._last_frames = [*self._last_frames[-1:], frame.head(end)]
        self.n_rows += len(values)

    def _note(self, later: list[Labelled]) -> None:
        placed = [row.after(self.n_rows, self._sum) for row in later]
        self._labelled = [*self._labelled, *placed][:MOST_LABELLED]

    def trimmed(self) -> "Watch":
        """Keep only enough of the last rows to tell a total by, so that little travels."""
        self._last_frames = [frame.tail(_TRAVELLING_ROWS) for frame in self._last_frames]
        return self

    def __add__(self, later: "Watch") -> "Watch":
        both = copy.copy(self)
        both._note(later._labelled)
        both.spellings = self.spellings + later.spellings
        both.n_rows, both._sum = self.n_rows + later.n_rows, self._sum + later._sum
        both._low, both._high = np.fmin(self._low, later._low), np.fmax(self._high, later._high)
        both._sentinels = {
            at: self._sentinels.get(at, Counter()) + later._sentinels.get(at, Counter())
            for at in self._sentinels | later._sentinels
        }
        counting = np.intersect1d(self._counting, later._counting)
        both._counting = counting[(later._first - self._first)[counting] == self.n_rows]
        if later._end:
            both._last, both._end = later._last, self.n_rows + later._end
            both._last_frames = [*self._last_frames, *later._last_frames][-2:]
        return both

    def notices(self, number: Callable[[int], int], *, refuse_totals: bool) -> list[str]:
        """`number` gives what a message calls the row at an index."""
        notices = [*self.spellings.notices(number), *self._sentinel_notices()]
        for finding, certain in self._totals(number) if self._end else ():
            if refuse_totals and certain:
                raise InputError(finding)
            notices.append(finding[0].upper() + finding[1:])
        if len(self._last) > 1 and (notes := range(self._end, self.n_rows)):
            skips = _skips([number(index) for index in notes[:MOST_LABELLED]])
            notices.append(
                f"The last row has no numbers. If it is a note, pass {skips}."
                if len(notes) == 1
                else f"The last {len(notes):,} rows have no numbers."
                + f" If they are notes, pass {skips}." * (len(notes) <= 10)
            )
        if self.n_rows >= 20 and len(self._counting):
            name = self._names[self._counting[0]]
            notices.append(
                f"Column {name!r} goes up by one in each row, and is read as a number. "
                f'If it only numbers the rows, pass --role "{name}=identifier".'
            )
        return notices

    def _totals(self, number: Callable[[int], int]) -> Iterator[tuple[str, bool]]:
        """What to say of rows that add up others, and whether they surely do."""
        labelled = self._labelled
        if labelled and are_subtotals(labelled, self._end, self._sum):
            rows = [number(one.row) for one in labelled]
            named = [f"{number(one.row):,} ({quoted(one.label)})" for one in labelled[:5]]
            more = " and more" * (len(rows) > len(named))
            subject = "row {} looks like a total" if len(rows) == 1 else "rows {} look like totals"
            finding = (
                f"{subject.format(', '.join(named) + more)} of other rows. Delete each, or pass "
                f"{_skips(rows)}{' and so on' * (len(rows) == MOST_LABELLED)}."
            )
            yield finding, True
            return
        for last, values in enumerate((self._first, self._last)):
            row, label = number(last * (self._end - 1)), self._total_label() if last else None
            sums, means = self._matches(values)
            # Among a few small numbers, one is often the sum of the rest by chance.
            unlabelled = self._end > 5 and sums >= max(2, len(values) / 4)
            if unlabelled or (label and (sums or means > len(values) / 2)):
                finding = (
                    f"row {row:,}{f' ({quoted(label)})' if label else ''} looks like a "
                    f"{'total' if sums else 'mean'} of the other rows. "
                    f"Pass --skip-row {row} to leave it out."
                )
                yield finding, bool(label or (last and sums == len(values)))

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
        if self._end < 3:
            return 0, 0
        with np.errstate(over="ignore", invalid="ignore"):
            others, margin = self._sum - row, np.abs(row)
            sums = np.abs(others - row) < 1e-4 * margin
            means = np.abs(others / (self._end - 1) - row) < 1e-2 * margin
        return int(sums.sum()), int(means.sum())


def _skips(rows: list[int]) -> str:
    return " ".join(f"--skip-row {row}" for row in rows)


def _stands_apart(value: float, low: float, high: float) -> bool:
    if not low < high:
        return False
    if value == -1:  # Common as data, so suspect only well below the rest.
        return low > 5
    return value < 0 <= low or max(low - value, value - high) > high - low
