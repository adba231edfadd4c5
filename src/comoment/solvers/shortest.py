"""Among the coefficients that fit equally, those of least penalty, or else the shortest."""

from dataclasses import replace

import numpy as np

from comoment.shapes import Matrix, Vector
from comoment.solvers.balanced import Balanced
from comoment.solvers.problem import Problem, Settings
from comoment.solvers.refinement import Solution
from comoment.solvers.ridge import ridge_basis

# Past this condition number, co-moments leave the null directions under ten digits.
_BARELY_HELD = 1e3
# Shortening may move the fit by these shares of the residuals' length and of the targets'.
_OF_RESIDUALS, _OF_TARGETS = 1e-2, 1e-4


def shortest(
    problem: Problem, solution: Solution, penalty: Vector | None, redundant: Balanced | None
) -> Solution:
    """`redundant` is the decomposition behind the `solution`, if that has a null space."""
    found = _shortened(problem, solution, penalty, redundant)
    # With a penalty and the rows, the basis knows the fit better than `solution` does.
    if redundant is None or (penalty is not None and problem.rows is not None):
        return found
    # Where the null space is too rough for these units, the fit matters more than the length.
    step = found.coefficients - solution.coefficients
    moved = np.linalg.norm(redundant.root() @ step, axis=0)
    moved += redundant.blur * np.linalg.norm(step * redundant.lengths[:, None], axis=0)
    slack = _OF_RESIDUALS * np.sqrt(solution.rss) + _OF_TARGETS * np.sqrt(problem.target_squares)
    return found if (moved <= slack).all() else solution


def _shortened(
    problem: Problem, solution: Solution, penalty: Vector | None, redundant: Balanced | None
) -> Solution:
    d = problem.n_features
    # Where columns of very different sizes all depend on each other, projecting would cancel.
    if problem.count <= d and _with_factors(problem, penalty)[0].uneven:
        return _by_basis(problem, penalty, solution)
    if redundant is None:
        return solution
    # A direction that only a slight penalty holds blurs the null ones. The basis has no penalty.
    barely_held = redundant.spectrum.condition_number > _BARELY_HELD
    if penalty is not None and not redundant.is_sharp and (barely_held or problem.rows is not None):
        return _by_basis(problem, penalty, solution)
    # An unpenalised column could take any coefficient along a direction that is only nearly null.
    weights = np.ones(d) if penalty is None else penalty
    weights = weights if weights.all() or redundant.is_sharp else np.ones(d)
    return less(problem, solution, redundant.excess(solution.coefficients, weights))


def less(problem: Problem, solution: Solution, excess: Matrix) -> Solution:
    """The same fit, without these multiples of redundant combinations."""
    lost = (problem.origin + problem.offset)[: len(excess)] @ excess * problem.settings.centred
    coefficients = solution.coefficients - excess + 0.0  # A negative zero would print its sign.
    return Solution(coefficients, solution.intercepts + lost, solution.rss)


def _with_factors(problem: Problem, penalty: Vector | None) -> tuple[Problem, float]:
    """The penalty as factors and an α, apart: a column over a slight penalty could overflow."""
    alpha = 0.0 if penalty is None else float(penalty.max())
    factors = None if penalty is None else penalty / (alpha or 1.0)
    return replace(problem, settings=Settings(problem.settings.centred, factors=factors)), alpha


def _by_basis(problem: Problem, penalty: Vector | None, solution: Solution) -> Solution:
    problem, alpha = _with_factors(problem, penalty)
    basis = ridge_basis(problem, alpha)
    found = basis.coefficients(basis.kept(np.array([alpha])))[0]
    return Solution(found.T, problem.intercepts(found), solution.rss)
