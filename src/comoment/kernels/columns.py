"""Each column's sum, sum of squares and extremes, in one read of the table."""

import numpy as np
from numba import njit

from comoment.shapes import Matrix, Vector

_FOLDED_WIDTH = 128


@njit(cache=True, nogil=True)
def column_totals(X: Matrix, origin: Vector) -> Matrix:
    """Σ(x − origin), Σ(x − origin)², the least and the greatest, for a contiguous X by rows.

    A NaN may spoil the extremes, but it reaches the sums, where the caller looks for it.
    """
    n_rows, d = X.shape
    # Narrow rows are laid side by side, so that they fill whole vector registers.
    fold = 8 * ((_FOLDED_WIDTH + 8 * d - 1) // (8 * d)) if d < _FOLDED_WIDTH else 1
    whole, shifts = n_rows // fold * fold, np.empty(fold * d)
    for j in range(fold * d):
        shifts[j] = origin[j % d]
    body = _totals(X[:whole].reshape(whole // fold, fold * d), shifts)
    totals = _totals(X[whole:], origin)
    for j in range(fold * d):
        totals[0, j % d] += body[0, j]
        totals[1, j % d] += body[1, j]
        totals[2, j % d] = min(totals[2, j % d], body[2, j])
        totals[3, j % d] = max(totals[3, j % d], body[3, j])
    return totals


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz", "contract"})
def _totals(X: Matrix, origin: Vector) -> Matrix:
    """Reads four far-apart rows at a time: one stream alone cannot keep memory busy."""
    width, quarter = X.shape[1], len(X) // 4
    sums, squares = np.zeros(width), np.zeros(width)
    least, greatest = np.full(width, np.inf), np.full(width, -np.inf)
    for row in range(quarter):
        rows = X[row], X[row + quarter], X[row + 2 * quarter], X[row + 3 * quarter]
        for j in range(width):
            a, b, c, d = rows[0][j], rows[1][j], rows[2][j], rows[3][j]
            least[j] = min(least[j], min(min(a, b), min(c, d)))
            greatest[j] = max(greatest[j], max(max(a, b), max(c, d)))
            p, q, r, s = a - origin[j], b - origin[j], c - origin[j], d - origin[j]
            sums[j] += (p + q) + (r + s)
            squares[j] += (p * p + q * q) + (r * r + s * s)
    for row in range(4 * quarter, len(X)):
        for j in range(width):
            least[j], greatest[j] = min(least[j], X[row, j]), max(greatest[j], X[row, j])
            sums[j] += X[row, j] - origin[j]
            squares[j] += (X[row, j] - origin[j]) ** 2
    totals = np.empty((4, width))
    for j in range(width):
        totals[0, j], totals[1, j], totals[2, j], totals[3, j] = (
            sums[j],
            squares[j],
            least[j],
            greatest[j],
        )
    return totals


@njit(cache=True, nogil=True)
def totals_by_columns(X: Matrix, origin: Vector) -> Matrix:
    """The same for an X whose columns are contiguous."""
    totals = np.empty((4, X.shape[1]))
    for j in range(X.shape[1]):
        column = np.ascontiguousarray(X[:, j])
        if len(column) > 16 * _FOLDED_WIDTH:
            found = column_totals(column.reshape(-1, 1), origin[j : j + 1])
            for k in range(4):
                totals[k, j] = found[k, 0]
        else:
            totals[0, j], totals[1, j], totals[2, j], totals[3, j] = _short(column, origin[j])
    return totals


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz", "contract"})
def _short(column: Vector, origin: float) -> tuple[float, float, float, float]:
    sums, squares, least, greatest = 0.0, 0.0, np.inf, -np.inf
    for value in column:
        shifted = value - origin
        sums, squares = sums + shifted, squares + shifted * shifted
        least, greatest = min(least, value), max(greatest, value)
    return sums, squares, least, greatest
