"""A matrix product with each row, whose conversion, centring and finishing share one read."""

from typing import Any

import numpy as np

from comoment import kernels
from comoment.kernels.column_tile import TILE_ROWS, column_tile, load_columns
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES
from comoment.shapes import Matrix, Vector

# Four registers of rows by three results: twelve sums, which leave room for AVX2's operands.
_ROWS, _RESULTS = 4 * LANES, 3
_DEPTH = 96  # So many columns of those rows stay in the nearest cache.
_TILE_CELLS = 1 << 15
_inlined = kernel(forceinline=True)
# What to subtract from each column, and then multiply it by. An empty vector changes nothing.
_Scaling = tuple[Vector, Vector]


def map_rows(
    X: Matrix, part: slice, centre: Vector, directions: Matrix, levels: Vector, out: Matrix
) -> bool:
    """Fill a part of out = directions @ (X − centre)ᵀ + levels. False unless that was finite."""
    return (
        _map(X, (part.start, part.stop), centre, directions, levels, *_tiles(directions), out) == 0
    )


def measure_rows(
    X: Matrix, part: slice, scaling: _Scaling, directions: Matrix, factors: Vector, out: Matrix
) -> None:
    """For a scaled row c and s = directions @ c, the first row of `out` takes ‖factors · s‖².

    A second row, if there is one, takes ‖c − directionsᵀ s‖².
    """
    back = np.negative(directions.T[: X.shape[1] * (len(out) - 1)], order="C")
    _measure(
        X, (part.start, part.stop), scaling, directions, back, factors, *_tiles(directions), out
    )


def _tiles(directions: Matrix) -> tuple[Matrix, Matrix]:
    k, d = directions.shape
    n_rows = min(max(_TILE_CELLS // (d + k) // _ROWS, 1) * _ROWS, TILE_ROWS)
    return column_tile(d, n_rows), column_tile(k, n_rows)


@kernel()
def _map(
    X: Matrix,
    part: tuple[int, int],
    centre: Vector,
    directions: Matrix,
    levels: Vector,
    tile: Matrix,
    scores: Matrix,
    out: Matrix,
) -> float:
    n_rows, faults = tile.shape[1] - LANES, 0
    for start in range(part[0], part[1], n_rows):
        count = min(n_rows, part[1] - start)
        _load(tile, X, start, count, (centre, centre[:0]))
        _multiply(scores, directions, tile, False)
        for k in range(len(directions)):
            found, level, target = scores[k], levels[k], out[k, start:]
            for i in range(count):
                faults += not abs(found[i]) < np.inf
                target[i] = found[i] + level
    return float(faults)


@kernel()
def _measure(
    X: Matrix,
    part: tuple[int, int],
    scaling: _Scaling,
    directions: Matrix,
    back: Matrix,
    factors: Vector,
    tile: Matrix,
    scores: Matrix,
    out: Matrix,
) -> None:
    n_rows = tile.shape[1] - LANES
    for start in range(part[0], part[1], n_rows):
        stop = min(start + n_rows, part[1])
        _load(tile, X, start, stop - start, scaling)
        _multiply(scores, directions, tile, False)
        if len(back):
            _multiply(tile, back, scores, True)
            _sum_squares(tile, len(back), factors[:0], out[1, start:stop])
        _sum_squares(scores, len(directions), factors, out[0, start:stop])


@kernel()
def _load(tile: Matrix, X: Matrix, start: int, count: int, scaling: _Scaling) -> None:
    load_columns(tile, X, start, count)
    centre, factors = scaling
    for j in range(len(centre)):
        column, shift, factor = tile[j], kernels.registers.filled(centre[j]), _factor(factors, j)
        for i in range(0, len(column) - LANES, LANES):
            kernels.registers.store((kernels.registers.load(column, i) - shift) * factor, column, i)


@kernel()
def _multiply(out: Matrix, matrix: Matrix, tile: Matrix, adding: bool) -> None:
    """out = matrix @ tile, or out plus that. The next two rows of `out` may be overwritten."""
    (height, width), zero = matrix.shape, kernels.registers.filled(0.0)
    for i in range(0, tile.shape[1] - LANES, _ROWS):
        for first in range(0, width, _DEPTH):
            for k in range(0, height, _RESULTS):
                a = b = c = zero, zero, zero, zero
                if first or adding:
                    a, b, c = _read(out[k], i), _read(out[k + 1], i), _read(out[k + 2], i)
                u, v, w = matrix[k], matrix[min(k + 1, height - 1)], matrix[min(k + 2, height - 1)]
                for j in range(np.uintp(first), np.uintp(min(first + _DEPTH, width))):
                    cells = _read(tile[j], i)
                    a, b, c = _plus(a, cells, u[j]), _plus(b, cells, v[j]), _plus(c, cells, w[j])
                _write(a, out[k], i)
                _write(b, out[k + 1], i)
                _write(c, out[k + 2], i)


@kernel()
def _sum_squares(tile: Matrix, height: int, factors: Vector, out: Vector) -> None:
    """Of the tile's first rows, each times its factor. The next row is overwritten."""
    add, zero = kernels.registers.add_product, kernels.registers.filled(0.0)
    for i in range(0, len(out), _ROWS):
        a = b = c = d = zero
        for j in range(height):
            cells, factor = _read(tile[j], i), _factor(factors, j)
            p, q, r, s = cells[0] * factor, cells[1] * factor, cells[2] * factor, cells[3] * factor
            a, b, c, d = add(a, p, p), add(b, q, q), add(c, r, r), add(d, s, s)
        _write((a, b, c, d), tile[height], i)
    for i in range(len(out)):
        out[i] = tile[height, i]


@_inlined
def _factor(factors: Vector, j: int) -> Any:
    return kernels.registers.filled(factors[j] if len(factors) else 1.0)


@_inlined
def _read(vector: Vector, at: int) -> tuple[Any, Any, Any, Any]:
    load = kernels.registers.load
    return (
        load(vector, at),
        load(vector, at + LANES),
        load(vector, at + 2 * LANES),
        load(vector, at + 3 * LANES),
    )


@_inlined
def _write(cells: Any, vector: Vector, at: int) -> None:
    kernels.registers.store(cells[0], vector, at)
    kernels.registers.store(cells[1], vector, at + LANES)
    kernels.registers.store(cells[2], vector, at + 2 * LANES)
    kernels.registers.store(cells[3], vector, at + 3 * LANES)


@_inlined
def _plus(sums: Any, cells: Any, number: float) -> tuple[Any, Any, Any, Any]:
    add, factor = kernels.registers.add_product, kernels.registers.filled(number)
    return (
        add(sums[0], cells[0], factor),
        add(sums[1], cells[1], factor),
        add(sums[2], cells[2], factor),
        add(sums[3], cells[3], factor),
    )
