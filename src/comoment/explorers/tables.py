"""The tables that explorers show. Each carries the Python that makes it, for "Show code"."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import comoment
from comoment.datasets import load_example
from comoment.plurals import counted
from comoment.present.colors import Color, ColorBy
from comoment.present.focus import sampled
from comoment.selection.components import Request, fit_components
from comoment.shapes import Indices, Matrix
from comoment.solvers.pca.components import Components
from comoment.sources.arrays import as_rows

if TYPE_CHECKING:
    from comoment.sources.tables import Schema

Result = TypeVar("Result")
Cells = tuple[tuple[int, int, float], ...]  # Each is a row, a column and its new value.

MOST_DRAWN = 600
_MOST_REMEMBERED = 12


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """All the rows, with NaN for gaps until `select` fills them. `code` leaves them in `X`."""

    X: Matrix
    names: tuple[str, ...]
    code: str
    title: str = ""
    about: str = ""
    row_names: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    schema: "Schema | None" = None

    @classmethod
    def of(cls, values: Matrix, names: Sequence[str] = (), **details: Any) -> "Table":
        """Made-up rows, rounded so that the code can list them."""
        X = values.round(2) + 0.0
        rows, per_line = list(map(str, X.tolist())), 12 // X.shape[1]
        lines = [", ".join(rows[at : at + per_line]) for at in range(0, len(rows), per_line)]
        code = "X = np.array([\n    " + ",\n    ".join(lines) + ",\n])"
        return cls(X, tuple(names or ("x₁", "x₂", "x₃", "x₄")[: X.shape[1]]), code, **details)

    @cached_property
    def summary(self) -> "comoment.Summary":
        return comoment.summarize(self.X)

    @cached_property
    def pca(self) -> Components:
        """What `comoment.PCA().fit(X)` holds, without waiting for scikit-learn to load."""
        return fit_components(as_rows(self.X), Request())[0]

    @cached_property
    def drawn(self) -> Indices:
        return sampled(len(self.X), MOST_DRAWN)

    @cached_property
    def sample(self) -> Matrix:
        return self.X[self.drawn]

    @cached_property
    def labels(self) -> list[str]:
        rows = self.drawn + 1 if self.row_names is None else self.row_names[self.drawn]
        return [row if isinstance(row, str) else f"row {row:,}" for row in rows.tolist()]

    @cached_property
    def color(self) -> Color:
        return "blue" if self.groups is None else ColorBy(self.groups[self.drawn])

    @property
    def complete(self) -> bool:
        """Whether every row is drawn, and so can be dragged."""
        return len(self.X) <= MOST_DRAWN

    @property
    def footnote(self) -> str:
        cut = f"The numbers are of all {len(self.X):,} rows, and {MOST_DRAWN} are drawn at random."
        return f"{self.about} {'' if self.complete else cut}".strip()

    @cached_property
    def thinned(self) -> "Table":
        """Only the rows that are drawn, for a method that cannot take them all."""
        if self.complete:
            return self
        rows = f"np.random.default_rng(0).choice(len(X), {MOST_DRAWN}, replace=False)"
        return replace(
            self._rows(self.drawn),
            code=f"{self.code}\nX = X[np.sort({rows})]",
            about=f"{self.about} This page uses {MOST_DRAWN} of the rows, chosen at random.",
        )

    def _rows(self, kept: Indices) -> "Table":
        names = kept + 1 if self.row_names is None else self.row_names[kept]
        groups = None if self.groups is None else self.groups[kept]
        return replace(self, X=self.X[kept], row_names=names, groups=groups)

    @cached_property
    def standardized(self) -> "Table":
        code = f"{self.code}\nX = comoment.standardize(X)"
        return replace(self, X=comoment.standardize(self.X), code=code)

    def remember(self, work: Callable[..., Result], *arguments: Hashable) -> Result:
        """`work(table, *arguments)`, kept for as long as this table is, and shared by all tabs."""
        return self._remembered(work, *arguments)

    @cached_property
    def _remembered(self) -> Callable[..., Any]:
        return lru_cache(_MOST_REMEMBERED)(lambda work, *arguments: work(self, *arguments))

    def select(self, columns: Sequence[int], *, target: bool = False) -> "Table":
        """Those columns, with gaps at their mean. A `target` is last, and its gaps drop rows."""
        return self.remember(_selected, tuple(columns), target)

    def edited(self, cells: Cells) -> "Table":
        """With these cells changed. A cell just past the last row adds a row."""
        if not (cells and self.complete):
            return self
        X, lines = self.X.copy(), [self.code]
        for row, column, value in cells:
            if row == len(X) < MOST_DRAWN and self.groups is None and self.row_names is None:
                X = np.vstack([X, np.zeros(X.shape[1])])
                lines.append("X = np.vstack([X, np.zeros(X.shape[1])])")
            if 0 <= row < len(X) and 0 <= column < X.shape[1]:
                X[row, column] = value
                lines.append(f"X[{row}, {column}] = {value!r}")
        return replace(self, X=X, code="\n".join(lines))


def moved(cells: Cells, row: int, values: dict[int, float]) -> Cells:
    """The edits, with new `values` for some columns of one row."""
    latest = {(at, column): value for at, column, value in cells}
    latest |= {(row, column): float(value) for column, value in values.items()}
    return tuple((*place, value) for place, value in sorted(latest.items()))


def _selected(table: Table, columns: tuple[int, ...], target: bool) -> Table:
    if columns != tuple(range(len(table.names))):
        names = tuple(table.names[at] for at in columns)
        comment = f"  # {', '.join(map(repr, names))}" if len(names) <= 5 else ""
        code = f"{table.code}\nX = X[:, {list(columns)}]{comment}"
        table = replace(table, X=table.X[:, columns], names=names, code=code)
    if target and np.isnan(table.X[:, -1]).any():
        kept = np.flatnonzero(~np.isnan(table.X[:, -1]))
        table = replace(
            table._rows(kept),
            code=f"{table.code}\nX = X[~np.isnan(X[:, -1])]",
            about=f"{table.about} Left out: {counted(len(table.X) - len(kept), 'row')} with no y.",
        )
    if (gaps := np.isnan(table.X)).any():
        means = np.nansum(table.X, axis=0) / np.maximum((~gaps).sum(axis=0), 1)
        table = replace(
            table,
            X=np.where(gaps, means, table.X),
            code=f"{table.code}\nX = np.where(np.isnan(X), np.nanmean(X, axis=0), X)",
            about=f"{table.about} Filled with column means: {counted(int(gaps.sum()), 'gap')}.",
        )
    return table


@cache
def example(name: str) -> Table:
    found = load_example(name)
    about = found.about
    return Table(
        found.X,
        found.names,
        f"from comoment.datasets import load_example\n\nX = load_example({name!r}).X",
        about=f"{about.description} Credit: {about.credit}",
        row_names=np.array(found.labels) if about.label else None,
        groups=np.array(found.groups) if found.groups else None,
    )
