"""Which character separates the cells of a text file."""

import re
from collections import Counter
from itertools import takewhile

from comoment.sources.tables.formats.records import (
    SPACES,
    WIDE_SPACES,
    close_up,
    csv_rows,
    single_character,
)
from comoment.sources.tables.values.numbers import looks_numeric

MARKS = "\t;,|"
_CHARACTERS_EXAMINED = 2**15


def find_separator(lines: list[str]) -> str:
    """The separator that gives most lines the same number of cells. Earlier ones win ties."""
    lines = _sample([line for line in lines if line.strip() and not line.startswith("# ")])
    agreement = {mark: _agreement(lines, mark) for mark in MARKS}
    best = max(agreement, key=agreement.__getitem__)
    if above := _separator_above(list(takewhile(lambda line: best not in line, lines))):
        return above
    if best == "," and _is_one_column_with_commas(lines):
        return ";"
    # Tabs between only some of the columns, with the others lined up by spaces.
    mixed = best == "\t" and all(re.search(r"[0-9.] {2,}-?[0-9]", line) for line in lines[1:])
    to_beat = 0 if mixed else agreement[best]
    if to_beat < len(lines):
        for spaces in (SPACES, WIDE_SPACES):
            if _is_aligned(lines, spaces) and (score := _agreement(lines, spaces)) > to_beat:
                best, to_beat = spaces, score
    return best if to_beat else ","


def is_row(line: str, mark: str, width: int) -> bool:
    cells = line.split(mark)
    return len(cells) == width and any(looks_numeric(cell.strip()) for cell in cells)


def _separator_above(titles: list[str]) -> str | None:
    """Where two files were joined, the shorter first one must not pass for titles."""
    for mark in MARKS if len(titles) > 2 else ():
        width = titles[0].count(mark) + 1
        if width > 2 and all(is_row(line, mark, width) for line in titles[1:]):
            return mark
    return None


def _sample(lines: list[str]) -> list[str]:
    """Fewer lines when they are long."""
    longest = max(map(len, lines), default=1)
    titles = sum(len(line) < longest / 9 for line in lines)
    return lines[: max(_CHARACTERS_EXAMINED // longest, 3 + titles)]


def _split(lines: list[str], separator: str) -> list[list[str]]:
    closed = close_up("".join(lines), separator).split("\n")
    rows = csv_rows(closed, single_character(separator), strict=False)
    return [row for row in rows if row]


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines have the usual number of cells, if that is more than one."""
    if separator.strip(" ") and not any(separator in line for line in lines):
        return 0
    widths = [len(row) for row in _split(lines, separator)]
    if not widths or (widths[0] == 1 and widths.count(1) > len(widths) / 2):
        return 0
    usual = max(Counter(width for width in widths if width > 1).values())
    return usual + len(lines) - len(widths)  # Lines inside quoted cells agree too.


def _is_aligned(lines: list[str], spaces: str) -> bool:
    """Spaces also occur inside cells, so they separate only if they set numbers apart."""
    rows = _split(lines, spaces)
    cells = [cell for row in rows[len(rows) // 2 :] for cell in row[:40]]
    if any(cell.endswith((",", ";", "|")) for cell in cells):
        return False
    return any(map(looks_numeric, cells)) and not _is_one_column_with_commas(lines)


def _is_one_column_with_commas(lines: list[str]) -> bool:
    """One name above cells such as 1,5 or 1 500."""
    if len(lines) < 2 or "," in lines[0] or looks_numeric(lines[0].strip()):
        return False
    several_names = len(lines[0].split()) > 1 and any(" " in line.strip() for line in lines[1:])
    return not several_names and all(
        looks_numeric(line.strip()) and not re.search(r"\..*[,.]|,.*,", line) for line in lines[1:]
    )
