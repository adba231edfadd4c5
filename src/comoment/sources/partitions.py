"""Dask arrays and frames as rows. Each worker reads its own partitions, and only results travel."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from comoment.errors import InputError
from comoment.runtime.cluster import Task, is_dask, merged, run, task
from comoment.runtime.devices import fetch, on_device
from comoment.shapes import Indices, Mask
from comoment.sources.arrays import as_non_negative, as_rows
from comoment.sources.rows import ArrayRows, Result


class _Part(NamedTuple):
    """One partition's X, y and weights, and the steps that turn them into the rows wanted.

    Every step runs in the task that does the work. Dask knows the size of the inputs alone, and
    would think nothing of moving anything else to another worker.
    """

    inputs: tuple[Task, ...]
    order: Sequence[str] | None
    steps: tuple[Callable[[ArrayRows], ArrayRows], ...] = ()

    def then(self, step: Callable[[ArrayRows], ArrayRows]) -> "_Part":
        return self._replace(steps=(*self.steps, step))

    def task(self, work: Callable[[ArrayRows], Any]) -> Task:
        """Its result is None if there are no rows."""
        return task(functools.partial(_on_rows, self.order, (*self.steps, work)), *self.inputs)


@dataclass(frozen=True, eq=False)
class PartitionedRows:
    """`sample` is a made-up row with the same columns."""

    parts: Sequence[_Part]
    sample: ArrayRows
    known_lengths: Sequence[int] | None
    weighted: bool

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, order: Sequence[str] | None) -> "PartitionedRows":
        sample = as_rows(
            on_device(sample_row(X)), None if y is None else sample_row(y), order=order
        )
        parts, lengths = partitions(X), _lengths(X)
        beside = []
        for argument, values in (("y", y), ("sample_weight", weights)):
            if values is None or np.isscalar(values):
                beside.append([values] * len(parts))
            elif is_dask(values) and not (lengths and _lengths(values)) and _same_cuts(X, values):
                beside.append(partitions(values))
            else:
                lengths = lengths or run([task(lambda own: own.shape[0], part) for part in parts])
                beside.append(_cut(values, lengths, argument))
        each = [_Part(inputs, order) for inputs in zip(parts, *beside, strict=True)]
        return cls(each, sample, lengths, weights is not None)

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.sample.names

    @property
    def n_features(self) -> int:
        return self.sample.n_features

    @property
    def n_columns(self) -> int:
        return self.sample.n_columns

    @property
    def sparse(self) -> bool:
        return self.sample.sparse

    @functools.cached_property
    def lengths(self) -> Sequence[int]:
        """This costs a pass where Dask does not know them, so only folds ask."""
        return self.known_lengths or [n or 0 for n in run([part.task(len) for part in self.parts])]

    def __len__(self) -> int:
        return sum(self.lengths)

    def __bool__(self) -> bool:
        return True

    @property
    def count(self) -> int:
        return len(self.with_weight())

    def reduce(
        self, work: Callable[[ArrayRows], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return reduce_together([self], work, merge)[0]

    def take(self, rows: slice | Indices) -> "PartitionedRows":
        """Some of the rows, in the table's order."""
        spans, local = pairwise(accumulate(self.lengths, initial=0)), list[Any]()
        if isinstance(rows, slice):
            first, last, _ = rows.indices(len(self))
            local += [
                range(max(first, start) - start, min(last, end) - start) for start, end in spans
            ]
        else:
            rows = np.sort(rows)
            local += [rows[slice(*np.searchsorted(rows, span))] - span[0] for span in spans]
        kept = [(part, own) for part, own in zip(self.parts, local, strict=True) if len(own)]
        parts = [part.then(functools.partial(_take, own)) for part, own in kept]
        return replace(self, parts=parts, known_lengths=[len(own) for _, own in kept])

    def without(self, rows: slice | Indices) -> "PartitionedRows":
        if not isinstance(rows, slice):
            return self.take(np.delete(np.arange(len(self)), rows))
        before, after = self.take(slice(rows.start)), self.take(slice(rows.stop, None))
        lengths = [*before.lengths, *after.lengths]
        return replace(self, parts=[*before.parts, *after.parts], known_lengths=lengths)

    def with_weight(self) -> "PartitionedRows":
        if not self.weighted:
            return self
        parts = [part.then(ArrayRows.with_weight) for part in self.parts]
        return PartitionedRows(parts, self.sample, None, False)

    def counted(self) -> Mask:
        if not self.weighted:
            return np.ones(len(self), dtype=bool)
        return self.reduce(ArrayRows.counted, np.append)

    def name(self, column: int) -> str:
        return self.sample.name(column)

    def require_finite(self, *, allow_nan: bool = False) -> None:
        def fault(index: int, rows: ArrayRows) -> str | None:
            try:
                rows.require_finite(allow_nan=allow_nan)
            except InputError as error:
                return f"partition {index:,} of {error}"
            return None

        faults = [part.task(functools.partial(fault, at)) for at, part in enumerate(self.parts)]
        if first := run([merged(faults, lambda earlier, _: earlier)])[0]:
            raise InputError(first)


def reduce_together(
    subsets: Sequence[PartitionedRows],
    work: Callable[[ArrayRows], Result],
    merge: Callable[[Result, Result], Result],
) -> list[Result]:
    """Each subset's `reduce`, in one pass: a partition that several share is read once."""

    def of_part(rows: ArrayRows) -> Result:
        return rows.reduce(work, merge)

    results = run([merged([part.task(of_part) for part in own.parts], merge) for own in subsets])
    if any(result is None for result in results):
        raise InputError("X has 0 sample(s) while a minimum of 1 is required.")
    return results


def map_partitions(X: Any, function: Callable[[Any], Any]) -> Any:
    """A lazy Dask array of the function's rows for each partition. Its columns are checked now."""
    sample = function(sample_row(X))
    nothing = sample[:0]

    def of_part(part: Any) -> Any:
        return function(part) if part.shape[0] else nothing

    if not _is_array(X):
        return X.map_partitions(of_part, meta=nothing)
    return X.rechunk({1: -1}).map_blocks(
        of_part,
        chunks=(X.chunks[0], *((size,) for size in sample.shape[1:])),
        drop_axis=[1] if sample.ndim == 1 else [],
        meta=nothing,
    )


def partitions(data: Any) -> list[Task]:
    """One task for each run of whole rows."""
    if not _is_array(data):
        return data.to_delayed()
    whole = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
    # Optimised apart, an X and a y cut from one array would each read it, on different workers.
    return whole.to_delayed(optimize_graph=False).ravel().tolist()


def sample_row(data: Any) -> Any:
    """A made-up row of the right kind, with which to check columns before any work starts."""
    if not is_dask(data):
        return np.zeros((1, *np.shape(data)[1:]))
    if not _is_array(data):
        return data._meta_nonempty.head(1)
    if any(math.isnan(size) for size in data.shape[1:]):
        raise InputError("Dask does not know this array's width. Call its compute_chunk_sizes().")
    if hasattr(data._meta, "nnz"):
        return type(data._meta)((1, *data.shape[1:]), dtype=data.dtype)
    return np.zeros_like(data._meta, shape=(1, *data.shape[1:]))


def _is_array(data: Any) -> bool:
    return hasattr(type(data), "chunks")


def _lengths(data: Any) -> Sequence[int] | None:
    return data.chunks[0] if _is_array(data) and not math.isnan(data.shape[0]) else None


def _same_cuts(X: Any, other: Any) -> bool:
    """As far as can be told without a pass. `_read` checks the lengths."""
    counts = {len(data.chunks[0]) if _is_array(data) else data.npartitions for data in (X, other)}
    return len(counts) == 1


def _cut(values: Any, lengths: Sequence[int], argument: str) -> list[Task]:
    """The values in runs of these lengths."""
    import dask.array

    if not is_dask(values):
        values = dask.array.from_array(np.asarray(fetch(on_device(values))), chunks=-1, name=False)
    elif not _is_array(values):
        values = values.to_dask_array(lengths=True)
    elif _lengths(values) is None:
        values = values.copy().compute_chunk_sizes()
    if len(values) != sum(lengths):
        raise InputError(
            f"{argument} has {len(values):,} rows, but needs one for each of X's {sum(lengths):,}."
        )
    return partitions(values.rechunk({0: tuple(lengths)}))


def _on_rows(order: Sequence[str] | None, steps: Sequence[Callable[..., Any]], *inputs: Any) -> Any:
    found: Any = _read(order, *inputs)
    for step in steps:
        found = step(found) if found else None
    return found


def _read(order: Sequence[str] | None, X: Any, y: Any, weights: Any) -> ArrayRows | None:
    for argument, values in (("y", y), ("sample_weight", weights)):
        if np.ndim(values) and len(values) != X.shape[0]:
            raise InputError(
                f"a partition of X has {X.shape[0]:,} rows, and the same one of {argument} has "
                f"{len(values):,}. Take both from one frame, or pass arrays with known chunks."
            )
    if not X.shape[0]:
        return None
    rows = as_rows(on_device(X), y, order=order)
    if weights is None:
        return rows
    # Unlike a whole table's, one partition's weights may all be zero.
    return replace(rows, weights=as_non_negative(weights, len(rows), "sample_weight"))


def _take(chosen: range | Indices, rows: ArrayRows) -> ArrayRows:
    return rows.take(slice(chosen.start, chosen.stop) if isinstance(chosen, range) else chosen)
