"""PCA as a Gaussian model (Tipping and Bishop): the components, and equal noise elsewhere."""

from dataclasses import dataclass

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Matrix, Sparse, Vector
from comoment.solvers.pca.components import Components
from comoment.sources.rows import ArrayRows

# With up to this many columns, and three more for each component, one product with a square matrix
# beats a pass for scores and one for residuals.
_FEW_COLUMNS = 32


@dataclass(frozen=True, slots=True)
class Gaussian:
    """Everything is in the columns' original units, whether or not they were standardised."""

    components: Components
    noise: float

    def covariance(self) -> Matrix:
        return self._power(1)

    def precision(self) -> Matrix:
        self._require_full_rank()
        return self._power(-1)

    def log_likelihoods(self, X: Matrix | Sparse) -> Vector:
        self._require_full_rank()
        model, variances = self.components, self._variances()
        d, k = model.axes.shape
        if d <= min(X.shape[0], _FEW_COLUMNS + 3 * k):
            root = self._scaled_power(-0.5)
            distances = model.columns.squared_lengths(
                ArrayRows.of(X), lambda rows, _: (root @ rows.T).T if d > 1 else rows * root
            )
        else:
            scores = model.transform(X)
            distances = np.einsum("ij,ij->i", scores, scores / variances)
            if k < d:
                distances += model.q(X, scores) / self.noise
        constant = d * np.log(2 * np.pi) + np.log(variances).sum() + 2 * np.log(self._scale()).sum()
        if k < d:
            constant += (d - k) * np.log(self.noise)
        distances += constant
        distances *= -0.5
        return distances

    def _power(self, power: int) -> Matrix:
        scale = self._scale() ** power
        return self._scaled_power(power) * scale * scale[:, None]

    def _scaled_power(self, power: float) -> Matrix:
        """Of the covariance of the columns as they were analysed."""
        axes = self.components.axes
        noise = self.noise**power if self.noise else 0.0
        matrix = (axes * (self._variances() ** power - noise)) @ axes.T
        matrix[np.diag_indices(len(axes))] += noise
        return matrix

    def _variances(self) -> Vector:
        return np.maximum(self.components.variances, self.noise)

    def _scale(self) -> Vector:
        columns = self.components.columns
        return np.ones(len(columns.mean)) if columns.scale is None else columns.scale

    def _require_full_rank(self) -> None:
        rank = np.count_nonzero(self.components.variances)
        if self.noise == 0 and rank < len(self.components.axes):
            raise InputError(
                f"the {rank} component(s) leave no variance in the other directions, so the "
                "model has no density. Keep fewer components."
            )
