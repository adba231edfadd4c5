"""Apply a learned linear map to rows: (X − centre) @ matrix + levels."""

from typing import Any

import numpy as np

from comoment.kernels.rows import project
from comoment.linalg.sparse import sparse_times
from comoment.runtime.devices import DENSE, allocate, piece_cells
from comoment.runtime.threads import map_threads, thread_count
from comoment.shapes import Matrix, Sparse, Vector
from comoment.sources.arrays import as_matrix
from comoment.sources.rows import PIECE_CELLS, ArrayRows
from comoment.summary.in_tiles import mapped, suits_tiles
from comoment.summary.kernel_input import kernel_streams

# For more directions than this, BLAS repays a centred float64 copy of each piece.
_FEW_DIRECTIONS = 3
_FEW_CELLS, _FEW_ROWS, _LARGE = 1 << 10, 64, 1 << 20
_NARROWED_ROWS = 16  # Fewer take less time to multiply than the matrix takes to copy.
_LEAST_WIDTH, _WIDENED = 1024, 2
_LONG_ROW = 64  # Wider results are wanted by rows, where the tiles give them by columns.
_SHORT_ROW = 16  # NumPy is slow along a last axis shorter than this.


@np.errstate(all="ignore")
def project_rows(
    X: Matrix | Sparse,
    matrix: Matrix,
    centre: Vector | None = None,
    levels: Vector | float | None = None,
    dtype: Any = np.float64,
) -> Matrix:
    """(X − centre) @ matrix + levels, as `dtype`. Raises at a NaN or an infinity.

    Give `centre` where it is large beside the spread; otherwise fold it into `levels`.
    Sums are made in float64, unless the matrix has been `narrowed`.
    """
    d, k = len(matrix), matrix.size // max(1, len(matrix))
    if not dtype == matrix.dtype == np.float32:
        matrix = matrix.astype(np.float64, copy=False)
    elif centre is not None:
        exact, centre = centre, centre.astype(matrix.dtype)
        levels = (centre - exact) @ matrix + (0.0 if levels is None else levels)
    if d == k == 1 and type(X) is np.ndarray and X.dtype.kind != "f" and X.size <= _LARGE:
        X = X.astype(np.float64)  # For the kernel: NumPy multiplies pieces of one column slowly.
    if not isinstance(X, DENSE):
        result, levels = _project_sparse(X, matrix, centre, levels), None
    elif len(X) * (d + k) <= PIECE_CELLS:
        result = (X if centre is None else X - centre) @ matrix
    elif centre is None and X.dtype == matrix.dtype and 1 < d >= k and not _many_short_rows(X, k):
        if _worth_threads(X, d):
            return _project_pieces(X, matrix, None, levels, dtype)
        result = X @ matrix if _best_by_rows(X) else (matrix.T @ X.T).T
    elif k <= _FEW_DIRECTIONS and kernel_streams(X):
        return _project_compiled(X, matrix, centre, levels).astype(dtype, copy=False)
    elif matrix.dtype == np.float64 and 1 < k <= max(d, _LONG_ROW) and suits_tiles(X, matrix):
        return mapped(X, matrix, centre, levels, dtype)
    elif k > _WIDENED * d or (k > d and not _worth_threads(X, k)):
        return _widen(X, matrix, centre, levels).astype(dtype, copy=False)
    else:
        return _project_pieces(X, matrix, centre, levels, dtype)
    if not _finished(result, levels):
        ArrayRows.of(X).require_finite()
    return result.astype(dtype, copy=False)


def narrowed(matrix: Matrix, X: Matrix | Sparse, dtype: Any) -> Matrix:
    """The matrix in float32, where that is the type of X and of the result, and saves time."""
    if not (dtype == X.dtype == np.float32 and type(X) is np.ndarray):
        return matrix
    (n, d), k = X.shape, matrix.shape[1]
    if k <= _FEW_DIRECTIONS or n < _NARROWED_ROWS or n * max(d, k) <= _FEW_CELLS:
        return matrix
    with np.errstate(all="ignore"):
        narrow = matrix.astype(np.float32)
    return narrow if 1e-30 < max(narrow.max(), -narrow.min()) < 1e30 else matrix


def converted(piece: Matrix, dtype: Any) -> Matrix:
    """A copy to work on, by columns if its rows are short."""
    return piece.astype(dtype, order="F" if piece.shape[1] < _SHORT_ROW else "K")


def _many_short_rows(X: Matrix, k: int) -> bool:
    """Whether finishing the result, which the kernel does on its way, rivals reading X."""
    return k <= _FEW_DIRECTIONS and X.shape[1] <= 4 * k and X.size >= _LARGE and kernel_streams(X)


def _finished(result: Matrix, levels: Vector | float | None) -> bool:
    """Add the levels. False unless the products were finite."""
    finite = bool(np.isfinite(np.add.reduce(result, None)))
    if levels is not None:
        result += levels if result.dtype == np.float64 else np.float32(levels)
    return finite


def _best_by_rows(X: Matrix) -> bool:
    """BLAS is faster with the long side last, except on long rows that are float32 or few."""
    long_rows = type(X) is np.ndarray and X.flags.c_contiguous and X.shape[1] >= 2 * _SHORT_ROW
    return long_rows and (X.dtype == np.float32 or len(X) < _FEW_ROWS)


def _worth_threads(X: Matrix, width: int) -> bool:
    """Ours, that is. BLAS's own would spin afterwards, on the cores that the next fit needs."""
    large = len(X) * width >= 2 * _LARGE
    return large and type(X) is np.ndarray and len(X) >= _FEW_ROWS * thread_count()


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
    """Each piece is converted, centred, multiplied and checked while it is in the cache."""
    as_stored, rows = centre is None and X.dtype == matrix.dtype, ArrayRows.of(X)
    order = "C" if as_stored and _best_by_rows(X) else "F"
    result = allocate((len(X), *matrix.shape[1:]), X, dtype, order=order)
    # With no copy to make, only the result has to stay in the cache.
    cells = 4 * PIECE_CELLS * X.shape[1] // max(1, matrix[0].size) if as_stored else 2 * PIECE_CELLS

    @np.errstate(all="ignore")
    def project_part(part: slice) -> bool:
        finite = True
        for at in rows.runs(part, cells, least_rows=128):
            width = max(_LEAST_WIDTH, piece_cells(X, cells) // (at.stop - at.start))
            sums = result[at]
            if dtype != matrix.dtype:
                sums = allocate(sums.shape, X, matrix.dtype, order=order)
            for start in range(0, X.shape[1], width):
                columns = slice(start, start + width)
                piece = X[at, columns] if as_stored else converted(X[at, columns], matrix.dtype)
                if centre is not None:
                    piece -= centre[columns]
                if start:
                    sums += piece @ matrix[columns]
                else:
                    np.matmul(piece, matrix[columns], out=sums)
            finite &= _finished(sums, levels)
            if dtype != matrix.dtype:
                result[at] = sums
        return finite

    if not all(map_threads(project_part, rows.parts())):
        rows.require_finite()
    return result


def _widen(
    X: Matrix, matrix: Matrix, centre: Vector | None, levels: Vector | float | None
) -> Matrix:
    """The result is the larger table, so the centring, the check and the levels all go into X."""
    d, k = matrix.shape
    by_rows = type(X) is np.ndarray and X.flags.c_contiguous and d >= _SHORT_ROW
    joined = allocate((len(X), d + 1), X, matrix.dtype, order="C" if by_rows else "F")
    joined[:, :d], joined[:, d] = X if centre is None else X - centre, 1.0
    if not np.isfinite(np.add.reduce(joined, None)):
        ArrayRows.of(X).require_finite()
    added = np.broadcast_to(0.0 if levels is None else levels, k)
    return joined @ np.vstack([matrix, added], dtype=matrix.dtype)


def _project_sparse(
    X: Sparse, matrix: Matrix, centre: Vector | None, levels: Vector | float | None
) -> Matrix:
    if centre is None:
        return sparse_times(X, matrix, levels)
    if not (X.format == "csr" and X.has_canonical_format):
        X = as_matrix(X)[0]
    # A column far from zero is a full one, so it can be centred in place and cancel nothing.
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    if full.any():
        X = type(X)((X.data - (centre * full)[X.indices], X.indices, X.indptr), shape=X.shape)
    return sparse_times(X, matrix, (0.0 if levels is None else levels) - (centre * ~full) @ matrix)
