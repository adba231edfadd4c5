"""What `comoment describe` prints: the columns, and how they vary together."""

from collections.abc import Callable

import numpy as np

from comoment.cli.layout import Styled
from comoment.cli.terminal import heading, print_size, print_table, say
from comoment.plurals import counted
from comoment.present.focus import largest
from comoment.present.wording import day, fixed, number
from comoment.workflow.description import Description

_MOST_COLUMNS = 100
_WIDEST_SHOWN = {"Covariance": 6, "Correlation": 10}
_STRONGEST = 15


def print_description(found: Description) -> None:
    _print_columns(found)
    _print_matrices(found)


def _print_columns(found: Description) -> None:
    account, places = found.account, {name: at for at, name in enumerate(found.names)}
    print_size(account)
    numbers, others = [], []
    for name, role, left_out, gaps, _ in account.columns[:_MOST_COLUMNS]:
        start = [name, role, f"{gaps:,}" if gaps else ""]
        if (at := places.get(name)) is not None:
            mean, least, greatest = found.mean[at], found.minimum[at], found.maximum[at]
            shown = day if role == "date" else number
            numbers.append(
                [*start, shown(mean), number(found.sd[at]), shown(least), shown(greatest)]
            )
        else:
            others.append([*start, left_out.split(": ")[-1] if left_out else _levels(found, name)])
    if numbers:
        say()
        print_table(["column", "role", "gaps", "mean", "SD", "min", "max"], numbers, left=(0, 1))
    if others:
        say()
        print_table(["column", "role", "gaps", "values"], others, left=(0, 1, 3))
    if (rest := len(account.columns) - _MOST_COLUMNS) > 0:
        say(f" and {counted(rest, 'more column')}, which --json lists.", "dim")


def _levels(found: Description, name: str) -> str:
    counts = found.levels[name]
    commonest = [f"{level[:30]} ({count:,})" for level, count in list(counts.items())[:3]]
    return f"{counted(len(counts), 'level')}: {', '.join(commonest)}{', …' * (len(counts) > 3)}"


def _print_matrices(found: Description) -> None:
    names, correlation = found.names, found.correlation
    if correlation is None or found.covariance is None or len(names) < 2:
        return
    # Numbers stand for the names across the top, so that the matrices fit a terminal.
    top = ["", *(str(at + 1) for at in range(len(names)))]
    side = [f"{at + 1:>{len(top[-1])}} {name}" for at, name in enumerate(names)]
    for title, matrix in ("Covariance", found.covariance), ("Correlation", correlation):
        cell: Callable[[float], str | Styled] = _shaded if matrix is correlation else number
        if len(names) <= _WIDEST_SHOWN[title]:
            heading(title)
            lower = ([side[i], *map(cell, row[: i + 1])] for i, row in enumerate(matrix))
            print_table(top, (row + [""] * (len(top) - len(row)) for row in lower))
    if len(names) > _WIDEST_SHOWN["Covariance"]:
        first, second = np.triu_indices(len(names), 1)
        order = largest(np.abs(correlation[first, second]), _STRONGEST)
        heading("Most correlated pairs (--json has both matrices in full)")
        rows = (
            [names[i], names[j], _shaded(correlation[i, j]), number(found.covariance[i, j])]
            for i, j in zip(first[order], second[order], strict=True)
        )
        print_table(["column", "column", "correlation", "covariance"], rows, left=(0, 1))


def _shaded(value: float) -> Styled:
    if value != value:
        return Styled("–", "dim")
    strong = "bold blue" if value > 0 else "bold red"
    style = strong if 0.7 <= abs(value) < 1 else "dim" if abs(value) < 0.3 else ""
    return Styled(fixed(value, 2), style)
