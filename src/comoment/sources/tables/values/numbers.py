"""Numbers as people write them: decimal commas, thousands marks, currencies and percentages."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment.shapes import Mask, Matrix, Vector
from comoment.sources.tables.values.cells import NUMBER_GAPS, end_to_end

CURRENCY = "[$€£¥₹]"
_SPACES = " \u00a0\u202f\u2009'’"  # Thousands marks that can be nothing else.
_LOOSE = (
    rf"[(+\-−]?{CURRENCY}?\s?[+\-−]?[.,]?[0-9]+(?:[.,][0-9]*|[{_SPACES}][0-9]{{3}}){{0,8}}"
    rf"(?:[eE][+\-−]?[0-9]+)?\s?(?:%|{CURRENCY})?[)\-]?"
)
NUMBER_LIKE = f"^{_LOOSE}$"
_loose = re.compile(_LOOSE)
_with_unit = re.compile(r"([+\-−]?[0-9][0-9.,]* ?)([^\W\d_][\w/]{0,7}|°[CF]?)")
# Cells that are numbers only if P is the decimal mark and T the thousands mark.
_TELLING = (
    r"^[^0-9A-Za-z.,]*(?:0?P[0-9]+|[0-9]+P(?:[0-9]{1,2}|[0-9]{4,})|[0-9]{4,}P[0-9]+"
    rf"|[0-9]{{1,3}}(?:(?:T|[{_SPACES}])[0-9]{{2,3}})*(?:T|[{_SPACES}])[0-9]{{3}}P[0-9]+"
    r"|[0-9]{1,3}(?:T[0-9]{3}){2})(?:[eE][+-]?[0-9]+)?[^0-9.,]{0,9}$"
)


class Parsed(NamedTuple):
    values: Matrix  # NaN for gaps and for words.
    words: Mask  # Cells that are neither numbers nor gaps.


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in some convention, before the table's own is known."""
    return _loose.fullmatch(cell) is not None


def unit_of(cell: str) -> str | None:
    """The "kg" of "12.5 kg". A whole number joined to one letter, as in 12B, is a label."""
    match = _with_unit.fullmatch(cell)
    is_label = re.fullmatch("[0-9]+[A-Za-z]", cell)
    return match[2] if match and not is_label and not looks_numeric(cell) else None


def find_decimal(cells: pl.Series) -> str | None:
    """The mark that most cells can only be using as a decimal mark. 1,234 shows neither."""

    def votes(cells: pl.Series, point: str, thousands: str) -> int:
        pattern = _TELLING.replace("P", f"[{point}]").replace("T", f"[{thousands}]")
        return int(cells.str.contains(pattern).sum())

    if not cells.str.contains(",", literal=True).any():
        sample = cells.gather_every(1 + len(cells) // 997)
        if votes(sample, ".", ","):
            return "."
    lead = votes(cells, ".", ",") - votes(cells, ",", ".")
    return "." if lead > 0 else "," if lead < 0 else None


def parse_numbers(columns: list[pl.Series], decimal: str | None, missing: Sequence[str]) -> Parsed:
    """Read columns of any type as a column-major matrix."""
    shape = (len(columns[0]), len(columns))
    values, words = np.empty(shape, order="F"), np.zeros(shape, dtype=bool, order="F")
    texts = []
    for at, column in enumerate(columns):
        dtype = column.dtype
        if dtype.is_numeric():
            values[:, at] = (column.cast(pl.Float64) if dtype.is_decimal() else column).to_numpy()
        else:
            texts.append(at)
    if texts:
        parsed = _parse(end_to_end([columns[at] for at in texts]), decimal, missing)
        values[:, texts], words[:, texts] = (flat.reshape(len(texts), -1).T for flat in parsed)
    if missing:  # --missing=-200 also means -200.0, however that is stored.
        marks = pl.Series(missing)
        for mark in _cast(marks.str.replace(",", ".") if decimal == "," else marks, "."):
            values[values == mark] = np.nan
    return Parsed(values, words)


def parse_truth(cells: pl.Series) -> Vector:
    """1 for true or yes, 0 for false or no, and NaN for anything else."""
    meanings = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}
    return cells.str.to_lowercase().replace_strict(meanings, default=np.nan).to_numpy()


def _parse(cells: pl.Series, decimal: str | None, missing: Sequence[str]) -> tuple[Vector, Mask]:
    """Each step sees only the cells that the cheaper steps before it have left."""
    values = _cast(cells, decimal)
    left = np.flatnonzero(np.isnan(values))
    if len(left):
        rest = cells.gather(left).str.strip_chars()
        marked = rest.is_in([*NUMBER_GAPS, *missing]) | rest.str.contains("(?i)^[+-]?nan$")
        gaps = marked.fill_null(True).to_numpy()
        left, rest = left[~gaps], rest.filter(~gaps)
        values[left] = _cast(rest, decimal)
        unread = np.isnan(values[left])
        left, rest = left[unread], rest.filter(unread)
        if len(left) and (dressed := rest.str.contains(NUMBER_LIKE).to_numpy()).any():
            values[left[dressed]] = _undress(rest.filter(dressed), decimal)
    words = np.zeros(len(cells), dtype=bool)
    words[left] = np.isnan(values[left])
    return values, words


def _undress(cells: pl.Series, decimal: str | None) -> Vector:
    mark = "[" + _SPACES + {".": ",", ",": ".", None: ""}[decimal] + "]"
    lakhs = "" if decimal == "," else r"(?:,[0-9]{2})*"
    grouped = rf"^[+-]?[1-9][0-9]{{0,2}}{lakhs}(?:{mark}[0-9]{{3}})+(?:[{decimal or '.'}]|$)"
    bare = (
        cells.str.replace_all(rf"\s?(?:{CURRENCY}|%)\s?", "")
        .str.replace_all("−", "-", literal=True)
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-$1$2")  # Accountants' negatives.
    )
    plain = bare.str.replace_all(mark, "").zip_with(bare.str.contains(grouped), bare)
    percent = cells.str.contains("%", literal=True).to_numpy()
    return _cast(plain, decimal) / np.where(percent, 100, 1)


def _cast(cells: pl.Series, decimal: str | None) -> Vector:
    if decimal == ",":  # A point cannot be a decimal mark here, so it must stop the cast.
        cells = cells.str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
