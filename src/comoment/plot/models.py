"""Plots of a linear model: of a fitted estimator, or of the result of `analyze`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from comoment.errors import InputError
from comoment.functions.paths import enet_path, ridge_path
from comoment.plot.inputs import feature_names, learned, require_rows
from comoment.present.charts import regression
from comoment.present.paper import paint
from comoment.present.views.fit import FitView
from comoment.selection.curve import Curve
from comoment.shapes import Vector
from comoment.sources.arrays import as_matrix, as_rows
from comoment.summary.moments import column_moments
from comoment.workflow.analysis import Analysis
from comoment.workflow.candidates import Candidate

_PATH_SETTINGS = ("fit_intercept", "standardize", "penalty_factor", "positive")
_VALIDATED = "a cross-validated estimator of comoment's, such as LassoCV"


def coefficients(model: Any, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """With 95% intervals for least squares. Given X, each is scaled by its feature's spread."""
    if isinstance(model, Analysis):
        return paint(FitView(model).coefficients(), ax)
    values, names, intervals = _slopes(model), feature_names(model), None
    spreads = np.ones(len(values))
    if X is not None:
        matrix = as_matrix(X, getattr(model, "feature_names_in_", None))[0]
        if matrix.shape[1] != len(values):
            raise InputError(f"X has {matrix.shape[1]} columns, and the model has {len(values)}.")
        spreads = np.sqrt(column_moments(as_rows(matrix)).variance())
    if (
        hasattr(model, "predict_interval")
        and not model.positive
        and model.diagnostics_.route == "summary"
    ):
        table = model.summary()
        intervals = (
            np.column_stack([table["lower"], table["upper"]])[-len(values) :] * spreads[:, None]
        )
    unit = "coefficient" if X is None else "effect of one SD"
    chart = regression.coefficients(values * spreads, names, intervals, unit=unit)
    note = "" if intervals is None else "Lines are 95% confidence intervals."
    return paint(replace(chart, caption=f"{chart.caption} {note}".strip()), ax)


def path(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """The coefficients of a ridge, lasso or elastic net at every penalty, with its own marked."""
    if isinstance(model, Analysis):
        return paint(FitView(model).path(_tuned(model)), ax)
    _slopes(model)
    wanted = "a ridge, a lasso or an elastic net"
    alpha = float(
        np.ravel(model.alpha_ if hasattr(model, "alphas") else learned(model, "alpha", wanted))[0]
    )
    if hasattr(model, "n_components_") or hasattr(model, "loss_curve_"):
        raise InputError(f"this chart needs {wanted}, not {type(model).__name__}.")
    require_rows(model, X=X, y=y)
    matrix, target = as_matrix(X, getattr(model, "feature_names_in_", None))[0], np.ravel(y)
    settings = {name: getattr(model, name) for name in _PATH_SETTINGS if hasattr(model, name)}
    settings |= {"sample_weight": sample_weight}
    settings |= {"alphas": _curve(model).grid} if hasattr(model, "curve_") else {}
    ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", None))
    if ratio is None:
        alphas, values = ridge_path(matrix, target, **settings)
    else:
        alphas, values, _ = enet_path(matrix, target, l1_ratio=ratio, **settings)
    return paint(regression.path(alphas, values, feature_names(model), chosen=alpha), ax)


def cross_validation(model: Any, *, ax: Axes | None = None) -> Axes:
    if isinstance(model, Analysis):
        return paint(FitView(model).cross_validation(_tuned(model)), ax)
    curve = _curve(model)
    chart = regression.cross_validation(
        curve.grid, curve.mean, curve.standard_error, chosen=_chosen(model)
    )
    if scoring := getattr(model, "scoring", None):
        chart = replace(
            chart, y=replace(chart.y, title=f"− {getattr(scoring, '__name__', scoring)}")
        )
    return paint(chart, ax)


def comparison(models: Analysis | Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """The candidates of an analysis, or cross-validated estimators by name."""
    if isinstance(models, Analysis):
        return paint(FitView(models).comparison(), ax)
    if not (isinstance(models, Mapping) and models):
        raise InputError('comparison takes an analysis, or a dict such as {"lasso": LassoCV}.')
    errors = []
    for model in models.values():
        curve = _curve(model)
        at = np.argmin(np.abs(curve.grid - _chosen(model)))
        errors.append((curve.mean[at], curve.standard_error[at]))
    means, spreads = np.array(errors).T
    return paint(regression.comparison(list(models), means, spreads), ax)


def loss(models: Any, *, ax: Axes | None = None) -> Axes:
    """The loss by epoch of one estimator, or of a dict of estimators or of sequences of losses."""
    if isinstance(models, Mapping):
        curves = {str(name): _losses(model) for name, model in models.items()}
    else:
        curves = {"training": _losses(models)}
        if np.size(held_out := getattr(models, "validation_curve_", ())) > 1:
            curves["validation"] = np.asarray(held_out)
    return paint(regression.loss_curves(curves), ax)


def _losses(model: Any) -> Vector:
    given = isinstance(model, list | tuple | np.ndarray)
    wanted = "an estimator that is trained by descent"
    return np.asarray(model if given else learned(model, "loss_curve_", wanted), dtype=float)


def _slopes(model: Any) -> Vector:
    slopes = np.atleast_2d(learned(model, "coef_", "a linear model"))
    if len(slopes) > 1:
        raise InputError(f"this chart shows one target, and the model has {len(slopes)}.")
    return slopes[0]


def _curve(model: Any) -> Curve:
    curve = learned(model, "curve_", _VALIDATED)
    if not isinstance(curve, Curve):
        raise InputError("this chart shows one curve, and the model has one for each target.")
    return curve


def _chosen(model: Any) -> float:
    return getattr(model, "n_components_", model.alpha_)


def _tuned(analysis: Analysis) -> Candidate:
    if (candidate := FitView(analysis).tuned) is None:
        raise InputError("this analysis searched no penalties. Leave out model= and alpha=.")
    return candidate
