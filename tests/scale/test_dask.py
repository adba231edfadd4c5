import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

import comoment
from comoment import InputError

UNEVEN = (1, 0, 250, 3, 0, 146, 100, 100, 100, 199, 1)


@pytest.fixture
def on_cluster(cluster):
    with dask.config.set(scheduler=cluster.client):
        yield cluster.client


def cut(values, lengths=UNEVEN):
    return da.from_array(values, chunks=(lengths, *[4] * (values.ndim - 1)))


def framed(X, y):
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(y=y)
    ends = itertools.pairwise(np.cumsum([0, *UNEVEN]))
    return dd.from_map(lambda span: frame[slice(*span)], list(ends), meta=frame[:0])


def test_cluster_equals_one_machine(on_cluster, model, table, assert_close):
    (estimator, attributes), (X, y) = model, table
    wanted, frame = clone(estimator).fit(X, y), framed(X, y)
    assert_close(clone(estimator).fit(cut(X), cut(y, 77)), wanted, attributes)
    named = clone(estimator).fit(frame[list("abcdef")], frame["y"])
    assert_close(named, wanted, attributes)
    assert list(named.feature_names_in_) == list("abcdef")


def test_weights_may_be_zero_for_whole_partitions(model, table, assert_close, rng):
    (estimator, attributes), (X, y) = model, table
    weights = rng.integers(0, 4, len(X)) * (np.arange(len(X)) > 260)
    found = clone(estimator).fit(cut(X), y, sample_weight=cut(weights))
    assert_close(found, clone(estimator).fit(X, y, sample_weight=weights), attributes)


@given(st.lists(st.integers(0, 900), max_size=12), st.booleans())
def test_partitioning_changes_nothing(table, assert_close, cuts, known):
    (X, y), lengths = table, tuple(np.diff([0, *sorted(cuts), 900]).tolist())
    lazy_X, lazy_y = cut(X + 1e9, lengths), cut(y, lengths)
    if not known:
        lazy_X, lazy_y = lazy_X[lazy_y > -np.inf], lazy_y[lazy_y > -np.inf]
    found, wanted = (comoment.LassoCV(alphas=5).fit(*xy) for xy in [(lazy_X, lazy_y), (X + 1e9, y)])
    assert_close(found, wanted, ["coef_", "mse_path_"])


@pytest.mark.parametrize(
    "cv", [KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(3), GroupKFold(3)]
)
def test_any_splitter_gives_the_same_folds(table, assert_close, cv):
    X, y = table
    groups = {"groups": np.arange(len(X)) % 7} if isinstance(cv, GroupKFold) else {}
    model = comoment.LassoCV(alphas=5, cv=cv)
    found = clone(model).fit(cut(X), cut(y), **groups)
    assert_close(found, model.fit(X, y, **groups), ["mse_path_"])


def test_ladder_is_climbed_on_the_workers(on_cluster, assert_close):
    X = np.vander(np.arange(900.0) % 30, 9, increasing=True)[:, 1:]
    y = X.sum(axis=1) + 1  # Whole numbers below 2⁵³, so every coefficient is exactly 1.
    found = comoment.LinearRegression().fit(cut(X), cut(y))
    assert "second pass" in found.diagnostics_.method
    assert "refined" in found.diagnostics_.method
    assert_close([*found.coef_, found.intercept_], np.ones(9))
    # These fits are so close that only the held-out rows themselves can score them.
    found, wanted = (comoment.RidgeCV([1e14], cv=3).fit(rows, y) for rows in (cut(X), X))
    assert_close(found.curve_, wanted.curve_, ["by_fold"], 1e-5)


def test_covariance_is_that_of_exact_arithmetic(on_cluster, table):
    X = table[0][:, :2] + 1e12
    a, b = ([Fraction(value) for value in column] for column in X.T)
    exact = (sum(p * q for p, q in zip(a, b, strict=True)) - sum(a) * sum(b) / 900) / 899
    assert comoment.covariance(cut(X))[0, 1] == pytest.approx(float(exact), rel=1e-13)


def test_any_scheduler_gives_the_same_bits(cluster, table):
    found = []
    for scheduler in ("synchronous", "threads", cluster.client):
        with dask.config.set(scheduler=scheduler):
            found.append(comoment.summarize(cut(table[0], 30)).comoments.tobytes())
    assert len(set(found)) == 1


def test_only_summaries_travel(on_cluster):
    def moved(dask_worker):
        return sum(entry["compressed"] for entry in dask_worker.transfer_outgoing_log)

    data = da.random.default_rng(0).standard_normal((60_000, 9), chunks=(5_000, -1))
    on_cluster.run(lambda dask_worker: dask_worker.transfer_outgoing_log.clear())
    comoment.PCA(2).fit(data)
    comoment.Covariance().fit(data)
    comoment.RidgeCV().fit(data, data[:, 0] ** 2)
    assert 0 < sum(on_cluster.run(moved).values()) < data.nbytes / 12 / 4


def test_folds_share_one_pass(table):
    reads = []

    def counted(block):
        reads.append(len(block))
        return block

    X = cut(table[0], 100).rechunk({1: -1}).map_blocks(counted, meta=table[0][:0])
    comoment.LassoCV().fit(X, table[1])
    assert sum(reads) == 900


def test_killing_a_worker_mid_fit_changes_nothing(start_cluster, table, assert_close):
    def slowly(block):
        time.sleep(0.04)
        return block

    def holds_a_merge(dask_worker):
        return any(str(key).startswith("merge_present") for key in dask_worker.data) and os.getpid()

    def despite_a_kill(fit):
        with ThreadPoolExecutor(1) as thread:
            fitting = thread.submit(fit)
            while not (pid := max(own.client.run(holds_a_merge).values())):
                assert not fitting.done()
            next(worker for worker in own.workers if worker.pid == pid).kill()
            assert not fitting.done()
            return fitting.result()

    (X, y), model = table, comoment.LassoCV(alphas=10)
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(y=y, g=[*"pq"] * 300 + [*"rs"] * 150)
    lazy = da.from_array(X, chunks=(12, -1)).map_blocks(slowly, meta=X[:0])
    lazy_frame = dd.from_pandas(frame, 30).map_partitions(slowly, meta=frame[:0])
    with start_cluster(3) as own, dask.config.set(scheduler=own.client):
        found = despite_a_kill(lambda: clone(model).fit(lazy, y))
        while any(own.client.run(holds_a_merge).values()):
            time.sleep(0.01)
        analysis = despite_a_kill(lambda: comoment.analyze(lazy_frame, "y"))
        assert len(own.client.nthreads()) == 1
    assert_close(found, model.fit(X, y), ["coef_", "intercept_", "mse_path_"])
    assert_close(analysis.model, comoment.analyze(frame, "y").model, ["slopes", "intercept"])


def test_results_stay_lazy_and_outlive_a_refit(on_cluster, table, assert_close):
    def never(block):
        raise AssertionError("computed too early")

    (X, y), frame = table, framed(*table)
    pipeline = make_pipeline(comoment.StandardScaler(), comoment.PCA(4), comoment.Ridge())
    wanted = clone(pipeline).fit(X, y)
    pipeline.fit(frame[list("abcdef")], frame["y"])
    assert pipeline.predict(cut(X).map_blocks(never, meta=X[:0])).shape == (900,)
    lazy = pipeline.predict(frame[list("fedcba")])
    assert pipeline.score(cut(X), cut(y)) == pytest.approx(wanted.score(X, y), abs=1e-12)
    restored = pipeline[:2].inverse_transform(pipeline[:2].transform(cut(X)))
    pipeline.fit(X[:50], -y[:50])
    assert_close(lazy.compute(), wanted.predict(X))
    assert_close(restored.compute(), wanted[:2].inverse_transform(wanted[:2].transform(X)))


@pytest.mark.parametrize("estimator", [comoment.Ridge(), comoment.PCA(2), comoment.Covariance()])
def test_partial_fit_takes_partitions(table, assert_close, estimator):
    (X, y), found = table, clone(estimator)
    for half in (slice(400), slice(400, None)):
        found.partial_fit(cut(X[half], 90), y[half])
    name = next(n for n in ("coef_", "components_", "covariance_") if hasattr(found, n))
    assert_close(found, clone(estimator).fit(X, y), [name])


def test_sparse_and_single_precision_partitions(table, assert_close):
    X, y = table
    wanted = comoment.Ridge().fit(X, y)
    stored = cut(X, 200).rechunk({1: -1}).map_blocks(sparse.csr_array)
    assert_close(comoment.Ridge().fit(stored, y), wanted, ["coef_"])
    assert comoment.PCA(2).fit_transform(cut(X.astype("f4"))).compute().dtype == np.float32


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: comoment.KernelPCA(2).fit(X),
        lambda X, y: comoment.AutoEncoder().fit(X),
        lambda X, y: comoment.GradientDescentRegressor("stochastic").fit(X, y),
        lambda X, y: comoment.RidgeCV(store_cv_results=True).fit(X, y),
        lambda X, y: comoment.RidgeCV(scoring="r2").fit(X, y),
        lambda X, y: comoment.LinearRegression().fit(X, y).influence(X, y),
        lambda X, y: comoment.LinearRegression().fit(X, y).predict_interval(X),
        lambda X, y: comoment.design_matrix(X),
        lambda X, y: comoment.PCA().set_output(transform="pandas").fit_transform(X),
    ],
)
def test_what_needs_the_rows_in_one_place_says_so(table, call):
    with pytest.raises(InputError, match=r"machine|cluster"):
        call(*map(cut, table))


def test_bad_input_is_named(table):
    X, y = table[0].copy(), table[1]
    fit = comoment.Ridge().fit
    with pytest.raises(InputError, match="y has 899 rows"):
        fit(cut(X), y[1:])
    with pytest.raises(InputError, match="0 sample"):
        fit(cut(X)[cut(y) > 1e9], cut(y)[cut(y) > 1e9])
    with pytest.raises(InputError, match="Take both from one frame"):
        fit(cut(X)[cut(y) > 0], cut(y)[cut(y) < 0])
    with pytest.raises(InputError, match="zero for every row"):
        fit(cut(X), y, np.zeros(900))
    with pytest.raises(InputError, match="column 'word'"):
        fit(framed(X, y).assign(word="a"), y)
    X[260, 4] = np.nan
    with pytest.raises(InputError, match="partition 5 of X, column 4, row 6: found NaN"):
        fit(cut(X), y)


@pytest.mark.parametrize("size", [3e3, 1e20])
def test_leave_one_out_finds_a_wild_row_in_its_partition(table, size):
    X, y, weights = table[0].copy(), table[1], np.arange(900) % 3
    X[701, 2] = size
    found = comoment.RidgeCV([1.0]).fit(da.from_array(X, ((0, 300, 250, 350), -1)), y, weights)
    wanted = comoment.RidgeCV([1.0]).fit(X, y, weights)
    assert found.best_score_ == pytest.approx(wanted.best_score_, rel=1e-9)


@pytest.mark.parametrize("wild", [0, 1e10])
def test_a_quick_search_runs_or_gives_way_on_the_workers(on_cluster, rng, wild):
    X = rng.integers(0, 3, (400, 60)) * 1.0
    X[:, :2] = rng.integers(0, 400, (400, 2))
    X[:, 2] = X[:, 0] + X[:, 1]
    X[7, 9:11] += wild
    y, model = X[:, 8] + rng.standard_normal(400), comoment.RidgeCV([0.1, 1.0])
    found, wanted = (model.fit(rows, y).best_score_ for rows in (da.from_array(X, (150, -1)), X))
    assert found == pytest.approx(wanted, rel=1e-8)
