"""A table's numeric columns with their gaps filled, at any length and width."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Matrix
from comoment.sources.rows import ArrayRows
from comoment.sources.tables import Block, Table
from comoment.summary.comoments import Summary
from comoment.summary.moments import Moments, column_moments
from comoment.workflow.batches import Batch, Batches, Columns
from comoment.workflow.columns import Features
from comoment.workflow.design import WIDEST_SUMMARY, Design, require_summarisable
from comoment.workflow.encoded import EncodedRows
from comoment.workflow.encoding import Encoding
from comoment.workflow.sample import Sample, Sampler

_MOST_GROUPINGS = 8


@dataclass(frozen=True, eq=False)
class NumericTable:
    """`source` is a summary if the table is tall. `rows` can be read as often as needed."""

    design: Design
    encoding: Encoding
    source: Summary | ArrayRows
    rows: EncodedRows
    sample: Sample
    sampled_rows: Matrix

    @classmethod
    def read(cls, table: Table, features: Features, seed: int) -> "NumericTable":
        batches = _Numbers(table, features, seed)
        design = Design(batches, seed)
        if design.n_rows < 2:
            raise InputError(f"PCA needs at least 2 rows, and {table.label} has {design.n_rows}.")
        if batches.summarised:
            encoding = design.learn()
            source, rows = design.encoded(encoding), design.rows(encoding)
        else:
            values = np.asarray(np.memmap(batches.spool, np.float64, "r+"))
            batches.spool.close()
            encoding, source, rows = _filled(values.reshape(design.n_rows, -1), features.numbers)
        batch = design.sampler.few()
        codes = batches.grouped.few().codes
        shown = replace(features, categories=batches.groupings)
        sample = Sample.of(batch._replace(codes=codes), table, shown)
        return cls(design, encoding, source, rows, sample, encoding.matrix(batch))

    def moments(self) -> Moments:
        source = self.source
        return Moments.of(source) if isinstance(source, Summary) else column_moments(source)


class _Numbers(Batches):
    """Rows with no numbers are left out. Categories are sampled too, to colour charts by.

    A table too wide to summarise goes to a temporary file, which the system pages in as needed.
    """

    totals = (*Batches.totals, "grouped")

    def __init__(self, table: Table, features: Features, seed: int) -> None:
        super().__init__(table, features)
        self.groupings = features.groupings[:_MOST_GROUPINGS]
        self.grouped = Sampler(len(self.groupings), seed)
        if not self.summarised:
            require_summarisable(self)
            self.spool = tempfile.TemporaryFile()  # noqa: SIM115

    @property
    def summarised(self) -> bool:
        return len(self.features.numbers) <= WIDEST_SUMMARY

    def columns(self) -> Columns:
        numbers, _, labels = super().columns()
        return numbers, self.groupings, labels

    def _batch(self, block: Block) -> Batch:
        batch = Batch.of(block)
        if np.isnan(batch.values[:, 0]).any():
            empty = np.isnan(batch.values).all(axis=1)
            if empty.any():
                self.rows_left_out["no numbers"] += int(empty.sum())
                batch = batch.take(np.flatnonzero(~empty))
        if self._passes == 1 and batch.n_rows:
            self.grouped.add(batch._replace(values=np.empty((batch.n_rows, 0)), labels=None))
            if not self.summarised:
                self.spool.write(np.ascontiguousarray(batch.values).data)
        return batch._replace(codes=batch.codes[:, :0])


def _filled(values: Matrix, names: Sequence[str]) -> tuple[Encoding, ArrayRows, EncodedRows]:
    source = ArrayRows.of(values, names=tuple(names))
    encoding, positions = Encoding.learned(names, values), np.arange(len(values))
    for piece in source.pieces():
        np.copyto(piece.X, encoding.fills, where=np.isnan(piece.X))
    batch = Batch(positions, values, np.empty((len(values), 0), np.intp), 0 * positions)
    return encoding, source, EncodedRows([batch], encoding, (0,))
