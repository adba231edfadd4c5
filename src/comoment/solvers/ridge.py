"""One decomposition that serves every ridge penalty and every count of principal components."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.linalg.svd import graded_svd
from comoment.shapes import EPSILON, Indices, Mask, Matrix, Vector
from comoment.solvers.dual import row_spectrum
from comoment.solvers.problem import Problem
from comoment.solvers.spectrum import TRUSTED, balanced_spectrum
from comoment.summary.comoments import safe_scale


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

    def kept(self, alphas: Vector) -> Matrix:
        """One row per α."""
        return 1 / (1 + alphas[:, None] / self.values)

    def leading(self, counts: Indices, alpha: float = 0.0) -> Matrix:
        """What each count of principal components keeps, beside the unpenalised directions."""
        places = np.cumsum(np.isfinite(self.values))
        return (places <= counts[:, None]) * self.kept(np.array([alpha]))

    def condition_number(self, alpha: float) -> float:
        finite = self.values[np.isfinite(self.values)] + alpha
        return float(finite[0] / finite[-1]) ** 0.5 if len(finite) else 1.0

    def coefficients(self, kept: Matrix) -> Matrix:
        """Shape (models, targets, features), for one model per row of `kept`."""
        coordinates = kept[:, None, :] * self.targets.T
        flat = coordinates.reshape(len(kept) * self.targets.shape[1], len(self.values))
        return self.lift(flat.T).T.reshape(*coordinates.shape[:2], -1)


def has_basis(problem: Problem) -> bool:
    """Whether `ridge_basis` applies, without making a sparse table dense."""
    if problem.plan.route == "operator" or problem.settings.positive:
        return False
    return bool(problem.summary or not problem.arrays.sparse or problem.l2_weights.all())


def ridge_basis(problem: Problem, least_alpha: float = 0.0) -> Basis:
    """The basis, accurate for every penalty from `least_alpha` up."""
    weights, centred = problem.l2_weights, problem.settings.centred
    free, scale = weights == 0, safe_scale(weights)
    if problem.summary is None:
        if not free.any():
            return _dual_basis(problem, scale, least_alpha)
        return _partialled(problem.table.columns(slice(None)), problem.targets, scale, free, True)

    live = problem.squares > 0
    if not free.any():
        d = problem.n_features
        values, vectors = np.linalg.eigh(problem.products[:d, :d] / scale / scale[:, None])
        rank = min(int(live.sum()), problem.count - centred)
        values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
        if rank == 0 or values[-1] > TRUSTED * values[0]:
            whitener = vectors / np.sqrt(values) * (live / scale)[:, None]
            method = "eigendecomposition of the co-moments"
            return Basis(values, whitener.T @ problem.cross, whitener.__matmul__, method)
    # A search among penalties needs fewer digits than a final fit, so it rereads rows later.
    balanced = balanced_spectrum(problem.summary, problem.rows, centred=centred, trusted=1e-9)
    return _partialled(balanced.root() * live, balanced.targets, scale, free, False)


def _dual_basis(problem: Problem, scale: Vector, least_alpha: float) -> Basis:
    plain = problem.table
    table = Standardized(plain.X, plain.centre, scale, plain.root_weights)
    spectrum = row_spectrum(table, centred=problem.settings.centred, shift=least_alpha)
    values, left = spectrum.values[: spectrum.rank], spectrum.vectors[:, : spectrum.rank]
    live = (problem.squares > 0) / scale

    def lift(coordinates: Matrix) -> Matrix:
        return table.transposed_times(left @ (coordinates / values[:, None])) * live[:, None]

    return Basis(values, left.T @ problem.targets, lift, spectrum.method, left)


def _partialled(root: Matrix, targets: Matrix, scale: Vector, free: Mask, is_table: bool) -> Basis:
    """Fit the free columns in full, and decompose what they leave of the penalised ones."""
    lengths = safe_scale((root[:, free] ** 2).sum(axis=0))
    spanned, sizes, mixes = np.linalg.svd(root[:, free] / lengths, full_matrices=False)
    solid = sizes > 1e-7
    spanned, free_lift = spanned[:, solid], mixes[solid].T / sizes[solid] / lengths[:, None]

    penalised = root[:, ~free] / scale[~free]
    explained = spanned.T @ penalised
    rest = penalised - spanned @ explained
    if is_table:
        _, singular, transposed = np.linalg.svd(rest, full_matrices=False)
        vectors = transposed.T
    else:
        singular, vectors = graded_svd(rest) if rest.size else (np.empty(0), rest.T[:, :0])
    rounding = 8 * EPSILON * np.linalg.norm(penalised, axis=0) @ np.abs(vectors)
    real = (singular > rounding) & (np.arange(len(singular)) < len(root) - len(explained))
    whitener = vectors[:, real] / singular[real]

    lift = np.zeros((len(free), len(explained) + whitener.shape[1]))
    lift[free] = np.hstack([free_lift, -free_lift @ explained @ whitener])
    lift[~free, len(explained) :] = whitener / scale[~free, None]
    left = np.hstack([spanned, rest @ whitener])
    values = np.concatenate([np.full(len(explained), np.inf), singular[real] ** 2])
    method = "SVD of the table" if is_table else "SVD of a square root of the co-moments"
    return Basis(values, left.T @ targets, lift.__matmul__, method, left if is_table else None)
