"""The leading singular values and vectors of a table, from products with it alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from comoment.linalg.bases import completed
from comoment.linalg.krylov import Effort, Eigenpairs, top_eigenpairs
from comoment.linalg.normal import normal_product
from comoment.linalg.operators import Standardized
from comoment.shapes import EPSILON, Matrix, Vector

# One round of iteration resolves eigenvalues of AᵀA down to this share of the round's largest.
_RESOLVED = 1e-6
_PROBES = 8


@dataclass(frozen=True, slots=True)
class _Side:
    """A / √trace, or its transpose where long vectors would cost more than sparse products do."""

    table: Standardized
    trace: float
    flipped: bool

    def forward(self, block: Matrix) -> Matrix:
        product = self.table.transposed_times if self.flipped else self.table.times
        return product(block.T).T / self.trace**0.5

    def backward(self, block: Matrix) -> Matrix:
        return replace(self, flipped=not self.flipped).forward(block)

    def normal(self, block: Matrix) -> Matrix:
        if self.flipped:
            return self.backward(self.forward(block))
        return normal_product(self.table, block) / self.trace


def leading_directions(
    table: Standardized, k: int, trace: float, effort: Effort
) -> Eigenpairs | None:
    """The k largest eigenpairs of AᵀA, whose trace is given, as accurate as an SVD of A.

    AᵀA hides small values under the rounding of large ones, so those found are projected out of
    both sides of A, and the next round starts from what is left. None if a round fails.
    """
    side = _Side(table, trace, flipped=table.sparse and table.shape[1] > 2 * table.shape[0])
    size = table.shape[0 if side.flipped else 1]
    found = top_eigenpairs(side.normal, size, k, effort)
    if found is None:
        return None
    if not side.flipped and found.values[-1] > _RESOLVED * found.values[0]:
        return replace(found, values=found.values * trace)
    floor = 8 * EPSILON * size**0.5
    near, residual = _resolved(found), found.residual
    while len(near) < k:
        found = _next_round(side, near, k - len(near), effort)
        if found is None:
            return None
        if found.values[0] <= floor**2:
            break
        near = np.linalg.qr(np.vstack([near, _resolved(found)]).T).Q.T
    far, singular, rotation = np.linalg.svd(side.forward(near).T, full_matrices=False)
    rank = int((singular > floor).sum())
    vectors = far if side.flipped else (rotation @ near).T
    values = np.pad(singular[:rank] ** 2 * trace, (0, k - rank))
    return Eigenpairs(values, completed(vectors[:, :rank], k), residual)


def remaining_powers(apply: Callable[[Matrix], Matrix], vectors: Matrix) -> Vector:
    """Estimates of Σλ, Σλ² and Σλ³ for `apply` outside `vectors`, from seeded random probes."""

    def outside(block: Matrix) -> Matrix:
        return block - block @ vectors @ vectors.T

    probes = outside(np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, len(vectors))))
    once = outside(apply(probes))
    twice = apply(once)
    return np.abs([np.vdot(probes, once), np.vdot(once, once), np.vdot(once, twice)]) / _PROBES


def _resolved(found: Eigenpairs) -> Matrix:
    return found.vectors.T[found.values > _RESOLVED * found.values[0]]


def _next_round(side: _Side, near: Matrix, k: int, effort: Effort) -> Eigenpairs | None:
    far = np.linalg.qr(side.forward(near).T).Q.T

    def forward(block: Matrix) -> Matrix:
        image = side.forward(block - block @ near.T @ near)
        return image - image @ far.T @ far

    def deflated(block: Matrix) -> Matrix:
        product = side.backward(forward(block))
        return product - product @ near.T @ near

    size = near.shape[1]
    left_over = np.linalg.norm(forward(np.random.default_rng(0).standard_normal((2, size))))
    return top_eigenpairs(deflated, size, k, replace(effort, noise=EPSILON * float(left_over)))
