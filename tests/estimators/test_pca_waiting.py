"""`partial_fit` puts off its decomposition, which nobody can tell but by the clock."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from comoment import PCA, InputError, summarize
from comoment.estimators import pca as module


@pytest.fixture
def X(rng):
    return rng.standard_normal((400, 6)) * np.arange(1, 7) + 50


def fed(X, k=3, step=40, **options):
    pca = PCA(k, **options)
    for start in range(0, len(X), step):
        pca.partial_fit(X[start : start + step])
    return pca


def assert_fits(pca, X):
    values = np.linalg.svdvals(X - X.mean(axis=0)) ** 2 / (len(X) - 1)
    assert_allclose(pca.explained_variance_, values[: pca.n_components_], rtol=1e-10)
    assert_allclose(pca.transform(X).var(axis=0, ddof=1), pca.explained_variance_, rtol=1e-10)
    assert pca.n_samples_ == len(X)


def test_unread_batches_share_one_decomposition(X, monkeypatch):
    calls, fit = [], module.fit_components
    monkeypatch.setattr(module, "fit_components", lambda *given: calls.append(1) or fit(*given))
    assert_fits(fed(X), X)
    assert len(calls) == 2


def test_a_long_stream_holds_few_rows(rng):
    X, pca = rng.standard_normal((300_000, 4)), PCA(2)
    for batch in np.split(X, 100):
        assert pca.partial_fit(batch)._waiting.cells <= 1 << 18
    assert_fits(pca, X)


def test_the_callers_buffer_may_be_reused(X):
    pca, buffer = PCA(3), np.empty((40, 6))
    for batch in np.split(X, 10):
        buffer[:] = batch
        pca.partial_fit(buffer)
    assert_fits(pca, X)


def test_a_pickle_holds_the_answer_and_no_rows(X):
    stored = pickle.dumps(fed(X))
    assert X[-1].tobytes() not in stored
    assert_fits(pickle.loads(stored), X)


@pytest.mark.parametrize("bad", [np.nan, 1e200])
def test_an_error_comes_from_its_own_call_and_loses_nothing(bad, X):
    pca, batch = fed(X), X[:9].copy()
    batch[4, 2] = bad
    with pytest.raises(InputError, match="column 2"):
        pca.partial_fit(batch)
    with pytest.raises(InputError, match="cannot keep 7"):
        pca.set_params(n_components=7).partial_fit(X)
    assert_fits(pca, X)
    assert pca.n_components_ == 3


def test_a_summary_or_a_fit_may_follow(X):
    assert_fits(fed(X[:300]).partial_fit(summarize(X[300:])), X)
    assert_fits(fed(X).fit(X[:50]), X[:50])


def test_every_attribute_is_there_and_may_be_assigned(X):
    fitted = {name for name in vars(PCA(3).fit(X)) if name.endswith("_")}
    assert fitted <= set(dir(fed(X)))
    for name in fitted - {"diagnostics_", "scale_"}:
        assert_allclose(getattr(fed(X), name), getattr(PCA(3).fit(X), name), atol=1e-10)
    flipped = fed(X)
    flipped.components_ = -fed(X).components_
    assert_allclose(flipped.transform(X), -fed(X).transform(X))


def test_threads_add_the_waiting_rows_once(X):
    pca = fed(X)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pca.transform, [X] * 8))
    assert_fits(pca, X)


def test_float32_columns_of_a_frame_stay_coarse(X):
    frame = pd.DataFrame(X).add_prefix("x").astype({"x1": np.float32})
    pca = PCA(3).partial_fit(X[:100]).partial_fit(frame[100:200]).partial_fit(X[200:])
    assert pca._model.columns.resolution == 2.0**-23


@pytest.mark.parametrize("dtype", ["f2", ">f8", ">i4"])
def test_any_type_may_wait_beside_a_sparse_batch(dtype, X):
    X = X.round()
    pca = fed(X[:100]).partial_fit(X[100:200].astype(dtype)).partial_fit(sparse.csr_array(X[200:]))
    assert_fits(pca, X)


def test_a_batch_of_a_wide_table_may_hold_only_the_tail_of_a_column():
    peaks = np.exp(-((np.arange(200) - np.linspace(0, 199, 60)[:, None]) ** 2) / 50)
    peaks = np.vstack([peaks[::14], peaks])
    assert_fits(fed(peaks, step=5), peaks)


def test_single_rows_do_not_pile_up(rng):
    X = rng.standard_normal((1500, 2))
    pca = fed(X, 1, step=1)
    assert len(pca._waiting.batches) < 1000
    assert_fits(pca, X)
