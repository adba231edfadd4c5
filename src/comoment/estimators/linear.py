"""What the linear models share: their settings, attributes, predictions and `partial_fit`."""

import copy
import warnings
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning

from comoment.errors import InputError, Notice
from comoment.estimators.base import Estimator
from comoment.estimators.coefficient_table import CoefficientTable
from comoment.estimators.rowwise import rowwise
from comoment.functions.settings import read_settings
from comoment.plan import OutgrownError, Plan
from comoment.shapes import Matrix
from comoment.solvers.problem import Fit, Problem, Settings, plan_for, pose
from comoment.sources.inputs import AnyRows, densified, read_rows
from comoment.sources.rows import ArrayRows
from comoment.summary.affine import project_rows
from comoment.summary.comoments import Summary
from comoment.summary.scan import scan


class LinearModel(MultiOutputMixin, RegressorMixin, Estimator):
    """Anything that predicts X @ coef_.T + intercept_."""

    coef_: Matrix
    intercept_: Any
    fit_intercept: bool
    # scikit-learn's penalised models flatten the coefficients of a y that has one column.
    _flattens_one_target = True

    @rowwise
    def predict(self, X: Any) -> Matrix:
        if "coef_" in self.__dict__ and not self.__sklearn_is_fitted__():
            self.coef_ = np.asarray(self.coef_)  # It was assigned, not fitted.
            self.n_features_in_ = self.coef_.shape[-1]
        matrix = self._read_new(X, to_multiply=True)
        return project_rows(matrix, self.coef_.T, levels=self.intercept_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets. As in scikit-learn, a constant target scores 1 or 0."""
        predictions = self.predict(X)
        predictions = predictions[:, None] if predictions.ndim == 1 else predictions
        both = scan(read_rows(predictions, y, sample_weight))
        t, products = both.n_targets, both.comoments
        if t != both.n_features:
            raise InputError(f"y has {t} column(s), but the model predicts {both.n_features}.")
        if predictions.shape[0] < 2:
            warnings.warn("R² needs two rows or more.", UndefinedMetricWarning, stacklevel=2)
            return np.nan
        bias = (both.origin[:t] - both.origin[t:]) + (both.offset[:t] - both.offset[t:])
        squares = products.diagonal()
        scatter = np.maximum(squares[:t] + squares[t:] - 2 * products.diagonal(t), 0.0)
        errors = scatter + both.weight * bias**2
        with np.errstate(all="ignore"):
            return float(np.where(squares[t:] > 0, 1 - errors / squares[t:], errors == 0).mean())

    def summary(self) -> CoefficientTable:
        """The coefficients alone: a penalty biases them, so textbook p-values would mislead."""
        self._require_fitted()
        parameters = np.atleast_2d(self.coef_)
        if self.fit_intercept:
            parameters = np.column_stack([np.ravel(self.intercept_), parameters])
        suffixes = [""] if len(parameters) == 1 else [f"_{k}" for k in range(len(parameters))]
        columns = {f"coefficient{end}": row for end, row in zip(suffixes, parameters, strict=True)}
        alpha = getattr(self, "alpha_", getattr(self, "alpha", None))
        statistics = {"alpha": float(alpha)} if np.isscalar(alpha) else {}  # type: ignore[arg-type]
        statistics["nonzero"] = int(np.count_nonzero(self.coef_))
        note = (
            "No standard errors or p-values: the usual ones do not hold after a penalty, "
            "a constraint or a selection."
        )
        return CoefficientTable(type(self).__name__, self._terms(), columns, statistics, [note])

    def _read(self, X: Any, y: Any, weights: Any, keep_csc: bool = False) -> AnyRows | Summary:
        self._require_target(X, y)
        return densified(super()._read(X, y, weights, keep_csc))

    def _require_target(self, X: Any, y: Any) -> None:
        if y is None and not isinstance(X, Summary):
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")

    def _settings(self, source: AnyRows | Summary) -> Settings:
        given = self.__dict__
        return read_settings(
            source,
            self.fit_intercept,
            given.get("standardize", False),
            given.get("penalty_factor"),
            given.get("positive", False),
        )

    def _store(self, problem: Problem, fit: Fit, y: Any) -> Self:
        flat_y = problem.n_targets == 1 and (y is None or len(shape_of(y)) == 1)
        flat = flat_y or (problem.n_targets == 1 and self._flattens_one_target)
        self.coef_ = fit.coefficients[0] if flat else fit.coefficients
        self.intercept_ = fit.intercepts[0] if flat_y else fit.intercepts
        if not self.fit_intercept:
            self.intercept_ = 0.0
        self.diagnostics_ = fit.diagnostics
        self._remember(problem.summary or problem.arrays)
        if fit.shortfall:
            warnings.warn(fit.shortfall, Notice, stacklevel=4)
        return self

    def _terms(self) -> list[str]:
        names = self._names() or [f"x{j}" for j in range(self.n_features_in_)]
        return ["intercept"] * bool(self.fit_intercept) + list(names)


class IncrementalModel(LinearModel):
    """A model that a summary determines, so that more rows can be added exactly."""

    _seen: Summary | None
    # After a trial on tall sparse rows: a copy of them, until something needs their summary.
    _unsummarised: tuple[ArrayRows, Settings] | None = None
    _solves_by_column = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to an array, a sparse matrix or a frame, or to a Summary alone."""
        source = self._read(X, y, sample_weight, self._solves_by_column)
        settings = self._settings(source)
        if isinstance(source, ArrayRows) and (trial := self._trial(source)):
            with suppress(OutgrownError):
                self._fit(pose(source, settings, plan=trial), y)
                if source.sparse and plan_for(source).route == "summary":
                    self._unsummarised = copy.deepcopy(source), settings
                return self
        return self._fit(pose(source, settings), y)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The model is then the one that `fit` gives on all the rows so far."""
        self._require_target(X, y)
        source = self._read_more(X, y, sample_weight)
        summary = source if isinstance(source, Summary) else scan(source)
        if self.__sklearn_is_fitted__():
            self._catch_up()
            if self._seen is None:
                raise InputError(
                    f"fit kept no summary to add rows to ({self.diagnostics_.reason}). "
                    "Use partial_fit from the first batch."
                )
            summary = self._seen + summary
        return self._fit(pose(summary, self._settings(summary)), y)

    def _trial(self, rows: ArrayRows) -> Plan | None:
        """A plan that may be much faster than the usual one for these rows."""
        return None

    def __getstate__(self) -> Any:
        """A copy holds nothing about single rows."""
        self._catch_up()
        return super().__getstate__()

    def _catch_up(self) -> None:
        if (later := self._unsummarised) is not None:
            self._adopt(pose(*later))

    def _adopt(self, problem: Problem) -> None:
        """Take what the summary route would have left, apart from its coefficients."""
        self._seen, self._unsummarised = problem.summary, None

    def _fit(self, problem: Problem, y: Any) -> Self:
        with problem.between_passes(screens=self._solves_by_column):
            fit = self._solve(problem)
        self._seen, self._unsummarised = problem.summary, None
        return self._store(problem, fit, y)

    def _solve(self, problem: Problem) -> Fit:
        raise NotImplementedError


def shape_of(y: Any) -> tuple[int, ...]:
    return y.shape if hasattr(y, "shape") else np.asarray(y).shape
