"""Everything that reaches the terminal. A table's text is shown, and never interpreted."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from comoment.plurals import counted
from comoment.runtime.progress import listening

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

    from comoment.workflow.account import Account
    from comoment.workflow.reportable import Reportable

Result = TypeVar("Result", bound="Reportable")

_PATIENCE_SECONDS = 0.5
_MOST_NAMES = 12
# Control characters, and the marks that reverse the direction of the text after them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def styled(text: str, style: str = "") -> "Text":
    from rich.text import Text

    return Text(_UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text), style)


def say(text: str = "", style: str = "") -> None:
    console = _console(stderr=False)
    console.print(styled(text, style), soft_wrap=not console.is_terminal)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence["str | Text"]], left: Sequence[int] = (0,)
) -> None:
    """Columns are set to the right, as numbers are, except those in `left`."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", border_style="dim")
    for at, name in enumerate(header):
        table.add_column(styled(name), justify="left" if at in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(styled(cell) if isinstance(cell, str) else cell for cell in row))
    _console(stderr=False).print(table)


def print_json(result: Any) -> None:
    """A number that is undefined is null."""
    _bar.close()
    plain = json.loads(json.dumps(result), parse_constant=lambda _: None)
    print(json.dumps(plain, indent=2))


def print_account(account: "Account") -> None:
    """The table's size, then its columns by what was done with them."""
    read, used = counted(account.rows_read, "row"), account.rows_used
    size = f"{read} × {counted(len(account.columns), 'column')}"
    say(f"{account.source}: {size}{f', {used:,} used' if used < account.rows_read else ''}", "bold")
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
        _console(stderr=True).print(styled("note:", "yellow"), styled(notice), soft_wrap=True)


def fail(message: str) -> NoReturn:
    _console(stderr=True).print(styled("error:", "bold red"), styled(message), soft_wrap=True)
    sys.exit(2)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show work that outlasts a moment, if someone is watching standard error."""
    try:
        with listening(_bar.update):
            yield
    finally:
        _bar.close()


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE_SECONDS
        self._shown: Progress | None = None

    def update(self, stage: str, done: float) -> None:
        if self._shown is None and time.monotonic() > self._due and sys.stderr.isatty():
            from rich.progress import Progress

            console = _console(stderr=True)
            self._shown = Progress(console=console, transient=True, redirect_stdout=False)
            self._shown.add_task(stage, total=1.0)
            self._shown.start()
        if self._shown is not None:
            (task,) = self._shown.tasks
            if task.description != stage:
                self._shown.reset(task.id, description=stage)
            self._shown.update(task.id, completed=done)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()
            self._shown = None


_bar = _Bar()


def _console(*, stderr: bool) -> "Console":
    _bar.close()
    return _new_console(stderr)


@cache
def _new_console(stderr: bool) -> "Console":
    from rich.console import Console

    stream: Any = sys.stderr if stderr else sys.stdout
    stream.reconfigure(errors="backslashreplace")
    # In a file or a pipe, no cell is folded to fit a screen that is not there.
    return Console(stderr=stderr, width=None if stream.isatty() else 200, highlight=False)


def _print_groups(groups: dict[str, list[str]]) -> None:
    from rich.table import Table

    grid = Table.grid(padding=(0, 1), pad_edge=True)
    for title, names in groups.items():
        more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
        grid.add_row(styled(title, "dim"), styled(", ".join(names[:_MOST_NAMES]) + more))
    _console(stderr=False).print(grid)
