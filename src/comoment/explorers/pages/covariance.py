"""Covariance carries the columns' units, and correlation does not."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Self

import numpy as np

from comoment.explorers.clouds import correlated
from comoment.explorers.controls import OWN, Column, Columns, Data, Edits, Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import CIRCLE, curve, dots, frame, label, links
from comoment.explorers.tables import Cells, Table, example, moved
from comoment.explorers.view import Panel, Reading, View
from comoment.present.chart import Chart, Scale
from comoment.present.charts import tables
from comoment.present.charts.components import scree
from comoment.present.focus import spaced
from comoment.present.marks import Mark
from comoment.present.wording import number
from comoment.shapes import Matrix

_DATA = {"generated": "Generated", "iris": "Iris", "custom": "Custom: place your own points"}
_CUSTOM = Table.of(np.array([[-2, -1], [-1, -1.5], [0, 0.5], [1, 0], [2, 2]]))
_MOST_DOTS = 3000


@lru_cache(8)
def _generated(correlation: float) -> Table:
    return Table.of(correlated(100, correlation, seed=4) * [1.5, 1])


class CovarianceAndCorrelation(Explorer):
    title = "Covariance and correlation"
    summary = "How columns vary together, with their units and without."
    advice = (
        "Drag a point far from the rest, and watch both matrices. "
        "Then rescale one feature, and see which of them notices."
    )
    cover = "pair", ""
    tour = (
        ("correlation=0.9", "When the cloud leans, the cells off the diagonal grow."),
        ("correlation=-0.9", "Lean it the other way, and they turn negative: blue."),
        ("scale=3", "Stretch one feature. The covariance triples, and the correlation stays."),
        ("scale=3&standardize=1", "Standardise, and the two matrices are the same."),
        ("data=iris&x=2&y=3", "With four features there are six pairs. Click a cell to see one."),
    )

    data: Annotated[str, Data("Data", _DATA)] = "generated"
    correlation: Annotated[
        float,
        Slider("Correlation", -1, 1, 0.01, when=lambda s: s.data == "generated", clears=("edits",)),
    ] = 0.6
    features: Annotated[
        tuple[int, ...], Columns("Columns", 6, when=lambda s: s.data == OWN, clears=("edits",))
    ] = ()
    x: Annotated[int, Column()] = 0
    y: Annotated[int, Column()] = 1
    scale: Annotated[float, Slider("Scale feature 1", 0.1, 10, 0.01, log=True)] = 1.0
    standardize: Annotated[bool, Toggle("Standardise")] = False
    edits: Annotated[Cells, Edits()] = ()

    def built_in(self, name: str) -> Table:
        if name == "generated":
            return _generated(self.correlation)
        return _CUSTOM if name == "custom" else example(name)

    @cached_property
    def scaled(self) -> Table:
        table = self.source.select(self.features).edited(self.edits)
        if self.scale == 1:
            return table
        factors = np.where(np.arange(len(table.names)), 1, self.scale)
        return replace(table, X=table.X * factors, code=f"{table.code}\nX[:, 0] *= {self.scale}")

    @property
    def pair(self) -> list[int]:
        return [min(column, len(self.features) - 1) for column in (self.x, self.y)]

    def dragged(self, at: Pointer) -> Self:
        position, summary = np.array([at.x, at.y]), self.scaled.summary
        if self.standardize:
            position = summary.mean[self.pair] + position * summary.scale()[self.pair]
        position /= np.where(self.pair, 1, self.scale)
        values = dict(zip(self.pair, position.tolist(), strict=True))
        return replace(self, edits=moved(self.edits, at.element, values))

    def clicked(self, at: Pointer) -> Self:
        if at.panel == "pair":
            return self.dragged(at._replace(element=len(self.scaled.X)))
        row, column = divmod(at.element, len(self.features))
        return replace(self, x=column, y=row)

    def view(self) -> View:
        table = self.scaled.standardized if self.standardize else self.scaled
        covariance, correlation = table.summary.covariance(), table.summary.correlation()
        pca = table.pca
        (j, i), variances = self.pair, pca.variances
        rows = spaced(len(table.sample), _MOST_DOTS // len(table.names) ** 2)
        pairs = tables.scatter_matrix(table.sample[rows], table.names)
        cut = f"{len(rows):,} of the {len(table.X):,} rows." * (len(rows) < len(table.X))
        matrices = {
            "pairs": replace(pairs, title="Scatter-plot matrix", caption=cut),
            "covariance": tables.covariance(covariance, table.names),
            "correlation": tables.correlation(correlation, table.names),
        }
        for name, chart in matrices.items():
            marks = [replace(chart.marks[0], clickable=True), *chart.marks[1:]]
            matrices[name] = replace(chart, marks=[*marks, frame((j, j), (i, i), "chosen", "ink")])
        pairs, bars = matrices.pop("pairs"), scree(variances, variances.sum(), shares=False)
        cloud = self._cloud(table, pca.scaled_loadings())
        spreads = np.sqrt(covariance.diagonal())
        latex = r"r = \frac{\mathrm{cov}(x, y)}{\sigma_x \sigma_y} & = \frac{?}{? \times ?} = ?"
        worked = covariance[i, j], spreads[j], spreads[i], correlation[i, j]
        return View(
            [
                {"pair": cloud} | {name: Panel(chart, 0.62) for name, chart in matrices.items()},
                {"pairs": pairs, "eigenvalues": replace(bars, title="Eigenvalues", aspect=0.95)},
            ],
            [
                Reading("Covariance", covariance[i, j], f"comoment.covariance(X)[{i}, {j}]"),
                Reading("Correlation", correlation[i, j], f"comoment.correlation(X)[{i}, {j}]"),
                *(
                    Reading(f"Eigenvalue {at + 1}", value, f"pca.explained_variance_[{at}]")
                    for at, value in enumerate(variances)
                ),
            ],
            self._remark(correlation[i, j]),
            [
                Formula("Correlation of the chosen pair", latex, *worked),
                Formula(
                    "Covariance of the centred columns",
                    r"\Sigma = \frac{X^\top X}{? - 1} & = ?",
                    len(table.X),
                    covariance,
                ),
            ],
            f"{table.code}\npca = comoment.PCA().fit(X)",
            table.footnote,
        )

    def _cloud(self, table: Table, axes: Matrix) -> Chart:
        """`axes` holds the eigenvectors, each as long as the standard deviation along it."""
        pair, points = self.pair, table.sample[:, self.pair]
        mean, tips = table.summary.mean[pair], 2 * axes[pair, :2].T
        left, lengths, _ = np.linalg.svd(axes[pair])
        outline = mean + 2 * CIRCLE[:, : len(lengths)] * lengths @ left.T[: len(lengths)]
        movable = table.complete and pair[0] != pair[1]
        marks: list[Mark] = [
            curve(outline, key="ellipse", name="2 SDs", color="grey", dash="dashed", width=1),
            dots(points, key="rows", color=table.color, opacity=0.7, size=3.8, draggable=movable),
            # Both ways from the mean, as an eigenvector has no sign.
            links(
                mean,
                mean + np.r_[tips, -tips],
                key="axes",
                name="eigenvectors",
                color="ink",
                width=2,
                arrow=True,
            ),
            label(mean + tips, ["v₁", "v₂"][: len(tips)], key="names", bold=True),
        ]
        if self.data in ("generated", "custom"):
            marks.append(links([-4.4, -3], [4.4, 3], key="room", width=0))
        x, y = (Scale(table.names[column]) for column in pair)
        chart = Chart(marks, x, y, title="The chosen pair", aspect=0.9, equal=True)
        if self.data == OWN and np.ptp(np.log10(table.summary.scale()[pair])) > 1:
            caption = "The units are too unlike for equal axes, so right angles look bent."
            return replace(chart, equal=False, caption=caption)
        return replace(chart, clickable=self.data == "custom")

    def _remark(self, r: float) -> str:
        if np.isnan(r):
            return (
                "One of this pair never varies, so its covariance is 0 and it has no correlation."
            )
        if self.pair[0] == self.pair[1]:
            return "A cell on the diagonal pairs a column with itself: its variance, and r = 1."
        if abs(r) > 0.9995:
            return "The points lie on a line, so there is no variance across it."
        if self.standardize:
            return "Every column now has variance 1, so covariance and correlation are the same."
        if self.scale != 1:
            return (
                f"Feature 1 is multiplied by {number(self.scale)}. So are its covariances, and its "
                "variance by the square of that. The correlations have not moved."
            )
        if self.data == "custom":
            return "Click the plot to add a point. Can you make a clear pattern with r near 0?"
        way = (
            "rise together" if r > 0.1 else "move in opposite ways" if r < -0.1 else "barely agree"
        )
        arrows = "The longer arrow is the direction of greatest variance."
        if len(self.features) > 2:
            arrows = (
                "The arrows are the shadows of the first two eigenvectors on this pair's plane."
            )
        return f"These two columns {way}. {arrows}"
