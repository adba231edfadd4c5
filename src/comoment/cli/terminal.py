"""Everything that reaches the terminal."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from comoment.cli.layout import Styled, grid
from comoment.cli.progress import bar
from comoment.plurals import counted

if TYPE_CHECKING:
    from comoment.workflow.account import Account
    from comoment.workflow.reportable import Reportable

Result = TypeVar("Result", bound="Reportable")

_MOST_NAMES = 12
_IN_ASCII = str.maketrans("−–─■█░×◀α", "---##.x<a")  # One for one, to keep columns in line.


def say(text: str = "", style: str = "") -> None:
    _write(Styled(text, style).painted())


def heading(text: str) -> None:
    say()
    say(text, "bold")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str | Styled]], left: Sequence[int] = (0,)
) -> None:
    """Columns are set to the right, as numbers are, except those in `left`."""
    cells = [[Styled(name, "dim") for name in header]]
    cells += ([Styled(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    (top, *body), width = grid(cells, left, _room(), gap=3)
    _write(*top, Styled("─" * width, "dim").painted(), *chain(*body))


def print_json(result: Any) -> None:
    """A number that is undefined is null."""
    bar.close()
    plain = json.loads(json.dumps(result), parse_constant=lambda _: None)
    print(json.dumps(plain, indent=2))


def print_size(account: "Account") -> None:
    read, used = counted(account.rows_read, "row"), account.rows_used
    size = f"{read} × {counted(len(account.columns), 'column')}"
    say(f"{account.source}: {size}{f', {used:,} used' if used < account.rows_read else ''}", "bold")


def print_account(account: "Account") -> None:
    """The table's size, then its columns by what was done with them."""
    print_size(account)
    groups: dict[str, list[str]] = {"numbers": [], "dates": [], "categories": [], "gaps": []}
    for name, role, left_out, gaps, levels in account.columns:
        if left_out:
            groups.setdefault(left_out.partition(":")[0], []).append(name)
        elif levels is not None:
            groups["categories"].append(f"{name} ({levels:,})")
        else:
            groups["dates" if role == "date" else "numbers"].append(name)
            groups["gaps"] += [f"{name} ({gaps:,})"] if gaps else []
    titles = {"gaps": "gaps filled with means"}
    titles |= {why: f"left out, {why}" for why in list(groups)[4:] if not why.startswith("the ")}
    _print_groups({titles.get(key, key): names for key, names in groups.items() if names})


def conclude(
    found: Result,
    tables: Callable[[Result], None] | None,
    report: Path | None,
    **saved: Path | None,
) -> None:
    """Write the report, then print the tables or, without them, the JSON."""
    if report is not None:
        found.report(report)
    if tables is None:
        print_json(found.to_dict())
    else:
        tables(found)
    notify(found.notices)
    for what, path in (saved | {"report": report}).items():
        if path is not None and tables is not None:
            say(f"Saved the {what} to {path}.")


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        _write(f"{Styled('note:', 'yellow').painted()} {Styled(notice).safe}", err=True)


def fail(message: str) -> NoReturn:
    _write(f"{Styled('error:', 'bold red').painted()} {Styled(message).safe}", err=True)
    sys.exit(2)


def _print_groups(groups: dict[str, list[str]]) -> None:
    rows = []
    for title, names in groups.items():
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        rows.append([Styled(title, "dim"), Styled(", ".join(names[:_MOST_NAMES]) + more)])
    _write(*chain(*grid(rows, (0, 1), _room(), gap=1)[0]))


def _room() -> int:
    """In a file or a pipe, no cell is folded to fit a screen that is not there."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def _write(*lines: str, err: bool = False) -> None:
    bar.close()
    stream: Any = sys.stderr if err else sys.stdout
    stream.reconfigure(errors="backslashreplace")
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    signs = {} if stream.encoding.lower().startswith("utf") else _IN_ASCII
    click.echo("\n".join(lines).translate(signs), stream, color=False if plain else None)
