"""The largest eigenvalues of a symmetric operator, by block Lanczos with thick restarts.

Vectors are held as rows, which is the layout in which BLAS multiplies thin blocks fastest.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from comoment.runtime.threads import one_blas_thread
from comoment.shapes import EPSILON, Matrix, Vector

TOLERANCE = 1e-9
# An eigenvalue below this share of the largest is only asked for that share's accuracy.
_SMALLEST_SHARE = 1e-6
_BLOCKS_HELD = 16


@dataclass(frozen=True, slots=True)
class Eigenpairs:
    """Descending values, one vector per column, and the largest ‖Av − λv‖ / λ among them."""

    values: Vector
    vectors: Matrix
    residual: float


@dataclass(frozen=True, slots=True)
class Effort:
    """`noise` is the rounding error of one product with a unit vector, beyond ε times the norm."""

    width: int = 8
    tolerance: float = TOLERANCE
    max_products: int = 20_000
    noise: float = 0.0


def top_eigenpairs(
    apply: Callable[[Matrix], Matrix], size: int, k: int, effort: Effort
) -> Eigenpairs | None:
    """The k largest eigenpairs of `apply`, which maps rows to rows. None if they do not converge.

    The start is seeded, so the answer repeats, and its residual is checked by a fresh product.
    """
    for width in (effort.width, k):
        with one_blas_thread():
            found = _iterate(apply, size, k, width, effort)
        if found is None:
            return None
        values, vectors = found
        if width >= k or not _may_hide_copies(values, width, effort):
            break
    residuals = np.linalg.norm(apply(vectors) - values[:, None] * vectors, axis=1)
    rounding = 1e3 * (EPSILON * np.abs(values).max() + effort.noise)
    if not (residuals <= 2 * effort.tolerance * _sizes(values) + rounding).all():
        return None
    return Eigenpairs(values, vectors.T, float((residuals / _sizes(values)).max()))


def _iterate(
    apply: Callable[[Matrix], Matrix], size: int, k: int, width: int, effort: Effort
) -> tuple[Vector, Matrix] | None:
    capacity = 2 * k + max(4, min(_BLOCKS_HELD, 256 // width)) * width
    if capacity + width >= size:
        values, vectors = np.linalg.eigh(apply(np.eye(size)))
        return values[::-1][:k], vectors.T[::-1][:k].copy()
    rng = np.random.default_rng(0)
    basis, projected = np.empty((capacity, size)), np.zeros((capacity, capacity))
    block, _, _ = _orthonormal(rng.standard_normal((width, size)), basis[:0], rng)
    filled = 0
    for _ in range(effort.max_products):
        new = slice(filled, filled + width)
        basis[new], filled = block, new.stop
        # Nearly all of the product lies in the last two blocks, so one sweep cleans up the rest.
        product, recent = apply(block), slice(max(0, filled - 2 * width), filled)
        near = product @ basis[recent].T
        block, overlap, remainder = _orthonormal(
            product - near @ basis[recent], basis[:filled], rng
        )
        projected[new, :filled] = overlap
        projected[new, recent] += near
        if filled < k + width:
            continue
        values, mixtures = np.linalg.eigh(projected[:filled, :filled])
        values, mixtures = values[::-1], mixtures.T[::-1].copy()
        last = mixtures[:k, new]
        allowed = effort.tolerance * _sizes(values[:k]) + effort.noise
        if (np.einsum("ij,ij->i", last @ remainder, last) <= allowed**2).all():
            return values[:k], mixtures[:k] @ basis[:filled]
        if filled + width > capacity:
            kept = k + (capacity - k) // 3
            basis[:kept] = mixtures[:kept] @ basis[:filled]
            projected[:kept, :kept], filled = np.diag(values[:kept]), kept
    return None


def _orthonormal(
    block: Matrix, basis: Matrix, rng: np.random.Generator
) -> tuple[Matrix, Matrix, Matrix]:
    """Orthonormal rows for the part of `block` outside `basis`.

    Also returns the block's coordinates in the basis, and the inner products of that part.
    """
    first = None
    while True:
        longest = np.einsum("ij,ij->i", block, block).max()
        overlap = block @ basis.T
        block -= overlap @ basis
        products = block @ block.T
        first = first or (overlap, products)
        squares, rotation = np.linalg.eigh(products)
        if squares[0] > 1e-3 * longest:
            return (rotation / np.sqrt(squares)).T @ block, *first
        # Much has cancelled, so rounding error is a large part of what is left: go round again.
        block = rotation.T @ block
        spent = np.einsum("ij,ij->i", block, block) <= EPSILON**2 * longest
        block[spent] = rng.standard_normal((spent.sum(), block.shape[1]))
        block /= np.linalg.norm(block, axis=1, keepdims=True)


def _sizes(values: Vector) -> Vector:
    return np.maximum(np.abs(values), max(_SMALLEST_SHARE * np.abs(values).max(), 1e-300))


def _may_hide_copies(values: Vector, width: int, effort: Effort) -> bool:
    """A block finds at most `width` copies of an eigenvalue, so that many may not be all."""
    near = 100 * (effort.tolerance * _sizes(values) + effort.noise)
    repeated = values[: 1 - width] - values[width - 1 :] <= near[: 1 - width]
    return bool((repeated & (values - values[-1] > near)[: 1 - width]).any())
