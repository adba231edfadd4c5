"""Least squares or one ridge penalty on a wide table: w = Aᵀc, where (A Aᵀ + αI) c = y."""

import functools

import numpy as np

from comoment.linalg.cholesky import Cholesky
from comoment.runtime.threads import after_decomposing
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.problem import Fit, Problem

_WANTED_ERROR = 1e-10
# Beyond the first, the products leave singular values too few digits. Beyond the second, a
# correction gains too few.
_RESOLVED_CONDITION, _MOST_CONDITION = 1e8, 1e11
_MOST_CORRECTIONS = 3
# A fit may lean this much on how the stored numbers were rounded.
_MOST_ROUNDING = 1e-4


def fit_wide_ridge(problem: Problem, alpha: float) -> Fit | None:
    """None where a Cholesky factor cannot promise ten digits, and eigenvectors are needed."""
    if not (problem.l2_weights.all() and problem.squares.any()):
        return None
    table, products = problem.penalised, problem.row_products.copy()
    n_rows = len(products)
    total = products.trace()
    # Centring leaves one direction empty. y has no part in it, so any value there will do.
    level = table.root_weights * (total / n_rows / problem.weight) ** 0.5 * problem.settings.centred
    if problem.settings.centred:
        products += level[:, None] * level
    products.flat[:: n_rows + 1] += alpha
    try:
        factor = Cholesky(products)
    except np.linalg.LinAlgError:
        return None
    if not (condition := factor.condition_number()) < _MOST_CONDITION:
        return None
    if alpha == 0 and not factor.largest / condition > 4 * problem.noise:
        return None

    mixture = factor.solve(problem.targets)
    found, error = table.transposed_times(mixture), EPSILON * condition
    for _ in range(_MOST_CORRECTIONS):
        if error <= _WANTED_ERROR:
            break
        step = factor.solve(problem.targets - table.times(found) - alpha * mixture)
        mixture, found = mixture + step, found + table.transposed_times(step)
        error *= 8 * EPSILON * condition
    # Rows that nearly repeat, with targets that differ, make c so large that Aᵀc cancels.
    terms = total**0.5 * mixture.T
    cancelled, kept = np.vecdot(terms, terms), np.vecdot(found.T, found.T)
    if (cancelled * (EPSILON / _WANTED_ERROR) ** 2 > kept).any():
        return None
    leaning = cancelled * (np.max(problem.arrays.resolution) / _MOST_ROUNDING) ** 2 > kept
    if alpha > 0 and leaning.any():
        values = np.linalg.eigvalsh(problem.row_products)
        if not values[int(problem.settings.centred)] > problem.noise + 8 * EPSILON * values[-1]:
            return None
    coefficients = problem.in_own_units(found).T
    method = "Cholesky factor of the rows' inner products"
    rank = n_rows - problem.settings.centred
    diagnostics = problem.diagnostics(method, None if alpha else rank, float(condition) ** 0.5)
    later = None if alpha else functools.partial(_leading_values, problem.row_products, rank)
    if later and condition >= _RESOLVED_CONDITION:
        turn = factor.whitener()
        with after_decomposing(*table.shape):
            turned = table.row_products(turn)
        later = functools.partial(_values_of_turned, turn, turned, level, rank)
    return Fit(coefficients, problem.intercepts(coefficients), diagnostics, eigenvalues=later)


def _leading_values(products: Matrix, rank: int) -> Vector:
    return np.linalg.eigvalsh(products)[::-1][:rank]


def _values_of_turned(turn: Matrix, turned: Matrix, level: Vector, rank: int) -> Vector:
    """Those of A Aᵀ, from the products of turnᵀA. Its rows are alike, so squaring lost nothing."""
    filler = level @ turn
    root = np.linalg.solve(turn.T, np.linalg.cholesky(turned + filler[:, None] * filler))
    root -= np.outer(level, level @ root) / (level @ level or 1.0)
    return np.linalg.svdvals(root)[:rank] ** 2
