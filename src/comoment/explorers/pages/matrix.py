"""The data matrix: a row is a sample, and a column is a feature."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np

import comoment
from comoment.explorers.controls import OWN, Columns, Data, Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import frame
from comoment.explorers.tables import Table, example
from comoment.explorers.view import Panel, Reading, View
from comoment.plurals import counted
from comoment.present.chart import Chart, Scale
from comoment.present.charts.tables import data_matrix
from comoment.present.marks import Heatmap, Rule, bars
from comoment.present.wording import number
from comoment.shapes import Vector

_DATA = {
    "schematic": "A schematic grid",
    "iris": "Iris (150 × 4)",
    "digit": "One digit (1 × 784)",
    "housing": "Housing (506 × 13)",
}
_SCHEMATIC = Table.of(
    np.array([[2, 7, 1, 8], [3, 5, 4, 6], [9, 2, 6, 1], [4, 6, 2, 9], [7, 1, 8, 3], [5, 4, 5, 4]]),
    [f"feature {place}" for place in range(1, 5)],
    row_names=np.array([f"sample {place}" for place in range(1, 7)]),
)
_SIDE = 28


class DataMatrix(Explorer):
    title = "Data matrix"
    summary = "Every table is a matrix: a row for each sample, a column for each feature."
    advice = "Click a cell to pull out its row and its column. Then standardise the columns."
    cover = "matrix", ""
    tour = (
        ("data=iris&row=60", "Each of the 150 rows is one flower: a vector of 4 numbers."),
        ("data=housing&column=10", "Columns come in their own units, so tax drowns out the rest."),
        ("data=housing&standardize=1&column=10", "Standardised, all columns share one scale."),
        ("data=digit", "A picture is a row too: its 28 lines of pixels, laid end to end."),
        ("ones=1&column=1", "A column of ones makes a design matrix. Its weight is the intercept."),
    )

    data: Annotated[str, Data("Data", _DATA, clears=("row", "column"))] = "schematic"
    features: Annotated[tuple[int, ...], Columns("Columns", 40, when=lambda s: s.data == OWN)] = ()
    standardize: Annotated[bool, Toggle("Standardise the columns")] = False
    ones: Annotated[bool, Toggle("Add a column of ones")] = False
    row: Annotated[int, Slider("Row, of those drawn", 1, lambda s: len(s.source.drawn))] = 3
    column: Annotated[int, Slider("Column j", 1, lambda s: len(s.table.names) + s.ones)] = 2

    def built_in(self, name: str) -> Table:
        return _SCHEMATIC if name == "schematic" else example({"digit": "mnist"}.get(name, name))

    @property
    def table(self) -> Table:
        return self.source.select(self.features) if self.data == OWN else self.source

    def after(self, name: str) -> Self:
        if name != "data":
            return self
        column = 355 if self.data == "digit" else self.column
        return replace(self, column=column, standardize=self.data == OWN)

    def clicked(self, at: Pointer) -> Self:
        if at.panel == "picture":
            return replace(self, column=at.element + 1 + self.ones)
        if at.panel == "vector":
            return replace(self, column=at.element + 1)
        if at.panel == "feature":
            return replace(self, row=at.element + 1)
        row, column = divmod(at.element, len(self.table.names) + self.ones)
        return replace(self, row=self.row if self.data == "digit" else row + 1, column=column + 1)

    def view(self) -> View:
        table = self.table.standardized if self.standardize else self.table
        X = comoment.design_matrix(table.sample) if self.ones else table.sample
        names, labels = ["ones"] * self.ones + list(table.names), table.labels
        i, j, digit = self.row - 1, self.column - 1, self.data == "digit"
        n, d, place = 1 if digit else len(table.X), len(names), int(table.drawn[i])
        shown = slice(i, i + 1) if digit else slice(None)
        grid = data_matrix(X[shown], names, labels[shown], standardized=self.standardize)
        marks = [
            replace(grid.marks[0], clickable=True),
            frame((0, d - 1), (0, 0) if digit else (i, i), "row", "orange"),
            frame((j, j), (0, len(X[shown]) - 1), "column", "green"),
        ]
        x = replace(grid.x, title=f"←  d = {counted(d, 'column')}  →")
        y = replace(grid.y, title=f"←  n = {counted(n, 'sample')}  →")
        title = "Design matrix" if self.ones else "Data matrix X"
        matrix = replace(grid, marks=marks, x=x, y=y, title=title, aspect=0.5)
        vector = _profile(X[i], names, j, f"Row {place + 1}, a feature vector", "orange")
        feature = _profile(X[:, j], labels, i, f"Column {j + 1}, over all samples", "green")
        side = {"picture": self._picture(X[i, self.ones :])} if digit else {"vector": vector}
        code = f"{table.code}\nX = comoment.design_matrix(X)" if self.ones else table.code
        rows = f"X[[{place}]]" if digit else "X"
        return View(
            [
                {"matrix": Panel(matrix, 2.8 if digit else 1.7), **side},
                {"feature": replace(feature, aspect=0.2)},
            ],
            [
                Reading("Samples n", n, f"{rows}.shape[0]"),
                Reading("Columns d", d, f"{rows}.shape[1]"),
                Reading(f"Row {place + 1}, column {j + 1}", X[i, j], f"X[{place}, {j}]"),
            ],
            f"Across, in orange, is one sample: {labels[i]}. Down, in green, is one feature: "
            f"{names[j]}. The cell that they share holds {number(X[i, j])}."
            + " One row has no spread, so its pixels are standardised over 1,000 digits."
            * (digit and self.standardize),
            self._formulas(n, d, X[i], place),
            code,
            table.footnote,
        )

    def _picture(self, pixels: Vector) -> Chart:
        down, across = divmod(self.column - 1 - self.ones, _SIDE)
        domain = (-3, 3) if self.standardize else None
        cells = Heatmap(pixels.reshape(_SIDE, _SIDE), key="pixels", clickable=True, domain=domain)
        chosen = frame((across, across), (down, down), "pixel", "green")
        hidden = Scale(hidden=True)
        return Chart([cells, chosen], hidden, hidden, title="The same row, 28 × 28", equal=True)

    def _formulas(self, n: int, d: int, vector: Vector, place: int) -> list[Formula]:
        more = r"\cdots" * (d > 6)
        formulas = [
            Formula("The matrix", r"X \in \mathbb{R}^{? \times ?}", n, d),
            Formula("The chosen row", rf"x_{{?}}^\top = ? {more}", place + 1, vector[None, :6]),
        ]
        if self.standardize and (j := self.column - 1 - self.ones) >= 0:
            whole = self.table.summary
            parts = self.table.X[place, j], whole.mean[j], whole.scale()[j], vector[self.column - 1]
            latex = r"z = \frac{x - \mu}{\sigma} & = \frac{? - ??}{?} = ?"
            formulas.append(Formula("The chosen cell, standardised", latex, *parts))
        return formulas


def _profile(values: Vector, names: list[str], chosen: int, title: str, color: str) -> Chart:
    places = np.arange(len(values))
    labels = [f"{name}\n{number(value)}" for name, value in zip(names, values, strict=True)]
    marks = [
        bars(places, values, key="values", labels=labels, color=color, opacity=0.6, clickable=True),
        bars(chosen, values[chosen], key="chosen", color=color, width=1.5),
        Rule(y=0, dash="solid", width=1),
    ]
    return Chart(marks, Scale(categories=names), title=title, aspect=0.9)
