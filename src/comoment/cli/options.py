"""The arguments and options that several commands share, each declared once."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from comoment.errors import InputError

if TYPE_CHECKING:
    from comoment.sources.tables import Table

Reading = dict[str, Any]  # The keywords of ReadOptions that the user gave.

_DATA = "DATA is a file, a glob, a folder of Parquet files, - for standard input, or example:NAME."


class Option(click.Option):
    """One with no `metavar` is a flag. `panel` is its heading in the help."""

    def __init__(
        self, names: str, metavar: str | None, text: str, panel: str = "Options", **more: Any
    ) -> None:
        flag: dict[str, Any] = {} if metavar else {"is_flag": True}
        shown = bool(metavar) and "default" in more
        super().__init__(
            names.split(), metavar=metavar, help=text, show_default=shown, **flag, **more
        )
        self.panel = panel


def columns_option(name: str, text: str, panel: str = "Options") -> Option:
    return Option(name, "COLS", text, panel, multiple=True)


def file_option(names: str, metavar: str, text: str) -> Option:
    return Option(names, metavar, text, type=click.Path(readable=False, path_type=Path))


DATA = click.Argument(["data"])
FEATURES = columns_option("--features", "Use only these columns. Repeat it, or use commas.")
DROP = columns_option("--drop", "Leave these columns out.")
SEED = Option("--seed", "N", "Settles every random choice.", default=0)
OUTPUT = file_option("--output -o", "MODEL", "Save the model here.")
REPORT = file_option("--report", "FILE.html", "Write a self-contained HTML report.")
JSON = Option("--json", None, "Print one JSON object instead of tables.")

_reading = functools.partial(Option, panel="Reading DATA")
_READING = [
    _reading(
        "--missing", "TEXT", "Another mark for a gap, such as -200. Repeatable.", multiple=True
    ),
    _reading(
        "--role roles",
        "COL=ROLE",
        "Treat a column as a number, category, date, identifier or text. Repeatable.",
        multiple=True,
    ),
    _reading("--sheet", "SHEET", "The workbook's sheet, by name or number."),
    _reading("--separator", "CHAR", "What parts the cells: a character, tab or space."),
    _reading("--decimal", "CHAR", "The decimal mark: . or ,"),
    _reading("--thousands", "CHAR", "The mark between thousands."),
    _reading("--encoding", "NAME", "The text's encoding, such as cp1252."),
    _reading("--header-row", "N", "The line that holds the column names.", type=int),
    _reading("--no-header", None, "The first line is data."),
    _reading(
        "--skip-row skip_rows",
        "N",
        "A row of units or totals. Repeatable.",
        type=int,
        multiple=True,
    ),
    _reading("--date-order", "dmy|mdy", "Whether 01/02 has the day or the month first."),
    _reading("--block-rows", "N", "How many rows to hold at a time.", type=int),
    _reading("--scheduler", "ADDRESS", "Have this Dask cluster's workers read the files."),
    _reading("--device", "DEVICE", "Multiply the blocks on a GPU: cuda, or cuda:N."),
]


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                panels.setdefault(getattr(parameter, "panel", "Options"), []).append(record)
        for title, records in panels.items():
            with formatter.section(title):
                formatter.write_dl(records)


def command(*parameters: click.Parameter) -> Callable[[Callable[..., None]], click.Command]:
    """A command also takes the reading options, which reach it as its `reading` argument."""

    def declared(run: Callable[..., None]) -> click.Command:
        def with_reading(**given: Any) -> None:
            reading = {str(option.name): given.pop(str(option.name)) for option in _READING}
            reading["roles"] = dict(map(_role, reading["roles"]))
            wanted = {
                k: v for k, v in reading.items() if v not in (None, (), {}) and v is not False
            }
            run(**given, reading=wanted)

        text = f"{run.__doc__}\n\n{_DATA}"
        return _Command(
            run.__name__, None, with_reading, [*parameters, *_READING], text, short_help=run.__doc__
        )

    return declared


def open_data(data: str, reading: Reading, outputs: Sequence[Path | None] = ()) -> "Table":
    """Open DATA, and refuse the outputs that could not be written safely."""
    from comoment.workflow.opening import opened

    table = opened(data, reading)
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
