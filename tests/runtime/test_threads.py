import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import comoment as cm
from comoment.runtime.threads import map_threads

FORK = """
import multiprocessing, numpy as np, threadpoolctl, comoment as cm
X = np.random.default_rng(0).normal(size=(60_000, 12))
def fit(_=None):
    coefficients = cm.LassoCV().fit(X[:, 1:], X.sum(axis=1) ** 3).coef_.tolist()
    return coefficients, [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
before = fit()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(fit, range(4)) == [before] * 4 and fit() == before)
"""


def test_concurrent_fits_agree_and_leave_blas_as_it_was(rng):
    X = rng.normal(size=(60_000, 12))
    y = X.sum(axis=1) + rng.normal(size=len(X))
    models = [cm.LinearRegression, cm.RidgeCV, cm.LassoCV, cm.Lasso] * 3
    before = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    alone = [model().fit(X, y).coef_ for model in models]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda model: model().fit(X, y).coef_, models))
    assert_array_equal(together, alone)
    assert (
        before.items()
        <= {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}.items()
    )


def test_fits_after_a_fork_agree():
    assert (
        subprocess.check_output([sys.executable, "-c", FORK], text=True, timeout=120).strip()
        == "True"
    )


def test_an_error_in_any_thread_reaches_the_caller():
    assert map_threads(np.negative, range(9)) == [-i for i in range(9)]
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda i: 1 / (i - 5), range(9))
