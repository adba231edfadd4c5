"""Each column's totals, in one read of a compressed sparse matrix."""

import numpy as np
from numba import njit

from comoment.shapes import Indices, Matrix, Vector


@njit(cache=True, nogil=True)
def stored_totals(
    values: Vector, places: Indices, starts: Indices, by_columns: bool, weights: Vector, width: int
) -> Matrix:
    """A row per column: the count, Σwx, Σwx², least and greatest of its stored values."""
    totals = np.zeros((width, 5))
    totals[:, 3], totals[:, 4] = np.inf, -np.inf
    for outer in range(len(starts) - 1):
        for k in range(starts[outer], starts[outer + 1]):
            row, column = (places[k], outer) if by_columns else (outer, places[k])
            own, value = totals[column], np.float64(values[k])
            own[0] += 1
            own[1] += weights[row] * value
            own[2] += weights[row] * value * value
            own[3], own[4] = min(own[3], value), max(own[4], value)
    return totals
