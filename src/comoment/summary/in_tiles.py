"""A linear map of rows that must be widened or centred first, which BLAS would need a copy for."""

from typing import Any

import numpy as np

from comoment.runtime.threads import even_runs, map_threads, thread_count
from comoment.shapes import DenseOrSparse, Matrix, Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.kernel_input import kernel_streams

# Beyond these sizes, the tiles or the matrix leave a core's own cache.
_MOST_COLUMNS, _MOST_CELLS = 4096, 1 << 17
_FEWEST_ROWS = 128
_WORK_WORTH_A_THREAD = 1 << 19
_NOTHING = np.empty(0)


def suits_tiles(X: DenseOrSparse, matrix: Matrix) -> bool:
    small = max(matrix.shape) <= _MOST_COLUMNS and 0 < matrix.size <= _MOST_CELLS
    return small and X.shape[0] >= _FEWEST_ROWS and kernel_streams(X)


def mapped(
    X: Matrix, matrix: Matrix, centre: Vector | None, levels: Vector | float | None, dtype: Any
) -> Matrix:
    """(X − centre) @ matrix + levels, summed in float64. Raises at a NaN or an infinity."""
    from comoment.kernels.row_maps import map_rows

    directions, shift = _plain(matrix.T), _plain(centre)
    added = np.zeros(len(directions)) + (0.0 if levels is None else levels)
    result = np.empty((len(directions), len(X)), dtype)
    parts = _parts(X, len(directions))
    if not all(map_threads(lambda at: map_rows(X, at, shift, directions, added, result), parts)):
        ArrayRows.of(X).require_finite()
    return result.T


def measured(
    X: Matrix,
    matrix: Matrix,
    centre: Vector,
    scale: Vector | None = None,
    factors: Vector | None = None,
    *,
    residuals: bool = False,
) -> Matrix:
    """For each c = (x − centre) / scale and s = c @ matrix: ‖factors · s‖², and ‖c − matrix @ s‖².

    The result has a row for the first, and one for the `residuals` if they are wanted.
    """
    from comoment.kernels.row_maps import measure_rows

    scaling = _plain(centre), _plain(None if scale is None else 1 / scale)
    model, result = (scaling, _plain(matrix.T), _plain(factors)), np.empty((1 + residuals, len(X)))
    parts = _parts(X, len(result) * matrix.shape[1])
    map_threads(lambda at: measure_rows(X, at, *model, result), parts)
    if not np.isfinite(result.max()):
        ArrayRows.of(X).require_finite()
    return result


def _plain(values: Matrix | None) -> Matrix:
    return _NOTHING if values is None else np.ascontiguousarray(values, np.float64)


def _parts(X: Matrix, k: int) -> list[slice]:
    """A dozen products take as long as moving one cell."""
    count = (X.size * (12 + k) // 12 + len(X) * k) // _WORK_WORTH_A_THREAD
    count = min(count, len(X) // _FEWEST_ROWS, 4 * thread_count())
    count = count - count % thread_count() if count > thread_count() else max(1, count)
    return even_runs(slice(0, len(X)), count)
