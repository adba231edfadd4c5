"""What every estimator shares: reading its input, and remembering the columns."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from comoment.errors import InputError
from comoment.shapes import Matrix, Sparse
from comoment.sources import arguments
from comoment.sources.arrays import as_matrix
from comoment.sources.inputs import AnyRows, read_rows
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary


class Estimator(BaseEstimator):
    """Our own checks stand in for scikit-learn's, which take longer than a small fit does."""

    n_features_in_: int
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in self.__dict__

    def _read(self, X: Any, y: Any, weights: Any, keep_csc: bool = False) -> AnyRows | Summary:
        """The input of `fit`. Call `_remember` once the fit has succeeded."""
        if not isinstance(X, Summary):
            return read_rows(X, y, weights, keep_csc=keep_csc)
        if y is not None or weights is not None:
            raise InputError("a Summary already holds y and sample_weight: pass it alone.")
        return X

    def _read_more(self, X: Any, y: Any, weights: Any) -> AnyRows | Summary:
        """The input of `partial_fit`, with a frame's columns in the order first seen."""
        if not self.__sklearn_is_fitted__():
            return self._read(X, y, weights)
        if isinstance(X, Summary):
            self._read(X, y, weights)
            self._require_width(X.n_features)
            return X.in_order(self._names())
        rows = read_rows(X, y, weights, order=self._names())
        self._require_width(rows.n_features)
        if isinstance(rows, ArrayRows):
            return replace(rows, names=self._names())
        return replace(rows, sample=replace(rows.sample, names=self._names()))

    def _read_new(self, X: Any, *, to_multiply: bool = False) -> Matrix | Sparse:
        """The input of `predict` or `transform`. A frame's columns are matched by name."""
        self._require_fitted()
        order = self.__dict__.get("feature_names_in_")
        matrix, _ = as_matrix(X, order, to_multiply=to_multiply)
        self._require_width(matrix.shape[1])
        return matrix

    def _require_width(self, n_features: int) -> None:
        if n_features != self.n_features_in_:
            raise InputError(
                f"X has {n_features} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _remember(self, source: AnyRows | Summary) -> None:
        self.n_features_in_ = source.n_features
        if source.names is None:
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(source.names, dtype=object)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first.")

    def _names(self) -> tuple[str, ...] | None:
        names = self.__dict__.get("feature_names_in_")
        return None if names is None else tuple(names)

    def _seed(self) -> int:
        """None means seed 0, so that a fit repeats unless it is asked not to."""
        state = self.random_state
        if state is None or isinstance(state, Integral):
            return arguments.count("random_state", state or 0, 0)
        if not isinstance(state, np.random.RandomState | np.random.Generator):
            raise InputError(f"random_state must be a whole number or a generator, not {state!r}.")
        return int.from_bytes(state.bytes(4))
