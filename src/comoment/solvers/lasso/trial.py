"""The time that a working set may take, where the co-moments of all the columns could serve."""

from comoment.linalg.operators import Standardized
from comoment.plan import OutgrownError


class Allowance:
    """Rough times, in nanoseconds."""

    def __init__(self, table: Standardized, thin: bool) -> None:
        """A `thin` table's products are formed from its entries alone."""
        (self._n_rows, d), self._cells, self._thin = table.shape, table.stored.size, thin
        self._left = d * (3 * d + self._cells / 170)

    def require(self, n_columns: int) -> None:
        """Raise unless a round on so many columns fits in what is left."""
        if self._round_time(n_columns) > self._left:
            raise OutgrownError

    def spend(self, n_columns: int) -> None:
        self.require(n_columns)
        self._left -= self._round_time(n_columns)

    def _round_time(self, n_columns: int) -> float:
        products = self._n_rows * n_columns * (1.5 + n_columns / 70)
        if self._thin:
            products = min(products, 2e5 + 4 * n_columns**2)
        return 1.2e5 + self._cells / 5 + products
