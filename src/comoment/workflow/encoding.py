"""From numbers with gaps and category codes to the columns that a model sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from comoment.archive import Archive
from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import column_moments
from comoment.workflow.batches import Batch
from comoment.workflow.sample import GAP_LABEL
from comoment.workflow.stored import stored_array, stored_texts

# A value is flagged when it lies outside the fitted range by more than this share of the range.
_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Category:
    """The commonest level is the reference, and each other level seen has an indicator column.

    A level that was not seen counts as the average of those that were. A category that is
    `shrunk` has no columns: its levels' effects are kept beside the coefficients.
    """

    name: str
    levels: Sequence[str]  # Of codes 1, 2, … Code 0 is a gap, which is a level like any other.
    shares: Vector  # Of the training rows, by code.
    shrunk: bool = False

    def label(self, code: int) -> str:
        return self.levels[code - 1] if code else GAP_LABEL

    @cached_property
    def seen(self) -> Indices:
        """Codes in the order of their labels, which the order of the rows does not change."""
        return np.array(sorted(np.flatnonzero(self.shares).tolist(), key=self.label), dtype=np.intp)

    @cached_property
    def reference(self) -> int:
        shares = self.shares[self.seen]
        return int(self.seen[np.argmax(shares >= shares.max() * (1 - 1e-12))])

    @cached_property
    def indicated(self) -> Indices:
        return self.seen[:0] if self.shrunk else self.seen[self.seen != self.reference]

    def is_new(self, codes: Indices) -> Mask:
        return np.append(self.shares, 0.0).take(codes, mode="clip") == 0


@dataclass(frozen=True, eq=False)
class Encoding:
    """What training rows taught. The design's columns are the numbers, then the indicators."""

    numbers: Sequence[str]
    fills: Vector  # The means, which fill the gaps.
    least: Vector
    greatest: Vector
    categories: Sequence[Category] = ()

    @classmethod
    def learned(
        cls,
        numbers: Sequence[str],
        values: Matrix,
        weights: Vector | None = None,
        categories: Sequence[Category] = (),
    ) -> "Encoding":
        """From rows in memory, whose first columns are the numbers."""
        if not numbers:
            return cls(numbers, np.empty(0), np.empty(0), np.empty(0), categories)
        rows = ArrayRows.of(values[:, : len(numbers)], weights, tuple(numbers))
        moments = column_moments(rows, allow_nan=True)
        fills = moments.mean
        least, greatest = np.fmin(moments.minimum, fills), np.fmax(moments.maximum, fills)
        return cls(numbers, fills, least, greatest, categories)

    @cached_property
    def names(self) -> list[str]:
        indicators = (f"{c.name}={c.label(code)}" for c in self.categories for code in c.indicated)
        return [*self.numbers, *indicators]

    @cached_property
    def centre(self) -> Vector:
        """The design's means over the training rows."""
        return np.concatenate([self.fills, *(c.shares[c.indicated] for c in self.categories)])

    @cached_property
    def spans(self) -> list[slice]:
        """Where each category's indicators are among the design's columns."""
        ends = np.cumsum([len(self.numbers), *(len(c.indicated) for c in self.categories)]).tolist()
        return [slice(*span) for span in pairwise(ends)]

    def filled(self, batch: Batch) -> Matrix:
        numbers = batch.values[:, : len(self.numbers)]
        gaps = np.isnan(numbers)
        return np.where(gaps, self.fills, numbers) if gaps.any() else numbers

    def matrix(self, batch: Batch) -> Matrix:
        """The design of a few rows, dense. It may be a view of the batch."""
        if not self.categories:
            return self.filled(batch)
        design = np.empty((batch.n_rows, len(self.centre)), order="F")
        design[:, : len(self.numbers)] = self.filled(batch)
        for category, codes, span in zip(self.categories, batch.codes.T, self.spans, strict=True):
            design[:, span] = codes[:, None] == category.indicated
            design[category.is_new(codes), span] = self.centre[span]
        return design

    def times(self, batch: Batch, weights: Matrix) -> Matrix:
        """(design − centre) @ weights, without forming the indicators."""
        product = (self.filled(batch) - self.fills) @ weights[: len(self.numbers)]
        for category, codes, span in zip(self.categories, batch.codes.T, self.spans, strict=True):
            if weights[span].any():
                by_code = np.zeros((len(category.shares) + 1, *weights.shape[1:]))
                by_code[category.indicated] = weights[span]
                by_code[category.seen] -= self.centre[span] @ weights[span]
                product += by_code.take(codes, axis=0, mode="clip")
        return product

    def outside(self, batch: Batch) -> Mask:
        """Numeric cells well beyond the range of the training rows."""
        numbers = batch.values[:, : len(self.numbers)]
        margin = _MARGIN * (self.greatest - self.least)
        return (numbers < self.least - margin) | (numbers > self.greatest + margin)

    def stored(self) -> tuple[dict[str, Any], dict[str, Vector]]:
        categories = [
            {"name": c.name, "levels": list(c.levels), "shrunk": c.shrunk} for c in self.categories
        ]
        shares = np.concatenate([np.empty(0), *(c.shares for c in self.categories)])
        arrays = {"fills": self.fills, "least": self.least, "greatest": self.greatest}
        metadata = {"numbers": list(self.numbers), "categories": categories}
        return metadata, arrays | {"shares": shares}

    @classmethod
    def restored(cls, archive: Archive) -> "Encoding":
        numbers, described = (
            stored_texts(archive.metadata["numbers"]),
            archive.metadata["categories"],
        )
        levels = [stored_texts(category["levels"]) for category in described]
        starts = np.cumsum([0, *(len(labels) + 1 for labels in levels)])
        shares = stored_array(archive, "shares", starts[-1])
        categories = [
            Category(category["name"], labels, shares[start:stop], bool(category["shrunk"]))
            for category, labels, start, stop in zip(described, levels, starts, starts[1:])  # noqa: B905
        ]
        stored_texts([*numbers, *(category.name for category in categories)])
        if (shares < 0).any() or not all(category.shares.any() for category in categories):
            raise ValueError("a category has no levels")
        fills, least, greatest = (
            stored_array(archive, name, len(numbers)) for name in ("fills", "least", "greatest")
        )
        return cls(numbers, fills, least, greatest, categories)
