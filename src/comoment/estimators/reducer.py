"""What the estimators that turn rows into a few scores share."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from comoment.errors import InputError
from comoment.estimators.base import Estimator
from comoment.shapes import Matrix
from comoment.sources.arrays import as_matrix


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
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
