"""The active-set method for min ½wᵀGw − bᵀw + α (l1·|w| + ½ l2·w²), where G has a unit diagonal.

With the signs held, the objective is quadratic on the active columns A. Each round lets in columns
that are pulled harder than their penalty, and takes Newton's step, dropping any weight that reaches
zero on the way. The objective only falls, so no set of signs comes back.

The state is `factor`, an upper triangular U with UᵀU the Hessian on A; `active`, which lists A in
U's order; and `slopes`, which is U⁻ᵀ times the downhill gradient on A. The Hessian's ridge is that
of an earlier α, `factored`, which only shortens the steps.
"""

import numpy as np

from comoment.kernels.kernel import kernel
from comoment.shapes import EPSILON, Indices, Matrix, Vector

# Added to the Hessian alone, so it moves no optimum. The step for dependent columns is then long
# and along their dependence, until one of them leaves.
DAMPING = 1e-14
# A correlation's rounding, as a share of max|b| + ‖w‖₁.
ROUNDING = 2 * EPSILON
# A pull within this share of its penalty is equal to it.
TIE = 1e-12
_NEARLY_DEPENDENT = 1e-10
_MOST_REFUSALS, _MOST_CORRECTIONS = 3, 60
_LEAST_KEPT_FACTOR = 64

_part = kernel(fastmath={"contract", "reassoc"})


@_part
def follow_penalties(
    gram: Matrix,
    terms: Matrix,
    alphas: Vector,
    positive: bool,
    solutions: Matrix,
    factor: Matrix,
    active: Indices,
    scratch: Matrix,
) -> None:
    """Fill a row of `solutions` for each α. `terms` has the rows b, l1, l2 and the starting w."""
    cross, l1, l2, weights = terms[0], terms[1], terms[2], terms[3]
    signs, correlations, excess = scratch[0], scratch[1], scratch[2]
    slopes, column, before = scratch[3], scratch[4], scratch[5]
    d, largest, norm, has_ridge = len(cross), 0.0, 0.0, False
    factored, corrections = 0.0, 0
    size = d - d  # numba would compile each callee a second time for a literal 0.
    for j in range(d):
        signs[j] = np.sign(weights[j])
        largest, has_ridge = max(largest, abs(cross[j])), has_ridge or l2[j] > 0
        if weights[j] != 0:
            active[size] = j
            size += 1

    for index, alpha in enumerate(alphas):
        # Refactor for a new ridge once the corrections for the old one have cost as much.
        worn = size < _LEAST_KEPT_FACTOR or 8 * corrections > size or 2 * alpha < factored
        if index == 0 or (has_ridge and worn):
            factored, corrections = alpha, 0
            kept = _factorise(gram, l2, alpha, active[:size], factor, column)
            for j in active[kept:size]:
                signs[j] = weights[j] = 0.0
            size = kept
            norm = _correlate(gram, cross, weights, active[:size], column, correlations)
        idle_rounds = 0
        for _ in range(20 * d + 100):
            rounding, worst = ROUNDING * (largest + norm), 0.0
            for j in range(d):
                reach = correlations[j] if positive else abs(correlations[j])
                excess[j] = reach - (1 + TIE) * alpha * l1[j] if signs[j] == 0 else 0.0
            for i, j in enumerate(active[:size]):
                slopes[i] = correlations[j] - alpha * (l1[j] * signs[j] + l2[j] * weights[j])
                worst = max(worst, abs(slopes[i]) - TIE * alpha * l1[j])
            if max(worst, excess[_greatest(excess)]) <= rounding or idle_rounds == 2:
                break

            _solve_transposed(factor, slopes[:size])
            grown = _admit(gram, terms, alpha, factored, rounding, size, factor, active, scratch)
            size, idle_rounds = grown, idle_rounds + 1 if grown == size else 0
            for _ in range(_MOST_CORRECTIONS):
                for j in active[:size]:
                    before[j] = weights[j]
                size = _walk(factor, slopes, active, size, signs, weights, column)
                # The factor's ridge is too stiff, so a step falls short by that ridge's own pull.
                worst = 0.0
                for i, j in enumerate(active[:size]):
                    slopes[i] = (factored - alpha) * l2[j] * (weights[j] - before[j])
                    worst = max(worst, abs(slopes[i]) - TIE * alpha * l1[j])
                if idle_rounds == 0 or 2 * worst <= rounding:
                    break
                _solve_transposed(factor, slopes[:size])
                corrections += 1
            norm = _correlate(gram, cross, weights, active[:size], column, correlations)
        for j in range(d):
            solutions[index, j] = weights[j]


@_part
def _admit(
    gram: Matrix,
    terms: Matrix,
    alpha: float,
    factored: float,
    rounding: float,
    size: int,
    factor: Matrix,
    active: Indices,
    scratch: Matrix,
) -> int:
    """Add columns to A, the hardest pulled first, and return its new size."""
    l1, l2 = terms[1], terms[2]
    signs, correlations, excess, slopes = scratch[0], scratch[1], scratch[2], scratch[3]
    refusals, pivot = 0, 1.0
    while refusals < _MOST_REFUSALS and pivot > _NEARLY_DEPENDENT:
        j, link = _greatest(excess), scratch[4, :size]
        if not excess[j] > rounding:  # Nor may a NaN admit a column twice.
            break
        sign, excess[j] = np.sign(correlations[j]), 0.0
        for i in range(size):
            link[i] = gram[j, active[i]]
        _solve_transposed(factor, link)
        # What would be left of its pull after the step for the columns before it.
        pull = correlations[j] - sign * alpha * l1[j] - _dot(link, slopes)
        if sign * pull <= rounding:
            refusals += 1
            continue
        pivot = max(1 + DAMPING + factored * l2[j] - _dot(link, link), DAMPING)
        for i in range(size):
            factor[i, size] = link[i]
        factor[size, size] = np.sqrt(pivot)
        active[size], signs[j], slopes[size] = j, sign, pull / factor[size, size]
        size += 1
    return size


@_part
def _walk(
    factor: Matrix,
    slopes: Vector,
    active: Indices,
    size: int,
    signs: Vector,
    weights: Vector,
    step: Vector,
) -> int:
    """Step, dropping each column that is in the way, until a step is whole. Return A's size."""
    while True:
        leaving = _step(factor, slopes[:size], active, signs, weights, step)
        if leaving < 0:
            return size
        signs[active[leaving]] = weights[active[leaving]] = 0.0
        _remove(factor, slopes[:size], active, leaving)
        size -= 1


@_part
def _step(
    factor: Matrix, slopes: Vector, active: Indices, signs: Vector, weights: Vector, step: Vector
) -> int:
    """Take Newton's step, or as much as keeps the signs. Return the place that stops it, or −1."""
    size, share, leaving = len(slopes), 1.0, -1
    for i in range(size - 1, -1, -1):
        step[i] = (slopes[i] - _dot(factor[i, i + 1 : size], step[i + 1 :])) / factor[i, i]
        room, towards_zero = abs(weights[active[i]]), -step[i] * signs[active[i]]
        if towards_zero * share > room:
            share, leaving = room / towards_zero, i
    for i, j in enumerate(active[:size]):
        weights[j] = signs[j] * max(signs[j] * (weights[j] + share * step[i]), 0.0) + 0.0
        slopes[i] *= 1 - share
    return leaving


@_part
def _remove(factor: Matrix, slopes: Vector, active: Indices, place: int) -> None:
    """Delete a column of U, and rotate pairs of rows until it is triangular again."""
    last = len(slopes) - 1
    for i in range(last + 1):
        row = factor[i, max(place, i - 1) : last + 1]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for i in range(place, last):
        upper, lower = factor[i, i:last], factor[i + 1, i:last]
        length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / length, lower[0] / length
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
        first, second = slopes[i], slopes[i + 1]
        slopes[i], slopes[i + 1] = cos * first + sin * second, cos * second - sin * first
        active[i] = active[i + 1]


@_part
def _factorise(
    gram: Matrix, l2: Vector, alpha: float, active: Indices, factor: Matrix, above: Vector
) -> int:
    """Cholesky's factorisation, up to the first dependent column. Return how many it covers."""
    size = len(active)
    for i, j in enumerate(active):
        row, rest = factor[i, i:size], active[i:]
        for k in range(len(row)):
            row[k] = gram[j, np.uintp(rest[k])]
        for k in range(i):
            above[k] = factor[k, i]
        _subtract_rows(row, factor, None, above[:i], i)
        pivot = row[0] + DAMPING + alpha * l2[j]
        if pivot < _NEARLY_DEPENDENT:
            return i
        root = np.sqrt(pivot)
        for k in range(len(row)):
            row[k] *= 1 / root
        row[0] = root
    return size


@_part
def _solve_transposed(factor: Matrix, vector: Vector) -> None:
    """Replace the vector by U⁻ᵀ times it."""
    size = len(vector)
    for first in range(0, size, 4):
        stop = min(first + 4, size)
        for i in range(first, stop):
            vector[i] /= factor[i, i]
            for j in range(i + 1, stop):
                vector[j] -= vector[i] * factor[i, j]
        _subtract_rows(vector[stop:], factor[first:], None, vector[first:stop], stop)


@_part
def _correlate(
    gram: Matrix, cross: Vector, weights: Vector, active: Indices, packed: Vector, result: Vector
) -> float:
    """Put b − Gw in `result`, and return ‖w‖₁."""
    norm = 0.0
    for i, j in enumerate(active):
        packed[i] = weights[j]
        norm += abs(weights[j])
    for j in range(len(cross)):
        result[j] = cross[j]
    _subtract_rows(result, gram, active, packed[: len(active)], 0)
    return norm


@_part
def _subtract_rows(
    target: Vector, matrix: Matrix, rows: Indices | None, amounts: Vector, first: int
) -> None:
    """target −= amounts @ matrix[rows, first:], four rows to a pass. None is the leading rows."""
    whole = len(amounts) // 4 * 4
    for i in range(0, whole, 4):
        a, b = matrix[_row(rows, i), first:], matrix[_row(rows, i + 1), first:]
        c, d = matrix[_row(rows, i + 2), first:], matrix[_row(rows, i + 3), first:]
        p, q, r, s = amounts[i], amounts[i + 1], amounts[i + 2], amounts[i + 3]
        for j in range(len(target)):
            target[j] -= p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(whole, len(amounts)):
        a, p = matrix[_row(rows, i), first:], amounts[i]
        for j in range(len(target)):
            target[j] -= p * a[j]


@_part
def _row(rows: Indices | None, place: int) -> int:
    return place if rows is None else rows[place]


@_part
def _dot(first: Vector, second: Vector) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@_part
def _greatest(values: Vector) -> int:
    place, greatest = 0, values[0]
    for i in range(len(values)):
        if values[i] > greatest:
            place, greatest = i, values[i]
    return place
