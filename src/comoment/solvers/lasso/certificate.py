"""The duality gap: a bound on how far a solution's objective is above the least possible."""

import numpy as np

from comoment.shapes import Matrix, Vector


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
    reach = np.maximum(correlations, 0.0) if positive else np.abs(correlations)
    gaps = np.add.reduce(penalties * np.abs(weights), -1)
    if not penalties.all():
        free = penalties == 0
        slack = np.where(weights != 0, correlations, reach) * free
        gaps += np.add.reduce(slack**2, -1) / 2
        reach, correlations, penalties = reach * ~free, correlations * ~free, penalties + free
    shrink = 1 / np.maximum(np.maximum.reduce(reach / penalties, -1), 1.0)
    gaps += (1 - shrink) ** 2 * squares / 2 - shrink * np.vecdot(weights, correlations)
    return np.maximum(gaps, 0.0)
