"""Apply something learned to rows: (X − centre) @ matrix, and (X − centre) / scale."""

import numpy as np

from comoment.runtime.devices import DENSE, allocate, piece_factor
from comoment.runtime.threads import map_threads
from comoment.shapes import Matrix, Sparse, Vector
from comoment.sources.arrays import float_type
from comoment.sources.rows import PIECE_CELLS, ArrayRows


@np.errstate(all="ignore")
def project_rows(X: Matrix | Sparse, matrix: Matrix, centre: Vector | None = None) -> Matrix:
    """(X − centre) @ matrix in float64, with no copy of X, raising at a NaN or an infinity.

    Give `centre` where it is large beside the spread; otherwise fold it into an intercept.
    """
    if not isinstance(X, DENSE):
        result = X @ matrix if centre is None else _project_sparse(X, matrix, centre)
    elif X.size <= PIECE_CELLS or (centre is None and X.dtype == np.float64):
        result = (X if centre is None else X - centre) @ matrix
    else:
        result = allocate((len(X), *matrix.shape[1:]), X)

        def project(part: slice) -> None:
            for at in _pieces(X, part, least_rows=128):
                with np.errstate(all="ignore"):
                    np.matmul(X[at] if centre is None else X[at] - centre, matrix, out=result[at])

        map_threads(project, _plain(X).parts())
    if not np.isfinite(np.add.reduce(result, None)):
        _plain(X).require_finite()
    return result


def standardize_rows(X: Matrix, centre: Vector | float, scale: Vector | float) -> Matrix:
    """(X − centre) / scale as a new array, computed in float64. A NaN stays a NaN."""
    result = np.empty_like(X, dtype=float_type(X))

    def convert(part: slice) -> None:
        for at in _pieces(X, part, least_rows=16):
            shifted = X[at] - np.asarray(centre, dtype=np.float64)
            if np.isinf(shifted).any():
                _plain(X).require_finite(allow_nan=True)
            np.divide(shifted, scale, out=result[at])

    map_threads(convert, _plain(X).parts() if X.size > PIECE_CELLS else [slice(0, len(X))])
    return result


def _project_sparse(X: Sparse, matrix: Matrix, centre: Vector) -> Matrix:
    """A column far from zero is a full one, so it can be centred in place and cancel nothing."""
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    if full.any():
        X = type(X)((X.data - (centre * full)[X.indices], X.indices, X.indptr), shape=X.shape)
    return X @ matrix - (centre * ~full) @ matrix


def _plain(X: Matrix | Sparse) -> ArrayRows:
    return ArrayRows(X, np.empty((X.shape[0], 0)))


def _pieces(X: Matrix, part: slice, least_rows: int) -> list[slice]:
    step = max(least_rows, PIECE_CELLS // X.shape[1]) * piece_factor(X)
    return [slice(at, min(at + step, part.stop)) for at in range(part.start, part.stop, step)]
