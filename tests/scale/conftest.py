"""Clusters of real processes on the loopback address, and the table that most tests fit."""

import contextlib
import json
import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pytest
from distributed import Client

import comoment
from comoment.runtime.devices import find_device


class Cluster(NamedTuple):
    address: str
    client: Client
    workers: list[subprocess.Popen]


@contextlib.contextmanager
def _cluster(folder, n_workers):
    """Started as the manual says, in a folder of their own so that relative paths would fail."""
    described, started = folder / "scheduler.json", []
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", str(described)]

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *common]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        # Stealing would move rows at the scheduler's whim, and one test counts what moves.
        environment["DASK_DISTRIBUTED__SCHEDULER__WORK_STEALING"] = "False"
        started.append(subprocess.Popen(command, cwd=folder, env=environment, **quiet))

    try:
        start("scheduler", "--port", "0")
        for _ in range(n_workers):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", str(folder))
        deadline = time.monotonic() + 90
        while not (described.exists() and described.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.05)
        address = json.loads(described.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            if n_workers:
                client.wait_for_workers(n_workers, timeout=90)
            yield Cluster(address, client, started[1:])
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with _cluster(tmp_path_factory.mktemp("cluster"), 2) as running:
        yield running


@pytest.fixture
def start_cluster(tmp_path_factory):
    return lambda n_workers: _cluster(tmp_path_factory.mktemp("own"), n_workers)


@pytest.fixture
def usable():
    """The device of a name. Only a test that needs a GPU may skip."""

    def find(name):
        try:
            return find_device(name)
        except comoment.InputError:
            if "cuda" not in name:
                raise
            pytest.skip("needs a GPU")

    return find


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((900, 6)) + rng.standard_normal((900, 1))) * [1, 2, 3, 1, 5, 2] + 7
    return X, X @ [1.0, -2.0, 0.5, 0.0, 0.0, 0.1] + 3 + 2 * rng.standard_normal(900)


_LINEAR = "coef_", "intercept_"
_MODELS = {
    "scaler": (comoment.StandardScaler(), "mean_", "scale_"),
    "covariance": (comoment.Covariance(), "location_", "covariance_"),
    "pca": (comoment.PCA(3, standardize=True), "components_", "explained_variance_"),
    "ols": (comoment.LinearRegression(), *_LINEAR),
    "ridge": (comoment.Ridge(30.0), *_LINEAR),
    "lasso": (comoment.Lasso(0.1), *_LINEAR),
    "elastic net": (comoment.ElasticNet(0.1), *_LINEAR),
    "leave-one-out": (comoment.RidgeCV(), "alpha_", "best_score_", *_LINEAR),
    "ridge folds": (comoment.RidgeCV(cv=4), "alpha_", "best_score_", *_LINEAR),
    "lasso folds": (comoment.LassoCV(alphas=20), "alpha_", "mse_path_", *_LINEAR),
    "net folds": (comoment.ElasticNetCV(alphas=10), "alpha_", "mse_path_", *_LINEAR),
    "pcr": (comoment.PCRegressionCV(), "mse_path_", *_LINEAR),
    "descent": (comoment.GradientDescentRegressor(max_iter=50, tol=None), *_LINEAR),
}


@pytest.fixture(params=_MODELS)
def model(request):
    """An estimator, and the attributes that settle its answer."""
    estimator, *attributes = _MODELS[request.param]
    return estimator, attributes


@pytest.fixture(scope="session")
def assert_close():
    def check(found, wanted, attributes=None, tolerance=1e-12):
        """Against the largest entry of each array."""
        for name in attributes or [None]:
            a, b = (np.asarray(getattr(one, name) if name else one) for one in (found, wanted))
            np.testing.assert_allclose(a, b, 0, tolerance * np.abs(b).max(), err_msg=name or "")

    return check
