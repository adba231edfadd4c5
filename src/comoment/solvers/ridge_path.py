"""Ridge at many penalties, from one decomposition."""

import numpy as np

from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.linear import fit_linear
from comoment.solvers.problem import Problem
from comoment.solvers.ridge import has_basis, ridge_basis
from comoment.solvers.spectrum import TRUSTED, descending
from comoment.summary.comoments import in_units

# Up to this condition number, one correction leaves ten digits.
_MOST_CONDITION = 1e11
_WANTED_ERROR = 1e-9


def ridge_coefficients(problem: Problem, alphas: Vector) -> Matrix:
    """Shape (α, targets, features)."""
    if not has_basis(problem):
        return np.stack([fit_linear(problem, alpha).coefficients for alpha in alphas])
    if _worth_correcting(problem, alphas) and (found := _corrected(problem, alphas)) is not None:
        return found
    basis = ridge_basis(problem, alphas.min())
    return basis.coefficients(basis.kept(alphas))


def _worth_correcting(problem: Problem, alphas: Vector) -> bool:
    """Whether correcting each answer can work, and costs less than resolving each direction."""
    n, d, weights = problem.count, problem.n_features, problem.l2_weights
    return bool(
        problem.summary is not None
        and problem.rows is not None
        and n * len(alphas) * problem.n_targets < d * (n + 25 * d)
        and weights.all()
        and (problem.squares / weights).sum() < _MOST_CONDITION * alphas.min()
    )


def _corrected(problem: Problem, alphas: Vector) -> Matrix | None:
    """Solve the co-moments, then correct by the rows. None if rounding could fill a null space."""
    d, t, weights = problem.n_features, problem.n_targets, problem.l2_weights
    scale, live = np.sqrt(weights), problem.squares > 0
    values, vectors = descending(in_units(problem.products[:d, :d], scale))
    vectors, penalties = vectors * (live / scale)[:, None], alphas.repeat(t)[:, None]
    shifted = np.maximum(values, 0.0) + penalties

    def solve(right: Matrix) -> Matrix:
        return (right @ vectors / shifted) @ vectors.T

    found = solve(np.tile(problem.cross.T, (len(alphas), 1)))
    if not live.any() or values[np.count_nonzero(live) - 1] > TRUSTED * values[0]:
        return found.reshape(len(alphas), t, d)
    slopes, rss = problem.reread_residuals(found)
    found += solve(slopes - penalties * weights * found)

    null = vectors[:, values < d * EPSILON * values[0]]
    sizes = problem.squares @ null**2
    errors = EPSILON * np.sqrt(rss * sizes.sum()) / penalties[:, 0]
    # A large column's coefficient is small, so its error is weighed by its size as well.
    for units, size in (weights, 1.0), (problem.squares, sizes.max(initial=0.0)):
        if (errors * size**0.5 > _WANTED_ERROR * np.sqrt(found**2 @ units)).any():
            return None
    return found.reshape(len(alphas), t, d)
