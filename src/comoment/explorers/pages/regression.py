"""Least squares: a line or a plane, its residuals, and the bowl of its loss."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Annotated, Any, Self

import numpy as np

import comoment
from comoment.explorers.controls import OWN, Choice, Column, Data, Edits, Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import curve, dots, handle, links
from comoment.explorers.tables import Cells, Table, moved
from comoment.explorers.view import Panel, Reading, View
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Mark, Rects, Surface
from comoment.present.wording import number
from comoment.shapes import Matrix, Vector
from comoment.solvers.linear import fit_linear
from comoment.solvers.problem import pose
from comoment.sources.arrays import as_rows

_ASPECT, _MESH = 0.9, 17
_GRIPS = np.array([0.1, 0.9])  # Where the line's handles are, as shares of the plot's width.


@cache
def _generated(features: str) -> Table:
    rng = np.random.default_rng(8)
    x, other = np.linspace(0.7, 9.3, 20) + rng.normal(0, 0.2, 20), rng.uniform(0.5, 9.5, 20)
    y = 0.55 * x + 1.3 + rng.normal(0, 0.9, 20)
    if features == "1":
        return Table.of(np.column_stack([x, y]), ["x", "y"])
    return Table.of(np.column_stack([x, other, y - 0.3 * (other - 5)]), ["x₁", "x₂", "y"])


def _weight(label: str, place: int, **options: Any) -> Slider:
    """A slider whose range suits the table's units."""

    def end(side: int) -> Any:
        return lambda state: state.ranges[place][side]

    return Slider(label, end(0), end(1), end(2), soft=True, **options)


def _residual_styles(state: "Regression") -> dict[str, str]:
    return {"lines": "Lines", **({} if state.plane else {"squares": "Squares"}), "none": "Off"}


def _ranges(table: Table) -> list[tuple[float, float, float]]:
    """The ends and step of each weight's slider, then of the intercept's."""
    spread, mean, best = table.summary.scale(), table.summary.mean, _least_squares(table)
    reach = 1.6 * spread[-1] / spread[:-1]
    reach = np.append(reach, 1.5 * spread[-1] + 0.5 * np.abs(mean[:-1]) @ reach)
    step = 10.0 ** np.floor(np.log10(reach / 60))
    ends = np.round([(best - reach) / step, (best + reach) / step]) * step
    return list(zip(*ends.tolist(), step.tolist(), strict=True))


def _least_squares(table: Table) -> Vector:
    fit = fit_linear(pose(as_rows(table.X[:, :-1], table.X[:, -1])))
    return np.append(fit.coefficients, fit.intercepts)


def _losses(table: Table, lines: Matrix) -> Any:
    """The mean squared error of each (w..., b): its residuals' variance plus their mean squared."""
    signed = np.concatenate([-lines[..., :-1], np.ones_like(lines[..., -1:])], axis=-1)
    variance = np.vecdot(signed @ comoment.covariance(table.summary, ddof=0), signed)
    return variance.clip(0) + (signed @ table.summary.mean - lines[..., -1]) ** 2


class Regression(Explorer):
    title = "Linear regression"
    summary = "Shrink the squares by hand, then let least squares do it."
    advice = (
        "Drag the line's handles to make the squares as small as you can, then press Fit OLS. "
        "The points can be dragged too."
    )
    cover = "data", ""
    tour = (
        ("w=0&b=4", "Each residual is the side of a square. The loss is their mean area."),
        ("following=1", "Least squares is the bottom of the bowl. No line has smaller squares."),
        ("edits=19_1_0.5&following=1", "A far point makes a huge square, and hauls the line over."),
        (
            "perpendicular=1&following=1",
            "PCA measures straight to the line, and finds a steeper one.",
        ),
        (
            "features=2&following=1",
            "With two features the line is a plane. Drag the box to turn it.",
        ),
    )

    data: Annotated[str, Data("Data", {"generated": "20 noisy points"})] = "generated"
    features: Annotated[
        str, Choice("Features", {"1": "One: a line", "2": "Two: a plane"}, clears=("edits",))
    ] = "1"
    x: Annotated[int, Column("Feature", when=lambda s: s.data == OWN, clears=("edits",))] = 0
    x2: Annotated[int, Column("Second feature", when=lambda s: s.data == OWN and s.plane)] = 1
    y: Annotated[int, Column("Target", when=lambda s: s.data == OWN, clears=("edits",))] = -1
    edits: Annotated[Cells, Edits()] = ()
    w: Annotated[float, _weight("Slope w", 0)] = 0.2
    w2: Annotated[float, _weight("Second slope w₂", 1, when=lambda s: s.plane)] = 0.0
    b: Annotated[float, _weight("Intercept b", -1)] = 3.5
    perpendicular: Annotated[
        bool, Toggle("Compare with the PCA line", when=lambda s: not s.plane)
    ] = False
    residuals: Annotated[str, Choice("Residuals", _residual_styles)] = "squares"
    following: Annotated[bool, Toggle("Keep the fit at the optimum")] = False

    @property
    def plane(self) -> bool:
        return self.features == "2"

    def built_in(self, name: str) -> Table:
        return _generated(self.features)

    @property
    def unedited(self) -> Table:
        columns = [self.x, *[self.x2] * self.plane, self.y]
        return self.source.select(columns, target=True) if self.data == OWN else self.source

    @cached_property
    def table(self) -> Table:
        return self.unedited.edited(self.edits)

    @property
    def ranges(self) -> list[tuple[float, float, float]]:
        return self.unedited.remember(_ranges)

    @property
    def line(self) -> Vector:
        return np.array([self.w, *[self.w2] * self.plane, self.b])

    @button("Fit OLS")
    def fit(self) -> Self:
        *slopes, b = self.table.remember(_least_squares).tolist()
        return replace(self, w=slopes[0], w2=slopes[1] if self.plane else self.w2, b=b)

    def after(self, name: str) -> Self:
        state = self
        if name in ("w", "w2", "b"):
            return replace(self, following=False)
        if name == "data" or (self.data == OWN and name in ("features", "x", "x2", "y")):
            state = replace(self, w=0.0, w2=0.0, b=float(self.unedited.summary.mean[-1]))
        if name == "perpendicular" and self.perpendicular:
            state = replace(state, residuals="lines")
        if name == "data":
            state = replace(state, residuals="squares" if len(self.source.X) <= 100 else "none")
        return state.fit() if state.following else state

    def dragged(self, at: Pointer) -> Self:
        if at.mark == "rows":
            return self.changed("edits", moved(self.edits, at.element, {0: at.x, 1: at.y}))
        grips = self._grips()
        held, other = grips if at.element == 0 else grips[::-1]
        w = (at.y - other[1]) / (held[0] - other[0])
        return replace(self, w=float(w), b=float(at.y - w * held[0]), following=False)

    def view(self) -> View:
        table, line = self.table, self.line
        best = table.remember(_least_squares)
        loss, least = float(_losses(table, line)), float(_losses(table, best))
        variance, n = table.summary.variance(ddof=0)[-1], len(table.X)
        r2 = 1 - loss / variance if variance else np.nan
        mean, products = table.summary.mean, table.summary.products(centred=False)
        gram = np.block([[products[:-1, :-1], n * mean[:-1, None]], [n * mean[:-1], n]])
        model = r"? \, x_1 + ?? \, x_2 + ??" if self.plane else r"? \, x + ??"
        picture = self._plane_chart(table) if self.plane else self._line_chart(table)
        return View(
            [{"data": Panel(picture, 1.15), "loss": self._bowl(table, best, loss, least)}],
            [
                Reading("Loss (MSE)", loss, "loss"),
                Reading("R²", r2, "1 - loss / y.var()", lambda value: number(round(value, 9), 3)),
                Reading("Least possible loss", least, "np.mean((y - ols.predict(X)) ** 2)"),
                Reading("OLS slope", best[0], "ols.coef_[0]"),
                Reading("OLS intercept", best[-1], "ols.intercept_"),
            ],
            self._remark(table, loss, least, r2),
            [
                Formula("Your model", rf"\hat{{y}} = {model}", *line),
                Formula("Its loss", r"\frac{1}{?} \sum_i (y_i - \hat{y}_i)^2 = ?", n, loss),
                Formula(
                    "The normal equations, with θ = (w, b) and a column of ones in X",
                    r"X^\top X \theta = X^\top y \qquad & ? \, \theta = ? \qquad & \theta = ?",
                    *(gram, np.append(products[:-1, -1], n * mean[-1]), best),
                ),
            ],
            f"{table.code}\n"
            "X, y = X[:, :-1], X[:, -1]\n"
            f"w, b = {line[:-1].tolist()}, {self.b}\n"
            "loss = np.mean((y - (X @ w + b)) ** 2)\n"
            "ols = comoment.LinearRegression().fit(X, y)",
            table.footnote,
        )

    def _remark(self, table: Table, loss: float, least: float, r2: float) -> str:
        if table.summary.constant[:-1].any():
            return "A feature never varies, so any slope can fit as well as any other."
        if table.summary.constant[-1]:
            return "The target never varies, so a slope of 0 fits exactly, and R² is not defined."
        if self.perpendicular and not self.plane:
            return (
                "Least squares blames only y for the errors, and measures them vertically. The PCA "
                "line treats both columns alike, and makes the perpendicular distances least."
            )
        if loss <= least + 1e-9 * table.summary.variance()[-1]:
            exact = " Every point lies on it." if r2 > 1 - 1e-9 else ""
            return f"This is the least-squares fit, at the very bottom of the bowl.{exact}"
        worse = " R² is negative: the mean of y alone would do better." if r2 < -1e-9 else ""
        return f"Your loss is {number(loss - least, 3)} above the least possible.{worse}"

    def _scales(self) -> list[Scale]:
        summary, names = self.unedited.summary, self.table.names
        margin = 0.12 * (summary.maximum - summary.minimum) + summary.constant
        ends = list(zip(summary.minimum - margin, summary.maximum + margin, strict=True))
        if self.data != OWN:
            ends = [(0, 10)] * (len(names) - 1) + [(0, 9)]
        return [Scale(name, domain) for name, domain in zip(names, ends, strict=True)]

    def _grips(self) -> Matrix:
        low, high = np.array(self._scales()[0].domain)
        across = low + _GRIPS * (high - low)
        return np.column_stack([across, self.w * across + self.b])

    def _line_chart(self, table: Table) -> Chart:
        (x, y), points = self._scales(), table.sample
        ends, (across, up) = np.array(x.domain), points.T
        fitted = np.column_stack([across, self.w * across + self.b])
        marks: list[Mark] = []
        if self.residuals == "squares":
            side = (up - fitted[:, 1]) * _ASPECT * np.ptp(ends) / np.ptp(np.array(y.domain))
            side *= -1 if self.w >= 0 else 1
            tint = min(0.16, 8 / len(points))
            marks.append(
                Rects(
                    across,
                    fitted[:, 1],
                    across + side,
                    up,
                    key="squares",
                    color="red",
                    opacity=tint,
                )
            )
        if self.residuals != "none":
            marks.append(links(points, fitted, key="residuals", name="residuals", color="red"))
        if self.perpendicular and not table.summary.constant.all():
            pca, reach = table.pca, np.ptp(ends) + np.ptp(np.array(y.domain))
            feet = pca.restore(pca.transform(points) * [1, 0])
            axis = pca.restore(np.array([[-reach, 0], [reach, 0]]))
            marks.append(links(points, feet, key="distances", color="green", dash="dotted"))
            marks.append(curve(axis, key="pca", name="PCA line", color="green", dash="dashed"))
        marks += [
            curve(np.c_[ends, self.w * ends + self.b], key="line", name="your line", color="ink"),
            dots(points, key="rows", labels=table.labels, draggable=table.complete),
            handle(self._grips(), "grips"),
        ]
        equal = self.data != OWN
        return Chart(marks, x, y, title="The data and your line", aspect=_ASPECT, equal=equal)

    def _plane_chart(self, table: Table) -> Chart:
        scales, points = self._scales(), table.sample
        across, up = (np.interp(range(7), (0, 6), np.array(one.domain)) for one in scales[:2])
        heights = self.w * across + self.w2 * up[:, None] + self.b
        fitted = np.c_[points[:, :2], points[:, :2] @ self.line[:2] + self.b]
        marks: list[Mark] = [
            Surface(across, up, heights, key="plane", ramp=None, color="orange", opacity=0.3),
            *[links(points, fitted, key="residuals", color="red")] * (self.residuals != "none"),
            dots(points, key="rows", labels=table.labels),
        ]
        return Chart(marks, *scales, title="The data and your plane", view=(-125, 16))

    def _bowl(self, table: Table, best: Vector, loss: float, least: float) -> Chart:
        """Over the first two parameters. A plane's intercept is the best for its slopes."""
        across, up = (
            np.linspace(min(low, mine, its), max(high, mine, its), _MESH)
            for (low, high, _), mine, its in zip(self.ranges[:2], self.line, best, strict=False)
        )
        grid = np.stack(np.meshgrid(across, up), axis=-1)
        if self.plane:
            mean = table.summary.mean
            grid = np.dstack([grid, mean[-1] - grid @ mean[:-1]])
        here = [*self.line[:2], loss]
        marks = [
            Surface(across, up, _losses(table, grid), key="bowl", opacity=0.75),
            links([*here[:2], 0], here, key="height", color="orange", dash="dotted"),
            dots([*best[:2], least], key="best", name="minimum", color="ink", shape="star", size=5),
            dots(here, key="here", name="you are here", color="orange", size=7),
        ]
        x, y = Scale("w₁" if self.plane else "w"), Scale("w₂" if self.plane else "b")
        title = "Loss over the slopes, at the best b" if self.plane else "Loss over (w, b)"
        return Chart(marks, x, y, Scale("MSE", (0, None)), title=title, view=(-62, 28))
