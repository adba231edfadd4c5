"""Standard errors, tests, intervals and influence for one target's least-squares fit.

NaN means "not estimable": the data cannot determine that number, whatever a formula would give.
Weights are precisions here, as in weighted least squares: they do not add degrees of freedom.
"""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from comoment.shapes import Mask, Matrix, Vector
from comoment.solvers.balanced import Balanced
from comoment.solvers.least_squares import LeastSquares
from comoment.solvers.spectrum import balanced_spectrum
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary

CovarianceType = Literal["classical", "HC0", "HC1", "HC2", "HC3"]
_FULL_LEVERAGE = 1 - 1e-9


class Influence(NamedTuple):
    residual: Vector
    leverage: Vector
    studentized: Vector  # Against the noise of the whole fit.
    cooks_distance: Vector


@dataclass(frozen=True)
class Inference:
    """Parameters run over the intercept, if there is one, and then the features."""

    summary: Summary
    centred: bool
    balanced: Balanced
    target: int
    coefficients: Vector
    intercept: float
    rss: float

    @classmethod
    def of(
        cls, summary: Summary, found: LeastSquares, centred: bool, target: int = 0
    ) -> "Inference":
        balanced = found.balanced or balanced_spectrum(summary, centred=centred)
        coefficients, intercepts, rss = found.solution
        own = coefficients[:, target], float(intercepts[target]), float(rss[target])
        return cls(summary, centred, balanced, target, *own)

    @property
    def parameters(self) -> Vector:
        return np.append([self.intercept] * self.centred, self.coefficients)

    @property
    def rank(self) -> int:
        return self.balanced.spectrum.rank + self.centred

    @property
    def residual_df(self) -> int:
        return self.summary.count - self.rank

    @property
    def model_df(self) -> int:
        return self.rank - self._has_constant

    @property
    def noise_variance(self) -> float:
        return self.rss / self.residual_df if self.residual_df > 0 else np.nan

    @property
    def total_squares(self) -> float:
        column = self.summary.n_features + self.target
        return float(self.summary.products(centred=self._has_constant)[column, column])

    @property
    def r_squared(self) -> float:
        return 1 - self.rss / self.total_squares if self.total_squares else np.nan

    @property
    def adjusted_r_squared(self) -> float:
        per_row = self.total_squares / max(self.summary.count - self._has_constant, 1)
        return 1 - self.noise_variance / per_row if per_row else np.nan

    @property
    def log_likelihood(self) -> float:
        """Under normal errors. With weights it omits ½ Σ log wᵢ, which no choice of model moves."""
        n = self.summary.count
        if self.residual_df == 0:
            return np.nan
        with np.errstate(divide="ignore"):
            return float(-n / 2 * (np.log(2 * np.pi * self.rss / n) + 1))

    def estimable(self) -> Mask:
        features = ~self.balanced.involved()
        origin = np.zeros((1, self.summary.n_features))
        return np.append(self._determined(origin), features) if self.centred else features

    def variance_inflation(self) -> Vector:
        """1 / (1 − R²) of each feature on the others: infinite for a redundant one."""
        d = self.summary.n_features
        squares = self.summary.products(centred=self._has_constant).diagonal()[:d]
        factors = (self._whitener**2).sum(axis=1) * squares
        factors = np.where(self.balanced.involved(), np.inf, np.where(squares > 0, factors, np.nan))
        return np.append([np.nan] * self.centred, factors)

    def covariance_root(self, kind: CovarianceType, rows: Rows | None = None) -> Matrix:
        """S with SSᵀ the parameters' covariance, and NaN in the row of one not estimable."""
        lift, estimable = self._lift(), self.estimable()
        if kind == "classical":
            root = lift * self.noise_variance**0.5
        else:
            assert rows is not None
            meat, pinned = rows.reduce(lambda part: self._sandwich(part, kind), operator.add)
            values, vectors = np.linalg.eigh(meat)
            root = lift @ (vectors * np.sqrt(np.maximum(values, 0.0)))
            # A row of leverage one has no residual, so what rests on it has no measured noise.
            estimable &= np.vecdot(lift @ pinned, lift) <= 1e-12 * np.vecdot(lift, lift)
        return np.where(estimable[:, None], root, np.nan)

    def f_statistic(self, kind: CovarianceType, root: Matrix) -> float:
        """That every slope is zero: the classical ratio, or Wald's test on a robust covariance."""
        if self.model_df == 0 or self.residual_df == 0 or self.total_squares == 0:
            return np.nan
        if kind == "classical":
            explained = (self.total_squares - self.rss) / self.model_df
            return explained / self.noise_variance if self.rss else np.inf
        varying = ~self.summary.constant[: self.summary.n_features]
        slopes = root[int(self.centred) :][varying]
        lengths = np.linalg.norm(slopes, axis=1)
        if not (lengths > 0).all():
            return np.nan
        scores = np.linalg.lstsq(slopes / lengths[:, None], self.coefficients[varying] / lengths)[0]
        return float(scores @ scores / self.model_df)

    def mean_variance(self, X: Matrix) -> Vector:
        """The variance of the fitted mean at each row, in units of the noise variance."""
        return np.where(self._determined(X), self._squared_lengths(self._features(X)), np.nan)

    def influence(self, piece: ArrayRows) -> Influence:
        """For some of the rows that were fitted."""
        features = self._features(piece.X)
        residual = self._residuals(piece, features)
        weights = 1.0 if piece.weights is None else piece.weights
        leverage = np.minimum(weights * self._squared_lengths(features), 1.0)
        spare = np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            studentized = residual * np.sqrt(weights / (self.noise_variance * spare))
        cooks = studentized**2 * leverage / spare / self.rank
        return Influence(residual, leverage, studentized, cooks)

    @property
    def _has_constant(self) -> bool:
        d = self.summary.n_features
        return self.centred or bool((self.summary.constant & (self.summary.origin != 0))[:d].any())

    def _shifted(self, values: Matrix, columns: slice | int) -> Matrix:
        if not self.centred:
            return values
        # NumPy is slow along a short last axis, so the result is laid out by columns.
        shifted = np.subtract(values, self.summary.origin[columns], order="F")
        shifted -= self.summary.offset[columns]
        return shifted

    def _features(self, X: Matrix) -> Matrix:
        dense = X if isinstance(X, np.ndarray) else X.toarray()
        return self._shifted(dense, slice(self.summary.n_features))

    @cached_property
    def _whitener(self) -> Matrix:
        return self.balanced.whitener()

    def _coordinates(self, features: Matrix) -> Matrix:
        """The rows, in a basis where the weighted design has orthonormal columns."""
        level = np.full((len(features), int(self.centred)), self.summary.weight**-0.5)
        return np.hstack([level, features @ self._whitener])

    def _squared_lengths(self, features: Matrix) -> Vector:
        """Of each row of `_coordinates`."""
        whitened = self._whitener.T @ features.T
        return np.einsum("ji,ji->i", whitened, whitened) + self.centred / self.summary.weight

    def _lift(self) -> Matrix:
        """From that basis to the parameters."""
        whitener = self._whitener
        if not self.centred:
            return whitener
        at_zero = self._coordinates(self._features(np.zeros((1, len(whitener)))))
        return np.vstack([at_zero, np.hstack([np.zeros((len(whitener), 1)), whitener])])

    def _determined(self, X: Matrix) -> Mask:
        """Which rows obey the dependencies among the fitted columns, and so have one prediction."""
        if self.balanced.spectrum.rank == self.summary.n_features:
            return np.ones(X.shape[0], dtype=bool)
        null, features = self.balanced.null_space(), self._features(X)
        spread = np.sqrt(self.summary.variance(0)[: len(null)])
        rounding = 4 * self.summary.resolution * np.abs(self.summary.mean[: len(null)])
        slack = (1e-6 * (np.abs(features) + spread) + rounding) @ np.abs(null)
        return (np.abs(features @ null) <= slack).all(axis=1)

    def _residuals(self, piece: ArrayRows, features: Matrix) -> Vector:
        observed = self._shifted(piece.y[:, self.target], self.summary.n_features + self.target)
        return observed - features @ self.coefficients

    def _weighted(self, piece: ArrayRows) -> tuple[Matrix, Vector]:
        roots = np.ones(len(piece)) if piece.weights is None else np.sqrt(piece.weights)
        features = self._features(piece.X)
        return self._coordinates(features) * roots[:, None], self._residuals(
            piece, features
        ) * roots

    def _sandwich(self, rows: ArrayRows, kind: CovarianceType) -> Matrix:
        """Σ ωᵢzᵢzᵢᵀ over all rows, and Σ zᵢzᵢᵀ over those of leverage one."""
        sums = np.zeros((2, self.rank, self.rank))
        inflation = self.summary.count / max(self.residual_df, 1) if kind == "HC1" else 1.0
        for piece in rows.pieces(least_rows=256):
            coordinates, residual = self._weighted(piece)
            leverage = np.vecdot(coordinates, coordinates)
            pinned = leverage >= _FULL_LEVERAGE
            spare = np.where(pinned, 1.0, 1 - leverage) ** {"HC2": 0.5, "HC3": 1.0}.get(kind, 0.0)
            scores = coordinates * (residual * ~pinned / spare)[:, None]
            sums[0] += inflation * (scores.T @ scores)
            sums[1] += coordinates[pinned].T @ coordinates[pinned]
        return sums


def t_quantile(level: float, df: int) -> float:
    """How many standard errors each way make a central interval of probability `level`."""
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2)) if df > 0 else np.nan


def t_test(statistics: Vector, df: int) -> Vector:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(statistics))


def f_test(statistic: float, model_df: int, residual_df: int) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(model_df, residual_df, statistic))
