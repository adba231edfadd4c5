"""Products with XᵀWX, or with a symmetric matrix in tiles, that read each number once.

The vectors lie side by side, as many as fill a register.
"""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.products import LANES, aligned_zeros
from comoment.shapes import Indices, Matrix, Vector

# The rows read together. Each takes two registers, so they fill half of those there are.
STREAMS = LANES


def normal_rows(X: Matrix, weights: Vector, block: Matrix, shift: Vector) -> tuple[Matrix, Vector]:
    """TX and the sums of T's rows, for T = weights · (block Xᵀ − shift).

    X is row-major float64, with at least STREAMS rows.
    """
    vectors, result, scores = _in_lanes(block, X.shape[1])
    totals = np.zeros((2, len(vectors), LANES))
    totals[0].flat[: len(block)] = shift
    for group, (shifts, sums) in enumerate(totals.swapaxes(0, 1)):
        _sweep(X, weights, vectors[group], result[group], scores, shifts, sums)
    return _as_rows(result, block), totals[1].ravel()[: len(block)]


def symmetric_rows(tiles: Matrix, corners: Indices, block: Matrix) -> Matrix:
    """block K, for the square tiles of K that `corners` lists, each with its mirror image.

    Its rows hold a tile's index, first row, first column and number of rows. Spare cells are zero.
    """
    vectors, result, scores = _in_lanes(block, block.shape[1] + tiles.shape[1])
    for group in range(len(vectors)):
        _add_tiles(tiles, corners, vectors[group], result[group], scores)
    return _as_rows(result, block)


def _in_lanes(block: Matrix, length: int) -> tuple[Matrix, Matrix, Matrix]:
    """The vectors as [group, entry, lane], zeros of that shape, and zeros for a run's scores."""
    vectors, result = aligned_zeros(2, -(-len(block) // LANES), length, LANES)
    for group, first in zip(vectors, range(0, len(block), LANES), strict=True):
        group[: block.shape[1], : len(block) - first] = block[first : first + LANES].T
    return vectors, result, np.zeros((STREAMS, LANES))


def _as_rows(result: Matrix, block: Matrix) -> Matrix:
    return result.swapaxes(1, 2).reshape(-1, result.shape[1])[: len(block), : block.shape[1]]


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


@kernel()
def _add_tiles(
    tiles: Matrix, corners: Indices, vectors: Matrix, result: Matrix, scores: Matrix
) -> None:
    for place in range(len(corners)):
        index, top, left, n_rows = corners[place]
        tile, across, mirrored = tiles[index], vectors[left:], result[left:]
        for start in range(0, n_rows, STREAMS):
            own, sums = vectors[top + start :], result[top + start :]
            for stream in range(STREAMS):
                for lane in range(LANES):
                    scores[stream, lane] = own[stream, lane] * (top != left)
            kernels.intrinsics.score_and_add(tile, start, start, across, scores, mirrored)
            for stream in range(STREAMS):
                for lane in range(LANES):
                    sums[stream, lane] += scores[stream, lane]
