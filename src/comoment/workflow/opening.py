"""From what a caller passes to an open table and the analysis's own options."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from comoment.errors import InputError
from comoment.sources.tables import ReadOptions, Table, open_table


def opened(data: Any, reading: Mapping[str, Any]) -> Table:
    """`data` as a table. The command line opens it first, to check its outputs against it."""
    return data if isinstance(data, Table) else open_table(data, read_options(reading))


def read_options(reading: Mapping[str, Any]) -> ReadOptions:
    if unknown := reading.keys() - ReadOptions.__annotations__.keys():
        raise InputError(f"there is no option {min(unknown)!r}. docs/analysis.md lists them.")
    return ReadOptions(**reading)


def sorted_keywords(own: Any, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that are fields of the dataclass `own`, and the rest, which say how to read."""
    names = {field.name for field in fields(own)}
    reading = {name: value for name, value in given.items() if name not in names}
    return {name: value for name, value in given.items() if name in names}, reading
