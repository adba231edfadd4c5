"""A Cholesky factor in NumPy alone: SciPy's is slow to import, and its threads wait on NumPy's."""

from collections.abc import Callable

import numpy as np

from comoment.shapes import Matrix

_BLOCK = 64
_POWER_STEPS = 3


class Cholesky:
    """L Lᵀ = `matrix`, which it overwrites. Raises LinAlgError unless that is positive definite.

    The diagonal blocks of L are kept as their inverses, so that solving takes only products.
    """

    def __init__(self, matrix: Matrix, shift: float = 0.0) -> None:
        """`shift` times the largest eigenvalue is first added to the diagonal."""
        size = len(matrix)
        self.largest = largest_eigenvalue(matrix.__matmul__, size)
        self.shift = shift * self.largest
        if shift:
            matrix.flat[:: size + 1] += self.shift
        # Lᵀ takes the upper triangle, where each block's rows are contiguous.
        self._upper = upper = matrix
        block = _BLOCK // 2 if size < 4 * _BLOCK else _BLOCK if size < 32 * _BLOCK else 2 * _BLOCK
        self._blocks = [slice(start, start + block) for start in range(0, size, block)]
        for at in self._blocks:
            done, rest = slice(at.start), slice(at.start, size)
            panel = upper[at, rest] - upper[done, at].T @ upper[done, rest]
            inverse = np.linalg.inv(np.linalg.cholesky(panel[:, :block]))
            upper[at, at], upper[at, at.stop :] = inverse, inverse @ panel[:, block:]

    def solve(self, right: Matrix) -> Matrix:
        upper, found = self._upper, np.array(right, dtype=np.float64, order="C")
        for at in self._blocks:
            found[at] = upper[at, at] @ (found[at] - upper[: at.start, at].T @ found[: at.start])
        return self._back_substituted(found)

    def whitener(self) -> Matrix:
        """L⁻ᵀ, which turns the matrix into the identity but for its rounding."""
        return self._back_substituted(np.eye(len(self._upper)))

    def condition_number(self) -> float:
        """An estimate from below, usually within a factor of two."""
        return self.largest * largest_eigenvalue(self.solve, len(self._upper))

    def _back_substituted(self, found: Matrix) -> Matrix:
        upper = self._upper
        for at in reversed(self._blocks):
            found[at] = upper[at, at].T @ (found[at] - upper[at, at.stop :] @ found[at.stop :])
        return found


def _probes(size: int) -> Matrix:
    """Fixed directions with no pattern that a table's columns would share."""
    steps = np.arange(1.0, size + 1)[:, None]
    return np.sin(steps * steps * [0.7, 1.3, 2.3, 3.1])


def largest_eigenvalue(apply: Callable[[Matrix], Matrix], size: int) -> float:
    # The products are squares already, and could not be squared again.
    unit = float(np.abs(probes := apply(_probes(size))).max()) or 1.0
    probes = probes / unit
    for _ in range(_POWER_STEPS - 1):
        probes = apply(probes * np.vecdot(probes.T, probes.T) ** -0.5) / unit
    return unit * float(np.vecdot(probes.T, probes.T).max() ** 0.5)
