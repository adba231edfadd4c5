"""Which dense tables are mostly one value in each column, as a sample of their rows shows it."""

from typing import NamedTuple

import numpy as np

from comoment.shapes import Mask, Vector
from comoment.sources.rows import ArrayRows

_FEWEST_COLUMNS, _FEWEST_PRODUCTS = 80, 1 << 25
_SAMPLE, _MOST_DEPARTURES = 64, 8
# Steps of the golden ratio keep clear of any period in the rows.
_PLACES = np.arange(1, _SAMPLE + 1) * (5**0.5 - 1) / 2 % 1


class Rare(NamedTuple):
    """These `columns` seldom depart from their `usual` value."""

    columns: Mask
    usual: Vector


def rare_columns(rows: ArrayRows) -> Rare | None:
    """None unless multiplying their departures alone is much faster than multiplying every cell."""
    X, d = rows.X, rows.n_features
    if d < _FEWEST_COLUMNS or len(rows) * d * d < _FEWEST_PRODUCTS or not _is_readable(X):
        return None
    places = (_PLACES * len(X)).astype(np.intp)
    first, second, third = X[places[0]], X[places[1]], X[places[2]]
    if 4 * np.count_nonzero(first == second) < d:
        return None
    usual = np.where(first == second, first, third)
    departs = X[places] != usual
    columns = (departs.sum(axis=0) <= _MOST_DEPARTURES) & (np.abs(usual) < 2.0**53)
    entries, tiled = (departs & columns).sum(axis=1), rows.n_columns - np.count_nonzero(columns)
    # Rough times for a row, in nanoseconds.
    scattered = np.mean(entries * (8 + tiled / 12 + 0.7 * entries))
    if d / 4 + tiled * (2 + tiled / 110) + scattered > 10 + d * d / 130:
        return None
    return Rare(columns, usual.astype(np.float64))


def _is_readable(X: object) -> bool:
    if not (isinstance(X, np.ndarray) and X.flags.aligned and X.dtype.isnative):
        return False
    return X.dtype.char not in "eg" and X.itemsize in X.strides
