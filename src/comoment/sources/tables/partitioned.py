"""A table whose partitions are read by Dask's workers: a Dask collection, or files on a cluster."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from comoment.errors import InputError
from comoment.runtime.cluster import Task, is_dask, merged, run, task
from comoment.sources.partitions import partitions, sample_row
from comoment.sources.tables.formats.frames import open_frame
from comoment.sources.tables.formats.locate import file_opener, open_source
from comoment.sources.tables.limits import MOST_LEVELS
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.partition import (
    Census,
    Partition,
    frames_between,
    on_rows,
    telling_rows,
)
from comoment.sources.tables.rows import DataRows
from comoment.sources.tables.source import Hint, Piece, Skipped
from comoment.sources.tables.survey import MOST_HEAD_ROWS
from comoment.sources.tables.table import Table
from comoment.sources.tables.values.levels import Levels

Result = TypeVar("Result")

# The most that comes here to settle the role of a doubtful column, such as an identifier.
_SURVEYED_ROWS, _SURVEYED_CELLS = 3 * MOST_LEVELS, 1 << 24


class PartitionedTable(Table):
    """`reduce` leaves the rows on the workers. `blocks` fetches them, a partition at a time."""

    partitioned = True

    def __init__(self, data: Any, options: ReadOptions) -> None:
        self._address = options.scheduler
        paths: list[Path] = []
        if is_dask(data):
            self._opener: Callable[[Any], Any] = functools.partial(open_frame, "the table")
            source, self._parts = self._opener(sample_row(data)), partitions(data)
        else:
            source, paths = open_source(data, options, ())
            if not paths:
                raise InputError(
                    f"--scheduler needs files that the workers can read, and {source.label} is "
                    "not one. Save it as files, or leave --scheduler out."
                )
            self._opener, self._parts = file_opener(source, data, options), paths
        self._skips: list[Sequence[int]] = [()] * len(self._parts)
        if options.skip_rows:
            self._share_out(source.label, options.skip_rows)
        surveyed = replace(source, pieces=lambda _: self._surveyed(len(source.header)))
        super().__init__(surveyed, replace(options, skip_rows=()))
        self.paths, self.options, self._lengths = paths, options, list[int]()
        self._numbering = DataRows(source, options.skip_rows, keep_empty=False)
        self._rows = DataRows(replace(source, pieces=self._fetched), (), keep_empty=False)

    @property
    def notices(self) -> list[str]:
        return [*self._numbering.notices(), *self._notices]

    def row_number(self, index: int) -> int:
        return self._numbering.number(index)

    def count(self, categories: Sequence[str] = ()) -> int:
        """The number of rows. A first pass counts them, and lists these columns' levels."""
        new = [name for name in categories if name not in self._levels]
        if new or not self._lengths:
            shared = self._shared()
            each = self._tasks(lambda rows: Census.of(Partition(shared, rows, 0), new))
            found: list[Census] = run(each, self._address)
            for name in new:
                levels = self._levels[name] = Levels(name, self.schema.missing)
                for census in found:
                    levels.encode(pl.Series(census.levels[name], dtype=pl.String))
            self._lengths = [census.n_rows for census in found]
            self._numbering.skipped = sum((census.skipped for census in found), Skipped())
            self._rows.n_rows, self._rows.skipped = sum(self._lengths), self._numbering.skipped
        return sum(self._lengths)

    def reduce(
        self, work: Callable[[Table], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Call `count` first with the categories that `work` reads, so that their codes agree."""
        self.count()
        shared = self._shared()

        def watched(rows: DataRows, first_row: int, length: int) -> tuple[Result, Any] | None:
            table = Partition(shared, rows, first_row)
            return (work(table), table.watch) if length else None

        def join(first: tuple[Result, Any], second: tuple[Result, Any]) -> tuple[Result, Any]:
            return merge(first[0], second[0]), first[1] + second[1]

        each = self._tasks(watched, [0, *accumulate(self._lengths)], self._lengths)
        result, watch = run([merged(each, join)], self._address)[0]
        self._conclude(watch, list(self._levels.values()))
        return result

    def _shared(self) -> dict[str, Any]:
        """What every partition needs of this table."""
        own = "_address", "_opener", "_parts", "_skips", "_lengths", "_rows", "_numbering", "paths"
        return {name: value for name, value in vars(self).items() if name not in own}

    def _task(self, index: int, work: Callable[..., Any], *given: Any) -> Task:
        bound = functools.partial(on_rows, work, self._opener, self._skips[index])
        return task(bound, *given, self._parts[index])

    def _tasks(self, work: Callable[..., Any], *given: Sequence[Any]) -> list[Task]:
        indices = range(len(self._parts))
        return [self._task(index, work, *(each[index] for each in given)) for index in indices]

    def _share_out(self, label: str, skip: Sequence[int]) -> None:
        """Turn the table's row numbers into each partition's own."""
        each = self._tasks(lambda rows: sum(piece.frame.height for piece in rows.pieces(Hint())))
        ends = [0, *accumulate(run(each, self._address))]
        if skip[-1] > ends[-1]:
            raise InputError(f"--skip-row {skip[-1]}: {label} has {ends[-1]:,} rows.")
        self._skips = [[row - a for row in skip if a < row <= b] for a, b in pairwise(ends)]

    def _frames(self, index: int, start: int, stop: int | None) -> list[pl.DataFrame]:
        fetching = self._task(index, lambda rows: list(frames_between(rows, start, stop)))
        return run([fetching], self._address)[0]

    def _fetched(self, _: Hint) -> Iterator[Piece]:
        for index in range(len(self._parts)):
            for frame in self._frames(index, 0, None):
                yield Piece(frame, (index + 1) / len(self._parts))

    def _surveyed(self, width: int) -> Iterator[Piece]:
        """The first rows, as far as they are asked for, and then a few from all the rest."""
        most = min(_SURVEYED_ROWS, _SURVEYED_CELLS // width)
        index = start = total = 0
        while index < len(self._parts) and total < most:
            wanted = min(max(MOST_HEAD_ROWS + 1 - total, 3 * total), most - total)
            frames = self._frames(index, start, start + wanted)
            yield from (Piece(frame, 0.0) for frame in frames)
            total += (found := sum(frame.height for frame in frames))
            index, start = (index, start + found) if found == wanted else (index + 1, 0)
        rest = range(index, len(self._parts))
        each = [self._task(at, telling_rows, start if at == index else 0) for at in rest]
        for frames in run(each, self._address) if each else ():
            yield from (Piece(frame, 0.0) for frame in frames)
