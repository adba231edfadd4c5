"""The eight stages: what each is for, and a chart of its result."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import comoment
from comoment.explorers.pipeline import snippets
from comoment.explorers.pipeline.snippets import COLUMNS_SHOWN, Job
from comoment.present.chart import Chart, Scale
from comoment.present.charts import components, regression, residuals, tables
from comoment.present.focus import sampled
from comoment.present.marks import Points

_ROWS_SHOWN = 10


class Stage(NamedTuple):
    title: str
    kind: str
    hint: str
    code: Callable[[Job], str]
    chart: Callable[[Any, Job], Chart]  # Given the variables that the code has left.

    @property
    def color(self) -> str:
        return {"data": "blue", "model": "green", "optimise": "orange"}.get(self.kind, "purple")


def _cells(values: Any, done: Any, title: str, standardized: bool = False) -> Chart:
    corner = values[:_ROWS_SHOWN, :COLUMNS_SHOWN]
    chart = tables.data_matrix(corner, done.names[:COLUMNS_SHOWN], standardized=standardized)
    return replace(chart, title=title)


def _split_chart(done: Any, job: Job) -> Chart:
    parts = (done.train, "training", "blue", "circle"), (done.test, "test", "purple", "diamond")
    marks = []
    for rows, name, color, shape in parts:
        shown = rows[: 800 * len(rows) // len(done.y)]
        style: dict[str, Any] = {"name": name, "color": color, "shape": shape, "opacity": 0.7}
        marks.append(Points(shown + 1, done.y[shown], **style))
    return Chart(
        marks, Scale("row"), Scale(done.target), title="Rows are dealt at random", aspect=0.8
    )


def _scree_chart(done: Any, job: Job) -> Chart:
    variances = comoment.PCA(standardize=True).fit(done.X[done.train]).explained_variance_
    kept = done.Z_train.shape[1]
    return components.scree(variances, variances.sum(), kept=kept, threshold=job.threshold)


def _path_chart(done: Any, job: Job) -> Chart:
    solve = comoment.lasso_path if job.model == "lasso" else comoment.ridge_path
    alphas, path, *_ = solve(done.Z_train, done.y[done.train], fit_intercept=True)
    chosen = None if job.model == "ols" else job.alpha
    chart = regression.path(alphas, path, _inputs(done, job), chosen=chosen)
    return replace(chart, title="What a penalty does to the weights")


def _fit_chart(done: Any, job: Job) -> Chart:
    if job.solver == "iterative":
        return regression.loss_curves({"loss": np.asarray(done.model.loss_curve_)}, step="step")
    return regression.coefficients(done.model.coef_, _inputs(done, job))


def _test_chart(done: Any, job: Job) -> Chart:
    shown = sampled(len(done.test), 800)
    chart = residuals.predicted(done.y[done.test][shown], done.predicted[shown])
    return replace(chart, title="Predictions for the test rows")


def _inputs(done: Any, job: Job) -> list[str]:
    count = done.Z_train.shape[1]
    return done.names if job.threshold is None else [f"PC{at + 1}" for at in range(count)]


STAGES = {
    "raw": Stage(
        "Raw data",
        "data",
        "A row for each sample and a column for each feature, in their own units. One column is "
        "the target.",
        snippets.raw,
        lambda done, _: _cells(done.X, done, "The first rows"),
    ),
    "split": Stage(
        "Train/test split",
        "data",
        "Some rows are locked away before anything is learned. Scaling and PCA learn from data "
        "too, so they must come after this.",
        snippets.split,
        _split_chart,
    ),
    "scale": Stage(
        "Standardise",
        "data",
        "Each column gets mean 0 and SD 1, so that a penalty treats all alike. The test rows use "
        "the training rows' figures, so their means are only near 0.",
        snippets.scale,
        lambda done, _: _cells(done.Z_train, done, "The first training rows", standardized=True),
    ),
    "pca": Stage(
        "PCA (optional)",
        "model",
        "Correlated columns can give way to a few components. The scree plot of the training rows "
        "decides how many.",
        snippets.reduce,
        _scree_chart,
    ),
    "model": Stage(
        "Model choice",
        "model",
        "OLS only fits. Ridge shrinks the weights, and the lasso sets some to zero. Choosing α by "
        "the test score would use the test up: comoment fit cross-validates it.",
        snippets.choose,
        _path_chart,
    ),
    "optimise": Stage(
        "Optimisation",
        "optimise",
        "The best weights can be solved for directly, or approached by gradient descent. Both "
        "minimise the same loss.",
        snippets.optimise,
        _fit_chart,
    ),
    "evaluate": Stage(
        "Evaluation",
        "evaluate",
        "The test rows are opened at last. They were split off before scaling and PCA, so nothing "
        "has learned from them, and the score is a fair one.",
        snippets.evaluate,
        _test_chart,
    ),
    "trained": Stage(
        "Trained model",
        "model",
        "Scaling, PCA and the fit fold into one weight for each column. The model file works with "
        "comoment predict.",
        snippets.trained,
        lambda done, _: regression.coefficients(done.effects, done.names, unit="effect of one SD"),
    ),
}
