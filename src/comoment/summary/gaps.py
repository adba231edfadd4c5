"""Summaries of columns with gaps, from which any choice of fills follows exactly.

Each gap holds its column's placeholder, and a 0/1 column marks where. With M those marks,
X filled with f is X + M diag(f − placeholder): a linear map, which co-moments follow.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comoment.runtime.threads import map_threads
from comoment.shapes import Indices, Matrix, Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary
from comoment.summary.scan import summarize_part

_PLACEHOLDER_ROWS = 255


class GappedSummaries:
    """One summary of [columns, marks] for each part of a table. Only gapped columns have marks."""

    def __init__(self, n_columns: int, n_parts: int) -> None:
        self.n_columns = n_columns
        self.gapped = np.empty(0, dtype=np.intp)
        self._placeholders = np.full(n_columns, np.nan)
        self._summaries = [Summary.empty(n_columns)] * n_parts

    @property
    def placeholders(self) -> Vector:
        return np.nan_to_num(self._placeholders)

    def add(self, values: Matrix, weights: Vector | None, parts: Indices) -> None:
        self._place(values, parts)
        with np.errstate(all="ignore"):
            found = np.flatnonzero(np.isnan(values.sum(axis=0)))
        if new := [column for column in found if column not in self.gapped]:
            self.gapped = np.append(self.gapped, new)
            self._summaries = [with_zeros(summary, len(new)) for summary in self._summaries]

        @np.errstate(all="ignore")
        def grown(part: int) -> Summary:
            rows = np.flatnonzero(parts == part)
            if not len(rows):
                return self._summaries[part]
            chosen = values if len(rows) == len(values) else values.T.take(rows, axis=1).T
            added = self._summarize(chosen, None if weights is None else weights[rows])
            return self._summaries[part] + added

        self._summaries = map_threads(grown, range(len(self._summaries)))

    def marked(self, values: Matrix) -> Matrix:
        """[values with placeholders in the gaps, marks]."""
        if not len(self.gapped):
            return values
        marked = np.empty((len(values), self.n_columns + len(self.gapped)), order="F")
        gaps = np.isnan(values[:, self.gapped])
        marked[:, : self.n_columns], marked[:, self.n_columns :] = values, gaps
        marked[:, self.gapped] = np.where(
            gaps, self.placeholders[self.gapped], values[:, self.gapped]
        )
        return marked

    def merged(self, parts: Sequence[int]) -> Summary:
        """The extremes are those of the values present, and infinite where there are none."""
        first, *others = (self._summaries[part] for part in parts)
        with np.errstate(all="ignore"):
            return sum(others, first)

    def means(self, summary: Summary) -> Vector:
        """The mean of the values present in each column, or its placeholder if there are none."""
        d, placeholders = self.n_columns, self.placeholders
        means, present = summary.mean[:d], 1 - summary.mean[d:]
        excess = (summary.origin[:d] - placeholders + summary.offset[:d])[self.gapped]
        means[self.gapped] = placeholders[self.gapped] + excess / np.where(present > 0, present, 1)
        least, greatest = summary.minimum[:d], summary.maximum[:d]
        return np.where(least <= greatest, np.clip(means, least, greatest), placeholders)

    def _summarize(self, values: Matrix, weights: Vector | None) -> Summary:
        summary = summarize_part(ArrayRows(self.marked(values), values[:, :0], weights), False)
        present = values[:, self.gapped]
        summary.minimum[self.gapped] = np.fmin.reduce(present, initial=np.inf)
        summary.maximum[self.gapped] = np.fmax.reduce(present, initial=-np.inf)
        return summary

    def _place(self, values: Matrix, parts: Indices) -> None:
        """A placeholder is a median of the column's first values, so that little cancels later."""
        waiting = np.flatnonzero(np.isnan(self._placeholders))
        if not len(waiting):
            return
        # The last part is the test rows, which must not touch even the rounding of the others.
        order = np.argsort(parts == len(self._summaries) - 1, kind="stable")
        n_preferred = np.count_nonzero(parts < len(self._summaries) - 1)
        for column in waiting:
            cells = values[order, column]
            present = np.flatnonzero(~np.isnan(cells))[:_PLACEHOLDER_ROWS]
            if len(present):
                present = present[: np.searchsorted(present, n_preferred) or None]
                self._placeholders[column] = np.sort(cells[present])[len(present) // 2]
        # Until now these columns were all gaps, and so constant at the old placeholder.
        moved = np.zeros(len(self._summaries[0].origin))
        moved[waiting] = self.placeholders[waiting]
        self._summaries = [replace(one, origin=one.origin + moved) for one in self._summaries]


def substituted(summary: Summary, kept: Indices, marks: Indices, amounts: Matrix) -> Summary:
    """The summary of Z[:, kept] + Z[:, marks] @ amounts. The caller corrects the extremes."""
    chosen = summary.select(kept)
    if not len(marks):
        return chosen
    comoments = summary.comoments
    towards = comoments[np.ix_(kept, marks)] + amounts.T @ comoments[np.ix_(marks, marks)] / 2
    change = towards @ amounts
    offset = chosen.offset + summary.mean[marks] @ amounts
    return replace(chosen, offset=offset, comoments=chosen.comoments + (change + change.T))


def with_zeros(summary: Summary, count: int) -> Summary:
    padded = {
        name: np.pad(getattr(summary, name), (0, count))
        for name in ("origin", "offset", "comoments", "minimum", "maximum")
    }
    return replace(summary, **padded)
