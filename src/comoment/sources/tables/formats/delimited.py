"""CSV, TSV and aligned text, parsed by Polars a few megabytes at a time.

Polars takes only well-formed CSV, and fills short rows silently. So each chunk is checked, and one
that fails goes through the csv module, which either tidies it or names the line at fault.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.sources.tables.formats.header import ROWS_EXAMINED, Row, find_start
from comoment.sources.tables.formats.records import quote_error, split_records
from comoment.sources.tables.formats.separator import close_up, find_separator, single_character
from comoment.sources.tables.formats.text import Text, open_text
from comoment.sources.tables.limits import MOST_COLUMNS
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.source import Hint, Piece, Source, check_width, rows_at_a_time
from comoment.sources.tables.values.numbers import looks_numeric

LARGEST_CHUNK = 2**22  # Characters, unless the table is very wide.
_CHUNKS_AHEAD = 2


def open_delimited(label: str, path: Path, options: ReadOptions, expected: Sequence[str]) -> Source:
    skipped = (options.header_row or 1) - 1
    with open_text(label, path, options.encoding) as text:
        text.skip(skipped)
        lines = _first_lines(label, text)
    separator = options.separator
    if lines and (said := re.fullmatch(r"sep=([,;|\t])\n", lines[0])):  # Excel's way to name it.
        separator, lines[0] = separator or said[1], "\n"
    if lines and len(lines[0]) > MOST_COLUMNS:
        check_width(label, 1 + max(map(lines[0].count, separator or ",;|\t")))
    separator = separator or find_separator(lines)
    records, unfinished = split_records(label, "".join(lines), separator, skipped)
    rows = [row._replace(cells=list(map(str.strip, row.cells))) for row in records]
    rows = [row for row in rows if any(row.cells)]
    if unfinished and not rows:
        raise quote_error(label, skipped + len(records) + 1)
    header, lines_above, notices = find_start(label, rows, options, expected)
    # Polars pays for each column of each chunk, so a wide table takes larger chunks.
    largest = LARGEST_CHUNK * min(1 + len(header) // 2**11, 8)
    size = min(rows_at_a_time(len(header)) * max(map(len, lines[-3:])), largest)
    body = _Body(label, path, options.encoding, separator, header, lines_above, size)
    return Source(label, header, body.pieces, notices, separator, hand_made=True)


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


class _Parsed(NamedTuple):
    frame: pl.DataFrame
    n_lines: int
    blank_lines: int
    note: Row | None = None  # A line of one cell, which is a footnote unless data follows it.


@dataclass(frozen=True)
class _Body:
    label: str
    path: Path
    encoding: str | None
    separator: str
    header: list[str]
    lines_above: int
    chunk_size: int

    @cached_property
    def _mark(self) -> str:
        return single_character(self.separator)

    @cached_property
    def _lead(self) -> bytes:
        """A row to put first: Polars looks there for the width, and for signs of compression."""
        return self._mark.join("0" * len(self.header)).encode() + b"\n"

    def pieces(self, hint: Hint) -> Iterator[Piece]:
        line, unfinished, note = self.lines_above, "", None
        for chunk, parsed, progress in self._chunks(hint):
            if parsed is None or unfinished or note:
                text = unfinished + chunk[len(self._lead) :].decode()
                rows, unfinished = split_records(self.label, text, self.separator, line)
                parsed = self._tidy(rows, line, note)
                note = parsed.note
            line += parsed.n_lines
            yield Piece(parsed.frame, progress, parsed.blank_lines)
        if unfinished:
            raise quote_error(self.label, line + 1)

    def _chunks(self, hint: Hint) -> Iterator[tuple[bytes, _Parsed | None, float]]:
        """Later chunks are parsed while the caller works. The first may be all that it wants."""
        waiting: deque[tuple[bytes, Future[_Parsed | None], float]] = deque()
        with (
            open_text(self.label, self.path, self.encoding) as text,
            ThreadPoolExecutor(_CHUNKS_AHEAD) as pool,
        ):
            size = max(self.path.stat().st_size, 1)
            text.skip(self.lines_above)
            if chunk := text.chunk(self.chunk_size, self._lead):
                yield chunk, self._parse(chunk, hint), text.bytes_read / size
            while (chunk := text.chunk(self.chunk_size, self._lead)) or waiting:
                if chunk:
                    job = pool.submit(self._parse, chunk, hint)
                    waiting.append((chunk, job, text.bytes_read / size))
                if len(waiting) > _CHUNKS_AHEAD or not chunk:
                    oldest, job, progress = waiting.popleft()
                    yield oldest, job.result(), progress

    def _parse(self, data: bytes, hint: Hint) -> _Parsed | None:
        """The chunk's rows, or None unless it is certain that they are well formed."""
        if self.separator.isspace() and self.separator != "\t":
            body = close_up(data[len(self._lead) :].decode(), self.separator)
            data = self._lead + body.encode()
        quotes, blank = b'"' in data, 0
        if quotes and not _well_quoted(data, self._mark):
            return None
        if len(self.header) > 1 and data.endswith(b"\n\n"):
            trimmed = data.rstrip(b"\n") + b"\n"
            data, blank = trimmed, len(data) - len(trimmed)
        if hint.decimal == "," and (b"." in data or self._mark == ","):
            hint = Hint()  # Polars would take the point of 1.234 for a decimal mark too.
        for attempt in dict.fromkeys([hint, Hint()]):
            try:
                frame = self._read(data, attempt)
            except pl.exceptions.PolarsError:
                continue
            if frame.to_series(-1).has_nulls():  # As a short row would leave it.
                marks = _count_unquoted(data, self._mark) if quotes else _count(data, self._mark)
                if marks != (frame.height + 1) * (frame.width - 1):
                    return None
            n_lines = _count(data, "\n") - 1 if quotes else frame.height
            return _Parsed(frame, n_lines + blank, blank)
        return None

    def _read(self, data: bytes, hint: Hint) -> pl.DataFrame:
        number, text = pl.Float64(), pl.String()
        return pl.read_csv(
            data,
            has_header=False,
            separator=self._mark,
            schema={str(i): number if i in hint.floats else text for i in range(len(self.header))},
            null_values=list(hint.gaps) or None,
            decimal_comma=hint.decimal == ",",
        ).slice(1)

    def _tidy(self, rows: list[Row], lines_above: int, note: Row | None) -> _Parsed:
        width = len(self.header)
        named = max((i for i, name in enumerate(self.header, 1) if name), default=width)
        tidy, blank = io.StringIO(), 0
        writer = csv.writer(tidy, delimiter=self._mark, lineterminator="\n")
        for row in rows:
            cells = row.cells
            if note and "".join(cells[1:]).strip():
                raise self._width_error(note, named)
            if len(cells) != width:
                if width > 1 and not "".join(cells).strip():
                    blank += 1
                    continue
                if len(cells) == 1 < named and not looks_numeric(cells[0].strip()):
                    note = note or row
                elif 0 < len(cells) < named or "".join(cells[width:]).strip():
                    raise self._width_error(row, named)
                cells = cells[:width] + [""] * (width - len(cells))
            writer.writerow(cells)
        frame = self._read(self._lead + tidy.getvalue().encode(), Hint())
        return _Parsed(frame, rows[-1].last_line - lines_above if rows else 0, blank, note)

    def _width_error(self, row: Row, width: int) -> InputError:
        return InputError(
            f"{self.label}, line {row.first_line:,}: {counted(len(row.cells), 'cell')} where the "
            f"table has {counted(width, 'column')}. Mend or remove the line, or pass "
            "--separator or --header-row if the columns were misjudged."
        )


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _count_unquoted(data: bytes, character: str) -> int:
    codes = np.frombuffer(data, np.uint8)
    inside = np.logical_xor.accumulate(codes == ord('"'))
    return int(np.count_nonzero((codes == ord(character)) & ~inside))


def _well_quoted(data: bytes, mark: str) -> bool:
    """Whether quotes open only at the start of a cell and close only at its end."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(np.isin(neighbours, list(f'"\n{mark}'.encode())).all())
