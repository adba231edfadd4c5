"""Ridge, Lasso and ElasticNet at a given penalty.

All three take `standardize` (penalise each coefficient times its column's standard deviation) and
`penalty_factor` (one multiplier per feature; 0 forces it in). `coef_` is in X's own units.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import metadata_routing

from comoment.estimators.linear import IncrementalModel
from comoment.functions.paths import enet_path
from comoment.functions.settings import read_stopping
from comoment.plan import Plan, iteration_trial, working_set_trial
from comoment.runtime.device_array import DeviceArray
from comoment.shapes import Sparse
from comoment.solvers.linear import fit_linear, fit_penalised
from comoment.solvers.problem import Fit, Problem
from comoment.sources import arguments
from comoment.sources.arrays import as_non_negative
from comoment.sources.rows import ArrayRows

_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


class Ridge(IncrementalModel):
    """Minimise RSS + α‖w‖². `solver`, `copy_X` and `random_state` have no effect."""

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state
        self.standardize = standardize
        self.penalty_factor = penalty_factor

    def _trial(self, rows: ArrayRows) -> Plan | None:
        if not rows.sparse or self.positive or np.size(self.alpha) > 1:
            return None
        sizes = rows.count, rows.n_features, rows.X.size, rows.y.shape[1]
        return iteration_trial(*sizes, penalised=bool(np.any(self.alpha)))

    def _solve(self, problem: Problem) -> Fit:
        arguments.choice("solver", self.solver, _SOLVERS)
        stopping = read_stopping(self.tol, self.max_iter)
        if isinstance(self.alpha, float | int):
            fit = fit_linear(problem, arguments.number("alpha", self.alpha), stopping)
        else:
            alpha = np.ravel(self.alpha)[0] if np.size(self.alpha) == 1 else self.alpha
            alphas = as_non_negative(alpha, problem.n_targets, "alpha")
            fit = per_target([fit_linear(problem, alpha, stopping) for alpha in alphas])
        self.n_iter_ = np.array([fit.iterations] * problem.n_targets)
        self.solver_ = "sparse_cg" if fit.diagnostics.route == "operator" else "cholesky"
        return fit


class ElasticNet(IncrementalModel):
    """Minimise RSS / 2n + α (r‖w‖₁ + ½(1 − r)‖w‖²), where r is `l1_ratio`.

    `precompute`, `copy_X`, `random_state` and `selection` have no effect.
    """

    path = staticmethod(enet_path)
    _solves_by_column = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        penalty_factor: Any = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.standardize = standardize
        self.penalty_factor = penalty_factor

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, check_input: bool = True
    ) -> Self:
        """Fit to an array, a sparse matrix or a frame, or to a Summary alone."""
        return super().fit(X, y, sample_weight)

    __metadata_request__fit = {"check_input": metadata_routing.UNUSED}  # noqa: RUF012

    @property
    def sparse_coef_(self) -> Sparse:
        from scipy import sparse

        return sparse.csr_matrix(np.atleast_2d(self.coef_))

    def _trial(self, rows: ArrayRows) -> Plan | None:
        if isinstance(rows.X, DeviceArray) or rows.y.shape[1] > 1:
            return None
        trial = working_set_trial(rows.count, rows.n_features, sparse=rows.sparse)
        return trial if trial and all(self._penalty()) else None

    def _penalty(self) -> tuple[float, float]:
        alpha = arguments.number("alpha", self.alpha)
        return alpha, arguments.number("l1_ratio", self.l1_ratio, most=1)

    def _solve(self, problem: Problem) -> Fit:
        alpha, ratio = self._penalty()
        start = np.atleast_2d(self.coef_) if self.warm_start and "coef_" in self.__dict__ else None
        if start is not None and start.shape != (problem.n_targets, problem.n_features):
            start = None
        fit = fit_penalised(problem, alpha, ratio, read_stopping(self.tol, self.max_iter), start)
        gaps = np.zeros(problem.n_targets) if fit.gaps is None else fit.gaps
        self.dual_gap_ = gaps[0] if len(gaps) == 1 else gaps
        self.n_iter_ = fit.iterations if len(gaps) == 1 else [fit.iterations] * len(gaps)
        return fit


class Lasso(ElasticNet):
    """Minimise RSS / 2n + α‖w‖₁, exactly."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        penalty_factor: Any = None,
    ) -> None:
        super().__init__(**own_parameters(locals()), l1_ratio=1.0)


def own_parameters(scope: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments, to hand to its parent: scikit-learn wants each one spelt out."""
    return {name: value for name, value in scope.items() if name not in ("self", "__class__")}


def per_target(fits: list[Fit]) -> Fit:
    """Target k's model from the k-th fit."""
    coefficients = np.array([fit.coefficients[k] for k, fit in enumerate(fits)])
    intercepts = np.array([fit.intercepts[k] for k, fit in enumerate(fits)])
    shortfall = next((fit.shortfall for fit in fits if fit.shortfall), None)
    return replace(fits[0], coefficients=coefficients, intercepts=intercepts, shortfall=shortfall)
