"""Covariance."""

from typing import Any, Self

import numpy as np

from comoment.estimators.base import Estimator
from comoment.estimators.rowwise import rowwise
from comoment.runtime.devices import fetch, on_device
from comoment.shapes import Matrix, Vector
from comoment.solvers.spectrum import balanced_spectrum
from comoment.sources import arguments
from comoment.sources.inputs import AnyRows
from comoment.summary.affine import project_rows
from comoment.summary.comoments import Summary
from comoment.summary.in_tiles import measured, suits_tiles
from comoment.summary.scan import scan


class Covariance(Estimator):
    """The mean `location_` and `covariance_` of the columns, dividing by n − `ddof`.

    `ddof=0` gives scikit-learn's EmpiricalCovariance. The other matrices are worked out when asked
    for, so `store_precision` has no effect.
    """

    def __init__(
        self, *, ddof: int = 1, assume_centered: bool = False, store_precision: bool = True
    ) -> None:
        self.ddof = ddof
        self.assume_centered = assume_centered
        self.store_precision = store_precision

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        return self._fit(_features(self._read(X, None, sample_weight)))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        summary = _features(self._read_more(X, None, sample_weight))
        return self._fit(self._seen + summary if self.__sklearn_is_fitted__() else summary)

    @property
    def correlation_(self) -> Matrix:
        """NaN in the row and column of a constant."""
        self._require_fitted()
        return self._seen.correlation()

    @property
    def precision_(self) -> Matrix:
        """The inverse of the covariance or, if that is singular, of its part that varies."""
        whitener = self._whitener()
        return whitener @ whitener.T

    def get_precision(self) -> Matrix:
        return self.precision_

    @rowwise
    def mahalanobis(self, X: Any) -> Vector:
        """Each row's squared Mahalanobis distance from `location_`."""
        matrix, whitener = self._read_new(X), self._whitener()
        if suits_tiles(matrix, whitener):
            return measured(matrix, whitener, self.location_)[0]
        whitened = project_rows(matrix, whitener, self.location_)
        return np.einsum("ij,ij->i", whitened, whitened)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows under a normal distribution."""
        distances = fetch(on_device(self.mahalanobis(X)))
        sign, log_determinant = np.linalg.slogdet(2 * np.pi * self.covariance_)
        return float(-(distances.mean() + log_determinant) / 2) if sign > 0 else -np.inf

    def _fit(self, summary: Summary) -> Self:
        ddof = arguments.count("ddof", self.ddof, 0)
        # One row has no variance yet, but partial_fit may be given more.
        self._divisor = (
            summary.divisor(ddof) if max(summary.count, summary.weight) > ddof else np.nan
        )
        self.covariance_ = summary.products(centred=not self.assume_centered) / self._divisor
        self.location_ = summary.mean * (not self.assume_centered)
        self._seen, self._centred = summary, not self.assume_centered
        self._found_whitener: Matrix | None = None
        self._remember(summary)
        return self

    def _whitener(self) -> Matrix:
        self._require_fitted()
        if self._found_whitener is None:
            balanced = balanced_spectrum(self._seen, centred=self._centred)
            self._found_whitener = balanced.whitener() * self._divisor**0.5
        return self._found_whitener


def _features(source: AnyRows | Summary) -> Summary:
    return source.select(range(source.n_features)) if isinstance(source, Summary) else scan(source)
