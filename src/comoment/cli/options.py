"""The arguments and options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from comoment.errors import InputError

if TYPE_CHECKING:
    from comoment.sources.tables import Table

Reading = dict[str, Any]  # The keywords of ReadOptions that the user gave.


def option(text: str, metavar: str | None = None, *names: str, panel: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file, a glob, a folder of Parquet files, - for standard input, or example:NAME.",
    ),
]
Features = Annotated[
    list[str] | None, option("Use only these columns. Repeat it, or use commas.", "COLS")
]
Drop = Annotated[list[str] | None, option("Leave these columns out.", "COLS")]
Seed = Annotated[int, option("Settles every random choice.", "N")]
Report = Annotated[Path | None, option("Write a self-contained HTML report.", "FILE.html")]
Json = Annotated[bool, option("Print one JSON object instead of tables.", None, "--json")]


def _reading(name: str, kind: Any, text: str, metavar: str | None, flag: str = "") -> Any:
    declared = option(text, metavar, flag or f"--{name.replace('_', '-')}", panel="Reading DATA")
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, declared],
    )


_READING = [
    _reading("missing", list[str], "Another mark for a gap, such as -200. Repeatable.", "TEXT"),
    _reading(
        "roles",
        list[str],
        "Treat a column as a number, category, date, identifier or text. Repeatable.",
        "COL=ROLE",
        "--role",
    ),
    _reading("sheet", str, "The workbook's sheet, by name or number.", "SHEET"),
    _reading("separator", str, "What parts the cells: a character, tab or space.", "CHAR"),
    _reading("decimal", str, "The decimal mark: . or ,", "CHAR"),
    _reading("thousands", str, "The mark between thousands.", "CHAR"),
    _reading("encoding", str, "The text's encoding, such as cp1252.", "NAME"),
    _reading("header_row", int, "The line that holds the column names.", "N"),
    _reading("no_header", bool, "The first line is data.", None),
    _reading("skip_rows", list[int], "A row of units or totals. Repeatable.", "N", "--skip-row"),
    _reading("date_order", str, "Whether 01/02 has the day or the month first.", "dmy|mdy"),
    _reading("block_rows", int, "How many rows to hold at a time.", "N"),
    _reading("scheduler", str, "Have this Dask cluster's workers read the files.", "ADDRESS"),
    _reading("device", str, "Multiply the blocks on a GPU: cuda, or cuda:N.", "DEVICE"),
]


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which reach it as its `reading` argument."""

    @functools.wraps(command)
    def with_reading(**given: Any) -> None:
        reading = {parameter.name: given.pop(parameter.name) for parameter in _READING}
        reading["roles"] = dict(map(_role, reading["roles"] or ())) or None
        wanted = {name: v for name, v in reading.items() if v is not None and v is not False}
        command(**given, reading=wanted)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    with_reading.__signature__ = inspect.Signature([*own, *_READING])  # type: ignore[attr-defined]
    return with_reading


def open_data(data: str, reading: Reading, outputs: Sequence[Path | None] = ()) -> "Table":
    """Open DATA, and refuse the outputs that could not be written safely."""
    from comoment.sources.tables import ReadOptions, open_table

    table = open_table(data, ReadOptions(**reading))
    protect(data, table.paths, outputs)
    return table


def protect(data: str, inputs: Sequence[Path], outputs: Sequence[Path | None]) -> None:
    from comoment.workflow.outputs import check_outputs

    check_outputs(outputs, [*inputs, Path("/dev/stdin")] if data == "-" else inputs)


def _role(text: str) -> tuple[str, str]:
    name, equals, role = text.rpartition("=")
    if not equals:
        raise InputError(f"--role takes COLUMN=ROLE, such as zip=category, not {text!r}.")
    return name, role.strip().lower()
