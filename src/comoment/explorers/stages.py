"""The pipeline explorer's eight stages: what each is for, its code, and a chart of its result."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from textwrap import dedent
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

import comoment
from comoment.errors import InputError
from comoment.explorers.tables import Table
from comoment.present.chart import Chart, Scale
from comoment.present.charts import components, regression, residuals, tables
from comoment.present.focus import sampled
from comoment.present.marks import Points
from comoment.runtime.progress import advance
from comoment.shapes import Vector

_FEWEST_ROWS, _ROWS_SHOWN, _COLUMNS_SHOWN = 10, 10, 12


class Job(NamedTuple):
    features: tuple[int, ...]
    target: int
    test_size: float
    seed: int
    threshold: float | None  # None leaves PCA out.
    model: str
    alpha: float
    solver: str


class Stage(NamedTuple):
    title: str
    kind: str
    hint: str
    code: Callable[[Job], str]
    chart: Callable[[Any, Job], Chart]  # Given the variables that the code has left.

    @property
    def color(self) -> str:
        return {"data": "blue", "model": "green", "optimise": "orange"}.get(self.kind, "purple")


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is worth keeping of a run. The weights are in the columns' own units."""

    job: Job
    stages: dict[str, tuple[str, str, Chart]]  # The code, what it printed, and a chart.
    script: str
    rows: tuple[int, int]
    inputs: int
    mse: float
    r2: float
    weights: Vector
    intercept: float
    training: "comoment.Summary"
    errors: Vector


def run_job(table: Table, job: Job) -> Outcome:
    """The code that is run holds only numbers and fixed words. A user's text enters as data."""
    if not job.features:
        raise InputError("choose at least one feature besides the target.")
    if np.count_nonzero(~np.isnan(table.X[:, job.target])) < _FEWEST_ROWS:
        raise InputError(f"a split needs at least {_FEWEST_ROWS} rows that have the target.")
    scope: dict[str, Any] = {"np": np, "comoment": comoment, "X": table.X, "names": table.names}
    stages, script = {}, [table.code, f"names = {list(table.names)!r}"]
    for at, (name, stage) in enumerate(STAGES.items()):
        advance(stage.title, at / len(STAGES))
        code, printed = dedent(stage.code(job)).strip(), io.StringIO()
        scope["print"] = partial(print, file=printed)
        exec(code, scope)
        chart = stage.chart(SimpleNamespace(**scope), job)
        stages[name] = code, printed.getvalue().rstrip(), chart
        script.append(f"\n# {at + 1}. {stage.title}\n{code}")
    done = SimpleNamespace(**scope)
    return Outcome(
        job,
        stages,
        "\n".join(script),
        (len(done.train), len(done.test)),
        done.Z_train.shape[1],
        float(done.mse),
        float(done.r2),
        done.weights,
        float(done.intercept),
        comoment.summarize(done.X[done.train]),
        done.y[done.test] - done.predicted,
    )


def _raw(job: Job) -> str:
    return f"""
        features, target = {list(job.features)}, {job.target}
        X = X[~np.isnan(X[:, target])]
        X, y = X[:, features], X[:, target]
        names, target = [names[j] for j in features], names[target]
        print(X.shape, "to predict", target)
        print(np.isnan(X).sum(), "gaps")"""


def _split(job: Job) -> str:
    return f"""
        order = np.random.default_rng({job.seed}).permutation(len(X))
        test, train = np.split(order, [max(round({job.test_size} * len(X)), 2)])
        print(len(train), "rows to learn from")
        print(len(test), "rows locked away")"""


def _scale(job: Job) -> str:
    return """
        known = ~np.isnan(X[train])  # Gaps get the training rows' mean.
        fills = np.nansum(X[train], axis=0) / known.sum(axis=0).clip(1)
        X = np.where(np.isnan(X), fills, X)
        scaler = comoment.StandardScaler(ddof=1).fit(X[train])
        Z_train = scaler.transform(X[train])
        Z_test = scaler.transform(X[test])
        print("training means:", Z_train.mean(axis=0)[:4].round(2) + 0)
        print("test means:    ", Z_test.mean(axis=0)[:4].round(2))"""


def _reduce(job: Job) -> str:
    if job.threshold is None:
        return 'print("PCA is off, so all", Z_train.shape[1], "features go on")'
    return f"""
        pca = comoment.PCA({job.threshold}).fit(Z_train)
        Z_train = pca.transform(Z_train)
        Z_test = pca.transform(Z_test)
        print(pca.n_components_, "of", len(names), "components kept")
        print("variance:", pca.explained_variance_ratio_.sum().round(3))"""


def _choose(job: Job) -> str:
    exact = {
        "ols": "LinearRegression()",
        "ridge": f"Ridge({job.alpha})",
        "lasso": f"Lasso({job.alpha})",
    }
    # The same objective, in the terms of the regressor, which averages over the rows.
    penalty = {
        "ols": "",
        "ridge": f"alpha={job.alpha} / len(train)",
        "lasso": f"alpha={job.alpha}, l1_ratio=1",
    }
    iterative = f"GradientDescentRegressor({penalty[job.model]})"
    return f"""
        model = comoment.{exact[job.model] if job.solver == "exact" else iterative}
        print(model)"""


def _optimise(job: Job) -> str:
    exact = '"no closed form, so solved by search"' if job.model == "lasso" else '"solved directly"'
    steps = '"steps:", model.n_iter_' if job.solver == "iterative" else exact
    return f"""
        model.fit(Z_train, y[train])
        print({steps})
        print("training R²:", round(model.score(Z_train, y[train]), 4))"""


def _evaluate(job: Job) -> str:
    return """
        predicted = model.predict(Z_test)
        mse = np.mean((y[test] - predicted) ** 2)
        r2 = model.score(Z_test, y[test])
        print(f"test MSE: {mse:.4g}")
        print(f"test R²:  {r2:.4f}")"""


def _trained(job: Job) -> str:
    return f"""
        effects = model.coef_{"" if job.threshold is None else " @ pca.components_"}
        weights = effects / scaler.scale_  # In the columns' own units.
        intercept = model.intercept_ - weights @ scaler.mean_
        print(f"{{intercept:12.4g}}  intercept")
        for weight, name in list(zip(weights, names))[:{_COLUMNS_SHOWN}]:
            print(f"{{weight:12.4g}}  {{name}}")"""


def _cells(values: Any, done: Any, title: str, standardized: bool = False) -> Chart:
    corner = values[:_ROWS_SHOWN, :_COLUMNS_SHOWN]
    chart = tables.data_matrix(corner, done.names[:_COLUMNS_SHOWN], standardized=standardized)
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
        _raw,
        lambda done, _: _cells(done.X, done, "The first rows"),
    ),
    "split": Stage(
        "Train/test split",
        "data",
        "Some rows are locked away before anything is learned. Scaling and PCA learn from data "
        "too, so they must come after this.",
        _split,
        _split_chart,
    ),
    "scale": Stage(
        "Standardise",
        "data",
        "Each column gets mean 0 and SD 1, so that a penalty treats all alike. The test rows use "
        "the training rows' figures, so their means are only near 0.",
        _scale,
        lambda done, _: _cells(done.Z_train, done, "The first training rows", standardized=True),
    ),
    "pca": Stage(
        "PCA (optional)",
        "model",
        "Correlated columns can give way to a few components. The scree plot of the training rows "
        "decides how many.",
        _reduce,
        _scree_chart,
    ),
    "model": Stage(
        "Model choice",
        "model",
        "OLS only fits. Ridge shrinks the weights, and the lasso sets some to zero. Choosing α by "
        "the test score would use the test up: comoment fit cross-validates it.",
        _choose,
        _path_chart,
    ),
    "optimise": Stage(
        "Optimisation",
        "optimise",
        "The best weights can be solved for directly, or approached by gradient descent. Both "
        "minimise the same loss.",
        _optimise,
        _fit_chart,
    ),
    "evaluate": Stage(
        "Evaluation",
        "evaluate",
        "The test rows are opened at last. They were split off before scaling and PCA, so nothing "
        "has learned from them, and the score is a fair one.",
        _evaluate,
        _test_chart,
    ),
    "trained": Stage(
        "Trained model",
        "model",
        "Scaling, PCA and the fit fold into one weight for each column. The model file works with "
        "comoment predict.",
        _trained,
        lambda done, _: regression.coefficients(done.effects, done.names, unit="effect of one SD"),
    ),
}
