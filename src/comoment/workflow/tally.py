"""The summary of any parts of a table under any encoding, from what one pass counted."""

from collections.abc import Sequence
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
    """[design, y] = Z[:, kept] + Z[:, marks] @ amounts.

    Z is [numbers, y, marks of gaps, indicators, a mark for each category's new levels].
    """

    kept: Indices
    marks: Indices
    amounts: Matrix
    slots: Indices  # Each level's place among the last two groups, or `n_slots` if it has none.
    n_slots: int


class Tally:
    def __init__(self, batches: Batches) -> None:
        self._table, self._features = batches.table, batches.features
        self._n_targets = batches.n_targets
        self._numbers = GappedSummaries(
            len(self._features.numbers) + batches.n_targets, batches.n_parts
        )
        self._levels = LevelCounts(len(self._features.categories), batches.n_parts)

    def add(self, batch: Batch) -> None:
        self._numbers.add(batch.values, batch.weights, batch.parts)
        if self._features.categories:
            with np.errstate(all="ignore"):
                shifted = self._numbers.marked(batch.values) - self._origin
                self._levels.add(batch.codes, shifted, batch.weights, batch.parts)

    def learn(self, parts: Sequence[int], shrunk: Sequence[str]) -> Encoding:
        summary, names = self._numbers.merged(parts), self._features.numbers
        self._require_finite(summary)
        fills = self._numbers.means(summary)[: len(names)]
        least = np.minimum(summary.minimum[: len(names)], fills)
        greatest = np.maximum(summary.maximum[: len(names)], fills)
        levels, categories = self._table.levels, []
        for at, name in enumerate(self._features.categories):
            weights = self._levels.weights(at, parts, len(levels[name]) + 1)
            categories.append(Category(name, levels[name], weights / weights.sum(), name in shrunk))
        return Encoding(names, fills, least, greatest, categories)

    def summary(self, encoding: Encoding, parts: Sequence[int]) -> Summary:
        layout, raw = self._layout(encoding), self._numbers.merged(parts)
        if encoding.categories:
            raw = self._with_indicators(raw, self.totals(encoding, parts), layout)
        used = raw.maximum[layout.marks] > 0
        summary = substituted(raw, layout.kept, layout.marks[used], layout.amounts[used])
        # A filled gap is a value too. Where all values agree, the algebra must not say otherwise.
        least, greatest, gapped = summary.minimum, summary.maximum, self._numbers.gapped
        filled = gapped[used[: len(gapped)]]
        least[filled] = np.minimum(least[filled], encoding.fills[filled])
        greatest[filled] = np.maximum(greatest[filled], encoding.fills[filled])
        constant = summary.constant
        summary.comoments[constant], summary.comoments[:, constant] = 0.0, 0.0
        summary.origin[constant], summary.offset[constant] = least[constant], 0.0
        return replace(summary, n_targets=self._n_targets)

    def totals(self, encoding: Encoding, parts: Sequence[int]) -> LevelTotals:
        return self._levels.totals(parts, [len(c.shares) for c in encoding.categories])

    def level_sums(
        self, encoding: Encoding, totals: LevelTotals, levels: Indices, summary: Summary
    ) -> Matrix:
        """For each of `levels`, the sum over its rows of [design, y] less the summary's means."""
        layout = self._layout(encoding)
        places = np.full(len(totals.weights), len(levels))
        places[levels] = np.arange(len(levels))
        shared = _shared(totals, places, layout.slots, (len(levels), layout.n_slots))
        raw = np.hstack([totals.sums[levels], shared])
        origin = np.pad(self._origin, (0, layout.n_slots))[layout.kept]
        means = (summary.origin - origin) + summary.offset
        sums = raw[:, layout.kept] + raw[:, layout.marks] @ layout.amounts
        return sums - np.outer(totals.weights[levels], means)

    @property
    def _origin(self) -> Vector:
        """What the sums within levels are measured from."""
        return np.pad(self._numbers.placeholders, (0, len(self._numbers.gapped)))

    def _layout(self, encoding: Encoding) -> _Layout:
        p, d, gapped = len(encoding.numbers), len(encoding.centre), self._numbers.gapped
        n_values, n_indicators = self._numbers.n_columns, d - p
        n_slots, first_slot = n_indicators + len(encoding.categories), n_values + len(gapped)
        kept = np.r_[:p, first_slot : first_slot + n_indicators, p:n_values]
        marks = np.r_[n_values:first_slot, first_slot + n_indicators : first_slot + n_slots]
        amounts = np.zeros((len(marks), len(kept)))
        steps = encoding.fills - self._numbers.placeholders[:p]
        amounts[np.arange(len(gapped)), gapped] = steps[gapped]
        slots = [np.empty(0, dtype=np.intp)]
        for at, (category, span) in enumerate(
            zip(encoding.categories, encoding.spans, strict=True)
        ):
            amounts[len(gapped) + at, span] = encoding.centre[span]
            slots.append(np.where(category.shares > 0, n_slots, n_indicators + at))
            slots[-1][category.indicated] = np.arange(span.start, span.stop) - p
        return _Layout(kept, marks, amounts, np.concatenate(slots), n_slots)

    def _with_indicators(self, numbers: Summary, totals: LevelTotals, layout: _Layout) -> Summary:
        slots, size = layout.slots, layout.n_slots
        sums = np.zeros((size + 1, totals.sums.shape[1]))
        np.add.at(sums, slots, totals.sums)
        weights = np.bincount(slots, totals.weights, size + 1)[:size]
        means = (numbers.origin - self._origin) + numbers.offset
        across = sums[:size] - np.outer(weights, means)
        among = _shared(totals, slots, slots, (size, size)) + np.diag(weights)
        among -= np.outer(weights, weights) / numbers.weight
        return replace(
            numbers,
            origin=np.append(numbers.origin, np.zeros(size)),
            offset=np.append(numbers.offset, weights / numbers.weight),
            comoments=np.block([[numbers.comoments, across.T], [across, among]]),
            minimum=np.append(numbers.minimum, np.zeros(size)),
            maximum=np.append(numbers.maximum, np.ones(size)),
        )

    def _require_finite(self, summary: Summary) -> None:
        squares = summary.comoments.diagonal()
        bad = ~(squares < 1e300) | ((squares < 1e-290) & (summary.minimum < summary.maximum))
        if bad.any():
            names = [f"column {name!r}" for name in self._features.numbers]
            raise InputError(
                f"{[*names, 'the target'][bad.argmax()]}: the values' spread must be between "
                "1e-140 and 1e140, so that their squares can be summed. Change the units."
            )


def _shared(totals: LevelTotals, down: Indices, across: Indices, shape: tuple[int, int]) -> Matrix:
    """The weight that groups of levels share. A place just past the shape is thrown away."""
    height, width = shape[0] + 1, shape[1] + 1
    both_ways = ((totals.first, totals.second), (totals.second, totals.first))
    one, other = (
        np.bincount(down[a] * width + across[b], totals.shared, height * width)
        for a, b in both_ways
    )
    return (one + other).reshape(height, width)[:-1, :-1]
