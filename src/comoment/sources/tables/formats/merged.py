"""Cells merged down a column of an .xlsx sheet. fastexcel gives their value to the first alone."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

_RANGE = rb'mergeCell ref="([A-Z]{1,3})(\d{1,9}):[A-Z]{1,3}(\d{1,9})"'


def column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def merged_ranges(path: Path, sheet: str) -> Iterator[tuple[int, int, int]]:
    """The column, first line and last line of each range, all from 1."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as book:
        if "xl/workbook.xml" not in book.namelist():
            return
        sheets, links = (
            ElementTree.fromstring(book.read(f"xl/{name}"))
            for name in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        entry = next(s for s in sheets.iterfind(".//{*}sheet") if s.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
        xml = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    for letters, first, last in re.findall(_RANGE, xml):
        yield column_number(letters), int(first), int(last)


def fill_merged(body: pl.DataFrame, ranges: list[tuple[int, int, int]]) -> tuple[pl.DataFrame, int]:
    """The body with each range's value in all its rows, and how many gaps that filled.

    The ranges count from the body's corner, from 0.
    """
    sources: dict[int, np.ndarray] = {}
    for at, first, last in ranges:
        if 0 <= at < body.width and 0 <= first < last:
            if at not in sources:
                sources[at] = np.arange(body.height)
            sources[at][first : last + 1] = first
    filled = body.with_columns(body.to_series(at).gather(rows) for at, rows in sources.items())
    return filled, sum(body[:, at].null_count() - filled[:, at].null_count() for at in sources)
