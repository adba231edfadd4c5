"""Standardise each column by a learned centre and scale, or undo that."""

import numpy as np

from comoment.kernels.rows import rescale
from comoment.runtime.devices import beside
from comoment.runtime.threads import map_threads
from comoment.shapes import Matrix, Sparse, Vector
from comoment.sources.arrays import as_matrix, float_type
from comoment.sources.rows import PIECE_CELLS, ArrayRows
from comoment.summary.kernel_input import kernel_streams

# Narrow rows are laid side by side up to this width, so that they fill whole vector registers.
_FOLDED_WIDTH = 256


def rescale_rows(X: Matrix, centre: Vector, scale: Vector, *, undo: bool = False) -> Matrix:
    """(X − centre) / scale, or X · scale + centre, computed in float64. A NaN stays a NaN."""
    result, rows = np.empty_like(X, dtype=float_type(X)), ArrayRows.of(X)
    if kernel_streams(X) and (X.flags.c_contiguous or X.flags.f_contiguous):
        infinite = _rescale_compiled(rows, centre, scale, undo, result)
    else:
        centre, scale = beside(centre, X), beside(scale, X)

        def convert(part: slice) -> bool:
            found = False
            for at in rows.runs(part, 2 * PIECE_CELLS, least_rows=16):
                piece = X[at].astype(np.float64, copy=False)
                found = found or _has_infinity(piece)
                if undo:
                    np.add(piece * scale, centre, out=result[at])
                else:
                    np.divide(piece - centre, scale, out=result[at])
            return found

        infinite = any(map_threads(convert, rows.parts()))
    if infinite:
        rows.require_finite(allow_nan=True)
    return result


def scale_sparse(X: Sparse, factors: Vector) -> Sparse:
    """X with each column multiplied by its factor."""
    if np.isinf(X.data).any():
        ArrayRows.of(X).require_finite(allow_nan=True)
    X = as_matrix(X)[0] if X.format == "coo" else X
    values = factors.take(X.indices) if X.format == "csr" else factors.repeat(np.diff(X.indptr))
    values *= X.data
    layout = values.astype(float_type(X), copy=False), X.indices.copy(), X.indptr.copy()
    return type(X)(layout, shape=X.shape)


def _has_infinity(piece: Matrix) -> bool:
    """A device sums a piece in a third of the time that it takes to test each cell."""
    if not isinstance(piece, np.ndarray) and np.isfinite(piece.sum()):
        return False
    return bool(np.isinf(piece).any())


def _rescale_compiled(
    rows: ArrayRows, centre: Vector, scale: Vector, undo: bool, result: Matrix
) -> bool:
    """Whether X holds an infinity."""
    X, parts = rows.X, rows.parts(brief=True)
    n_rows, d = X.shape
    by_rows = X.flags.c_contiguous
    fold = 1 + _FOLDED_WIDTH // d if by_rows else 1
    centre, scale = (np.tile(np.asarray(one, np.float64), fold) for one in (centre, scale))
    source, target = (X, result) if by_rows else (X.T, result.T)
    if not by_rows:
        parts = [slice(d * at.start // n_rows, d * at.stop // n_rows) for at in parts]

    def convert(at: slice) -> float:
        own, run = (slice(None), 1) if by_rows else (at, n_rows)
        return rescale(source[at].ravel(), centre[own], scale[own], run, undo, target[at].ravel())

    return any(map_threads(convert, parts))
