"""A few eigenvectors of a symmetric matrix, in a third of the time that all of them take."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np

from comoment.kernels.worth import worth_compiling
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import beside, fetch
from comoment.runtime.threads import one_blas_thread
from comoment.shapes import Matrix, Vector

_SMALLEST_REDUCED = 32
# From this size, the gain repays importing SciPy, and its threads repay waiting for NumPy's.
_LARGE = 1200
_PANEL, _GRADED = 16, 1e-3
# A GPU finds every vector sooner than the host does, and up to the second size, sooner than a few.
_SMALLEST_ON_DEVICE, LARGEST_ON_DEVICE = 200, 2048


def is_sent(size: int, near: object) -> bool:
    """Whether `eigenpairs` decomposes such a matrix on the device of `near`."""
    return isinstance(near, DeviceArray) and size >= _SMALLEST_ON_DEVICE


def eigenpairs(matrix: Matrix, near: object = None) -> tuple[Vector, Matrix]:
    """As `numpy.linalg.eigh`. `near` is the table that the matrix came from."""
    if is_sent(len(matrix), near):
        values, vectors = np.linalg.eigh(beside(matrix, near))
        return fetch(values), fetch(vectors.T).T  # They lie by columns.
    return np.linalg.eigh(matrix)


def worth_reducing(size: int, count: int, with_scipy: bool) -> bool:
    """Whether `Reduced` beats `numpy.linalg.eigh`. `with_scipy` says that its import is free."""
    return size >= (_SMALLEST_REDUCED if with_scipy else _LARGE) and 4 * count <= size


def decomposition_time(size: int, count: int) -> float:
    """Roughly, in nanoseconds."""
    if 4 * count > size:
        return size**2 * (0.035 * size + 38)
    return 5e4 + size * (size * (0.025 * size + 6) + count * (55 + 0.04 * size))


def largest_eigenpairs(
    matrix: Matrix, count: int | None, with_scipy: bool, near: object = None
) -> tuple[Vector, Matrix]:
    """The `count` largest values, or all, descending, and a unit column for each."""
    if count and worth_reducing(len(matrix), count, with_scipy) and not is_sent(len(matrix), near):
        with _threads(matrix):
            reduced = Reduced(matrix)
            values = reduced.largest(count)
            return values, reduced.vectors(values)
    values, vectors = eigenpairs(matrix, near)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


class Reduced:
    """Q T Qᵀ with T tridiagonal. All the eigenvalues then cost n², and so does each vector."""

    def __init__(self, matrix: Matrix) -> None:
        from scipy.linalg import lapack

        self._matrix, self._lapack = matrix, lapack
        with _threads(matrix):
            self._reflectors, diagonal, next_to, self._factors, _ = lapack.dsytrd(
                matrix.T, lower=1, lwork=_PANEL * len(matrix)
            )
        # Bisection and inverse iteration square the entries.
        self._unit = float(max(np.abs(diagonal).max(), np.abs(next_to).max(), 1e-300))
        self._bands = diagonal / self._unit, next_to / self._unit

    @cached_property
    def values(self) -> Vector:
        """All of them, descending."""
        # Bisection rounds by a share of the largest, where QL keeps a graded matrix's small values.
        if worth_compiling(2 * len(self._matrix) ** 2) and np.abs(self._bands[0]).min() > _GRADED:
            return self.largest(len(self._matrix))
        values, failed = self._lapack.dsterf(*self._bands)
        return (np.linalg.eigvalsh(self._matrix) if failed else values * self._unit)[::-1]

    def largest(self, count: int) -> Vector:
        """The first of `values`."""
        if not worth_compiling(8 * len(self._matrix) ** 2):
            return self.values[:count]
        from comoment.kernels.bisection import largest_by_bisection

        return largest_by_bisection(*self._bands, count) * self._unit

    def vectors(self, largest: Vector) -> Matrix:
        """One unit column for each of the largest values."""
        size, count = len(self._matrix), len(largest)
        if worth_reducing(size, count, with_scipy=True):
            one_block = np.ones(size, np.int32), np.full(size, size, np.int32)
            with _threads(self._matrix):
                ascending = largest[::-1] / self._unit
                vectors, failed = self._lapack.dstein(*self._bands, ascending, *one_block)
                # The reflectors start one row down. Seen from there, they need no copy.
                below = self._reflectors.ravel("F")[1 : 1 - size].reshape(size - 1, size).T
                work = count if count < 8 else 64 * (count + 65)
                vectors[1:] = self._lapack.dormqr(
                    "L", "N", below, self._factors, vectors[1:], work
                )[0]
            if not failed and np.isfinite(vectors).all():  # A zero matrix fails silently.
                return vectors[:, ::-1]
        return np.linalg.eigh(self._matrix)[1][:, : -count - 1 : -1]


def _threads(matrix: Matrix) -> AbstractContextManager[None]:
    return one_blas_thread() if len(matrix) < _LARGE else nullcontext()
