"""Least squares, ridge and PCA of a short table, in mpmath."""

import mpmath
import numpy as np


def floats(matrix):
    return np.array(matrix.tolist(), dtype=float)


class Exact:
    """From the eigenvectors of the rows' inner products, in 120 digits."""

    @mpmath.workdps(120)
    def __init__(self, X, y, alpha):
        n = len(X)
        centring = mpmath.eye(n) - mpmath.ones(n) / n
        A, b = centring * mpmath.matrix(X.tolist()), centring * mpmath.matrix(y.tolist())
        values, vectors = mpmath.eigsy(A * A.T)
        real = [i for i in reversed(range(n)) if values[i] > 1e-60]
        left = mpmath.matrix([[vectors[row, i] for i in real] for row in range(n)])
        values, along = [values[i] for i in real], A.T * left

        def fit(penalty):
            return along * (mpmath.diag([1 / (v + penalty) for v in values]) * (left.T * b))

        unfitted = centring - left * mpmath.diag([v / (v + alpha) for v in values]) * left.T
        residuals = unfitted * b
        self.error = float(sum((residuals[i] / unfitted[i, i]) ** 2 for i in range(n)) / n)
        self.shortest, self.ridge = floats(fit(0)).ravel(), floats(fit(alpha)).ravel()
        self.singular = np.array([float(mpmath.sqrt(v)) for v in values])
        self.axes = floats(along).T / self.singular[:, None]
