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


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def normal_product(
    values: Vector, columns: Indices, starts: Indices, weights: Vector, v: Vector, level: float
) -> Vector:
    """Xᵀu followed by Σu, for u = weights · (Xv − level) and a CSR X."""
    product = np.zeros(len(v) + 1)
    for row in range(len(starts) - 1):
        stored = values[starts[row] : starts[row + 1]]
        places = columns[starts[row] : starts[row + 1]]
        u = -level
        for k in range(len(stored)):
            u += stored[k] * v[np.uint64(places[k])]
        u *= weights[row]
        product[-1] += u
        for k in range(len(stored)):
            product[np.uint64(places[k])] += u * stored[k]
    return product
