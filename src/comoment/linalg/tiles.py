"""A large symmetric matrix held as the tiles of its lower triangle: half the work and memory."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from comoment.kernels.worth import worth_compiling
from comoment.linalg.krylov import Effort
from comoment.linalg.symmetric import decomposition_time
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import allocate, beside, fetch
from comoment.runtime.threads import map_threads, thread_count
from comoment.shapes import Matrix, Vector

# A tile this size stays in a core's cache from its product to its transpose's.
_SIDE, _DEVICE_SIDE = 256, 4000
# Up to this size, BLAS multiplies the whole matrix faster than the kernel does half of it.
_LARGEST_WHOLE, _LARGEST_UNCOPIED = 500, 700
_LARGEST_CACHED = 2500
_CELLS_WORTH_A_THREAD = 1 << 21
_Tile = tuple[slice, slice, Matrix]


def tiled_effort(size: int, k: int, effort: Effort) -> Effort | None:
    """How to iterate on such a matrix for k eigenpairs, or None if decomposing it is faster."""
    # Narrow blocks need the fewest vectors. Wider ones pay once the matrix outgrows the cache.
    narrow = k < (8 if size < _LARGEST_CACHED else 4)
    effort = replace(effort, width=2 if narrow else 4 * (1 + k // 64))
    return effort.against(decomposition_time(size, k), _product_time(size, effort), size, k)


def leading_time(size: int, k: int) -> float:
    """Roughly what k eigenpairs of such a matrix take by the better method, in nanoseconds."""
    if effort := tiled_effort(size, k, Effort()):
        return decomposition_time(size, k) * min(1.0, effort.usual_products(k) / effort.budget)
    return decomposition_time(size, k)


def formed_operator(matrix: Matrix, unit: float) -> Callable[[Matrix], Matrix]:
    """Products with matrix / unit. It is copied into tiles only if a few products repay that."""
    if len(matrix) <= _LARGEST_UNCOPIED:
        return lambda block: block @ matrix / unit
    return TiledSymmetric(len(matrix), lambda i, j, out: np.divide(matrix[i, j], unit, out)).times


def _product_time(size: int, effort: Effort) -> float:
    return 3e4 * (size > _LARGEST_WHOLE) + size**2 * (0.04 + 0.02 * effort.width)


class TiledSymmetric:
    """`fill(rows, columns, out)` writes a block of the matrix. `serial` keeps it to one thread.

    If `near` is on a device, the matrix is held and multiplied there.
    """

    def __init__(
        self,
        size: int,
        fill: Callable[[slice, slice, Matrix], object],
        *,
        near: object = None,
        serial: bool = False,
    ) -> None:
        self.size = size
        on_device = isinstance(near, DeviceArray)
        self._near, side = near, size
        if size > (_DEVICE_SIDE if on_device else _LARGEST_WHOLE):
            across = math.ceil(size / (_DEVICE_SIDE if on_device else _SIDE))
            side = 8 * math.ceil(size / across / 8)
        spans = [slice(start, min(start + side, size)) for start in range(0, size, side)]
        places = [(rows, columns) for i, rows in enumerate(spans) for columns in spans[: i + 1]]
        # One allocation, large enough for the system to back it with huge pages.
        self._compiled = side < size and not on_device and worth_compiling(size**2)
        shape = len(places), side, side
        if self._compiled:
            from comoment.kernels.lanes import aligned_zeros

            self._memory = aligned_zeros(*shape)
        else:
            self._memory = allocate(shape, near)
        self._tiles: list[_Tile] = [
            (rows, columns, cells[: rows.stop - rows.start, : columns.stop - columns.start])
            for (rows, columns), cells in zip(places, self._memory, strict=True)
        ]
        corners = [(i, r.start, c.start, r.stop - r.start) for i, (r, c) in enumerate(places)]
        count = min(thread_count(), 1 + size**2 // 2 // _CELLS_WORTH_A_THREAD)
        self._shares = np.array_split(np.array(corners), count)
        if serial or on_device:
            for tile in self._tiles:
                fill(*tile)
        else:
            map_threads(lambda tile: fill(*tile), self._tiles)

    def times(self, block: Matrix) -> Matrix:
        """block K: each row of `block` is one vector."""
        if len(self._tiles) == 1:
            return fetch(block @ self._memory[0])
        if not self._compiled:
            vectors = beside(block.T.copy(), self._near)
            product = np.zeros_like(vectors)
            for rows, columns, tile in self._tiles:
                product[rows] += tile @ vectors[columns]
                if rows != columns:
                    product[columns] += tile.T @ vectors[rows]
            return fetch(product).T
        from comoment.kernels.tiles import symmetric_rows

        shares = map_threads(lambda share: symmetric_rows(self._memory, share, block), self._shares)
        return sum(shares[1:], shares[0])

    def diagonal(self) -> Vector:
        on_it = (tile for rows, columns, tile in self._tiles if rows == columns)
        return np.concatenate([fetch(tile.diagonal()) for tile in on_it])

    def dense(self) -> Matrix:
        """The whole matrix, which may share this one's memory."""
        if len(self._tiles) == 1:
            return fetch(self._memory[0])
        matrix = np.empty((self.size, self.size))
        for rows, columns, tile in self._tiles:
            matrix[columns, rows], matrix[rows, columns] = fetch((tile.T, tile))
        return matrix
