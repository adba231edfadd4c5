"""One ridge penalty on a wide table: w = Aᵀc, where (A Aᵀ + αI) c = y."""

import numpy as np

from comoment.linalg.cholesky import Cholesky
from comoment.linalg.operators import Standardized
from comoment.shapes import EPSILON
from comoment.solvers.problem import Fit, Problem

_WANTED_ERROR = 1e-10
_MOST_CONDITION = 1e11  # Beyond this, a correction gains too few digits.
_MOST_CORRECTIONS = 3
# A fit may lean this much on how the stored numbers were rounded.
_MOST_ROUNDING = 1e-4


def fit_wide_ridge(problem: Problem, alpha: float) -> Fit | None:
    """None where a Cholesky factor cannot promise ten digits, and eigenvectors are needed."""
    if not (alpha > 0 and (weights := problem.l2_weights).all()):
        return None
    plain, live = problem.table, problem.squares > 0
    table = Standardized(plain.X, plain.centre, np.sqrt(weights), plain.root_weights)
    products, n_rows = table.row_products(), table.shape[0]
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
    if not (condition := factor.condition_number()) < _MOST_CONDITION:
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
    cancelled = total**0.5 * np.linalg.norm(mixture, axis=0)
    limit = min(_WANTED_ERROR / EPSILON, _MOST_ROUNDING / np.max(problem.arrays.resolution))
    if (cancelled > limit * np.linalg.norm(found, axis=0)).any():
        return None
    coefficients = found.T * (live / table.scale)
    method = "Cholesky factor of the rows' inner products"
    diagnostics = problem.diagnostics(method, condition_number=condition**0.5)
    return Fit(coefficients, problem.intercepts(coefficients), diagnostics)
