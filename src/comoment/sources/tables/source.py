"""What every format is reduced to: a header, and frames of rows that can be read again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from comoment.errors import InputError
from comoment.sources.tables.limits import MOST_COLUMNS

CELLS_AT_A_TIME = 2**20


@dataclass(frozen=True)
class Skipped:
    """Lines that are not rows of data."""

    empty_rows: int = 0
    footnotes: tuple[str, ...] = ()

    def __add__(self, later: "Skipped") -> "Skipped":
        return Skipped(self.empty_rows + later.empty_rows, self.footnotes + later.footnotes)


class Piece(NamedTuple):
    """Consecutive rows, with every column. A column holds text or the type that was stored."""

    frame: pl.DataFrame
    progress: float
    skipped: Skipped = Skipped()


class Hint(NamedTuple):
    """Columns that a text format may parse as floats straight away, where it is able to."""

    floats: frozenset[int] = frozenset()
    decimal: str | None = None
    gaps: tuple[str, ...] = ()  # Marks that it may turn into nulls, in any column.


@dataclass(frozen=True)
class Source:
    label: str
    header: Sequence[str]  # One name for each column, "" where there is none.
    pieces: Callable[[Hint], Iterator[Piece]]
    notices: Sequence[str] = ()
    separator: str | None = None
    hand_made: bool = False  # Text and workbooks, which trail off in empty rows and notes.

    def __post_init__(self) -> None:
        check_width(self.label, len(self.header))


def check_width(label: str, n_columns: int) -> None:
    if n_columns == 0:
        raise InputError(f"{label} is empty.")
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"{label} has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "If the rows are the variables, transpose the table."
        )


def rows_at_a_time(n_columns: int) -> int:
    return max(64, CELLS_AT_A_TIME // max(n_columns, 8))
