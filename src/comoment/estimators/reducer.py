"""What the estimators that turn rows into a few scores share."""

from typing import Any

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from comoment.errors import InputError
from comoment.estimators.base import Estimator
from comoment.runtime.devices import DENSE
from comoment.shapes import DenseOrSparse, Matrix
from comoment.sources.arrays import as_matrix


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read_scores(self, X: Any, n_components: int) -> Matrix:
        """The input of `inverse_transform`."""
        scores: DenseOrSparse = as_matrix(X)[0]
        if scores.shape[1] != n_components:
            raise InputError(
                f"X has {scores.shape[1]} columns, but this {type(self).__name__} has "
                f"{n_components} components. inverse_transform takes what transform returns."
            )
        return scores if isinstance(scores, DENSE) else scores.toarray()
