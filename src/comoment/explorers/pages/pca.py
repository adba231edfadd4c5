"""PCA in its three steps: centre, find the components, project."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, Self

import numpy as np

import comoment
from comoment.explorers.clouds import rotation
from comoment.explorers.controls import OWN, Choice, Column, Data, Edits, Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import dots, label, links, reach_of, square
from comoment.explorers.tables import Cells, Table, example, moved
from comoment.explorers.view import Reading, View
from comoment.present.chart import Chart
from comoment.present.charts.components import cumulative, scree
from comoment.present.marks import Mark
from comoment.present.wording import percent
from comoment.shapes import Matrix, Vector

_DATA = {"generated": "A generated cloud", "iris": "Iris"}
_SHAPES = {"long": "Elongated", "round": "Round", "two": "Two clusters", "curved": "Curved"}
_REMARKS = (
    "Press Center to move the cloud's mean to the origin.",
    "The mean is now at the origin, and the shape is as it was. Next, Find PCs.",
    "The components are at right angles, and each is drawn as long as its eigenvalue. Now Project.",
)
_OFFSET = np.array([2, 1.5, 1])
_CLOUD: dict[str, Any] = {"when": lambda s: s.data == "generated", "clears": ("edits",)}


@lru_cache(8)
def _generated(shape: str, count: int, spread: float, degrees: float, dimensions: int) -> Table:
    noise = np.random.default_rng(11).standard_normal((count, 3)).clip(-2.6, 2.6)
    along, across, up = noise.T
    along, across = {
        "long": (1.6 * along, 0.65 * across),
        "round": (along, across),
        "two": (0.5 * along + 1.8 * (-1) ** np.arange(count), 0.6 * across),
        "curved": (1.5 * along, 0.25 * across + 1.1 - 1.6 * np.cos(along)),
    }[shape]
    cloud = np.column_stack([along, spread * across, 0.45 * spread * up + 0.35 * along])
    return Table.of((cloud @ rotation(degrees, 3) + _OFFSET)[:, :dimensions])


class StepByStep(Explorer):
    title = "PCA step by step"
    summary = "Centre the cloud, find its axes, and keep the longest."
    advice = (
        "Press Center, Find PCs and Project in turn. "
        "Then drag a raw point or turn the cloud, and all the steps follow."
    )
    cover = "components", "step=2"
    tour = (
        ("step=0&playing=1", "Subtract the mean. Variance is measured from the cloud's middle."),
        ("step=1&playing=1", "The covariance matrix's eigenvectors are the cloud's own axes."),
        ("step=2&playing=1", "Turn those axes level and drop the short one: one number a point."),
        ("rebuild=1", "Going back gives each point's shadow on PC1. The red lines are the loss."),
        ("shape=round&rebuild=1", "A round cloud has no long axis, so half the variance is lost."),
        (
            "dimensions=3&kept=2",
            "In 3D, two components span the best plane. Drag a box to turn it.",
        ),
    )

    data: Annotated[str, Data("Data", _DATA)] = "generated"
    dimensions: Annotated[str, Choice("Space", {"2": "2D", "3": "3D"}, clears=("edits",))] = "2"
    shape: Annotated[str, Choice("Cluster shape", _SHAPES, **_CLOUD)] = "long"
    points: Annotated[int, Slider("Points", 20, 200, **_CLOUD)] = 100
    spread: Annotated[float, Slider("Spread across", 0, 2.5, 0.05, **_CLOUD)] = 1.0
    rotation: Annotated[int, Slider("Rotation, in degrees", -90, 90, **_CLOUD)] = 30
    x: Annotated[int, Column("Across", when=lambda s: s.data != "generated")] = 0
    y: Annotated[int, Column("Up", when=lambda s: s.data != "generated")] = 2
    z: Annotated[int, Column("Third", when=lambda s: s.data != "generated" and s.d == 3)] = 1
    standardize: Annotated[bool, Toggle("Standardise", when=lambda s: s.data != "generated")] = (
        False
    )
    kept: Annotated[int, Slider("Components kept", 1, lambda s: min(s.d, len(s.source.X)))] = 1
    rebuild: Annotated[bool, Toggle("Show the reconstruction")] = False
    edits: Annotated[Cells, Edits()] = ()
    step: Annotated[int, Slider("", 0, 3)] = 3

    @property
    def d(self) -> int:
        return int(self.dimensions)

    def built_in(self, name: str) -> Table:
        cloud = self.shape, self.points, self.spread, self.rotation, self.d
        return _generated(*cloud) if name == "generated" else example(name)

    @cached_property
    def table(self) -> Table:
        if self.data == "generated":
            return self.source.edited(self.edits)
        table = self.source.select([self.x, self.y, self.z][: self.d])
        return table.standardized if self.standardize else table

    @property
    def signs(self) -> Vector:
        """A component's sign is arbitrary. With these, none flips as the cloud turns."""
        components = self.table.pca.axes.T
        steady = rotation(self.rotation * (self.data == "generated"), self.d)[: len(components)]
        return np.where(np.vecdot(components, steady) < 0, -1.0, 1.0)

    @property
    def standardized(self) -> bool:
        return self.standardize and self.data != "generated"

    @button("Center")
    def center(self) -> Self:
        return replace(self, step=0, playing=True)

    @button("Find PCs")
    def find(self) -> Self:
        return replace(self, step=1, playing=True)

    @button("Project")
    def project(self) -> Self:
        return replace(self, step=2, playing=True)

    @property
    def frame_seconds(self) -> float:
        return 0.6

    def next_frame(self) -> Self:
        return replace(self, step=self.step + 1, playing=False)

    def after(self, name: str) -> Self:
        return replace(self, standardize=self.data == OWN) if name == "data" else self

    def dragged(self, at: Pointer) -> Self:
        return replace(self, edits=moved(self.edits, at.element, {0: at.x, 1: at.y}))

    def view(self) -> View:
        table, k = self.table, self.kept
        pca, signs = table.pca, self.signs[:k]
        axes = pca.axes.T[:k] * signs[:, None]
        # A standardised mean is zero, and not its rounding error.
        mean = np.zeros(self.d) if self.standardized else pca.columns.mean
        variances, total = pca.variances, pca.total_variance
        share, error = pca.ratios[:k].sum(), pca.reconstruction_errors()[k]
        across, aspect = (3, 1.0) if self.d == 2 else (2, 0.5)  # A box needs more room.
        bars = scree(variances, total, kept=k, shares=False)
        panels = [
            *self._steps(table).items(),
            ("scree", replace(bars, title="Scree plot", aspect=aspect)),
            ("share", replace(cumulative(variances, total), aspect=aspect)),
        ]
        remark = f"Keeping {k} of {self.d} dimensions keeps {percent(share)} of the variance."
        if variances[-1] < 1e-4 * total:
            remark += " The cloud is flat, so its last component carries next to nothing."
        elif variances[1] > 0.7 * variances[0]:
            remark += (
                " The eigenvalues are close, so a small change can swing the components round."
            )
        return View(
            [dict(panels[at : at + across]) for at in range(0, len(panels), across)],
            [
                *(
                    Reading(f"Eigenvalue {at + 1}", value, f"pca.explained_variance_[{at}]")
                    for at, value in enumerate(variances)
                ),
                Reading(
                    "Variance kept", share, f"pca.explained_variance_ratio_[:{k}].sum()", percent
                ),
                Reading("Reconstruction error", error, f"pca.reconstruction_error()[{k}]"),
            ],
            _REMARKS[self.step] if self.step < 3 else remark,
            [
                Formula("Centre", r"\tilde{x} = x - ?", mean),
                Formula(
                    "Find the components: Σv = λv",
                    r"? \, ? & = ? \, ?",
                    *(table.summary.covariance(), axes[0], variances[0], axes[0]),
                ),
                Formula("Project", r"z = ? \, \tilde{x}", axes),
            ],
            f"{table.code}\npca = comoment.PCA().fit(X)\nscores = pca.transform(X)[:, :{k}]"
            + f" * {signs.tolist()}  # Either sign will do." * bool(signs.min() < 0),
            table.footnote,
        )

    def _steps(self, table: Table) -> dict[str, Chart]:
        """Until its step is taken, each panel shows what the one before it left."""
        X, pca, names, made = table.sample, table.pca, table.names, self.data == "generated"
        mean = pca.columns.mean
        near = max(reach_of(X, mean), 4.2 * made)
        # A generated cloud is centred within one view, so that it is seen to move.
        middle, reach = (_OFFSET[: self.d] / 2, max(near + 0.8, 5)) if made else (mean, near)
        axes = pca.axes.T * self.signs[:, None]
        scores = np.zeros_like(X)
        scores[:, : self.kept] = comoment.project(X - mean, axes[: self.kept])
        tips = axes * (0.85 * near * pca.variances / pca.variances[0])[:, None]
        titles = [f"PC{at + 1}" for at in range(self.d)]

        def cloud(points: Matrix, step: int, **style: Any) -> Mark:
            style = {"labels": table.labels, "size": 3, "color": table.color, **style}
            return dots(points, key="rows", opacity=0.75 if self.step >= step else 0.3, **style)

        def centre(point: Any) -> Mark:
            return dots(point, key="mean", labels=["mean"], color="orange", shape="plus", size=7)

        shift = mean * (self.step < 1)
        found: list[Mark] = [cloud(X - mean, 2)]
        if self.rebuild:
            rebuilt = scores[:, : len(axes)] @ axes
            found.append(links(X - mean, rebuilt, key="errors", name="error", color="red", width=1))
            found.append(dots(rebuilt, key="rebuilt", name="rebuilt", color="ink", size=2))
        found.append(links(0 * mean, tips * (self.step > 1), color="orange", width=3, arrow=True))
        found += [label(tips, titles[: len(tips)], key="names", bold=True)] * (self.step > 1)
        done = self.step > 2
        raw = [cloud(X, 0, draggable=made and self.d == 2), centre(mean)]
        centred = [cloud(X - mean + shift, 1), centre(shift)]
        projected = [cloud(scores if done else X - mean, 3)]
        start = "Standardised data" if self.standardized else "Raw data and its mean"
        return {
            "raw": square(raw, names, middle, reach, title=start),
            "centred": square(
                centred, names, middle if made else shift, reach, title="1 · Centred"
            ),
            "components": square(found, names, 0, near, title="2 · Principal components"),
            "projected": square(
                projected, titles if done else names, 0, near, title="3 · Projected"
            ),
        }
