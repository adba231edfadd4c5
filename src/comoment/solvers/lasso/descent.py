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
    d, unit = len(columns), table.root_weights / np.linalg.norm(table.root_weights)

    def objective(iterate: Vector) -> float:
        weights, residual = iterate[:d], iterate[d:] + (centre @ iterate[:d]) * unit
        return (residual @ residual + weights**2 @ penalties[1]) / 2 + abs(weights) @ penalties[0]

    iterates, sweeps = np.empty((_SWEEPS_PER_EXTRAPOLATION + 1, d + len(target))), 0
    iterates[0, :d], iterates[0, d:] = start, target - stored @ (scale * start)
    while sweeps < most_sweeps:
        run = iterates[: most_sweeps - sweeps + 1]
        sweep_columns(*arrays, positive, run)
        steps, sweeps = run[1:, :d] - run[:-1, :d], sweeps + len(run) - 1
        iterates[0] = run[-1]
        if np.abs(steps[-1]).max() <= precision:
            break
        leap = _shortest_mix(steps) @ run[1:]
        if (not positive or leap[:d].min() >= 0) and objective(leap) < objective(run[-1]):
            iterates[0] = leap
    weights = iterates[0, :d]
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


def _shortest_mix(steps: Matrix) -> Vector:
    """The shares, summing to one, in which the steps add up to the least."""
    products = steps @ steps.T
    ridge = 1e-14 * np.eye(len(steps))
    mix = np.linalg.solve(products / products.trace() + ridge, np.ones(len(steps)))
    return mix / mix.sum()
