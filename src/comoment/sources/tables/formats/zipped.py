"""A text file alone in a zip archive, as sites offer their tables."""

import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from comoment.errors import InputError
from comoment.sources.tables.names import listing

_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_NOT_TEXT = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"  # Workbooks and Parquet.


def only_member(label: str, path: Path) -> str | None:
    """The name of the file in an archive. None for anything else, such as a workbook."""
    try:
        with zipfile.ZipFile(path) as archive:
            if _WORKBOOK_PARTS & set(archive.namelist()):
                return None
            files = [name for name in archive.namelist() if not name.endswith("/")]
            # macOS adds hidden files of its own.
            names = [name for name in files if not PurePosixPath(name).name.startswith(".")]
            if len(names) != 1:
                raise InputError(
                    f"{label} is a zip archive of {listing(names) or 'no files'}. "
                    "Unpack it, and name the table."
                )
            with archive.open(names[0]) as file:
                if file.read(5).startswith(_NOT_TEXT):
                    raise InputError(f"{label} holds {names[0]!r}. Unpack it first.")
            return names[0]
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return None
    except RuntimeError:  # A password, or a method of packing that Python lacks.
        raise InputError(f"{label} cannot be unpacked here. Unpack it first.") from None


def open_member(name: str, file: IO[bytes]) -> IO[bytes]:
    return zipfile.ZipFile(file).open(name)
