"""Excel and OpenDocument sheets."""

import functools
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import polars as pl

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.sources.tables.formats.header import ROWS_EXAMINED, Row, find_start
from comoment.sources.tables.formats.merged import column_number, fill_merged, merged_ranges
from comoment.sources.tables.limits import LARGEST_WORKBOOK, MOST_SHEET_CELLS
from comoment.sources.tables.names import fold, listing
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.source import Piece, Source

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    KeyError,
    ParseError,
    pl.exceptions.PanicException,
)


def open_workbook(label: str, path: Path, options: ReadOptions, expected: Sequence[str]) -> Source:
    import fastexcel

    try:
        _check_size(label, path)
        book = fastexcel.read_excel(path.read_bytes())
        sheet, notices = _choose_sheet(label, book, options.sheet)
        grid, margin = _cells(book, sheet)
        merged = list(merged_ranges(path, sheet))
    except (fastexcel.FastExcelError, *_DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{label} is not a workbook that can be read ({cause}). "
            "If it has a password, save it without."
        ) from None
    start = find_start(label, _first_rows(grid, options.header_row or 1), options, expected)
    top = start.lines_above + 1
    ranges = [(column - margin - 1, first - top, last - top) for column, first, last in merged]
    cells, n_filled = fill_merged(grid.slice(start.lines_above), ranges)
    body = pl.DataFrame([_typed(column) for column in cells])
    notices += start.notices
    if n_filled:
        notices.append(f"Merged cells give their value to {counted(n_filled, 'cell')} below them.")
    return Source(label, start.header, lambda _: iter([Piece(body, 1)]), notices, hand_made=True)


def _check_size(label: str, path: Path) -> None:
    def check(amount: int, limit: int, unit: str) -> None:
        if amount > limit:
            raise InputError(
                f"{label} unpacks to {amount:,} {unit}, and the limit is {limit:,}. Delete any "
                "stray cell far from the table, or save the sheet as CSV, which has no limit."
            )

    check(path.stat().st_size, LARGEST_WORKBOOK, "bytes")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as book:
            check(sum(member.file_size for member in book.infolist()), LARGEST_WORKBOOK, "bytes")
            for name in book.namelist():
                if name.startswith("xl/worksheets/"):
                    check(_span(book, name), MOST_SHEET_CELLS, "cells")


def _span(book: zipfile.ZipFile, name: str) -> int:
    """A bound on the rectangle that holds a sheet's values, all of which is given memory."""

    def area(cells: list[tuple[bytes, bytes]]) -> int:
        letters = max((column.rjust(3, b"@") for column, _ in cells), default=b"")
        return column_number(letters) * max((int(row) for _, row in cells), default=0)

    with book.open(name) as sheet:
        xml = sheet.read(4096)
        declared = area(re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', xml))
        if 0 < declared <= MOST_SHEET_CELLS:
            return declared
        # Formatting alone widens what is declared, so look for the cells that are not empty.
        return area(re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', xml + sheet.read()))


def _choose_sheet(label: str, book: Any, wanted: str | int | None) -> tuple[str, list[str]]:
    names: list[str] = book.sheet_names
    if wanted is not None:
        choices = {str(n): name for n, name in enumerate(names, 1)} | {fold(n): n for n in names}
        if fold(str(wanted)) not in choices:
            raise InputError(
                f"--sheet: {label} has no sheet {wanted!r}, only {listing(names, 20)}."
            )
        return choices[fold(str(wanted))], []
    if len(names) == 1:
        return names[0], []
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    sizes = {s.name: s.height * s.width for s in sheets if s.height and s.visible == "visible"}
    if not sizes:
        raise InputError(f"{label} is empty.")
    # A cover or a page of notes is much smaller than the data.
    chosen = next(name for name, size in sizes.items() if size >= max(sizes.values()) / 4)
    others = [name for name in sizes if name != chosen]
    notice = f"Read the sheet {chosen!r}, and not {listing(others)}. --sheet chooses another."
    return chosen, [notice] if others else []


def _cells(book: Any, sheet: str) -> tuple[pl.DataFrame, int]:
    """Every cell as text, and the number of empty columns left out before them."""

    @functools.cache
    def load(dtype: str) -> tuple[pl.DataFrame, int]:
        loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
        margin = min((column.absolute_index for column in loaded.selected_columns), default=0)
        return pl.DataFrame(loaded), margin

    (texts, margin), columns = load("string"), []
    for text, number in zip(texts, load("float")[0], strict=True):
        # fastexcel rounds the numbers that it writes, and writes times as dates from 1899 on.
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        cells = number.cast(pl.String).zip_with(rounded, text)
        years = text.str.extract(r"^(\d{4})-\d\d-\d\d \d\d:").cast(pl.Int32)
        if years.min() == 1899 or years.max() == 1900:
            times = _as_clock(load("duration")[0][text.name])
            cells = times.zip_with(times.is_not_null() & (years < 1910).fill_null(False), cells)
        columns.append(cells)
    return pl.DataFrame(columns), margin


def _as_clock(durations: pl.Series) -> pl.Series:
    """As a sheet shows them: 85:30:00."""
    size = durations.abs()
    rest = (size.dt.total_nanoseconds() % (3600 * 10**9)).cast(pl.Time).dt.to_string(":%M:%S%.f")
    sign = (durations != size).replace_strict({True: "-", False: ""}, default=None)
    return sign + size.dt.total_hours().cast(pl.String) + rest


def _first_rows(grid: pl.DataFrame, first: int) -> list[Row]:
    def rows() -> Iterator[Row]:
        for line, cells in enumerate(grid.slice(first - 1, 20 * ROWS_EXAMINED).iter_rows(), first):
            yield Row(line, line, [(cell or "").strip() for cell in cells])

    return [row for row in rows() if any(row.cells)][:ROWS_EXAMINED]


def _typed(column: pl.Series) -> pl.Series:
    """A column of numeric cells as numbers, which no decimal mark then applies to."""
    numbers = column.cast(pl.Float64, strict=False)
    codes = column.str.contains(r"^0[0-9]|^[0-9]{16}").any()
    return numbers if numbers.null_count() == column.null_count() and not codes else column
