"""Kernel PCA finds curved components, where linear PCA can only turn the plane."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np

import comoment
from comoment.explorers.controls import OWN, Choice, Column, Data, Slider
from comoment.explorers.explorer import Explorer
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import dots, reach_of, square
from comoment.explorers.library import load_estimators
from comoment.explorers.tables import Table
from comoment.explorers.view import Reading, View
from comoment.present.chart import Chart, Scale
from comoment.present.colors import Color, ColorBy
from comoment.present.marks import contours, shading
from comoment.present.wording import percent
from comoment.shapes import Matrix

_DATA = {"circles": "Circles", "moons": "Moons", "spiral": "A spiral"}
_KERNELS = {"rbf": "Gaussian (RBF)", "poly": "Polynomial", "sigmoid": "Sigmoid", "linear": "Linear"}
_WIDTHS = {"circles": 0.3, "moons": 0.2, "spiral": 0.16, OWN: 1.0}
_LATEX = {
    "rbf": r"\exp(-\gamma \|x - y\|^2) & = \exp(-? \, \|x - y\|^2)",
    "poly": r"(\gamma x^\top y + 1)^p & = (? \, x^\top y + 1)^{?}",
    "sigmoid": r"\tanh(\gamma x^\top y + 1) & = \tanh(? \, x^\top y + 1)",
    "linear": r"x^\top y",
}
_COUNT, _GRID = 200, 44
_HALF = np.repeat([0.0, 1.0], _COUNT // 2)
_ORDER = np.arange(_COUNT, dtype=float)


@lru_cache(8)
def _generated(name: str, noise: float) -> Table:
    turn = np.exp(2j * np.pi * (_ORDER % (_COUNT // 2)) / (_COUNT // 2))
    half_turn = np.exp(1j * np.pi * (_ORDER % (_COUNT // 2)) / (_COUNT // 2 - 1))
    along = np.sqrt(np.linspace(0.08, 1, _COUNT))
    points = {
        "circles": turn * (1 - 0.7 * _HALF),
        "moons": (half_turn - 0.5 - 0.25j) * (1 - 2 * _HALF),
        "spiral": 1.2 * along * np.exp(4j * np.pi * along),
    }[name]
    scatter = np.random.default_rng(2).normal(0, noise, (_COUNT, 2))
    return Table.of(np.column_stack([points.real, points.imag]) + scatter)


class KernelComponents(Explorer):
    title = "Kernel PCA"
    summary = "Bend the components, and pull apart what no straight line can."
    advice = "Slide the kernel's width. Between too narrow and too wide, the shapes come apart."
    cover = "input", ""
    tour = (
        (
            "kernel=linear",
            "A linear kernel is ordinary PCA: straight contours, and rings stay rings.",
        ),
        ("width=0.3", "A Gaussian kernel compares neighbours. Its first component is a bullseye."),
        ("width=3", "Too wide, and all points look alike. It is nearly linear again."),
        ("data=moons", "A narrow kernel follows each moon, and one number tells them apart."),
        ("data=spiral", "On a spiral, the component changes along the curve and not across it."),
    )

    data: Annotated[str, Data("Data", _DATA)] = "circles"
    noise: Annotated[float, Slider("Noise", 0, 0.2, 0.005, when=lambda s: s.data != OWN)] = 0.04
    x: Annotated[int, Column("Across", when=lambda s: s.data == OWN)] = 0
    y: Annotated[int, Column("Up", when=lambda s: s.data == OWN)] = 1
    kernel: Annotated[str, Choice("Kernel", _KERNELS)] = "rbf"
    width: Annotated[
        float, Slider("Width σ", 0.05, 5, 0.01, log=True, when=lambda s: s.kernel != "linear")
    ] = 0.3
    degree: Annotated[int, Slider("Degree p", 1, 6, when=lambda s: s.kernel == "poly")] = 2

    def built_in(self, name: str) -> Table:
        return _generated(name, self.noise)

    def after(self, name: str) -> Self:
        return replace(self, width=_WIDTHS[self.data]) if name == "data" else self

    def view(self) -> View:
        load_estimators()
        table, own = self.source.select([self.x, self.y]), self.data == OWN
        table = table.standardized.thinned if own else table
        X, gamma, code = table.X, 1 / (2 * self.width**2), table.code
        options: dict[str, Any] = {"kernel": self.kernel, "gamma": gamma, "degree": self.degree}
        linear, curved = comoment.PCA(2).fit(X), comoment.KernelPCA(2, **options).fit(X)
        flat, bent = linear.transform(X), curved.transform(X)
        readings = [
            Reading(
                f"{name} PC1's share",
                model.explained_variance_ratio_[0],
                f"{name.lower()}.explained_variance_ratio_[0]",
                percent,
            )
            for name, model in (("Linear", linear), ("Kernel", curved))
        ]
        color, hidden, remark = table.color, X[:, 0], "Both columns are standardised first."
        if not own:
            spiral = self.data == "spiral"
            hidden, what = (_ORDER, "position") if spiral else (_HALF, "group")
            color = ColorBy(hidden, what) if spiral else ColorBy(np.where(hidden, "B", "A"))
            code += f"\n{what} = np.arange({_COUNT}){'' if spiral else f' // {_COUNT // 2}'}"
            links = np.abs(comoment.correlation(np.c_[hidden, flat[:, 0], bent[:, 0]])[0, 1:])
            readings += [
                Reading(
                    f"{name} |r| with {what}",
                    r,
                    f"abs(comoment.correlation(np.c_[{what}, {scores}[:, 0]])[0, 1])",
                    "{:.3f}".format,
                )
                for name, scores, r in zip(
                    ("Linear", "Kernel"), ("flat", "bent"), links, strict=True
                )
            ]
            remark = (
                f"Kernel PC1 follows the {what} of each point, though it was never told it."
                if links[1] > max(0.75, links[0] + 0.05)
                else f"Kernel PC1 does not yet reveal the {what}. Try another kernel or width."
            )
        # A component's sign is arbitrary. This one keeps the colours steady as the width slides.
        signs = np.where((np.c_[hidden, X[:, 1]] * bent).sum(axis=0) < 0, -1, 1)
        given = {"rbf": [gamma], "poly": [gamma, self.degree], "sigmoid": [gamma], "linear": []}
        formulas = [Formula("The kernel", f"k(x, y) = {_LATEX[self.kernel]}", *given[self.kernel])]
        if self.kernel != "linear":
            latex = r"\gamma = \frac{1}{2 \sigma^2} = \frac{1}{2 \times {?}^2} = ?"
            formulas.append(Formula("Its width", latex, self.width, gamma))
        latex = r"\tilde{K} a = \lambda a, \quad \lambda_1 = ?"
        return View(
            [
                {
                    "input": _contoured(table, curved, signs[0], color),
                    "linear": _scores(flat, color, "Linear PCA"),
                    "kernel": _scores(bent * signs, color, "Kernel PCA"),
                }
            ],
            readings,
            remark,
            [*formulas, Formula("PCA of the centred kernel matrix", latex, curved.eigenvalues_[0])],
            f"{code}\n"
            "linear = comoment.PCA(2).fit(X)\n"
            f"kernel = comoment.KernelPCA(2, kernel={self.kernel!r}, "
            f"gamma=1 / (2 * {self.width}**2), degree={self.degree}).fit(X)\n"
            "flat, bent = linear.transform(X), kernel.transform(X)",
            table.footnote,
        )


def _contoured(table: Table, model: "comoment.KernelPCA", sign: float, color: Color) -> Chart:
    reach = max(reach_of(table.sample), 1.4)
    side = np.linspace(-reach, reach, _GRID)
    grid = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    first = sign * model.transform(grid)[:, 0].reshape(_GRID, _GRID)
    marks = [
        shading(side, side, first, key="heights", ramp="signed", opacity=0.45),
        contours(side, side, first, np.linspace(first.min(), first.max(), 10)[1:-1], opacity=0.6),
        dots(table.sample, key="rows", labels=table.labels, color=color, size=3),
    ]
    return square(marks, table.names, 0, reach, title="Input, with contours of kernel PC1")


def _scores(scores: Matrix, color: Color, title: str) -> Chart:
    marks = [dots(scores, key="rows", color=color, size=3)]
    return Chart(marks, Scale("PC1"), Scale("PC2"), title=title, equal=True, aspect=1)
