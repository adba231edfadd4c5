"""Single reads of a compressed sparse matrix, where SciPy would take several."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Vector

Totals = tuple[float, float, float, float, float]

_ENTRIES_AHEAD = 256


@kernel(fastmath={"contract", "reassoc", "nnan", "nsz"})
def stored_totals(
    values: Vector,
    places: Indices,
    starts: Indices,
    by_columns: bool,
    weights: Vector,
    totals: Matrix,
) -> None:
    """Add to a row per column the count, Σwx, Σwx², least and greatest of its stored values.

    Empty `weights` are all ones. A NaN may spoil the extremes, but it reaches the sums.
    """
    for outer in range(len(starts) - 1):
        start, stop = np.uintp(starts[outer]), np.uintp(starts[outer + 1])
        if by_columns:
            found = 0.0, 0.0, 0.0, np.inf, -np.inf
            for k in range(start, stop):
                found = _with(found, values[k], weights[places[k]] if len(weights) else 1.0)
            own = totals[outer]
            own[0], own[1], own[2], own[3], own[4] = found
        else:
            weight = weights[outer] if len(weights) else 1.0
            for k in range(start, stop):
                own = totals[np.uintp(places[k])]
                found = own[0], own[1], own[2], own[3], own[4]
                own[0], own[1], own[2], own[3], own[4] = _with(found, values[k], weight)


@kernel(fastmath={"contract", "reassoc", "nnan", "nsz"})
def _with(totals: Totals, value: float, weight: float) -> Totals:
    count, sums, squares, least, greatest = totals
    weighted = weight * value
    extremes = min(least, value), max(greatest, value)
    return count + 1, sums + weighted, squares + weighted * value, extremes[0], extremes[1]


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
def score_rows(values: Vector, columns: Indices, starts: Indices, v: Vector, out: Vector) -> None:
    """Fill `out` with the first entries of X v."""
    for row in range(len(out)):
        # Unsigned indices need no wrapping.
        start, stop, score = np.uintp(starts[row]), np.uintp(starts[row + 1]), 0.0
        for at in range(start, stop):
            score += values[at] * v[np.uintp(columns[at])]
        out[row] = score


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
