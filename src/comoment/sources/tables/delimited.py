"""CSV, TSV and aligned text, parsed by Polars a few megabytes at a time.

Polars takes only well-formed CSV, and fills short rows silently. So each chunk is checked, and one
that fails goes through the csv module, which either tidies it or names the line at fault.
"""

import bz2
import csv
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.sources.tables.header import ROWS_EXAMINED, Row, find_start
from comoment.sources.tables.limits import LONGEST_LINE
from comoment.sources.tables.names import counted
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.separator import close_up, find_separator, single_character
from comoment.sources.tables.source import Hint, Piece, Source, check_width

CHUNK = 2**23  # Characters.
_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}


def open_delimited(label: str, path: Path, options: ReadOptions, expected: Sequence[str]) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    skipped = (options.header_row or 1) - 1
    with _open_text(label, path, options.encoding) as text:
        text.skip(skipped)
        lines = text.first_lines()
        separator = options.separator
        if separator is None and lines and (said := re.fullmatch(r"sep=([^\w\"])\n", lines[0])):
            separator, lines[0] = said[1], "\n"  # Excel's way to name it.
        separator = separator or find_separator(lines)
        check_width(label, 1 + max((line.count(separator) for line in lines[-1:]), default=0) // 9)
        records = _records(label, chain(lines, text.lines()), separator, skipped, len(lines))
        rows = [row._replace(cells=[cell.strip() for cell in row.cells]) for row in records]
    start = find_start(label, [row for row in rows if any(row.cells)], options, expected)
    body = _Body(label, path, options.encoding, separator, start.header, start.lines_above)
    return Source(label, start.header, body.pieces, start.notices, separator, hand_made=True)


class _Text:
    """Decoded text with any line end turned into \\n, and no line longer than the limit."""

    def __init__(self, label: str, file: IO[bytes], stream: IO[str]) -> None:
        self._label, self._file, self._stream = label, file, stream

    @property
    def bytes_read(self) -> int:
        return self._file.tell()

    def line(self) -> str:
        line = self._stream.readline(LONGEST_LINE + 1)
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{self._label} has a line of more than {LONGEST_LINE:,} characters, the limit. "
                "A table has one row to a line."
            )
        return line

    def lines(self) -> Iterator[str]:
        return iter(self.line, "")

    def skip(self, n_lines: int) -> None:
        for _ in islice(self.lines(), n_lines):
            pass

    def first_lines(self) -> list[str]:
        lines: list[str] = []
        filled = long = size = 0
        for line in self.lines():
            if "\0" in line:
                raise InputError(
                    f"{self._label} is neither text nor a format that is read here. "
                    "If it is text, name its encoding, as in --encoding utf-16."
                )
            lines.append(line)
            filled, long, size = (
                filled + (len(line) > 1),
                long + (len(line) > 999),
                size + len(line),
            )
            if filled >= ROWS_EXAMINED or (long > 4 and size > 2**17) or len(lines) > 10**5:
                break
        return lines

    def chunk(self, size: int) -> str:
        return self._stream.read(size) + self.line()


@contextmanager
def _open_text(label: str, path: Path, encoding: str | None) -> Iterator[_Text]:
    with path.open("rb") as file:
        magic = file.peek(8)
        packer = next((p for start, p in _PACKERS.items() if magic.startswith(start)), None)
        codec = "utf-8-sig" if (encoding or "utf8").lower() in ("utf8", "utf-8") else encoding
        try:
            with io.TextIOWrapper(packer.open(file) if packer else file, codec) as stream:
                yield _Text(label, file, stream)
        except UnicodeError:
            raise InputError(
                f"{label} is not {encoding or 'UTF-8'} text. Name its encoding, as in "
                "--encoding cp1252 or --encoding utf-16, or save it as UTF-8."
            ) from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{label} is damaged or cut short: {error}.") from None


def _records(
    label: str, lines: Iterable[str], separator: str, lines_above: int, n_lines: int
) -> Iterator[Row]:
    """The rows that start in the first `n_lines` lines. The last of them may run on past those."""
    mark = single_character(separator)
    padding = re.compile(rf'" +(?={re.escape(mark)}|$)' if mark != " " else "(?!)")
    lines = iter(lines)
    closed = chain(
        io.StringIO(close_up("".join(islice(lines, n_lines)), separator)),
        (close_up(line, separator) for line in lines),
    )
    tidy = (padding.sub('"', line) if '" ' in line else line for line in closed)
    reader = csv.reader(tidy, delimiter=mark, skipinitialspace=True, strict=True)
    while (done := reader.line_num) < n_lines:
        try:
            cells = next(reader, [])
        except csv.Error:
            raise InputError(
                f"{label}, line {lines_above + done + 1:,}: a quote opens a cell and does not "
                'close at the end of one. Close it, and write "" for a quote inside a cell.'
            ) from None
        if reader.line_num == done:
            return
        yield Row(lines_above + done + 1, lines_above + reader.line_num, cells)


@dataclass(frozen=True)
class _Body:
    label: str
    path: Path
    encoding: str | None
    separator: str
    header: list[str]
    lines_above: int

    def pieces(self, hint: Hint) -> Iterator[Piece]:
        size, line = self.path.stat().st_size, self.lines_above
        # Polars pays for each column of each chunk, so a wide table takes larger chunks.
        largest = max(CHUNK, min(len(self.header) * CHUNK // 2**14, 4 * CHUNK))
        with _open_text(self.label, self.path, self.encoding) as text:
            text.skip(line)
            while chunk := text.chunk(largest):
                chunk = _complete(chunk, text)
                data = close_up(chunk, self.separator).encode(errors="replace")
                n_lines, blank = _count(data, "\n"), 0
                if len(self.header) > 1 and data.endswith(b"\n\n"):
                    data = data.rstrip(b"\n") + b"\n"
                    blank = n_lines - _count(data, "\n")
                frame = self._parse(data, hint)
                if frame is None:
                    data, n_lines, blank = self._tidy(chunk, text, line, n_lines)
                    frame = self._read(data, Hint())
                line += n_lines
                yield Piece(frame, text.bytes_read / max(size, 1), blank)

    def _parse(self, data: bytes, hint: Hint) -> pl.DataFrame | None:
        """The chunk's rows, or None unless it is certain that they are well formed."""
        mark = single_character(self.separator)
        quotes = b'"' in data
        if quotes and not _well_quoted(data, mark):
            return None
        if hint.decimal == "," and (b"." in data or mark == ","):
            hint = Hint()  # Polars would take the point of 1.234 for a decimal mark too.
        for attempt in dict.fromkeys([hint, Hint()]):
            try:
                frame = self._read(data, attempt)
            except pl.exceptions.PolarsError:
                continue
            if not frame.to_series(-1).has_nulls():  # A short row leaves its last cell empty.
                return frame
            marks = _count_outside_quotes(data, mark) if quotes else _count(data, mark)
            return frame if marks == frame.height * (frame.width - 1) else None
        return None

    def _read(self, data: bytes, hint: Hint) -> pl.DataFrame:
        mark, width = single_character(self.separator), len(self.header)
        number, text = pl.Float64(), pl.String()
        # Polars looks at the first line for the width, a byte-order mark and compression.
        return pl.read_csv(
            mark.join("0" * width).encode() + b"\n" + data,
            has_header=False,
            separator=mark,
            schema={str(i): number if i in hint.floats else text for i in range(width)},
            decimal_comma=hint.decimal == ",",
        ).slice(1)

    def _tidy(self, chunk: str, text: _Text, line: int, n_lines: int) -> tuple[bytes, int, int]:
        """The chunk as well-formed CSV, the lines that it took, and how many were blank."""
        width = len(self.header)
        named = max((i for i, name in enumerate(self.header, 1) if name), default=width)
        tidy, blank, end = io.StringIO(), 0, line + n_lines
        mark = single_character(self.separator)
        writer = csv.writer(tidy, delimiter=mark, lineterminator="\n")
        lines = chain(io.StringIO(chunk), text.lines())
        for first, last, cells in _records(self.label, lines, self.separator, line, n_lines):
            end = max(end, last)
            if len(cells) != width:
                if width > 1 and not "".join(cells).strip():
                    blank += 1
                    continue
                if 0 < len(cells) < named or "".join(cells[width:]).strip():
                    raise InputError(
                        f"{self.label}, line {first:,}: {counted(len(cells), 'cell')} where the "
                        f"table has {counted(named, 'column')}. Mend or remove the line, or pass "
                        "--separator or --header-row if the columns were misjudged."
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            writer.writerow(cells)
        return tidy.getvalue().encode(errors="replace"), end - line, blank


def _complete(chunk: str, text: _Text) -> str:
    """Read on to the end of a quoted cell, unless it looks as if the quote is a stray one."""
    more = []
    if '"' in chunk:
        quotes = chunk.count('"')
        while quotes % 2 and len(more) < 100 and (line := text.line()):
            more.append(line)
            quotes += line.count('"')
    chunk += "".join(more)
    return chunk if chunk.endswith("\n") else chunk + "\n"


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _well_quoted(data: bytes, mark: str) -> bool:
    """Whether quotes open only at the start of a cell and close only at its end."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(np.isin(neighbours, list(f'"\n{mark}'.encode())).all())


def _count_outside_quotes(data: bytes, mark: str) -> int:
    codes = np.frombuffer(data, np.uint8)
    inside = np.logical_xor.accumulate(codes == ord('"'))
    return int(np.count_nonzero((codes == ord(mark)) & ~inside))
