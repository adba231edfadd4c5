"""Which rows and columns to show, when there are too many to show them all."""

import numpy as np
from numpy.typing import ArrayLike

from comoment.shapes import Indices, Matrix, Vector

MOST_ROWS = 2000
_EXTREMES = 50


def sampled(count: int, most: int = MOST_ROWS) -> Indices:
    """The same random rows every time, in their own order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def with_extremes(sizes: Vector) -> tuple[Indices, str]:
    """A sample that is sure to hold the rows with the largest `sizes`, and a note that says so."""
    if len(sizes) <= MOST_ROWS:
        return np.arange(len(sizes)), ""
    rows = np.union1d(sampled(len(sizes)), largest(sizes, _EXTREMES))
    return rows, f"{sample_note(MOST_ROWS, len(sizes))[:-1]}, and the {_EXTREMES} most unusual."


def sample_note(shown: int, count: int) -> str:
    return f"A random sample of {shown:,} of the {count:,} rows." if shown < count else ""


def largest(sizes: ArrayLike, most: int) -> Indices:
    """The largest first, and any that are not numbers last."""
    keys = -np.asarray(sizes, dtype=float)
    bound = np.partition(keys, most)[most] if most < len(keys) else np.nan
    contenders = np.flatnonzero(~(keys > bound))
    return contenders[np.argsort(keys[contenders], kind="stable")[:most]]


def most_related(correlations: Matrix, most: int) -> Indices:
    """The columns that share most variance with the others, in their own order."""
    return np.sort(largest(np.nansum(correlations**2, axis=0), most))


def column_note(shown: int, count: int) -> str:
    note = f"The {shown} of {count:,} numeric columns that are most related to the others."
    return note if shown < count else ""


def spaced(count: int, most: int) -> Indices:
    """Evenly spaced positions, with both ends."""
    return np.unique(np.linspace(0, count - 1, min(count, most), dtype=int))
