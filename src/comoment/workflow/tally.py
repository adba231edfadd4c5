"""The summary of any parts of a table under any encoding, from what one pass counted."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Indices, Matrix, Vector
from comoment.summary.categories import LevelCounts, LevelTotals
from comoment.summary.comoments import Summary
from comoment.summary.gaps import GappedSummaries, substituted
from comoment.workflow.batches import Batch, Batches
from comoment.workflow.encoding import Category, Encoding


class _Layout(NamedTuple):
    """[design, y] = Z[:, kept] + Z[:, marks] @ amounts, which gives a new level the mean.

    Z is [filled numbers, y, indicators, a mark for each category's new levels].
    """

    kept: Indices
    marks: Indices
    amounts: Matrix
    slots: Indices  # Each level's place among the last two groups, or `n_slots` if it has none.
    n_slots: int

    @classmethod
    def of(cls, encoding: Encoding, n_values: int) -> "_Layout":
        p, categories = len(encoding.numbers), encoding.categories
        n_indicators = len(encoding.centre) - p
        n_slots, first_mark = n_indicators + len(categories), n_values + n_indicators
        kept = np.r_[:p, n_values:first_mark, p:n_values]
        amounts, slots = np.zeros((len(categories), len(kept))), []
        for at, (category, span) in enumerate(zip(categories, encoding.spans, strict=True)):
            amounts[at, span] = encoding.centre[span]
            slots.append(np.where(category.shares > 0, n_slots, n_indicators + at))
            slots[-1][category.indicated] = np.arange(span.start, span.stop) - p
        marks = first_mark + np.arange(len(categories))
        return cls(kept, marks, amounts, np.concatenate(slots), n_slots)


class Tally:
    def __init__(self, batches: Batches) -> None:
        self._features = batches.features
        self._n_targets = batches.n_targets
        self._n_values = len(self._features.numbers) + batches.n_targets
        self._numbers = GappedSummaries(
            self._n_values, batches.n_parts, batches.table.options.device
        )
        self._levels = LevelCounts(len(self._features.categories), batches.n_parts)

    def add(self, batch: Batch) -> None:
        self._numbers.add(batch.values, batch.weights, batch.parts)
        if self._features.categories:
            shifted = self._numbers.shifted(batch.values, batch.parts)
            self._levels.add(batch.codes, shifted, batch.weights, batch.parts)

    def __add__(self, later: "Tally") -> "Tally":
        both = copy.copy(self)
        both._numbers, *rebases = self._numbers.merged(later._numbers)
        both._levels = self._levels.merged(later._levels, *rebases)
        return both

    def learn(
        self, parts: Sequence[int], shrunk: Sequence[str], levels: Mapping[str, list[str]]
    ) -> Encoding:
        names, categories = self._features.numbers, []
        fills, least, greatest = (own[: len(names)] for own in self._numbers.present(parts))
        for at, name in enumerate(self._features.categories):
            weights = self._levels.weights(at, parts, len(levels[name]) + 1)
            categories.append(Category(name, levels[name], weights / weights.sum(), name in shrunk))
        return Encoding(names, fills, least, greatest, categories)

    def summary(self, encoding: Encoding, parts: Sequence[int]) -> Summary:
        summary = self._numbers.filled(parts, self._fills(encoding))
        self._require_finite(summary)
        if encoding.categories:
            layout, totals = _Layout.of(encoding, self._n_values), self.totals(encoding, parts)
            sums = self._centred_sums(encoding, parts, totals, summary)
            raw = _with_indicators(summary, sums, totals, layout)
            summary = substituted(raw, layout.kept, layout.marks, layout.amounts)
        return replace(summary, n_targets=self._n_targets)

    def totals(self, encoding: Encoding, parts: Sequence[int]) -> LevelTotals:
        return self._levels.totals(parts, [len(c.shares) for c in encoding.categories])

    def level_sums(
        self, encoding: Encoding, parts: Sequence[int], totals: LevelTotals, levels: Indices
    ) -> Matrix:
        """For each of `levels`, the sum over its rows of [design, y] less these parts' means."""
        layout = _Layout.of(encoding, self._n_values)
        numbers = self._numbers.filled(parts, self._fills(encoding))
        places = np.full(len(totals.weights), len(levels))
        places[levels] = np.arange(len(levels))
        shared = _shared(totals, places, layout.slots, (len(levels), layout.n_slots))
        shared -= np.outer(totals.weights[levels], _slot_weights(totals, layout) / numbers.weight)
        raw = np.hstack([self._centred_sums(encoding, parts, totals, numbers)[levels], shared])
        return raw[:, layout.kept] + raw[:, layout.marks] @ layout.amounts

    def _fills(self, encoding: Encoding) -> Vector:
        return np.append(encoding.fills, np.zeros(self._n_targets))

    def _centred_sums(
        self, encoding: Encoding, parts: Sequence[int], totals: LevelTotals, numbers: Summary
    ) -> Matrix:
        fills, sums = self._fills(encoding), np.zeros((len(totals.weights), self._n_values))
        for part in parts:
            own = self._levels.sums(part, totals.starts)
            sums += self._numbers.centred(part, own, fills, numbers)
        return sums * ~numbers.constant

    def _require_finite(self, summary: Summary) -> None:
        squares = summary.comoments.diagonal()
        bad = ~(squares < 1e300) | ((squares < 1e-290) & (summary.minimum < summary.maximum))
        if bad.any():
            names = [f"column {name!r}" for name in self._features.numbers]
            raise InputError(
                f"{[*names, 'the target'][bad.argmax()]}: the values' spread must be between "
                "1e-140 and 1e140, so that their squares can be summed. Change the units."
            )


def _with_indicators(
    numbers: Summary, sums: Matrix, totals: LevelTotals, layout: _Layout
) -> Summary:
    slots, size, weights = layout.slots, layout.n_slots, _slot_weights(totals, layout)
    across = np.zeros((size + 1, sums.shape[1]))
    np.add.at(across, slots, sums)
    among = _shared(totals, slots, slots, (size, size)) + np.diag(weights)
    among -= np.outer(weights, weights) / numbers.weight
    return replace(
        numbers,
        origin=np.append(numbers.origin, np.zeros(size)),
        offset=np.append(numbers.offset, weights / numbers.weight),
        comoments=np.block([[numbers.comoments, across[:size].T], [across[:size], among]]),
        minimum=np.append(numbers.minimum, np.zeros(size)),
        maximum=np.append(numbers.maximum, np.ones(size)),
    )


def _slot_weights(totals: LevelTotals, layout: _Layout) -> Vector:
    return np.bincount(layout.slots, totals.weights, layout.n_slots + 1)[:-1].astype(np.float64)


def _shared(totals: LevelTotals, down: Indices, across: Indices, shape: tuple[int, int]) -> Matrix:
    """The weight that groups of levels share. A place just past the shape is thrown away."""
    height, width = shape[0] + 1, shape[1] + 1
    both_ways = ((totals.first, totals.second), (totals.second, totals.first))
    one, other = (
        np.bincount(down[a] * width + across[b], totals.shared, height * width)
        for a, b in both_ways
    )
    return np.add(one, other, dtype=np.float64).reshape(height, width)[:-1, :-1]
