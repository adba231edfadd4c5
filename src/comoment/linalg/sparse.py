"""Products and slices of CSR arrays, where SciPy's use one core or visit each entry twice."""

import numpy as np

from comoment.kernels.sparse import score_rows, upper_products
from comoment.kernels.worth import worth_compiling
from comoment.runtime.threads import map_threads, thread_count
from comoment.shapes import Indices, Matrix, Sparse, Vector

_ENTRIES_WORTH_A_THREAD = 1 << 17
_MOST_VECTORS = 64  # The kernel visits each entry once for every register's width of them.


def sparse_times(X: Sparse, V: Matrix, levels: Vector | float | None = None) -> Matrix:
    """X V + levels, for a matrix or a vector V."""
    compiled = X.format == "csr" and X.dtype == np.float64 and worth_compiling(X.nnz * V[0].size)
    if compiled and 1 < V[0].size <= _MOST_VECTORS and len(V) <= X.nnz // 4:
        return _times_block(X, V, 0.0 if levels is None else levels)
    if compiled and V[0].size == 1:
        product = _times_vector(X, V.ravel()).reshape(-1, *V.shape[1:])
    else:
        products = map_threads(lambda run: run[1] @ V, row_runs(X))
        product = products[0] if len(products) == 1 else np.concatenate(products)
    if levels is not None:
        product += levels
    return product


def _times_vector(X: Sparse, v: Vector) -> Vector:
    vector, scores = np.ascontiguousarray(v, np.float64), np.empty(X.shape[0])
    map_threads(
        lambda at: score_rows(X.data, X.indices, X.indptr[at.start :], vector, scores[at]),
        balanced_runs(X),
    )
    return scores


def _times_block(X: Sparse, V: Matrix, levels: Vector | float) -> Matrix:
    from comoment.kernels.sparse_block import multiply_rows, padded_block

    block, product = padded_block(V, levels), np.empty((X.shape[0], V.shape[1]))

    def multiply(at: slice) -> None:
        multiply_rows(X.data, X.indices, X.indptr[at.start :], block, block[0].copy(), product[at])

    map_threads(multiply, balanced_runs(X))
    return product


def stored_products(X: Sparse, weights: Vector, excess: Vector | None = None) -> Matrix:
    """XᵀWX − excess · excessᵀ, dense, for a float64 CSR X."""
    excess = np.zeros(X.shape[1]) if excess is None else excess
    if not worth_compiling(8 * X.nnz**2 / X.shape[0] + X.shape[1] ** 2 / 2):
        upper = np.triu((X.T @ X.multiply(weights[:, None])).toarray())
        return upper + np.triu(upper, 1).T - excess[:, None] * excess
    from comoment.kernels.mirror import mirrored

    X, upper = X if X.has_sorted_indices else X.sorted_indices(), np.zeros((X.shape[1],) * 2)
    upper_products(X.data, X.indices, X.indptr, weights, upper)
    return mirrored(upper, len(upper), excess)


def dense_columns(X: Sparse, which: slice | Indices) -> Matrix:
    """Some columns of a CSC array that has no repeated entries, without SciPy's checks."""
    starts, stops = X.indptr[:-1][which], X.indptr[1:][which]
    counts, block = stops - starts, np.zeros((len(starts), X.shape[0]))
    owners = np.repeat(np.arange(len(starts)), counts)
    entries = np.arange(len(owners)) + (stops - np.cumsum(counts))[owners]
    block[owners, X.indices[entries]] = X.data[entries]
    return block.T


def row_run(X: Sparse, rows: slice) -> Sparse:
    """Consecutive rows of a CSR array. SciPy's own slicing visits every entry twice."""
    start, stop, _ = rows.indices(X.shape[0])
    stored = slice(X.indptr[start], X.indptr[stop])
    layout = X.data[stored], X.indices[stored], X.indptr[start : stop + 1] - stored.start
    return type(X)(layout, shape=(stop - start, X.shape[1]))


def row_runs(X: Sparse) -> list[tuple[slice, Sparse]]:
    """A run of a CSR array's rows for each thread."""
    if X.format != "csr" or len(runs := balanced_runs(X)) == 1:
        return [(slice(None), X)]
    return [(run, row_run(X, run)) for run in runs]


def balanced_runs(X: Sparse) -> list[slice]:
    """Runs of a CSR array's rows, or a CSC array's columns, with equal shares of the entries."""
    count = max(1, min(thread_count(), X.nnz // _ENTRIES_WORTH_A_THREAD))
    shares = np.arange(count, dtype=X.indptr.dtype) * (X.nnz // count)
    starts = np.searchsorted(X.indptr, shares).tolist()
    return list(map(slice, starts, [*starts[1:], len(X.indptr) - 1]))
