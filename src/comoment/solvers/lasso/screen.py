"""Watch every column of a table, to say which are worth solving on and whether any was missed."""

import numpy as np

from comoment.kernels.active_set import TIE
from comoment.linalg.operators import Standardized
from comoment.linalg.sparse import sparse_times
from comoment.runtime.devices import fetch
from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.solvers.lasso.certificate import reach_of

_NEAR = 0.8
# Beyond this share of the columns, leaving some out saves less than another round would cost.
_NEARLY_ALL = 0.7


class Screen:
    """A column's pull is its correlation with a residual, left in the table's stored units."""

    def __init__(self, table: Standardized, live: Mask, l1: Vector, positive: bool) -> None:
        self.table, self.live, self.positive = table, live, positive
        self._forced = l1 == 0
        self._alpha_per_pull = live / np.maximum(l1, 1e-150) / table.scale

    def pulls(self, residuals: Matrix) -> Matrix:
        """A row for each residual."""
        table, root_weights = self.table, self.table.root_weights
        if table.centre.any():  # Centring the residuals is cheaper than centring the products.
            levels = residuals @ root_weights / (root_weights @ root_weights)
            residuals = residuals - levels[:, None] * root_weights
        weighted = residuals * root_weights
        if not table.sparse:
            return fetch(weighted @ table.X)
        return sparse_times(table.transposed, weighted.T).T

    def choose(
        self, support: Mask, pulls: Vector, suspects: Indices, alpha: float, fewest: int, most: int
    ) -> Indices:
        """The support, and so many more that are nearest to joining it at α, suspects first."""
        kept = support | self._forced
        entries = self._entries(pulls)
        entries[suspects] += entries.max() + alpha
        entries[kept | ~self.live] = -1.0
        n_new = max(min(int(np.count_nonzero(entries > _NEAR * alpha)), most), fewest)
        if n_new + np.count_nonzero(kept) > _NEARLY_ALL * len(kept):
            return self.live.nonzero()[0]
        kept[np.argpartition(entries, -n_new)[-n_new:]] = True
        return (kept & self.live).nonzero()[0]

    def missed(self, columns: Indices, alphas: Vector, pulls: Matrix) -> Mask:
        """For each α, which columns outside `columns` are pulled beyond their penalty."""
        missed = self._entries(pulls) > (1 + TIE) * alphas[:, None]
        missed[:, columns] = False
        return missed

    def _entries(self, pulls: Matrix) -> Matrix:
        """The α below which each column would join, if nothing else moved."""
        entries = reach_of(pulls, self.positive)
        entries *= self._alpha_per_pull
        return entries
