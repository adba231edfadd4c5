"""Linear regression by gradient descent, as a scikit-learn regressor."""

import warnings
from collections.abc import Callable
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning, DataConversionWarning

from comoment.errors import InputError
from comoment.estimators.linear import LinearModel, shape_of
from comoment.runtime.device_array import DeviceArray
from comoment.solvers.descent.optimizers import Optimizer
from comoment.solvers.descent.regression import Deferred, Descended, extend_descent, fit_descent
from comoment.solvers.descent.schedules import Schedule
from comoment.solvers.descent.settings import Settings
from comoment.sources.inputs import AnyRows
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary
from comoment.summary.scan import scan

_FITTED: dict[str, Callable[[Descended], Any]] = {
    "coef_": lambda result: result.fit.coefficients[0],
    "intercept_": lambda result: float(result.fit.intercepts[0]),
    "loss_curve_": lambda result: result.losses,
    "validation_curve_": lambda result: result.held_out_losses,
    "n_iter_": lambda result: result.fit.iterations,
    "learning_rate_": lambda result: result.run.rate,
    "diagnostics_": lambda result: result.fit.diagnostics,
}


class GradientDescentRegressor(LinearModel):
    """Minimise MSE + 2α·l1_ratio·‖w‖₁ + α(1 − l1_ratio)‖w‖², which is twice ElasticNet's objective.

    `solver` is "batch", "mini-batch" or "stochastic". Columns are centred and scaled inside the fit
    only: coefficients and penalties are in the data's own units. The optimiser, rate and schedule
    are chosen from the data unless given, and a run that diverges raises `DivergenceError`.

    `max_iter` counts epochs, as does a schedule's time. `tol` bounds the relative gradient for the
    batch solver, and the relative distance from the least loss for the others. With `tol=None`,
    exactly `max_iter` epochs are run. `loss_curve_` holds the objective after each. Left to tune
    itself, a stochastic fit that is slow to converge is finished by batch steps.
    """

    def __init__(
        self,
        solver: str = "batch",
        *,
        optimizer: Optimizer | str = "auto",
        learning_rate: float | str = "auto",
        schedule: Schedule | str = "auto",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        standardize: bool = True,
        batch_size: int = 32,
        max_iter: int | str = "auto",
        tol: float | str | None = "auto",
        shuffle: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        random_state: Any = None,
    ) -> None:
        self.solver = solver
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """X may be a `Summary`, for the batch solver."""
        settings = Settings.of(self)
        source = _summarised(self._read(X, y, sample_weight), settings)
        return self._keep(fit_descent(source, settings, self._seed()), settings, source, y)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in more rows. The batch solver converges on all so far; the others make an epoch."""
        self._require_target(X, y)
        settings = Settings.of(self)
        source = _summarised(self._read_more(X, y, sample_weight), settings)
        past = self.__dict__.get("_past")
        return self._keep(extend_descent(past, source, settings, self._seed()), settings, source, y)

    def __getattr__(self, name: str) -> Any:
        """What a deferred `partial_fit` left unset. Reading it changes nothing in the estimator."""
        past = self.__dict__.get("_past")
        if name not in _FITTED or not isinstance(past, Deferred):
            return super().__getattribute__(name)
        if "descended" not in vars(past):
            _warn_if_short(past.descended, past.settings, stacklevel=3)
        return _FITTED[name](past.descended)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(_FITTED if "_past" in self.__dict__ else ())})

    def _keep(
        self, result: Descended | Deferred, settings: Settings, source: ArrayRows | Summary, y: Any
    ) -> Self:
        if len(shape_of(y)) == 2:
            column = "A column-vector y was passed when a 1d array was expected. It is flattened."
            warnings.warn(column, DataConversionWarning, stacklevel=3)
        if isinstance(result, Descended):
            _warn_if_short(result, settings, stacklevel=4)
        self._past = result
        for name, read in _FITTED.items():
            if isinstance(result, Descended):
                setattr(self, name, read(result))
            else:
                self.__dict__.pop(name, None)
        self._remember(source)
        return self


def _warn_if_short(result: Descended, settings: Settings, stacklevel: int) -> None:
    if not result.fit.shortfall:
        return
    advice = "Raise max_iter, or use LinearRegression or ElasticNet on collinear columns."
    if settings.solver != "batch" and not result.run.handed_over:
        advice = 'Raise max_iter, or pass solver="batch", which correlation slows far less.'
    if not settings.standardize:
        advice = "Pass standardize=True to even out the columns."
    warnings.warn(f"{result.fit.shortfall} {advice}", ConvergenceWarning, stacklevel=stacklevel)


def _summarised(source: AnyRows | Summary, settings: Settings) -> ArrayRows | Summary:
    """Rows that are on a cluster or a device come here only as their summary."""
    if isinstance(source, Summary):
        return source
    if isinstance(source, ArrayRows) and not isinstance(source.X, DeviceArray):
        return source
    if settings.solver != "batch" or settings.early_stopping:
        raise InputError(
            "rows on a cluster or a device are read once, as a summary: use solver='batch' "
            "without early_stopping, or pass a NumPy array."
        )
    return scan(source)
