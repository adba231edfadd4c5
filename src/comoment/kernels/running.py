"""Each column's mean and variance, brought up to date with more rows in one read of them.

`totals` has a column for each of [X, y]. It comes with the means and variances of rows that
weighed `past`, and zeros elsewhere. Each kernel returns the new weight.
"""

from typing import Any

import numpy as np

from comoment.kernels.kernel import kernel
from comoment.shapes import EPSILON, Matrix, Vector

# SUMS and SQUARES are Σw·gap and Σw·gap², where a gap runs from the old mean.
TOTALS = 5
MEAN, VARIANCE, SUMS, SQUARES, STORED = range(TOTALS)


@kernel(fastmath={"contract"})
def absorb_dense(X: Matrix, y: Matrix, weights: Vector, past: float, totals: Matrix) -> float:
    for i in range(len(X)):
        weight = weights[i]
        for j in range(X.shape[1]):
            _add(totals, j, X[i, j], weight)
    return _merge(totals, past, _add_targets(y, weights, totals))


@kernel()
def absorb_sparse(X: Any, y: Matrix, weights: Vector, past: float, totals: Matrix) -> float:
    """X is three CSR arrays. Weights add up in one order, so a full column has no zeros left."""
    (starts, columns, values), added = X, _add_targets(y, weights, totals)
    for i in range(len(weights)):
        weight = weights[i]
        for k in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            j = np.uintp(columns[k])
            _add(totals, j, values[k], weight)
            totals[STORED, j] += weight
    for column in range(totals.shape[1] - 1):
        _add(totals, column, 0.0, added - totals[STORED, column])
    return _merge(totals, past, added)


@kernel(forceinline=True)
def _add(totals: Matrix, j: Any, value: float, weight: float) -> None:
    gap = value - totals[MEAN, j]
    totals[SUMS, j] += weight * gap
    totals[SQUARES, j] += weight * gap * gap


@kernel()
def _add_targets(y: Matrix, weights: Vector, totals: Matrix) -> float:
    added = 0.0
    for i in range(len(y)):
        _add(totals, totals.shape[1] - 1, y[i, 0], weights[i])
        added += weights[i]
    return added


@kernel()
def _merge(totals: Matrix, past: float, added: float) -> float:
    share = 1 / (past + added)
    for j in range(totals.shape[1]):
        shift = totals[SUMS, j] * share
        spread = (past * totals[VARIANCE, j] + totals[SQUARES, j]) * share - shift * shift
        totals[MEAN, j] += shift
        # A column that varies only in its last digit is constant.
        totals[VARIANCE, j] = spread if spread > (2 * EPSILON * totals[MEAN, j]) ** 2 else 0.0
    return past + added
