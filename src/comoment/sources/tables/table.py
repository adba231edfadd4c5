"""A table that knows its columns, and can be read as typed blocks any number of times."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, filterfalse, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.runtime.cluster import is_dask, require_dask
from comoment.runtime.devices import find_device
from comoment.shapes import Mask, Matrix
from comoment.sources.tables.binding import infer, match
from comoment.sources.tables.blocks import Block, resized
from comoment.sources.tables.checks.strays import stray_error
from comoment.sources.tables.checks.watch import Watch
from comoment.sources.tables.formats.locate import open_source
from comoment.sources.tables.names import listing
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.rows import DataRows
from comoment.sources.tables.schema import CLOCK, SET_BY_ROLE, TRUTH, Column, Schema
from comoment.sources.tables.source import Hint, rows_at_a_time
from comoment.sources.tables.survey import Survey
from comoment.sources.tables.values.cells import NUMBER_GAPS, as_text, is_among
from comoment.sources.tables.values.dates import parse_clock, parse_dates
from comoment.sources.tables.values.levels import Levels
from comoment.sources.tables.values.numbers import looks_numeric, parse_numbers, parse_truth

Result = TypeVar("Result")


def open_table(
    data: Any,
    options: ReadOptions | None = None,
    *,
    schema: Schema | None = None,
    features: Sequence[str] = (),
    levels: Mapping[str, Sequence[str]] | None = None,
) -> "Table":
    """Open a path, glob, Parquet folder, "-", "example:NAME", data frame or 2-D array.

    With a model's `schema`, that decides the roles, the `features` must be present, and the known
    `levels` of each category keep their codes.
    """
    options = options or ReadOptions()
    partitioned = is_dask(data) or options.scheduler is not None
    if schema is not None and (partitioned or options.device is not None):
        raise InputError(
            "a saved model reads its table on this machine's CPU. Leave out --scheduler and "
            "--device, and give a Dask frame's partitions to it one by one."
        )
    if options.scheduler is not None:
        require_dask()
    elif options.device is not None:
        find_device(options.device)
    if not partitioned:
        return Table(data, options, schema, features, levels or {})
    from comoment.sources.tables.partitioned import PartitionedTable

    return PartitionedTable(data, options)


class Table:
    paths: list[Path]
    schema: Schema
    partitioned = False
    _first_row = 0

    def __init__(
        self,
        data: Any,
        options: ReadOptions,
        stored: Schema | None,
        features: Sequence[str],
        levels: Mapping[str, Sequence[str]],
    ) -> None:
        source, self.paths = open_source(data, options, features)
        self.label, self.options = source.label, options
        self._rows = DataRows(source, options.skip_rows, keep_empty=stored is not None)
        survey = Survey(self._rows)
        self.schema, self._positions, notices = (
            match(source, survey, options, stored, features)
            if stored
            else infer(source, survey, options)
        )
        self._notices = dict.fromkeys([*source.notices, *notices])
        self._block_rows = options.block_rows or rows_at_a_time(len(self.schema.columns))
        self._for_model = stored is not None
        # A model keeps a last row of NAs and drops an empty one, so it must tell them apart.
        self._gaps = () if self._for_model else survey.gaps()
        self._like_codes = frozenset[int]() if self._for_model else survey.like_codes()
        self._levels = {
            name: Levels(name, self.schema.missing, known) for name, known in levels.items()
        }

    @property
    def n_rows(self) -> int | None:
        """None until the table has been read to its end."""
        return self._rows.n_rows

    @property
    def empty_rows(self) -> int:
        return self._rows.empty_rows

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
        done, described = self._first_row, self.schema.columns
        watch = Watch([described[at] for at in numbers], done)
        naming = [
            at
            for at, column in enumerate(described)
            if column.reads_as == "category" and column.reason != SET_BY_ROLE
        ]
        for frame, progress, _ in self._rows.pieces(hint):
            everything = frame.get_columns()
            columns = [everything[position] for position in self._positions]
            values, words = self._numbers(numbers, columns)
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            if words.any() or np.isinf(low).any() or np.isinf(high).any():
                raise self._first_stray(numbers, columns, values, words, done)
            watch.spellings.add([columns[at] for at in numbers], values, low, high, done)
            watch.add(values, low, high, frame, [columns[at] for at in naming])
            codes = np.empty((frame.height, len(categories)), dtype=np.int32, order="F")
            for i, at in enumerate(categories):
                codes[:, i] = levels[i].encode(columns[at])
                self._check_still_labels(at, levels[i].labels)
            cells = [as_text(columns[at]).alias(names[at]) for at in texts]
            yield Block(done, values, codes, cells, progress)
            done += frame.height
        self._conclude(watch, levels)

    def _conclude(self, watch: Watch, levels: Sequence[Levels]) -> None:
        notices = watch.notices(self.row_number, refuse_totals=not self._for_model)
        notices += [notice for column in levels for notice in column.notices()]
        self._notices |= dict.fromkeys(notices)

    def _hint(self, numbers: list[int], labels: set[int], *, verbatim: bool) -> Hint:
        columns = self.schema.columns
        plain = {at for at in numbers if columns[at].reads_as != "date" and not columns[at].unit}
        floats = frozenset(self._positions[at] for at in plain - labels) - self._like_codes
        return Hint(floats, self.schema.decimal, () if verbatim else self._gaps)

    def _check_still_labels(self, at: int, labels: list[str]) -> None:
        """Measurements can start as nothing but words, such as "pending" and "<0.5"."""
        column = self.schema.columns[at]
        if (
            len(labels) > 200
            and column.role == "category"
            and not (column.reason or self._for_model)
        ):
            words = list(islice(filterfalse(looks_numeric, labels), 6))
            if 0 < len(words) < 6:
                raise InputError(
                    f"column {column.name!r} has {listing(words)} among more than 200 different "
                    f'numbers. Pass --role "{column.name}=number" and --missing for each of those, '
                    f'or --role "{column.name}=category".'
                )

    def _numbers(self, chosen: list[int], columns: list[pl.Series]) -> tuple[Matrix, Mask]:
        schema = self.schema
        odd = np.array([_has_notation(schema.columns[at]) for at in chosen], dtype=bool)
        plain = [
            _without_unit(columns[at], schema.columns[at].unit) for at in compress(chosen, ~odd)
        ]
        if plain and not odd.any():
            return parse_numbers(plain, schema.decimal, schema.missing)
        values = np.empty((len(columns[0]), len(chosen)), order="F")
        words = np.zeros_like(values, dtype=bool)
        if plain:
            values[:, ~odd], words[:, ~odd] = parse_numbers(plain, schema.decimal, schema.missing)
        for i in np.flatnonzero(odd).tolist():
            column, cells = schema.columns[chosen[i]], columns[chosen[i]]
            if column.reads_as == "date":
                values[:, i], words[:, i] = parse_dates(cells, column.date_order, schema.missing)
            else:
                cells = as_text(cells).str.strip_chars()
                values[:, i] = parse_clock(cells) if column.unit == CLOCK else parse_truth(cells)
                gaps = is_among(cells, [*NUMBER_GAPS, *schema.missing])
                values[gaps, i], words[:, i] = np.nan, np.isnan(values[:, i]) & ~gaps
        return values, words

    def _first_stray(
        self, chosen: list[int], columns: list[pl.Series], values: Matrix, words: Mask, done: int
    ) -> InputError:
        row, i = map(int, np.unravel_index(np.argmax(words | np.isinf(values)), values.shape))
        return stray_error(
            self.schema.columns[chosen[i]],
            self.row_number(done + row),
            as_text(columns[chosen[i]])[row].strip(),
            infinite=not words[row, i],
            whole_row=len(chosen) > 1 and bool(np.isnan(values[row]).all()),
            decimal=self.schema.decimal,
        )


def _has_notation(column: Column) -> bool:
    return column.reads_as == "date" or column.unit in (CLOCK, TRUTH)


def _without_unit(column: pl.Series, unit: str) -> pl.Series:
    if unit and column.dtype == pl.String:
        return column.str.replace(rf"([0-9]) ?{pl.escape_regex(unit)}\s*$", "$1")
    return column
