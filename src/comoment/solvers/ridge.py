"""One decomposition that serves every ridge penalty and every count of principal components."""

from dataclasses import replace

import numpy as np

from comoment.shapes import EPSILON, Mask, Vector
from comoment.solvers.basis import Basis, ByMatrix, basis_of_root
from comoment.solvers.dual_basis import dual_basis
from comoment.solvers.problem import Problem, pose
from comoment.solvers.spectrum import TRUSTED, balanced_for_units, descending, resolved_in_units
from comoment.solvers.steep import steep_basis
from comoment.solvers.tiers import tiered_basis, tiered_summary_basis
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import in_units, safe_scale

# A search among penalties needs fewer digits than a final fit, so it rereads rows later.
_SEARCHED = 1e-9
_NEARLY_PERFECT, _MOST_CORRECTIONS = 1e-4, 3


def has_basis(problem: Problem) -> bool:
    return problem.plan.route != "operator" and not problem.settings.positive


def ridge_basis(problem: Problem, least_alpha: float = 0.0) -> Basis:
    """The basis, accurate for every penalty from `least_alpha` up."""
    if problem.takes_as_stored(least_alpha):
        problem = replace(problem, rows=problem.arrays.as_stored())
    if problem.dwarfed and (steep := steep_basis(problem, least_alpha)):
        return steep
    weights = problem.l2_weights
    free, scale = weights == 0, safe_scale(weights)
    if isinstance(problem.rows, ArrayRows) and problem.uneven:
        if problem.summary is not None:
            wide = pose(problem.rows, problem.settings, plan=problem.plan._replace(route="dual"))
            return replace(ridge_basis(wide, least_alpha), left=None)
        values = np.linalg.eigvalsh(problem.row_products)
        if not values[int(problem.settings.centred)] > TRUSTED * values[-1]:
            return tiered_basis(problem, least_alpha, ridge_basis)
    if problem.summary is None:
        return dual_basis(problem, scale, free, least_alpha)
    basis = _summary_basis(problem, scale, free)
    return basis if problem.rows is None else _mended(problem, basis)


def _summary_basis(problem: Problem, scale: Vector, free: Mask) -> Basis:
    assert problem.summary is not None
    live, centred = problem.squares > 0, problem.settings.centred
    if not free.any():
        d = problem.n_features
        gram = in_units(problem.products[:d, :d], scale)
        values, vectors = descending(gram, problem.rows)
        rank = min(int(live.sum()), problem.count - centred)
        if rank == 0 or values[rank - 1] > TRUSTED * values[0]:
            whitener = vectors[:, :rank] / np.sqrt(values[:rank]) * (live / scale)[:, None]
            method = "eigendecomposition of the co-moments"
            return Basis(values[:rank], whitener.T @ problem.cross, ByMatrix(whitener), method)
        source = problem.summary, problem.rows, centred
        if found := resolved_in_units(gram, values, vectors, scale, *source, _SEARCHED):
            values, method = found.spectrum.values[: found.spectrum.rank], found.spectrum.method
            return Basis(values, found.targets, ByMatrix(found.whitener()), method)
    balanced = balanced_for_units(problem.summary, problem.rows, scale, centred, _SEARCHED)
    forced, held = free & live, ~free & live
    if balanced.is_tiered(scale):
        basis = tiered_summary_basis(balanced, problem.rounding_to(EPSILON), scale, forced, held)
    else:
        basis = basis_of_root(balanced.root(), balanced.targets, scale, forced, held)
    lift = basis.whitener()
    if balanced.is_redundant and balanced.is_sharp:
        # The root's rounding tilts a redundancy of large columns towards the small ones.
        lift = lift - balanced.excess(lift, problem.l2_weights)
    return replace(basis, lift=ByMatrix(lift), left=None)


def _mended(problem: Problem, basis: Basis) -> Basis:
    """Near a perfect fit, the rounding of Uᵀy would outweigh the residuals: correct by the rows."""
    total = problem.target_squares
    unexplained = total - np.vecdot(basis.targets.T, basis.targets.T)
    if not (unexplained < _NEARLY_PERFECT * total).any():
        return basis
    if not (unexplained < 1e-13 / EPSILON * basis.rounding_error() * total).any():
        return basis
    whitener = basis.whitener()
    contraction = min(1.0, 8 * len(whitener) * basis.rounding_error())
    for _ in range(_MOST_CORRECTIONS):
        slopes, rss = problem.reread_residuals((whitener @ basis.targets).T)
        missed = slopes @ whitener
        basis = replace(basis, targets=basis.targets + missed.T)
        squares = np.vecdot(missed, missed)
        if ((squares <= 1e-6 * rss) | (squares * contraction**2 <= EPSILON**2 * total)).all():
            break
    return basis
