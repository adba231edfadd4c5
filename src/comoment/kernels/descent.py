"""Stochastic descent's loops, compiled around whichever update rule they are given.

Penalties are applied by dual averaging: each coordinate keeps the sum of its steps and the sum of
its rates, and is one proximal step from them. Noise cancels in the first sum, so zeros are exact,
and a coordinate that a sparse row does not touch needs no work.

A dense row x stands for z = (x − CENTRE) · FACTOR. A sparse X is its three CSR arrays, and a row
stands for z = x · FACTOR − CENTRE.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Vector

# The rows of a `work` matrix, which has one column per coordinate. RARITY is 1 / column density.
UNPENALISED_ROWS, PENALISED_ROWS = 7, 12
THETA, FIRST, SECOND, CENTRE, FACTOR, PENDING, SCRATCH = range(UNPENALISED_ROWS)
RIDGE, LASSO, STEPS, RATES, RARITY = range(UNPENALISED_ROWS, PENALISED_ROWS)

_ROWS_AHEAD, _CELLS_AHEAD = 16, 600
# Sums may be reordered, but NaN and infinity must survive to show a diverged run.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
_loop, _inlined = kernel(fastmath=_FASTMATH), kernel(fastmath=_FASTMATH, forceinline=True)


class Deal(NamedTuple):
    """Rows to visit, with each row's target and weight, and room to list a batch's columns."""

    order: Indices
    targets: Matrix
    batch_size: int
    touched: Indices


@_loop
def measure_dense(X: Matrix, work: Matrix, found: Matrix) -> None:
    """Fill a row of `found` with ‖z‖² and zᵀθ for each row of X."""
    for i in range(len(found)):
        norm, prediction = 0.0, 0.0
        for j in range(X.shape[1]):
            z = (X[i, j] - work[CENTRE, j]) * work[FACTOR, j]
            norm, prediction = norm + z * z, prediction + z * work[THETA, j]
        found[i, 0], found[i, 1] = norm, prediction


@_loop
def measure_sparse(X: Any, work: Matrix, found: Matrix) -> None:
    """The same, but the norm is that of x · FACTOR, along which a sparse row steps."""
    (starts, columns, values), at_centre = X, _at_centre(work)
    for i in range(len(found)):
        norm, prediction = 0.0, -at_centre
        for k in _entries(starts, i):
            j = np.uintp(columns[k])
            z = values[k] * work[FACTOR, j]
            norm, prediction = norm + z * z, prediction + z * work[THETA, j]
        found[i, 0], found[i, 1] = norm, prediction


@_loop
def find_rarity(X: Any, order: Indices, work: Matrix) -> None:
    starts, columns, _ = X
    for i in order:
        for k in _entries(starts, i):
            work[RARITY, np.uintp(columns[k])] += 1.0
    for j in range(work.shape[1]):
        work[RARITY, j] = len(order) / max(work[RARITY, j], 1.0)


@cache
def epochs(rule: Callable[..., Any], penalised: bool, sparse: bool) -> Callable[..., None]:
    """A kernel that runs an epoch for each row of `path`, and leaves that epoch's θ there.

    An epoch's row of `rates` is spread evenly over its batches. A negative seed keeps the order.
    """
    visit = (_sparse_epoch if sparse else _dense_epoch)(_mover(rule, penalised))

    def run(
        X: Any,
        deal: Deal,
        rates: Matrix,
        step: int,
        seed: int,
        work: Matrix,
        constants: Any,
        path: Matrix,
    ) -> None:
        order, _, size, _ = deal
        for epoch in range(len(path)):
            if seed >= 0:
                _shuffle(order, seed, step)
            if penalised:
                for j in range(work.shape[1]):
                    work[STEPS, j], work[RATES, j] = work[THETA, j], 0.0
            visit(X, deal, rates[epoch], step, work, constants)
            step += (len(order) + size - 1) // size
            for j in range(work.shape[1]):
                path[epoch, j] = work[THETA, j]

    return _loop(run)


def _dense_epoch(move: Callable[..., None]) -> Callable[..., None]:
    def visit(
        X: Matrix, deal: Deal, rates: Vector, step: int, work: Matrix, constants: Any
    ) -> None:
        order, targets, size, _ = deal
        n_visits, d = len(order), X.shape[1]
        lead = min(1 + _CELLS_AHEAD // d, _ROWS_AHEAD)
        for start in range(0, n_visits, size):
            last = min(start + size, n_visits) - 1
            for place in range(start, last + 1):
                ahead = order[min(place + lead, n_visits - 1)]
                kernels.intrinsics.prefetch(X, ahead, ahead + 1)
                kernels.intrinsics.prefetch(targets, ahead, ahead + 1)
                i, prediction = np.uintp(order[place]), 0.0
                for j in range(d):
                    work[SCRATCH, j] = (X[i, j] - work[CENTRE, j]) * work[FACTOR, j]
                    prediction += work[SCRATCH, j] * work[THETA, j]
                slope = (prediction - targets[i, 0]) * (targets[i, 1] * (2 / size))
                if place < last:
                    for j in range(d):
                        work[PENDING, j] += slope * work[SCRATCH, j]
            step += 1
            rate, share = rates[int(start * (len(rates) / n_visits))], (last + 1 - start) / size
            for j in range(d):
                gradient, work[PENDING, j] = work[PENDING, j] + slope * work[SCRATCH, j], 0.0
                move(work, j, gradient, rate, share, step, constants)

    return _loop(visit)


def _sparse_epoch(move: Callable[..., None]) -> Callable[..., None]:
    @_inlined
    def move_rare(
        work: Matrix, j: Any, gradient: float, rate: float, share: float, step: int, constants: Any
    ) -> float:
        """A rare column bears more of the penalty when it comes. Returns the change in θᵀCENTRE."""
        before = work[THETA, j]
        share *= work[RARITY, j] if len(work) == PENALISED_ROWS else 1.0
        move(work, j, gradient, rate, share, step, constants)
        return work[CENTRE, j] * (work[THETA, j] - before)

    def visit(X: Any, deal: Deal, rates: Vector, step: int, work: Matrix, constants: Any) -> None:
        order, targets, size, touched = deal
        (starts, columns, values), n_visits, at_centre = X, len(order), _at_centre(work)
        for start in range(0, n_visits, size):
            stop, rate = min(start + size, n_visits), rates[int(start * (len(rates) / n_visits))]
            step, n_touched = step + 1, 0
            for place in range(start, stop):
                _fetch_ahead(X, order, targets, place)
                i, prediction = order[place], -at_centre
                for k in _entries(starts, i):
                    j = np.uintp(columns[k])
                    prediction += values[k] * work[FACTOR, j] * work[THETA, j]
                # Centred residuals average zero, so the gradient is unbiased without centring x.
                slope = (prediction - targets[i, 0]) * (targets[i, 1] * (2 / size))
                for k in _entries(starts, i):
                    j = np.uintp(columns[k])
                    gradient = slope * values[k] * work[FACTOR, j]
                    if size == 1:
                        at_centre += move_rare(work, j, gradient, rate, 1.0, step, constants)
                    else:
                        # Written always and kept if new, as a branch here is hard to predict.
                        touched[n_touched] = j
                        n_touched += work[SCRATCH, j] == 0
                        work[PENDING, j] += gradient
                        work[SCRATCH, j] += 1 / size
            for index in range(n_touched):
                column = np.uintp(touched[index])
                pending, share = work[PENDING, column], work[SCRATCH, column]
                work[PENDING, column], work[SCRATCH, column] = 0.0, 0.0
                at_centre += move_rare(work, column, pending, rate, share, step, constants)

    return _loop(visit)


def _mover(rule: Callable[..., Any], penalised: bool) -> Callable[..., None]:
    rule = _inlined(rule)

    def move(
        work: Matrix, j: int, gradient: float, rate: float, share: float, step: int, constants: Any
    ) -> None:
        """Step coordinate j, with `share` of one step's penalty."""
        direction, gain, work[FIRST, j], work[SECOND, j] = rule(
            gradient, work[FIRST, j], work[SECOND, j], float(step), *constants
        )
        if penalised:
            work[STEPS, j] -= rate * direction
            work[RATES, j] += rate * gain * share
            size = abs(work[STEPS, j]) - work[RATES, j] * work[LASSO, j]
            shrunk = (0.0 if size < 0 else size) / (1 + work[RATES, j] * work[RIDGE, j])
            work[THETA, j] = math.copysign(shrunk, work[STEPS, j])
        else:
            work[THETA, j] -= rate * direction

    return _inlined(move)


@_loop
def _shuffle(order: Indices, seed: int, step: int) -> None:
    """Fisher and Yates's shuffle, on draws that depend only on the seed and the step."""
    state = _scrambled(_scrambled(np.uint64(seed)) + np.uint64(step))
    for i in range(1, len(order)):
        state += np.uint64(0x9E3779B97F4A7C15)
        j = min(int(np.int64(_scrambled(state) >> np.uint64(11)) * 2.0**-53 * (i + 1)), i)
        order[i], order[j] = order[j], order[i]


@_inlined
def _scrambled(bits: Any) -> Any:
    """The output function of the SplitMix64 generator."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@_inlined
def _entries(starts: Indices, row: int) -> range:
    """Unsigned indices need no wrapping."""
    return range(np.uintp(starts[row]), np.uintp(starts[row + 1]))


@_inlined
def _at_centre(work: Matrix) -> float:
    total = 0.0
    for j in range(work.shape[1]):
        total += work[CENTRE, j] * work[THETA, j]
    return total


@_inlined
def _fetch_ahead(X: Any, order: Indices, targets: Matrix, place: int) -> None:
    """Where a far row starts, and the entries of a nearer one."""
    starts, columns, values = X
    far = order[min(place + _ROWS_AHEAD, len(order) - 1)]
    kernels.intrinsics.prefetch(starts, far, far + 1)
    kernels.intrinsics.prefetch(targets, far, far + 1)
    near = order[min(place + _ROWS_AHEAD // 4, len(order) - 1)]
    kernels.intrinsics.prefetch(columns, starts[near], starts[near + 1])
    kernels.intrinsics.prefetch(values, starts[near], starts[near + 1])
