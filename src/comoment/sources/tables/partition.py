"""One partition of a table, and what a worker does with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from comoment.sources.tables.checks.watch import Watch
from comoment.sources.tables.rows import DataRows
from comoment.sources.tables.source import Hint, Skipped
from comoment.sources.tables.table import Table
from comoment.sources.tables.values.cells import as_text
from comoment.sources.tables.values.levels import Levels

# So many different values tell a constant column from one with gaps, marks or real variation.
_TELLING_VALUES = 4


class Partition(Table):
    """Reads its own rows with the whole table's schema, level codes and row numbers."""

    def __init__(self, shared: Mapping[str, Any], rows: DataRows, first_row: int) -> None:
        self.__dict__.update(shared)
        self._rows, self._first_row = rows, first_row
        self._numbering = DataRows(rows.source, self.options.skip_rows, keep_empty=False)
        known = shared["_levels"].items()
        self._levels = {name: Levels(name, self.schema.missing, own.labels) for name, own in known}
        self.watch: Watch | None = None

    def row_number(self, index: int) -> int:
        return self._numbering.number(index)

    def _conclude(self, watch: Watch, levels: Sequence[Levels]) -> None:
        self.watch = watch if watch.n_rows else None


@dataclass(frozen=True)
class Census:
    """What must be known of each partition before any can number its rows or code its levels."""

    n_rows: int
    skipped: Skipped
    levels: dict[str, list[str]]

    @classmethod
    def of(cls, table: Table, categories: Sequence[str]) -> "Census":
        n_rows = sum(block.n_rows for block in table.blocks(categories=categories))
        return cls(n_rows, table.skipped, {name: table.levels[name] for name in categories})


def frames_between(rows: DataRows, start: int, stop: int | None) -> Iterator[pl.DataFrame]:
    seen = 0
    for frame, *_ in rows.pieces(Hint()):
        wanted = frame[max(start - seen, 0) : None if stop is None else stop - seen]
        seen += frame.height
        if wanted.height:
            yield wanted
        if stop is not None and seen >= stop:
            return


def telling_rows(rows: DataRows, start: int) -> list[pl.DataFrame]:
    """The rows from `start` on that show each column's first few different values."""
    seen: dict[int, set[str | None]] = {at: set() for at in range(len(rows.source.header))}
    telling = []
    for frame in frames_between(rows, start, None):
        chosen = set()
        for at, values in seen.items():
            if len(values) < _TELLING_VALUES and not frame.dtypes[at].is_nested():
                cells = frame.to_series(at)
                firsts = cells.arg_unique().head(_TELLING_VALUES)
                found = dict(zip(as_text(cells[firsts]), firsts, strict=True))
                chosen |= {row for value, row in found.items() if value not in values}
                values.update(found)
        telling += [frame[sorted(chosen)]] if chosen else []
    return telling


def on_rows(
    work: Callable[..., Any], opener: Callable[[Any], Any], skip: Sequence[int], *given: Any
) -> Any:
    """`work(rows, *others)`, where the last of `given` is the partition as Dask holds it."""
    *others, part = given
    return work(DataRows(opener(part), skip, keep_empty=False, whole=False), *others)
