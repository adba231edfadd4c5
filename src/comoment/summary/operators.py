"""The table as an operator, for the routes that never form the co-moments."""

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.shapes import Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.kernel_input import kernel_reads
from comoment.summary.moments import Moments, shift_sparse


def standardized(
    rows: ArrayRows, moments: Moments, scale: Vector | None = None, *, centred: bool = True
) -> Standardized:
    """The operator of gathered rows. A dense X of floats is copied only to remove an offset."""
    X = rows.X if kernel_reads(rows.X) else rows.X.astype(np.float64, copy=False)
    centre = np.zeros(rows.n_features)
    if centred:
        far = moments.far_origin()
        centre = (moments.origin - far) + moments.offset
        if far.any():
            X = shift_sparse(X, far) if rows.sparse else X - far
    root_weights = np.ones(len(rows)) if rows.weights is None else np.sqrt(rows.weights)
    return Standardized(X, centre, np.ones(len(centre)) if scale is None else scale, root_weights)
