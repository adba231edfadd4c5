"""LassoCV and ElasticNetCV."""

from typing import Any, Self

import numpy as np

from comoment.estimators.penalised import own_parameters
from comoment.estimators.validated import ValidatedModel
from comoment.functions.paths import enet_path, lasso_path
from comoment.functions.settings import read_grid, read_stopping
from comoment.selection.search import search_elastic_nets
from comoment.solvers.linear import fit_penalised
from comoment.sources import arguments
from comoment.sources.arrays import as_non_negative


class ElasticNetCV(ValidatedModel):
    """The elastic net, with α and `l1_ratio` chosen by cross-validation.

    When `alphas` is a count, the grid starts as scikit-learn's and grows while its best is at an
    end. `precompute`, `copy_X`, `verbose`, `n_jobs`, `random_state` and `selection` have no effect.
    """

    path = staticmethod(enet_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        penalty_factor: Any = None,
        one_standard_error: bool = False,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.copy_X = copy_X
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.one_standard_error = one_standard_error

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        given = as_non_negative(self.l1_ratio, None, "l1_ratio").tolist()
        ratios = [arguments.number("l1_ratio", ratio, most=1) for ratio in given]
        grid, depth = read_grid(self.alphas), arguments.number("eps", self.eps, 1e-300, 1)
        stopping = read_stopping(self.tol, self.max_iter)
        whole, folds = self._folds(X, y, sample_weight, params, self.cv)
        curves = search_elastic_nets(whole, folds, ratios, grid, depth, stopping)
        winner = min(range(len(ratios)), key=lambda k: curves[k].mean.min())
        self.curve_, self.l1_ratio_ = curves[winner], ratios[winner]
        best = self.curve_.best(one_standard_error=self.one_standard_error)
        self.alpha_ = float(self.curve_.grid[best])
        several = len(ratios) > 1
        self.mse_path_ = np.array([c.by_fold for c in curves]) if several else self.curve_.by_fold
        own_grids = several and isinstance(grid, int)
        self.alphas_ = np.array([c.grid for c in curves]) if own_grids else self.curve_.grid
        fit = fit_penalised(whole, self.alpha_, self.l1_ratio_, stopping)
        self.dual_gap_, self.n_iter_ = fit.diagnostics.duality_gap or 0.0, fit.iterations
        return self._store(whole, fit, None)


class LassoCV(ElasticNetCV):
    """The lasso, with α chosen by cross-validation along each fold's exact path."""

    path = staticmethod(lasso_path)

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        standardize: bool = False,
        penalty_factor: Any = None,
        one_standard_error: bool = False,
    ) -> None:
        super().__init__(**own_parameters(locals()), l1_ratio=1.0)
