"""Ridge at many penalties, from one decomposition."""

from typing import NamedTuple

import numpy as np

from comoment.shapes import EPSILON, Mask, Matrix, Vector
from comoment.solvers.corrections import MOST_CONDITION, corrections
from comoment.solvers.linear import fit_linear, summary_shortfall
from comoment.solvers.occupied import occupied
from comoment.solvers.problem import Problem
from comoment.solvers.ridge import has_basis, ridge_basis
from comoment.solvers.spectrum import TRUSTED, descending
from comoment.solvers.wide_ridge import wide_ridge_path
from comoment.summary.comoments import in_units

_WANTED_ERROR = 1e-9


class RidgePath(NamedTuple):
    coefficients: Matrix  # Of shape (α, targets, features).
    shortfall: str | None


def fit_ridge_path(problem: Problem, alphas: Vector) -> RidgePath:
    if has_basis(problem):
        part = occupied(problem)
        coefficients = part.spread(_decomposed(part.problem, alphas))
        return RidgePath(coefficients, summary_shortfall(problem, alphas.min()))
    fits = [fit_linear(problem, alpha) for alpha in alphas]
    shortfall = next((fit.shortfall for fit in reversed(fits) if fit.shortfall), None)
    return RidgePath(np.stack([fit.coefficients for fit in fits]), shortfall)


def _decomposed(problem: Problem, alphas: Vector) -> Matrix:
    if problem.takes_as_stored(alphas.max()) and not problem.takes_as_stored(alphas.min()):
        both, above = np.empty((len(alphas), *problem.cross.T.shape)), alphas > problem.noise
        for part in above, ~above:
            both[part] = _decomposed(problem, alphas[part])
        return both
    correct = _corrected if problem.summary else wide_ridge_path
    if _worth_correcting(problem, alphas) and (found := correct(problem, alphas)) is not None:
        return found
    basis = ridge_basis(problem, alphas.min())
    return basis.coefficients(basis.kept(alphas))


def _worth_correcting(problem: Problem, alphas: Vector) -> bool:
    """Whether correcting each answer can work, and costs less than resolving each direction."""
    if problem.rows is None or not problem.l2_weights.all():
        return False
    if not 0 < problem.sizes.sum() < MOST_CONDITION * alphas.min():
        return False
    n, d, answers = problem.count, problem.n_features, len(alphas) * problem.n_targets
    if problem.summary:
        return n * answers < d * (n + 25 * d)
    return answers < n and not problem.dwarfed


def _corrected(problem: Problem, alphas: Vector) -> Matrix | None:
    """Solve the co-moments, then correct by the rows. None if rounding could fill a null space."""
    d, t, weights = problem.n_features, problem.n_targets, problem.l2_weights
    scale, live = np.sqrt(weights), problem.squares > 0
    values, vectors = descending(in_units(problem.products[:d, :d], scale))
    vectors, penalties = vectors * (live / scale)[:, None], alphas.repeat(t)[:, None]
    shifted = np.maximum(values, 0.0) + penalties

    def solve(right: Matrix, at: Mask | slice = slice(None)) -> Matrix:
        return (right @ vectors / shifted[at]) @ vectors.T

    found = solve(np.tile(problem.cross.T, (len(alphas), 1)))
    if not live.any() or values[np.count_nonzero(live) - 1] > TRUSTED * values[0]:
        return found.reshape(len(alphas), t, d)
    # Eigenvectors mix columns, so the first round is for all, whatever their condition.
    later, rss = list(corrections(shifted[:, 0] / shifted[:, -1]))[1:], np.empty(len(found))
    for at in np.ones(len(found), bool), *later:
        slopes, rss[at] = problem.reread_residuals(found[at])
        found[at] += solve(slopes - penalties[at] * weights * found[at], at)

    null = vectors[:, values < d * EPSILON * values[0]]
    sizes = problem.squares @ null**2
    errors = EPSILON * np.sqrt(rss * sizes.sum()) / penalties[:, 0]
    # A large column's coefficient is small, so its error is weighed by its size as well.
    for units, size in (weights, 1.0), (problem.squares, sizes.max(initial=0.0)):
        if (errors * size**0.5 > _WANTED_ERROR * np.sqrt(found**2 @ units)).any():
            return None
    return found.reshape(len(alphas), t, d)
