"""Plots of components: of a fitted estimator with its rows X, or of the result of `reduce`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from comoment.errors import InputError
from comoment.estimators.pca import PCA
from comoment.plot.inputs import colored, feature_names, learned, require_rows, shown_rows
from comoment.present.charts import components as charts
from comoment.present.focus import sampled, with_extremes
from comoment.present.paper import paint
from comoment.present.views.reduction import (
    ScoreView,
    Spectrum,
    distances,
    linear_components,
    scored_rows,
)
from comoment.present.wording import percent
from comoment.solvers.pca.components import Components
from comoment.solvers.pca.limits import control_limits
from comoment.sources import arguments
from comoment.sources.arrays import as_matrix
from comoment.workflow.reduction import Reduction


def scree(pca: Any, *, threshold: float | None = None, ax: Axes | None = None) -> Axes:
    """`threshold` is a share of the variance to mark. By default, the one that the fit aimed at."""
    spectrum = Spectrum.of(pca) if isinstance(pca, Reduction) else _spectrum(pca)
    if threshold is not None:
        spectrum = replace(spectrum, threshold=arguments.number("threshold", threshold, 0, 1))
    return paint(spectrum.scree(), ax)


def scores(
    pca: Any,
    X: Any = None,
    *,
    color: Any = None,
    components: Sequence[int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """`color` is a column's name, or a value for each row. `components` count from 1."""
    view, name = _score_view(pca, X, color)
    single = len(view.titles) == 1 and tuple(components) == (1, 2)
    return paint(view.scores(name, (0,) if single else _pair(components, len(view.titles))), ax)


def biplot(
    pca: Any,
    X: Any = None,
    *,
    color: Any = None,
    components: Sequence[int] = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    (model, names), (view, name) = _linear(pca), _score_view(pca, X, color)
    return paint(view.biplot(model, names, name, _pair(components, model.k)), ax)


def loadings(pca: Any, *, count: int = 6, ax: Axes | None = None) -> Axes:
    """Of the first `count` components."""
    model, names = _linear(pca)
    return paint(charts.loadings(model.axes[:, : arguments.count("count", count)], names), ax)


def outliers(
    pca: Any,
    X: Any = None,
    *,
    alpha: float = 0.01,
    training: bool = True,
    labels: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """T² against Q, with limits that a share `alpha` of rows exceed: fitted rows, or else new."""
    model, _ = _linear(pca)
    limits = control_limits(model, arguments.number("alpha", alpha, 1e-12, 0.5), training=training)
    if isinstance(pca, Reduction):
        view = ScoreView.of(pca)
        (t2, q), shown, caption = distances(pca, model, view), view.shown, ""
    else:
        require_rows(pca, X=X)
        t2, q = pca.hotelling_t2(X), pca.q_residuals(X)
        rows, caption = with_extremes(np.maximum(t2 / limits.t2, q / limits.q))
        shown = replace(shown_rows(X, rows, len(t2), labels), count=0)
        t2, q = t2[rows], q[rows]
    return paint(shown.noted(charts.outliers(t2, q, *limits, shown.labels), caption), ax)


def reconstructions(
    pca: Any,
    image: Any,
    counts: Sequence[int] | None = None,
    *,
    shape: tuple[int, int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """An image beside itself rebuilt from each of `counts` components. A flat one needs `shape`."""
    model, _ = _linear(pca)
    shape = _image_shape(model, shape or np.shape(image))
    if np.size(image) != len(model.axes):
        raise InputError(f"image has {np.size(image):,} values, and needs {len(model.axes):,}.")
    row = as_matrix(np.reshape(image, (1, -1)))[0]
    wanted = (
        np.unique(np.geomspace(1, model.k, 5).round().astype(int)) if counts is None else counts
    )
    kept = [_component("counts", count, model.k) for count in wanted]
    fewer = np.where(np.arange(model.k) < np.array(kept)[:, None], model.transform(row), 0.0)
    pictures = np.vstack([row, model.restore(fewer)]).reshape(-1, *shape)
    return paint(charts.images(list(pictures), ["original", *(f"K = {k}" for k in kept)]), ax)


def component_images(
    pca: Any, shape: tuple[int, int], *, count: int = 12, ax: Axes | None = None
) -> Axes:
    """The first `count` components as pictures, such as eigenfaces."""
    model, _ = _linear(pca)
    axes = model.axes.T[: arguments.count("count", count)]
    captions = [f"PC{at + 1}: {percent(model.ratios[at], 0)}" for at in range(len(axes))]
    pictures = list(axes.reshape(-1, *_image_shape(model, shape)))
    return paint(charts.images(pictures, captions, signed=True), ax)


def _linear(pca: Any) -> tuple[Components, list[str]]:
    if isinstance(pca, Reduction) and (model := linear_components(pca)):
        return model, pca.model.encoding.names
    if not isinstance(pca, PCA):
        found = pca.method if isinstance(pca, Reduction) else type(pca).__name__
        raise InputError(f"this chart needs the loadings of comoment's PCA, not {found}.")
    return learned(pca, "_model", "a PCA of rows that vary"), feature_names(pca)


def _spectrum(pca: Any) -> Spectrum:
    variances = learned(pca, "explained_variance_", "a PCA or a KernelPCA")
    threshold = pca.n_components if isinstance(pca.n_components, float) else None
    if not isinstance(pca, PCA):
        total = variances[0] / pca.explained_variance_ratio_[0]
        return Spectrum(variances, total, len(variances), threshold, kaiser=False)
    model, _ = _linear(pca)
    variances = model.spectrum[: max(model.columns.n_samples - 1, model.k)]
    return Spectrum(variances, model.total_variance, model.k, threshold, bool(pca.standardize))


def _score_view(pca: Any, X: Any, color: Any) -> tuple[ScoreView, str | None]:
    if isinstance(pca, Reduction):
        view, rows = ScoreView.of(pca), pca.sample.rows[scored_rows(pca)]
        shown, name = colored(view.shown, color, rows, pca.account.rows_read)
        return replace(view, shown=shown), name
    transform = learned(pca, "transform", "a PCA, a KernelPCA or an AutoEncoder")
    require_rows(pca, X=X)
    values = np.asarray(transform(X))
    rows, places = sampled(len(values)), range(1, values.shape[1] + 1)
    titles = [f"code {place}" for place in places]
    if hasattr(pca, "explained_variance_ratio_"):
        titles = charts.titled([f"PC{place}" for place in places], pca.explained_variance_ratio_)
    shown, name = colored(shown_rows(X, rows, len(values)), color, rows, len(values), X)
    return ScoreView(values[rows], titles, shown), name


def _pair(components: Sequence[int], kept: int) -> list[int]:
    if len(components) != 2:
        raise InputError(f"components takes two numbers, such as (1, 2), not {components!r}.")
    return [_component("components", place, kept) - 1 for place in components]


def _component(name: str, place: Any, kept: int) -> int:
    if arguments.count(name, place) > kept:
        raise InputError(f"{name} asks for component {place}, and the fit kept only {kept}.")
    return int(place)


def _image_shape(model: Components, shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) != 2 or shape[0] * shape[1] != len(model.axes):
        pixels = len(model.axes)
        raise InputError(f"pass shape=(rows, columns) with {pixels:,} pixels in all, not {shape}.")
    return shape[0], shape[1]
