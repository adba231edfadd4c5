"""A fitted kernel PCA, whether exact or from landmarks."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from comoment.errors import InputError, Notice
from comoment.plan import Diagnostics
from comoment.runtime.devices import allocate, piece_cells, threads_for
from comoment.runtime.threads import even_runs, map_threads
from comoment.shapes import Matrix, Sparse, Vector
from comoment.solvers.kernel.functions import Against, Kernel, require_finite_kernel
from comoment.sources.rows import ArrayRows

_PIECE_CELLS = 1 << 17
# Fixed, because the free memory that a system reports ignores a container's own limit.
_MOST_BYTES = 8e9
# A share of the largest eigenvalue below which one counts as zero, as in scikit-learn.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False)
class KernelComponents:
    """A row's scores are (kernel(row, basis) − centre) @ coefficients.

    `eigenvalues` are the centred kernel matrix's, and `trace` is the sum of all that it has.
    """

    kernel: Kernel
    basis: Matrix | Sparse
    centre: Vector
    coefficients: Matrix
    eigenvalues: Vector
    trace: float
    n_rows: int
    diagnostics: Diagnostics

    @property
    def k(self) -> int:
        return len(self.eigenvalues)

    @property
    def variances(self) -> Vector:
        return self.eigenvalues / (self.n_rows - 1)

    @property
    def ratios(self) -> Vector:
        return self.eigenvalues / self.trace

    def transform(self, X: Matrix | Sparse) -> Matrix:
        return kernel_times(self._against, X, self.coefficients, self.centre)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_against"}

    @cached_property
    def _against(self) -> Against:
        return Against(self.kernel, self.basis)


@np.errstate(all="ignore")
def require_finite_rows(rows: ArrayRows) -> None:
    """Checked first, as a kernel can turn an infinity into an ordinary number."""
    if not np.isfinite((rows.X.data if rows.sparse else rows.X).sum()):
        rows.require_finite()


@np.errstate(all="ignore")
def kernel_times(of_rows: Against, X: Matrix | Sparse, matrix: Matrix, centre: Vector) -> Matrix:
    """(of_rows(X) − centre) @ matrix, a few rows at a time."""
    require_finite_rows(ArrayRows.of(X))
    step = max(32, piece_cells(X, _PIECE_CELLS) // len(matrix))
    result = allocate((X.shape[0], matrix.shape[1]), X)

    @np.errstate(all="ignore")
    def multiply(rows: slice) -> None:
        values = of_rows(X[rows])
        values -= centre
        np.matmul(values, matrix, out=result[rows])

    runs = even_runs(slice(0, X.shape[0]), -(-X.shape[0] // step))
    # A user's function may not be safe in threads.
    if of_rows.kernel.function is None and threads_for(X) > 1:
        map_threads(multiply, runs)
    else:
        list(map(multiply, runs))
    require_finite_kernel(result)
    return result


def positive_part(values: Vector, noise: float) -> Vector:
    """Descending eigenvalues, with those that are negative or mere rounding set to zero."""
    floor = max(noise, _NEGLIGIBLE * np.abs(values).max())
    if not values[0] > floor:
        raise InputError(
            "the kernel finds no variance: every row looks the same to it. Check that the columns "
            "are not all constant, then standardise them or change gamma."
        )
    if n_negative := int((values < -100 * floor).sum()):
        notify_indefinite(f"{n_negative} negative eigenvalue(s), down to {values.min():.3g}")
    return np.where(values > floor, values, 0.0)


def notify_indefinite(found: str) -> None:
    message = f"the kernel is not an inner product here: it has {found}. Its positive part is used."
    warnings.warn(message, Notice, stacklevel=5)


def inverse_roots(values: Vector) -> Vector:
    return 1 / np.sqrt(np.where(values > 0, values, np.inf))


def require_memory(n_bytes: float, job: str, way_out: str) -> None:
    """Refuse a job beyond the limit before any work is done."""
    if n_bytes > _MOST_BYTES:
        raise InputError(
            f"{job} needs {n_bytes / 1e9:,.1f} GB of memory, and the limit is "
            f"{_MOST_BYTES / 1e9:.0f} GB. {way_out}"
        )
