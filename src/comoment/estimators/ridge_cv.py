"""RidgeCV: exact leave-one-out, or any folds."""

import functools
import warnings
from typing import Any, Self

import numpy as np

from comoment.errors import InputError, Notice
from comoment.estimators.penalised import Ridge, per_target
from comoment.estimators.validated import ValidatedModel, is_summaries
from comoment.functions.settings import read_alphas
from comoment.runtime.cluster import is_dask
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import on_device
from comoment.selection.curve import Curve
from comoment.selection.folds import Fold
from comoment.selection.search import (
    Loss,
    coarse_to_fine,
    mean_squared_error,
    search_leave_one_out,
    search_ridge,
    unexplained,
)
from comoment.shapes import Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.leave_one_out import leave_one_out_residuals
from comoment.solvers.linear import fit_linear
from comoment.solvers.occupied import occupied
from comoment.solvers.problem import Fit, Problem, plan_for, pose
from comoment.solvers.search_basis import SearchBases
from comoment.sources.inputs import AnyRows, in_one_place
from comoment.sources.rows import ArrayRows

# Where leave-one-out has no closed form, up to this many rows are still left out one by one.
_MOST_REFITS = 100


class RidgeCV(ValidatedModel):
    """Ridge, with α chosen by cross-validation. With no `alphas`, the grid finds the optimum.

    `cv=None` is exact leave-one-out. With `standardize` or `positive` that takes a fit per row, so
    beyond 100 rows, as on the operator route, it means 5 folds. `gcv_mode` has no effect.
    """

    alpha_: Any
    best_score_: Any
    curve_: Any

    def __init__(
        self,
        alphas: Any = None,
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        positive: bool = False,
        standardize: bool = False,
        penalty_factor: Any = None,
        one_standard_error: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target
        self.positive = positive
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.one_standard_error = one_standard_error

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        alphas = None if self.alphas is None else read_alphas(self.alphas)
        cv, rows = self.cv, None
        self.__dict__.pop("cv_results_", None)
        if self.scoring is not None and (is_dask(X) or isinstance(on_device(X), DeviceArray)):
            raise InputError("scoring needs X in this machine's memory. Leave it out, or copy X.")
        if cv is None and not is_summaries(X):
            rows = self._rows(X, y, sample_weight)
            if params:
                self._routed(sample_weight, params)
            if not (self.standardize or self.positive or plan_for(rows).route == "operator"):
                whole = pose(rows, self._settings(rows))
                with whole.between_passes():
                    return self._leave_one_out(whole, rows, alphas, y)
            count = rows.count
            cv = max(2, count) if count <= _MOST_REFITS and self.scoring is None else 5
        if self.store_cv_results or self.alpha_per_target:
            raise InputError("store_cv_results and alpha_per_target need exact leave-one-out.")
        whole, folds = self._folds(X, y, sample_weight, params, cv, rows)
        loss: Loss = mean_squared_error if self.scoring is None else self._fold_loss
        # Like scikit-learn, score folds by R², which a fold of one row does not have.
        by_r2 = self.scoring is None and self.cv is not None
        by_r2 = by_r2 and all(fold.target_variances.all() for fold in folds)
        curve = search_ridge(whole, folds, alphas, unexplained if by_r2 else loss, alone=True)
        return self._store(whole, self._choose(whole, [curve], perfect=float(by_r2)), y)

    def _leave_one_out(self, whole: Problem, rows: AnyRows, alphas: Vector | None, y: Any) -> Self:
        if whole.count < 2:
            raise InputError("leave-one-out needs 2 rows or more, but n_samples=1.")
        if alphas is not None and alphas[-1] == 0:
            raise InputError("alphas must be above zero for leave-one-out.")
        part = occupied(whole)
        whole, bases = part.problem, SearchBases(part.problem)
        targets = list(range(whole.n_targets)) if self.alpha_per_target else [None]
        if self.scoring is None:
            curves = [search_leave_one_out(bases, alphas, target) for target in targets]
        else:
            curves = [self._score_rows(bases, alphas, target) for target in targets]
        if self.store_cv_results:
            rows = in_one_place(rows, "store_cv_results")
            grid = curves[0].grid if alphas is None else np.ravel(self.alphas).astype(float)
            if self.scoring is None:
                results = leave_one_out_residuals(bases, grid) ** 2
            else:
                results = _left_out_predictions(bases, grid)
            self.cv_results_ = np.zeros((len(rows), *results.shape[1:]))
            self.cv_results_[slice(None) if rows.weights is None else rows.weights > 0] = results
            if whole.n_targets == 1:
                self.cv_results_ = self.cv_results_[:, 0]
        fit = self._choose(whole, curves, basis=bases.for_fitting())
        return self._store(part.whole, part.widened(fit), y)

    def _score_rows(self, bases: SearchBases, alphas: Vector | None, target: int | None) -> Curve:
        """Score the left-out predictions, through a model that passes its input on."""
        whole = bases.problem
        rows, chosen = whole.arrays.gathered(), slice(None) if target is None else [target]
        observed = rows.y[:, chosen]
        identity = np.eye(observed.shape[1])

        def evaluate(grid: Vector) -> Curve:
            predicted = _left_out_predictions(bases, grid)[:, chosen].transpose(2, 0, 1)
            tables = (ArrayRows(values, observed, rows.weights) for values in predicted)
            return Curve.of(
                grid, np.array([[self._loss(identity, 0 * identity[0], table)] for table in tables])
            )

        return coarse_to_fine(whole, evaluate) if alphas is None else evaluate(alphas)

    def _fold_loss(self, fold: Fold, coefficients: Matrix) -> Vector:
        rows = fold.held_out_rows or fold.held_out
        if not isinstance(rows, ArrayRows):
            raise InputError("scoring needs rows, and summaries hold none.")
        rows, intercepts = rows.gathered(), fold.training.intercepts(coefficients)
        return np.array(
            [self._loss(*model, rows) for model in zip(coefficients, intercepts, strict=True)]
        )

    def _loss(self, coefficients: Matrix, intercepts: Vector, rows: ArrayRows) -> float:
        from sklearn.metrics import get_scorer

        one = 0 if len(coefficients) == 1 else slice(None)
        model = Ridge()
        model.coef_, model.intercept_ = coefficients[one], intercepts[one]
        score = functools.partial(get_scorer(self.scoring), model, rows.X, rows.y[:, one])
        if rows.weights is None:
            return -score()
        try:
            return -score(sample_weight=rows.weights)
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
        unweighted = "scoring takes no sample_weight, so every held-out row counts equally."
        warnings.warn(unweighted, Notice, stacklevel=2)
        return -score()

    def _choose(
        self, whole: Problem, curves: list[Curve], perfect: float = 0, basis: Basis | None = None
    ) -> Fit:
        best = [curve.best(one_standard_error=self.one_standard_error) for curve in curves]
        alphas = [curve.grid[at] for curve, at in zip(curves, best, strict=True)]
        scores = [perfect - curve.mean[at] for curve, at in zip(curves, best, strict=True)]
        fits = [fit_linear(whole, alpha, basis=basis) for alpha in alphas]
        if len(curves) == 1:
            self.alpha_, self.best_score_, self.curve_ = (
                float(alphas[0]),
                float(scores[0]),
                curves[0],
            )
            return fits[0]
        self.alpha_, self.best_score_, self.curve_ = np.array(alphas), np.array(scores), curves
        return per_target(fits)


def _left_out_predictions(bases: SearchBases, alphas: Vector) -> Matrix:
    rows = bases.problem.arrays.gathered()
    roots = 1.0 if rows.weights is None else np.sqrt(rows.weights)[:, None, None]
    return rows.y[:, :, None] - leave_one_out_residuals(bases, alphas) / roots
