"""Lines to cells by the csv module: slow, tolerant of padding, and exact about line numbers."""

import csv
import io
import re
from typing import NamedTuple

from comoment.errors import InputError
from comoment.sources.tables.formats.header import Row
from comoment.sources.tables.formats.separator import close_up, csv_rows, single_character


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


def quote_error(label: str, line: int) -> InputError:
    return InputError(
        f"{label}, line {line:,}: a quote opens a cell and does not close at the end of one. "
        'Close it, and write "" for a quote inside a cell.'
    )
