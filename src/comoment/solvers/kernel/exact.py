"""Exact kernel PCA: the eigenvectors of the centred n × n kernel matrix."""

import numpy as np

from comoment.errors import InputError
from comoment.linalg.bases import leading_signs
from comoment.linalg.krylov import TOLERANCE, Effort, top_eigenpairs
from comoment.linalg.symmetric import largest_eigenpairs
from comoment.linalg.tiles import TiledSymmetric
from comoment.plan import Diagnostics
from comoment.runtime.devices import fetch
from comoment.shapes import EPSILON, Matrix, Sparse, Vector
from comoment.solvers.kernel.components import (
    KernelComponents,
    inverse_roots,
    positive_part,
    require_memory,
)
from comoment.solvers.kernel.functions import Against, Kernel, require_finite_kernel

_WIDTH = 8


def require_exact_fits(n_rows: int, k: int | None, option: str) -> None:
    """`option` is how the caller's user asks for the Nyström method."""
    # Half the matrix for iteration. A full decomposition holds it whole, with three more like it.
    n_bytes = 4 * n_rows * (n_rows + 8 * (k or 0) + 600) if _iterates(n_rows, k) else 36 * n_rows**2
    fewer = "" if _iterates(n_rows, k) else ", or ask for fewer components"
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
    n, fill = X.shape[0], Against(kernel, X).blocks(X)
    given_as_singles = kernel.name == "precomputed" and X.dtype == np.float32
    resolution = float(np.finfo(np.float32).eps) / 8 if given_as_singles else EPSILON
    matrix = TiledSymmetric(n, fill, near=X, serial=kernel.function is not None)
    with np.errstate(all="ignore"):
        means = matrix.times(np.full((1, n), 1 / n))[0]
    require_finite_kernel(means)
    diagonal = matrix.diagonal()
    size = max(n * np.abs(means).max(), np.abs(diagonal).max())
    found = _leading(matrix, k, size, tolerance) if k and _iterates(n, k) else None
    values, vectors, residual = found or (
        *largest_eigenpairs(_centred(matrix, means), k, with_scipy),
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


def _iterates(n_rows: int, k: int | None) -> bool:
    return k is not None and n_rows > 200 + 8 * k


def _centred(matrix: TiledSymmetric, means: Vector) -> Matrix:
    n = matrix.size
    require_memory(32 * n**2, f"decomposing a whole kernel of {n:,} rows", "Raise tol.")
    centred = matrix.dense()
    centred -= means
    centred -= (means - means.mean())[:, None]
    return centred


def _leading(
    matrix: TiledSymmetric, k: int, size: float, tolerance: float
) -> tuple[Vector, Matrix, float] | None:
    def centred(block: Matrix) -> Matrix:
        product = matrix.times(block - block.mean(axis=1, keepdims=True))
        return (product - product.mean(axis=1, keepdims=True)) / (size or 1.0)

    effort = Effort(max(_WIDTH, k // 4), tolerance, max(100, matrix.size // 4), EPSILON)
    found = top_eigenpairs(centred, matrix.size, k, effort)
    return None if found is None else (found.values * size, found.vectors, found.residual)
