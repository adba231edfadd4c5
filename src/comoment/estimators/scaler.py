"""StandardScaler."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from comoment.errors import InputError
from comoment.estimators.base import Estimator
from comoment.estimators.rowwise import rowwise
from comoment.runtime.devices import DENSE, native
from comoment.shapes import Matrix, Sparse
from comoment.sources import arguments
from comoment.sources.inputs import AnyRows
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary, safe_scale
from comoment.summary.moments import Moments, column_moments
from comoment.summary.rescaling import rescale_rows, scale_sparse


class StandardScaler(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """(X − mean) / standard deviation, dividing the squares by n − `ddof`.

    A NaN is skipped in `fit` and kept in `transform`. `copy` has no effect: X is never changed.
    """

    mean_: Any

    def __init__(
        self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True, ddof: int = 0
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.ddof = ddof

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._fit(self._read(X, None, sample_weight), None)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._fit(self._read_more(X, None, sample_weight), self.__dict__.get("_moments"))

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Matrix | Sparse:
        source = self._read(X, None, sample_weight)
        self._fit(source, None)
        if isinstance(source, ArrayRows) and isinstance(source.X, np.ndarray):
            return native(self._rescaled(source.X, undo=False), X)  # A frame is unwrapped once.
        return self.transform(X)

    @rowwise
    def transform(self, X: Any, copy: bool | None = None) -> Matrix | Sparse:
        return self._rescaled(X, undo=False)

    @rowwise
    def inverse_transform(self, X: Any, copy: bool | None = None) -> Matrix | Sparse:
        return self._rescaled(X, undo=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = not self.with_mean
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fit(self, source: AnyRows | Summary, before: Moments | None) -> Self:
        ddof = arguments.count("ddof", self.ddof, 0)
        if isinstance(source, Summary):
            moments = Moments.of(source)
        else:
            self._require_centrable(source.sparse)
            moments = column_moments(source, allow_nan=True)
        self._moments = moments = moments if before is None else before + moments
        self.mean_ = moments.mean if self.with_mean or self.with_std else None
        self.var_ = moments.variance(ddof) if self.with_std else None
        self.scale_ = None if self.var_ is None else safe_scale(self.var_)
        seen = moments.weight
        self.n_samples_seen_ = seen[0] if (seen == seen[0]).all() else seen
        self._remember(source)
        return self

    def _rescaled(self, X: Any, undo: bool) -> Matrix | Sparse:
        matrix = self._read_new(X, to_multiply=True)
        scale = self.scale_ if self.scale_ is not None else np.ones(self.n_features_in_)
        if isinstance(matrix, DENSE):
            centre = self.mean_ if self.with_mean else np.zeros(self.n_features_in_)
            return rescale_rows(matrix, centre, scale, undo=undo)
        self._require_centrable(True)
        scaled = scale_sparse(matrix, scale if undo else 1 / scale)
        return type(X)(scaled) if X.format in ("csr", "csc") else scaled

    def _require_centrable(self, sparse: bool) -> None:
        if sparse and self.with_mean:
            raise InputError("centring would fill a sparse X. Pass with_mean=False.")
