"""The rows of a text file, parsed by Polars a few megabytes at a time.

Polars takes only well-formed CSV, and fills short rows silently. So each chunk is checked, and one
that fails goes through the csv module, which either tidies it or names the line at fault.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.sources.tables.formats.header import Row
from comoment.sources.tables.formats.records import (
    close_up,
    is_rule,
    may_hold_rule,
    quote_error,
    single_character,
    split_records,
)
from comoment.sources.tables.formats.separator import MARKS, is_row
from comoment.sources.tables.formats.text import TextFile
from comoment.sources.tables.source import Hint, Piece, Skipped
from comoment.sources.tables.values.numbers import looks_numeric

_CHUNKS_AHEAD, _CHUNKS_SURVEYED = 2, 3
_MANY_COLUMNS = 2000
_MOST_FOOTNOTES = 50  # More lines of one cell are data that has lost its separators.


class _Parsed(NamedTuple):
    frame: pl.DataFrame
    n_lines: int
    skipped: Skipped


@dataclass(frozen=True)
class Body:
    file: TextFile
    separator: str
    header: list[str]
    lines_above: int
    chunk_size: int
    ruled: bool  # A rule or a fence stands above the rows, so those among them are no rows either.

    @cached_property
    def _mark(self) -> str:
        return single_character(self.separator)

    @cached_property
    def _lead(self) -> bytes:
        """A row to put first: Polars looks there for the width, and for signs of compression."""
        return self._mark.join("0" * len(self.header)).encode() + b"\n"

    def pieces(self, hint: Hint) -> Iterator[Piece]:
        line, unfinished = self.lines_above, ""
        notes: list[Row] = []  # Lines of one cell, which are footnotes unless data follows them.
        for chunk, parsed, progress in self._chunks(hint):
            if parsed is None or unfinished or notes:
                text = unfinished + chunk[len(self._lead) :].decode()
                rows, unfinished = split_records(self.file.label, text, self.separator, line)
                parsed = self._tidy(rows, line, notes)
            line += parsed.n_lines
            yield Piece(parsed.frame, progress, parsed.skipped)
        if unfinished:
            raise quote_error(self.file.label, line + 1)

    def _chunks(self, hint: Hint) -> Iterator[tuple[bytes, _Parsed | None, float]]:
        """Later chunks are parsed while the caller works. The survey wants only the first."""
        waiting: deque[tuple[bytes, Future[_Parsed | None], float]] = deque()
        with self.file.open() as text, ThreadPoolExecutor(_CHUNKS_AHEAD) as pool:
            size = max(self.file.path.stat().st_size, 1)
            text.skip(self.lines_above)
            for _ in range(1 if hint.floats else _CHUNKS_SURVEYED):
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
        if self.ruled and may_hold_rule(data):
            return None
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
        if hint.gaps and not re.search(rb"[0-9]", data[data.rfind(b"\n", 0, -1) :]):
            hint = hint._replace(gaps=())  # A model drops a last row that is empty, but not of NAs.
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
            return _Parsed(frame, n_lines + blank, Skipped(blank))
        return None

    def _read(self, data: bytes, hint: Hint) -> pl.DataFrame:
        if len(self.header) > _MANY_COLUMNS and not hint.floats and b'"' not in data:
            return self._split(data)
        number, text = pl.Float64(), pl.String()
        return pl.read_csv(
            data,
            has_header=False,
            separator=self._mark,
            schema={str(i): number if i in hint.floats else text for i in range(len(self.header))},
            null_values=list(hint.gaps) or None,
            decimal_comma=hint.decimal == ",",
        ).slice(1)

    def _split(self, data: bytes) -> pl.DataFrame:
        """Polars' CSV reader takes a time that grows with the square of the columns of text."""
        lines, width = data.decode().split("\n")[:-1], len(self.header)
        cells = pl.Series(lines).str.split(self._mark).list.to_array(width).arr.explode()
        rows = cells.replace("", None).reshape((len(lines), width))[1:]
        return rows.arr.to_struct([str(at) for at in range(width)]).struct.unnest()

    def _tidy(self, rows: list[Row], lines_above: int, notes: list[Row]) -> _Parsed:
        """The rows without blank lines and footnotes, which are added to `notes`."""
        width, n_notes = len(self.header), len(notes)
        named = max((i for i, name in enumerate(self.header, 1) if name), default=width)
        tidy, blank = io.StringIO(), 0
        writer = csv.writer(tidy, delimiter=self._mark, lineterminator="\n")
        for row in rows:
            cells = row.cells
            if self.ruled and is_rule(" ".join(cells)):
                continue
            if notes and ("".join(cells[1:]).strip() or len(notes) >= _MOST_FOOTNOTES):
                raise self._width_error(notes[0], named)
            if len(cells) == width:
                writer.writerow(cells)
            elif width > 1 and not "".join(cells).strip():
                blank += 1
            elif len(cells) == 1 < named and not _is_data(cells[0], named):
                notes.append(row)
            elif 0 < len(cells) < named or "".join(cells[width:]).strip():
                raise self._width_error(row, named)
            else:
                writer.writerow(cells[:width] + [""] * (width - len(cells)))
        frame = self._read(self._lead + tidy.getvalue().encode(), Hint())
        skipped = Skipped(blank, tuple(note.cells[0] for note in notes[n_notes:]))
        return _Parsed(frame, rows[-1].last_line - lines_above if rows else 0, skipped)

    def _width_error(self, row: Row, width: int) -> InputError:
        return InputError(
            f"{self.file.label}, line {row.first_line:,}: {counted(len(row.cells), 'cell')} where "
            f"the table has {counted(width, 'column')}. Mend or remove the line, or pass "
            "--separator or --header-row if the columns were misjudged."
        )


def _is_data(line: str, width: int) -> bool:
    """A lone number, or a row with another separator, is no footnote."""
    return looks_numeric(line.strip()) or any(is_row(line, mark, width) for mark in MARKS)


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
