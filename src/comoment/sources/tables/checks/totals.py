"""Rows that add up the others, and notes below them that have no numbers at all."""

import copy
import re
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.shapes import Vector
from comoment.sources.tables.checks.stretch import Stretch
from comoment.sources.tables.checks.subtotals import (
    MOST_LABELLED,
    Labelled,
    are_subtotals,
    find_labelled,
)
from comoment.sources.tables.names import quoted
from comoment.sources.tables.values.cells import as_text

_RECENT_ROWS = 100  # A word that these last rows repeat is a level, whatever it says.
_TOTAL = re.compile(r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|totaal|average|mean)\W*")


class Totals:
    def __init__(self, n_columns: int) -> None:
        self.n_rows = 0
        self._sum, self._squares, self._first, self._last = np.zeros((4, n_columns))
        self._end = 0  # After the last row with a number. Notes may follow it.
        self._recent: list[list[pl.Series]] = []  # The labels up to there, of two stretches.
        self._labelled: list[Labelled] = []

    @np.errstate(over="ignore", invalid="ignore")
    def add(self, rows: Stretch) -> None:
        values, end = rows.values, len(rows.values)
        if self.n_rows == 0:
            self._first = values[0].copy()
        if len(self._labelled) < MOST_LABELLED:
            self._note(find_labelled(rows.labels, values))
        sums = values.sum(axis=0)
        present = np.where(np.isnan(values), 0.0, values) if np.isnan(sums).any() else values
        self._sum += sums if present is values else present.sum(axis=0)
        self._squares += np.einsum("ij,ij->j", present, present)
        if np.isnan(values[-1]).all():
            end = int(np.flatnonzero(~np.isnan(values).all(axis=1)).max(initial=-1)) + 1
        if end:
            self._last, self._end = values[end - 1].copy(), self.n_rows + end
            labels = [cells[max(end - _RECENT_ROWS, 0) : end] for cells in rows.labels]
            self._recent = [*self._recent[-1:], labels]
        self.n_rows += len(values)

    @np.errstate(over="ignore", invalid="ignore")
    def __add__(self, later: "Totals") -> "Totals":
        both = copy.copy(self)
        both._note(later._labelled)
        both.n_rows, both._sum = self.n_rows + later.n_rows, self._sum + later._sum
        both._squares = self._squares + later._squares
        if later._end:
            both._last, both._end = later._last, self.n_rows + later._end
            both._recent = [*self._recent, *later._recent][-2:]
        return both

    def notices(self, number: Callable[[int], int], *, refuse: bool) -> Iterator[str]:
        """With `refuse`, a row that is surely a total is an error."""
        for finding, certain in self._findings(number) if self._end else ():
            if refuse and certain:
                raise InputError(finding)
            yield finding[0].upper() + finding[1:]
        if len(self._last) > 1 and (notes := range(self._end, self.n_rows)):
            skips = _skips([number(index) for index in notes[:MOST_LABELLED]])
            yield (
                f"The last row has no numbers. If it is a note, pass {skips}."
                if len(notes) == 1
                else f"The last {len(notes):,} rows have no numbers."
                + f" If they are notes, pass {skips}." * (len(notes) <= 10)
            )

    def _note(self, later: list[Labelled]) -> None:
        placed = [row.after(self.n_rows, self._sum) for row in later]
        self._labelled = [*self._labelled, *placed][:MOST_LABELLED]

    def _findings(self, number: Callable[[int], int]) -> Iterator[tuple[str, bool]]:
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
            sums, means = self._matches(values, labelled=bool(label))
            # Among a few small numbers, one is often the sum of the rest by chance.
            unlabelled = self._end > 5 and sums >= max(2, len(values) / 4)
            if unlabelled or (label and (sums or means > len(values) / 2)):
                finding = (
                    f"row {row:,}{f' ({quoted(label)})' if label else ''} looks like a "
                    f"{'total' if sums else 'mean'} of the other rows. "
                    f"Pass --skip-row {row} to leave it out."
                )
                yield finding, bool(label or (last and sums == len(values)))

    def _total_label(self) -> str | None:
        """A word such as "Total" in the last row, unless the rows above use it as a level."""
        for column in zip(*self._recent, strict=True):
            cell = column[-1][-1]
            named = isinstance(cell, str) and _TOTAL.fullmatch(cell)
            if named and sum((as_text(cells) == cell).sum() for cells in column) == 1:
                return str(cell)
        return None

    def _matches(self, row: Vector, *, labelled: bool) -> tuple[int, int]:
        """In how many columns the row is the sum of the others, and in how many their mean."""
        if self._end < 3:
            return 0, 0
        with np.errstate(over="ignore", invalid="ignore"):
            others, margin = self._sum - row, np.abs(row)
            sums = np.abs(others - row) < 1e-4 * margin
            if not labelled:  # A row that is like the one large row above it is no total.
                apart = np.abs(np.sqrt(self._squares - row**2) - margin)
                sums &= np.abs(others - row) + 1e-12 * margin < 1e-2 * apart
            means = np.abs(others / (self._end - 1) - row) < 1e-2 * margin
        return int(sums.sum()), int(means.sum())


def _skips(rows: list[int]) -> str:
    return " ".join(f"--skip-row {row}" for row in rows)
