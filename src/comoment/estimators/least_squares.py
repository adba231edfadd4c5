"""LinearRegression, with the inference that statsmodels' users expect."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args

import numpy as np

from comoment.errors import InputError
from comoment.estimators.coefficient_table import CoefficientTable, inference_table
from comoment.estimators.linear import IncrementalModel
from comoment.functions.settings import read_stopping
from comoment.plan import Plan, iteration_trial
from comoment.shapes import Matrix, Vector
from comoment.solvers.inference import CovarianceType, Inference, Influence, t_quantile
from comoment.solvers.least_squares import LeastSquares, least_squares
from comoment.solvers.linear import as_fit, fit_linear
from comoment.solvers.problem import Fit, Problem
from comoment.solvers.spectrum import feature_spectrum
from comoment.sources import arguments
from comoment.sources.arrays import as_weights
from comoment.sources.rows import PIECE_CELLS, ArrayRows
from comoment.summary.affine import project_rows
from comoment.summary.comoments import Summary
from comoment.summary.scan import scan


class LinearRegression(IncrementalModel):
    """Least squares, to nearly every digit that the input allows.

    Exactly redundant columns get the shortest coefficients that fit, and are named in
    `diagnostics_.redundant`. `copy_X` and `n_jobs` have no effect.
    """

    _flattens_one_target = False
    _found: LeastSquares | None

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    @property
    def singular_(self) -> Vector:
        """The singular values of the centred X, worked out when first asked for."""
        self._require_fitted()
        self._catch_up()
        values = self._found.eigenvalues() if self._found else self._found_eigenvalues()
        if values is None and self._seen is not None:
            values = feature_spectrum(self._seen, centred=self.fit_intercept).values
        if values is None:
            raise AttributeError("singular_ is not computed on this route.")
        size = min(self._count, self.n_features_in_)
        return np.sqrt(np.append(values, np.zeros(size))[:size])

    def summary(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        cov_type: CovarianceType = "classical",
        level: float = 0.95,
        target: int = 0,
    ) -> CoefficientTable:
        """Standard errors, tests and intervals. A robust `cov_type` needs the fitted rows again."""
        arguments.choice("cov_type", cov_type, get_args(CovarianceType))
        if self.positive:
            return super().summary()
        inference = self._inference(target)
        rows = None if cov_type == "classical" else self._fitted_rows(X, y, sample_weight)
        level = arguments.number("level", level, most=1)
        return inference_table(inference, self._terms(), cov_type, level, rows)

    def influence(self, X: Any, y: Any, sample_weight: Any = None, *, target: int = 0) -> Influence:
        """Each fitted row's residual, leverage, studentized residual and Cook's distance."""
        inference, rows = self._inference(target), self._fitted_rows(X, y, sample_weight)
        pieces = [inference.influence(rows.take(at)) for at in _runs(rows.X)]
        return Influence(*map(np.concatenate, zip(*pieces, strict=True)))

    def predict_interval(
        self,
        X: Any,
        *,
        kind: Literal["prediction", "confidence"] = "prediction",
        level: float = 0.95,
        sample_weight: Any = None,
        target: int = 0,
    ) -> Matrix:
        """Lower and upper bounds for each row's new observation, or for its mean."""
        arguments.choice("kind", kind, ("prediction", "confidence"))
        inference, matrix = self._inference(target), self._read_new(X)
        fitted = project_rows(matrix, inference.coefficients, levels=inference.intercept)
        variances = np.concatenate([inference.mean_variance(matrix[at]) for at in _runs(matrix)])
        if kind == "prediction":
            weights = as_weights(sample_weight, len(fitted))
            with np.errstate(divide="ignore"):
                variances += 1.0 if weights is None else 1 / weights
        reach = t_quantile(arguments.number("level", level, most=1), inference.residual_df)
        margins = reach * np.sqrt(inference.noise_variance * variances)
        return np.column_stack([fitted - margins, fitted + margins])

    def _trial(self, rows: ArrayRows) -> Plan | None:
        if not rows.sparse or self.positive:
            return None
        sizes = rows.count, rows.n_features, rows.X.size, rows.y.shape[1]
        return iteration_trial(*sizes, penalised=False)

    def _adopt(self, problem: Problem) -> None:
        self._found = least_squares(problem)
        super()._adopt(problem)

    def _solve(self, problem: Problem) -> Fit:
        stopping = read_stopping(self.tol, None)
        found = least_squares(problem) if problem.summary and not self.positive else None
        fit = as_fit(found) if found else fit_linear(problem, 0.0, stopping)
        self._eigenvalues: Callable[[], Vector] | Vector | None = None if found else fit.eigenvalues
        self._found, self._count, self.rank_ = found, problem.count, fit.diagnostics.rank
        return fit

    def _found_eigenvalues(self) -> Vector | None:
        """A wide table's take several times as long as its fit, so they wait until needed."""
        if callable(self._eigenvalues):
            self._eigenvalues = self._eigenvalues()
        return self._eigenvalues

    def __getstate__(self) -> Any:
        """A copy holds nothing about single rows."""
        if "_eigenvalues" in self.__dict__:
            self._found_eigenvalues()
        return super().__getstate__()

    def _inference(self, target: int) -> Inference:
        self._require_fitted()
        self._catch_up()
        if self._found is None or self._seen is None:
            shape = f"{self._count:,} rows by {self.n_features_in_:,} columns"
            cause = "positive=True" if self._seen else f"{shape}: it formed no co-moments"
            raise InputError(f"standard errors are not estimable for this fit ({cause}).")
        arguments.choice("target", target, range(self._seen.n_targets))
        return Inference.of(self._seen, self._found, bool(self.fit_intercept), target)

    def _fitted_rows(self, X: Any, y: Any, sample_weight: Any) -> ArrayRows:
        """The model keeps no rows, so the caller passes them again, and they must be the same."""
        wanted = "this needs the X, y and sample_weight that the model was fitted on"
        if X is None or y is None or isinstance(X, Summary):
            raise InputError(f"{wanted}: pass them.")
        rows, seen = self._read_more(self._read_new(X), y, sample_weight), self._seen
        assert isinstance(rows, ArrayRows)
        assert seen is not None
        if not _same_rows(scan(rows), seen):
            raise InputError(f"{wanted}, but these differ from them.")
        return rows


def _same_rows(given: Summary, seen: Summary) -> bool:
    if (given.count, given.n_targets) != (seen.count, seen.n_targets):
        return False
    spread = np.sqrt(seen.variance(0))
    return bool(
        abs(given.weight - seen.weight) <= 1e-9 * seen.weight
        and (np.abs(given.mean - seen.mean) <= 1e-6 * spread + 1e-12 * np.abs(seen.mean)).all()
        and (
            np.abs(given.covariance(0) - seen.covariance(0)) <= 1e-6 * np.outer(spread, spread)
        ).all()
    )


def _runs(X: Matrix) -> Iterator[slice]:
    step = max(256, PIECE_CELLS // X.shape[1])
    return (slice(start, start + step) for start in range(0, X.shape[0], step))
