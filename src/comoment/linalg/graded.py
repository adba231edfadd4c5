"""Eigenpairs that keep their own digits when the columns behind a matrix differ greatly in size.

An eigensolver rounds every value by a share of the largest. The matrix holds more than that: each
product is rounded by a share of its own two columns. So the small values are found again, apart.
"""

from typing import NamedTuple

import numpy as np

from comoment.shapes import Matrix, Vector

# One decomposition gives eleven digits down to this share of its largest.
_SETTLED = 1e-5
# Diagonals that are further apart leave too much of the large directions in the small ones.
WIDEST = 1e26


class Parted(NamedTuple):
    """Weak directions that were found with a `trace` of the strong ones in them."""

    strong: Matrix
    weak: Matrix
    trace: Matrix
    products: Matrix  # Of the weak directions, without that trace.

    @classmethod
    def of(
        cls, values: Vector, strong: Matrix, weak: Matrix, image: Matrix, own: Matrix
    ) -> "Parted":
        """`values` are the strong ones'. For the matrix G, `image` is G weak, `own` weakᵀG weak."""
        overlap = strong.T @ image
        trace = overlap / values[:, None]
        return cls(strong, weak, trace, own - overlap.T @ trace)

    def vectors(self, turn: Matrix) -> Matrix:
        """Both kinds, where `turn` makes `products` diagonal."""
        strong, weak, trace, _ = self
        return np.hstack([strong + weak @ trace.T, (weak - strong @ trace) @ turn])


def within(sizes: Vector, factor: float) -> bool:
    """Whether no size is over `factor` times another, leaving out zeros."""
    return bool(sizes[sizes > 0].min(initial=np.inf) >= sizes.max(initial=0.0) / factor)


def own_sizes(sizes: Vector, vectors: Matrix) -> Vector:
    """What each direction's value would be if nothing cancelled. It rounds by a share of this."""
    return sizes @ np.square(vectors)


def regraded(
    matrix: Matrix, sizes: Vector, values: Vector, vectors: Matrix, trusted: float
) -> tuple[Vector, Matrix]:
    """From an eigensolver's descending pairs, as far as they exceed `trusted` times their size.

    `sizes` are the diagonal, or more where the matrix was rounded by more.
    """
    done = 0
    while values[done] > trusted * own_sizes(sizes, vectors[:, done]):
        done += int(np.count_nonzero(values[done:] > _SETTLED * values[done]))
        if done == len(values):
            break
        strong, weak = vectors[:, :done], np.ascontiguousarray(vectors[:, done:])
        image = matrix @ weak
        parted = Parted.of(values[:done], strong, weak, image, weak.T @ image)
        found, turn = np.linalg.eigh(parted.products)
        values = np.append(values[:done], np.minimum(found[::-1], values[done - 1]))
        vectors = parted.vectors(np.ascontiguousarray(turn[:, ::-1]))
    return values, vectors
