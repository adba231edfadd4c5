"""Coefficients along a run of penalties. As in scikit-learn, no intercept is fitted by default."""

import warnings
from typing import Any

import numpy as np

from comoment.errors import InputError, Notice
from comoment.functions.settings import read_alphas, read_grid, read_settings, read_stopping
from comoment.selection.search import elastic_net_grid, ridge_grid
from comoment.shapes import Matrix, Vector
from comoment.solvers.lasso.path import elastic_net_path
from comoment.solvers.problem import Problem, pose
from comoment.solvers.ridge_path import fit_ridge_path
from comoment.sources import arguments
from comoment.sources.inputs import densified, read_rows
from comoment.summary.comoments import Summary

# These only steer scikit-learn's own algorithm.
_WITHOUT_EFFECT = {
    *("precompute", "Xy", "copy_X", "coef_init", "verbose"),
    *("check_input", "selection", "random_state", "do_screening"),
}


def ridge_path(
    X: Any,
    y: Any = None,
    *,
    alphas: Any = None,
    fit_intercept: bool = False,
    standardize: bool = False,
    penalty_factor: Any = None,
    positive: bool = False,
    sample_weight: Any = None,
) -> tuple[Vector, Matrix]:
    """Minimise RSS + α‖w‖² at each α. Returns the descending alphas, and a column of w for each."""
    problem = _pose(X, y, sample_weight, fit_intercept, standardize, penalty_factor, positive)
    grid = ridge_grid(problem, 100) if alphas is None else read_alphas(alphas)
    with problem.between_passes(screens=positive):
        coefficients, shortfall = fit_ridge_path(problem, grid)
    if shortfall:
        warnings.warn(shortfall, Notice, stacklevel=2)
    return grid, _by_alpha(coefficients, y)


def enet_path(
    X: Any,
    y: Any = None,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: Any = None,
    n_alphas: int = 100,
    return_n_iter: bool = False,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int = 1000,
    fit_intercept: bool = False,
    standardize: bool = False,
    penalty_factor: Any = None,
    sample_weight: Any = None,
    **without_effect: Any,
) -> tuple[Any, ...]:
    """`ElasticNet` at each α. Returns the descending alphas, a column of w for each, and gaps."""
    if unknown := without_effect.keys() - _WITHOUT_EFFECT:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    ratio, depth = (
        arguments.number("l1_ratio", l1_ratio, most=1),
        arguments.number("eps", eps, 1e-300, 1),
    )
    problem = _pose(X, y, sample_weight, fit_intercept, standardize, penalty_factor, positive)
    if problem.n_targets > 1:
        raise InputError(
            "y has several columns, for which scikit-learn's paths solve the multi-task lasso, and "
            "comoment has none. Pass one at a time, or use Lasso or ElasticNet to fit each alone."
        )
    grid = read_grid(n_alphas if alphas is None else alphas)
    if isinstance(grid, int):
        grid = elastic_net_grid(problem, ratio, grid, depth)
    path = elastic_net_path(problem, grid, ratio, read_stopping(tol, max_iter))
    if path.shortfall:
        warnings.warn(path.shortfall, Notice, stacklevel=2)
    found = grid, _by_alpha(path.coefficients, y), path.gaps.sum(axis=1)
    return (*found, [path.iterations] * len(grid)) if return_n_iter else found


def lasso_path(X: Any, y: Any = None, **options: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`: minimise RSS / 2n + α‖w‖₁ at each α."""
    return enet_path(X, y, l1_ratio=1.0, **options)


def _pose(X: Any, y: Any, sample_weight: Any, *settings: Any) -> Problem:
    if isinstance(X, Summary) != (y is None) or (y is None and sample_weight is not None):
        raise InputError("pass X and y, or a Summary alone.")
    source = X if y is None else densified(read_rows(X, y, sample_weight))
    return pose(source, read_settings(source, *settings))


def _by_alpha(coefficients: Matrix, y: Any) -> Matrix:
    """(features, α), or (targets, features, α) for a y with columns."""
    by_alpha = coefficients.transpose(1, 2, 0)
    return by_alpha[0] if len(by_alpha) == 1 and np.ndim(y) < 2 else by_alpha
