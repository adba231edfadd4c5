"""Which rows and columns to show, when there are too many to show them all."""

import numpy as np
from numpy.typing import ArrayLike

from comoment.shapes import Indices, Matrix

MOST_ROWS = 2000


def sampled(count: int, most: int = MOST_ROWS) -> Indices:
    """The same random rows every time, in their own order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def sample_note(shown: int, count: int) -> str:
    return f"A random sample of {shown:,} of the {count:,} rows." if shown < count else ""


def largest(sizes: ArrayLike, most: int) -> Indices:
    """The largest first, and any that are not numbers last."""
    return np.argsort(-np.asarray(sizes, dtype=float), kind="stable")[:most]


def most_related(correlations: Matrix, most: int) -> Indices:
    """The columns that share most variance with the others, in their own order."""
    return np.sort(largest(np.nansum(correlations**2, axis=0), most))
