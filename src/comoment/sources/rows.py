"""Rows that can be read more than once, a block at a time."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from comoment.errors import InputError
from comoment.linalg.sparse import row_run
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import DENSE, allocate, fetch, piece_cells
from comoment.runtime.threads import even_runs, map_threads, thread_count
from comoment.shapes import DenseOrSparse, Indices, Mask, Matrix, Vector

Result = TypeVar("Result")

# A piece of this many cells and its temporaries stay in a core's own cache.
PIECE_CELLS = 1 << 15
_CELLS_WORTH_A_THREAD = 1 << 18


class Rows(Protocol):
    """Whatever holds the rows: every extra pass of a solver is one `reduce`."""

    def reduce(
        self, work: Callable[["ArrayRows"], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Run `work` on each part of the rows, and merge the results in a fixed order."""
        ...


@dataclass(frozen=True, slots=True)
class ArrayRows:
    """Rows in memory. X is never copied or changed, and may be sparse, or on a device.

    y is float64 with one column per target, perhaps none. With `chosen`, only those rows count.
    """

    X: DenseOrSparse
    y: Matrix
    weights: Vector | None = None
    names: tuple[str, ...] | None = None
    chosen: Indices | None = None
    singles: Mask | None = None  # The columns of a float64 X that came as float32.

    @classmethod
    def of(
        cls, X: DenseOrSparse, weights: Vector | None = None, names: tuple[str, ...] | None = None
    ) -> "ArrayRows":
        """Rows with no target."""
        return cls(X, np.empty((X.shape[0], 0)), weights, names)

    def __len__(self) -> int:
        return len(self.y if self.chosen is None else self.chosen)

    @property
    def count(self) -> int:
        """How many rows have any weight."""
        return len(self) if self.weights is None else int(np.count_nonzero(self.counted()))

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def n_columns(self) -> int:
        return self.X.shape[1] + self.y.shape[1]

    @property
    def resolution(self) -> Vector | float:
        """The relative spacing of X's numbers, or of each column's."""
        if self.singles is not None:
            return np.where(self.singles, 2.0**-23, 2.0**-52)
        return 2.0**-23 if self.X.dtype == np.float32 else 2.0**-52

    @property
    def sparse(self) -> bool:
        return not isinstance(self.X, DENSE)

    def take(self, rows: slice | Indices) -> "ArrayRows":
        """Some of the rows, still without a copy."""
        if self.chosen is not None:
            return replace(self, chosen=self.chosen[rows])
        if not isinstance(rows, slice):
            return replace(self, chosen=rows)
        if rows.indices(len(self)) == (0, len(self), 1):
            return self
        return self._at(rows)

    def without(self, rows: slice | Indices) -> "ArrayRows":
        return self.take(np.delete(np.arange(len(self)), rows))

    def with_columns(self, columns: Indices) -> "ArrayRows":
        """A copy of some columns, without their names."""
        singles = None if self.singles is None else self.singles[columns]
        return replace(self, X=self.X[:, columns], names=None, singles=singles)

    def with_weight(self) -> "ArrayRows":
        """The rows that have any weight, still without a copy."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.counted()))

    def counted(self) -> Mask:
        """Which rows have any weight."""
        if self.weights is None:
            return np.ones(len(self), dtype=bool)
        return (self.weights if self.chosen is None else self.weights[self.chosen]) > 0

    def as_stored(self) -> "ArrayRows":
        """The same values, taken as exact: float32's rounding then makes no column redundant."""
        return replace(self, singles=np.zeros(self.n_features, bool))

    def by_rows(self) -> "ArrayRows":
        """A sparse X as CSR, which everything but the operator route needs."""
        return self if self.X.format == "csr" else replace(self, X=self.X.tocsr())

    def gathered(self) -> "ArrayRows":
        """The rows that count, with X, y and weights holding exactly them. This may copy."""
        rows = self if self.chosen is None else self._at(self.chosen)
        if rows.weights is None or rows.weights.all():
            return rows
        return rows._at(np.flatnonzero(rows.weights))

    def pieces(self, cells: int = PIECE_CELLS, least_rows: int = 1) -> Iterator["ArrayRows"]:
        """The rows that count, gathered a few at a time. No piece is empty."""
        for run in self.runs(slice(0, len(self)), cells, least_rows):
            if len(piece := self.take(run).gathered()):
                yield piece

    def runs(self, part: slice, cells: int = PIECE_CELLS, least_rows: int = 1) -> list[slice]:
        """A part of the rows, cut into runs of about so many cells."""
        step = max(least_rows, piece_cells(self.X, cells) // self.n_columns)
        return [slice(at, min(at + step, part.stop)) for at in range(part.start, part.stop, step)]

    def stacked(self) -> Matrix:
        """A fresh, dense, column-major float64 [X, y] of a gathered piece."""
        columns = allocate((len(self), self.n_columns), self.X, order="F")
        columns[:, : self.n_features] = self.X.toarray() if self.sparse else self.X
        columns[:, self.n_features :] = self.y
        return columns

    def centred(self, origin: Vector, offset: Vector) -> Matrix:
        """`stacked`, less the origin and then the offset, times the roots of the weights."""
        columns = self.stacked()
        columns -= origin
        columns -= offset
        if self.weights is not None:
            columns *= np.sqrt(self.weights)[:, None]
        return columns

    def parts(self, *, brief: bool = False) -> list[slice]:
        """Runs of rows for threads to share: few enough that a d × d result each stays small.

        `brief` work spends no longer on a cell than reading it takes.
        """
        least = _CELLS_WORTH_A_THREAD * (2 if brief else 1)
        if self.X.size < 2 * least or isinstance(self.X, DeviceArray):
            return [slice(0, len(self))]
        cells = self.X.size * len(self) // max(1, len(self.y))
        per_thread = min(4, max(1, len(self) // (64 * self.n_columns * thread_count())))
        count = min(per_thread * thread_count(), cells // least, len(self))
        count = max(1, count - count % thread_count() if count > thread_count() else count)
        return even_runs(slice(0, len(self)), count)

    def reduce(
        self, work: Callable[["ArrayRows"], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        if isinstance(self.X, DeviceArray):
            return fetch(work(self))
        if self.X.size < 2 * _CELLS_WORTH_A_THREAD:
            return work(self)
        results = map_threads(lambda part: work(self.take(part)), self.parts())
        return functools.reduce(merge, results)

    def name(self, column: int) -> str:
        """How a message refers to a column of [X, y]."""
        if column >= self.n_features:
            return "y" if self.y.shape[1] == 1 else f"y, column {column - self.n_features}"
        return f"X, column {column if self.names is None else repr(self.names[column])}"

    def require_finite(self, *, allow_nan: bool = False) -> None:
        """Raise at the first NaN or infinity. Slow: call it once a result has come out as one."""
        rows, step = self, max(1, piece_cells(self.X, PIECE_CELLS) // self.n_columns)
        starts: Iterable[int] = range(0, len(self.y), step)
        if self.sparse:
            rows = self.by_rows()
            entries = np.flatnonzero(
                np.isinf(rows.X.data) if allow_nan else ~np.isfinite(rows.X.data)
            )
            in_x = np.searchsorted(rows.X.indptr, entries[:1], side="right") - 1
            starts = [*in_x, *np.flatnonzero(~np.isfinite(self.y).all(axis=1))[:1]]
        for start in starts:
            values = rows._at(slice(start, min(start + step, len(self.y)))).stacked()
            bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
            if bad.any():
                row, column = np.argwhere(bad)[0]
                found = "NaN" if np.isnan(values[row, column]) else "infinity"
                raise InputError(
                    f"{self.name(column)}, row {start + row:,}: found {found}. "
                    "Fill the cell or leave the row out."
                )

    def _at(self, rows: slice | Indices) -> "ArrayRows":
        weights = None if self.weights is None else self.weights[rows]
        X = row_run(self.X, rows) if self.sparse and isinstance(rows, slice) else self.X[rows]
        return ArrayRows(X, self.y[rows], weights, self.names, singles=self.singles)


def held_as(rows: Rows | None) -> DenseOrSparse | None:
    """The one array that holds the rows, if there is one."""
    return rows.X if isinstance(rows, ArrayRows) else None
