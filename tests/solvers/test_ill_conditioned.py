"""Paths and wide fits whose squared products have few digits left, against mpmath."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import comoment
from comoment.solvers import lone_rows
from tests.exact import Exact


def falling(rng, shape, least):
    """A table whose singular values fall from one to `least`."""
    size = min(shape[0] - 1, shape[1])
    left = rng.standard_normal((shape[0], size))
    left = np.linalg.qr(left - left.mean(axis=0)).Q * np.geomspace(1, least, size)
    return left @ np.linalg.qr(rng.standard_normal((shape[1], size))).Q.T


@pytest.mark.parametrize("least", [2e-6, 5e-7])
def test_a_cholesky_factor_serves_while_corrections_converge(least, rng):
    X, y = falling(rng, (14, 70), least), rng.standard_normal(14)
    model, exact = comoment.LinearRegression().fit(X, y), Exact(X, y, 1)
    assert model.diagnostics_.method.startswith("Cholesky")
    assert_allclose(model.coef_, exact.shortest, atol=1e-9 * np.abs(exact.shortest).max())
    assert_allclose(model.singular_[:13], exact.singular, rtol=1e-8)


@pytest.mark.parametrize("least", [1e-9, 1e-10, 1e-11])
def test_a_wide_fit_meets_its_rows_as_nearly_as_an_svd_would(least, rng):
    X, y = falling(rng, (30, 70), least), rng.standard_normal(30)
    assert_allclose(comoment.LinearRegression().fit(X, y).predict(X), y, atol=1e-15 / least)


@pytest.mark.parametrize("shape", [(14, 70), (24, 10)])
@pytest.mark.parametrize("alpha", [1e-7, 1e-10, 3e-13])
def test_a_path_is_corrected_to_nine_digits(shape, alpha, rng):
    X = falling(rng, shape, 1e-7)
    Y = X @ rng.standard_normal((shape[1], 2)) + 1e-4 * rng.standard_normal((shape[0], 2))
    found = comoment.ridge_path(X, Y, alphas=[1e-2, alpha], fit_intercept=True)[1]
    for target, k in np.ndindex(2, 2):
        exact = Exact(X, Y[:, target], mpmath.mpf([1e-2, alpha][k])).ridge
        assert_allclose(found[target, :, k], exact, atol=1e-9 * np.abs(exact).max())


def test_a_summary_says_when_a_path_or_its_components_lack_digits(rng):
    X, y = falling(rng, (60, 6), 3e-7), rng.standard_normal(60)
    summary = comoment.summarize(X, y)
    folds = [comoment.summarize(X[k::3], y[k::3]) for k in range(3)]
    comoment.ridge_path(summary, alphas=[1, 1e-4], fit_intercept=True)
    comoment.PCRegressionCV(2).fit(folds)
    with pytest.warns(comoment.Notice, match="digits"):
        comoment.ridge_path(summary, alphas=[1, 1e-14], fit_intercept=True)
    with pytest.warns(comoment.Notice, match="digits"):
        comoment.PCRegressionCV(6).fit(folds)


def test_a_path_says_when_its_iteration_stops_short(rng):
    X = sparse.random_array((2100, 2100), density=0.002, format="csr", rng=rng)
    with pytest.warns(comoment.Notice, match="conjugate gradients stopped"):
        comoment.ridge_path(X, rng.standard_normal(2100), alphas=[1e3, 1e-12])


@pytest.mark.parametrize("seed", [9, 50, 110, 124, 146, 204])
def test_float32_columns_that_fade_into_their_rounding_are_still_fitted(seed):
    rng = np.random.default_rng(seed)
    d = int(rng.integers(20, 140))
    n = int(d * rng.uniform(1.2, 6))
    steps = rng.standard_normal((n, d)) + rng.standard_normal((n, 1))
    X = np.cumsum(steps * np.geomspace(1, 10 ** -rng.uniform(5, 7), d), axis=1).astype(np.float32)
    y = X[:, ::9].sum(axis=1, dtype=float) + rng.standard_normal(n)
    model = comoment.LinearRegression().fit(X, y)
    left = np.linalg.svd(X - X.mean(axis=0, dtype=float), full_matrices=False).U[:, : model.rank_]
    least = np.linalg.norm(y - y.mean() - left @ (y @ left))
    assert np.linalg.norm(y - model.predict(X)) == pytest.approx(least, rel=0.02)


@pytest.mark.parametrize("alpha", [2.0**-26, 2.0**-29])
def test_a_large_ridge_is_refined_from_a_factor_with_few_digits(alpha, rng):
    """Each column has a twin, which halves the penalty of the table without them."""
    Z = rng.integers(-3, 4, (700, 130)).astype(float)
    y = Z[:, 0] + rng.standard_normal(700)
    model = comoment.Ridge(alpha).fit(np.hstack([Z, Z]), y)
    Z = Z - Z.mean(axis=0)
    exact = np.linalg.solve(Z.T @ Z + alpha / 2 * np.eye(130), Z.T @ y) / 2
    assert model.diagnostics_.method.startswith("Cholesky")
    assert model.diagnostics_.condition_number > 5e5
    assert_allclose(model.coef_, np.tile(exact, 2), rtol=0, atol=1e-12)


@pytest.mark.parametrize("shape", [(20, 20), (50, 50)])
@pytest.mark.parametrize("alpha", [1e-6, 1e-10])
def test_timestamps_cost_a_slight_ridge_no_digits(shape, alpha, rng):
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    X[:, :8] += 1.7e12
    model, exact = comoment.Ridge(alpha).fit(X, y), Exact(X, y, alpha).ridge
    assert_allclose(model.coef_, exact, rtol=0, atol=1e-12 * np.abs(exact).max())
    assert model.intercept_ == pytest.approx(y.mean() - X.mean(axis=0) @ exact, rel=1e-11)


def test_a_square_table_of_uneven_columns_keeps_its_refined_ridge(rng):
    X, y = rng.standard_normal((50, 50)), rng.standard_normal(50)
    X[:, :3] *= 1e6
    X[:, 3] = X[:, :3].sum(axis=1)
    X = X.astype(np.float32)
    exact = Exact(X, y, 1).ridge
    assert_allclose(
        comoment.Ridge(1).fit(X, y).coef_, exact, rtol=0, atol=1e-14 * np.abs(exact).max()
    )


def test_a_level_with_one_row_is_left_out_beside_a_polynomial(rng):
    levels = np.append(rng.integers(0, 2, 37), [2, 3, 4])
    X = np.hstack([rng.uniform(0, 3, (40, 1)) ** np.arange(1, 13), np.eye(5)[levels]])
    y = X[:, 0] + rng.standard_normal(40)
    found = -comoment.RidgeCV([1e-6]).fit(X, y).best_score_
    assert found == pytest.approx(Exact(X, y, 1e-6).error, rel=1e-8)


def test_leave_one_out_refuses_rows_that_it_cannot_tell_apart(rng, monkeypatch):
    X, find = np.hstack([rng.standard_normal((30, 3)), np.eye(30, 1)]), lone_rows.turn_to_basis
    monkeypatch.setattr(lone_rows, "turn_to_basis", lambda *given: find(*given) / 4)
    with pytest.raises(comoment.InputError, match="cannot tell some rows apart"):
        comoment.RidgeCV([1e-6]).fit(X, rng.standard_normal(30))
