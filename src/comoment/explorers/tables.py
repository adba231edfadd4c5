"""The tables that explorers show. Each carries the Python that makes it, for "Show code"."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import comoment
from comoment.datasets import load_example
from comoment.errors import InputError
from comoment.present.colors import Color, ColorBy
from comoment.present.focus import sampled
from comoment.present.wording import counted, listed
from comoment.runtime.progress import advance
from comoment.shapes import Indices, Matrix

if TYPE_CHECKING:
    from comoment.sources.tables import Schema

Result = TypeVar("Result")
Cells = tuple[tuple[int, int, float], ...]  # Each is a row, a column and its new value.

MOST_CELLS = 50_000_000
MOST_DRAWN = 600
_MOST_GROUPS, _MOST_REMEMBERED = 10, 12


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
    def pca(self) -> "comoment.PCA":
        return comoment.PCA().fit(self.X)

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


def read_table(data: Any, **reading: Any) -> Table:
    """The numeric columns of a path, a data frame or "example:NAME", as the explorers see them.

    The keywords are the command line's options for reading. The result's `X` has NaN for gaps.
    """
    from comoment.workflow.batches import opened
    from comoment.workflow.columns import choose_features, require_features

    table = opened(data, reading)
    features = choose_features(table.schema, categories=False)
    require_features(features, table.label)
    grouping = [name for name, why in features.left_out.items() if why == "category"][:1]
    numbers, codes, texts = [], [], []
    for block in table.blocks(features.numbers, grouping, [*filter(None, [features.label])]):
        if (block.first_row + block.n_rows) * len(features.numbers) > MOST_CELLS:
            raise InputError(
                f"{table.label} has over {MOST_CELLS:,} numbers, the most that the explorers hold. "
                "Explore a part of it, or use comoment describe, pca or fit, which have no limit."
            )
        numbers.append(block.numbers.copy())
        codes.append(block.codes.copy())
        texts += [text.fill_null("").to_numpy() for text in block.texts]
        advance("Reading the table", block.progress)
    X = np.concatenate(numbers) if numbers else np.empty((0, len(features.numbers)))
    usable = (~np.isnan(X)).sum(axis=0) > 1
    if not usable.any():
        raise InputError(f"{table.label} needs a column with numbers in at least 2 rows.")
    names = tuple(name for name, used in zip(features.numbers, usable, strict=True) if used)
    named = isinstance(data, str | os.PathLike)
    arguments = [repr(os.fspath(data)) if named else "data"]
    arguments += [f"{name}={value!r}" for name, value in reading.items()]
    code = f"from comoment.explorers import read_table\n\nX = read_table({', '.join(arguments)}).X"
    title = PurePath(table.label).name if named else "Your table"
    size = f"{title}: {counted(len(X), 'row')} and {counted(int(usable.sum()), 'numeric column')}."
    unused = [name for name in table.schema.names if name not in names]
    size += f" Not used as numbers: {listed(unused, 6)}." * bool(unused)
    levels = [*table.levels[grouping[0]], None] if grouping else []
    grouped = 0 < len(levels) - 1 <= _MOST_GROUPS
    return Table(
        X if usable.all() else X[:, usable],
        names,
        code if named else f"{code}  # data is what you gave to comoment.explore",
        title,
        " ".join([size, *table.notices]),
        np.concatenate(texts) if texts else None,
        np.array(levels, dtype=object)[np.concatenate(codes)[:, 0]] if grouped else None,
        table.schema,
    )
