"""The duality gap: a bound on how far a solution's objective is above the least possible."""

import numpy as np

from comoment.shapes import EPSILON, Matrix, Vector


def reach_of(correlations: Matrix, positive: bool) -> Matrix:
    """How hard each coefficient is pulled away from zero, in a direction that it may go."""
    return np.maximum(correlations, 0.0) if positive else np.abs(correlations)


def duality_gaps(
    weights: Matrix,
    correlations: Matrix,
    squares: Vector,
    penalties: Matrix,
    positive: bool,
) -> Vector:
    """One gap per row, from the residual's correlations b − Gw and its squared length.

    The dual point is the residual, shrunk until no correlation exceeds its penalty. No shrinking
    helps an unpenalised column, so it adds what a step along it would gain.
    """
    reach = reach_of(correlations, positive)
    sizes = np.abs(weights)
    gaps = np.vecdot(penalties, sizes)
    if np.count_nonzero(penalties) < penalties.size:
        free = penalties == 0
        slack = np.where(weights != 0, correlations, reach) * free
        gaps += np.add.reduce(slack**2, -1) / 2
        reach, correlations, penalties = reach * ~free, correlations * ~free, penalties + free
    # A column in large units can have a penalty below the rounding of its own correlation.
    rounding = 4 * EPSILON * (np.add.reduce(sizes, -1) + np.sqrt(squares))
    reach, explained = reach - rounding[:, None], np.vecdot(weights, correlations)
    if np.count_nonzero(reach > penalties):
        shrink = 1 / np.maximum(np.maximum.reduce(reach / penalties, -1), 1.0)
        explained = shrink * explained - (1 - shrink) ** 2 * squares / 2
    return np.maximum(gaps - explained, 0.0)
