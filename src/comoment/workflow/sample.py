"""A bounded, seeded sample of a table's rows, for charts and for calibrating intervals."""

import copy
from dataclasses import dataclass

import numpy as np

from comoment.selection.splits import uniform
from comoment.shapes import Indices, Matrix
from comoment.sources.tables import Table
from comoment.workflow.batches import Batch
from comoment.workflow.columns import Features

SHOWN_ROWS = 2000
GAP_LABEL = "(missing)"
_MOST_ROWS, _MOST_CELLS = 20_000, 1 << 21


class Sampler:
    """Keeps the rows with the smallest draws, so the sample does not depend on the batches."""

    def __init__(self, n_columns: int, seed: int) -> None:
        self._size = int(np.clip(_MOST_CELLS // max(n_columns, 1), SHOWN_ROWS, _MOST_ROWS))
        self._seed = seed
        self._batches: list[Batch] = []
        self._threshold = 1.0

    def add(self, batch: Batch) -> None:
        wanted = self._draws(batch) <= self._threshold
        self._batches.append(batch if wanted.all() else batch.take(wanted))
        if sum(kept.n_rows for kept in self._batches) > 2 * self._size:
            self._threshold = self._draws(self.rows()).max()

    def expect(self, n_rows: int) -> None:
        """Keep only the rows with a chance in a table this long: twice as many as are wanted."""
        self._threshold = 2 * self._size / n_rows

    def __add__(self, later: "Sampler") -> "Sampler":
        both = copy.copy(self)
        both._batches = self._batches + later._batches
        both._batches = both._batches and [both.rows()]
        return both

    def rows(self) -> Batch:
        self._batches = [self.thinned(Batch.joined(self._batches), self._size)]
        return self._batches[0]

    def few(self, size: int = SHOWN_ROWS) -> Batch:
        return self.thinned(self.rows(), size)

    def thinned(self, batch: Batch, size: int = SHOWN_ROWS) -> Batch:
        """At most `size` of the rows, still in the table's order."""
        if batch.n_rows <= size:
            return batch
        return batch.take(np.sort(np.argpartition(self._draws(batch), size)[:size]))

    def _draws(self, batch: Batch) -> np.ndarray:
        return uniform(batch.rows, self._seed, 3)


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Some rows as a reader would want them."""

    rows: Indices  # Positions in the table, from 0.
    labels: list[str]  # Each row's identifier, or else its number.
    names: tuple[str, ...]
    numbers: Matrix  # One column for each of `names`, with NaN for gaps.
    categories: dict[str, list[str]]

    @classmethod
    def of(cls, batch: Batch, table: Table, features: Features) -> "Sample":
        levels = table.levels
        categories = {
            name: np.array([GAP_LABEL, *levels[name]], dtype=object)[codes].tolist()
            for name, codes in zip(features.categories, batch.codes.T, strict=True)
        }
        numbers = batch.values[:, : len(features.numbers)]
        return cls(batch.rows, cls.labels_of(batch, table), features.numbers, numbers, categories)

    @staticmethod
    def labels_of(batch: Batch, table: Table) -> list[str]:
        given = [None] * batch.n_rows if batch.labels is None else batch.labels.to_list()
        return [
            (label or "").strip() or f"row {table.row_number(row):,}"
            for label, row in zip(given, batch.rows.tolist(), strict=True)
        ]
