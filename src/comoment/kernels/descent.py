"""Stochastic descent's loops, compiled around whichever update rule they are given.

Penalties are applied by dual averaging: each coordinate keeps the sum of its steps and the sum of
its rates, and is one proximal step from them. Noise cancels in the first sum, so zeros are exact,
and a coordinate that a sparse row does not touch needs no work.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Vector

# The rows of a `work` matrix, which has one column per coordinate.
THETA, FIRST, SECOND, RIDGE, LASSO, CENTRE, FACTOR, STEPS, RATES, PENDING, SCRATCH = range(11)
WORK_ROWS = 11

_ROWS_AHEAD, _CELLS_AHEAD = 16, 600
# Sums may be reordered, but NaN and infinity must survive to show a diverged run.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
_loop, _inlined = kernel(fastmath=_FASTMATH), kernel(fastmath=_FASTMATH, forceinline=True)


class Epoch(NamedTuple):
    """Rows to visit, with each row's target and weight. `rates` are spread evenly over batches."""

    order: Indices
    targets: Matrix
    batch_size: int
    rates: Vector
    step: int


@_loop
def squared_norms(X: Matrix, centre: Vector, factor: Vector, norms: Vector) -> None:
    """Fill `norms` with ‖(x − centre) · factor‖² for each row x."""
    for i in range(len(X)):
        total = 0.0
        for j in range(X.shape[1]):
            total += ((X[i, j] - centre[j]) * factor[j]) ** 2
        norms[i] = total


@kernel()
def shuffle(order: Indices, uniforms: Vector) -> None:
    """Fisher and Yates's shuffle. With the draws made beforehand it is far faster than NumPy's."""
    for i in range(1, len(order)):
        j = min(int(uniforms[i] * (i + 1)), i)
        order[i], order[j] = order[j], order[i]


@cache
def dense_epoch(rule: Callable[..., Any], penalised: bool) -> Callable[..., None]:
    move = _mover(rule, penalised)

    def run(X: Matrix, epoch: Epoch, work: Matrix, constants: Any) -> None:
        order, targets, size, rates, step = epoch
        n_visits, d = len(order), X.shape[1]
        lead = min(1 + _CELLS_AHEAD // d, _ROWS_AHEAD)
        for start in range(0, n_visits, size):
            last = min(start + size, n_visits) - 1
            for visit in range(start, last + 1):
                ahead = order[min(visit + lead, n_visits - 1)]
                kernels.intrinsics.prefetch(X, ahead, ahead + 1)
                kernels.intrinsics.prefetch(targets, ahead, ahead + 1)
                i, prediction = order[visit], 0.0
                for j in range(d):
                    work[SCRATCH, j] = (X[i, j] - work[CENTRE, j]) * work[FACTOR, j]
                    prediction += work[SCRATCH, j] * work[THETA, j]
                slope = (prediction - targets[i, 0]) * (targets[i, 1] * (2 / size))
                if visit < last:
                    for j in range(d):
                        work[PENDING, j] += slope * work[SCRATCH, j]
            step += 1
            rate, share = rates[int(start * (len(rates) / n_visits))], (last + 1 - start) / size
            for j in range(d):
                gradient = work[PENDING, j] + slope * work[SCRATCH, j]
                move(work, j, gradient, rate, share, step, constants)

    return _loop(run)


@cache
def sparse_epoch(rule: Callable[..., Any], penalised: bool) -> Callable[..., None]:
    """The rows come scaled. CENTRE is what centring is left, and FACTOR is 1 / column density."""
    move = _mover(rule, penalised)

    def run(X: Any, epoch: Epoch, work: Matrix, constants: Any) -> None:
        (starts, columns, values), (order, targets, size, rates, step) = X, epoch
        n_visits, at_centre = len(order), 0.0
        for j in range(work.shape[1]):
            at_centre += work[CENTRE, j] * work[THETA, j]
        for start in range(0, n_visits, size):
            stop = min(start + size, n_visits)
            for visit in range(start, stop):
                ahead = order[min(visit + _ROWS_AHEAD // 4, n_visits - 1)]
                kernels.intrinsics.prefetch(targets, ahead, ahead + 1)
                kernels.intrinsics.prefetch(columns, starts[ahead], starts[ahead + 1])
                kernels.intrinsics.prefetch(values, starts[ahead], starts[ahead + 1])
                i, prediction = order[visit], -at_centre
                for k in range(starts[i], starts[i + 1]):
                    prediction += values[k] * work[THETA, columns[k]]
                # Centred residuals average zero, so the gradient is unbiased without centring x.
                slope = (prediction - targets[i, 0]) * (targets[i, 1] * (2 / size))
                for k in range(starts[i], starts[i + 1]):
                    work[PENDING, columns[k]] += slope * values[k]
                    work[SCRATCH, columns[k]] += 1 / size
            step += 1
            rate = rates[int(start * (len(rates) / n_visits))]
            for visit in range(start, stop):
                for k in range(starts[order[visit]], starts[order[visit] + 1]):
                    j = columns[k]
                    if work[SCRATCH, j]:
                        share, before = work[SCRATCH, j] * work[FACTOR, j], work[THETA, j]
                        move(work, j, work[PENDING, j], rate, share, step, constants)
                        at_centre += work[CENTRE, j] * (work[THETA, j] - before)
                        work[SCRATCH, j] = 0.0

    return _loop(run)


@cache
def update_in_place(rule: Callable[..., Any]) -> Callable[..., None]:
    """One optimiser step on a long vector, in a single pass."""
    rule = _inlined(rule)

    def run(theta: Vector, gradient: Vector, state: Any, rate: float, constants: Any) -> None:
        first, second, step = state
        for j in range(len(theta)):
            direction, _, first[j], second[j] = rule(
                gradient[j], first[j], second[j], float(step), *constants
            )
            theta[j] -= rate * direction

    return _loop(run)


def _mover(rule: Callable[..., Any], penalised: bool) -> Callable[..., None]:
    rule = _inlined(rule)

    def move(
        work: Matrix, j: int, gradient: float, rate: float, share: float, step: int, constants: Any
    ) -> None:
        """Step coordinate j, with `share` of one step's penalty."""
        direction, gain, work[FIRST, j], work[SECOND, j] = rule(
            gradient, work[FIRST, j], work[SECOND, j], float(step), *constants
        )
        work[PENDING, j] = 0.0
        if penalised:
            work[STEPS, j] -= rate * direction
            work[RATES, j] += rate * gain * share
            size = abs(work[STEPS, j]) - work[RATES, j] * work[LASSO, j]
            shrunk = (0.0 if size < 0 else size) / (1 + work[RATES, j] * work[RIDGE, j])
            work[THETA, j] = math.copysign(shrunk, work[STEPS, j])
        else:
            work[THETA, j] -= rate * direction

    return _inlined(move)
