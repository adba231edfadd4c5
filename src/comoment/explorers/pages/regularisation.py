"""Why the lasso's diamond gives exact zeros, and ridge's circle does not."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np

import comoment
from comoment.explorers.controls import Choice, Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import CIRCLE, curve, dots, handle, label, square
from comoment.explorers.view import Panel, Reading, View
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Line, Mark, Points, Polygon, Rule
from comoment.present.wording import number
from comoment.shapes import Matrix, Vector

_LEAST, _MOST = 0.05, 50.0
_ALPHAS = np.geomspace(_LEAST, _MOST, 90)
_DIAMOND = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
_RINGS = np.vstack([np.r_[radius * CIRCLE, [[np.nan] * 2]] for radius in np.arange(1, 9) * 0.7])


class Regularisation(Explorer):
    title = "Regularisation geometry"
    summary = "See why a diamond sets weights to zero, and a circle never does."
    advice = (
        "Raise α until the solution lands on a corner of the diamond. "
        "Then drag the OLS point about, and try the same with L2."
    )
    cover = "plane", ""
    tour = (
        ("penalty=l2", "The solution is where a loss contour just touches the penalty's circle."),
        ("penalty=l2&alpha=20", "Ridge shrinks both weights, but neither ever reaches zero."),
        ("alpha=6", "The diamond has corners on the axes. Touch one, and a weight is exactly 0."),
        (
            "correlation=0.9&alpha=9",
            "Correlated features tilt the contours. One stands in for both.",
        ),
        ("alpha=0.05&playing=1", "As α grows, the solution travels the whole path to the origin."),
    )

    penalty: Annotated[str, Choice("Penalty", {"l1": "L1, lasso", "l2": "L2, ridge"})] = "l1"
    alpha: Annotated[float, Slider("Strength α", _LEAST, _MOST, 0.01, log=True)] = 2.5
    correlation: Annotated[float, Slider("Features' correlation", -0.95, 0.95, 0.05)] = 0.3
    first: Annotated[float, Slider("OLS θ₁", -4, 4, 0.05)] = 3.0
    second: Annotated[float, Slider("OLS θ₂", -4, 4, 0.05)] = 2.0
    path: Annotated[bool, Toggle("Show the path")] = True

    @button("Animate α", plays=True)
    def animate(self) -> Self:
        return replace(self, alpha=_LEAST, playing=True)

    def next_frame(self) -> Self:
        alpha = float(f"{self.alpha * 1.06:.3g}")
        return replace(self, alpha=alpha, playing=alpha < _MOST)

    def dragged(self, at: Pointer) -> Self:
        if at.panel == "weights":
            return replace(self, alpha=float(f"{at.x:.3g}"))
        return replace(self, first=at.x, second=at.y)

    def view(self) -> View:
        ols, lasso = np.array([self.first, self.second]), self.penalty == "l1"
        X = np.linalg.cholesky([[1, self.correlation], [self.correlation, 1]]).T
        alphas = np.union1d(_ALPHAS, self.alpha)[::-1]
        # The library's lasso divides the RSS by 2n, which is 4 here.
        solved = (
            comoment.lasso_path(X, X @ ols, alphas=alphas / 4)
            if lasso
            else comoment.ridge_path(X, X @ ols, alphas=alphas)
        )
        path = solved[1].T + 0.0
        theta = path[np.flatnonzero(alphas == self.alpha)[0]]
        rss, zeros = float(np.sum((X @ (theta - ols)) ** 2)), int((theta == 0).sum())
        size = float(np.abs(theta).sum() if lasso else theta @ theta)
        norm, worked = (
            (r"\|\theta\|_1", "np.abs(theta).sum()")
            if lasso
            else (r"\|\theta\|^2", "theta @ theta")
        )
        model = f"Lasso({self.alpha} / (2 * len(X))" if lasso else f"Ridge({self.alpha}"
        return View(
            [
                {
                    "plane": Panel(self._plane(X, ols, theta, path, rss), 1.1),
                    "weights": self._weights(alphas, path, theta),
                }
            ],
            [
                Reading("θ₁", theta[0], "theta[0]"),
                Reading("θ₂", theta[1], "theta[1]"),
                Reading("Exactly zero", zeros, "(theta == 0).sum()", "{} of 2".format),
                Reading("RSS", rss, "np.sum((y - X @ theta) ** 2)"),
                Reading("Penalty", self.alpha * size, f"{self.alpha} * ({worked})"),
            ],
            self._remark(ols, theta, zeros),
            [
                Formula(
                    "What is minimised",
                    rf"\|y - X \theta\|^2 + \alpha {norm} & = ? + ? \times ? & = ?",
                    *(rss, self.alpha, size, rss + self.alpha * size),
                ),
                Formula("The contours' shape", r"X^\top X = ?", (X.T @ X).round(12)),
            ],
            "\n# Two rows are enough to give these contours, around this least-squares solution.\n"
            f"X = np.linalg.cholesky([[1, {self.correlation}], [{self.correlation}, 1]]).T\n"
            f"y = X @ {ols.tolist()}\n"
            f"theta = comoment.{model}, fit_intercept=False).fit(X, y).coef_",
        )

    def _remark(self, ols: Vector, theta: Vector, zeros: int) -> str:
        if not ols.any():
            return "Least squares is at the origin already, so there is nothing to shrink."
        if self.penalty == "l2":
            share = number(100 * np.linalg.norm(theta) / np.linalg.norm(ols), 3)
            return f"The weights have shrunk to {share}% of their length. A circle has no corners."
        return (
            "The contour touches an edge of the diamond, so both weights have shrunk and survive.",
            "The contour touches a corner of the diamond: one weight is exactly zero.",
            "α is so large that the diamond has closed. Both weights are exactly zero.",
        )[zeros]

    def _plane(self, X: Matrix, ols: Vector, theta: Vector, path: Matrix, rss: float) -> Chart:
        lasso, unbend = self.penalty == "l1", np.linalg.inv(X).T
        ball = np.abs(theta).sum() * _DIAMOND if lasso else np.linalg.norm(theta) * CIRCLE
        trail = curve(
            np.r_[[[0, 0]], path, [ols]], key="path", name="path", color="purple", dash="dashed"
        )
        marks: list[Mark] = [
            Rule(x=0, dash="solid", width=1),
            Rule(y=0, dash="solid", width=1),
            curve(ols + _RINGS @ unbend, key="contours", color="blue", opacity=0.25, width=1),
            Polygon(*ball.T, key="ball", name="equal penalty", color="green", width=2),
            curve(ols + np.sqrt(rss) * CIRCLE @ unbend, key="touching", name="equal loss"),
            *[trail] * self.path,
            dots(theta, key="solution", name="solution", color="red", shape="diamond", size=7),
            handle(ols, "ols"),
            label(ols + np.array([0.2, 0]), "OLS", anchor="right", bold=True),
        ]
        return square(marks, ["θ₁", "θ₂"], 0.6, 5, title="The plane of the two weights")

    def _weights(self, alphas: Vector, path: Matrix, theta: Vector) -> Chart:
        marks = [
            Rule(y=0, dash="solid", width=1),
            Line(alphas, path[:, 0], key="first", name="θ₁"),
            Line(alphas, path[:, 1], key="second", name="θ₂", color="teal", dash="dashed"),
            Rule(x=self.alpha, key="alpha", text="α", color="ink", draggable=True),
            Points(self.alpha, theta, key="now", color="red", shape="diamond", size=5),
        ]
        x = Scale("strength α", (0.8 * _LEAST, 1.25 * _MOST), log=True)
        return Chart(marks, x, Scale("weight"), title="The weights as α grows", aspect=1.1)
