"""A file that is dropped on a page arrives in pieces, and is on disk only until it is read."""

import base64
import secrets
import tempfile
import threading
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from comoment.errors import InputError
from comoment.explorers.reading import read_table
from comoment.explorers.tables import Table

LARGEST_UPLOAD = 500_000_000
_MOST_KEPT = 4


class Upload:
    def __init__(self, name: str, size: int) -> None:
        if not 0 <= size <= LARGEST_UPLOAD:
            raise InputError(
                f"{name} is over {LARGEST_UPLOAD // 10**6} MB, the limit for a dropped file. "
                "Name it on the command line instead: comoment explore FILE."
            )
        self.size, self.received = size, 0
        self._folder = tempfile.TemporaryDirectory(prefix="comoment-")
        # A Windows path is split at slashes of both kinds.
        bare = "".join(filter(str.isprintable, PureWindowsPath(name).name)).strip(". ")
        self._path = Path(self._folder.name, bare.replace(":", "_")[-60:] or "table")

    def add(self, offset: int, encoded: str) -> None:
        try:
            piece = base64.b64decode(encoded, validate=True)
        except ValueError:
            raise InputError("part of the file was damaged on the way. Drop it again.") from None
        if offset != self.received or offset + len(piece) > self.size:
            raise InputError("part of the file was lost on the way. Drop it again.")
        with self._path.open("ab") as file:
            self.received += file.write(piece)

    def read(self) -> Table:
        """Messages and code name the file as its owner knows it."""
        name = self._path.name
        try:
            table = read_table(self._path)
        except InputError as error:
            message = str(error).replace(str(self._path), name)
            advice = " Options go on the command line: comoment explore FILE." * (" --" in message)
            raise InputError(message + advice) from None
        code = table.code.replace(repr(str(self._path)), repr(name))
        return replace(table, code=code, about=table.about.replace(str(self._path), name))

    def close(self) -> None:
        self._folder.cleanup()


class Shelf:
    """The user's tables: the one named at the start, and the last few that were dropped.

    A tab keeps the key of its own, to find it again on another page or after a lost connection.
    """

    def __init__(self, named: Table | None = None) -> None:
        self.named = named
        self._dropped: dict[str, Table] = {}
        self._lock = threading.Lock()

    def find(self, key: str) -> Table | None:
        return self._dropped.get(key, self.named)

    def keep(self, table: Table) -> str:
        key = secrets.token_urlsafe(12)
        with self._lock:
            self._dropped = dict([*self._dropped.items(), (key, table)][-_MOST_KEPT:])
        return key
