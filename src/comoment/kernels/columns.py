"""Each column's sum, sum of squares and extremes, in one read of the table."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.shapes import Matrix, Vector

# Narrow rows are laid side by side up to this width, so that they fill whole vector registers.
_FOLDED_WIDTH = 128
# So many cells will have left the caches before they are wanted again.
_STREAMED_CELLS, _CELLS_AHEAD = 1 << 21, 256
_compiled = kernel(fastmath={"nnan", "nsz", "contract"})


def column_totals(X: Matrix, origin: Vector) -> Matrix:
    """Σ(x − origin), Σ(x − origin)², the least and the greatest, for contiguous rows or columns.

    A NaN may spoil the extremes, but it reaches the sums, where the caller looks for it.
    """
    d, by_rows = len(origin), X.flags.c_contiguous
    totals = np.empty((4, d))
    if by_rows:
        fold = 8 * -(-_FOLDED_WIDTH // (8 * d)) if d < _FOLDED_WIDTH else 1
        _by_rows(X.reshape(-1), origin, fold * d, _lanes(fold * d), totals, 0)
    else:
        _by_columns(X, origin, _lanes(_FOLDED_WIDTH), totals)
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
def _by_columns(X: Matrix, origin: Vector, lanes: Matrix, totals: Matrix) -> None:
    for j in range(X.shape[1]):
        column = kernels.intrinsics.contiguous(X[:, j])
        if len(column) > 16 * _FOLDED_WIDTH:
            _by_rows(column, origin[j : j + 1], _FOLDED_WIDTH, lanes, totals, j)
            continue
        sums, squares, least, greatest = 0.0, 0.0, np.inf, -np.inf
        for i in range(len(column)):
            shifted = column[i] - origin[j]
            sums, squares = sums + shifted, squares + shifted * shifted
            least, greatest = min(least, column[i]), max(greatest, column[i])
        totals[0, j], totals[1, j], totals[2, j], totals[3, j] = sums, squares, least, greatest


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
