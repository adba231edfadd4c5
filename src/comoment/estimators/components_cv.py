"""PCRegressionCV: scale, reduce and regress, with every setting tried on one decomposition."""

from typing import Any, Self

import numpy as np

from comoment.estimators.validated import ValidatedModel
from comoment.functions.settings import read_alphas
from comoment.selection.search import search_components
from comoment.solvers.linear import fit_components
from comoment.sources import arguments


class PCRegressionCV(ValidatedModel):
    """Regression on principal components, with their number chosen by cross-validation.

    `n_components` lists the counts to try; the default is all. `alphas` are ridge penalties on the
    components' scores. Scaling and components are learned in each fold. `coef_` is in X's units.
    """

    def __init__(
        self,
        n_components: Any = None,
        *,
        alphas: Any = 0.0,
        fit_intercept: bool = True,
        standardize: bool = True,
        cv: Any = None,
        one_standard_error: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.cv = cv
        self.one_standard_error = one_standard_error

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        alphas, counts = read_alphas(self.alphas), None
        if self.n_components is not None:
            listed = np.ravel(self.n_components).tolist() or [None]
            counts = np.unique([arguments.count("n_components", count) for count in listed])
        whole, folds = self._folds(X, y, sample_weight, params, self.cv)
        curves = [search_components(whole, folds, counts, alpha) for alpha in alphas]
        winner = min(range(len(alphas)), key=lambda k: curves[k].mean.min())
        self.curve_, self.alpha_ = curves[winner], float(alphas[winner])
        count = int(self.curve_.grid[self.curve_.best(one_standard_error=self.one_standard_error)])
        fit = fit_components(whole, count, self.alpha_)
        self.n_components_ = min(count, fit.diagnostics.rank or 0)
        self.mse_path_ = (
            np.array([c.by_fold for c in curves]) if len(curves) > 1 else curves[0].by_fold
        )
        return self._store(whole, fit, y)
