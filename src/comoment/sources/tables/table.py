"""A table that knows its columns, and can be read as typed blocks any number of times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.runtime.cluster import is_dask, require_dask
from comoment.runtime.devices import find_device
from comoment.shapes import Matrix
from comoment.sources.tables.binding import infer, match
from comoment.sources.tables.blocks import Block, resized
from comoment.sources.tables.checks.strays import stray_error
from comoment.sources.tables.checks.stretch import Stretch
from comoment.sources.tables.checks.watch import Watch
from comoment.sources.tables.formats.locate import open_source
from comoment.sources.tables.names import listing
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.rows import DataRows
from comoment.sources.tables.schema import SET_BY_ROLE, Column, Fitted, Schema
from comoment.sources.tables.source import Hint, Skipped, rows_at_a_time
from comoment.sources.tables.survey import Survey
from comoment.sources.tables.values.cells import as_text
from comoment.sources.tables.values.columns import is_plain, read_numbers
from comoment.sources.tables.values.levels import Levels
from comoment.sources.tables.values.numbers import looks_numeric

Result = TypeVar("Result")


def open_table(
    data: Any, options: ReadOptions | None = None, fitted: Fitted | None = None
) -> "Table":
    """Open a path, glob, Parquet folder, "-", "example:NAME", data frame or 2-D array."""
    options = options or ReadOptions()
    partitioned = is_dask(data) or options.scheduler is not None
    if fitted is not None and (partitioned or options.device is not None):
        raise InputError(
            "a saved model reads its table on this machine's CPU. Leave out --scheduler and "
            "--device, and give a Dask frame's partitions to it one by one."
        )
    if options.scheduler is not None:
        require_dask()
    elif options.device is not None:
        find_device(options.device)
    if not partitioned:
        return Table(data, options, fitted)
    from comoment.sources.tables.partitioned import PartitionedTable

    return PartitionedTable(data, options)


class Table:
    paths: list[Path]
    schema: Schema
    partitioned = False
    _first_row = 0

    def __init__(self, data: Any, options: ReadOptions, fitted: Fitted | None = None) -> None:
        source, self.paths = open_source(data, options, fitted.features if fitted else ())
        self.label, self.options, self._fitted = source.label, options, fitted
        self._rows = DataRows(source, options.skip_rows, keep_empty=fitted is not None)
        survey = Survey(self._rows)
        self.schema, self._positions, notices = (
            match(source, survey, options, fitted) if fitted else infer(source, survey, options)
        )
        self._notices = dict.fromkeys([*source.notices, *notices])
        self._block_rows = options.block_rows or rows_at_a_time(len(self.schema.columns))
        self._gaps = survey.gaps()
        self._like_codes = frozenset[int]() if fitted else survey.like_codes()
        known = fitted.levels.items() if fitted else ()
        self._levels = {name: Levels(name, self.schema.missing, own) for name, own in known}

    @property
    def n_rows(self) -> int | None:
        """None until the table has been read to its end."""
        return self._rows.n_rows

    @property
    def skipped(self) -> Skipped:
        return self._rows.skipped

    @property
    def notices(self) -> list[str]:
        """What was skipped or looks suspicious. Complete after one pass over the numbers."""
        return [*self._rows.notices(), *self._notices]

    @property
    def levels(self) -> dict[str, list[str]]:
        return {name: levels.labels for name, levels in self._levels.items()}

    def row_number(self, index: int) -> int:
        """What a message calls the row at this index of the blocks."""
        return self._rows.number(index)

    def reduce(
        self, work: Callable[["Table"], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        """Run `work` on each partition, and merge the results. This table is its only one."""
        return work(self)

    def blocks(
        self,
        numbers: Sequence[str] = (),
        categories: Sequence[str] = (),
        texts: Sequence[str] = (),
    ) -> Iterator[Block]:
        """One pass over the rows. Any column may be asked for in any form, whatever its role."""
        chosen = [
            [self.schema.index.find(name, self.label) for name in names]
            for names in (numbers, categories, texts)
        ]
        return resized(self._convert(*chosen), self._block_rows)

    def _convert(
        self, numbers: list[int], categories: list[int], texts: list[int]
    ) -> Iterator[Block]:
        names, missing = self.schema.names, self.schema.missing
        levels = [
            self._levels.setdefault(names[at], Levels(names[at], missing)) for at in categories
        ]
        hint = self._hint(numbers, {*categories, *texts}, verbatim=bool(texts))
        done, described = self._first_row, [self.schema.columns[at] for at in numbers]
        watch, naming = Watch(described), _naming(self.schema)
        for frame, progress, _ in self._rows.pieces(hint):
            everything = frame.get_columns()
            columns = [everything[position] for position in self._positions]
            values: Matrix = np.empty((frame.height, 0))
            if numbers:
                rows = self._numbers(described, [columns[at] for at in numbers], done)
                watch.add(rows._replace(labels=[columns[at] for at in naming]))
                values = rows.values
                if self._fitted is not None:  # At once, as predictions are written block by block.
                    watch.spellings.require_as_fitted(self._fitted.sizes, self.row_number)
            codes = np.empty((frame.height, len(categories)), dtype=np.int32, order="F")
            for i, at in enumerate(categories):
                codes[:, i] = levels[i].encode(columns[at])
                self._check_still_labels(at, levels[i].labels)
            cells = [as_text(columns[at]).alias(names[at]) for at in texts]
            yield Block(done, values, codes, cells, progress)
            done += frame.height
        self._conclude(watch, levels)

    def _numbers(self, described: list[Column], cells: list[pl.Series], start: int) -> Stretch:
        """Each cell must be a finite number or a gap."""
        values, words = read_numbers(described, cells, self.schema)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if words.any() or np.isinf(low).any() or np.isinf(high).any():
            row, at = divmod(int(np.argmax(words | np.isinf(values))), len(cells))
            raise stray_error(
                described[at],
                self.row_number(start + row),
                as_text(cells[at])[row].strip(),
                infinite=not words[row, at],
                whole_row=len(cells) > 1 and bool(np.isnan(values[row]).all()),
                decimal=self.schema.decimal,
            )
        texts = {at: own for at, own in enumerate(cells) if isinstance(own.dtype, pl.String)}
        return Stretch(start, values, low, high, texts, [])

    def _conclude(self, watch: Watch, levels: Sequence[Levels]) -> None:
        notices = list(watch.notices(self.row_number, refuse_totals=not self._fitted))
        notices += [notice for column in levels for notice in column.notices()]
        self._notices |= dict.fromkeys(notices)
        if self._fitted is None and (signs := watch.spellings.signs()):
            signed = (c._replace(sign=signs.get(c.name, c.sign)) for c in self.schema.columns)
            self.schema = replace(self.schema, columns=tuple(signed))

    def _hint(self, numbers: list[int], labels: set[int], *, verbatim: bool) -> Hint:
        columns = self.schema.columns
        plain = {at for at in numbers if is_plain(columns[at])}
        floats = frozenset(self._positions[at] for at in plain - labels) - self._like_codes
        return Hint(floats, self.schema.decimal, () if verbatim else self._gaps)

    def _check_still_labels(self, at: int, labels: list[str]) -> None:
        """Measurements can start as nothing but words, such as "pending" and "<0.5"."""
        column = self.schema.columns[at]
        if len(labels) > 200 and column.role == "category" and not (column.reason or self._fitted):
            words = list(islice(filterfalse(looks_numeric, labels), 6))
            if 0 < len(words) < 6:
                raise InputError(
                    f"column {column.name!r} has {listing(words)} among more than 200 different "
                    f'numbers. Pass --role "{column.name}=number" and --missing for each of those, '
                    f'or --role "{column.name}=category".'
                )


def _naming(schema: Schema) -> list[int]:
    """The columns in which a word such as "Total" would name its row."""
    columns = enumerate(schema.columns)
    return [at for at, c in columns if c.reads_as == "category" and c.reason != SET_BY_ROLE]
