"""Coordinate descent with Anderson's acceleration, for supports too large to factor."""

import numpy as np

from comoment.kernels.coordinates import sweep_columns
from comoment.linalg.operators import Standardized
from comoment.shapes import Indices, Matrix, Sparse, Vector

_SWEEPS_PER_EXTRAPOLATION = 5


def descend(
    table: Standardized,
    columns: Indices,
    target: Vector,
    positive: bool,
    penalties: Matrix,
    start: Vector,
    precision: float,
    most_sweeps: int,
) -> tuple[Vector, Vector, int]:
    """Sweep `columns`, whose l1 and l2 are the rows of `penalties`, until none moves more.

    Returns their weights, the residual and the count of sweeps.
    """
    stored, scale, centre = _stored(table, columns)
    arrays = stored.data, stored.indices, stored.indptr, np.vstack([scale, centre, penalties])
    unit = table.root_weights / np.linalg.norm(table.root_weights)

    def objective(weights: Vector, uncentred: Vector) -> float:
        residual = uncentred + (centre @ weights) * unit
        return (residual @ residual + weights**2 @ penalties[1]) / 2 + abs(weights) @ penalties[0]

    weights, uncentred = start.copy(), target - stored @ (scale * start)
    history, sweeps = [(weights.copy(), uncentred.copy())], 0
    while sweeps < most_sweeps:
        sweep_columns(*arrays, positive, weights, uncentred, float(centre @ weights))
        sweeps += 1
        if np.abs(weights - history[-1][0]).max() <= precision:
            break
        history.append((weights.copy(), uncentred.copy()))
        if len(history) > _SWEEPS_PER_EXTRAPOLATION:
            leap = _extrapolate(*map(np.array, zip(*history, strict=True)))
            allowed = not positive or leap[0].min() >= 0
            if allowed and objective(*leap) < objective(weights, uncentred):
                weights, uncentred = leap
            history = [(weights.copy(), uncentred.copy())]
    return weights, target - stored @ (scale * weights) + (centre @ weights) * unit, sweeps


def _stored(table: Standardized, columns: Indices) -> tuple[Sparse, Vector, Vector]:
    """The weighted columns in CSC form, and the scale and centre still to apply to each."""
    if not table.sparse:
        from scipy import sparse

        stored = sparse.csc_array(table.columns(columns))
        return stored, np.ones(len(columns)), np.zeros(len(columns))
    stored, scale = table.by_columns[:, columns], 1 / table.scale[columns]
    if (table.root_weights != 1).any():
        stored.data = stored.data * table.root_weights[stored.indices]
    return stored, scale, table.centre[columns] * scale * np.linalg.norm(table.root_weights)


def _extrapolate(weights: Matrix, residuals: Matrix) -> tuple[Vector, Vector]:
    """The affine mix of the iterates whose mixed steps are shortest."""
    steps = np.diff(weights, axis=0)
    products = steps @ steps.T
    mix = np.linalg.solve(
        products / products.trace() + 1e-14 * np.eye(len(steps)), np.ones(len(steps))
    )
    mix /= mix.sum()
    return mix @ weights[1:], mix @ residuals[1:]
