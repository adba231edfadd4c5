"""Products of a dense XᵀWX with a register's width of vectors at a time, in one read of X."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.shapes import Matrix, Vector

# The rows read together. Each takes two registers, so they fill half of those there are.
STREAMS = LANES


def normal_rows(X: Matrix, weights: Vector, block: Matrix, shift: Vector) -> tuple[Matrix, Vector]:
    """TX and the sums of T's rows, for T = weights · (block Xᵀ − shift).

    X is row-major, float64 or float32, with at least STREAMS rows.
    """
    product, sums = np.empty(block.shape), np.empty(len(block))
    for first in range(0, len(block), LANES):
        at, count = slice(first, first + LANES), min(LANES, len(block) - first)
        (vectors, result), (shifts, totals) = (
            aligned_zeros(2, X.shape[1], LANES),
            np.zeros((2, LANES)),
        )
        vectors[:, :count], shifts[:count] = block[at].T, shift[at]
        _sweep(X, weights, vectors, result, np.zeros((STREAMS, LANES)), shifts, totals)
        product[at], sums[at] = result.T[:count], totals[:count]
    return product, sums


@kernel()
def _sweep(
    X: Matrix,
    weights: Vector,
    vectors: Matrix,
    result: Matrix,
    scores: Matrix,
    shifts: Vector,
    sums: Vector,
) -> None:
    """Score the next rows while the last ones, still in cache, are added: memory never waits."""
    old = 0
    for start in range(0, len(X) + STREAMS, STREAMS):
        new = min(start, len(X) - STREAMS)  # The last rows overlap those before, which weigh zero.
        kernels.intrinsics.score_and_add(X, new, old, vectors, scores, result)
        old = new
        for stream in range(STREAMS):
            weight = weights[new + stream] if new + stream >= start else 0.0
            for lane in range(LANES):
                scores[stream, lane] = (scores[stream, lane] - shifts[lane]) * weight
                sums[lane] += scores[stream, lane]
