"""The table as an operator, for the routes that never form the co-moments."""

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.shapes import Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.kernel_input import kernel_reads
from comoment.summary.moments import Moments, shift_sparse

_STORED_SHARE = 0.05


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


def is_mostly_zeros(rows: ArrayRows) -> bool:
    """Whether products with many vectors are faster from the entries than from rows filled in."""
    return rows.sparse and rows.X.nnz < _STORED_SHARE * rows.X.shape[0] * rows.n_features


def sparse_about(piece: ArrayRows, origin: Vector, offset: Vector | float = 0.0) -> Standardized:
    """The operator of a gathered CSR piece, less the origin and then the offset."""
    X, d = piece.X.astype(np.float64, copy=False), piece.n_features
    weights = np.ones(len(piece)) if piece.weights is None else piece.weights
    stored = np.bincount(X.indices, weights.repeat(np.diff(X.indptr)), d)
    # Where zeros hold half the weight, they are that far from the origin, and nothing cancels.
    far = origin * (2 * stored > weights.sum())
    return Standardized(shift_sparse(X, far), (origin - far) + offset, np.ones(d), np.sqrt(weights))
