"""The pass for a dense table in which most columns seldom depart from one value.

That is so of indicators and counts, standardised or not. Only the departures are multiplied, with
each other and with a tile of the columns that vary throughout.
"""

import functools
import operator

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.kernels.products import Products, Run, add_tile, finished, scale_rows, shift_columns
from comoment.shapes import Indices, Mask, Matrix, Vector

WORD, _TILE_ROWS = 64, 256
_AHEAD = 4096  # In bytes.
# Adding one number many times rounds the same way each time, so so many rows are summed apart.
_RUN_ROWS = 4096

# Each row of a tile has a count, and so many ascending columns with their departures.
Lists = tuple[Indices, Indices, Matrix]


def departed_products(
    X: Matrix, y: Matrix, roots: Vector, origin: Vector, rare: Mask, parts: list[slice], run: Run
) -> Products:
    """As `centred_products`, for contiguous rows or columns. `rare` ones keep to their origin."""
    (n, d), size = X.shape, len(origin)
    varied, run_tiles = np.flatnonzero(~rare), max(_RUN_ROWS, 4 * d) // _TILE_ROWS
    tiled = np.append(varied, np.arange(d, size + 1))  # With y and the ones.
    width = (len(tiled) + LANES - 1) // LANES * LANES
    usual = np.where(rare, origin[:d], 0.0).astype(X.dtype)
    words = np.packbits(np.append(rare, np.zeros(-d % WORD, bool)), bitorder="little").view("<u8")

    def add_part(part: int) -> tuple[Matrix, ...]:
        at, among_tiled = parts[part], aligned_zeros(width, width)
        tile, own = aligned_zeros(width // LANES, _TILE_ROWS + 1, LANES), np.zeros((3, width))
        own[0, : len(tiled) - 1], own[1], own[2] = origin[tiled[:-1]], np.inf, -np.inf
        # An odd width keeps the rows off each other's cache sets.
        cells = np.empty((_TILE_ROWS, d | 1), np.int32), np.empty((_TILE_ROWS, d | 1))
        lists = np.empty(_TILE_ROWS, np.intp), *cells
        found = np.tile([0, np.inf, -np.inf], (d, 1))
        sums = np.zeros((size + 1, size + 1)), np.zeros((d, width))
        several = at.stop - at.start > run_tiles * _TILE_ROWS
        latest = (np.zeros((d, d)), np.zeros((d, width))) if several else sums
        dense, departed = (varied, tile, own, among_tiled), (usual, words, found, lists)
        _add_rows(X[at], y[at], roots[at], *dense, *departed, sums, latest, run_tiles * several)
        return *sums, among_tiled, own, found

    *sums, owns, founds = zip(*run(add_part, range(len(parts))), strict=True)
    products, cross, among_tiled = (functools.reduce(operator.iadd, each) for each in sums)
    products[:d, tiled] = cross = cross[:, : len(tiled)]
    products[tiled, :d] = cross.T
    products[np.ix_(tiled, tiled)] = among_tiled[: len(tiled), : len(tiled)]

    at_origin, bounds = sum(found[:, 0] for found in founds) < n, np.empty((3, size))
    for row, extreme in (1, np.minimum), (2, np.maximum):
        departed = extreme.reduce([found[:, row] for found in founds])
        bounds[row, :d] = np.where(at_origin, extreme(departed, origin[:d]), departed)
        bounds[row, tiled[:-1]] = extreme.reduce([own[row, : len(tiled) - 1] for own in owns])
    return finished(products, bounds, size)


@kernel(fastmath={"contract"})
def _add_rows(
    X: Matrix,
    y: Matrix,
    roots: Vector,
    varied: Indices,
    tile: Matrix,
    bounds: Matrix,
    among_tiled: Matrix,
    usual: Vector,
    rare: Indices,
    found: Matrix,
    lists: Lists,
    sums: tuple[Matrix, Matrix],
    latest: tuple[Matrix, Matrix],
    run_tiles: int,
) -> None:
    """`rare` has a bit for each column, and `found` its departures' count, least and greatest.

    Their products with each other and with the tile go to `latest`, and on to `sums` after each
    run. With no runs, the two are the same.
    """
    (counts, columns, values), (among_rare, cross) = lists, latest
    ones, n_tiles = len(varied) + y.shape[1], (len(X) + _TILE_ROWS - 1) // _TILE_ROWS
    for index in range(n_tiles):
        start = index * _TILE_ROWS
        count = min(_TILE_ROWS, len(X) - start)
        _list_departures(X[start : start + count], usual, rare, found, lists)
        for place in range(len(varied)):
            source = X[:, varied[place] : varied[place] + 1]
            shift_columns(tile, source, bounds, start, count, place)
        shift_columns(tile, y, bounds, start, count, len(varied))
        for row in range(count):
            tile[ones // LANES, row, ones % LANES] = 1.0
        if len(roots):
            scale_rows(tile, roots[:0], roots[start : start + count])
        add_tile(among_tiled, tile, (0, 0, ones + 1), count, (0, 0), (0, 1))
        for row in range(count):
            root, stop = roots[start + row] if len(roots) else 1.0, np.uintp(counts[row])
            own_columns, own_values = columns[row], values[row]
            for first in range(stop):
                column, value = np.uintp(own_columns[first]), own_values[first] * root
                for panel in range(len(tile)):
                    kernels.intrinsics.add_multiple(cross, column, value, tile, panel, row)
                target, weighted = among_rare[column], value * root
                for second in range(first, stop):
                    target[np.uintp(own_columns[second])] += weighted * own_values[second]
        if run_tiles and ((index + 1) % run_tiles == 0 or index + 1 == n_tiles):
            for j in range(len(cross)):
                _move(among_rare[j, j:], sums[0][j, j:])
                _move(cross[j], sums[1][j])


@kernel()
def _move(source: Vector, target: Vector) -> None:
    for at in range(len(source)):
        target[at] += source[at]
        source[at] = 0.0


@kernel()
def _list_departures(X: Matrix, usual: Vector, rare: Indices, found: Matrix, lists: Lists) -> None:
    """A run of cells is compared at once, and leaves a bit for each that differs."""
    (n_rows, n_columns), one = X.shape, np.uint64(1)
    for row in range(n_rows):
        lists[0][row] = 0
    if X.strides[1] == X.itemsize:
        for row in range(n_rows):
            for word in range(len(rare)):
                first = word * WORD
                bits = kernels.intrinsics.differing(X, row, first, n_columns - first, usual, _AHEAD)
                bits &= rare[word]
                while bits:
                    _append(
                        X, row, first + kernels.intrinsics.lowest_bit(bits), usual, found, lists
                    )
                    bits &= bits - one
        return
    ahead = 2 * X.strides[1]
    for column in range(n_columns):
        if rare[column // WORD] >> np.uint64(column % WORD) & one:
            for word in range((n_rows + WORD - 1) // WORD):
                top, level = word * WORD, usual[column]
                bits = kernels.intrinsics.differing(X, top, column, n_rows - top, level, ahead)
                while bits:
                    _append(
                        X, top + kernels.intrinsics.lowest_bit(bits), column, usual, found, lists
                    )
                    bits &= bits - one


@kernel(inline="always")
def _append(
    X: Matrix,
    row: int,
    column: int,
    usual: Vector,
    found: Matrix,
    lists: Lists,
) -> None:
    (counts, columns, values), i, j = lists, np.uintp(row), np.uintp(column)
    value, place = np.float64(X[i, j]), np.uintp(counts[i])
    columns[i, place], values[i, place] = column, value - np.float64(usual[j])
    counts[i] += 1
    found[j, 0] += 1
    found[j, 1], found[j, 2] = min(found[j, 1], value), max(found[j, 2], value)
