"""Files that a user names for results: checked before the work, and safe to open afterwards."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import polars as pl

from comoment.archive import Location
from comoment.errors import InputError

_FORMULA = r"^(?:\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^\s*[+-]?(?:[0-9][0-9.,]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?\s*$"
_NOT_CSV = (".parquet", ".pq", ".xlsx", ".xls", ".arrow", ".feather", ".npy", ".gz", ".json")


def check_outputs(outputs: Iterable[Location | None], inputs: Sequence[Location]) -> None:
    """Refuse an output that is an input or another output, or that has nowhere to go."""
    taken: set[str] = set()
    for path in (Path(output) for output in outputs if output is not None):
        if os.path.isdir(path):
            raise InputError(f"cannot write {path}: it is a folder. Name a file.")
        if not os.path.isdir(path.parent):
            raise InputError(f"cannot write {path}: there is no folder {path.parent}.")
        if os.path.isfile(path) and any(os.path.exists(i) and path.samefile(i) for i in inputs):
            raise InputError(
                f"{path} is an input, and writing it would lose it. Name another file."
            )
        if os.path.realpath(path) in taken:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        taken.add(os.path.realpath(path))


def require_csv_name(path: Location | None) -> None:
    if path is not None and Path(path).suffix.lower() in _NOT_CSV:
        raise InputError(f"{path} would be written as CSV. Give it a name that ends in .csv.")


def write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    cells = pl.col(pl.String)
    runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)
    for index, frame in enumerate(frames):
        safe = frame.with_columns(pl.when(runs).then("'" + cells).otherwise(cells).name.keep())
        safe = safe.rename(lambda name: f"'{name}" if re.match(_FORMULA, name) else name)
        file.write(safe.write_csv(include_header=index == 0).encode())
