"""Batches that wait to be added together, since most of a stream's decompositions go unread."""

import copy
from typing import NamedTuple

import numpy as np

from comoment.plan import LARGEST_SQUARE
from comoment.runtime.device_array import DeviceArray
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import column_moments

# So many rows for each column take about as long to summarise as their summary does to decompose.
_TALLNESS, _FEWEST_CELLS, _MOST_CELLS = 8, 1 << 18, 1 << 24
_MOST_BATCHES = 1024
# Values and weights between this and its inverse cannot make a spread that is refused.
_SAFE = 1e70


class Waiting(NamedTuple):
    batches: tuple[ArrayRows, ...] = ()
    cells: int = 0

    def has_room(self, batch: ArrayRows) -> bool:
        room = min(max(_TALLNESS * batch.n_features**2, _FEWEST_CELLS), _MOST_CELLS)
        cells = self.cells + len(batch) * batch.n_features
        return cells <= room and len(self.batches) < _MOST_BATCHES

    def plus(self, batch: ArrayRows) -> "Waiting":
        """The caller may reuse the batch's memory."""
        cells = self.cells + len(batch) * batch.n_features
        return Waiting((*self.batches, copy.deepcopy(batch)), cells)


def may_wait(batch: ArrayRows) -> bool:
    """Only if adding it cannot fail: an error belongs to the call that caused it."""
    if isinstance(batch.X, DeviceArray) or batch.n_features > LARGEST_SQUARE:
        return False
    if not Waiting().has_room(batch):
        return False
    own, weights = column_moments(batch, checked=False), batch.weights
    if not np.isfinite(own.squares).all():
        return False
    sizes = np.abs(np.concatenate([own.minimum, own.maximum, [] if weights is None else weights]))
    return bool(sizes.max() < _SAFE and sizes.min(where=sizes > 0, initial=1.0) > 1 / _SAFE)
