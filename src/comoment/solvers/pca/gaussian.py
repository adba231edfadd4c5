"""PCA as a Gaussian model (Tipping and Bishop): the components, and equal noise elsewhere."""

from dataclasses import dataclass

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Matrix, Sparse, Vector
from comoment.solvers.pca.components import Components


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
        distances, *beyond = model.distances(X, variances, residuals=k < d)
        constant = d * np.log(2 * np.pi) + np.log(variances).sum() + 2 * np.log(self._scale()).sum()
        if k < d:
            distances = distances + beyond[0] / self.noise
            constant += (d - k) * np.log(self.noise)
        distances += constant
        distances *= -0.5
        return distances

    def _power(self, power: int) -> Matrix:
        axes, scale = self.components.axes, self._scale() ** power
        noise = self.noise**power if self.noise else 0.0
        matrix = (axes * (self._variances() ** power - noise)) @ axes.T
        matrix[np.diag_indices(len(axes))] += noise
        return matrix * scale * scale[:, None]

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
