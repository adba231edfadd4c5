"""A whole symmetric matrix from its upper triangle, in the same memory."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES
from comoment.shapes import Matrix, Vector


def mirrored(upper: Matrix, size: int, excess: Vector | None = None) -> Matrix:
    """The symmetric matrix from `size` rows of `upper`, less excess · excessᵀ. Reuses `upper`."""
    upper = np.ascontiguousarray(upper)
    whole = upper.reshape(-1)[: size * size].reshape(size, size)
    _fill(upper, np.zeros(size) if excess is None else excess, whole, np.empty(size))
    return whole


@kernel()
def _fill(upper: Matrix, excess: Vector, whole: Matrix, spare: Vector) -> None:
    """A row of `whole` ends no later than that of `upper`, so no later one is overwritten."""
    size = len(excess)
    for top in range(0, size, LANES):
        bottom = min(top + LANES, size)
        for i in range(top, bottom):
            source, target, others, own = upper[i, i:], whole[i, i:], excess[i:], excess[i]
            for j in range(size - i):  # A loop whose ends overlap would not be vectorised.
                spare[j] = source[j] - own * others[j]
            for j in range(size - i):
                target[j] = spare[j]
        turned = top if top + LANES <= size else 0
        for left in range(0, turned, LANES):
            kernels.intrinsics.copy_square(whole, left, whole, left, top)
        for i in range(top, bottom):
            for j in range(turned, i):
                whole[i, j] = whole[j, i]
