"""Each column's sum, sum of squares and extremes, in one read of the table."""

from typing import Any

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.shapes import Matrix, Vector

# Narrow rows are laid side by side up to this width, so that they fill whole vector registers.
_FOLDED_WIDTH = 128
# So many cells will have left the caches before they are wanted again.
_STREAMED_CELLS, _CELLS_AHEAD = 1 << 21, 256
FEW_ROWS, _CACHED_COLUMNS = 64, 512
_RUN = 256  # So many terms are summed apart, as a longer running sum would lose digits.
_FASTMATH = {"nnan", "nsz", "contract"}
_compiled = kernel(fastmath=_FASTMATH)


def column_totals(X: Matrix, weights: Vector, origin: Vector) -> Matrix:
    """Σw(x − origin), Σw(x − origin)², the least and the greatest, for contiguous rows or columns.

    Empty `weights` are all ones. A NaN may spoil the extremes, but it reaches the sums.
    """
    d, totals = len(origin), np.empty((4, len(origin)))
    if X.flags.c_contiguous and not len(weights) and len(X) >= FEW_ROWS:
        fold = 8 * -(-_FOLDED_WIDTH // (8 * d)) if d < _FOLDED_WIDTH else 1
        _by_rows(X.reshape(-1), origin, fold * d, _lanes(fold * d), totals, 0)
    elif X.strides[1] == X.itemsize and d >= LANES:
        _by_long_rows(X, weights, origin, _lanes(_CACHED_COLUMNS), totals)
    else:
        _by_columns(X, weights, origin, _lanes(_FOLDED_WIDTH), totals)
    return totals


def merge_totals(first: Matrix, second: Matrix) -> Matrix:
    """The totals of both sets of rows, in the place of the first."""
    first[:2] += second[:2]
    np.minimum(first[2], second[2], out=first[2])
    np.maximum(first[3], second[3], out=first[3])
    return first


def _lanes(width: int) -> Matrix:
    return aligned_zeros(5, -(-width // LANES) * LANES)


@_compiled
def _by_columns(X: Matrix, weights: Vector, origin: Vector, lanes: Matrix, totals: Matrix) -> None:
    contiguous = X.strides[0] == X.itemsize
    for j in range(X.shape[1]):
        column, found = kernels.intrinsics.contiguous(X[:, j]), (0.0, 0.0, np.inf, -np.inf)
        if contiguous and len(X) > 16 * _FOLDED_WIDTH and not len(weights):
            _by_rows(column, origin[j : j + 1], _FOLDED_WIDTH, lanes, totals, j)
            continue
        for start in range(0, len(X), _RUN * LANES):
            stop = min(start + _RUN * LANES, len(X))
            own, rest = (0.0, 0.0, np.inf, -np.inf), start
            if contiguous and stop - start >= 4 * LANES:
                rest = stop // LANES * LANES
                own = _in_registers(column[start:rest], weights[start:], origin[j], lanes)
            for i in range(np.uintp(rest), np.uintp(stop)):
                own = _with(own, X[i, j], origin[j], weights[i] if len(weights) else 1.0)
            least, greatest = min(found[2], own[2]), max(found[3], own[3])
            found = found[0] + own[0], found[1] + own[1], least, greatest
        totals[0, j], totals[1, j], totals[2, j], totals[3, j] = found


@kernel(forceinline=True)
def _in_registers(column: Vector, weights: Vector, origin: float, lanes: Matrix) -> Any:
    load, filled = kernels.registers.load, kernels.registers.filled
    found = filled(0.0), filled(0.0), filled(np.inf), filled(-np.inf)
    for i in range(0, len(column), LANES):
        weight = load(weights, i) if len(weights) else filled(1.0)
        found = _with(found, load(column, i), filled(origin), weight)
    for k in range(4):
        kernels.registers.store(found[k], lanes[k], 0)
    sums, squares, least, greatest = 0.0, 0.0, np.inf, -np.inf
    for i in range(LANES):
        sums, squares = sums + lanes[0, i], squares + lanes[1, i]
        least, greatest = min(least, lanes[2, i]), max(greatest, lanes[3, i])
    return sums, squares, least, greatest


@_compiled
def _by_long_rows(
    X: Matrix, weights: Vector, origin: Vector, lanes: Matrix, totals: Matrix
) -> None:
    """A few columns at a time, whose totals stay in the nearest cache."""
    sums, squares = lanes[0], lanes[1]
    for first in range(0, len(origin), len(sums)):
        at = slice(first, first + len(sums))
        all_sums, all_squares, shifts = totals[0][at], totals[1][at], origin[at]
        least, greatest = totals[2][at], totals[3][at]
        for j in range(len(shifts)):
            all_sums[j], all_squares[j], least[j], greatest[j] = 0.0, 0.0, np.inf, -np.inf
        for i in range(len(X)):
            row = kernels.intrinsics.contiguous(X[i, first:])
            weight = weights[i] if len(weights) else 1.0
            for j in range(len(shifts)):
                own = sums[j], squares[j], least[j], greatest[j]
                sums[j], squares[j], least[j], greatest[j] = _with(own, row[j], shifts[j], weight)
            if (i + 1) % _RUN == 0 or i + 1 == len(X):
                for j in range(len(shifts)):
                    all_sums[j], all_squares[j] = all_sums[j] + sums[j], all_squares[j] + squares[j]
                    sums[j] = squares[j] = 0.0


@kernel(fastmath=_FASTMATH, forceinline=True)
def _with(totals: Any, value: Any, origin: Any, weight: Any) -> Any:
    """For numbers or for registers."""
    (sums, squares, least, greatest), shifted = totals, value - origin
    weighted = weight * shifted
    return sums + weighted, squares + weighted * shifted, min(least, value), max(greatest, value)


@_compiled
def _by_rows(
    cells: Vector, origin: Vector, width: int, lanes: Matrix, totals: Matrix, first: int
) -> None:
    """Total rows of `len(origin)` cells in `lanes`, and then in the columns from `first` on."""
    d = len(origin)
    sums, squares, least, greatest, shifts = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4]
    for j in range(width):
        sums[j], squares[j], least[j], greatest[j] = 0.0, 0.0, np.inf, -np.inf
        shifts[j] = origin[j % d]
    quarter = max(len(cells) - (lanes.shape[1] - width), 0) // (4 * width) * width
    _add_quarters(cells, quarter, width, lanes)
    for at in range(4 * quarter, len(cells), width):
        row = cells[at : at + width]
        for j in range(len(row)):
            least[j], greatest[j] = min(least[j], row[j]), max(greatest[j], row[j])
            sums[j] += row[j] - shifts[j]
            squares[j] += (row[j] - shifts[j]) ** 2
    for j in range(d):
        for k in range(j + d, width, d):
            sums[j], squares[j] = sums[j] + sums[k], squares[j] + squares[k]
            least[j], greatest[j] = min(least[j], least[k]), max(greatest[j], greatest[k])
        for k in range(4):
            totals[k, first + j] = lanes[k, j]


@kernel()
def _add_quarters(cells: Vector, quarter: int, width: int, lanes: Matrix) -> None:
    """Read four far-apart rows at a time: one stream alone cannot keep memory busy.

    A row's last register may run into the next row, in lanes that are never used.
    """
    load, store = kernels.registers.load, kernels.registers.store
    sums, squares, least, greatest, shifts = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4]
    for at in range(0, quarter, width):
        for j in range(0, width, LANES):
            places = at + j, at + j + quarter, at + j + 2 * quarter, at + j + 3 * quarter
            if len(cells) >= _STREAMED_CELLS:
                for stream in range(4):
                    kernels.registers.ask_for(cells, at + j + stream * quarter + _CELLS_AHEAD, 0)
            a, b = load(cells, places[0]), load(cells, places[1])
            c, e = load(cells, places[2]), load(cells, places[3])
            store(min(load(least, j), min(min(a, b), min(c, e))), least, j)
            store(max(load(greatest, j), max(max(a, b), max(c, e))), greatest, j)
            shift = load(shifts, j)
            p, q, r, s = a - shift, b - shift, c - shift, e - shift
            store(load(sums, j) + ((p + q) + (r + s)), sums, j)
            store(load(squares, j) + ((p * p + q * q) + (r * r + s * s)), squares, j)
