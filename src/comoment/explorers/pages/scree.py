"""How many components to keep: by share, at the elbow, or by Kaiser's rule."""

from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Self

import numpy as np

from comoment.explorers.controls import OWN, Columns, Data, Slider, Toggle
from comoment.explorers.explorer import Explorer, Pointer
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import handle, restyled
from comoment.explorers.pictures import COLUMNS_SHOWN, ROWS_SHOWN, digit_pictures, first_cells
from comoment.explorers.tables import Table, example
from comoment.explorers.view import Reading, View
from comoment.plurals import counted
from comoment.present.chart import Chart, Scale
from comoment.present.charts.components import cumulative, scree
from comoment.present.marks import Line, Rule
from comoment.present.wording import percent
from comoment.selection.dimension import by_share, elbow
from comoment.shapes import Vector

_DATA = {
    "synthetic": "Synthetic, elbow at 3",
    "iris": "Iris",
    "digits": "Handwritten digits",
    "states": "US states",
}
_MOST_COLUMNS = 300
_SYNTHETIC = """
rng = np.random.default_rng(0)  # Three hidden factors, mixed into ten noisy columns.
mixing = np.linalg.qr(rng.normal(size=(10, 3)))[0].T
X = rng.normal(size=(300, 3)) * [3, 2.4, 1.9] @ mixing + rng.normal(0, 0.3, (300, 10))"""


@cache
def _synthetic() -> Table:
    scope: dict[str, Any] = {"np": np}
    exec(_SYNTHETIC, scope)
    return Table(scope["X"], tuple(f"x{place}" for place in range(1, 11)), _SYNTHETIC)


class Scree(Explorer):
    title = "Scree plot"
    summary = "Read the eigenvalues to decide how many components to keep."
    advice = "Drag the threshold to see the k that reaches it. Then slide k, and watch the error."
    cover = "scree", ""
    tour = (
        ("k=3", "Three tall bars, then rubble. The elbow says that the rest is noise."),
        ("data=iris&standardize=1", "Kaiser keeps eigenvalues above 1: one column's worth."),
        ("data=states&threshold=0.99", "How many of 15 components explain 99% of the US states?"),
        ("data=digits&k=4&rebuild=1", "Four components of 64 give blurs. Slide k up to sharpen."),
    )

    data: Annotated[str, Data("Data", _DATA)] = "synthetic"
    features: Annotated[
        tuple[int, ...], Columns("Columns", _MOST_COLUMNS, when=lambda s: s.data == OWN)
    ] = ()
    standardize: Annotated[bool, Toggle("Standardise")] = False
    threshold: Annotated[float, Slider("Threshold", 0.1, 0.999, 0.001)] = 0.95
    k: Annotated[int, Slider("Components kept, k", 1, lambda s: s.most)] = 3
    rebuild: Annotated[bool, Toggle("Show the reconstruction")] = False
    compare: Annotated[bool, Toggle("Compare with the original", when=lambda s: s.rebuild)] = True

    def built_in(self, name: str) -> Table:
        return _synthetic() if name == "synthetic" else example(name)

    @property
    def most(self) -> int:
        return min(len(self.source.X), len(self.features))

    @property
    def table(self) -> Table:
        table = self.source.select(self.features)
        return table.standardized if self.standardize else table

    @property
    def reaching(self) -> int:
        variances = self.table.pca.variances
        return by_share(variances, variances.sum(), self.threshold)

    def after(self, name: str) -> Self:
        if name == "data":
            return replace(self, standardize=self.data in ("states", OWN)).after("standardize")
        follows = name in ("standardize", "threshold") and not self.table.summary.constant.all()
        return replace(self, k=self.reaching) if follows else self

    def dragged(self, at: Pointer) -> Self:
        if at.panel == "error":
            return replace(self, k=round(at.x))
        return self.changed("threshold", round(at.y, 3))

    def clicked(self, at: Pointer) -> Self:
        return replace(self, k=round(at.x))

    def view(self) -> View:
        table, k, needed = self.table, self.k, self.reaching
        pca = table.pca
        variances, errors = pca.variances, pca.reconstruction_errors()
        total, bend = float(variances.sum()), elbow(variances)
        kept, reached = variances[:k].sum(), variances[:needed].sum() / total
        bars = scree(variances, total, kept=k, elbow=bend, kaiser=self.standardize, shares=False)
        running = cumulative(variances, total, threshold=self.threshold)
        running = restyled(running, "threshold", draggable=True, width=1.5)
        marks = [Rule(x=needed, key="needed", text=f"k = {needed}", color="blue"), *running.marks]
        kaiser = f" Kaiser's rule keeps {max(1, (variances > 1).sum())}." * self.standardize
        return View(
            [
                {
                    "scree": replace(bars, clickable=True),
                    "cumulative": replace(running, marks=marks),
                },
                *([self._pictures(table)] if self.rebuild else []),
                {"error": _error_chart(errors, k)},
            ],
            [
                Reading(
                    "k for the threshold",
                    needed,
                    f"comoment.PCA({self.threshold}).fit(X).n_components_",
                ),
                Reading("Elbow", bend, 'comoment.PCA("elbow").fit(X).n_components_'),
                Reading(
                    "Variance kept",
                    kept / total,
                    f"pca.explained_variance_ratio_[:{k}].sum()",
                    percent,
                ),
                Reading("Reconstruction error", errors[k], f"pca.reconstruction_error()[{k}]"),
            ],
            f"It takes {counted(needed, 'component')} of {len(variances)} to reach "
            f"{100 * self.threshold:.4g}% of the variance, and that gives {percent(reached)}. "
            f"The elbow is at {bend}.{kaiser}",
            [
                Formula(
                    "Share of the variance kept",
                    r"\frac{\sum_{i \le ?} \lambda_i}{\sum_{i \le ?} \lambda_i}"
                    r" & = \frac{?}{?} = ?",
                    *(k, len(variances), kept, total, kept / total),
                ),
                Formula(
                    "The error is what was left out",
                    r"\frac{n - 1}{n} \sum_{i > k} \lambda_i & = \frac{?}{?} \times ? = ?",
                    *(len(table.X) - 1, len(table.X), variances[k:].sum(), errors[k]),
                ),
            ],
            f"{table.code}\npca = comoment.PCA().fit(X)",
            table.footnote,
        )

    def _pictures(self, table: Table) -> dict[str, Chart]:
        pca, first = table.pca, table.sample[:ROWS_SHOWN]
        scores = pca.transform(first) * (np.arange(pca.k) < self.k)
        versions = {"Original": first} if self.compare else {}
        versions[f"Rebuilt from {counted(self.k, 'component')}"] = pca.restore(scores)
        charts = {}
        for title, rows in versions.items():
            if self.data == "digits":
                raw = self.source.summary
                chart = digit_pictures(rows * raw.scale() + raw.mean if self.standardize else rows)
            else:
                chart, reach = first_cells(rows, table), np.abs(first[:, :COLUMNS_SHOWN]).max()
                chart = restyled(chart, "cells", domain=(-reach, reach), annotate=False)
            charts[title.split()[0].lower()] = replace(chart, title=title)
        return charts


def _error_chart(errors: Vector, k: int) -> Chart:
    counts = np.arange(len(errors))
    marks = [
        Line(counts, errors, key="errors", color="red"),
        handle([k, errors[k]], "k", "red"),
    ]
    x, y = Scale("components kept, k", format="integer"), Scale("mean squared distance")
    return Chart(marks, x, y, title="Reconstruction error", aspect=0.22, clickable=True)
