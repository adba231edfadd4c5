"""Least squares or one ridge penalty on a wide table: w = Aᵀc, where (A Aᵀ + αI) c = y."""

import numpy as np

from comoment.linalg.cholesky import Cholesky
from comoment.shapes import EPSILON, Vector
from comoment.solvers.problem import Fit, Problem
from comoment.solvers.spectrum import TRUSTED

_WANTED_ERROR = 1e-10
_MOST_CONDITION = 1e11  # Beyond this, a correction gains too few digits.
_MOST_CORRECTIONS = 3
# A fit may lean this much on how the stored numbers were rounded.
_MOST_ROUNDING = 1e-4


def fit_wide_ridge(problem: Problem, alpha: float) -> Fit | None:
    """None where a Cholesky factor cannot promise ten digits, and eigenvectors are needed."""
    if not problem.l2_weights.all():
        return None
    values = None
    if alpha == 0 and (values := _clear_eigenvalues(problem, TRUSTED)) is None:
        return None
    table, products = problem.penalised, problem.row_products.copy()
    n_rows = len(products)
    total = products.trace()
    if problem.settings.centred:
        # Centring leaves one direction empty. y has no part in it, so any value there will do.
        level = table.root_weights * (total / n_rows / problem.weight) ** 0.5
        products += level[:, None] * level
    products.flat[:: n_rows + 1] += alpha
    try:
        factor = Cholesky(products)
    except np.linalg.LinAlgError:
        return None
    condition = factor.condition_number() if values is None else values[0] / values[-1]
    if not condition < _MOST_CONDITION:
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
    cancelled, kept = total * np.vecdot(mixture.T, mixture.T), np.vecdot(found.T, found.T)
    if (cancelled * (EPSILON / _WANTED_ERROR) ** 2 > kept).any():
        return None
    leaning = cancelled * (np.max(problem.arrays.resolution) / _MOST_ROUNDING) ** 2 > kept
    if values is None and leaning.any() and _clear_eigenvalues(problem, 8 * EPSILON) is None:
        return None
    coefficients = found.T * ((problem.squares > 0) / table.scale)
    method = "Cholesky factor of the rows' inner products"
    rank = None if values is None else len(values)
    diagnostics = problem.diagnostics(method, rank, float(condition) ** 0.5)
    return Fit(coefficients, problem.intercepts(coefficients), diagnostics, eigenvalues=values)


def _clear_eigenvalues(problem: Problem, least_share: float) -> Vector | None:
    """A Aᵀ's, descending. None if one is a lesser share of the largest, or could be rounding."""
    values = np.linalg.eigvalsh(problem.row_products)[int(problem.settings.centred) :][::-1]
    floor = 4 * (problem.rounding @ problem.rounding)
    return values if len(values) and values[-1] > floor + least_share * values[0] else None
