import json
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from comoment import (
    InputError,
    Notice,
    correlation,
    covariance,
    design_matrix,
    standardize,
    summarize,
)
from comoment.kernels import products
from comoment.sources.arrays import as_rows
from comoment.summary.comoments import training_summaries
from comoment.summary.moments import column_moments
from comoment.summary.part import summarize_part


def naive(X, weights):
    """Means and co-moments in exact fractions."""
    cells = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
    X, weights = cells(X), cells(weights)
    mean = weights @ X / weights.sum()
    return mean.astype(float), ((X - mean).T * weights @ (X - mean)).astype(float)


def assert_same_comoments(found, exact, tolerance=1e-13):
    lengths = np.sqrt(np.diag(exact))
    assert (np.abs(found - exact) <= tolerance * np.outer(lengths, lengths)).all()


STORAGE = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: X.astype(np.int32),
    "big-endian": lambda X: X.astype(">f8"),
    "sparse": sparse.csc_array,
}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_and_width_matches_exact_integers(storage, compiled, rng):
    for d in [1, 2, 3, 4, 6, 7, 8, 9, 15, 16, 23, 24, 25, 33, 57]:
        Z = rng.integers(-50, 50, (131, d + 1)).astype(float)
        weights = rng.integers(0, 4, 131)
        repeated = np.repeat(Z, weights, axis=0)
        for counted, w in [(Z, None), (repeated, weights)]:
            summary = summarize_part(as_rows(STORAGE[storage](Z[:, :d]), Z[:, d], w), compiled)
            n, sums = len(counted), counted.sum(axis=0)
            exact = (n * counted.T @ counted - np.outer(sums, sums)) / n
            assert_same_comoments(summary.comoments, exact)
            assert_allclose(summary.mean, sums / n, atol=1e-13)
            assert_array_equal(summary.minimum, counted.min(axis=0))
            assert_array_equal(summary.maximum, counted.max(axis=0))


@given(
    seed=st.integers(0, 999),
    cuts=st.lists(st.integers(1, 39), max_size=4, unique=True),
    offset=st.sampled_from([0, 1e3, 1e9, -1e12]),
    unit=st.sampled_from([1, 1e-30, 1e30]),
    compiled=st.booleans(),
)
def test_merged_summary_equals_single_pass_in_any_order(seed, cuts, offset, unit, compiled):
    rng = np.random.default_rng(seed)
    X, weights = (rng.normal(size=(40, 3)) + offset) * unit, rng.uniform(0.1, 3, 40)
    batches = np.split(rng.permutation(40), sorted(cuts))
    rows = [as_rows(X[batch], None, weights[batch]) for batch in batches]
    mean, comoments = naive(X, weights)
    summary = sum(summarize_part(batch, compiled) for batch in rows)
    assert_same_comoments(summary.comoments, comoments)
    assert_allclose(summary.mean, mean, rtol=1e-15, atol=1e-15 * unit)
    moments = sum(map(column_moments, rows[1:]), column_moments(rows[0]))
    assert_allclose(moments.squares, np.diag(comoments), rtol=1e-13)
    assert_allclose(moments.mean, mean, rtol=1e-15, atol=1e-15 * unit)


def test_very_sparse_table_with_a_full_offset_column_equals_dense(rng):
    X = sparse.random_array((400, 60), density=0.01, rng=rng).toarray()
    X[:, 3], X[:, 5], X[:, 9] = 1e9 + rng.normal(size=400), 0.0, 0.0
    y, weights = 1e6 + rng.normal(size=400), rng.uniform(0, 2, 400)
    found, dense = summarize(sparse.csr_array(X), y, weights), summarize(X, y, weights)
    assert_same_comoments(found.comoments, dense.comoments)
    assert_array_equal(found.constant, dense.constant)


def test_rare_categories_in_the_origin_sample_cost_no_second_pass(monkeypatch):
    X, origins, multiply = np.eye(3000, 400), [], products.centred_products
    monkeypatch.setattr("comoment.summary.part.rare_columns", lambda _: None)
    monkeypatch.setattr(
        products, "centred_products", lambda *given: origins.append(given[3]) or multiply(*given)
    )
    summary = summarize_part(as_rows(X), compiled=True)
    assert len(origins) == 1
    assert_same_comoments(summary.comoments, np.eye(400) - 1 / 3000)


@pytest.mark.parametrize(("n_rows", "outlier"), [(300, 1e12), (700, 1e20), (700, -1e20)])
def test_light_outlier_in_the_origin_sample_costs_no_digits(rng, n_rows, outlier):
    X, weights = rng.normal(size=(n_rows, 2)), np.ones(n_rows)
    X[0], weights[0] = outlier, 1e-6 / outlier**2
    summary = summarize_part(as_rows(X, None, weights), compiled=True)
    assert_same_comoments(summary.comoments, naive(X, weights)[1])


def test_training_summary_ignores_an_outlier_in_its_held_out_fold(rng):
    X = rng.normal(size=(100, 1))
    X[50] = 1e12
    training = training_summaries([summarize(fold) for fold in np.split(X, 5)])
    for index, summary in enumerate(training):
        kept = np.delete(X, np.s_[20 * index : 20 * index + 20])
        assert_allclose(summary.variance(), kept.var(ddof=1), rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "digits"),
    [
        ("NumAcc1", 15),
        ("NumAcc2", 14),
        ("NumAcc3", 9),
        ("NumAcc4", 8),
        ("Mavro", 13),
        ("Michelso", 13),
    ],
)
def test_nist_means_and_deviations(data, name, digits):
    certified = json.loads((data / "nist/certified.json").read_text())["univariate"][name]
    summary = summarize(np.loadtxt(data / f"nist/{name}.csv", skiprows=1, ndmin=2))
    assert_allclose(summary.mean, float(certified["mean"]), rtol=1e-15)
    assert_allclose(summary.scale(), float(certified["sd"]), rtol=10.0**-digits)


def test_correlation_of_constants_is_undefined_and_says_so():
    with pytest.warns(Notice, match="2 constant"):
        assert np.isnan(correlation(np.array([[0.1, 0.7]] * 7))).all()


def test_functions_follow_the_textbook(rng):
    X = rng.normal(5, 2, (30, 4))
    assert_allclose(covariance(X), np.cov(X.T))
    assert_allclose(correlation(summarize(X)), np.corrcoef(X.T))
    assert_allclose(standardize(X), (X - X.mean(0)) / X.std(0, ddof=1))
    assert_array_equal(design_matrix(X), np.c_[np.ones(30), X])
    assert_array_equal(design_matrix(sparse.csr_array(X)).toarray(), np.c_[np.ones(30), X])
    counts = rng.integers(1, 4, 30)
    assert_allclose(covariance(X, sample_weight=counts), np.cov(X.T, fweights=counts))
    assert_allclose(covariance(X, sample_weight=np.full(30, 1 / 30)), np.cov(X.T))


def test_summaries_of_frames_merge_by_name(rng):
    import pandas as pd

    frame = pd.DataFrame(rng.normal(size=(20, 3)), columns=list("abc"))
    merged = summarize(frame[:8]) + summarize(frame[8:][["c", "a", "b"]])
    assert_allclose(merged.covariance(), frame.cov())
    with pytest.raises(InputError, match="column 'c'"):
        merged + summarize(frame.rename(columns={"c": "d"}))


@pytest.mark.parametrize("n_rows", [50, 200_000])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_bad_cell_is_named(n_rows, value, word, rng):
    X = rng.normal(size=(n_rows, 3))
    X[n_rows - 7, 2] = value
    with pytest.raises(InputError, match=f"column 2, row {n_rows - 7:,}: found {word}"):
        summarize(X)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_spread_whose_square_cannot_be_stored_is_refused(unit, rng):
    with pytest.raises(InputError, match=r"column 1.*units"):
        summarize(rng.normal(size=(9, 2)) * [1, unit])


@pytest.mark.parametrize("storage", ["rows", "columns", "integers"])
def test_tall_array_is_not_copied(storage, rng):
    X = STORAGE[storage](rng.normal(size=(1_000_000, 20)))
    summarize(X)
    tracemalloc.start()
    summarize(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * X.nbytes


def test_small_job_imports_neither_numba_nor_scikit_learn():
    script = (
        "import sys, numpy, comoment; comoment.covariance(numpy.eye(200));"
        "print({'numba', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("storage", ["rows", "columns", "strided", "float32"])
@pytest.mark.parametrize("shape", [(700_001, 3), (15_003, 141)])
def test_tall_moments_match_exact_integers(shape, storage, rng):
    whole = rng.integers(-50, 50, shape)
    whole[:, 1], whole[-1, 0] = 7, 99
    X, n = STORAGE[storage](whole + 1e6), len(whole)
    moments = column_moments(as_rows(X))
    assert_allclose(
        moments.squares, (whole**2).sum(axis=0) - whole.sum(axis=0) ** 2 / n, rtol=1e-13
    )
    assert_array_equal([moments.minimum, moments.maximum], [X.min(axis=0), X.max(axis=0)])
    X[5, 2] = np.nan
    assert column_moments(as_rows(X), allow_nan=True).count[:3].tolist() == [n, n, n - 1]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("outlier", "weight"), [(1e20, 1e-45), (1e37, 1e-100), (1e130, 1e-290)])
def test_a_vast_outlier_of_no_account_costs_no_digits(outlier, weight, order, rng):
    X, weights = np.array(rng.normal(size=(10_000, 8)), order=order), np.ones(10_000)
    X[0], weights[0] = outlier, weight
    mean = X[1:].mean(axis=0)
    squares = np.square(X[1:] - mean).sum(axis=0) + weight * outlier**2
    moments, summary = column_moments(as_rows(X, None, weights)), summarize(X, None, weights)
    assert_allclose([moments.mean, summary.mean], [mean, mean], rtol=0, atol=1e-15)
    assert_allclose([moments.squares, summary.comoments.diagonal()], [squares, squares], rtol=1e-13)


@pytest.mark.parametrize("order", "CF")
def test_a_million_equal_weights_do_not_pile_up_rounding(order, rng):
    X = np.array(rng.random((1_000_000, 8)) < 0.3, float, order=order)
    moments, share = column_moments(as_rows(X, None, 0.1)), X.sum(axis=0) / len(X)
    assert_allclose([moments.mean, moments.variance(0)], [share, share * (1 - share)], rtol=5e-14)


def test_a_sparse_tables_column_that_varies_in_its_last_digit_is_constant(rng):
    X = rng.normal(size=(3000, 300)) * (rng.random((3000, 300)) < 0.01)
    X[:, 0], y = np.where(rng.random((2, 3000)) < 0.5, 0.3, 0.1 + 0.2)
    summary = summarize(sparse.csr_array(X), y)
    assert not summary.comoments[[0, -1]].any()
    assert not summary.comoments[:, [0, -1]].any()
