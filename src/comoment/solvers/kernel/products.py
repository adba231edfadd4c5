"""Inner products of two tables' rows, a block at a time, whether they are dense or sparse."""

from collections.abc import Callable

import numpy as np

from comoment.kernels.distances import pair_distances
from comoment.kernels.worth import worth_compiling
from comoment.linalg.sparse import stored_products
from comoment.plan import LARGEST_SPARSE_SQUARE
from comoment.runtime.devices import DENSE, fetch
from comoment.shapes import DenseOrSparse, Indices, Matrix, Sparse, Vector

# Writes a block, for some rows of X and some rows of Y, into an array, and returns that array.
Fill = Callable[[slice, slice, Matrix], Matrix]

# Sparse products beat BLAS with under this share of cells stored, in at least so many columns.
_THIN, _LEAST_COLUMNS = 0.05, 400
_DIFFERENCE_CELLS = 1 << 20


def row_products(X: DenseOrSparse, Y: DenseOrSparse) -> Fill:
    """The blocks of X Yᵀ, for float64 tables."""
    if isinstance(X, DENSE) and isinstance(Y, DENSE):
        # matmul is slow for one column, which it does not give to BLAS.
        multiply = np.errstate(all="ignore")(np.matmul if X.shape[1] > 1 else np.multiply)
        return lambda rows, columns, out: multiply(X[rows], Y[columns].T, out=out)
    if X is not Y or X.shape[0] > LARGEST_SPARSE_SQUARE:
        return copying(lambda rows, columns: dense(X[rows] @ Y[columns].T))
    if is_thin(X):
        return _thin_products(X)
    filled = dense(X)
    return row_products(filled, filled)


def is_thin(X: Sparse) -> bool:
    """Whether its own products are formed fastest from the entries stored."""
    n, d = X.shape
    return n <= LARGEST_SPARSE_SQUARE and d >= _LEAST_COLUMNS and X.nnz < _THIN * n * d


def copying(block: Callable[[slice, slice], Matrix]) -> Fill:
    def fill(rows: slice, columns: slice, out: Matrix) -> Matrix:
        out[:] = block(rows, columns)
        return out

    return fill


def dense(X: DenseOrSparse) -> Matrix:
    return X if isinstance(X, DENSE) else X.toarray()


def squared_lengths(X: DenseOrSparse) -> Vector:
    return np.einsum("ij,ij->i", X, X) if isinstance(X, DENSE) else X.power(2).sum(axis=1)


def squared_distances(X: DenseOrSparse, Y: DenseOrSparse, of_x: Indices, of_y: Indices) -> Vector:
    """Between each listed row of X and its row of Y, with nothing to cancel."""
    found, on_host = np.empty(len(of_x)), type(X) is type(Y) is np.ndarray
    if on_host and 4 * len(found) > len(X) + len(Y) and worth_compiling(len(found) * X.shape[1]):
        X, Y = (np.ascontiguousarray(table, np.float64) for table in (X, Y))
        pair_distances(X, Y, np.ascontiguousarray(of_x), np.ascontiguousarray(of_y), found)
        return found
    step = max(1, _DIFFERENCE_CELLS * Y.shape[0] // max(1, Y.size))
    for at in (slice(start, start + step) for start in range(0, len(found), step)):
        found[at] = fetch(squared_lengths(X[of_x[at]].astype(np.float64, copy=False) - Y[of_y[at]]))
    return found


def _thin_products(X: Sparse) -> Fill:
    whole = stored_products(X.T.tocsr(), np.ones(X.shape[1]))
    return copying(lambda rows, columns: whole[rows, columns])
