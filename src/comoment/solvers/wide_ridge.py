"""Least squares and ridge on a wide table: w = Aᵀc, where (A Aᵀ + αI) c = y."""

import functools
from collections.abc import Callable

import numpy as np

from comoment.linalg.cholesky import Cholesky
from comoment.linalg.operators import Standardized
from comoment.linalg.symmetric import eigenpairs
from comoment.runtime.threads import after_decomposing
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.corrections import MOST_CONDITION, WANTED_ERROR, corrections
from comoment.solvers.problem import Fit, Problem

# Beyond this, the products leave singular values too few digits.
_RESOLVED_CONDITION = 1e8
# Up to so many columns for each row, a copy of the table is kept until they are wanted.
_KEPT_WIDTH = 4
# No correction mends how large redundant columns share a coefficient.
_MOST_DWARFED_CONDITION = 1e11
# A fit may lean this much on how the stored numbers were rounded.
_MOST_ROUNDING = 1e-4


def fit_wide_ridge(problem: Problem, alpha: float) -> Fit | None:
    """None where a Cholesky factor cannot promise ten digits, and eigenvectors are needed."""
    if not (problem.l2_weights.all() and problem.squares.any()):
        return None
    table, (products, level) = problem.penalised, _filled_products(problem)
    n_rows = len(products)
    products.flat[:: n_rows + 1] += alpha
    try:
        factor = Cholesky(products)
    except np.linalg.LinAlgError:
        return None
    condition = factor.condition_number()
    if not condition < (_MOST_DWARFED_CONDITION if problem.dwarfed else MOST_CONDITION):
        return None
    if alpha == 0 and not factor.largest / condition > 4 * problem.noise:
        return None

    alphas, conditions = np.array([alpha]), np.array([condition])
    mixture, found = _corrected(problem, lambda right, _: factor.solve(right), alphas, conditions)
    # Without a penalty every direction is real, so only a basis for large columns would do better.
    if (alpha or problem.dwarfed) and _lost_in_rounding(problem, alpha, mixture, found):
        return None
    coefficients = problem.in_own_units(found).T
    method = "Cholesky factor of the rows' inner products"
    rank = n_rows - problem.settings.centred
    diagnostics = problem.diagnostics(method, None if alpha else rank, float(condition) ** 0.5)
    later = None if alpha else functools.partial(_leading_values, problem.row_products, rank)
    if later and condition >= _RESOLVED_CONDITION:
        if type(table.stored) is np.ndarray and table.shape[1] <= _KEPT_WIDTH * n_rows:
            own = Standardized(np.copy(table.stored), table.centre, table.scale, table.root_weights)
            later = functools.partial(_values_of_table, own, factor, level, rank)
        else:
            later = functools.partial(_values_of_turned, *_turned(table, factor), level, rank)
    return Fit(coefficients, problem.intercepts(coefficients), diagnostics, eigenvalues=later)


def wide_ridge_path(problem: Problem, alphas: Vector) -> Matrix | None:
    """As `fit_wide_ridge` at each α, from one rough decomposition. Shape (α, targets, features)."""
    values, vectors = eigenpairs(_filled_products(problem)[0], problem.table.stored)
    values = np.maximum(values, 0.0)

    def solve(right: Matrix, penalties: Vector) -> Matrix:
        return vectors @ (vectors.T @ right / (values[:, None] + penalties))

    with after_decomposing(*problem.table.shape):
        conditions = (values[-1] + alphas) / (values[0] + alphas)
        mixture, found = _corrected(problem, solve, alphas, conditions)
    if _lost_in_rounding(problem, alphas.min(), mixture, found, values):
        return None
    return problem.in_own_units(found).T.reshape(len(alphas), problem.n_targets, -1)


def _filled_products(problem: Problem) -> tuple[Matrix, Vector]:
    """Centring leaves one direction empty. y has no part in it, so any value there will do."""
    products, centred = problem.row_products.copy(), problem.settings.centred
    mean = products.trace() / len(products)
    level = problem.table.root_weights * (mean / problem.weight) ** 0.5 * centred
    if centred:
        products += level[:, None] * level
    return products, level


def _corrected(
    problem: Problem, solve: Callable[[Matrix, Vector], Matrix], alphas: Vector, conditions: Vector
) -> tuple[Matrix, Matrix]:
    """c and w, with a column for each α and target."""
    table, t = problem.penalised, problem.n_targets
    targets, penalties = np.tile(problem.targets, len(alphas)), alphas.repeat(t)
    mixture = solve(targets, penalties)
    found = table.transposed_times(mixture)
    for at in corrections(conditions.repeat(t)):
        missed = targets[:, at] - table.times(found[:, at]) - penalties[at] * mixture[:, at]
        step = solve(missed, penalties[at])
        mixture[:, at] += step
        found[:, at] += table.transposed_times(step)
    return mixture, found


def _lost_in_rounding(
    problem: Problem, alpha: float, mixture: Matrix, found: Matrix, values: Vector | None = None
) -> bool:
    """Rows that nearly repeat, with targets that differ, make c so large that Aᵀc cancels.

    `values` are those of the filled products, ascending, if they have been found.
    """
    terms = problem.row_products.trace() ** 0.5 * mixture.T
    cancelled, kept = np.vecdot(terms, terms), np.vecdot(found.T, found.T)
    if (cancelled * (EPSILON / WANTED_ERROR) ** 2 > kept).any():
        return True
    leaning = cancelled * (np.max(problem.arrays.resolution) / _MOST_ROUNDING) ** 2 > kept
    if not leaning.any() or problem.takes_as_stored(alpha):
        return False
    if values is None:
        values = np.linalg.eigvalsh(problem.row_products)[int(problem.settings.centred) :]
    return not values[0] > problem.noise + 8 * EPSILON * values[-1]


def _leading_values(products: Matrix, rank: int) -> Vector:
    return np.linalg.eigvalsh(products)[::-1][:rank]


def _turned(table: Standardized, factor: Cholesky) -> tuple[Matrix, Matrix]:
    turn = factor.whitener()
    with after_decomposing(*table.shape):
        return turn, table.row_products(turn)


def _values_of_table(table: Standardized, factor: Cholesky, level: Vector, rank: int) -> Vector:
    return _values_of_turned(*_turned(table, factor), level, rank)


def _values_of_turned(turn: Matrix, turned: Matrix, level: Vector, rank: int) -> Vector:
    """Those of A Aᵀ, from the products of turnᵀA. Its rows are alike, so squaring lost nothing."""
    filler = level @ turn
    root = np.linalg.solve(turn.T, np.linalg.cholesky(turned + filler[:, None] * filler))
    root -= np.outer(level, level @ root) / (level @ level or 1.0)
    return np.linalg.svdvals(root)[:rank] ** 2
