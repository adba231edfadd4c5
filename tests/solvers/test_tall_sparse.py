"""Tall sparse fits by iteration: as right as the summary's, which they form only when asked."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import comoment

N, D = 6000, 700


@pytest.fixture
def table(rng):
    X = rng.standard_normal((N, D)) * (rng.random((N, D)) < 0.008)
    return X, X @ rng.standard_normal(D) + 5 + rng.standard_normal(N)


def by_svd(X, y, weights=None, centred=True):
    weights = np.ones(len(X)) if weights is None else weights
    roots, both = np.sqrt(weights)[:, None], np.column_stack([X, y])
    both = (both - centred * np.average(both, axis=0, weights=weights)) * roots
    return np.linalg.lstsq(both[:, : X.shape[1]], both[:, X.shape[1] :], rcond=1e-13)[0].T


def fitted(X, y, *weights, **options):
    return comoment.LinearRegression(**options).fit(sparse.csr_array(X), y, *weights)


@pytest.mark.parametrize("centred", [True, False])
def test_it_has_the_digits_of_an_svd_in_any_units(table, centred, rng):
    (X, y), units, weights = table, 10 ** rng.uniform(-40, 40, D), rng.integers(0, 9, N) * 1.0
    model = fitted(X * units, y * 1e70, weights, fit_intercept=centred)
    assert (model.diagnostics_.route, model.rank_) == ("operator", D)
    assert_allclose(model.coef_ * units / 1e70, by_svd(X, y, weights, centred)[0], atol=1e-10)


def test_an_empty_column_is_named_and_gets_zero(table):
    X, y = table
    X[:, 3] = 0.0
    model = fitted(X, y)
    assert (model.diagnostics_.route, model.diagnostics_.redundant) == ("operator", ("x3",))
    assert (model.rank_, model.coef_[3]) == (D - 1, 0.0)


@pytest.mark.parametrize("flaw", ["repeated", "nearly repeated", "one-hot", "perfect"])
def test_what_iteration_cannot_vouch_for_goes_to_the_summary(table, flaw, rng):
    X, y = table
    if flaw == "one-hot":
        X[:, :4] = np.eye(4)[rng.integers(0, 4, N)]
    elif flaw == "perfect":
        y = X.sum(axis=1)
    else:
        X[:, 0] = 3 * X[:, 1] * (1 + 1e-3 * rng.standard_normal(N) * (flaw != "repeated"))
    model = fitted(X, y)
    assert model.diagnostics_.route == "summary"
    assert model.rank_ == D - (flaw in ("repeated", "one-hot"))
    assert_allclose(model.coef_, by_svd(X, y)[0], rtol=1e-8, atol=1e-9)


def test_standard_errors_describe_the_rows_as_they_were_at_fit(table):
    (X, y), stored = table, sparse.csr_array(table[0])
    design = np.column_stack([np.ones(N), X])
    residuals = y - design @ np.linalg.lstsq(design, y)[0]
    variances = np.linalg.inv(design.T @ design).diagonal() * (residuals @ residuals) / (N - D - 1)
    model = comoment.LinearRegression().fit(stored, y)
    assert model.diagnostics_.route == "operator"
    stored.data[:], y[:] = 1.0, 0.0
    assert_allclose(model.summary().columns["std_error"], np.sqrt(variances), rtol=1e-9)
    assert_allclose(model.singular_, np.linalg.svdvals(X - X.mean(axis=0)), rtol=1e-9)


@pytest.mark.parametrize("kind", [comoment.LinearRegression, comoment.Ridge])
@pytest.mark.parametrize("pickled", [False, True])
def test_more_rows_can_follow(table, kind, pickled):
    (X, y), first = table, 5500
    model = kind().fit(sparse.csr_array(X[:first]), y[:first])
    assert model.diagnostics_.route == "operator"
    model = pickle.loads(pickle.dumps(model)) if pickled else model
    model.partial_fit(sparse.csr_array(X[first:]), y[first:])
    assert_allclose(model.coef_, kind().fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize("kind", [comoment.LinearRegression, comoment.Ridge])
def test_a_pickle_holds_no_row(table, kind):
    stored, y = sparse.csr_array(table[0]), table[1]
    model = kind().fit(stored, y)
    assert model.diagnostics_.route == "operator"
    saved = pickle.dumps(model)
    assert y[:2].tobytes() not in saved
    assert stored.data[:2].tobytes() not in saved


def test_a_second_fit_forgets_the_rows_of_the_first(table):
    X, y = table
    model = fitted(X, y).fit(X[:50, :2] + 1, y[:50])
    assert len(model.singular_) == 2
