"""A text file's lines, decoded, with any line end turned into \\n."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from comoment.errors import InputError
from comoment.sources.tables.limits import LONGEST_LINE

_STEP = 2**17  # Decoding is five times faster in steps that stay in the processor's cache.


class TextFile(NamedTuple):
    label: str
    path: Path
    encoding: str | None
    opener: Callable[[IO[bytes]], Any] = lambda file: file  # Such as gzip.open.

    @contextmanager
    def open(self) -> Iterator["Text"]:
        codec = self.encoding or "utf-8-sig"
        try:
            with self.path.open("rb") as file, io.TextIOWrapper(self.opener(file), codec) as stream:
                yield Text(self.label, file, stream)
        except UnicodeError:
            raise InputError(
                f"{self.label} is not {self.encoding or 'UTF-8'} text. Name its encoding, as in "
                "--encoding cp1252 or --encoding utf-16, or save it as UTF-8."
            ) from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise InputError(f"{self.label} is damaged or cut short: {error}.") from None


class Text:
    def __init__(self, label: str, file: IO[bytes], stream: IO[str]) -> None:
        self._label, self._file, self._stream = label, file, stream

    @property
    def bytes_read(self) -> int:
        return self._file.tell()

    def lines(self) -> Iterator[str]:
        return iter(self._line, "")

    def skip(self, n_lines: int) -> None:
        for _ in islice(self.lines(), n_lines):
            pass

    def chunk(self, size: int, prefix: bytes) -> bytes | None:
        """The prefix, then whole lines of about `size` characters, as UTF-8. None at the end."""
        steps = (self._stream.read(min(_STEP, size - done)) for done in range(0, size, _STEP))
        parts = [step.encode() for step in steps if step]
        if not parts:
            return None
        parts.append(self._line().encode())
        # Read on to the end of a quoted cell, but not far: the quote may be a stray one.
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        for _ in range(100):
            if quotes % 2:
                parts.append(self._line().encode())
                quotes += parts[-1].count(b'"')
        ended = next(filter(None, reversed(parts))).endswith(b"\n")
        return b"".join([prefix, *parts, b"" if ended else b"\n"])

    def _line(self) -> str:
        line = self._stream.readline(LONGEST_LINE + 1)
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{self._label} has a line of more than {LONGEST_LINE:,} characters, the limit. "
                "A table has one row to a line."
            )
        return line
