"""Apply something learned to each row, in one read of the table and one write of the result."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Matrix, Vector

_BLOCK_ROWS = 1024  # So many results stay in the nearest cache while each column is added to them.
_SHORT_ROW = 8  # Below this, a row does not fill the registers that a sum along it would use.


@kernel()
def rescale(
    cells: Vector, centre: Vector, scale: Vector, run: int, undo: int, out: Vector
) -> float:
    """(x − centre) / scale, or x · scale + centre to `undo` that. Returns the count of infinities.

    The entries of `centre` and `scale` are used in turn, over and over, each for `run` cells.
    """
    infinities, step = 0, run if run > 1 else len(centre)
    for index in range((len(cells) + step - 1) // step):
        source, target = cells[index * step : (index + 1) * step], out[index * step :]
        if run > 1:
            shift, unit = centre[index], scale[index]
            for i in range(len(source)):
                target[i] = _rescaled(source[i], shift, unit, undo)
                infinities += abs(source[i]) == np.inf
        else:
            for i in range(len(source)):
                target[i] = _rescaled(source[i], centre[i], scale[i], undo)
                infinities += abs(source[i]) == np.inf
    return float(infinities)


@kernel()
def _rescaled(value: float, centre: float, scale: float, undo: int) -> float:
    return value * scale + centre if undo else (value - centre) / scale


@kernel(fastmath={"contract", "reassoc"})
def _dot(row: Vector, centre: Vector, direction: Vector) -> float:
    total = 0.0
    for j in range(len(row)):
        total += less(row[j], centre[j]) * direction[j]
    return total


@kernel()
def less(value: float, centre: float) -> float:
    """On its own, so that the freedom to reorder a sum does not reach this difference."""
    return value - centre


@kernel(fastmath={"contract"})
def project(X: Matrix, centre: Vector, directions: Matrix, levels: Vector, out: Matrix) -> float:
    """out = directions @ (X − centre)ᵀ + levels, a row per direction.

    Returns how many are not finite. X's rows or columns are contiguous, and so are `out`'s rows.
    """
    (n_rows, d), faults = X.shape, 0
    by_columns = X.strides[0] == X.itemsize
    step = _BLOCK_ROWS if by_columns or d < _SHORT_ROW else 1 + _BLOCK_ROWS // d
    for start in range(0, n_rows, step):
        stop = min(start + step, n_rows)
        if by_columns or d < _SHORT_ROW:
            _add_columns(X[start:stop], centre, directions, out[:, start:stop])
        else:
            for k in range(len(directions)):
                for i in range(start, stop):
                    out[k, i] = _dot(kernels.intrinsics.contiguous(X[i]), centre, directions[k])
        for k in range(len(directions)):
            found, level = kernels.intrinsics.contiguous(out[k, start:stop]), levels[k]
            for i in range(len(found)):
                faults += not abs(found[i]) < np.inf
                found[i] += level
    return float(faults)


@kernel(fastmath={"contract"})
def _add_columns(X: Matrix, centre: Vector, directions: Matrix, out: Matrix) -> None:
    for j in range(X.shape[1]):
        for k in range(len(directions)):
            found, shift, weight = (
                kernels.intrinsics.contiguous(out[k]),
                centre[j],
                directions[k, j],
            )
            if j == 0:
                for i in range(len(found)):
                    found[i] = 0.0
            if X.strides[0] == X.itemsize:
                column = kernels.intrinsics.contiguous(X[:, j])
                for i in range(len(found)):
                    found[i] += (column[i] - shift) * weight
            else:
                for i in range(len(found)):
                    found[i] += (X[i, j] - shift) * weight
