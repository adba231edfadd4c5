"""Among the coefficients that fit equally, those of least penalty, or else the shortest."""

from dataclasses import replace

import numpy as np

from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.balanced import Balanced
from comoment.solvers.problem import Problem, Settings
from comoment.solvers.refinement import Solution
from comoment.solvers.ridge import ridge_basis

_NOTABLE_CHANGE = 1e-6


def shortest(
    problem: Problem, solution: Solution, penalty: Vector | None, redundant: Balanced | None
) -> Solution:
    """`redundant` is the decomposition behind the `solution`, if that has a null space."""
    d, centred = problem.n_features, problem.settings.centred
    # Where columns of very different sizes all depend on each other, projecting would cancel.
    if problem.count <= d and (penalised := _with_factors(problem, penalty)).uneven:
        return _by_basis(penalised, solution)
    if redundant is None:
        return solution
    # A direction that only a slight penalty holds blurs the null ones. The basis has no penalty.
    if penalty is not None and problem.rows is not None and not redundant.is_sharp:
        return _by_basis(_with_factors(problem, penalty), solution)
    # An unpenalised column could take any coefficient along a direction that is only nearly null.
    weights = np.ones(d) if penalty is None else penalty
    weights = weights if weights.all() or redundant.is_sharp else np.ones(d)
    excess = redundant.excess(solution.coefficients, weights)
    # Without the rows the basis is blurred too, so it is the last resort.
    if penalty is not None and problem.rows is None and _changes_the_fit(problem, excess):
        return _by_basis(_with_factors(problem, penalty), solution)
    lost = (problem.origin + problem.offset)[:d] @ excess * centred
    return Solution(solution.coefficients - excess, solution.intercepts + lost, solution.rss)


def _with_factors(problem: Problem, penalty: Vector | None) -> Problem:
    return replace(problem, settings=Settings(problem.settings.centred, factors=penalty))


def _by_basis(problem: Problem, solution: Solution) -> Solution:
    """The problem's factors are the whole penalty."""
    basis = ridge_basis(problem, alpha := float(problem.settings.factors is not None))
    found = basis.coefficients(basis.kept(np.array([alpha])))[0]
    return Solution(found.T, problem.intercepts(found), solution.rss)


def _changes_the_fit(problem: Problem, step: Matrix) -> bool:
    changes = np.vecdot(step.T, problem.gram_times(step).T)
    rounding = 64 * EPSILON * problem.squares @ step**2
    return bool((changes > rounding + _NOTABLE_CHANGE**2 * problem.target_squares).any())
