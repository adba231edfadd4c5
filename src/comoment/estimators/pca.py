"""Principal component analysis."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from comoment.errors import InputError
from comoment.estimators.reducer import Reducer
from comoment.estimators.rowwise import rowwise
from comoment.linalg.krylov import TOLERANCE
from comoment.runtime.devices import native
from comoment.selection.components import Method, Request, checked_wanted, fit_components
from comoment.shapes import Matrix, Sparse, Vector
from comoment.solvers.pca.components import Components
from comoment.solvers.pca.gaussian import Gaussian
from comoment.solvers.pca.history import Seen, joined, varies, with_batch
from comoment.solvers.pca.limits import Limits, control_limits
from comoment.solvers.pca.rotation import varimax_rotation
from comoment.solvers.pca.waiting import Waiting, may_wait
from comoment.sources import arguments
from comoment.sources.arrays import float_type
from comoment.sources.inputs import AnyRows
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary

if TYPE_CHECKING:
    import polars as pl

_METHODS: dict[str, Method] = {
    "auto": "auto",
    "full": "direct",
    "covariance_eigh": "direct",
    "arpack": "iterative",
    "randomized": "iterative",
}
_FITTED = (
    *("components_", "explained_variance_", "explained_variance_ratio_", "singular_values_"),
    *("mean_", "scale_", "n_components_", "n_samples_", "noise_variance_", "diagnostics_"),
)
_catching_up = threading.RLock()


class PCA(Reducer):
    """The directions of greatest variance: exact and repeatable, for dense or sparse X.

    Parameters and attributes are those of `sklearn.decomposition.PCA`, and also:

    n_components : int, float, "mle", "kaiser", "elbow", "parallel" or None
        A count, a share of the variance, a rule, or None for every component.
    standardize : bool
        Divide each column by its standard deviation (with n − 1) first. It is then `scale_`.
    """

    _seen: Seen | None = None
    _last_request: Request | None = None  # Of a `partial_fit` that found components.
    _waiting = Waiting()

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        standardize: bool = False,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """X is rows, or a Summary of them."""
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Matrix:
        source = self._fit(X, sample_weight)
        if not isinstance(source, ArrayRows):
            return self.transform(X)
        return native(self._scores(source.X), X)  # A frame is converted once, for both steps.

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of any size. The result is that of one `fit` to all the rows so far."""
        request, batch = self._request(more_to_come=True), self._read_more(X, None, sample_weight)
        if self.__sklearn_is_fitted__() and self._seen is None:
            raise InputError(
                f"fit took the {self.diagnostics_.route} route, which kept no summary for "
                "partial_fit to add to. Give the first batch to partial_fit too."
            )
        if request == self._last_request and isinstance(batch, ArrayRows) and may_wait(batch):
            if not self._waiting.has_room(batch):
                self._catch_up()
            self._waiting = self._waiting.plus(batch)
            self._withdraw()
            return self
        self._catch_up()
        self._add(batch, request)
        if not self.__sklearn_is_fitted__():
            self._remember(batch)
        return self

    @rowwise
    def transform(self, X: Any) -> Matrix:
        return self._scores(self._read_new(X, to_multiply=True))

    @rowwise
    def inverse_transform(self, X: Any) -> Matrix:
        scores = self._read_scores(X, self._model.k)
        return self._model.restore(scores, whiten=self.whiten, dtype=float_type(scores))

    def get_covariance(self) -> Matrix:
        return self._gaussian().covariance()

    def get_precision(self) -> Matrix:
        return self._gaussian().precision()

    def score_samples(self, X: Any) -> Vector:
        """Each row's log-likelihood under probabilistic PCA."""
        return self._gaussian().log_likelihoods(self._read_new(X))

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def variance_table(self) -> "pl.DataFrame":
        """Each component's standard deviation, variance, share and cumulative share."""
        import polars as pl

        model = self._model
        columns = {"sd": np.sqrt(model.variances), "variance": model.variances}
        columns |= {"share": model.ratios, "cumulative": np.cumsum(model.ratios)}
        return pl.DataFrame({"component": [f"PC{i + 1}" for i in range(model.k)], **columns})

    def loadings(self, *, scaled: bool = False) -> "pl.DataFrame":
        """The unit axes by feature. `scaled` multiplies each by its standard deviation."""
        return self._by_feature(self._model.scaled_loadings() if scaled else self._model.axes)

    def contributions(self) -> "pl.DataFrame":
        """Each feature's share of each component. A column sums to 1."""
        return self._by_feature(self._model.axes**2)

    def cos2(self) -> "pl.DataFrame":
        """Each component's share of each feature's variance: their squared correlation."""
        return self._by_feature(self._model.cos2())

    def varimax(self, *, normalize: bool = True) -> tuple["pl.DataFrame", Matrix]:
        """The scaled loadings after a varimax rotation R, and R, which turns whitened scores."""
        loadings = self._model.scaled_loadings()
        rotation = varimax_rotation(loadings, normalize=normalize)
        return self._by_feature(loadings @ rotation, "RC"), rotation

    def reconstruction_error(self, X: Any = None) -> Vector:
        """Entry k is a row's mean squared distance from its reconstruction by k components.

        The rows are X, or the training rows. With `standardize`, distances are in those units.
        """
        return self._model.reconstruction_errors(None if X is None else self._read_new(X))

    @rowwise
    def hotelling_t2(self, X: Any) -> Vector:
        """How far each row lies from the mean, within the components' span."""
        return self._model.distances(self._read_new(X), residuals=False)[0]

    @rowwise
    def q_residuals(self, X: Any) -> Vector:
        """Each row's squared distance from the components' span."""
        return self._model.distances(self._read_new(X), residuals=True)[1]

    def control_limits(self, alpha: float = 0.05, *, training: bool = False) -> Limits:
        """The `t2` and `q` that a share alpha of new in-control rows exceed, or of fitted rows."""
        alpha = arguments.number("alpha", alpha, 1e-12, 0.5)
        return control_limits(self._model, alpha, training=training)

    def __getattr__(self, name: str) -> Any:
        if name in _FITTED:
            self._catch_up()
        return super().__getattribute__(name)

    def __dir__(self) -> list[str]:
        self._catch_up()
        return list(super().__dir__())

    def __getstate__(self) -> Any:
        """A copy holds no rows that were waiting."""
        self._catch_up()
        return super().__getstate__()

    @property
    def _model(self) -> Components:
        self._catch_up()
        if "_components" not in self.__dict__:
            self._require_fitted()
            raise NotFittedError("the rows seen so far are all equal: call partial_fit with more.")
        model = self._components
        if self.components_ is not self._published[0] or self.mean_ is not self._published[1]:
            # They have been assigned, as people do to flip an axis.
            columns = replace(model.columns, mean=np.asarray(self.mean_))
            return replace(model, axes=np.asarray(self.components_).T, columns=columns)
        return model

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _fit(self, X: Any, weights: Any) -> AnyRows | Summary:
        request, source = self._request(), self._read(X, None, weights)
        components, self._seen = fit_components(source, request)
        self._last_request, self._waiting = None, Waiting()
        self._publish(components)
        self._remember(source)
        return source

    def _add(self, batch: AnyRows | Summary, request: Request) -> None:
        source, rows = with_batch(self._seen, batch)
        if not varies(source):
            self._seen = source
            return
        components, history = fit_components(source, request, rows)
        self._publish(components)
        self._seen, self._last_request = history or source, request

    def _withdraw(self) -> None:
        for name in _FITTED:
            self.__dict__.pop(name, None)

    def _catch_up(self) -> None:
        if not self._waiting.batches:
            return
        with _catching_up:  # Threads may share a fitted model.
            if batches := self._waiting.batches:
                assert self._last_request is not None
                assigned = {name: value for name, value in vars(self).items() if name in _FITTED}
                self._add(joined(batches), self._last_request)
                self.__dict__.update(assigned)
                self._waiting = Waiting()

    def _scores(self, X: Matrix | Sparse) -> Matrix:
        return self._model.transform(X, whiten=self.whiten, dtype=float_type(X))

    def _request(self, *, more_to_come: bool = False) -> Request:
        arguments.choice("svd_solver", self.svd_solver, _METHODS)
        for name in ("standardize", "whiten"):
            arguments.choice(name, vars(self)[name], (True, False))
        wanted = checked_wanted("n_components", self.n_components)
        tolerance = arguments.number("tol", self.tol, 0, 1) or TOLERANCE
        seed = self._seed() if wanted == "parallel" else 0
        method = _METHODS[self.svd_solver]
        if more_to_come and method != "direct":
            method = "square"  # The operator route would leave no summary to continue from.
        settings = wanted, bool(self.standardize), method, tolerance, seed
        return Request(*settings, more_to_come=more_to_come, with_scipy=True)

    def _publish(self, components: Components) -> None:
        self._components, columns, k = components, components.columns, components.k
        self.components_ = components.axes.T
        self.explained_variance_ = components.variances
        self.explained_variance_ratio_ = components.ratios
        self.singular_values_ = np.sqrt(components.variances * columns.divisor)
        self.mean_, self.scale_ = columns.mean, columns.scale
        self._published = self.components_, self.mean_
        self.n_components_, self.n_samples_ = k, columns.count
        left_out = min(columns.n_samples, len(columns.mean)) - k
        self.noise_variance_ = components.residual_variance / left_out if left_out > 0 else 0.0
        self.diagnostics_ = components.diagnostics

    def _gaussian(self) -> Gaussian:
        return Gaussian(self._model, self.noise_variance_)

    def _by_feature(self, values: Matrix, prefix: str = "PC") -> "pl.DataFrame":
        import polars as pl

        names = self._names() or [f"x{column}" for column in range(self.n_features_in_)]
        columns = {f"{prefix}{i + 1}": column for i, column in enumerate(values.T)}
        return pl.DataFrame({"feature": list(names), **columns})
