"""The charts of a fitted analysis. Its errors are all those of rows that the model had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from comoment.present.chart import Chart
from comoment.present.charts import regression, residuals
from comoment.present.focus import spaced
from comoment.present.views.shown import Shown, brief
from comoment.shapes import Vector
from comoment.workflow.analysis import Analysis
from comoment.workflow.candidates import MODEL_NAMES, Candidate

_MOST_PATH_STEPS = 100


class Level(NamedTuple):
    effect: float
    rows: int
    name: str


class Driver(NamedTuple):
    """One of the table's columns. `spread` is the standard deviation of what it adds."""

    name: str
    spread: float
    slope: float | None = None  # For a number.
    levels: Sequence[Level] = ()  # For a category, from the lowest effect to the highest.


@dataclass(frozen=True, eq=False)
class ErrorView:
    actual: Vector
    predictions: Vector
    target: str
    shown: Shown

    @property
    def errors(self) -> Vector:
        return self.actual - self.predictions

    def predicted(self) -> Chart:
        rows = self.actual, self.predictions, self.shown.labels
        return self.shown.noted(residuals.predicted(*rows, self.target))

    def residuals(self) -> Chart:
        rows = self.actual, self.predictions, self.shown.labels
        return self.shown.noted(residuals.residuals(*rows, self.target))

    def quantiles(self) -> Chart:
        return self.shown.noted(residuals.quantiles(self.errors, self.shown.labels))


@dataclass(frozen=True, eq=False)
class FitView:
    analysis: Analysis

    @property
    def target(self) -> str:
        return self.analysis.model.fitted_target

    @cached_property
    def held_out(self) -> ErrorView:
        rows = self.analysis.held_out
        shown = Shown(brief(rows.labels), self.analysis.account.rows_used)
        # With a split in time the earliest rows are never held out, which is not sampling.
        shown = shown if len(self.analysis.sample.labels) < shown.count else replace(shown, count=0)
        return ErrorView(rows.actual, rows.predicted, self.target, shown)

    @cached_property
    def drivers(self) -> list[Driver]:
        """The columns that the model uses, those that move its predictions most first."""
        model, spreads = self.analysis.model, self.analysis.spreads
        numbers = zip(model.encoding.numbers, model.slopes.tolist(), spreads.tolist(), strict=False)
        found = [Driver(name, abs(slope) * spread, slope) for name, slope, spread in numbers]
        for category in model.encoding.categories:
            names = [category.label(code) for code in category.seen.tolist()]
            effects = [model.coefficients.get(f"{category.name}={name}", 0.0) for name in names]
            shares = category.shares[category.seen]
            rows = np.ceil(shares * self.analysis.account.rows_used - 0.5).astype(int).tolist()
            spread = float(np.cov(effects, aweights=shares, ddof=0)) ** 0.5
            found.append(
                Driver(category.name, spread, None, sorted(map(Level, effects, rows, names)))
            )
        return sorted((one for one in found if one.spread > 0), key=lambda one: -one.spread)

    @property
    def tuned(self) -> Candidate | None:
        """The choice if it had a setting to search for, or else the most telling one that did."""
        others = sorted(self.analysis.candidates, key=lambda one: not one.setting.sparse)
        return next(
            (one for one in [self.analysis.choice, *others] if len(one.curve.grid) > 1), None
        )

    def importance(self) -> Chart:
        names, spreads, slopes, _ = zip(*self.drivers, strict=True)
        return regression.importance(np.array(spreads), names, slopes, self.target)

    def coefficients(self) -> Chart:
        found = self.analysis
        effects, errors = found.model.slopes * found.spreads, found.standard_errors
        intervals, caption = None, "No intervals: the usual ones hold only for least squares."
        if errors is not None:
            intervals = effects[:, None] + np.outer(errors * found.spreads, [-2, 2])
            caption = "Lines reach two standard errors each way."
        elif found.choice.model == "ols":
            caption = "There are too few rows for intervals."
        chart = regression.coefficients(
            effects, found.model.encoding.names, intervals, unit="effect of one SD"
        )
        return replace(chart, caption=f"{chart.caption} {caption}".strip())

    def comparison(self) -> Chart:
        candidates = list(self.analysis.candidates)
        errors, spreads = np.array([(one.cv_mse, one.cv_se) for one in candidates]).T
        names = [MODEL_NAMES[one.model] for one in candidates]
        return regression.comparison(names, errors, spreads, candidates.index(self.analysis.choice))

    def cross_validation(self, candidate: Candidate) -> Chart:
        curve, chosen = candidate.curve, float(candidate.curve.grid[candidate.index])
        chart = regression.cross_validation(
            curve.grid, curve.mean, curve.standard_error, chosen=chosen
        )
        return replace(chart, title=f"Cross-validation of {MODEL_NAMES[candidate.model]}")

    def path(self, candidate: Candidate) -> Chart:
        found, curve = self.analysis, candidate.curve
        grid = curve.grid[np.union1d(spaced(len(curve.grid), _MOST_PATH_STEPS), candidate.index)]
        effects = found.path(replace(candidate, curve=replace(curve, grid=grid))) * found.spreads
        chosen, names = float(curve.grid[candidate.index]), found.model.encoding.names
        chart = regression.path(grid, effects.T, names, chosen=chosen, unit="effect of one SD")
        return replace(
            chart, title=f"Coefficients along the path of {MODEL_NAMES[candidate.model]}"
        )

    def influence(self) -> Chart | None:
        """What each held-out row would do to the fit if it joined it. Wide data has no leverage."""
        found, view = self.analysis, self.held_out
        if not found.held_out.leverage.any():
            return None
        outside = found.held_out.leverage + 1 / found.account.rows_used
        errors = view.errors / np.sqrt(1 + outside)
        standardized = errors / (np.sqrt(np.mean(errors**2)) or 1.0)
        size = found.choice.parameters + 1
        chart = residuals.influence(outside / (1 + outside), standardized, size, view.shown.labels)
        return view.shown.noted(
            chart, "A row far from the rest, and badly predicted, pulls the fit."
        )
