"""CSV, TSV and aligned text: the separator and the header, found from the first lines."""

import re
from collections.abc import Sequence

from comoment.errors import InputError
from comoment.sources.tables.formats.chunks import Body
from comoment.sources.tables.formats.header import ROWS_EXAMINED, find_start
from comoment.sources.tables.formats.records import is_rule, quote_error, split_records
from comoment.sources.tables.formats.separator import MARKS, find_separator
from comoment.sources.tables.formats.text import Text, TextFile
from comoment.sources.tables.limits import MOST_COLUMNS
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.source import Source, check_width, rows_at_a_time

LARGEST_CHUNK = 2**22  # Characters, unless the table is very wide.


def open_delimited(file: TextFile, options: ReadOptions, expected: Sequence[str]) -> Source:
    label, skipped = file.label, (options.header_row or 1) - 1
    with file.open() as text:
        text.skip(skipped)
        lines = _first_lines(label, text)
    rules = {at for at, line in enumerate(lines) if is_rule(line)}
    lines = ["\n" if at in rules else line for at, line in enumerate(lines)]
    separator = _separator(label, lines, options.separator)
    records, unfinished = split_records(label, "".join(lines), separator, skipped)
    rows = [row._replace(cells=list(map(str.strip, row.cells))) for row in records]
    rows = [row for row in rows if any(row.cells)]
    if unfinished and not rows:
        raise quote_error(label, skipped + len(records) + 1)
    header, lines_above, notices = find_start(label, rows, options, expected)
    lines_above += lines_above - skipped in rules
    # Polars pays for each column of each chunk, so a wide table takes larger chunks.
    largest = LARGEST_CHUNK * min(1 + len(header) // 2**11, 8)
    size = min(rows_at_a_time(len(header)) * max(map(len, lines[-3:])), largest)
    ruled = any(at < lines_above - skipped for at in rules)
    body = Body(file, separator, header, lines_above, size, ruled)
    return Source(label, header, body.pieces, notices, separator, hand_made=True)


def _separator(label: str, lines: list[str], given: str | None) -> str:
    """Excel may name it in a first line, which is then blanked."""
    if lines and (said := re.fullmatch(r"sep=([,;|\t])\n", lines[0])):
        given, lines[0] = given or said[1], "\n"
    if lines and len(lines[0]) > MOST_COLUMNS:
        check_width(label, 1 + max(map(lines[0].count, given or MARKS)))
    return given or find_separator(lines)


def _first_lines(label: str, text: Text) -> list[str]:
    lines: list[str] = []
    filled = long = size = 0
    for line in text.lines():
        if "\0" in line:
            raise InputError(
                f"{label} is neither text nor a format that is read here. "
                "If it is text, name its encoding, as in --encoding utf-16."
            )
        lines.append(line)
        filled += not line.isspace()
        long += len(line) > 1000
        size += len(line)
        if filled >= ROWS_EXAMINED or (long > 4 and size > 2**17) or len(lines) > 10**5:
            break
    return lines
