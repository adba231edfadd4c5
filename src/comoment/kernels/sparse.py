"""Single reads of a compressed sparse matrix, where SciPy would take several."""

import numpy as np

from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Vector

Totals = tuple[float, float, float, float, float]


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
