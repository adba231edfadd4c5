"""Apply a learned linear map to rows: (X − centre) @ matrix + levels."""

from typing import Any

import numpy as np

from comoment.kernels.rows import project
from comoment.linalg.operators import row_runs
from comoment.runtime.devices import DENSE, allocate
from comoment.runtime.threads import map_threads
from comoment.shapes import Matrix, Sparse, Vector
from comoment.sources.rows import PIECE_CELLS, ArrayRows
from comoment.summary.kernel_input import kernel_streams

# For more directions than this, BLAS repays a centred float64 copy of each piece.
_FEW_DIRECTIONS = 3
_SHORT_ROW = 16  # NumPy is slow along a last axis shorter than this.


@np.errstate(all="ignore")
def project_rows(
    X: Matrix | Sparse,
    matrix: Matrix,
    centre: Vector | None = None,
    levels: Vector | float | None = None,
    dtype: Any = np.float64,
) -> Matrix:
    """(X − centre) @ matrix + levels, computed in float64. Raises at a NaN or an infinity.

    Give `centre` where it is large beside the spread; otherwise fold it into `levels`.
    """
    d, k = len(matrix), matrix.size // max(1, len(matrix))
    if not isinstance(X, DENSE):
        result = _project_sparse(X, matrix, centre)
    elif len(X) * (d + k) <= 2 * PIECE_CELLS or (
        centre is None and X.dtype == np.float64 and (k == 1 < d or 8 * k < d)
    ):
        result = (X if centre is None else X - centre) @ matrix
    elif k <= _FEW_DIRECTIONS and kernel_streams(X):
        return _project_compiled(X, matrix, centre, levels).astype(dtype, copy=False)
    else:
        return _project_pieces(X, matrix, centre, levels, dtype)
    if not np.isfinite(np.add.reduce(result, None)):
        ArrayRows.of(X).require_finite()
    if levels is not None:
        result += levels
    return result.astype(dtype, copy=False)


def _project_compiled(
    X: Matrix, matrix: Matrix, centre: Vector | None, levels: Vector | float | None
) -> Matrix:
    directions = np.array(matrix.T, dtype=np.float64, order="C", ndmin=2)
    shift = np.zeros(len(matrix)) if centre is None else np.ascontiguousarray(centre, np.float64)
    added = np.zeros(len(directions)) + (0.0 if levels is None else levels)
    result, rows = np.empty((len(directions), len(X))), ArrayRows.of(X)
    parts = rows.parts(brief=True)
    if any(map_threads(lambda at: project(X[at], shift, directions, added, result[:, at]), parts)):
        rows.require_finite()
    return result[0] if matrix.ndim == 1 else result.T


def _project_pieces(
    X: Matrix, matrix: Matrix, centre: Vector | None, levels: Vector | float | None, dtype: Any
) -> Matrix:
    """Each piece is widened, centred, multiplied and checked while it is in the cache."""
    d, result = X.shape[1], allocate((len(X), *matrix.shape[1:]), X, dtype)
    widening = result.size > X.size
    if joined := widening and levels is not None:
        # A column of ones adds the levels within the product, sparing the larger table a pass.
        matrix = np.concatenate([matrix, np.broadcast_to(levels, (1, *matrix.shape[1:]))])
    order = (
        "F" if d < _SHORT_ROW or (isinstance(X, np.ndarray) and X.strides[0] == X.itemsize) else "C"
    )

    @np.errstate(all="ignore")
    def is_finite(at: slice) -> bool:
        piece = allocate((at.stop - at.start, d + joined), X, order=order)
        piece[:, d:] = 1.0
        np.subtract(X[at], np.float64(0) if centre is None else centre, out=piece[:, :d])
        found = np.matmul(piece, matrix, out=result[at]) if dtype == np.float64 else piece @ matrix
        if levels is not None and not joined:
            found += levels
        if dtype != np.float64:
            result[at] = found
        return bool(np.isfinite(np.add.reduce(piece if widening else found, None)))

    larger = ArrayRows.of(result if widening else X)
    parts = [larger.runs(part, least_rows=128) for part in larger.parts()]
    if not all(map_threads(lambda runs: sum(map(is_finite, runs)) == len(runs), parts)):
        ArrayRows.of(X).require_finite()
    return result


def _project_sparse(X: Sparse, matrix: Matrix, centre: Vector | None) -> Matrix:
    if centre is None:
        products = map_threads(lambda run: run[1] @ matrix, row_runs(X))
        return products[0] if len(products) == 1 else np.concatenate(products)
    # A column far from zero is a full one, so it can be centred in place and cancel nothing.
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    if full.any():
        X = type(X)((X.data - (centre * full)[X.indices], X.indices, X.indptr), shape=X.shape)
    return _project_sparse(X, matrix, None) - (centre * ~full) @ matrix
