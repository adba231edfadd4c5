"""Numbers as people write them: decimal commas, thousands marks, currencies and percentages."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment.shapes import Mask, Matrix, Vector
from comoment.sources.tables.cells import NUMBER_GAPS, end_to_end

_CURRENCY = "[$€£¥₹]"
_SPACES = " \u00a0\u202f\u2009'’"  # Thousands marks that can be nothing else.
_LOOSE = (
    rf"[(+\-−]?{_CURRENCY}?\s?[+\-−]?[.,]?[0-9]+(?:[.,][0-9]*|[{_SPACES}][0-9]{{3}}){{0,8}}"
    rf"(?:[eE][+\-−]?[0-9]+)?\s?(?:%|{_CURRENCY})?[)\-]?"
)
_loose = re.compile(_LOOSE)


class Parsed(NamedTuple):
    values: Matrix  # NaN for gaps and for words.
    words: Mask  # Cells that are neither numbers nor gaps.


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in some convention, before the table's own is known."""
    return _loose.fullmatch(cell) is not None


def parse_numbers(columns: list[pl.Series], decimal: str | None, missing: Sequence[str]) -> Parsed:
    """Read columns of any type as a column-major matrix."""
    shape = (len(columns[0]), len(columns))
    stored = [column.dtype.is_numeric() for column in columns]
    words = np.zeros(shape, dtype=bool, order="F")
    if all(stored):
        values = _stored(columns)
    else:
        values, typed = np.empty(shape, order="F"), np.array(stored)
        if typed.any():
            values[:, typed] = _stored([c for c, s in zip(columns, stored, strict=True) if s])
        cells = end_to_end([c for c, s in zip(columns, stored, strict=True) if not s])
        for matrix, flat in zip((values, words), _parse(cells, decimal, missing), strict=True):
            matrix[:, ~typed] = flat.reshape(shape[0], -1, order="F")
    if missing:  # --missing -200 also means -200.0, however that is stored.
        marks = pl.Series(missing)
        for mark in _cast(marks.str.replace(",", ".") if decimal == "," else marks):
            values[values == mark] = np.nan
    return Parsed(values, words)


def find_decimal(cells: pl.Series) -> str | None:
    """The mark that most cells can only be using as a decimal mark. 1,234 shows neither."""
    cells = cells.filter(cells.str.contains(r"[0-9][.,][0-9]")).str.strip_chars()
    if not cells.str.contains(",", literal=True).any():
        return "." if (_numeric(cells, ".") & ~_numeric(cells, ",")).any() else None
    point, comma = _numeric(cells, "."), _numeric(cells, ",")
    lead = np.count_nonzero(point) - np.count_nonzero(comma)
    return "." if lead > 0 else "," if lead < 0 else None


def _numeric(cells: pl.Series, decimal: str) -> Mask:
    return ~np.isnan(_parse(cells, decimal, ())[0])


def _stored(columns: list[pl.Series]) -> Matrix:
    floats = [c if c.dtype == pl.Float64 else c.cast(pl.Float64) for c in columns]
    matrix = np.empty((len(columns[0]), len(columns)), order="F")
    for position, column in enumerate(floats):
        matrix[:, position] = column.to_numpy()
    return matrix


def _parse(cells: pl.Series, decimal: str | None, missing: Sequence[str]) -> tuple[Vector, Mask]:
    """Cast every cell, and spend regular expressions only on those that this leaves."""
    plain = cells
    if decimal == ",":  # A point cannot be a decimal mark here, so it must stop the cast.
        plain = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    values = _cast(plain)
    words = np.zeros(len(cells), dtype=bool)
    left = np.flatnonzero(np.isnan(values))
    if len(left):
        rest = cells.gather(left).str.strip_chars()
        filled = ~rest.is_in([*NUMBER_GAPS, *missing]).fill_null(True)
        left, rest = left[filled.to_numpy()], rest.filter(filled)
        words[left] = ~rest.str.contains("(?i)^[+-]?nan$").to_numpy()
        dressed = rest.str.contains(f"^(?:{_LOOSE}|(?i:[+-]?inf(?:inity)?))$")
        if dressed.any():
            left = left[dressed.to_numpy()]
            values[left] = _undress(rest.filter(dressed), decimal)
            words[left] = np.isnan(values[left])
    return values, words


def _undress(cells: pl.Series, decimal: str | None) -> Vector:
    marks = _SPACES + {".": ",", ",": ".", None: ""}[decimal]
    point = "," if decimal == "," else r"\."
    # Groups of two are the Indian lakh and crore.
    grouped = (
        rf"^[+-]?[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{2}})*(?:[{marks}][0-9]{{3}})+(?:{point}|$)"
    )
    if decimal == ",":
        grouped = grouped.replace(rf"(?:[{marks}][0-9]{{2}})*", "")
    cell = pl.col("cell")
    bare = (
        cell.str.replace_all(rf"\s?(?:{_CURRENCY}|%)\s?", "")
        .str.replace_all("−", "-", literal=True)
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-$1$2")  # Accountants' negatives.
    )
    frame = cells.to_frame("cell").select(bare, percent=cell.str.contains("%", literal=True))
    ungrouped = cell.str.replace_all(f"[{marks}]", "")
    frame = frame.with_columns(pl.when(cell.str.contains(grouped)).then(ungrouped).otherwise(cell))
    plain = frame["cell"]
    if decimal == ",":
        plain = plain.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return _cast(plain) / np.where(frame["percent"].to_numpy(), 100, 1)


def _cast(cells: pl.Series) -> Vector:
    return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
