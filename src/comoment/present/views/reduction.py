"""The charts of a reduction, whether it comes from a table or from an estimator and its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comoment.present.chart import Chart
from comoment.present.charts import components
from comoment.present.views.shown import Shown
from comoment.selection.dimension import elbow
from comoment.shapes import Matrix, Vector
from comoment.solvers.pca.components import Components
from comoment.workflow.projection import PCAModel
from comoment.workflow.reduction import Reduction

_FEWEST_BARS, _MOST_BARS = 20, 300


@dataclass(frozen=True, eq=False)
class Spectrum:
    variances: Vector  # Those that can be above zero, of which the first `kept` are kept.
    total: float
    kept: int
    threshold: float | None
    kaiser: bool

    @classmethod
    def of(cls, found: Reduction) -> "Spectrum":
        variances = found.spectrum[: max(found.account.rows_used - 1, found.model.k)]
        threshold = found.wanted if isinstance(found.wanted, float) else None
        kaiser = found.standardized and found.loadings is not None
        return cls(variances, found.total_variance, found.model.k, threshold, kaiser)

    @property
    def elbow(self) -> int | None:
        return elbow(self.variances) if len(self.variances) > 2 else None

    def scree(self) -> Chart:
        count = min(max(_FEWEST_BARS, self.kept + self.kept // 4 + 1), _MOST_BARS)
        variances = self.variances[:count]
        # A line that is lost in the axis, or is beyond the bars, would only mislead.
        kaiser = self.kaiser and variances[-1] < 1.5
        bend = self.elbow if (self.elbow or 0) <= count else None
        chart = components.scree(
            variances,
            self.total,
            kept=self.kept,
            threshold=self.threshold,
            elbow=bend,
            kaiser=kaiser,
        )
        cut = f"The first {count} of {len(self.variances):,} components."
        return replace(chart, caption=cut if count < len(self.variances) else "")


@dataclass(frozen=True, eq=False)
class ScoreView:
    values: Matrix
    titles: Sequence[str]
    shown: Shown

    @classmethod
    def of(cls, found: Reduction) -> "ScoreView":
        titles = components.titled(found.model.score_names, found.explained_variance_ratio)
        shown = Shown.of(found.sample, found.account.rows_used)
        return cls(found.model.scores(found.sampled_rows), titles, shown)

    def scores(self, color: str | None = None, pair: Sequence[int] = (0, 1)) -> Chart:
        shown = self.shown
        return shown.noted(
            components.scores(self.values, self.titles, shown.labels, shown.color(color), pair)
        )

    def biplot(
        self,
        model: Components,
        names: Sequence[str],
        color: str | None = None,
        pair: Sequence[int] = (0, 1),
    ) -> Chart:
        labels, tint = self.shown.labels, self.shown.color(color, "#9db4d3")
        weights = model.scaled_loadings()
        return self.shown.noted(
            components.biplot(self.values, weights, names, self.titles, labels, tint, pair)
        )


def linear_components(found: Reduction) -> Components | None:
    return found.model.components if isinstance(found.model, PCAModel) else None


def distances(model: Components, rows: Matrix) -> tuple[Vector, Vector]:
    """Each row's T² and Q."""
    scores = model.transform(rows)
    return model.t2(scores), np.asarray(model.q(rows, scores))
