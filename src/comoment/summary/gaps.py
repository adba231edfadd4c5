"""Summaries of columns with gaps, from which any choice of fills follows exactly.

Each gap holds its column's placeholder, and a 0/1 column marks where. With M those marks,
X filled with f is X + M diag(f − placeholder): a linear map, which co-moments follow.
"""

import copy
import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from comoment.runtime.devices import sent_to
from comoment.runtime.threads import map_threads
from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary
from comoment.summary.part import summarize_part

# Maps sums of [1, shifted rows], with shape (columns, parts, levels), to other placeholders.
Rebase = Callable[[Matrix], Matrix]


class GappedSummaries:
    """One summary of [columns, marks] for each part of a table. Only gapped columns have marks.

    Each part has its own placeholders, so no part touches even the rounding of another.
    The extremes are those of the values present, and infinite while there are none.
    """

    def __init__(self, n_columns: int, n_parts: int, device: str | None = None) -> None:
        self.n_columns, self._device = n_columns, device
        self._gapped = np.empty(0, dtype=np.intp)
        self._placeholders = np.zeros((n_parts, n_columns))
        self._summaries = [Summary.empty(n_columns)] * n_parts

    def add(self, values: Matrix, weights: Vector | None, parts: Indices) -> None:
        found = np.flatnonzero(np.isnan(values.max(axis=0)))
        if new := sorted({*found.tolist()} - {*self._gapped.tolist()}):
            self._gapped = np.append(self._gapped, new)
            self._summaries = [with_zeros(summary, len(new)) for summary in self._summaries]

        def grow(part: int) -> None:
            if len(rows := np.flatnonzero(parts == part)):
                own = values if len(rows) == len(values) else values.T.take(rows, axis=1).T
                self._grow(part, own, None if weights is None else weights[rows])

        map_threads(grow, range(len(self._summaries)))

    @np.errstate(all="ignore")
    def merged(self, other: "GappedSummaries") -> tuple["GappedSummaries", Rebase, Rebase]:
        """Both tables' summaries, and for each table what brings sums of `shifted` into line."""
        both = copy.copy(self)
        both._gapped = np.union1d(self._gapped, other._gapped)
        waiting = np.array([self._empty(one) for one in self._summaries])
        both._placeholders = np.where(waiting, other._placeholders, self._placeholders)
        (mine, rebase_mine), (theirs, rebase_theirs) = self._like(both), other._like(both)
        both._summaries = list(map(operator.add, mine, theirs))
        return both, rebase_mine, rebase_theirs

    def _like(self, model: "GappedSummaries") -> tuple[list[Summary], Rebase]:
        """These summaries with the model's marks and placeholders, which is a linear map."""
        d, gapped, changes = self.n_columns, model._gapped, model._placeholders - self._placeholders
        listed = np.concatenate([self._gapped, np.setdiff1d(gapped, self._gapped)])
        order, n_new = np.r_[:d, d + listed.argsort()], len(listed) - len(self._gapped)
        summaries = []
        for part, raw in enumerate(self._summaries):
            empty, amounts = self._empty(raw), np.zeros((len(gapped), len(order)))
            amounts[np.arange(len(gapped)), gapped] = (changes[part] * ~empty)[gapped]
            summaries.append(substituted(with_zeros(raw, n_new), order, order[d:], amounts))
            summaries[-1].origin[:d][empty] = model._placeholders[part, empty]

        def rebase(sums: Matrix) -> Matrix:
            padding = (0, 1 + len(order) - len(sums)), (0, 0), (0, 0)
            sums = np.pad(sums, padding)[np.r_[0, 1 + order]]
            present = np.repeat(sums[:1], d, axis=0)
            present[gapped] -= sums[d + 1 :]
            sums[1 : d + 1] -= changes.T[:, :, None] * present
            return sums

        return summaries, rebase

    @np.errstate(all="ignore")
    def shifted(self, values: Matrix, parts: Indices) -> Matrix:
        """[values less their placeholders, marks], for rows that have been added."""
        return self._marked(values - self._placeholders.T.take(parts, axis=1).T, 0.0)

    def centred(self, part: int, sums: Matrix, fills: Vector, summary: Summary) -> Matrix:
        """From sums of [1, shifted rows] to sums of the filled rows less the summary's means."""
        d, placeholders = self.n_columns, self._placeholders[part]
        means = (summary.origin - placeholders) + summary.offset
        centred = sums[:, 1 : d + 1] - np.outer(sums[:, 0], means)
        centred[:, self._gapped] += sums[:, d + 1 :] * (fills - placeholders)[self._gapped]
        return centred

    @np.errstate(all="ignore")
    def present(self, parts: Sequence[int]) -> tuple[Vector, Vector, Vector]:
        """The mean and the extremes of the values that are present: zeros where none are."""
        d, own = self.n_columns, [self._summaries[part] for part in parts]
        placeholders = self._placeholders[list(parts)]
        least = np.array([one.minimum[:d] for one in own])
        greatest = np.array([one.maximum[:d] for one in own])
        totals = np.array([[one.weight] for one in own]) * (least <= greatest)
        weights = totals.copy()
        weights[:, self._gapped] *= [1 - one.mean[d:] for one in own]
        excess = np.array([one.origin[:d] for one in own]) - placeholders
        excess += [one.offset[:d] for one in own]
        origin = placeholders[weights.argmax(axis=0), np.arange(d)]
        sums = ((placeholders - origin) * weights + excess * totals).sum(axis=0)
        low, high = least.min(axis=0), greatest.max(axis=0)
        means = np.clip(np.nan_to_num(origin + sums / weights.sum(axis=0)), low, high)
        return tuple(np.where(low <= high, [means, low, high], 0.0))

    @np.errstate(all="ignore")
    def filled(self, parts: Sequence[int], fills: Vector) -> Summary:
        """The summary of these parts with `fills` in their gaps."""
        summary = functools.reduce(operator.add, (self._filled(part, fills) for part in parts))
        # Where all values agree, the rounding of the algebra must not say otherwise.
        constant = summary.constant
        summary.comoments[constant], summary.comoments[:, constant] = 0.0, 0.0
        origin = np.where(constant, summary.minimum, summary.origin)
        return replace(summary, origin=origin, offset=summary.offset * ~constant)

    def _filled(self, part: int, fills: Vector) -> Summary:
        d, raw = self.n_columns, self._summaries[part]
        marks = np.flatnonzero(raw.maximum[d:] > 0)
        columns = self._gapped[marks]
        amounts = np.zeros((len(marks), d))
        amounts[np.arange(len(marks)), columns] = (fills - self._placeholders[part])[columns]
        summary = substituted(raw, np.arange(d), d + marks, amounts)
        # A column of nothing but gaps moves whole, and its mean is the fill to the last digit.
        empty = self._empty(summary)
        summary.origin[empty], summary.offset[empty] = fills[empty], 0.0
        summary.minimum[columns] = np.minimum(summary.minimum, fills)[columns]
        summary.maximum[columns] = np.maximum(summary.maximum, fills)[columns]
        return summary

    @np.errstate(all="ignore")
    def _grow(self, part: int, values: Matrix, weights: Vector | None) -> None:
        before, gapped = self._placed(part, values), self._gapped
        marked = self._marked(values, self._placeholders[part, gapped])
        added = summarize_part(ArrayRows.of(sent_to(self._device, marked), weights), False)
        added.minimum[gapped] = np.fmin.reduce(values[:, gapped], initial=np.inf)
        added.maximum[gapped] = np.fmax.reduce(values[:, gapped], initial=-np.inf)
        self._summaries[part] = before + added

    def _placed(self, part: int, values: Matrix) -> Summary:
        """A placeholder is the median of a column's first values, so that little cancels later."""
        summary = self._summaries[part]
        waiting = np.flatnonzero(self._empty(summary))
        # A few rows place a column with no gaps, and a mostly empty one needs them all.
        gapped = np.isin(waiting, self._gapped)
        for columns, step in ((waiting[gapped], 1), (waiting[~gapped], 1 + len(values) // 128)):
            ordered = np.sort(values[::step, columns], axis=0)
            middle = np.count_nonzero(ordered == ordered, axis=0) // 2, np.arange(len(columns))
            self._placeholders[part, columns] = np.nan_to_num(ordered[middle])
        # Until now these columns were all gaps, and so constant at their placeholders.
        origin = summary.origin.copy()
        origin[waiting] = self._placeholders[part, waiting]
        return replace(summary, origin=origin)

    def _empty(self, summary: Summary) -> Mask:
        """The columns that have had nothing but gaps."""
        return summary.minimum[: self.n_columns] > summary.maximum[: self.n_columns]

    def _marked(self, values: Matrix, placeholders: Vector | float) -> Matrix:
        if not len(self._gapped):
            return values
        marked = np.empty((len(values), self.n_columns + len(self._gapped)), order="F")
        gaps = np.isnan(values[:, self._gapped])
        marked[:, : self.n_columns], marked[:, self.n_columns :] = values, gaps
        marked[:, self._gapped] = np.where(gaps, placeholders, values[:, self._gapped])
        return marked


def substituted(summary: Summary, kept: Indices, marks: Indices, amounts: Matrix) -> Summary:
    """The summary of Z[:, kept] + Z[:, marks] @ amounts. The caller corrects the extremes."""
    used = summary.mean[marks] > 0
    chosen, marks, amounts = summary.select(kept), marks[used], amounts[used]
    if not len(marks):
        return chosen
    comoments = summary.comoments
    towards = comoments[np.ix_(kept, marks)] + amounts.T @ comoments[np.ix_(marks, marks)] / 2
    change = towards @ amounts
    offset = chosen.offset + summary.mean[marks] @ amounts
    return replace(chosen, offset=offset, comoments=chosen.comoments + (change + change.T))


def with_zeros(summary: Summary, count: int) -> Summary:
    padded: dict[str, Any] = {
        name: np.pad(getattr(summary, name), (0, count))
        for name in ("origin", "offset", "comoments", "minimum", "maximum")
    }
    return replace(summary, **padded)
