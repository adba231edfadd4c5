"""The variance of a cloud's shadow on a line, and the direction that makes it greatest."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Self

import numpy as np

import comoment
from comoment.explorers.clouds import correlated, rotation
from comoment.explorers.controls import OWN, Column, Data, Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import CIRCLE, curve, dots, handle, label, links, square
from comoment.explorers.tables import Table, example
from comoment.explorers.view import Reading, View
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Line, Mark, Rule
from comoment.present.wording import number, percent
from comoment.shapes import Matrix, Vector

_DATA = {"generated": "A generated cloud", "iris": "Iris"}
_DEGREES = np.linspace(0, 360, 121)


@lru_cache(8)
def _generated(correlation: float) -> Table:
    return Table.of(correlated(80, correlation, seed=6) * [1.2, 0.9])


def _degrees(value: float) -> str:
    return f"{value:.1f}°"


class Projection(Explorer):
    title = "Projection"
    summary = "Turn a unit vector until the cloud's shadow on it is widest."
    advice = "Drag the tip of u around the cloud. Where are the projections most spread out?"
    cover = "cloud", ""
    tour = (
        ("angle=0", "Along an axis, the projection uᵀx is simply that coordinate."),
        ("angle=124", "Across the cloud the projections bunch up, and most variance is lost."),
        ("angle=33.8", "Along it they spread the most. This is the first principal component."),
        ("correlation=1&angle=126.87", "If the points lie on a line, one direction sees nothing."),
    )

    data: Annotated[str, Data("Data", _DATA)] = "generated"
    correlation: Annotated[
        float, Slider("Correlation", -1, 1, 0.01, when=lambda s: s.data == "generated")
    ] = 0.7
    x: Annotated[int, Column("Across", when=lambda s: s.data != "generated")] = 0
    y: Annotated[int, Column("Up", when=lambda s: s.data != "generated")] = 2
    standardize: Annotated[bool, Toggle("Standardise")] = False
    angle: Annotated[float, Slider("Angle of u, in degrees", 0, 360, 0.5)] = 80.0
    drops: Annotated[bool, Toggle("Show how each point lands")] = True

    def built_in(self, name: str) -> Table:
        return _generated(self.correlation) if name == "generated" else example(name)

    @property
    def table(self) -> Table:
        table = self.source.select([self.x, self.y])
        return table.standardized if self.standardize else table

    def after(self, name: str) -> Self:
        return replace(self, standardize=self.data == OWN) if name == "data" else self

    def dragged(self, at: Pointer) -> Self:
        angle = np.degrees(np.arctan2(at.y, at.x)) % 360 if at.panel == "cloud" else at.x
        return replace(self, angle=round(float(angle), 1))

    clicked = dragged

    @button("Turn to the maximum")
    def maximise(self) -> Self:
        best = _first_component(self.table)[0]
        return replace(self, angle=best + 180 * (self.angle > best + 90))

    def view(self) -> View:
        table, u = self.table, rotation(self.angle)[0]
        best, greatest, total = _first_component(table)
        variance = float(comoment.projected_variance(table.summary, u))
        variance *= variance > 1e-12 * total
        around = np.column_stack([np.cos(np.radians(_DEGREES)), np.sin(np.radians(_DEGREES))])
        marks = [
            Rule(x=best, key="best", text="PC1", color="green"),
            Rule(x=best + 180, key="opposite", text="−PC1", color="green"),
            Line(_DEGREES, comoment.projected_variance(table.summary, around), key="curve"),
            handle([self.angle, variance], "now"),
        ]
        x, y = Scale("angle of u, in degrees", (0, 360)), Scale("uᵀΣu", (0, 1.15 * greatest))
        title = "Variance of the projections"
        away = abs((self.angle - best + 90) % 180 - 90)
        return View(
            [
                {
                    "cloud": self._cloud(table, table.sample - table.summary.mean, u),
                    "variance": Chart(marks, x, y, title=title, aspect=1, clickable=True),
                }
            ],
            [
                Reading("Variance along u", variance, "variance"),
                Reading("Share of the total", variance / total, "variance / total", percent),
                Reading("Greatest, λ₁", greatest, "pca.explained_variance_[0]"),
                Reading("Angle of PC1", best, "np.degrees(np.arctan2(v[1], v[0])) % 180", _degrees),
            ],
            "This is the first principal component. No direction keeps more of the variance."
            if away < 0.75
            else "This is the second component, at right angles to the first: the least variance."
            if away > 89.25
            else f"Projecting on u keeps a variance of {number(variance, 3)}. "
            f"Turn it by {away:.0f}° to reach {number(greatest, 3)}.",
            [
                Formula(
                    "Variance along u",
                    r"u^\top \Sigma u & = ? \, ? \, ? & = ?",
                    *(u[None].round(12), table.summary.covariance(), u.round(12), variance),
                )
            ],
            f"{table.code}\n"
            f"angle = np.radians({self.angle})\n"
            "u = [np.cos(angle), np.sin(angle)]\n"
            "projections = comoment.project(X, u, center=True)\n"
            "variance = comoment.projected_variance(X, u)\n"
            "pca = comoment.PCA().fit(X)\n"
            "v, total = pca.components_[0], pca.explained_variance_.sum()",
            table.footnote,
        )

    def _cloud(self, table: Table, centred: Matrix, u: Vector) -> Chart:
        radius = float(np.hypot(*centred.T).max()) or 1.0
        landed = np.outer(comoment.project(centred, u), u)
        drops = links(centred, landed, key="drops", color="grey", width=0.75, opacity=0.5)
        marks: list[Mark] = [
            curve(radius * CIRCLE, key="ring", color="light", dash="dotted", width=1.25),
            curve(np.outer([-2, 2], radius * u), key="line", color="grey", width=1),
            *[drops] * self.drops,
            dots(centred, key="rows", name="x", labels=table.labels, opacity=0.75),
            links([0, 0], 0.96 * radius * u, key="arrow", color="ink", width=1.5, arrow=True),
            dots(landed, key="landed", name="projection uᵀx", color="orange", shape="diamond"),
            handle(radius * u, "u", "ink"),
            label(0.97 * radius * u @ rotation(7), "u", anchor="center", bold=True, size=1.3),
        ]
        title = "The centred cloud, and the direction u"
        return square(marks, table.names, 0, 1.1 * radius, title=title, clickable=True)


def _first_component(table: Table) -> tuple[float, float, float]:
    """Its angle and variance, and the total variance."""
    (across, up), variances = table.pca.axes[:, 0], table.pca.variances
    return float(np.degrees(np.arctan2(up, across)) % 180), variances[0], variances.sum()
