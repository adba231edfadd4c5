"""Several columns as one matrix of numbers, each read in the way that the schema describes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from comoment.shapes import Mask, Vector
from comoment.sources.tables.schema import CLOCK, TRUTH, Column, Schema
from comoment.sources.tables.values.cells import NUMBER_GAPS, as_text, is_among
from comoment.sources.tables.values.dates import parse_clock, parse_dates
from comoment.sources.tables.values.numbers import Parsed, parse_numbers, parse_truth


def is_plain(column: Column) -> bool:
    return column.reads_as != "date" and not column.unit


def read_numbers(columns: Sequence[Column], cells: list[pl.Series], schema: Schema) -> Parsed:
    odd = {at: cells[at] for at, column in enumerate(columns) if not is_plain(column)}
    plain = [pl.zeros(len(own), eager=True) if at in odd else own for at, own in enumerate(cells)]
    values, words = parsed = parse_numbers(plain, schema.decimal, schema.missing)
    for at, own in odd.items():
        values[:, at], words[:, at] = _read_odd(columns[at], own, schema)
    return parsed


def _read_odd(column: Column, cells: pl.Series, schema: Schema) -> tuple[Vector, Mask]:
    if column.reads_as == "date":
        return parse_dates(cells, column.date_order, schema.missing)
    if column.unit not in (CLOCK, TRUTH):
        if cells.dtype == pl.String:
            cells = cells.str.replace(rf"([0-9]) ?{pl.escape_regex(column.unit)}\s*$", "$1")
        values, words = parse_numbers([cells], schema.decimal, schema.missing)
        return values[:, 0], words[:, 0]
    cells = as_text(cells).str.strip_chars()
    values = parse_clock(cells) if column.unit == CLOCK else parse_truth(cells)
    gaps = is_among(cells, [*NUMBER_GAPS, *schema.missing])
    return np.where(gaps, np.nan, values), np.isnan(values) & ~gaps
