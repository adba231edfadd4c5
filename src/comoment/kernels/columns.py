"""Each column's sum, sum of squares and extremes, in one read of the table."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Matrix, Vector

# Narrow rows are laid side by side up to this width, so that they fill whole vector registers.
_FOLDED_WIDTH = 128
_compiled = kernel(fastmath={"nnan", "nsz", "contract"})


def column_totals(X: Matrix, origin: Vector) -> Matrix:
    """Σ(x − origin), Σ(x − origin)², the least and the greatest, for contiguous rows or columns.

    A NaN may spoil the extremes, but it reaches the sums, where the caller looks for it.
    """
    d, by_rows = len(origin), X.flags.c_contiguous
    totals = np.empty((4, d))
    if by_rows:
        fold = 8 * -(-_FOLDED_WIDTH // (8 * d)) if d < _FOLDED_WIDTH else 1
        _by_rows(X.reshape(-1), origin, np.empty((5, fold * d)), totals, 0)
    else:
        _by_columns(X, origin, np.empty((5, _FOLDED_WIDTH)), totals)
    return totals


def merge_totals(first: Matrix, second: Matrix) -> Matrix:
    """The totals of both sets of rows, in the place of the first."""
    first[:2] += second[:2]
    np.minimum(first[2], second[2], out=first[2])
    np.maximum(first[3], second[3], out=first[3])
    return first


@_compiled
def _by_columns(X: Matrix, origin: Vector, lanes: Matrix, totals: Matrix) -> None:
    for j in range(X.shape[1]):
        column = kernels.intrinsics.contiguous(X[:, j])
        if len(column) > 16 * _FOLDED_WIDTH:
            _by_rows(column, origin[j : j + 1], lanes, totals, j)
            continue
        sums, squares, least, greatest = 0.0, 0.0, np.inf, -np.inf
        for i in range(len(column)):
            shifted = column[i] - origin[j]
            sums, squares = sums + shifted, squares + shifted * shifted
            least, greatest = min(least, column[i]), max(greatest, column[i])
        totals[0, j], totals[1, j], totals[2, j], totals[3, j] = sums, squares, least, greatest


@_compiled
def _by_rows(cells: Vector, origin: Vector, lanes: Matrix, totals: Matrix, first: int) -> None:
    """Total rows of `len(origin)` cells in `lanes`, and then in the columns from `first` on."""
    d, width = len(origin), lanes.shape[1]
    sums, squares, least, greatest, shifts = lanes[0], lanes[1], lanes[2], lanes[3], lanes[4]
    for j in range(width):
        sums[j], squares[j], least[j], greatest[j] = 0.0, 0.0, np.inf, -np.inf
        shifts[j] = origin[j % d]
    # Read four far-apart rows at a time: one stream alone cannot keep memory busy.
    quarter = len(cells) // (4 * width) * width
    for at in range(0, quarter, width):
        rows = (
            cells[at:],
            cells[at + quarter :],
            cells[at + 2 * quarter :],
            cells[at + 3 * quarter :],
        )
        for j in range(width):
            a, b, c, e = rows[0][j], rows[1][j], rows[2][j], rows[3][j]
            least[j] = min(least[j], min(min(a, b), min(c, e)))
            greatest[j] = max(greatest[j], max(max(a, b), max(c, e)))
            p, q, r, s = a - shifts[j], b - shifts[j], c - shifts[j], e - shifts[j]
            sums[j] += (p + q) + (r + s)
            squares[j] += (p * p + q * q) + (r * r + s * s)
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
