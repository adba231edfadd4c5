"""What every saved model does: read new rows as its table was read, and flag the doubtful ones."""

import importlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from comoment.archive import Archive, Location, reading_archive, write_archive
from comoment.errors import InputError
from comoment.runtime.progress import advance
from comoment.shapes import Mask, Vector
from comoment.sources.tables import Fitted, Schema, Table, open_table
from comoment.workflow.batches import Batch
from comoment.workflow.columns import Names, find_columns
from comoment.workflow.encoding import Encoding
from comoment.workflow.opening import read_options

# The module and class that read each kind of file. A module loads only when its kind turns up.
_KINDS = {
    "array-autoencoder": ("comoment.workflow.autoencoder", "SavedAutoEncoder"),
    "autoencoder": ("comoment.workflow.autoencoder", "AutoEncoderModel"),
    "pca": ("comoment.workflow.projection", "PCAModel"),
    "kernel-pca": ("comoment.workflow.projection", "KernelModel"),
    "regression": ("comoment.workflow.regression", "RegressionModel"),
    "summary": ("comoment.summary.comoments", "Summary"),
}
FLAGS = ("imputed", "new_levels", "extrapolated")


def load(path: Location) -> Any:
    """Open a saved model. Nothing in the file is ever run."""
    with reading_archive(path) as archive:
        if archive.kind not in _KINDS:
            raise InputError(f"{path} holds a model of an unknown kind, {archive.kind!r}.")
        module, name = _KINDS[archive.kind]
        return getattr(importlib.import_module(module), name).from_archive(archive)


@dataclass(frozen=True, eq=False, repr=False)
class TableModel(ABC):
    kind: ClassVar[str]

    schema: Schema
    encoding: Encoding

    @abstractmethod
    def outputs(self, batch: Batch, level: float) -> Mapping[str, Vector | Mask]:
        """The result's columns. One called "unusual" marks rows far from the training rows."""

    @abstractmethod
    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The metadata and arrays that this kind adds to the file."""

    @classmethod
    @abstractmethod
    def _restored(cls, schema: Schema, encoding: Encoding, archive: Archive) -> Self:
        """The inverse of `_stored`. A ValueError or a missing key is reported as damage."""

    @property
    def features(self) -> list[str]:
        return [*self.encoding.numbers, *self._categories]

    def save(self, path: Location) -> None:
        (described, arrays), (own, own_arrays) = self.encoding.stored(), self._stored()
        metadata = own | described | {"schema": self.schema.to_json()}
        write_archive(path, Archive(self.kind, metadata, arrays | own_arrays))

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        schema = Schema.from_json(archive.metadata["schema"])
        model = cls._restored(schema, Encoding.restored(archive), archive)
        if not model.features or not set(model.features) <= set(schema.names):
            raise ValueError("its features are not among its columns")
        return model

    def predict_table(
        self, data: Any, *, keep: Names = (), level: float = 0.95, **reading: Any
    ) -> pl.DataFrame:
        """What `comoment predict` writes: the kept columns, the results, and each row's flags."""
        return pl.concat(self.frames(self.open(data, **reading), keep, level))

    def open(self, data: Any, **reading: Any) -> Table:
        encoding = self.encoding
        levels = {category.name: category.levels for category in encoding.categories}
        largest = np.maximum(-encoding.least, encoding.greatest).tolist()
        sizes = dict(zip(encoding.numbers, largest, strict=True))
        fitted = Fitted(self.schema, self.features, levels, sizes)
        return open_table(data, read_options(reading), fitted)

    def batches(self, table: Table) -> Iterator[Batch]:
        return map(Batch.of, table.blocks(self.encoding.numbers, self._categories))

    def frames(self, table: Table, keep: Names = (), level: float = 0.95) -> Iterator[pl.DataFrame]:
        if not 0 < level < 1:
            raise InputError(f"--level must be between 0 and 1, such as 0.95, not {level!r}.")
        kept = find_columns(table.schema, keep, "--keep")
        for block in table.blocks(self.encoding.numbers, self._categories, kept):
            advance("Predicting", block.progress)
            batch = Batch.of(block)
            outputs = dict(self.outputs(batch, level))
            flags = self._flags(batch, outputs.pop("unusual", np.zeros(batch.n_rows, dtype=bool)))
            results = outputs | dict(zip(FLAGS, flags, strict=True))
            carried = {_apart(text.name, results, kept): text for text in block.texts}
            yield pl.DataFrame(carried | results)

    @property
    def _categories(self) -> list[str]:
        return [category.name for category in self.encoding.categories]

    def _flags(self, batch: Batch, unusual: Any) -> list[pl.Series]:
        new = np.empty(batch.codes.shape, dtype=bool, order="F")
        for at, category in enumerate(self.encoding.categories):
            new[:, at] = category.is_new(batch.codes[:, at])
        empty, outside = batch.codes == 0, self.encoding.outside(batch)
        jointly = unusual & ~outside.any(axis=1)
        return [
            _named(np.hstack([np.isnan(batch.values), new & empty]), self.features),
            _named(new & ~empty, self._categories),
            _named(np.column_stack([outside, jointly]), [*self.encoding.numbers, "(combination)"]),
        ]


def _named(cells: Mask, names: Sequence[str]) -> pl.Series:
    """For each row, the names of its marked columns, or null if it has none."""
    flags = pl.Series(dtype=pl.String).extend_constant(None, len(cells))
    rows = np.flatnonzero(cells.any(axis=1))
    if not len(rows):
        return flags
    packed = np.ascontiguousarray(np.packbits(cells[rows], axis=1))
    patterns = packed.view(f"V{packed.shape[1]}")[:, 0]
    _, first, which = np.unique(patterns, return_index=True, return_inverse=True)
    lists = ["; ".join(itertools.compress(names, cells[row])) for row in rows[first]]
    return flags.scatter(rows, pl.Series(lists).gather(which))


def _apart(name: str, results: Mapping[str, Any], kept: Sequence[str]) -> str:
    """A kept column gives way to a result of the same name."""
    given = name
    while name in results or (name != given and name in kept):
        name += "_input"
    return name
