"""The second pass for ill-conditioned tables: products with the rows' weak directions.

Each row is turned before anything is squared, so a weak direction's products have rounding errors
of its own size, where those in the co-moments are the size of the strongest.
"""

from dataclasses import dataclass

import numpy as np

from comoment.kernels.worth import CACHED_DIRECTIONS, worth_compiling
from comoment.runtime.device_array import DeviceArray
from comoment.shapes import Matrix, Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.kernel_input import kernel_table
from comoment.summary.operators import is_mostly_zeros, sparse_about

_PIECE_CELLS, _COMPILED_CELLS = 1 << 16, 1 << 20


@dataclass(frozen=True)
class ProductsAlong:
    """Zᵀ[X, y, Z] for Z = X @ directions, with the columns less `origin` and `offset`.

    Call it on each part of the rows, and add the results.
    """

    directions: Matrix
    origin: Vector
    offset: Vector

    def __call__(self, part: ArrayRows) -> Matrix:
        total = self.of_centred(np.zeros((0, len(self.origin))))
        if is_mostly_zeros(part):
            step = _COMPILED_CELLS // max(1, self.directions.shape[1])
            return sum(map(self._by_entries, part.pieces(0, least_rows=step)), total)
        work = len(part) * part.n_columns * (2 + self.directions.shape[1] // 8)
        cached = self.directions.size <= CACHED_DIRECTIONS
        if cached and worth_compiling(work) and not isinstance(part.X, DeviceArray):
            return sum(map(self._by_kernel, part.pieces(_COMPILED_CELLS, least_rows=1024)), total)
        for piece in part.pieces(_PIECE_CELLS, least_rows=max(256, 2 * self.directions.shape[1])):
            total = total + self.of_centred(piece.centred(self.origin, self.offset))
        return total

    def of_centred(self, columns: Matrix) -> Matrix:
        turned = self.directions.T @ columns[:, : len(self.directions)].T
        return np.concatenate([turned @ columns, turned @ turned.T], axis=1)

    def _by_entries(self, piece: ArrayRows) -> Matrix:
        d = piece.n_features
        table = sparse_about(piece, self.origin[:d], self.offset[:d])
        y = ((piece.y - self.origin[d:]) - self.offset[d:]) * table.root_weights[:, None]
        turned, of_y = table.times(self.directions[:d]), self.directions[d:]
        if of_y.size:
            turned += y @ of_y
        return np.hstack([table.transposed_times(turned).T, turned.T @ y, turned.T @ turned])

    def _by_kernel(self, piece: ArrayRows) -> Matrix:
        from comoment.kernels.products import turned_products

        # The kernel subtracts the origin, and its column of ones takes off the offset.
        (used, k), size = self.directions.shape, len(self.origin)
        turn = np.zeros((size + 1, k))
        turn[:used], turn[size] = self.directions, -self.offset[:used] @ self.directions
        found = turned_products(*kernel_table(piece), self.origin, turn)
        found[:, :size] -= found[:, size, None] * self.offset
        return np.delete(found, size, axis=1)
