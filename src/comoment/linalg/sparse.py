"""Products and slices of CSR arrays, where SciPy's use one core or visit each entry twice."""

import numpy as np

from comoment.kernels.sparse import score_rows, upper_products
from comoment.kernels.worth import worth_compiling
from comoment.runtime.threads import map_threads, thread_count
from comoment.shapes import Matrix, Sparse, Vector

_ENTRIES_WORTH_A_THREAD = 1 << 17


def sparse_times(X: Sparse, V: Matrix) -> Matrix:
    """X V, for a matrix or a vector V."""
    if X.format != "csr" or V.size > len(V) or X.dtype != np.float64 or not worth_compiling(X.nnz):
        products = map_threads(lambda run: run[1] @ V, row_runs(X))
        return products[0] if len(products) == 1 else np.concatenate(products)
    vector, scores = np.ascontiguousarray(V.ravel(), np.float64), np.empty(X.shape[0])
    map_threads(
        lambda at: score_rows(X.data, X.indices, X.indptr[at.start :], vector, scores[at]),
        balanced_runs(X),
    )
    return scores.reshape(-1, *V.shape[1:])


def stored_products(X: Sparse, weights: Vector) -> Matrix:
    """XᵀWX, dense, for a float64 CSR X."""
    if not worth_compiling(8 * X.nnz**2 / X.shape[0]):
        upper = np.triu((X.T @ X.multiply(weights[:, None])).toarray())
    else:
        X, upper = X if X.has_sorted_indices else X.sorted_indices(), np.zeros((X.shape[1],) * 2)
        upper_products(X.data, X.indices, X.indptr, weights, upper)
    products = upper + upper.T
    np.fill_diagonal(products, upper.diagonal())
    return products


def with_columns(X: Sparse, dense: Matrix) -> Sparse:
    """[X, dense] in float64, for a CSR X."""
    n_rows, (d, k) = len(dense), (X.shape[1], dense.shape[1])
    if not k:
        return X.astype(np.float64, copy=False)
    kind = X.indptr.dtype if X.nnz + dense.size < 2**31 else np.int64
    starts = X.indptr + np.arange(0, k * n_rows + 1, k, dtype=kind)
    added, old = starts[1:, None] + np.arange(-k, 0), np.ones(starts[-1], bool)
    values, columns = np.empty(len(old)), np.empty(len(old), kind)
    old[added], values[added], columns[added] = False, dense, np.arange(d, d + k)
    values[old], columns[old] = X.data[: X.nnz], X.indices[: X.nnz]
    return type(X)((values, columns, starts), shape=(n_rows, d + k))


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
