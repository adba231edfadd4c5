"""What every report says of its data: what was done to it, and how much of it the page holds."""

from collections.abc import Sequence

from comoment.plurals import counted
from comoment.present.report.document import Section, Table
from comoment.present.wording import listed
from comoment.workflow.account import Account, ColumnUse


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
