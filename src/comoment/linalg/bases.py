"""The choices that an eigensolver leaves open, made so that they do not depend on rounding."""

import numpy as np

from comoment.shapes import Mask, Matrix, Vector

_TIED = 1 - 1e-6
# What is left of such an overlap after one step is its square.
_FIRST_ORDER = 1e-8


def leading_signs(vectors: Matrix) -> Vector:
    """±1 for each column, to make its largest entry positive. The first wins a tie."""
    sizes = np.abs(vectors.T, order="C")
    leaders = (sizes >= _TIED * np.maximum.reduce(sizes, 1, keepdims=True)).argmax(axis=1)
    return np.copysign(1.0, vectors[leaders, np.arange(len(leaders))])


def orthonormalized(vectors: Matrix) -> Matrix:
    """Q of a QR, up to signs. Columns that are nearly orthonormal need only their products."""
    products = vectors.T @ vectors
    excess = products - np.eye(len(products))
    if not (size := np.linalg.norm(excess)) < 0.5:
        return np.linalg.qr(vectors).Q
    if size < _FIRST_ORDER:
        excess.flat[:: len(excess) + 1] /= 2
        return vectors - (np.tril(excess) @ vectors.T).T
    return (np.tril(np.linalg.inv(np.linalg.cholesky(products))) @ vectors.T).T


def completed(vectors: Matrix, count: int, shunned: Mask | None = None) -> Matrix:
    """Orthonormal columns, extended to `count` in a way that depends only on their span.

    The new ones keep out of the `shunned` rows where they can.
    """
    size, known = vectors.shape
    if known >= count:
        return vectors
    extra = np.random.default_rng(0).standard_normal((count - known, size)).T
    if shunned is not None:
        extra[shunned] *= _FIRST_ORDER
    for _ in range(2):
        extra = np.linalg.qr(extra - vectors @ (vectors.T @ extra)).Q
    return np.hstack([vectors, extra])
