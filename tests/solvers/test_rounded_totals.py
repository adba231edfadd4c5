"""An end that is a start plus a duration, but for its rounding, changes no prediction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import comoment
from tests.exact import Exact

SHAPES = [(12, 20), (20, 90), (60, 10), (3000, 30)]
# The type, the start's spread, the duration's share of that, and what the rounding leaves exact.
CLOCKS = {
    "nanoseconds": (np.float64, 1e16, 1e-5, 1e-6),
    "nanoseconds, long durations": (np.float64, 1e16, 0.3, 1e-6),
}
SINGLES = {
    "float32 seconds": (np.float32, 1e7, 0.2, 1e-3),
    "float32 seconds, short durations": (np.float32, 1e7, 0.02, 2e-2),
}


@pytest.fixture(params=[(s, c) for s in SHAPES for c in CLOCKS], ids=str)
def case(request, rng):
    (n, d), (dtype, spread, share, error) = request.param[0], (CLOCKS | SINGLES)[request.param[1]]
    X, start, duration = rng.standard_normal((n, d)), rng.uniform(0, 3, n), rng.random(n)
    y = X[:, 3:8].sum(axis=1) / 2 + start + duration + rng.standard_normal(n)
    X[:, 0], X[:, 2] = (170 + start) * spread, duration * spread * share
    X[:, 1] = X[:, 0] + X[:, 2]
    return X.astype(dtype), y, error


def twin(X, y, alpha):
    """The other columns' coefficients, and the fit. No penalty reaches columns as vast as those."""
    X = X.astype(float)
    free = np.linalg.qr(np.column_stack([np.ones(len(X)), X[:, 0] - X[0, 0], X[:, 2]])).Q
    Z, z = (part - free @ (free.T @ part) for part in (X[:, 3:], y))
    ridge = np.vstack([Z, alpha**0.5 * np.eye(Z.shape[1])])
    w = np.linalg.lstsq(ridge, np.append(z, np.zeros(Z.shape[1])), rcond=1e-10)[0]
    return w, y - z + Z @ w


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.filterwarnings("ignore::comoment.Notice")
def test_a_fit_ignores_the_rounding(case, method, alpha):
    X, y, error = case
    model = getattr(comoment.Ridge(alpha) if alpha else comoment.LinearRegression(), method)(X, y)
    w, fitted = twin(X, y, alpha)
    error = error if method == "fit" else max(error, 1e-3)  # A summary squares the share.
    assert_allclose(model.coef_[3:], w, atol=error)
    assert_allclose(model.predict(X), fitted, atol=error)


def test_a_path_ignores_the_rounding(case):
    X, y, error = case
    found = comoment.ridge_path(X, y, alphas=[1], fit_intercept=True)[1][:, 0]
    w, fitted = twin(X, y, 1)
    assert_allclose(found[3:], w, atol=error)
    assert_allclose((X - X.mean(axis=0, dtype=float)) @ found + y.mean(), fitted, atol=error)


def test_leave_one_out_ignores_the_rounding(case):
    X, y, error = case
    X, y = X[:200], y[:200]
    hat = np.column_stack([twin(X, unit, 1)[1] for unit in np.eye(len(X))])
    expected = np.mean(((y - hat @ y) / (1 - hat.diagonal())) ** 2)
    assert_allclose(-comoment.RidgeCV([1]).fit(X, y).best_score_, expected, rtol=error)


@pytest.mark.parametrize("case", [((60, 10), c) for c in CLOCKS | SINGLES], indirect=True, ids=str)
def test_least_squares_names_only_the_three_redundant(case):
    X, y, error = case
    model = comoment.LinearRegression().fit(X, y)
    assert model.diagnostics_.redundant == ("x0", "x1", "x2")
    assert_allclose(model.predict(X), twin(X, y, 0)[1], atol=error)


def beside_a_trend(rng, n):
    start, duration = 1.7e9 + rng.uniform(0, 3e7, n), rng.exponential(3e3, n)
    year = rng.integers(1990, 2025, n)
    return [start, duration, start + duration, year, year**2], ((year - 2007) / 10) ** 2


def twice(rng, n):
    return [*beside_a_trend(rng, n)[0][:3], *(1e3 * c for c in beside_a_trend(rng, n)[0][:3])], 0


def exact_beside_readings(rng, n):
    large, small = rng.integers(10**5, 8 * 10**6, n), rng.integers(0, 8, n)
    meter = 1e6 + np.cumsum(rng.exponential(50, n + 1)).round()
    columns = [large, small, large + small, meter[1:], meter[:-1], rng.uniform(0, 30, n) ** 6]
    return columns, np.diff(meter) / 50


@pytest.fixture(params=[beside_a_trend, twice, exact_beside_readings])
def singles(request, rng):
    columns, trend = request.param(rng, 40)
    X = np.column_stack([*columns, rng.standard_normal((40, 4))]).astype(np.float32)
    centred = X - X.mean(axis=0, dtype=float)
    signal = (centred / centred.std(axis=0))[:, [0, 1, -1]].sum(axis=1)
    return X, centred, signal + trend + rng.standard_normal(40) / 2


def test_ridge_takes_large_float32_columns_as_stored(singles):
    X, centred, y = singles
    exact = Exact(X.astype(float), y, 1)
    search, path = comoment.RidgeCV([1]).fit(X, y), comoment.ridge_path
    for w in search.coef_, path(X, y, alphas=[1], fit_intercept=True)[1][:, 0]:
        assert_allclose(centred @ w, centred @ exact.ridge, atol=1e-6)
    assert_allclose(-search.best_score_, exact.error, rtol=1e-6)


def test_float32_scores_have_the_variances_reported(singles):
    X, centred, _ = singles
    model = comoment.PCA().fit(X)
    found = (centred @ model.components_.T).std(axis=0, ddof=1)
    assert_allclose(found, model.explained_variance_**0.5, rtol=1e-4, atol=1e-4)


def test_rounding_that_rivals_nothing_is_no_component(rng):
    factors = rng.standard_normal((300, 3))
    X = (factors @ rng.standard_normal((3, 20)) * np.logspace(-2, 3, 20)).astype(np.float32)
    y = factors.sum(axis=1) + rng.standard_normal(300)
    assert comoment.PCA("mle").fit(X).n_components_ == 3
    found = comoment.ridge_path(X, y, alphas=[0], fit_intercept=True)[1][:, 0]
    design = np.column_stack([np.ones(300), factors])
    fitted = design @ np.linalg.lstsq(design, y)[0]
    assert_allclose((X - X.mean(axis=0, dtype=float)) @ found + y.mean(), fitted, atol=1e-4)


@pytest.mark.parametrize(("n", "d"), [(20, 90), (60, 10)])
def test_scores_rebuild_the_small_columns(n, d, rng):
    # The rebuilt values are rounded by a share of the largest score, so the starts lie close.
    start, duration = 1.7e18 + rng.uniform(0, 3e10, n), rng.uniform(0, 1e9, n)
    X = np.column_stack([start, duration, start + duration, rng.standard_normal((n, d - 3))])
    model = comoment.PCA().fit(X)
    assert_allclose(model.inverse_transform(model.transform(X))[:, 3:], X[:, 3:], atol=1e-4)
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(X.shape)), atol=1e-13)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.filterwarnings("ignore::comoment.Notice")
def test_shortening_keeps_a_summarys_fit(seed):
    rng = np.random.default_rng(seed)
    columns = [c * 1e9 for c in beside_a_trend(rng, 25)[0][:3]] + beside_a_trend(rng, 25)[0]
    X, y = np.column_stack([*columns, rng.standard_normal((25, 60))]), rng.standard_normal(25)
    assert_allclose(comoment.LinearRegression().partial_fit(X, y).predict(X), y, atol=2e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_short_table_is_fitted_in_any_units(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((8, 10)), rng.standard_normal(8)
    X[:, 2] = X[:, 0] + X[:, 1]
    X *= 10.0 ** np.array([*[60 + seed / 4] * 3, 135, 100, 20, -20, -60, -100, -135])
    assert_allclose(comoment.LinearRegression().fit(X, y).predict(X), y, atol=1e-9)
    assert np.isfinite(comoment.RidgeCV().fit(X, y).coef_).all()
    assert_allclose(comoment.Ridge(1e-250).fit(X, y).predict(X), y, atol=1e-9)
