"""Least squares and ridge on any route: min ‖y − Xw − b‖² + α Σ weightⱼ wⱼ²."""

from dataclasses import replace

import numpy as np

from comoment.shapes import Matrix
from comoment.solvers.basis import Basis
from comoment.solvers.dual_basis import for_penalty
from comoment.solvers.iterative import fit_by_iteration
from comoment.solvers.lasso.path import Stopping, fit_elastic_net
from comoment.solvers.least_squares import LeastSquares, least_squares
from comoment.solvers.occupied import occupied
from comoment.solvers.problem import Fit, Problem
from comoment.solvers.ridge import has_basis, ridge_basis
from comoment.solvers.steep import STEEP_BASIS, fit_steep
from comoment.solvers.wide_ridge import fit_wide_ridge

_REUSABLE_CONDITION = 1e5


def fit_linear(
    problem: Problem,
    alpha: float = 0.0,
    stopping: Stopping = Stopping(),  # noqa: B008
    basis: Basis | None = None,
) -> Fit:
    """α = 0 is least squares, with the shortest coefficients if several fit equally.

    A wide table's fit reuses the problem's `basis`, if it has been found.
    """
    if problem.settings.positive:
        return fit_elastic_net(problem, alpha / problem.weight, 0.0, stopping)
    if problem.summary is not None:
        return as_fit(least_squares(problem, alpha * problem.l2_weights if alpha else None))
    if basis is None and (part := occupied(problem)).columns is not None:
        return part.widened(fit_linear(part.problem, alpha))
    if not has_basis(problem):
        fit = fit_by_iteration(problem, alpha, stopping)
        return fit or replace(fit_linear(problem.summarised, alpha), eigenvalues=None)
    spanned = problem.count - problem.settings.centred
    if basis is None or (len(basis.values) < spanned and problem.takes_as_stored(alpha)):
        if fit := fit_steep(problem, alpha) or fit_wide_ridge(problem, alpha):
            return fit
        basis = ridge_basis(problem, alpha)
    elif basis.condition_number(0.0) > _REUSABLE_CONDITION:
        if basis.method != STEEP_BASIS and (fit := fit_wide_ridge(problem, alpha)):
            return fit
        basis = for_penalty(basis, alpha)
    coefficients = basis.coefficients(basis.kept(np.array([alpha])))[0]
    return _from_basis(problem, basis, coefficients, alpha)


def fit_penalised(
    problem: Problem,
    alpha: float,
    l1_ratio: float = 1.0,
    stopping: Stopping = Stopping(),  # noqa: B008
    start: Matrix | None = None,
) -> Fit:
    """The elastic net, which without an L1 part is ridge and gets ridge's accuracy ladder."""
    if alpha * l1_ratio > 0:
        return fit_elastic_net(problem, alpha, l1_ratio, stopping, start)
    return fit_linear(problem, alpha * problem.weight, stopping)


def fit_components(problem: Problem, count: int, alpha: float = 0.0) -> Fit:
    """Regression on the first `count` principal components, with ridge's α on them."""
    basis = ridge_basis(problem)
    kept = basis.leading(np.array([count]), alpha)
    fit = _from_basis(problem, basis, basis.coefficients(kept)[0], alpha)
    # A penalty the size of the last component kept leaves ridge about as well conditioned.
    if (last := basis.values[kept[0] > 0].min(initial=np.inf)) == np.inf:
        return fit
    return replace(fit, shortfall=summary_shortfall(problem, last + alpha))


def summary_shortfall(problem: Problem, alpha: float) -> str | None:
    """What ridge's α, or any answer as ill-conditioned, loses where there are no rows to reread."""
    return fit_linear(problem, alpha).shortfall if problem.rows is None else None


def as_fit(found: LeastSquares) -> Fit:
    coefficients, intercepts, _ = found.solution
    return Fit(
        coefficients.T,
        intercepts,
        found.diagnostics,
        shortfall=found.shortfall,
        eigenvalues=found.eigenvalues,
    )


def _from_basis(problem: Problem, basis: Basis, coefficients: Matrix, alpha: float) -> Fit:
    diagnostics = problem.diagnostics(
        basis.method, len(basis.values), basis.condition_number(alpha)
    )
    return Fit(
        coefficients, problem.intercepts(coefficients), diagnostics, eigenvalues=basis.values.copy
    )
