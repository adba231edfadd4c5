"""Plots of a model's errors: an estimator's on X and y, or an analysis's on its held-out rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from comoment.errors import InputError
from comoment.plot.inputs import learned, require_rows, shown_rows
from comoment.present.charts import residuals as charts
from comoment.present.focus import sampled, with_extremes
from comoment.present.paper import paint
from comoment.present.views.fit import ErrorView, FitView
from comoment.sources.arrays import as_targets
from comoment.workflow.analysis import Analysis


def predicted(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    return paint(_errors(model, X, y).predicted(), ax)


def residuals(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    return paint(_errors(model, X, y).residuals(), ax)


def qq(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    return paint(_errors(model, X, y).quantiles(), ax)


def influence(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Residuals against leverage. An estimator needs the rows that it was fitted on."""
    if isinstance(model, Analysis):
        if (chart := FitView(model).influence()) is None:
            raise InputError(
                "this model has no leverages: its table is wide, or it uses no column."
            )
        return paint(chart, ax)
    found = learned(model, "influence", "comoment's LinearRegression")(X, y, sample_weight)
    rows, caption = with_extremes(found.cooks_distance)
    labels = shown_rows(X, rows, len(found.leverage), labels).labels
    size = round(float(found.leverage.sum()))
    chart = charts.influence(found.leverage[rows], found.studentized[rows], size, labels)
    return paint(replace(chart, caption=caption), ax)


def _errors(model: Any, X: Any, y: Any) -> ErrorView:
    if isinstance(model, Analysis):
        if X is not None or y is not None:
            raise InputError("an analysis is drawn from its own held-out rows: leave out X and y.")
        return FitView(model).held_out
    predict = learned(model, "predict", "a regression model")
    require_rows(model, X=X, y=y)
    predictions = np.asarray(predict(X), dtype=float)
    actual = as_targets(y, len(predictions))
    if actual.shape[1] > 1 or predictions.size != actual.size:
        raise InputError("this chart shows one target, and there are several.")
    if not np.isfinite(actual).all():
        raise InputError(
            f"y has no finite value at row {np.isfinite(actual).argmin()}. Leave it out."
        )
    rows, target = sampled(len(actual)), str(getattr(y, "name", None) or "y")
    shown = shown_rows(X, rows, len(actual))
    return ErrorView(actual[rows, 0], predictions.ravel()[rows], target, shown)
