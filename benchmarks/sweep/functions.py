"""The plain functions, against scikit-learn's or the line of NumPy that one would write."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.sweep.cases import Case
from benchmarks.sweep.estimators import SK, TOLERANCES
from benchmarks.sweep.job import Job, calling, distance, kind, named


def _numpy(case: Case, work: Callable[[Any], Any]) -> dict[str, Any]:
    return {"NumPy": [lambda: lambda: work(np.asarray(case.X))]}


def _where_defined(found: Any, ours: Any) -> float:
    return distance(np.where(np.isnan(ours), 0, found), np.nan_to_num(ours))


@kind("standardize", 2e7)
def standardize(case: Case) -> Job:
    peers = {"sk": [calling("sklearn.preprocessing.scale", case.X)]}
    peers |= _numpy(case, lambda X: (X - X.mean(axis=0)) / X.std(axis=0))
    return Job(calling("comoment.standardize", case.X, ddof=0), peers)


@kind("covariance", 2e7, columns=2000)
def covariance(case: Case) -> Job:
    return Job(calling("comoment.covariance", case.X), _numpy(case, lambda X: np.cov(X.T)))


@kind("correlation", 2e7, columns=2000)
def correlation(case: Case) -> Job:
    peers = _numpy(case, lambda X: np.corrcoef(X.T))
    return Job(calling("comoment.correlation", case.X), peers, _where_defined)


@kind("design_matrix", 2e7)
def design_matrix(case: Case) -> Job:
    peers = {"sk": [calling("sklearn.preprocessing.add_dummy_feature", case.X)]}
    peers |= _numpy(case, lambda X: np.hstack([np.ones((len(X), 1), X.dtype), X]))
    return Job(calling("comoment.design_matrix", case.X), peers)


@kind("project", 2e7)
def project(case: Case) -> Job:
    u = case.rng.standard_normal(case.values.shape[1])
    peers = _numpy(case, lambda X: (X - X.mean(axis=0)) @ (u / np.linalg.norm(u)))
    return Job(calling("comoment.project", case.X, u, center=True), peers)


@kind("ridge_path", 3e6, rows=1e5)
def ridge_path(case: Case) -> Job:
    alphas = np.geomspace(1e4, 0.1, 50)

    def by_peer(solver: str) -> Callable[[], Any]:
        solve, targets = named(f"{SK}.ridge_regression"), np.tile(case.y[:, None], 50)
        return lambda: (alphas, solve(case.X, targets, alphas, solver=solver).T)

    peers = {f"sk {solver}": [partial(by_peer, solver)] for solver in ("svd", "cholesky")}
    ours = calling("comoment.ridge_path", case.X, case.y, alphas=alphas)
    return Job(ours, peers, partial(_path_error, case))


def _path_error(case: Case, found: Any, ours: Any) -> float:
    return distance(case.values @ found[1], case.values @ ours[1])


def path(name: str, case: Case) -> Job:
    peers = {"sk": [calling(f"{SK}.{name}", case.X, case.y, **t) for t in TOLERANCES[:3]]}
    return Job(calling(f"comoment.{name}", case.X, case.y), peers, partial(_path_error, case))


for name in ("lasso_path", "enet_path"):
    kind(name, 3e5, sparse=True)(partial(path, name))


@kind("gradient_descent", 1e6)
def gradient_descent(case: Case) -> Job:
    rate = 0.5 / (case.values**2).mean(axis=0).sum()

    def loop(X: Any) -> Any:
        theta, losses = np.zeros(X.shape[1]), []
        for _ in range(1000):
            residuals = X @ theta - case.y
            losses.append(residuals @ residuals / len(X))
            theta -= rate * 2 / len(X) * (residuals @ X)
        return theta, losses

    ours = calling("comoment.gradient_descent", case.X, case.y, rate)
    return Job(ours, _numpy(case, loop), lambda found, ours: distance(found[0], ours[0]))
