"""Cells as text, and which of them are gaps."""

from collections.abc import Sequence

import polars as pl

from comoment.errors import InputError
from comoment.shapes import Mask

# Gaps in any column.
GAPS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")
# Gaps among numbers and dates only: as a category, "None" or "-" is an answer like any other.
NUMBER_GAPS = (
    *GAPS,
    *("None", "none", "Null", "na", "N/a", "n.a.", "N.A.", "missing", "Missing"),
    *("-", "--", "–", "—", ".", ".."),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
_NO_CELLS = pl.Series(dtype=pl.String)


def has_text(column: pl.Series) -> bool:
    return not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object))


def as_text(column: pl.Series) -> pl.Series:
    """The column as a CSV file would spell it."""
    if isinstance(column.dtype, pl.String):
        return column
    if not has_text(column):
        raise InputError(
            f"column {column.name!r} holds {column.dtype} values, which are neither numbers nor "
            "text. Leave it out with --drop."
        )
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True).cast(pl.String)
    return column.cast(pl.String)


def end_to_end(columns: list[pl.Series]) -> pl.Series:
    """The columns' text in one series, so that one query serves any number of columns."""
    return pl.concat([as_text(column) for column in columns] or [_NO_CELLS], rechunk=True)


def is_among(column: pl.Series, marks: Sequence[str]) -> Mask:
    """Which cells are null, or one of the marks once their padding is gone."""
    return column.str.strip_chars().is_in(marks).fill_null(True).to_numpy()
