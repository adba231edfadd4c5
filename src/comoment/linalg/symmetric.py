"""A few eigenvectors of a symmetric matrix, in half the time that all of them take."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np

from comoment.runtime.threads import one_blas_thread
from comoment.shapes import Matrix, Vector

_LAPACK = "scipy.linalg.lapack"
_SMALLEST_REDUCED, _SMALLEST_THREADED = 32, 1000
_PANEL = 32


def worth_reducing(size: int, count: int) -> bool:
    """Whether `Reduced` beats `numpy.linalg.eigh`. The gain would never repay importing SciPy."""
    return size >= _SMALLEST_REDUCED and 4 * count <= size and _LAPACK in sys.modules


def decomposition_time(size: int, count: int) -> float:
    """Roughly, in nanoseconds."""
    return size**2 * (0.025 * size + 18) + min(count, size / 4) * size * (200 + 0.1 * size)


class Reduced:
    """Q T Qᵀ with T tridiagonal. All the eigenvalues then cost n², and so does each vector."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self._lapack = matrix, sys.modules[_LAPACK]
        # Bisection and inverse iteration square the entries.
        self._unit = max(float(np.abs(matrix.diagonal()).max()), 1e-300)
        with self._threads():
            self._reflectors, diagonal, beside, self._factors, _ = self._lapack.dsytrd(
                matrix.T, lower=1, lwork=_PANEL * len(matrix)
            )
        self._bands = diagonal / self._unit, beside / self._unit

    @cached_property
    def values(self) -> Vector:
        """All of them, descending."""
        values, failed = self._lapack.dsterf(*self._bands)
        return (np.linalg.eigvalsh(self._matrix) if failed else values * self._unit)[::-1]

    def largest(self, count: int) -> Vector:
        """The first of `values`, by bisection if they are so few that it is faster."""
        size = len(self._matrix)
        if 20 * count < size:
            wanted = 3, 0.0, 0.0, size - count + 1, size, 0.0, "E"
            found, values, *_, failed = self._lapack.dstebz(*self._bands, *wanted)
            if found == count and not failed:  # It can miss members of a large cluster.
                return values[:count][::-1] * self._unit
        return self.values[:count]

    def vectors(self, largest: Vector) -> Matrix:
        """One unit column for each of the largest values."""
        size, count = len(self._matrix), len(largest)
        if worth_reducing(size, count):
            one_block = np.ones(size, np.int32), np.full(size, size, np.int32)
            with self._threads():
                ascending = largest[::-1] / self._unit
                vectors, failed = self._lapack.dstein(*self._bands, ascending, *one_block)
                reflectors = self._reflectors[1:, :-1], self._factors
                work = count if count < 8 else 64 * (count + 65)
                vectors[1:] = self._lapack.dormqr("L", "N", *reflectors, vectors[1:], work)[0]
            if not failed:
                return vectors[:, ::-1]
        return np.linalg.eigh(self._matrix)[1][:, : -count - 1 : -1]

    def _threads(self) -> AbstractContextManager[None]:
        """SciPy's threads wait on NumPy's, which are still spinning, for as long as this takes."""
        return one_blas_thread() if len(self._matrix) < _SMALLEST_THREADED else nullcontext()
