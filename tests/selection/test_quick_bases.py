"""A search on an ill-conditioned table skips what its penalties swamp, and keeps eight digits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold
from sklearn.preprocessing import PolynomialFeatures, scale

from comoment import RidgeCV
from comoment.solvers import search_basis

ALPHAS = np.array([30.0, 1.0, 0.1])


def design(kind, rng):
    if kind == "spectra":
        peaks = np.exp(-(((np.linspace(0, 1, 150) - rng.random((8, 1))) / 0.1) ** 2))
        return rng.random((60, 8)) @ peaks + 1e-6 * rng.standard_normal((60, 150))
    if kind == "wide polynomial":
        Z = scale(rng.lognormal(0, 0.3, (60, 4)))
        return PolynomialFeatures(3).fit_transform(np.hstack([Z, Z[:, :2] > 0]))
    levels = np.minimum(rng.zipf(1.2, (3, 200)), 40)
    X = np.hstack([np.equal.outer(one, np.unique(one)) for one in levels]) * 1.0
    areas = rng.integers(0, 4000, (200, 2))
    beside = {"amounts": areas, "total": np.column_stack([areas, areas.sum(axis=1)])}
    return scale(X) if kind == "standardised" else np.hstack([X, beside[kind]])


def held_out_errors(X, y, weights, test, alpha):
    """By a QR of the table with the penalty's rows below it."""
    train, d = np.setdiff1d(np.arange(len(y)), test), X.shape[1]
    X, y = (one - np.average(one[train], axis=0, weights=weights[train]) for one in (X, y))
    roots = np.sqrt(weights[train])
    Q, R = np.linalg.qr(np.vstack([X[train] * roots[:, None], alpha**0.5 * np.eye(d)]))
    return y[test] - X[test] @ np.linalg.solve(R, (y[train] * roots) @ Q[: len(train)])


@pytest.fixture
def full_bases(monkeypatch):
    calls, find = [], search_basis.ridge_basis
    monkeypatch.setattr(search_basis, "ridge_basis", lambda one: calls.append(1) or find(one))
    return calls


@pytest.fixture(params=["spectra", "wide polynomial", "standardised", "amounts", "total"])
def table(request, rng):
    X = design(request.param, rng)
    return X, scale(X[:, [3, -1]]).sum(axis=1) + 0.3 * rng.standard_normal(len(X))


def assert_leaves_out(model, X, y, weights, rows):
    for at, alpha in enumerate(model.alphas):
        exact = np.array([held_out_errors(X, y, weights, [row], alpha)[0] for row in rows])
        found = np.sqrt(model.cv_results_[rows, at] / weights[rows])
        assert_allclose(found, np.abs(exact), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_matches_refitting(table, weighted, full_bases, rng):
    X, y = table
    weights = rng.uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    model = RidgeCV(ALPHAS, store_cv_results=True).fit(X, y, weights if weighted else None)
    assert not full_bases
    assert_leaves_out(model, X, y, weights, np.arange(0, len(y), 2))
    centred = X - np.average(X, axis=0, weights=weights)
    slope = (y - model.predict(X)) * weights @ centred - model.alpha_ * model.coef_
    assert np.abs(slope / np.linalg.norm(X, axis=0)).max() < 1e-10


def test_folds_match_refitting(table, full_bases):
    (X, y), ones = table, np.ones(len(table[1]))
    model = RidgeCV(ALPHAS, cv=10, scoring="neg_mean_squared_error").fit(X, y)
    exact = [
        [np.mean(held_out_errors(X, y, ones, test, alpha) ** 2) for _, test in KFold(10).split(X)]
        for alpha in ALPHAS
    ]
    assert not full_bases
    assert_allclose(model.curve_.by_fold, exact, rtol=1e-8)


@pytest.mark.parametrize("fault", ["wild cell", "perfect fit", "long grid"])
def test_the_full_basis_serves_where_digits_would_be_lost(fault, full_bases, rng):
    X = design("amounts", rng)
    y = X[:, -1] / 1000 + X[:, 0] + rng.standard_normal(200) * (fault != "perfect fit")
    if fault == "wild cell":
        X[7, -2] = 1e10
    alphas = [1e3, 1e-6] if fault == "long grid" else [1.0, 1e-3]
    model = RidgeCV(alphas, store_cv_results=True).fit(X, y)
    assert full_bases
    assert_leaves_out(model, X, y, np.ones(200), np.array([0, 7, 8]))


def test_a_far_row_keeps_its_digits_at_the_top_of_a_long_grid(rng):
    X = np.hstack([rng.standard_normal((150, 51)), np.eye(5)[rng.integers(0, 5, 150)]])
    y, X[7, 0] = X[:, :9].sum(axis=1) + rng.standard_normal(150), 1e4
    model = RidgeCV(np.logspace(-5, 1, 4), store_cv_results=True).fit(X, y)
    assert_leaves_out(model, X, y, np.ones(150), np.array([6, 7]))
