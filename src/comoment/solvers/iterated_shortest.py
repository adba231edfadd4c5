"""Conjugate gradients on a tall table whose penalty, if any, is too slight to settle a redundancy.

Steps that are scaled to each column's size end at the shortest coefficients for scaled columns.
Those wanted are the shortest in X's own units, or those of least penalty.
"""

import numpy as np

from comoment.linalg.conjugate_gradient import Iterated, Limits, conjugate_gradient, dots
from comoment.linalg.graded import within
from comoment.plan import OutgrownError
from comoment.shapes import Matrix, Vector
from comoment.solvers.normal_equations import Penalised
from comoment.solvers.problem import Problem

ALIKE = 4  # Columns this near in size gain little from being scaled.
# Of a probe with unit entries: so much left unsolved shows a redundancy, and a column's part in it.
_UNSOLVED, _INVOLVED = 1e-4, 1e-7
_SOLVED = 1e-6
# The redundancy is exact if it is this short among the rows, once so much of its error is left.
_EXACT, _CLEANED = 1e-10, 1e-5
_LINKED = 1e-5  # Some columns' part of that, if it is no longer than this, is redundant by itself.
# The guiding penalty is this share of the smallest such column, and at least this of the largest.
_OF_SMALLEST, _OF_LARGEST = 1e-2, 1e-7
_INNER_TOLERANCE, _LOOSEST = 1e-14, 1e-3


def shortest_by_iteration(
    problem: Problem, alpha: float, limits: Limits, patience: int
) -> tuple[Iterated, bool]:
    """An answer, and whether it is surely the shortest. Shortening may take `patience` steps."""
    weights = problem.l2_weights[:, None] if alpha else np.ones((problem.n_features, 1))
    system, live = Penalised(problem, alpha * weights), problem.squares[:, None] > 0
    sizes = problem.squares[:, None] / np.where(weights > 0, weights, np.inf)
    even = bool(weights.all()) and within(sizes, ALIKE)
    scale = np.where(live, weights, np.inf) if even else None
    lengths = np.sqrt(system.diagonal)
    probe = np.random.default_rng(0).standard_normal(weights.shape) / lengths
    right = np.hstack([problem.cross, system(probe)])
    both = conjugate_gradient(system, right, system.diagonal, limits, scale)
    found, null = both._replace(solution=both.solution[:, :-1]), probe - both.solution[:, -1:]
    unsolved = np.abs(null) * np.where(live, lengths, 0.0)
    if found.iterations == limits.most_iterations:
        return found, False
    if (left := np.linalg.norm(unsolved)) < _SOLVED:
        return found, True
    if left < _UNSOLVED:  # A weak direction, and the residual understates the error along it.
        strict = limits._replace(tolerance=_INNER_TOLERANCE)
        return conjugate_gradient(system, problem.cross, system.diagonal, strict, scale), True
    unpenalised = (unsolved[weights == 0] > _UNSOLVED).any()
    if unpenalised or not _is_exact(problem, null, found.iterations):
        return found, False
    if even:
        return found, True
    guide = _guide(problem, null, (sizes * (unsolved > _INVOLVED)).ravel())
    try:
        return _guided(system, guide * weights, limits._replace(most_iterations=patience)), True
    except OutgrownError:
        return found, False


def _is_exact(problem: Problem, null: Matrix, steps: int) -> bool:
    """Whether the rows show this combination to vanish, and not just to be too weak to solve."""
    if np.linalg.norm(image := problem.table.times(null)) < _EXACT:
        return True
    right = problem.table.transposed_times(image)
    error = Penalised(problem, 0 * null).solve(right, Limits(_CLEANED, steps)).solution
    return bool(np.linalg.norm(problem.table.times(null - error)) < _EXACT)


def _guide(problem: Problem, null: Matrix, sizes: Vector) -> Matrix:
    """An α for each column with a size. Those that are redundant together must share one."""
    order = np.argsort(sizes)[np.count_nonzero(sizes == 0) :]
    gaps = np.flatnonzero(sizes[order[1:]] > ALIKE * sizes[order[:-1]]) + 1
    guide, start = np.zeros_like(null), 0
    for stop in [*gaps, len(order)]:
        group, part = order[start:stop], np.zeros_like(null)
        part[group] = null[group]
        if stop == len(order) or dots(part, problem.gram_times(part)) < _LINKED**2:
            least, most = sizes[group[[0, -1]]]
            guide[group], start = max(_OF_SMALLEST * least, _OF_LARGEST * most), stop
    return guide


def _guided(system: Penalised, extra: Matrix, limits: Limits) -> Iterated:
    """Each step is a ridge fit with an `extra` penalty, which has no part in a redundancy."""
    ridge, right = Penalised(system.problem, system.penalty + extra), system.problem.cross
    diagonal, most, steps = system.diagonal, limits.most_iterations, 0
    whole = dots(right, right / diagonal)

    def by_ridge(residual: Matrix) -> Matrix:
        nonlocal steps
        left = (dots(residual, residual / diagonal) / np.where(whole > 0, whole, 1.0)).max() ** 0.5
        tolerance = _INNER_TOLERANCE / max(left, _INNER_TOLERANCE / _LOOSEST)
        step = ridge.solve(residual, Limits(tolerance, most - steps))
        if (steps := steps + step.iterations + 1) >= most:
            raise OutgrownError
        return step.solution

    found = conjugate_gradient(system, right, diagonal, limits, by_ridge)
    return found._replace(iterations=steps)
