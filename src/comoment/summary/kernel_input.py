"""Getting an array ready for a compiled pass."""

import numpy as np

from comoment.shapes import Matrix, Vector

_ORIGIN_SAMPLE = 16


def kernel_reads(X: Matrix) -> bool:
    return isinstance(X, np.ndarray) and X.dtype in (np.float32, np.float64) and X.flags.aligned


def sampled_origin(X: Matrix) -> Vector:
    """Near the mean and among the values, so that a constant column's is exact."""
    sample = X[:: 1 + len(X) // _ORIGIN_SAMPLE].astype(np.float64, order="C")
    return np.clip(sample.mean(axis=0), sample.min(axis=0), sample.max(axis=0))
