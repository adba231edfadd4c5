"""The second pass for ill-conditioned tables: products with the rows' weak directions.

Each row is turned before anything is squared, so a weak direction's products have rounding errors
of its own size, where those in the co-moments are the size of the strongest.
"""

from dataclasses import dataclass

import numpy as np

from comoment.shapes import Matrix, Vector
from comoment.sources.rows import ArrayRows

_PIECE_CELLS = 1 << 16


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
        for piece in part.pieces(_PIECE_CELLS, least_rows=1024):
            total = total + self.of_centred(piece.centred(self.origin, self.offset))
        return total

    def of_centred(self, columns: Matrix) -> Matrix:
        turned = self.directions.T @ columns[:, : len(self.directions)].T
        return np.concatenate([turned @ columns, turned @ turned.T], axis=1)
