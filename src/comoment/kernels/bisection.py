"""Eigenvalues of a tridiagonal matrix by bisection, one in each lane of four registers.

The leading minors of T − x change sign once for each eigenvalue below x (Sturm's theorem).
"""

from typing import Any

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES
from comoment.shapes import EPSILON, Vector

_TOGETHER = 4 * LANES
# From a bracket of ±4, to a sixteenth of the entries' rounding.
_HALVINGS = 59
# A step shrinks the minors by no more than the least squared entry, so these cannot underflow.
_UNSCALED_STEPS, _LEAST_ENTRY = 8, EPSILON / 16


def largest_by_bisection(diagonal: Vector, beside: Vector, count: int) -> Vector:
    """Descending, for entries of size at most 1. A value that is all rounding comes as zero."""
    couplings = np.append(0.0, -np.maximum(beside**2, _LEAST_ENTRY**2))
    values = np.zeros(-(-count // _TOGETHER) * _TOGETHER)
    _bisect(diagonal, couplings, values, np.empty(_TOGETHER))
    values[np.abs(values) <= EPSILON / 2] = 0.0
    return np.minimum.accumulate(values[:count])  # The last steps round, and may swap near equals.


@kernel()
def _bisect(diagonal: Vector, couplings: Vector, values: Vector, below: Vector) -> None:
    for first in range(0, len(values), _TOGETHER):
        guesses, step = values[first:], 2.0
        for _ in range(_HALVINGS):
            _count_below(diagonal, couplings, guesses, below)
            for i in range(_TOGETHER):
                guesses[i] += step if below[i] < len(diagonal) - first - i else -step
            step /= 2


@kernel(forceinline=True)
def _count_below(diagonal: Vector, couplings: Vector, guesses: Vector, below: Vector) -> None:
    load, filled = kernels.registers.load, kernels.registers.filled
    w, x = load(guesses, 0), load(guesses, LANES)
    y, z = load(guesses, 2 * LANES), load(guesses, 3 * LANES)
    a = b = c = d = filled(1.0), filled(0.0), filled(0.0)
    for start in range(0, len(diagonal), _UNSCALED_STEPS):
        for i in range(start, min(start + _UNSCALED_STEPS, len(diagonal))):
            row = filled(diagonal[np.uintp(i)]), filled(couplings[np.uintp(i)])
            a, b, c, d = _next(a, w, row), _next(b, x, row), _next(c, y, row), _next(d, z, row)
        a, b, c, d = _rescaled(a), _rescaled(b), _rescaled(c), _rescaled(d)
    kernels.registers.store(a[2], below, 0)
    kernels.registers.store(b[2], below, LANES)
    kernels.registers.store(c[2], below, 2 * LANES)
    kernels.registers.store(d[2], below, 3 * LANES)


@kernel(forceinline=True)
def _next(minors: Any, x: Any, row: Any) -> Any:
    """`minors` holds the latest, the one before it, and the changes of sign so far."""
    (latest, before, changes), (entry, coupling) = minors, row
    minor = kernels.registers.add_product(coupling * before, entry - x, latest)
    return minor, latest, kernels.registers.count_opposed(changes, minor, latest)


@kernel(forceinline=True)
def _rescaled(minors: Any) -> Any:
    (latest, before, changes), zero = minors, kernels.registers.filled(0.0)
    size = max(max(latest, zero - latest), max(before, zero - before))
    factor = kernels.registers.filled(1.0) / size
    return latest * factor, before * factor, changes
