"""A least-squares fit's residuals, and their products with the columns, to about 30 digits."""

from typing import Any

import numpy as np

from comoment import kernels
from comoment.kernels.column_tile import TILE_ROWS, column_tile, load_columns, load_ones
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.shapes import Matrix, Vector

_inlined = kernel(forceinline=True)


def residual_products(
    X: Matrix, y: Matrix, weights: Vector, high: Matrix, low: Matrix
) -> tuple[Matrix, Matrix, Vector]:
    """For R = [X, y, 1] (high + low): the high and low parts of [X, y, 1]ᵀWR, and each rᵀWr.

    Empty `weights` are all ones.
    """
    size, n_targets = high.shape
    sums = aligned_zeros(n_targets, size + 1, 2 * LANES)
    _add_rows(sums, column_tile(size + 3), X, y, weights[:, None], np.array([high, low]))
    return sums[:, :size, 0].T, sums[:, :size, LANES].T, sums[:, size, :LANES].sum(axis=1)


@kernel()
def _add_rows(
    sums: Matrix, tile: Matrix, X: Matrix, y: Matrix, weights: Matrix, combination: Matrix
) -> None:
    """The tile holds [X, y, 1], the weights, and the two parts of a weighted residual."""
    size = combination.shape[1]
    for start in range(0, len(X), TILE_ROWS):
        count = min(TILE_ROWS, len(X) - start)
        load_columns(tile, X, start, count)
        load_columns(tile[X.shape[1] :], y, start, count)
        load_ones(tile[size - 1], count)
        if len(weights):
            load_columns(tile[size:], weights, start, count)
        else:
            load_ones(tile[size], count)
        for target in range(len(sums)):
            _find_residuals(tile, combination[:, :, target], sums[target, size])
            _add_products(tile, sums[target, :size])
    for target in range(len(sums)):
        for j in range(size):
            _collect(sums[target, j])


@kernel()
def _find_residuals(tile: Matrix, combination: Matrix, squares: Vector) -> None:
    load, store, filled = kernels.registers.load, kernels.registers.store, kernels.registers.filled
    size, zero = combination.shape[1], filled(0.0)
    total = zero
    for i in range(0, TILE_ROWS, LANES):
        high = low = zero
        for j in range(size):
            a, b = filled(combination[0, j]), filled(combination[1, j])
            high, low = _add_product(high, low, load(tile[j], i), a, b)
        value, rest = _add_pair(high, zero, low, zero)
        high, low = _add_product(zero, zero, load(tile[size], i), value, rest)
        store(high, tile[size + 1], i)
        store(low, tile[size + 2], i)
        total = total + value * high
    store(load(squares, 0) + total, squares, 0)


@kernel()
def _add_products(tile: Matrix, sums: Matrix) -> None:
    load, store = kernels.registers.load, kernels.registers.store
    upper, lower = tile[len(sums) + 1], tile[len(sums) + 2]
    for j in range(len(sums)):
        high = low = kernels.registers.filled(0.0)
        for i in range(0, TILE_ROWS, LANES):
            high, low = _add_product(high, low, load(tile[j], i), load(upper, i), load(lower, i))
        high, low = _add_pair(load(sums[j], 0), load(sums[j], LANES), high, low)
        store(high, sums[j], 0)
        store(low, sums[j], LANES)


@kernel()
def _collect(pairs: Vector) -> None:
    """Add the lanes' pairs into the first, whose high part is then the float nearest their sum."""
    high = low = 0.0
    for lane in range(LANES):
        high, low = _add_pair(high, low, pairs[lane], pairs[LANES + lane])
    pairs[0], pairs[LANES] = _add_pair(high, 0.0, low, 0.0)


@_inlined
def _add_product(high: Any, low: Any, x: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """(high + low) + x (a + b), with the product's rounding error kept in `low`."""
    product = x * a
    excess = kernels.registers.fused(x, a, kernels.registers.filled(-0.0) - product)
    return _add_pair(high, low, product, kernels.registers.add_product(excess, x, b))


@_inlined
def _add_pair(high: Any, low: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """(high + low) + (a + b), with the sum's rounding error kept in `low`."""
    total = high + a
    share = total - high
    return total, low + (((high - (total - share)) + (a - share)) + b)
