"""Single reads of a compressed sparse matrix, where SciPy would take several."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Vector

_ENTRIES_AHEAD = 256


@kernel()
def stored_totals(
    values: Vector,
    places: Indices,
    starts: Indices,
    by_columns: bool,
    weights: Vector,
    totals: Matrix,
) -> None:
    """Add to a row per column the count, Σwx, Σwx², least and greatest of its stored values."""
    for outer in range(len(starts) - 1):
        for k in range(starts[outer], starts[outer + 1]):
            row, column = (places[k], outer) if by_columns else (outer, places[k])
            own, value = totals[column], np.float64(values[k])
            own[0] += 1
            own[1] += weights[row] * value
            own[2] += weights[row] * value * value
            own[3], own[4] = min(own[3], value), max(own[4], value)


@kernel()
def upper_products(
    values: Vector, columns: Indices, starts: Indices, weights: Vector, products: Matrix
) -> None:
    """Add the upper triangle of XᵀWX, for a CSR X with sorted columns."""
    for row in range(len(starts) - 1):
        stop = np.uintp(starts[row + 1])
        for first in range(np.uintp(starts[row]), stop):
            target, value = products[columns[first]], weights[row] * values[first]
            for second in range(first, stop):
                target[np.uintp(columns[second])] += value * values[second]


@kernel(fastmath={"contract", "reassoc"})
def normal_single(
    values: Vector,
    columns: Indices,
    starts: Indices,
    weights: Vector,
    v: Vector,
    shift: float,
    result: Vector,
) -> float:
    """Add Xᵀt for t = weights · (X v − shift), reading each row once, and return the sum of t."""
    total = 0.0
    for row in range(len(weights)):
        # Unsigned indices need no wrapping.
        start, stop, score = np.uintp(starts[row]), np.uintp(starts[row + 1]), 0.0
        _fetch_ahead(values, columns, starts[row], starts[row + 1])
        for at in range(start, stop):
            score += values[at] * v[np.uintp(columns[at])]
        score = (score - shift) * weights[row]
        total += score
        for at in range(start, stop):
            result[np.uintp(columns[at])] += values[at] * score
    return total


@kernel(fastmath={"contract", "reassoc"})
def normal_pair(
    values: Vector,
    columns: Indices,
    starts: Indices,
    weights: Vector,
    v: Vector,
    shifts: Vector,
    result: Vector,
) -> None:
    """The same for two interleaved vectors, which share cache lines. Sums replace `shifts`."""
    one, two, first_sum, second_sum = np.uintp(1), np.uintp(2), 0.0, 0.0
    for row in range(len(weights)):
        start, stop = np.uintp(starts[row]), np.uintp(starts[row + 1])
        _fetch_ahead(values, columns, starts[row], starts[row + 1])
        first, second = -shifts[0], -shifts[1]
        for at in range(start, stop):
            place = two * np.uintp(columns[at])
            first += values[at] * v[place]
            second += values[at] * v[place + one]
        first, second = first * weights[row], second * weights[row]
        first_sum, second_sum = first_sum + first, second_sum + second
        for at in range(start, stop):
            place, value = two * np.uintp(columns[at]), values[at]
            result[place] += value * first
            result[place + one] += value * second
    shifts[0], shifts[1] = first_sum, second_sum


@kernel()
def _fetch_ahead(values: Vector, columns: Indices, start: int, stop: int) -> None:
    """Scattered accesses keep the processor from fetching the rows by itself."""
    kernels.intrinsics.prefetch(values, start + _ENTRIES_AHEAD, stop + _ENTRIES_AHEAD)
    kernels.intrinsics.prefetch(columns, start + _ENTRIES_AHEAD, stop + _ENTRIES_AHEAD)
