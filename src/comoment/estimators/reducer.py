"""What the estimators that turn rows into a few scores share."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from comoment.errors import InputError
from comoment.estimators.base import Estimator
from comoment.shapes import Matrix
from comoment.sources import arguments
from comoment.sources.arrays import as_matrix


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read_scores(self, X: Any, n_components: int) -> Matrix:
        """The input of `inverse_transform`."""
        scores, _ = as_matrix(X)
        if scores.shape[1] != n_components:
            raise InputError(
                f"X has {scores.shape[1]} columns, but this {type(self).__name__} has "
                f"{n_components} components. inverse_transform takes what transform returns."
            )
        return scores if isinstance(scores, np.ndarray) else scores.toarray()

    def _seed(self) -> int:
        """None means seed 0, so that a fit repeats unless it is asked not to."""
        state = self.random_state
        if state is None or isinstance(state, Integral):
            return arguments.count("random_state", state or 0, 0)
        if not isinstance(state, np.random.RandomState | np.random.Generator):
            raise InputError(f"random_state must be a whole number or a generator, not {state!r}.")
        return int.from_bytes(state.bytes(4))
