"""The charts of a reduction, whether it comes from a table or from an estimator and its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comoment.present.chart import Chart
from comoment.present.charts import components
from comoment.present.focus import sampled
from comoment.present.views.shown import Shown
from comoment.selection.dimension import elbow
from comoment.shapes import Indices, Matrix, Vector
from comoment.solvers.pca.components import Components
from comoment.workflow.projection import PCAModel
from comoment.workflow.reduction import Reduction

_FEWEST_BARS, _MOST_BARS = 20, 300
_MOST_PRODUCTS, _FEWEST_ROWS = 2_000_000_000, 200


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
        count = len(self.variances) if len(self.variances) < 1.3 * count else count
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
        rows = scored_rows(found)
        shown = Shown.of(found.sample, found.account.rows_used).take(rows)
        return cls(found.model.scores(found.sampled_rows[rows]), titles, shown)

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


def scored_rows(found: Reduction) -> Indices:
    """Which of the sample's rows to show: fewer, where each costs a great deal to score."""
    count, width = found.sampled_rows.shape
    return sampled(count, max(_MOST_PRODUCTS // (width * found.model.k), _FEWEST_ROWS))


def distances(found: Reduction, model: Components, view: ScoreView) -> tuple[Vector, Vector]:
    """The T² and Q of each row that is shown."""
    q = model.q(found.sampled_rows[scored_rows(found)], view.values)
    return model.t2(view.values), q if model.residual_variance else np.zeros(len(q))
