"""Exact kernel PCA: the eigenvectors of the centred n × n kernel matrix."""

from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.linalg.bases import leading_signs
from comoment.linalg.krylov import TOLERANCE, Effort, top_eigenpairs
from comoment.linalg.symmetric import largest_eigenpairs
from comoment.linalg.tiles import TiledSymmetric, tiled_effort
from comoment.plan import Diagnostics
from comoment.runtime.devices import allocate, fetch
from comoment.shapes import EPSILON, Matrix, Sparse, Vector
from comoment.solvers.kernel.components import (
    KernelComponents,
    inverse_roots,
    positive_part,
    require_memory,
)
from comoment.solvers.kernel.functions import Kernel, own_blocks, require_finite_kernel

_SMALLEST_ITERATED = 220


def require_exact_fits(n_rows: int, k: int | None, option: str) -> None:
    """`option` is how the caller's user asks for the Nyström method."""
    # Half the matrix for iteration. A full decomposition holds it whole, with three more like it.
    iterates = _iteration(n_rows, k) is not None
    n_bytes = 4 * n_rows * (n_rows + 8 * (k or 0) + 600) if iterates else 36 * n_rows**2
    fewer = "" if iterates else ", or ask for fewer components"
    require_memory(
        n_bytes,
        f"an exact kernel PCA of {n_rows:,} rows",
        f"Pass {option} for the Nyström approximation, which streams the rows{fewer}.",
    )


def exact_kernel_pca(
    X: Matrix | Sparse,
    kernel: Kernel,
    k: int | None,
    tolerance: float = TOLERANCE,
    with_scipy: bool = False,
) -> tuple[KernelComponents, Matrix]:
    """The first k components, or all with variance, and the unit eigenvectors. X is not copied."""
    n, blocks = X.shape[0], own_blocks(kernel, X)
    given_as_singles = kernel.name == "precomputed" and X.dtype == np.float32
    resolution = float(np.finfo(np.float32).eps) / 8 if given_as_singles else EPSILON
    tiled = _iteration(n, k, tolerance, with_scipy)
    with np.errstate(all="ignore"):
        matrix: Any
        if tiled:
            matrix = TiledSymmetric(n, blocks, near=X, serial=kernel.function is not None)
            means = matrix.times(np.full((1, n), 1 / n))[0]
        else:
            matrix = fetch(blocks(slice(None), slice(None), allocate((n, n), X)))
            means = np.full(n, 1 / n) @ matrix
    require_finite_kernel(means)
    diagonal = matrix.diagonal().copy()
    size = max(n * np.abs(means).max(), np.abs(diagonal).max())
    found = _leading(matrix, k, size, tiled) if k and tiled else None
    values, vectors, residual = found or (
        *largest_eigenpairs(_centred(matrix, means), k, with_scipy, X),
        None,
    )
    values = positive_part(values, 16 * resolution * size)
    trace = max(diagonal.sum() - means.sum(), values.sum())
    values = values if k else values[values > 0]
    vectors = vectors[:, : len(values)] * leading_signs(vectors[:, : len(values)])
    # With centred coefficients, a new row's own mean drops out of the centring.
    coefficients = (vectors - vectors.mean(axis=0)) * inverse_roots(values)
    method = "eigendecomposition of the kernel matrix" if residual is None else "block Krylov"
    diagnostics = Diagnostics("dual", f"a kernel of {n:,} rows", method, residual=residual)
    fitted = KernelComponents(kernel, X, means, coefficients, values, float(trace), n, diagnostics)
    return fitted, vectors


def require_symmetric(K: Matrix | Sparse) -> None:
    if K.shape[0] != K.shape[1]:
        raise InputError(f"a precomputed kernel must be square, but X has shape {K.shape}.")
    probe = np.random.default_rng(0).standard_normal(K.shape[0])
    forward, backward = fetch((K @ probe, probe @ K))
    if np.abs(forward - backward).max() > 1e-4 * np.abs(forward).max():
        raise InputError("a precomputed kernel must be symmetric, but X differs from X.T.")


def _iteration(
    n_rows: int, k: int | None, tolerance: float = TOLERANCE, with_scipy: bool = False
) -> Effort | None:
    """How to iterate for k components, or None if decomposing the matrix is faster."""
    if not k or n_rows < _SMALLEST_ITERATED:
        return None
    # A kernel's eigenvalues usually fall much faster than a table's do, the first few most of all.
    ease = 0.3 if k < 4 else 0.42
    effort = Effort(tolerance=tolerance, noise=EPSILON, with_scipy=with_scipy, ease=ease)
    return tiled_effort(n_rows, k, effort)


def _centred(matrix: TiledSymmetric | Matrix, means: Vector) -> Matrix:
    if isinstance(matrix, TiledSymmetric):
        n = matrix.size
        require_memory(32 * n**2, f"decomposing a whole kernel of {n:,} rows", "Raise tol.")
    centred = matrix.dense() if isinstance(matrix, TiledSymmetric) else matrix
    centred -= means
    centred -= (means - means.mean())[:, None]
    return centred


def _leading(
    matrix: TiledSymmetric, k: int, size: float, effort: Effort
) -> tuple[Vector, Matrix, float] | None:
    shares = np.full(matrix.size, 1 / matrix.size)

    def centred(block: Matrix) -> Matrix:
        product = matrix.times(block - (block @ shares)[:, None])
        return (product - (product @ shares)[:, None]) / (size or 1.0)

    found = top_eigenpairs(centred, matrix.size, k, effort)
    return None if found is None else (found.values * size, found.vectors, found.residual)
