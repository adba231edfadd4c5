"""The checks together, looking on during one pass over the numeric columns."""

import copy
from collections.abc import Callable, Iterator

import numpy as np

from comoment.sources.tables.checks.sentinels import Sentinels
from comoment.sources.tables.checks.spellings import Spellings
from comoment.sources.tables.checks.stretch import Stretch
from comoment.sources.tables.checks.totals import Totals
from comoment.sources.tables.schema import Column


class Watch:
    """The watches of consecutive partitions add up to the whole table's."""

    def __init__(self, columns: list[Column]) -> None:
        self._names = [column.name for column in columns]
        self.spellings = Spellings(columns)
        self._sentinels, self._totals = Sentinels(len(columns)), Totals(len(columns))
        # Which columns have so far numbered the rows from 0, and which from 1.
        self._counting = np.ones((2, len(columns)), dtype=bool)

    @property
    def n_rows(self) -> int:
        return self._totals.n_rows

    def add(self, rows: Stretch) -> None:
        for check in self.spellings, self._sentinels, self._totals:
            check.add(rows)
        for first, counting in enumerate(self._counting, rows.start):
            counting &= rows.values[0] == first
            numbers = np.arange(first, first + len(rows.values))[:, None]
            counting[counting.copy()] = (rows.values[:, counting] == numbers).all(axis=0)

    def __add__(self, later: "Watch") -> "Watch":
        both = copy.copy(self)
        both.spellings = self.spellings + later.spellings
        both._sentinels = self._sentinels + later._sentinels
        both._totals = self._totals + later._totals
        both._counting = self._counting & later._counting
        return both

    def notices(self, number: Callable[[int], int], *, refuse_totals: bool) -> Iterator[str]:
        """`number` gives what a message calls the row at an index."""
        yield from self.spellings.notices(number)
        yield from self._sentinels.notices(self._names)
        yield from self._totals.notices(number, refuse=refuse_totals)
        if self.n_rows >= 20 and self._counting.any():
            name = self._names[self._counting.any(axis=0).argmax()]
            yield (
                f"Column {name!r} goes up by one in each row, and is read as a number. "
                f'If it only numbers the rows, pass --role "{name}=identifier".'
            )
