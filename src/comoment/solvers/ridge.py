"""One decomposition that serves every ridge penalty and every count of principal components."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from comoment.linalg.svd import graded_svd
from comoment.shapes import EPSILON, Indices, Mask, Matrix, Vector
from comoment.solvers.dual import row_spectrum
from comoment.solvers.problem import Problem
from comoment.solvers.spectrum import (
    TRUSTED,
    Spectrum,
    are_even,
    balanced_spectrum,
    descending,
    reread,
)
from comoment.summary.comoments import in_units, safe_scale

# A search among penalties needs fewer digits than a final fit, so it rereads rows later.
_SEARCHED = 1e-9
_NEARLY_PERFECT, _MOST_CORRECTIONS = 1e-4, 3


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
    return problem.plan.route != "operator" and not problem.settings.positive


def ridge_basis(problem: Problem, least_alpha: float = 0.0) -> Basis:
    """The basis, accurate for every penalty from `least_alpha` up."""
    weights = problem.l2_weights
    free, scale = weights == 0, safe_scale(weights)
    if problem.summary is None:
        return _dual_basis(problem, scale, free, least_alpha)
    basis = _summary_basis(problem, scale, free)
    return basis if problem.rows is None else _mended(problem, basis)


def _summary_basis(problem: Problem, scale: Vector, free: Mask) -> Basis:
    assert problem.summary is not None
    live, centred = problem.squares > 0, problem.settings.centred
    sizes = (problem.squares / scale**2)[live]
    if not free.any() and sizes.min(initial=np.inf) > TRUSTED * sizes.max(initial=0.0):
        d = problem.n_features
        values, vectors = descending(in_units(problem.products[:d, :d], scale))
        rank = min(int(live.sum()), problem.count - centred)
        if rank == 0 or values[rank - 1] > TRUSTED * values[0]:
            whitener = vectors[:, :rank] / np.sqrt(values[:rank]) * (live / scale)[:, None]
            method = "eigendecomposition of the co-moments"
            return Basis(values[:rank], whitener.T @ problem.cross, whitener.__matmul__, method)
        if (
            problem.rows is not None
            and values[rank - 1] < _SEARCHED * values[0]
            and are_even(sizes)
        ):
            found = reread(values, vectors, scale, problem.summary, problem.rows, centred)
            values, method = found.spectrum.values[: found.spectrum.rank], found.spectrum.method
            return Basis(values, found.targets, found.whitener().__matmul__, method)
    balanced = balanced_spectrum(problem.summary, problem.rows, centred=centred, trusted=_SEARCHED)
    return _partialled(balanced.root(), balanced.targets, scale, free & live, ~free & live)


def _mended(problem: Problem, basis: Basis) -> Basis:
    """Near a perfect fit, the rounding of Uᵀy would outweigh the residuals: correct by the rows."""
    total = problem.target_squares
    unexplained = total - np.vecdot(basis.targets.T, basis.targets.T)
    if not (unexplained < _NEARLY_PERFECT * total).any():
        return basis
    if not (unexplained < 1e-13 * basis.condition_number(0.0) ** 2 * total).any():
        return basis
    whitener = basis.lift(np.eye(len(basis.values)))
    for _ in range(_MOST_CORRECTIONS):
        slopes, rss = problem.reread_residuals((whitener @ basis.targets).T)
        missed = slopes @ whitener
        basis = replace(basis, targets=basis.targets + missed.T)
        if (np.vecdot(missed, missed) <= np.maximum(1e-6 * rss, EPSILON**2 * total)).all():
            break
    return basis


def _dual_basis(problem: Problem, scale: Vector, free: Mask, least_alpha: float) -> Basis:
    plain, live = problem.table, problem.squares > 0
    spanned, free_lift = _span(plain.columns(np.flatnonzero(free)) * live[free])
    penalised, left_out = problem.penalised, spanned
    decompose = functools.partial(
        row_spectrum,
        penalised,
        shift=least_alpha,
        centred=problem.settings.centred,
        products=problem.row_products,
    )
    spectrum = decompose(without=left_out)
    if (noise := _rounding_directions(problem, spectrum, spanned)).size:
        left_out = np.hstack([spanned, noise])
        spectrum = decompose(without=left_out)
    n_free, found = spanned.shape[1], spectrum.values[: spectrum.rank]
    values = np.concatenate([np.full(n_free, np.inf), found])
    left = np.hstack([spanned, spectrum.vectors[:, : spectrum.rank]])
    # A penalty spares the smallest directions from being resolved, and they cannot be corrected.
    resolved = values > (0.0 if spectrum.resolved else TRUSTED * found.max(initial=0.0))
    corrections = 3 if spectrum.resolved and spectrum.condition_number > 1e3 else int(free.any())

    rescaled = (live != scale).any()

    def roughly(coordinates: Matrix) -> Matrix:
        mixture = left @ (coordinates / values[:, None])
        coefficients = penalised.transposed_times(mixture - left_out @ (left_out.T @ mixture))
        if rescaled:
            coefficients *= (live / scale)[:, None]
        coefficients[free] = free_lift @ coordinates[:n_free]
        return coefficients

    def lift(coordinates: Matrix) -> Matrix:
        # Correcting by what X w misses fits the free columns, and mends what large units cancel.
        coefficients = roughly(coordinates)
        for _ in range(corrections):
            coefficients += roughly(
                (coordinates - left.T @ plain.times(coefficients)) * resolved[:, None]
            )
        return coefficients

    return Basis(values, left.T @ problem.targets, lift, spectrum.method, left)


def _rounding_directions(problem: Problem, found: Spectrum, without: Matrix) -> Matrix:
    """Combinations of the rows that differ from zero only by the rounding of the stored values."""
    table, rounding = problem.penalised, problem.rounding
    if not found.rank or found.values[found.rank - 1] > problem.noise:
        return without[:, :0]
    limit = 1 + table.shape[1] / table.shape[0]  # The most that columns of unit rounding add up to.
    balanced = table.divided_by(np.where(rounding > 0, rounding, np.inf) * table.scale)
    spectrum = row_spectrum(balanced, centred=problem.settings.centred, without=without)
    real = spectrum.vectors[:, spectrum.values > 4 * limit]
    level = table.root_weights[:, None][:, : int(problem.settings.centred)]
    known = np.hstack([without, level, real])
    return np.linalg.qr(known, mode="complete")[0][:, known.shape[1] :]


def _partialled(root: Matrix, targets: Matrix, scale: Vector, free: Mask, held: Mask) -> Basis:
    """Fit the free columns in full, and decompose what they leave of those `held` back."""
    spanned, free_lift = _span(root[:, free])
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
    return Basis(values, left.T @ targets, lift.__matmul__, "SVD of a root of the co-moments")


def _span(columns: Matrix) -> tuple[Matrix, Matrix]:
    """Orthonormal Q that spans the columns, and B such that columns @ B = Q."""
    lengths = safe_scale((columns**2).sum(axis=0))
    spanned, sizes, mixes = np.linalg.svd(columns / lengths, full_matrices=False)
    solid = sizes > 1e-10
    return spanned[:, solid], mixes[solid].T / sizes[solid] / lengths[:, None]
