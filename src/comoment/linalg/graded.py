"""Eigenpairs that keep their own digits when the columns behind a matrix differ greatly in size.

An eigensolver rounds every value by a share of the largest. The matrix holds more than that: each
product is rounded by a share of its own two columns. So the small values are found again, apart.
"""

from typing import NamedTuple

import numpy as np

from comoment.linalg.reflections import Reflections
from comoment.shapes import Matrix, Vector

# One decomposition gives eleven digits down to this share of its largest.
_SETTLED = 1e-5
# Diagonals that are further apart leave too much of the large directions in the small ones.
WIDEST = 1e26
# Across such a gap, so many steps of the power method leave only rounding.
_GAP, _POWER_STEPS = 1e3, 5
_WORTH_DEFLATING = 96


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


def graded_eigenpairs(matrix: Matrix, sizes: Vector, trusted: float) -> tuple[Vector, Matrix]:
    """As `regraded`, from the matrix alone, whose largest rows come first."""
    if not (count := _dominant_rows(matrix)):
        values, vectors = np.linalg.eigh(matrix)
        return regraded(matrix, sizes, values[::-1], vectors[:, ::-1], trusted)
    # A few products find their span, where a decomposition of the whole would settle no more.
    span = matrix[:, :count]
    for _ in range(_POWER_STEPS):
        span = matrix @ np.linalg.qr(span).Q
    packed, factors = np.linalg.qr(span, mode="raw")
    turn = Reflections(packed.T, factors)
    turned = turn.transposed_times(turn.transposed_times(matrix).T)
    blocks, found = np.zeros_like(matrix), []
    for at in slice(count), slice(count, None):
        values, blocks[at, at] = graded_eigenpairs(turned[at, at], sizes[at], trusted)
        found.append(values)
    return np.concatenate(found), turn.times(blocks)


def _dominant_rows(matrix: Matrix) -> int:
    """How many of the first rows have eigenvalues far above all the others'. 0 unless a few do."""
    if len(matrix) < _WORTH_DEFLATING:
        return 0
    sizes, most = matrix.diagonal(), len(matrix) // 8
    bounds = _GAP * np.cumsum(sizes[::-1])[::-1][1 : most + 1]
    if not (above := np.flatnonzero(sizes[:most] > bounds)).size:
        return 0
    count = int(above[0]) + 1
    return count * bool(np.linalg.eigvalsh(matrix[:count, :count])[0] > bounds[count - 1])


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
