"""A centred, scaled and weighted table as an operator, without forming it."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from comoment.kernels.sparse_normal import has_short_rows
from comoment.kernels.worth import CACHED_DIRECTIONS, worth_compiling
from comoment.linalg.sparse import dense_columns, row_runs, sparse_times, stored_products
from comoment.runtime.devices import DENSE, fetch, piece_cells, threads_for
from comoment.runtime.threads import even_runs, map_threads, thread_count
from comoment.shapes import DenseOrSparse, Indices, Matrix, Sparse, Vector

Result = TypeVar("Result")

_BLOCK_CELLS, _CACHED_CELLS = 1 << 18, 1 << 16
_CELLS_WORTH_A_THREAD, _FEW_ROWS = 1 << 20, 256
_PRODUCTS_WORTH_A_THREAD = 1 << 23
_MOST_SORTED_ENTRIES = 1 << 24  # Sorting copies them.


class Standardized:
    """A = diag(root_weights) (X − centre) diag(1 / scale), for a dense or sparse X.

    Centring is done by algebra, so `centre` must not be large beside the columns' spread:
    `comoment.summary.operators.standardized` builds one for which that holds.
    """

    def __init__(
        self, stored: DenseOrSparse, centre: Vector, scale: Vector, root_weights: Vector
    ) -> None:
        """`stored` is float64, or a float32 NumPy array, which is widened a block at a time."""
        self.stored, self.centre, self.scale = stored, centre, scale
        self.root_weights = root_weights
        self.shape: tuple[int, int] = stored.shape
        self.sparse = not isinstance(stored, DENSE)

    @functools.cached_property
    def X(self) -> DenseOrSparse:
        """The whole table in float64, for those who read it over and over."""
        return self.stored.astype(np.float64, copy=False)

    def divided_by(self, scale: Vector) -> "Standardized":
        """The same table with another scale."""
        return Standardized(self.stored, self.centre, scale, self.root_weights)

    def only(self, columns: Indices) -> "Standardized":
        """Some columns of a sparse table."""
        X = self.by_columns[:, columns].tocsr()
        return Standardized(X, self.centre[columns], self.scale[columns], self.root_weights)

    def column_products(self) -> Matrix:
        """AᵀA, for a sparse table whose centre is its mean or zero."""
        excess = self.centre / self.scale * self.weights.sum() ** 0.5
        return stored_products(self.scaled_entries(), self.weights, excess)

    def scaled_entries(self) -> Sparse:
        """A sparse X / scale as CSR, neither centred nor weighted."""
        X = self.stored.tocsr()
        if not self._scaled:
            return X
        return type(X)((X.data / self.scale[X.indices], X.indices, X.indptr), shape=X.shape)

    def times(self, V: Matrix) -> Matrix:
        """A V, for a matrix V."""
        scaled = V / self.scale[:, None] if self._scaled else V

        def share(_: slice, X: DenseOrSparse) -> Matrix:
            products = (block @ scaled[at] for at, block in _widened_blocks(X))
            return fetch(functools.reduce(operator.iadd, products))

        if self.sparse:
            product = sparse_times(self.stored, scaled)
        else:
            product = np.concatenate(self.over_rows(share))
        product -= self.centre @ scaled
        product *= self.root_weights[:, None]
        return product

    def transposed_times(self, U: Matrix) -> Matrix:
        """Aᵀ U, for a matrix U."""
        if isinstance(self.stored, np.ndarray) and self._rivals_the_table(U):
            return self._transposed_by_columns(U)
        weighted = U * self.root_weights[:, None]

        def share(at: slice, X: DenseOrSparse) -> Matrix:
            if self.sparse:
                return X.T @ weighted[at]
            # BLAS is faster with the long side last.
            found = [weighted[at].T @ block for _, block in _widened_blocks(X)]
            return fetch(found[0] if len(found) == 1 else np.concatenate(found, axis=1)).T

        if self.sparse and self.stored.format == "csc":
            product = sparse_times(self.stored.T, weighted)
        else:
            product = functools.reduce(operator.iadd, self.over_rows(share))
        if self.centre.any():
            product -= np.multiply.outer(weighted.sum(axis=0), self.centre).T
        if self._scaled:
            product /= self.scale[:, None]
        return product

    def columns(self, which: slice | Indices) -> Matrix:
        """Some columns of A, dense."""
        return fetch(self._columns(which))

    def _columns(self, which: slice | Indices) -> Matrix:
        block = dense_columns(self.by_columns, which) if self.sparse else self.stored[:, which]
        block = block - self.centre[which]
        if self._scaled:
            block /= self.scale[which]
        if self._weighted:
            block *= self.root_weights[:, None]
        return block

    def column_blocks(self, least_width: int = 256) -> Iterator[slice]:
        width = max(least_width, _BLOCK_CELLS // self.shape[0])
        return (slice(start, start + width) for start in range(0, self.shape[1], width))

    def row_products(self, turn: Matrix | None = None) -> Matrix:
        """A Aᵀ, or B Bᵀ for B = turnᵀ A."""
        if self.sparse and turn is None:
            return self._sparse_row_products()

        def share(columns: slice) -> Matrix:
            if self._compiled and (turn is None or turn.size <= CACHED_DIRECTIONS):
                return self._compiled_row_products(columns, turn)
            dense = map(
                self._columns, even_runs(columns, -((columns.start - columns.stop) // width))
            )
            blocks = dense if turn is None else (turn.T @ block for block in dense)
            return fetch(functools.reduce(operator.iadd, (block @ block.T for block in blocks)))

        n_rows, n_columns = self.shape
        width = max(n_rows, piece_cells(self.stored, _CACHED_CELLS) // n_rows)
        most = 1 + n_rows**2 * n_columns // _PRODUCTS_WORTH_A_THREAD
        count = min(threads_for(self.stored), n_columns, most)
        return functools.reduce(
            operator.iadd, map_threads(share, even_runs(slice(0, n_columns), count))
        )

    @functools.cached_property
    def weights(self) -> Vector:
        return self.root_weights**2

    @functools.cached_property
    def by_columns(self) -> Sparse:
        return self.stored.tocsc()

    @functools.cached_property
    def transposed(self) -> Sparse:
        """Xᵀ as CSR."""
        return self.by_columns.T

    @functools.cached_property
    def in_any_order(self) -> "Standardized":
        """A CSR table, with short rows sorted by length so that the processor foresees each end."""
        X, lengths = self.stored, np.diff(self.stored.indptr)
        regular = 8 * np.count_nonzero(np.diff(lengths)) < len(lengths)
        if regular or not has_short_rows(X) or X.nnz > _MOST_SORTED_ENTRIES:
            return self.divided_by(self.scale)  # `self` here would be a cycle, and freed late.
        order, count = lengths.clip(max=255).astype(np.uint8).argsort(kind="stable"), thread_count()
        order = np.concatenate([order[first::count] for first in range(count)])
        return Standardized(X[order], self.centre, self.scale, self.root_weights[order])

    @property
    def _compiled(self) -> bool:
        X = self.stored
        return isinstance(X, np.ndarray) and X.flags.aligned and worth_compiling(X.size)

    @functools.cached_property
    def _scaled(self) -> bool:
        return bool((self.scale != 1).any())

    @functools.cached_property
    def _weighted(self) -> bool:
        return bool((self.root_weights != 1).any())

    @functools.cached_property
    def _row_parts(self) -> list[tuple[slice, DenseOrSparse]]:
        if self.sparse:
            return row_runs(self.stored)
        most = 1 + self.stored.size // _CELLS_WORTH_A_THREAD
        if (count := min(threads_for(self.stored), self.shape[0], most)) <= 1:
            return [(slice(None), self.stored)]
        return [(run, self.stored[run]) for run in even_runs(slice(0, self.shape[0]), count)]

    def over_rows(self, work: Callable[[slice, Matrix | Sparse], Result]) -> list[Result]:
        return map_threads(lambda part: work(*part), self._row_parts)

    def _rivals_the_table(self, U: Matrix) -> bool:
        """Whether Aᵀ U is so large that centring the table costs less than centring the product."""
        n_rows, n_columns = self.shape
        large = n_columns * U.shape[1] > 2 * _BLOCK_CELLS
        return large and n_rows <= min(2 * U.shape[1], _FEW_ROWS)

    def _transposed_by_columns(self, U: Matrix) -> Matrix:
        product, runs = np.empty((U.shape[1], self.shape[1])), list(self.column_blocks())
        as_stored = not (self._scaled or self._weighted or self.centre.any())

        def multiply(at: slice) -> None:
            np.matmul(U.T, self.stored[:, at] if as_stored else self._columns(at), product[:, at])

        map_threads(multiply, runs)
        return product.T

    def _compiled_row_products(self, columns: slice, turn: Matrix | None) -> Matrix:
        from comoment.kernels.products import products_of_rows

        table = self.stored[:, columns], self.centre[columns], 1 / self.scale[columns]
        if turn is not None:
            return products_of_rows(*table, turn * self.root_weights[:, None])
        found = products_of_rows(*table, None)
        return found * self.root_weights * self.root_weights[:, None] if self._weighted else found

    def _sparse_row_products(self) -> Matrix:
        factors = self.scale**-2
        products = stored_products(self.transposed, factors)
        towards_centre = self.stored @ (self.centre * factors) - self.centre**2 @ factors / 2
        products -= towards_centre
        products -= towards_centre[:, None]
        return products * self.root_weights * self.root_weights[:, None]


def _widened_blocks(X: DenseOrSparse) -> Iterator[tuple[slice, DenseOrSparse]]:
    """Runs of columns in float64: the whole of X, if it needs no copy."""
    if X.dtype == np.float64:
        yield slice(None), X
        return
    width = max(64, _CACHED_CELLS // X.shape[0])
    for at in (slice(start, start + width) for start in range(0, X.shape[1], width)):
        yield at, X[:, at].astype(np.float64)
