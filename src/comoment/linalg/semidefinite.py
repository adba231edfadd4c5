"""The pseudo-inverse of a matrix with a few null directions, from a Cholesky factor."""

import numpy as np

from comoment.linalg.cholesky import Cholesky, largest_eigenvalue
from comoment.shapes import EPSILON, Matrix

_FIRST_PROBES = 12
# Two solves leave a null direction its length, and under this much of one that is plainly real.
_SURVIVING = 1e-4


class Semidefinite:
    """It overwrites `matrix`. Raises LinAlgError if a quarter of its directions are null.

    The factor is that of the matrix plus a shift the size of its rounding, so solving magnifies
    the null directions alone. `null` is orthonormal, and holds any that are nearly null too.
    """

    def __init__(self, matrix: Matrix) -> None:
        self._size = size = len(matrix)
        self._factor = factor = Cholesky(matrix, shift=8 * EPSILON * size**0.5)
        self.largest, self.shift, count = factor.largest, factor.shift, _FIRST_PROBES
        while True:
            probes = np.random.default_rng(0).standard_normal((size, count))
            magnified = factor.solve(factor.solve(probes)) * self.shift**2
            vectors, lengths, _ = np.linalg.svd(magnified, full_matrices=False)
            self.null = vectors[:, lengths > _SURVIVING]
            if self.null.shape[1] < count:
                return
            if (count := min(4 * count, size // 4)) <= self.null.shape[1]:
                raise np.linalg.LinAlgError("too many directions are null")

    def solve(self, right: Matrix) -> Matrix:
        found = self._shifted_solve(right)
        return found + self.shift * self._shifted_solve(found)

    def condition_number(self) -> float:
        """Outside the null space: an estimate from below, usually within a factor of two."""
        return self.largest * largest_eigenvalue(self._shifted_solve, self._size)

    def _shifted_solve(self, right: Matrix) -> Matrix:
        found = self._factor.solve(right - self.null @ (self.null.T @ right))
        return found - self.null @ (self.null.T @ found)
