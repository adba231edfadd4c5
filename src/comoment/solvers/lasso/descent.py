"""Coordinate descent with Anderson's acceleration, for supports too large to factor."""

import numpy as np

from comoment.kernels.coordinates import sweep_columns
from comoment.linalg.operators import Standardized
from comoment.shapes import Indices, Matrix, Vector

_SWEEPS_PER_EXTRAPOLATION = 5


class Descent:
    """Descends on a table whose columns have unit length."""

    def __init__(self, table: Standardized, positive: bool) -> None:
        self.table, self.positive = table, positive
        self.sweeps = 0
        self._unit_length = float(np.linalg.norm(table.root_weights))
        self._stored = table.by_columns if table.sparse else None
        if self._stored is not None and (table.root_weights != 1).any():
            self._stored = self._stored.multiply(table.root_weights[:, None]).tocsc()

    def solve(
        self,
        columns: Indices,
        penalties: Matrix,
        start: Vector,
        residual: Vector,
        precision: float,
        most_sweeps: int,
    ) -> Vector:
        """Sweep `columns`, whose l1 and l2 are the rows of `penalties`, until none moves more."""
        arrays, scaling = self._storage(columns)
        constants = np.vstack([scaling, penalties])
        unit = self.table.root_weights / self._unit_length
        weights, residual = start.copy(), residual.copy()
        drift = float(constants[1] @ weights)
        residual -= drift * unit

        def objective(weights: Vector, residual: Vector) -> float:
            fitted = residual + (constants[1] @ weights) * unit
            return (
                fitted @ fitted / 2 + np.abs(weights) @ penalties[0] + weights**2 @ penalties[1] / 2
            )

        history = [(weights.copy(), residual.copy())]
        for _ in range(most_sweeps):
            drift = sweep_columns(*arrays, constants, self.positive, weights, residual, drift)
            self.sweeps += 1
            if np.abs(weights - history[-1][0]).max() <= precision:
                break
            history.append((weights.copy(), residual.copy()))
            if len(history) > _SWEEPS_PER_EXTRAPOLATION:
                leap = _extrapolate(*map(np.array, zip(*history, strict=True)))
                allowed = not self.positive or leap[0].min() >= 0
                if allowed and objective(*leap) < objective(weights, residual):
                    weights, residual = leap
                    drift = float(constants[1] @ weights)
                history = [(weights.copy(), residual.copy())]
        return weights

    def _storage(self, columns: Indices) -> tuple[tuple[Vector, Indices, Indices, Indices], Matrix]:
        """The kernel's view of the columns, and each one's scale and centre."""
        if self._stored is None:
            from scipy import sparse

            stored = sparse.csc_array(self.table.columns(columns))
            listed: Indices = np.arange(len(columns))
            scaling = np.stack([np.ones(len(columns)), np.zeros(len(columns))])
        else:
            stored, listed, scale = self._stored, columns, 1 / self.table.scale[columns]
            scaling = np.stack([scale, self.table.centre[columns] * scale * self._unit_length])
        return (stored.data, stored.indices, stored.indptr, listed), scaling


def _extrapolate(weights: Matrix, residuals: Matrix) -> tuple[Vector, Vector]:
    """The affine mix of the iterates whose mixed steps are shortest."""
    steps = np.diff(weights, axis=0)
    products = steps @ steps.T
    mix = np.linalg.solve(
        products / products.trace() + 1e-14 * np.eye(len(steps)), np.ones(len(steps))
    )
    mix /= mix.sum()
    return mix @ weights[1:], mix @ residuals[1:]
