"""Each column's mean and variance, brought up to date with more rows in one read of them."""

from typing import Any

import numpy as np

from comoment.kernels.kernel import kernel
from comoment.shapes import EPSILON, Matrix, Vector


@kernel(fastmath={"contract"})
def absorb_dense(X: Matrix, weights: Vector, past: float, totals: Matrix) -> float:
    """`totals` holds the means and variances of rows that weighed `past`, then three rows of zeros.

    Returns the new weight. The third and fourth rows are left as Σw·gap and Σw·gap², where a gap
    runs from the old mean.
    """
    mean, sums, squares, added = totals[0], totals[2], totals[3], 0.0
    for i in range(len(X)):
        weight = weights[i]
        added += weight
        for j in range(X.shape[1]):
            gap = X[i, j] - mean[j]
            sums[j] += weight * gap
            squares[j] += weight * gap * gap
    return _merge(totals, past, added)


@kernel()
def absorb_sparse(X: Any, weights: Vector, past: float, totals: Matrix) -> float:
    """The same for CSR arrays. Weights add up in one order, so a full column has no zeros left."""
    (starts, columns, values), added = X, 0.0
    mean, sums, squares, stored = totals[0], totals[2], totals[3], totals[4]
    for i in range(len(weights)):
        weight = weights[i]
        added += weight
        for k in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            j = np.uintp(columns[k])
            gap = values[k] - mean[j]
            sums[j] += weight * gap
            squares[j] += weight * gap * gap
            stored[j] += weight
    for column in range(len(mean)):
        at_zero = (added - stored[column]) * mean[column]
        sums[column] -= at_zero
        squares[column] += at_zero * mean[column]
    return _merge(totals, past, added)


@kernel()
def _merge(totals: Matrix, past: float, added: float) -> float:
    mean, variance, sums, squares = totals[0], totals[1], totals[2], totals[3]
    share = 1 / (past + added)
    for j in range(len(mean)):
        shift = sums[j] * share
        spread = (past * variance[j] + squares[j]) * share - shift * shift
        mean[j] += shift
        # A column that varies only in its last digit is constant.
        variance[j] = spread if spread > (2 * EPSILON * mean[j]) ** 2 else 0.0
    return past + added
