"""The rows that an analysis uses, a batch at a time and as often as it needs them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.runtime.progress import advance
from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.sources.tables import Block, Table
from comoment.workflow.columns import Features

Columns = tuple[Sequence[str], Sequence[str], Sequence[str]]

# A table of up to this many cells is kept, so that later passes need not parse it again.
_KEPT_CELLS = 1 << 22


class Batch(NamedTuple):
    rows: Indices  # Positions in the table, from 0.
    values: Matrix  # The numeric features with NaN for gaps, then the target if there is one.
    codes: Indices  # 0 for a gap, and i for the i-th of the table's levels.
    parts: Indices
    weights: Vector | None = None
    labels: pl.Series | None = None

    @classmethod
    def of(cls, block: Block) -> "Batch":
        rows = np.arange(block.first_row, block.first_row + block.n_rows)
        labels = block.texts[0] if block.texts else None
        return cls(rows, block.numbers, block.codes + 1, np.zeros_like(rows), None, labels)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        def join(pieces: Sequence[Any]) -> Any:
            if isinstance(pieces[0], pl.Series):
                return pl.concat(pieces)
            return None if pieces[0] is None else np.concatenate(pieces)

        return batches[0] if len(batches) == 1 else cls._make(map(join, zip(*batches, strict=True)))

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices | Mask | slice) -> "Batch":
        if isinstance(rows, np.ndarray) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        fields: list[Any] = [None if field is None else field[rows] for field in self]
        return Batch(*fields)

    def within(self, parts: Sequence[int]) -> "Batch":
        inside = np.isin(self.parts, parts)
        return self if inside.all() else self.take(inside)

    def pieces(self, n_rows: int) -> Iterator["Batch"]:
        return (self.take(slice(at, at + n_rows)) for at in range(0, self.n_rows, n_rows))


class Batches:
    """Every row of a table, as one part. The counts are complete after the first pass."""

    n_parts = 1
    n_targets = 0
    totals: tuple[str, ...] = ("rows_left_out",)  # What a pass adds up, for partitions to merge.

    def __init__(self, table: Table, features: Features) -> None:
        self.table, self.features = table, features
        self.rows_left_out: Counter[str] = Counter()  # By reason.
        self._kept: list[Batch] | None = None
        self._passes = 0

    @property
    def in_memory(self) -> bool:
        return self._kept is not None

    @property
    def summarised(self) -> bool:
        """Whether the rows will be needed as a design, and not just counted."""
        return True

    def __iter__(self) -> Iterator[Batch]:
        if self._kept is not None:
            yield from self._kept
            return
        if self.table.partitioned:
            raise InputError(
                "this method takes the rows one after another on one machine, so it cannot use a "
                "cluster. Use --solver exact or batch, a kernel with --landmarks, or plain PCA."
            )
        self._passes += 1
        self.rows_left_out.clear()
        kept: list[Batch] = []
        cells = 0
        for block in self.table.blocks(*self.columns()):
            advance("Reading" if self._passes == 1 else "Reading again", block.progress)
            if (batch := self._batch(block)).n_rows:
                cells += batch.values.size + batch.codes.size
                kept = [*kept, batch] if cells <= _KEPT_CELLS else []
                yield batch
        if cells <= _KEPT_CELLS:
            self._kept = kept

    def columns(self) -> Columns:
        """Which to read as numbers, as categories and as text."""
        features = self.features
        labels = [features.label] if features.label else []
        return features.numbers, features.categories, labels

    def _batch(self, block: Block) -> Batch:
        return Batch.of(block)
