"""The pass's inner loop: shift rows into a tile that stays in cache, and add up its products.

A tile is cut into panels, each one vector register wide: `tile[panel, row, lane]`.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.kernels.mirror import mirrored
from comoment.kernels.narrow import narrow_products
from comoment.shapes import Matrix, Vector

# Twelve sums, three operands and one broadcast fill the sixteen registers of AVX2.
BLOCK_COLUMNS, BLOCK_PANELS = 4, 3
TURNED_ROWS = 8
# Up to these widths, a row leaves so many of a panel's lanes idle that columns are faster.
_NARROW, _NARROW_TURNED = LANES // 2 + 1, LANES + 2
_NO_TURN = np.empty((0, 0, LANES))

Run = Callable[[Callable[[int], Any], range], Iterable[Any]]
# What to subtract from each row, and then multiply it by. An empty vector changes nothing.
RowScaling = tuple[Vector, Vector]


class Products(NamedTuple):
    weight: float
    sums: Vector  # Of the weighted distances from the origin.
    comoments: Matrix
    least: Vector
    greatest: Vector


def centred_products(
    X: Matrix,
    y: Matrix,
    root_weights: Vector,
    origin: Vector,
    n_shares: int = 1,
    run: Run = map,
) -> Products:
    """The co-moments of [X, y], summed about `origin`. Empty `root_weights` are all ones.

    The products can be cut into `n_shares`, for `run` to give to threads. Each reads every row.
    """
    size, scaling = len(origin), (np.empty(0), root_weights)
    if size <= _NARROW:
        products, bounds = narrow_products(X, y, root_weights, origin, np.empty((size + 1, 0)))
    else:
        products, bounds = _upper_products(X, y, scaling, origin, n_shares, run)
    return finished(products, bounds, size)


def finished(products: Matrix, bounds: Matrix, size: int) -> Products:
    """From the upper triangle of the products about the origin, with the ones after `size`."""
    weight, sums = products[size, size], products[:size, size].copy()
    comoments = mirrored(products, size, sums * weight**-0.5)
    return Products(weight, sums, comoments, bounds[1, :size], bounds[2, :size])


def products_of_rows(X: Matrix, centre: Vector, factors: Vector, turn: Matrix | None) -> Matrix:
    """A Aᵀ, for A = turnᵀ (X − centre) · factors: the same loop, on the table on its side."""
    zeros, scaling = np.zeros(len(X)), (np.ascontiguousarray(centre), factors)
    panels = _NO_TURN if turn is None else _in_panels(turn)
    no_targets, with_rows = np.empty((X.shape[1], 0)), turn is None
    products, _ = _upper_products(X.T, no_targets, scaling, zeros, turn=panels, crossed=with_rows)
    if turn is not None:
        return mirrored(products[-len(panels) * LANES :, -len(panels) * LANES :], turn.shape[1])
    return mirrored(products, len(X))


def turned_products(
    X: Matrix, y: Matrix, root_weights: Vector, origin: Vector, directions: Matrix
) -> Matrix:
    """ZᵀW[C, Z], for C = [X − origin, y − origin, 1] and Z = C @ directions."""
    size, k = directions.shape
    if size <= _NARROW_TURNED:
        products, first = narrow_products(X, y, root_weights, origin, directions)[0], size
    else:
        turn, scaling = _in_panels(directions), (np.empty(0), root_weights)
        products, _ = _upper_products(X, y, scaling, origin, turn=turn)
        first = len(products) - len(turn) * LANES
    own = mirrored(products[first:, first:], k)
    return np.concatenate([products[:size, first : first + k].T, own], axis=1)


def _in_panels(directions: Matrix) -> Matrix:
    size, k = directions.shape
    padded = np.zeros((size, -(-k // LANES), LANES))
    padded.reshape(size, -1)[:, :k] = directions
    return padded.transpose(1, 0, 2).copy()


def _upper_products(
    X: Matrix,
    y: Matrix,
    scaling: RowScaling,
    origin: Vector,
    n_shares: int = 1,
    run: Run = map,
    turn: Matrix = _NO_TURN,
    crossed: bool = True,
) -> tuple[Matrix, Matrix]:
    """The padded products, and the origin above each column's least and greatest."""
    size = len(origin)
    n_panels = size // LANES + 1 + len(turn)
    width = n_panels * LANES
    tile_rows = 64 if size < 1500 else 128  # Longer, to reread products beyond the cache less.
    products = aligned_zeros(width, width)

    def add_share(share: int) -> Matrix:
        # One spare row keeps the panels from all landing on the same cache sets.
        tile, bounds = aligned_zeros(n_panels, tile_rows + 1, LANES), np.zeros((3, width))
        bounds[0, :size], bounds[1, :size], bounds[2, :size] = origin, np.inf, -np.inf
        _add_rows(products, bounds, tile, X, y, scaling, turn, crossed, (share, n_shares))
        return bounds

    bounds, *_ = run(add_share, range(n_shares))
    return products, bounds


@kernel()
def _add_rows(
    products: Matrix,
    bounds: Matrix,
    tile: Matrix,
    X: Matrix,
    y: Matrix,
    scaling: RowScaling,
    turn: Matrix,
    crossed: int,
    share: tuple[int, int],
) -> None:
    """Add to the upper triangle of ZᵀZ, for Z = [X − origin, y − origin, 1] with rows scaled.

    Each matrix in `turn` adds a panel of combinations of Z's columns. Only their products are made:
    with each other and, if `crossed`, with Z.
    """
    (n_rows, n_features), (levels, factors) = X.shape, scaling
    n_columns, tile_rows = n_features + y.shape[1], tile.shape[1] - 1
    by_rows, first_turned = X.strides[1] == X.itemsize, len(tile) - len(turn)
    span = 0, 0, n_columns + 1
    if len(turn):
        span = first_turned, 0 if crossed else first_turned * LANES, len(tile) * LANES
    for index in range((n_rows + tile_rows - 1) // tile_rows):
        start = index * tile_rows
        count = min(tile_rows, n_rows - start)
        for panel in range((n_features + LANES - 1) // LANES):
            kernels.intrinsics.shift_panel(tile, X, bounds, start, count, panel)
        shift_columns(tile, y, bounds, start, count, n_features)
        for row in range(count):
            tile[n_columns // LANES, row, n_columns % LANES] = 1.0
        if len(factors):
            rows = slice(start, start + count)
            scale_rows(tile[:first_turned], levels[rows], factors[rows])
        for top in range(0, count, TURNED_ROWS):
            for panel in range(len(turn)):
                kernels.intrinsics.turn_rows(tile, turn[panel], top, first_turned + panel)
        next_rows = np.intp(X.ctypes.data) + (start + count) * X.strides[0]
        ahead = next_rows, X.strides[0] * by_rows
        add_tile(products, tile, span, count, ahead, share)


@kernel()
def scale_rows(tile: Matrix, levels: Vector, factors: Vector) -> None:
    for panel in range(len(tile)):
        for row in range(len(factors)):
            level = levels[row] if len(levels) else 0.0
            kernels.intrinsics.scale_row(tile, panel, row, level, factors[row])


@kernel(fastmath={"nnan", "nsz"})
def shift_columns(
    tile: Matrix, source: Matrix, bounds: Matrix, start: int, count: int, first: int
) -> None:
    """A NaN may spoil the bounds, but it reaches the products, where the caller looks for it."""
    for column in range(source.shape[1]):
        j = first + column
        values, target = source[start : start + count, column], tile[j // LANES, :, j % LANES]
        shift, least, greatest = bounds[0, j], bounds[1, j], bounds[2, j]
        for row in range(count):
            value = np.float64(values[row])
            least, greatest = min(least, value), max(greatest, value)
            target[row] = value - shift
        bounds[1, j], bounds[2, j] = least, greatest


@kernel()
def add_tile(
    products: Matrix,
    tile: Matrix,
    span: tuple[int, int, int],
    count: int,
    next_tile: tuple[int, int],
    share: tuple[int, int],
) -> None:
    """Add one share of the upper triangle, while the next tile's rows are fetched.

    `span` is the first panel and a run of columns, and `share` is which, and out of how many.
    """
    (ahead, row_bytes), (first, start, end), n_blocks = next_tile, span, 0
    stops = range(len(tile) - share[0] * BLOCK_PANELS, first, -share[1] * BLOCK_PANELS)
    for stop in stops:
        n_blocks += (min(stop * LANES, end) - start + BLOCK_COLUMNS - 1) // BLOCK_COLUMNS
    pace = row_bytes // max(n_blocks, 1) + 1
    for stop in stops:
        for column in range(start, min(stop * LANES, end), BLOCK_COLUMNS):
            panel = max(stop - BLOCK_PANELS, column // LANES, first)
            if stop - panel == 3:
                kernels.intrinsics.add_block(products, tile, column, panel, count, ahead, pace, 3)
            elif stop - panel == 2:
                kernels.intrinsics.add_block(products, tile, column, panel, count, ahead, pace, 2)
            else:
                kernels.intrinsics.add_block(products, tile, column, panel, count, ahead, pace, 1)
            ahead += pace * count
