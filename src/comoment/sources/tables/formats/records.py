"""Lines to cells by the csv module: slow, tolerant of padding, and exact about line numbers."""

import csv
import io
import re
from typing import Any, NamedTuple

import polars as pl

from comoment.errors import InputError
from comoment.sources.tables.formats.header import Row
from comoment.sources.tables.limits import LONGEST_LINE

SPACES = " "  # Any run of spaces and tabs.
WIDE_SPACES = "  "  # A tab or several spaces, so that a cell may hold "New York".
_RULE = re.compile(r"(?=[\s|+:=-]*?(?:---|===))[\s|+:=-]*|\s*(?:`{3,}|~{3,})\w*[\s,;]*")


class Records(NamedTuple):
    rows: list[Row]
    unfinished: str  # The last lines, if they end inside a quoted cell.


def split_records(label: str, text: str, separator: str, lines_above: int) -> Records:
    mark = single_character(separator)
    text = close_up(text, separator)
    if mark != " ":
        text = re.sub(rf'(?m)" +(?={re.escape(mark)}|$)', '"', text)
    lines = list(io.StringIO(text))
    reader = csv_rows(lines, mark, strict=True)
    rows, done = [], 0
    try:
        for cells in reader:
            rows.append(Row(lines_above + done + 1, lines_above + reader.line_num, cells))
            done = reader.line_num
    except csv.Error as error:
        if "end of data" not in str(error):
            raise quote_error(label, lines_above + done + 1) from None
    return Records(rows, "".join(lines[done:]))


def is_rule(line: str) -> bool:
    """Whether it is what Markdown and database shells draw around a table and between its rows."""
    return _RULE.fullmatch(line) is not None


def may_hold_rule(data: bytes) -> bool:
    return any(stroke in data for stroke in (b"---", b"===", b"```", b"~~~"))


def single_character(separator: str) -> str:
    return "\t" if separator == WIDE_SPACES else separator


def close_up(text: str, separator: str) -> str:
    """Rewrite aligned text with `single_character(separator)` between its cells."""
    if separator not in (SPACES, WIDE_SPACES):
        return text
    run = r"[ \t]+" if separator == SPACES else r"[ \t]{2,}"
    trimmed = pl.Series(text.split("\n")).str.strip_chars(" \t")
    return "\n".join(trimmed.str.replace_all(run, single_character(separator)).to_list())


def csv_rows(lines: list[str], mark: str, *, strict: bool) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    return csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=strict)


def quote_error(label: str, line: int) -> InputError:
    return InputError(
        f"{label}, line {line:,}: a quote opens a cell and does not close at the end of one. "
        'Close it, and write "" for a quote inside a cell.'
    )
