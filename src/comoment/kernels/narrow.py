"""The pass over a table of few columns, whose registers run down the columns."""

import numpy as np

from comoment import kernels
from comoment.kernels.column_tile import TILE_ROWS, column_tile, load_columns, load_ones
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.shapes import Matrix, Vector

_TOGETHER = 4  # The columns that share each load of another.


def narrow_products(
    X: Matrix, y: Matrix, root_weights: Vector, origin: Vector, directions: Matrix
) -> tuple[Matrix, Matrix]:
    """The upper triangle of ZᵀWZ, and the origin above each column's least and greatest.

    Z is C = [X − origin, y − origin, 1], and then C @ directions. If there are any of those, only
    their products are made.
    """
    size, width = len(origin), sum(directions.shape)
    sums, bounds = aligned_zeros(width, width + _TOGETHER, LANES), np.empty((3, size, LANES))
    bounds[0], bounds[1], bounds[2] = origin[:, None], np.inf, -np.inf
    _add_rows(sums, bounds, column_tile(width), X, y, root_weights[:, None], directions)
    extremes = bounds[1].min(axis=1), bounds[2].max(axis=1)
    return sums.sum(axis=2).T.copy(), np.array([origin, *extremes])


@kernel()
def _add_rows(
    sums: Matrix, bounds: Matrix, tile: Matrix, X: Matrix, y: Matrix, roots: Matrix, turn: Matrix
) -> None:
    size, n_turned = turn.shape[0] - 1, turn.shape[1]
    for start in range(0, len(X), TILE_ROWS):
        count = min(TILE_ROWS, len(X) - start)
        load_columns(tile, X, start, count)
        load_columns(tile[X.shape[1] :], y, start, count)
        if len(roots):
            load_columns(tile[size:], roots, start, count)
        else:
            load_ones(tile[size], count)
        for j in range(size):
            _shift(tile[j], count, tile[size], bounds[0, j], bounds[1, j], bounds[2, j])
        for k in range(n_turned):
            _combine(tile, turn[:, k], tile[size + 1 + k])
        for j in range(size + 1 if n_turned else 0, len(sums)):
            for first in range(0, j + 1, _TOGETHER):
                _add_products(tile[j], tile[first:], sums[j, first:])


@kernel(forceinline=True)
def _shift(
    column: Vector, count: int, roots: Vector, origin: Vector, least: Vector, greatest: Vector
) -> None:
    """A NaN may miss the bounds, but it reaches the products, where the caller looks for it."""
    load, store = kernels.registers.load, kernels.registers.store
    for i in range(count, TILE_ROWS):
        column[i] = column[0]
    shift, low, high = load(origin, 0), load(least, 0), load(greatest, 0)
    for i in range(0, TILE_ROWS, LANES):
        values = load(column, i)
        low, high = min(low, values), max(high, values)
        store((values - shift) * load(roots, i), column, i)
    store(low, least, 0)
    store(high, greatest, 0)


@kernel(forceinline=True)
def _combine(tile: Matrix, factors: Vector, target: Vector) -> None:
    load, add = kernels.registers.load, kernels.registers.add_product
    for i in range(0, TILE_ROWS, 4 * LANES):
        a = b = c = d = kernels.registers.filled(0.0)
        for j in range(len(factors)):
            column, factor = tile[j], kernels.registers.filled(factors[j])
            a, b = add(a, load(column, i), factor), add(b, load(column, i + LANES), factor)
            c = add(c, load(column, i + 2 * LANES), factor)
            d = add(d, load(column, i + 3 * LANES), factor)
        kernels.registers.store(a, target, i)
        kernels.registers.store(b, target, i + LANES)
        kernels.registers.store(c, target, i + 2 * LANES)
        kernels.registers.store(d, target, i + 3 * LANES)


@kernel(forceinline=True)
def _add_products(column: Vector, others: Matrix, sums: Matrix) -> None:
    load, store, add = (
        kernels.registers.load,
        kernels.registers.store,
        kernels.registers.add_product,
    )
    a = b = c = d = kernels.registers.filled(0.0)
    for i in range(0, TILE_ROWS, LANES):
        own = load(column, i)
        a, b = add(a, own, load(others[0], i)), add(b, own, load(others[1], i))
        c, d = add(c, own, load(others[2], i)), add(d, own, load(others[3], i))
    store(load(sums[0], 0) + a, sums[0], 0)
    store(load(sums[1], 0) + b, sums[1], 0)
    store(load(sums[2], 0) + c, sums[2], 0)
    store(load(sums[3], 0) + d, sums[3], 0)
