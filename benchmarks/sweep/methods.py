"""One method of a model that is already fitted, and `partial_fit`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.sweep.cases import Case
from benchmarks.sweep.estimators import variance_error
from benchmarks.sweep.job import Contender, Job, distance, kind, named, using

_PEERS = {
    "Ridge": "sklearn.linear_model.Ridge",
    "StandardScaler": "sklearn.preprocessing.StandardScaler",
    "PCA": "sklearn.decomposition.PCA",
    "KernelPCA": "sklearn.decomposition.KernelPCA",
    "Covariance": "sklearn.covariance.EmpiricalCovariance",
}


def _fitted(case: Case, path: str, method: str, **options: Any) -> Callable[[], Any]:
    model, arguments = named(path)(**options).fit(case.X, case.y), [case.X]
    if method == "inverse_transform":
        arguments = [model.transform(case.X)]
    return partial(getattr(model, method), *arguments, *[case.y] * (method == "score"))


def method_job(model: str, method: str, case: Case) -> Job:
    """The work is the same however well the model was fitted, so the answers are not compared."""
    options: dict[str, Any] = {"n_components": case.n_components()} if "PCA" in model else {}
    options |= {"kernel": "rbf"} if model == "KernelPCA" else {}
    ours, peer = (
        partial(_fitted, case, path, method, **options)
        for path in (f"comoment.{model}", _PEERS[model])
    )
    return Job(ours, {"sk": [peer]}, lambda *_: 0.0)


for model, method, needs in [
    ("Ridge", "predict", {"sparse": True, "targets": True}),
    ("Ridge", "score", {"sparse": True, "targets": True}),
    ("StandardScaler", "transform", {}),
    ("StandardScaler", "inverse_transform", {}),
    ("PCA", "transform", {"sparse": True}),
    ("PCA", "inverse_transform", {}),
    ("PCA", "score_samples", {"columns": 2000, "tall": True}),
    ("KernelPCA", "transform", {"rows": 2000, "columns": 2000}),
    ("Covariance", "mahalanobis", {"columns": 300, "rows": 1e5, "tall": True}),
]:
    kind(f"{model}.{method}", 1e7, **needs)(partial(method_job, model, method))


def _in_batches(case: Case, path: str, finish: Callable[[Any], Any], **options: Any) -> Contender:
    n = len(case.y)
    count = int(np.clip(n // 60, 1, 10))
    batches = [case.X[n * k // count : n * (k + 1) // count] for k in range(count)]

    def work(model: Any) -> Any:
        for batch in batches:
            model.partial_fit(batch)
        return finish(model)

    return using(path, work, **options)


@kind("StandardScaler.partial_fit", 2e7)
def scaler_in_batches(case: Case) -> Job:
    make = partial(_in_batches, case, finish=lambda model: model.var_)
    return Job(make("comoment.StandardScaler"), {"sk": [make(_PEERS["StandardScaler"])]})


@kind("PCA.partial_fit", 3e6)
def pca_in_batches(case: Case) -> Job:
    """IncrementalPCA is approximate, and has no setting that makes it exact."""
    k = case.n_components()
    make = partial(_in_batches, case, finish=lambda m: m.transform(case.X), n_components=k)
    peers = {"sk": [make("sklearn.decomposition.IncrementalPCA")]}
    return Job(make("comoment.PCA"), peers, variance_error)


def _statsmodels(case: Case, work: Callable[[Any, Any], Any]) -> Callable[[], Any]:
    import statsmodels.api as sm

    def call() -> Any:
        design = sm.add_constant(np.asarray(case.X, dtype=np.float64), has_constant="add")
        return work(sm.OLS(case.y, design).fit(), design)

    return call


def inference(method: str, case: Case) -> Job:
    """With the fit, where statsmodels does part of the work."""
    ours, theirs = {
        "summary": (
            lambda model: (str(model.summary()), model.predict(case.X))[1],
            lambda fit, design: (str(fit.summary()), fit.predict(design))[1],
        ),
        "influence": (
            lambda model: model.influence(case.X, case.y).leverage,
            lambda fit, _: (found := fit.get_influence(), found.cooks_distance)[0].hat_matrix_diag,
        ),
        "predict_interval": (
            lambda model: model.predict_interval(case.X),
            lambda fit, design: fit.get_prediction(design).conf_int(obs=True),
        ),
    }[method]
    contender = using("comoment.LinearRegression", lambda model: ours(model.fit(case.X, case.y)))
    return Job(contender, {"statsmodels": [partial(_statsmodels, case, theirs)]}, distance)


for method in ("summary", "influence", "predict_interval"):
    kind(f"LinearRegression.{method}", 3e6, tall=True)(partial(inference, method))
