"""AᵀA V for a sparse A, reading each row once for both products."""

import numpy as np
from numba import njit

from comoment.shapes import Indices, Matrix, Vector


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def normal_pair(
    data: Vector, indices: Indices, indptr: Indices, weights: Vector, V: Matrix, shift: Vector
) -> tuple[Matrix, Vector]:
    """Xᵀ T and the column sums of T = diag(weights) (X V − shift), for a V of two columns."""
    result = np.zeros_like(V)
    source, target = V.reshape(-1), result.reshape(-1)
    zero, one, two = np.uintp(0), np.uintp(1), np.uintp(2)  # Unsigned indices need no wrapping.
    sums = np.zeros(2)
    for row in range(len(weights)):
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        first, second = -shift[0], -shift[1]
        for at in range(start, stop):
            place = two * np.uintp(indices[at])
            first += data[at] * source[place + zero]
            second += data[at] * source[place + one]
        first, second = first * weights[row], second * weights[row]
        sums[0] += first
        sums[1] += second
        for at in range(start, stop):
            place, value = two * np.uintp(indices[at]), data[at]
            target[place + zero] += value * first
            target[place + one] += value * second
    return result, sums
