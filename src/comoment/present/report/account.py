"""The parts that every report shares: what was done to the data, and how to do it again."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from comoment.present.report.document import Section, Table
from comoment.present.wording import counted, listed
from comoment.workflow.account import Account, ColumnUse

_FLAGS = {"roles": "role", "skip_rows": "skip-row"}
_PYTHON_NAMES = {"describe": "describe", "pca": "reduce", "fit": "analyze"}


def treatment(account: Account, steps: Sequence[str]) -> Section:
    """The rows and columns used, then the analysis's own `steps`."""
    used = [column for column in account.columns if not column.left_out]
    size = f"{counted(account.rows_read, 'row')} and {counted(len(account.columns), 'column')}"
    rows = (
        "every row" if account.rows_used == account.rows_read else counted(account.rows_used, "row")
    )
    features = counted(len(used), "column")
    text = [f"The table has {size}. The analysis used {rows}, with {features} as features."]
    if left_out := [c.name for c in account.columns if c.left_out and not _has_job(c)]:
        text.append(f"It left out {listed(left_out, 6)}: the table below says why.")
    if gappy := {c.name: c.gaps for c in used if c.gaps and c.levels is None}:
        gaps = counted(sum(gappy.values()), "gap")
        text.append(f"It filled {gaps} in {listed(list(gappy), 4)} with the column's mean.")
    # What was changed comes first, in case the table is cut short.
    columns = sorted(account.columns, key=lambda c: (not c.left_out, not c.gaps))
    cells = [(c.name, c.role, c.gaps, _fate(c)) for c in columns]
    table = Table("Columns", ("column", "role", "gaps", "use"), cells)
    return Section("What was done to the data", [" ".join(text), *steps], tables=[table])


def _has_job(column: ColumnUse) -> bool:
    return (column.left_out or "").startswith("the ")


def _fate(column: ColumnUse) -> str:
    if column.left_out:
        return column.left_out if _has_job(column) else f"left out ({column.left_out})"
    if column.levels is not None:
        gap = ", and one for gaps" if column.gaps else ""
        return f"feature with {counted(column.levels, 'level')}{gap}"
    return "feature, gaps filled with the mean" if column.gaps else "feature"


def disclosure(shown: int, count: int) -> str:
    rows = (
        f"all {counted(shown, 'row')}" if shown >= count else f"a sample of {counted(shown, 'row')}"
    )
    return f"This file contains labels and values from {rows}. Share it as you would the data."


def command(name: str, account: Account, defaults: Mapping[str, Any] | None = None) -> str:
    """The shell command for a file, and the Python call for a table that was in memory."""
    usual = defaults or {}
    options = {key: v for key, v in account.options.items() if _differs(v, usual.get(key))}
    piped = account.source == "standard input"
    if not (account.paths or piped):
        keywords = "".join(f", {key}={value!r}" for key, value in options.items())
        return f'comoment.{_PYTHON_NAMES[name]}(table{keywords}).report("report.html")'
    source = "-" if piped else "./" * account.source.startswith("-") + account.source
    flags = [word for key, value in options.items() for word in _flag(key, value)]
    return shlex.join(["comoment", name, source, *flags, "--report", "report.html"])


def _differs(value: Any, usual: Any) -> bool:
    if isinstance(value, bool):
        return value != bool(usual)
    return value is not None and value != usual


def _flag(key: str, value: Any) -> Iterator[str]:
    name = _FLAGS.get(key, key.replace("_", "-"))
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
        return
    if key == "layers":
        value = ",".join(map(str, value)) or "none"
    if isinstance(value, Mapping):
        value = [f"{column}={role}" for column, role in value.items()]
    for one in value if isinstance(value, list | tuple | set | range) else [value]:
        yield from (f"--{name}", str(one))
