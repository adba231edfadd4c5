"""Where the table starts among the first rows of a file or sheet, and whether it has names."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.sources.tables.names import fold, quoted
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.values.cells import NUMBER_GAPS
from comoment.sources.tables.values.dates import date_format
from comoment.sources.tables.values.numbers import looks_numeric

ROWS_EXAMINED = 60
_COLUMNS_EXAMINED = 40


class Row(NamedTuple):
    first_line: int  # Both count from 1. They differ when a quoted cell spans lines.
    last_line: int
    cells: list[str]


class Start(NamedTuple):
    header: list[str]
    lines_above: int  # The lines before the first data row.
    notices: list[str]


def find_start(label: str, rows: list[Row], options: ReadOptions, expected: Sequence[str]) -> Start:
    """`rows` are the first that are not empty. `expected` are names that a model looks for."""
    if options.header_row is not None and (not rows or rows[0].first_line != options.header_row):
        raise InputError(f"--header-row: line {options.header_row:,} of {label} is empty.")
    if not rows:
        raise InputError(f"{label} is empty.")
    kinds = [[_kind(cell, options) for cell in row.cells[:_COLUMNS_EXAMINED]] for row in rows]
    top = 0 if options.header_row else _count_titles(rows, kinds)
    first, notices = rows[top], []
    if top:
        title = quoted(next(filter(None, rows[0].cells)))
        notices.append(
            f"Skipped {counted(top, 'line')} above the table, from {title}. "
            "If the names are there, pass --header-row."
        )
    width = _usual_width(rows[top + 1 :] or [first])
    if not options.no_header and (
        options.header_row
        or _has_names(first, expected)
        or _is_header(label, rows[top:], kinds[top:])
    ):
        return Start(_widen(first.cells, rows[top + 1 :], width), first.last_line, notices)
    if not options.no_header:
        notices.append(
            f"Line {first.first_line:,} looks like data, so the columns are named column_1, "
            f"column_2, … If it holds names, pass --header-row {first.first_line}."
        )
    return Start([""] * len(first.cells), first.first_line - 1, notices)


def _kind(cell: str, options: ReadOptions) -> str:
    if not cell:
        return "empty"
    if cell in NUMBER_GAPS or cell in options.missing:
        return "gap"
    is_value = looks_numeric(cell) or date_format(cell, "dmy") or cell.lower() in ("inf", "-inf")
    return "value" if is_value else "word"


def _count_titles(rows: list[Row], kinds: list[list[str]]) -> int:
    """Titles are sparser than the header, which is the first full row of words above values."""
    filled = [len(row) - row.count("empty") for row in kinds]
    usual, width = sorted(filled)[len(rows) // 2], _usual_width(rows)
    for top, row in enumerate(kinds[:-1]):
        full = filled[top] >= max(usual - 1, 2) and set(row) <= {"word", "empty"}
        if full and "value" in kinds[top + 1]:
            remarks = [any(r.cells[width:]) or r.cells[0].startswith("# ") for r in rows[:top]]
            if all(remarks[i] or filled[i] < filled[top] for i in range(top)) and top:
                return top
            break
    margin = min(next(i for i, k in enumerate([*row, ""]) if k != "empty") for row in kinds)
    for top, row in enumerate(kinds):
        # Of two columns, the first may be unnamed, so a lone word is a title only on the left.
        lone = filled[top] == 1 and "word" in row and (usual > 2 or row[margin] == "word")
        if not lone or max(filled[top:]) < 2 or usual < 2:
            return top
    return 0


def _usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def _has_names(row: Row, expected: Sequence[str]) -> bool:
    return bool(expected) and {fold(name) for name in expected} <= set(map(fold, row.cells))


def _is_header(label: str, rows: list[Row], kinds: list[list[str]]) -> bool:
    """Judge the first row by what it has above the columns that hold numbers or dates."""
    first, body = kinds[0], kinds[1:] or kinds
    columns = [[row[i] for row in body if i < len(row)] for i in range(len(first))]
    numeric = [i for i, cells in enumerate(columns) if cells.count("value") > cells.count("word")]
    values = [i for i in numeric if first[i] == "value"]
    words = [i for i in numeric if first[i] == "word"]
    if not values:
        return "word" in first
    if len(words) >= len(values) or _is_scale(rows, values):
        return True
    if words:
        line, word = rows[0].first_line, quoted(rows[0].cells[words[0]])
        raise InputError(
            f"{label}, line {line:,}: {word} stands among numbers, so the line could be names or "
            f"data. Pass --header-row {line} or --no-header."
        )
    return False


def _is_scale(rows: list[Row], columns: list[int]) -> bool:
    """Whether numbers name the columns: years, wavelengths, dates, or the 0, 1, 2 of pandas."""

    def scale(row: Row) -> bool:
        cells = [row.cells[i] for i in columns if i < len(row.cells)]
        if all(date_format(cell, "dmy") for cell in cells):
            return len(cells) > 1
        try:
            numbers = [float(cell.replace(",", ".")) for cell in cells]
        except ValueError:
            return False
        steps = [b - a for a, b in pairwise(numbers)]
        ordered = bool(steps) and (min(steps) > 0 or max(steps) < 0)
        years = all(cell.isdigit() and 1900 <= int(cell) <= 2100 for cell in cells)
        counts = cells == [str(i) for i in range(len(cells))]
        even = ordered and max(map(abs, steps)) <= 1.2 * min(map(abs, steps))
        return ordered and (years or counts or (even and len(cells) >= 8))

    return len(rows) > 1 and scale(rows[0]) and not any(map(scale, rows[1:4]))


def _widen(names: list[str], body: list[Row], width: int) -> list[str]:
    """Give a blank name to what the rows have and the header lacks."""
    if names[0] == "#" and len(names) == width + 1:  # As numpy.savetxt writes a header.
        return names[1:]
    if width <= len(names):
        return names
    if not any(any(row.cells[len(names) :]) for row in body):
        return names + [""] * (width - len(names))
    # R and pandas write each row's name first, and no name for that column.
    firsts = [row.cells[0] for row in body]
    counts = firsts in ([str(i + start) for i in range(len(body))] for start in (0, 1))
    labels = len(set(firsts)) == len(body) and not any(map(looks_numeric, firsts))
    regular = len(body) > 2 and all(len(row.cells) == len(names) + 1 for row in body)
    return ["", *names] if regular and (counts or labels) else names
