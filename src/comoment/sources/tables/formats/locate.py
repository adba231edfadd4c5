"""From DATA to the files that it names, each opened by what its first bytes say that it is."""

import bz2
import functools
import glob
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import polars as pl

from comoment.errors import InputError
from comoment.sources.tables.formats.columnar import open_arrow_stream, open_npy, open_scan
from comoment.sources.tables.formats.delimited import open_delimited
from comoment.sources.tables.formats.frames import open_frame
from comoment.sources.tables.formats.text import TextFile
from comoment.sources.tables.formats.zipped import only_member, open_member
from comoment.sources.tables.names import NameIndex, listing, unique_names
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.source import Hint, Piece, Source

_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, rb"BZh\d1AY&": bz2, b"\xfd7zXZ": lzma}
# Files that people try, and that a complaint about quotes or encodings would not explain.
_UNREAD = {
    "JSON": (".json", ".jsonl", ".ndjson"),
    "a set of arrays": (".npz",),
    "a pickle": (".pkl", ".pickle"),
    "a statistics program's own file": (".dta", ".sav", ".sas7bdat", ".rds", ".rda", ".rdata"),
    "a database": (".sqlite", ".sqlite3", ".duckdb"),
}


def open_source(
    data: Any, options: ReadOptions, expected: Sequence[str]
) -> tuple[Source, list[Path]]:
    """The rows of DATA, and the user's files that they come from."""
    if isinstance(data, Source):
        return data, []
    if not isinstance(data, str | os.PathLike):
        return open_frame("the table", data), []
    label = os.fsdecode(data)
    try:
        if label == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("- reads standard input, and nothing is piped to it.")
            return _spool("standard input", sys.stdin.buffer, options, expected), []
        path = Path(os.path.expanduser(label))
        if path.is_fifo() or label == "/dev/stdin":
            with path.open("rb") as pipe:
                return _spool(label, pipe, options, expected), []
        paths = _paths(label, path)
        if len(paths) == 1 and not path.is_dir():
            return _open_file(label, paths[0], options, expected), paths
        folder = path if path.is_dir() else None
        sources = [_open_file(str(each), each, options, expected, folder) for each in paths]
        return _chain(label, sources), paths
    except OSError as error:
        raise InputError(f"cannot read {error.filename or label}: {error.strerror}.") from None


def file_opener(table: Source, data: Any, options: ReadOptions) -> Callable[[Path], Source]:
    """Opens one of DATA's files, with the table's order of columns, from any process's folder."""
    here, path = Path.cwd(), Path(os.path.expanduser(os.fsdecode(data)))
    folder = here / path if path.is_dir() else None
    header = replace(table, pieces=lambda _: iter(()))

    def open_part(file: Path) -> Source:
        try:
            own = _open_file(str(file), here / file, options, (), folder)
        except OSError as error:
            raise InputError(
                f"a worker cannot read {here / file}: {error.strerror}. Every worker needs the "
                "files at the same path."
            ) from None
        return _chain(own.label, [header, own])

    return open_part


def _paths(label: str, path: Path) -> list[Path]:
    if label.startswith("example:"):
        from comoment.datasets import example_path

        return [example_path(label.removeprefix("example:"))]
    if label and path.is_dir():
        found = [
            each
            for each in path.rglob("*")
            if each.suffix.lower() in (".parquet", ".pq")
            and not any(part.startswith((".", "_")) for part in each.relative_to(path).parts)
        ]
        absence = f'{label} is a folder with no Parquet files. Name a file, or "{label}/*.csv".'
    elif label and path.exists():
        return [path]
    else:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]
        absence = f"there is no file {label!r}." + (" Download it first." if "://" in label else "")
    if not (files := [each for each in found if each.is_file()]):
        raise InputError(absence)
    # part-2 comes before part-10.
    return sorted(files, key=lambda f: (re.sub(r"\d+", lambda n: n[0].zfill(20), str(f)), f))


def _open_file(
    label: str,
    path: Path,
    options: ReadOptions,
    expected: Sequence[str],
    folder: Path | None = None,
) -> Source:
    with path.open("rb") as file:
        magic = file.read(8)
    _refuse_unread(label, path)
    member = only_member(label, path) if magic.startswith(b"PK\x03\x04") else None
    if member is None and magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from comoment.sources.tables.formats.workbook import open_workbook

        return open_workbook(label, path, options, expected)
    if options.sheet is not None:
        raise InputError(f"--sheet: {label} is not a workbook, so it has no sheets.")
    if re.match(rb"PAR1[\x00-\x08\x0e-\x1f]|ARROW1\0", magic):
        parts = path.relative_to(folder).parent.parts if folder else ()
        pairs = (unquote(part).replace("__HIVE_DEFAULT_PARTITION__", "") for part in parts)
        constants = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
        scan = pl.scan_parquet if magic.startswith(b"PAR1") else pl.scan_ipc
        return open_scan(label, path, scan, constants)
    if magic.startswith(b"\xff\xff\xff\xff"):
        return open_arrow_stream(label, path)
    if magic.startswith(b"\x93NUMPY"):
        return open_npy(label, path)
    text = TextFile(label, path, options.encoding)
    if member is not None:
        _refuse_unread(label, Path(member))
        text = text._replace(opener=functools.partial(open_member, member))
    for start, packer in _PACKERS.items():
        if re.match(start, magic):
            text = text._replace(opener=packer.open)
    return open_delimited(text, options, expected)


def _refuse_unread(label: str, path: Path) -> None:
    for kind, suffixes in _UNREAD.items():
        if path.suffix.lower() in suffixes:
            raise InputError(f"{label} is {kind}. Save the table as CSV, Parquet, .xlsx or .npy.")


def _spool(label: str, pipe: IO[bytes], options: ReadOptions, expected: Sequence[str]) -> Source:
    """Copy a pipe to a temporary file, which lasts as long as the source does."""
    folder = tempfile.mkdtemp()
    try:
        with Path(folder, "input").open("wb") as file:
            shutil.copyfileobj(pipe, file)
        source = _open_file(label, Path(file.name), options, expected)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(source, shutil.rmtree, folder)
    return source


def _chain(label: str, sources: list[Source]) -> Source:
    """Files one after another, with their columns in the first one's order."""
    first = sources[0]
    orders = [_match_columns(first, source) for source in sources]

    def pieces(hint: Hint) -> Iterator[Piece]:
        for done, (source, order) in enumerate(zip(sources, orders, strict=True)):
            floats = frozenset(order[position] for position in hint.floats)
            for frame, progress, skipped in source.pieces(hint._replace(floats=floats)):
                columns = frame.get_columns()
                ordered = pl.DataFrame([columns[at].alias(str(i)) for i, at in enumerate(order)])
                yield Piece(ordered, (done + progress) / len(sources), skipped)

    notices = [f"{source.label}: {notice}" for source in sources for notice in source.notices]
    return replace(first, label=label, pieces=pieces, notices=notices)


def _match_columns(first: Source, other: Source) -> list[int]:
    names, other_names = unique_names(first.header), unique_names(other.header)
    index = NameIndex(other_names)
    found = {name: position for name in names if (position := index.get(name)) is not None}
    used = set(found.values())
    odd = [name for name in names if name not in found]
    odd += [name for position, name in enumerate(other_names) if position not in used]
    if odd or len(names) != len(other_names):
        raise InputError(
            f"{first.label} and {other.label} have different columns: {listing(odd)}. "
            "Name only files that are parts of one table."
        )
    return list(found.values())
