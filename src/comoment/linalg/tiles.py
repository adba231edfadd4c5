"""A large symmetric matrix held as the tiles of its lower triangle: half the work and memory."""

from collections.abc import Callable

import numpy as np

from comoment.linalg.krylov import Effort
from comoment.linalg.symmetric import decomposition_time
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import allocate, beside, fetch
from comoment.runtime.threads import map_threads, thread_count
from comoment.shapes import Matrix, Vector

# A tile this size stays in a core's cache from its product to its transpose's.
_SIDE, _DEVICE_SIDE = 256, 2048
_Tile = tuple[slice, slice, Matrix]


def tiled_effort(size: int, k: int, tolerance: float) -> Effort | None:
    """How to iterate on such a matrix for k eigenpairs, or None if decomposing it is faster."""
    effort = Effort(max(4, k // 4), tolerance)
    return effort.against(decomposition_time(size, k), _product_time(size, effort), size, k)


def leading_time(size: int, k: int) -> float:
    """Roughly what k eigenpairs of such a matrix take by the better method, in nanoseconds."""
    if effort := tiled_effort(size, k, 0.0):
        return decomposition_time(size, k) * min(1, 2 * effort.usual_products(k) / effort.budget)
    return decomposition_time(size, k)


def _product_time(size: int, effort: Effort) -> float:
    return size**2 * (0.08 + 0.02 * effort.width)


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
        self._near, side = near, _DEVICE_SIDE if on_device else _SIDE
        spans = [slice(start, min(start + side, size)) for start in range(0, size, side)]
        places = [(rows, columns) for i, rows in enumerate(spans) for columns in spans[: i + 1]]
        shapes = [(rows.stop - rows.start, cols.stop - cols.start) for rows, cols in places]
        # One allocation, large enough for the system to back it with huge pages.
        memory = allocate((len(places), min(size, side) ** 2), near)
        tiles: list[_Tile] = [
            (*place, cells[: shape[0] * shape[1]].reshape(shape))
            for place, shape, cells in zip(places, shapes, memory, strict=True)
        ]
        count = 1 if on_device else min(thread_count(), max(1, len(tiles) // 4))
        self._shares = [tiles[first::count] for first in range(count)]
        map_threads(lambda share: [fill(*t) for t in share], [tiles] if serial else self._shares)

    def times(self, block: Matrix) -> Matrix:
        """block K: each row of `block` is one vector."""
        vectors = beside(block.T.copy(), self._near)

        def multiply(share: list[_Tile]) -> Matrix:
            product = np.zeros_like(vectors)
            for rows, columns, tile in share:
                product[rows] += tile @ vectors[columns]
                if rows != columns:
                    product[columns] += tile.T @ vectors[rows]
            return fetch(product)

        return np.add.reduce(map_threads(multiply, self._shares)).T

    def dense(self) -> Matrix:
        matrix = np.empty((self.size, self.size))
        for share in self._shares:
            for rows, columns, tile in share:
                matrix[columns, rows], matrix[rows, columns] = fetch((tile.T, tile))
        return matrix

    def diagonal(self) -> Vector:
        diagonal = np.empty(self.size)
        for share in self._shares:
            for rows, columns, tile in share:
                if rows == columns:
                    diagonal[rows] = fetch(tile.diagonal())
        return diagonal
