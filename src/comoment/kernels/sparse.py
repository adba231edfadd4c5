"""Single reads of a compressed sparse matrix, where SciPy would take several."""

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


@njit(cache=True, nogil=True)
def upper_products(
    values: Vector, columns: Indices, starts: Indices, weights: Vector, width: int
) -> Matrix:
    """The upper triangle of XᵀWX, for a CSR X with sorted columns."""
    products = np.zeros((width, width))
    for row in range(len(starts) - 1):
        stop = np.uintp(starts[row + 1])
        for first in range(np.uintp(starts[row]), stop):
            target, value = products[columns[first]], weights[row] * values[first]
            for second in range(first, stop):
                target[np.uintp(columns[second])] += value * values[second]
    return products
