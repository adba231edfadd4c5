"""The time that a working set may take, where the co-moments of all the columns could serve."""

from comoment.linalg.operators import Standardized


class OutgrownError(Exception):
    """The working set is about to cost more than it was allowed."""


class Allowance:
    """Rough times, in nanoseconds."""

    def __init__(self, table: Standardized) -> None:
        (self._n_rows, d), self._cells = table.shape, table.stored.size
        self._left = d * (3 * d + self._cells / 170)

    def require(self, n_columns: int) -> None:
        """Raise unless a round on so many columns fits in what is left."""
        if self._round_time(n_columns) > self._left:
            raise OutgrownError

    def spend(self, n_columns: int) -> None:
        self.require(n_columns)
        self._left -= self._round_time(n_columns)

    def _round_time(self, n_columns: int) -> float:
        return 1.2e5 + self._cells / 5 + self._n_rows * n_columns * (1.5 + n_columns / 70)
