"""Empty columns change nothing in a wide table's fit, even if they alone make it wide."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import comoment

ALPHAS = [0.1, 3.0, 100.0]


@pytest.fixture(params=[(150, 60), (40, 90)], ids=["tall without", "wide without"])
def padded(request, rng):
    """A table of raw amounts and indicators, its places among 400 columns, those, and y."""
    n, d = request.param
    X = np.hstack([rng.lognormal(size=(n, 3)) * [1, 30, 900], rng.random((n, d - 3)) < 0.15])
    places, whole = np.sort(rng.permutation(400)[:d]), np.zeros((n, 400))
    whole[:, places] = X
    return X, places, whole, X[:, [0, 5]] + rng.standard_normal((n, 2))


def by_svd(X, y, alpha):
    left, values, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    shrunk = np.where(values > 1e-8, values / (values**2 + alpha + 1e-300), 0.0)
    return (y.T @ left * shrunk) @ right


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("alpha", [0.0, 2.0])
def test_coefficients_and_intercepts(alpha, storage, padded):
    X, places, whole, y = padded
    whole[:, np.delete(np.arange(400), places)[0]] = 5.0
    model = (comoment.Ridge(alpha) if alpha else comoment.LinearRegression()).fit(storage(whole), y)
    exact = by_svd(X, y, alpha)
    assert "empty columns" in model.diagnostics_.reason
    assert_allclose(model.coef_[:, places], exact, atol=1e-9)
    assert_array_equal(np.delete(model.coef_, places, axis=1), 0.0)
    assert_allclose(model.intercept_, y.mean(axis=0) - exact @ X.mean(axis=0), atol=1e-8)


def test_rank_and_singular_values_outlive_a_pickle(padded):
    X, _, whole, y = padded
    model = pickle.loads(pickle.dumps(comoment.LinearRegression().fit(whole, y)))
    exact = np.linalg.svdvals(whole - whole.mean(axis=0))
    assert model.rank_ == np.linalg.matrix_rank(X - X.mean(axis=0))
    assert_allclose(model.singular_, exact, rtol=1e-8, atol=1e-9)


def test_penalty_factors_follow_their_columns(padded, rng):
    X, places, whole, y = padded
    factors = rng.uniform(0.5, 2, 400)
    found = comoment.ridge_path(whole, y, alphas=ALPHAS, penalty_factor=factors, fit_intercept=True)
    roots = np.sqrt(factors[places])
    for at, alpha in enumerate(found[0]):
        assert_allclose(found[1][:, places, at], by_svd(X / roots, y, alpha) / roots, atol=1e-9)


def test_leave_one_out_matches_refitting(padded):
    X, places, whole, y = padded
    model = comoment.RidgeCV(ALPHAS, store_cv_results=True).fit(whole, y)
    for row in 0, 17:
        rest, known = np.delete(X, row, axis=0), np.delete(y, row, axis=0)
        for at, alpha in enumerate(ALPHAS):
            fitted = known.mean(axis=0) + by_svd(rest, known, alpha) @ (X[row] - rest.mean(axis=0))
            assert_allclose(model.cv_results_[row, :, at], (y[row] - fitted) ** 2, rtol=1e-7)
    assert model.n_features_in_ == 400
    assert_allclose(model.coef_[:, places], by_svd(X, y, model.alpha_), atol=1e-9)
