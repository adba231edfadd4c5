"""The report of `comoment describe`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from comoment.plurals import counted
from comoment.present.focus import largest
from comoment.present.report.account import disclosure
from comoment.present.report.command import command
from comoment.present.report.document import Cell, Document, Figure, Section, Table, recolored
from comoment.present.views.table import TableView
from comoment.present.wording import correlation, day, fixed, listed, percent
from comoment.workflow.description import Description

_MOST_PAIRS = 50
_LEAD_COLUMNS = 10
_MOST_NAMED = 22  # As many names as fit along a chart of half the page.
_NEAR_COPY = 0.99
_ROLES = {"number": "numeric", "category": "category", "text": "free-text"}
_HOW_READ = (
    "Nothing was changed. Each statistic is over all the rows in which its column has a value."
)


class _Pair(NamedTuple):
    first: str
    second: str
    correlation: float
    covariance: float


def description_document(found: Description) -> Document:
    account, view = found.account, TableView.of(found)
    pairs = _pairs(view) if len(found.names) > 1 else []
    gaps = Counter({column.name: column.gaps for column in account.columns if column.gaps})
    cells = account.rows_read * sum(column.gaps is not None for column in account.columns)
    headline = f"{counted(account.rows_read, 'row')} of {counted(len(account.columns), 'column')}"
    figures = [
        Figure(f"{account.rows_read:,}", "rows"),
        Figure(f"{len(account.columns):,}", f"columns, {len(found.names):,} of them numeric"),
        Figure(percent(gaps.total() / max(cells, 1)), "of the cells are empty"),
    ]
    among = "" if found.correlation is not None else " found"
    if pairs:
        headline += f", with the closest link{among} between {pairs[0].first} and {pairs[0].second}"
        figures.append(Figure(fixed(pairs[0].correlation, 3), f"the strongest correlation{among}"))
    sections = [Section("The columns", [_HOW_READ], tables=list(_column_tables(found)))]
    if pairs:
        sections.append(_relations(view, pairs))
    return Document(
        "Description",
        account.source,
        headline,
        figures,
        list(_findings(found, gaps, pairs)),
        [*found.notices, *_near_copies(pairs)],
        sections,
        command("describe", account),
        disclosure(len(found.sample.labels), account.rows_used),
        view.correlation(_LEAD_COLUMNS) if pairs else None,
    )


def _pairs(view: TableView) -> list[_Pair]:
    columns, matrix = view.related
    first, second = np.triu_indices(len(columns), 1)
    names, sd = view.description.names, view.description.sd
    strongest = largest(np.abs(matrix[first, second]), _MOST_PAIRS)
    first, second = first[strongest], second[strongest]
    found = zip(columns[first], columns[second], matrix[first, second], strict=True)
    return [_Pair(names[i], names[j], r, r * sd[i] * sd[j]) for i, j, r in found if np.isfinite(r)]


def _findings(
    found: Description, gaps: Counter[str], pairs: list[_Pair]
) -> Iterator[str | list[str]]:
    account = found.account
    roles = Counter(column.role for column in account.columns).most_common()
    kinds = [counted(count, f"{_ROLES.get(role, role)} column") for role, count in roles]
    yield f"The table has {listed(kinds)}."
    if gaps:
        worst = [f"{name} ({percent(n / account.rows_read)})" for name, n in gaps.most_common(3)]
        where = f"in {counted(len(gaps), 'column')}, most of all" if len(gaps) > 3 else "all"
        yield f"It has {counted(gaps.total(), 'empty cell')}, {where} in {listed(worst)}."
    else:
        yield "No cell is empty."
    if pairs:
        some = "Of the few hundred columns most related to the rest, those"
        among = some if found.correlation is None else "The columns"
        yield f"{among} that move together most are:"
        yield [f"{a} and {b}, {_link(r)} ({correlation(r)})" for a, b, r, _ in pairs[:3]]


def _link(r: float) -> str:
    strength = ("barely", "loosely", "closely")[np.digitize(abs(r), [0.3, 0.7])]
    return strength if r > 0 else f"{strength} and in opposite directions"


def _near_copies(pairs: list[_Pair]) -> Iterator[str]:
    copies = [f"{a} with {b}" for a, b, r, _ in pairs if abs(r) >= _NEAR_COPY]
    if copies:
        yield (
            f"Some columns are near copies of each other, such as {listed(copies[:3])}. "
            "A model cannot tell their effects apart."
        )


def _column_tables(found: Description) -> Iterator[Table]:
    places = {name: at for at, name in enumerate(found.names)}
    numbers: list[list[Cell]] = []
    dates: list[list[Cell]] = []
    others: list[list[Cell]] = []
    for name, role, left_out, gaps, levels in found.account.columns:
        if (at := places.get(name)) is None:
            counts = list(found.levels.get(name, {}).items())
            commonest = listed([f"{level} ({count:,})" for level, count in counts], 3)
            others.append([name, role, gaps, levels, left_out or commonest])
        elif role == "date":
            dates.append(
                [name, gaps, day(found.minimum[at]), day(found.mean[at]), day(found.maximum[at])]
            )
        else:
            numbers.append(
                [name, gaps, found.mean[at], found.sd[at], found.minimum[at], found.maximum[at]]
            )
    yield Table("Numbers", ("column", "gaps", "mean", "SD", "min", "max"), numbers)
    yield Table("Dates", ("column", "gaps", "first", "mean", "last"), dates)
    yield Table("Other columns", ("column", "role", "gaps", "levels", "values"), others)


def _relations(view: TableView, pairs: list[_Pair]) -> Section:
    groupings = view.shown.groupings(view.standardized(view.related[0]))[:6]
    charts = [
        recolored(view.scatter_matrix, groupings),
        replace(view.data_matrix(_MOST_NAMED), aspect=0.9),
    ]
    if len(view.description.names) > _LEAD_COLUMNS:
        charts.append(view.correlation(_MOST_NAMED))
    spreads = view.description.sd[view.description.sd > 0]
    # In very different units, the map would be one coloured cell among white ones.
    if spreads.max() < 30 * np.median(spreads):
        charts.append(view.covariance(_LEAD_COLUMNS))
    text = (
        "A correlation runs from −1 to 1 and ignores units. A covariance is in the columns' own "
        "units, so columns of large numbers dominate it. Point at a row to see its name."
    )
    table = Table("Most correlated pairs", ("column", "with", "correlation", "covariance"), pairs)
    return Section("How the columns vary together", [text], charts, [table])
