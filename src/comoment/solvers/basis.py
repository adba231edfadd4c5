"""Directions among the rows in which ridge's penalty is diagonal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from comoment.linalg.svd import graded_svd
from comoment.shapes import EPSILON, Indices, Mask, Matrix, Vector
from comoment.summary.comoments import safe_scale


@dataclass(frozen=True, slots=True)
class ByMatrix:
    """A lift that is one product."""

    matrix: Matrix

    def __call__(self, coordinates: Matrix) -> Matrix:
        return self.matrix @ coordinates


@dataclass(frozen=True, slots=True)
class Basis:
    """Orthonormal directions U among the rows, in which the penalty is diagonal.

    A fit is U diag(kept) Uᵀy, where ridge keeps the share λ / (λ + α) of each direction.
    An unpenalised direction has λ = ∞.
    """

    values: Vector
    targets: Matrix  # Uᵀy
    lift: Callable[[Matrix], Matrix]  # From coordinates in U to coefficients of X.
    method: str
    left: Matrix | None = None  # U itself, on the dual route.
    # Set where the weakest directions are rough, and U is not quite orthonormal. From the basis,
    # some α, and some rows' coordinates and 1 − h at each, it says whether those have their digits.
    resolves: Callable[["Basis", Vector, Matrix, Matrix], bool] | None = None

    def whitener(self) -> Matrix:
        """B such that X B = U."""
        lift = self.lift
        return lift.matrix if isinstance(lift, ByMatrix) else lift(np.eye(len(self.values)))

    @np.errstate(over="ignore")
    def kept(self, alphas: Vector) -> Matrix:
        """One row per α."""
        return 1 / (1 + alphas[:, None] / self.values)

    def leading(self, counts: Indices, alpha: float = 0.0) -> Matrix:
        """What each count of principal components keeps, beside the unpenalised directions."""
        places = np.cumsum(np.isfinite(self.values))
        return (places <= counts[:, None]) * self.kept(np.array([alpha]))

    def condition_number(self, alpha: float) -> float:
        finite = self.values[np.isfinite(self.values)] + alpha
        return float(finite[0] ** 0.5 / finite[-1] ** 0.5) if len(finite) else 1.0

    def rounding_error(self) -> float:
        """The share of the least value by which the largest is rounded, up to all of it."""
        return min(1.0, EPSILON**0.5 * self.condition_number(0.0)) ** 2

    def coefficients(self, kept: Matrix) -> Matrix:
        """Shape (models, targets, features), for one model per row of `kept`."""
        coordinates = kept[:, None, :] * self.targets.T
        flat = coordinates.reshape(len(kept) * self.targets.shape[1], len(self.values))
        return self.lift(flat.T).T.reshape(*coordinates.shape[:2], -1)


def basis_of_root(root: Matrix, targets: Matrix, scale: Vector, free: Mask, held: Mask) -> Basis:
    """Fit the free columns in full, and decompose what they leave of those `held` back."""
    spanned, free_lift = span(root[:, free])
    penalised = root[:, held] / scale[held]
    explained = spanned.T @ penalised
    rest = penalised - spanned @ explained
    singular, vectors = graded_svd(rest) if rest.size else (np.empty(0), rest.T[:, :0])
    rounding = 8 * EPSILON * np.linalg.norm(penalised, axis=0) @ np.abs(vectors)
    real = (singular > rounding) & (np.arange(len(singular)) < len(root) - len(explained))
    whitener = vectors[:, real] / singular[real]

    lift = np.zeros((len(free), len(explained) + whitener.shape[1]))
    lift[free] = np.hstack([free_lift, -free_lift @ explained @ whitener])
    lift[held, len(explained) :] = whitener / scale[held, None]
    left = np.hstack([spanned, rest @ whitener])
    values = np.concatenate([np.full(len(explained), np.inf), singular[real] ** 2])
    method = "SVD of a root of the co-moments"
    return Basis(values, left.T @ targets, ByMatrix(lift), method, left)


def span(columns: Matrix) -> tuple[Matrix, Matrix]:
    """Orthonormal Q that spans the columns, and B such that columns @ B = Q."""
    lengths = safe_scale((columns**2).sum(axis=0))
    spanned, sizes, mixes = np.linalg.svd(columns / lengths, full_matrices=False)
    solid = sizes > 1e-10
    return spanned[:, solid], mixes[solid].T / sizes[solid] / lengths[:, None]
