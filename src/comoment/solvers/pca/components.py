"""A fitted set of principal components, and everything that follows from it without the rows."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.plan import LARGEST_SPARSE_SQUARE, Diagnostics
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import DENSE
from comoment.shapes import EPSILON, Matrix, Sparse, Vector
from comoment.sources.rows import PIECE_CELLS, ArrayRows
from comoment.summary.affine import converted, narrowed, project_rows
from comoment.summary.in_tiles import measured, suits_tiles
from comoment.summary.moments import FAR, far_part, shift_sparse

# Sums in float32 leave five digits to the scores of a component with this share of the variance.
_NARROW_SHARE = 1e-4


@dataclass(frozen=True, slots=True, eq=False)
class Columns:
    """How the table was centred and scaled. `variances` are the columns' own, after scaling."""

    mean: Vector
    scale: Vector | None
    variances: Vector
    count: int
    weight: float
    divisor: float
    resolution: float = EPSILON  # The relative spacing of the numbers that the table came as.

    @property
    def n_samples(self) -> int:
        """Weights count rows, unless they average under one."""
        return max(self.count, round(self.weight))

    @property
    def total_squares(self) -> float:
        return float(self.variances.sum()) * self.divisor

    def far_mean(self) -> Vector:
        return far_part(self.mean, self._unscaled_variances)

    @property
    def _unscaled_variances(self) -> Vector:
        return self.variances if self.scale is None else self.variances * self.scale**2

    def project(
        self, X: Matrix | Sparse, matrix: Matrix, dtype: Any = np.float64, *, exact: bool = False
    ) -> Matrix:
        """The centred and scaled rows, times `matrix`. Sums may be in `dtype`, unless `exact`."""
        matrix = matrix if self.scale is None else matrix / self.scale[:, None]
        narrow = matrix if exact else narrowed(matrix, X, dtype)
        if X.size > PIECE_CELLS and not self._mean_cancels(matrix):
            return project_rows(X, narrow, None, -(self.mean @ matrix), dtype)
        return project_rows(X, narrow, self.mean, None, dtype)

    @np.errstate(all="ignore")
    def _mean_cancels(self, matrix: Matrix) -> bool:
        """Whether the means would swamp some product's terms, if they were taken off afterwards."""
        excess = self.mean**2 - FAR**2 * self._unscaled_variances
        return bool(excess.max() > 0 and not (excess @ np.square(matrix)).max(initial=0) <= 0)

    def squared_residuals(self, rows: ArrayRows, axes: Matrix) -> Vector:
        """Of each centred and scaled row, less axes @ y, found in pieces that stay in cache."""

        @np.errstate(all="ignore")
        def of_piece(piece: ArrayRows) -> Vector:
            X = piece.X if isinstance(piece.X, DENSE) else piece.X.toarray()
            centred = converted(X, np.float64)
            centred -= self.mean
            if self.scale is not None:
                centred /= self.scale
            centred -= piece.y @ axes.T
            return np.einsum("ij,ij->i", centred, centred)

        def of_part(part: ArrayRows) -> list[Vector]:
            return [of_piece(piece) for piece in part.pieces(least_rows=128)]

        # `reduce` would bring a device's answer home.
        on_device = isinstance(rows.X, DeviceArray)
        lengths = np.concatenate(of_part(rows) if on_device else rows.reduce(of_part, operator.add))
        if not np.isfinite(lengths.sum()):
            rows.require_finite()
        return lengths


@dataclass(frozen=True, slots=True, eq=False)
class Components:
    """`axes` has one unit column per component kept. `spectrum` has every variance computed.

    `beyond` holds Σs, Σs² and Σs³ over the shares s of total variance that were not computed.
    """

    columns: Columns
    axes: Matrix
    spectrum: Vector
    diagnostics: Diagnostics
    beyond: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @property
    def k(self) -> int:
        return self.axes.shape[1]

    @property
    def variances(self) -> Vector:
        return self.spectrum[: self.k]

    @property
    def total_variance(self) -> float:
        return float(np.add.reduce(self.columns.variances))

    @property
    def ratios(self) -> Vector:
        return self.variances / self.total_variance

    @property
    def residual_variance(self) -> float:
        return float(np.add.reduce(self.spectrum[self.k :])) + self.beyond[0] * self.total_variance

    def transform(
        self, X: Matrix | Sparse, *, whiten: bool = False, dtype: Any = np.float64
    ) -> Matrix:
        """Scores. Whitened, a component of no variance scores zero."""
        matrix = self.axes * self._inverse_deviations() if whiten else self.axes
        exact = dtype == np.float32 and bool((self.ratios < _NARROW_SHARE).any())
        return self.columns.project(X, matrix, dtype, exact=exact)

    def restore(self, scores: Matrix, *, whiten: bool = False, dtype: Any = np.float64) -> Matrix:
        """The rows that have these scores and no residual, in the original units."""
        matrix = self.scaled_loadings() if whiten else self.axes
        if self.columns.scale is not None:
            matrix = matrix * self.columns.scale[:, None]
        return project_rows(
            scores, narrowed(matrix.T, scores, dtype), None, self.columns.mean, dtype
        )

    def scaled_loadings(self) -> Matrix:
        """Axes times their standard deviations: for standardised columns, their correlations."""
        return self.axes * np.sqrt(self.variances)

    def cos2(self) -> Matrix:
        """The share of each column's variance that each component carries."""
        variances = self.columns.variances
        return self.scaled_loadings() ** 2 / np.where(variances > 0, variances, np.inf)[:, None]

    def distances(
        self, X: Matrix | Sparse, variances: Vector | None = None, *, residuals: bool
    ) -> list[Vector]:
        """Each row's `t2`, and then its `q` if the `residuals` are wanted."""
        if suits_tiles(X, self.axes) and not (residuals and self.k == X.shape[1]):
            scaling = self.columns.mean, self.columns.scale, self._inverse_deviations(variances)
            return list(measured(X, self.axes, *scaling, residuals=residuals))
        scores = self.transform(X)
        return [self.t2(scores, variances), *([self.q(X, scores)] if residuals else [])]

    def t2(self, scores: Matrix, variances: Vector | None = None) -> Vector:
        """Hotelling's T²: the squared length of the scores, whitened by these or their own."""
        whitened = scores * self._inverse_deviations(variances)
        return np.einsum("ij,ij->i", whitened, whitened)

    def q(self, X: Matrix | Sparse, scores: Matrix) -> Vector:
        """Each row's squared distance from the components' span, in the units analysed."""
        if self.k == X.shape[1]:
            return np.zeros(len(scores), like=scores)
        columns = self.columns
        if isinstance(X, DENSE) or X.shape[1] <= LARGEST_SPARSE_SQUARE:
            return columns.squared_residuals(ArrayRows(X, scores), self.axes)
        # Filling the rows in would cost far more than the fit, so Pythagoras stands in.
        far, scale = (
            columns.far_mean(),
            np.ones(X.shape[1]) if columns.scale is None else columns.scale,
        )
        scaled, centre = shift_sparse(X, far).multiply(1 / scale), (columns.mean - far) / scale
        lengths = scaled.power(2).sum(axis=1) - 2 * (scaled @ centre) + centre @ centre
        return np.maximum(lengths - np.square(scores).sum(axis=1), 0.0)

    def reconstruction_errors(self, X: Matrix | Sparse | None = None) -> Vector:
        """The mean squared distance from a row to its rebuilt self, using 0, 1, 2, … components.

        For the training rows this covers the whole spectrum, and for X the components kept.
        """
        if X is None:
            lost = np.append(self.spectrum, self.beyond[0] * self.total_variance)
            lost *= self.columns.divisor / self.columns.weight
        else:
            scores = self.transform(X)
            lost = np.append(np.square(scores).mean(axis=0), self.q(X, scores).mean())
        return np.cumsum(lost[::-1])[::-1]

    def _inverse_deviations(self, variances: Vector | None = None) -> Vector:
        variances = self.variances if variances is None else variances
        return 1 / np.sqrt(np.where(variances > 0, variances, np.inf))
