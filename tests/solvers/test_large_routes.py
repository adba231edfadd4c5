"""The routes that only larger tables take, against exact arithmetic on whole numbers."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import comoment
from comoment.linalg.cholesky import Cholesky
from comoment.plan import Plan
from comoment.solvers.linear import fit_linear
from comoment.solvers.problem import pose
from comoment.sources.arrays import as_rows


def exact_products(X, weights):
    """The weighted co-moments of whole numbers, as an mpmath matrix, and the means."""
    whole, counts = X.astype(np.int64).astype(object), weights.astype(np.int64).astype(object)
    sums, total = counts @ whole, int(counts.sum())
    scaled = total * (whole.T * counts) @ whole - np.outer(sums, sums)
    return mpmath.matrix(scaled.tolist()) / total, mpmath.matrix(sums.tolist()) / total


def floats(matrix):
    return np.array(matrix.tolist(), dtype=float).ravel()


def nearly_dependent(rng, n, digits):
    """Twelve columns, of which two differ from a sum of others only after so many digits."""
    X = rng.integers(-(10**digits), 10**digits, (n, 12)).astype(float)
    X[:, 3] = X[:, 0] + X[:, 1] + rng.integers(-1, 2, n)
    X[:, 7] = X[:, 5] - X[:, 2] + rng.integers(-1, 2, n) * 10 ** (digits // 2)
    return X


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("alpha", [0, 3])
@pytest.mark.parametrize("digits", [5, 8, 11])
def test_weak_directions_keep_their_digits(digits, alpha, weighted, rng):
    X = nearly_dependent(rng, 8000, digits)
    y = X @ rng.integers(1, 9, 12) + rng.integers(-50, 50, len(X))
    weights = rng.integers(1, 4, len(X)) if weighted else np.ones(len(X))
    model = comoment.Ridge(alpha) if alpha else comoment.LinearRegression()
    model.fit(np.asfortranarray(X), y, weights if weighted else None)
    with mpmath.workdps(60):
        products, _ = exact_products(np.c_[X, y], weights)
        inverse = (products[:12, :12] + alpha * mpmath.eye(12)) ** -1
        coefficients = inverse * products[:12, 12]
        rss = products[12, 12] - (coefficients.T * products[:12, 12])[0]
        errors = [mpmath.sqrt(inverse[j, j] * rss / (len(X) - 13)) for j in range(12)]
        values = sorted(floats(mpmath.eigsy(products[:12, :12], eigvals_only=True)), reverse=True)
    assert_allclose(model.coef_, floats(coefficients), rtol=1e-13)
    tolerance = max(1e-9, 10.0 ** (digits - 15))  # What rounding a row's largest cell leaves.
    if not alpha:
        found = model.summary().columns["std_error"][1:]
        assert_allclose(found, np.array(errors, dtype=float), rtol=tolerance)
    if not weighted:
        found = comoment.PCA().fit(X).singular_values_
        assert_allclose(found, np.sqrt(values), rtol=tolerance)


@pytest.mark.parametrize("digits", [2, 8])
def test_redundant_and_empty_columns_are_told_from_weak_ones(digits, rng):
    X = nearly_dependent(rng, 8000, digits)
    y = X @ rng.integers(1, 9, 12) + rng.integers(-50, 50, len(X))
    alone = comoment.LinearRegression().fit(X, y).coef_
    model = comoment.LinearRegression().fit(np.c_[X, X[:, 11], np.full(len(X), 7.0)], y)
    assert model.rank_ == 12
    assert model.diagnostics_.redundant == ("x11", "x12", "x13")
    assert_allclose(model.coef_, [*alone[:11], alone[11] / 2, alone[11] / 2, 0], rtol=1e-9)


@pytest.mark.parametrize("repeat", [False, True])
@pytest.mark.parametrize("spread", [0, 4, 7])
@pytest.mark.parametrize("alpha", [1e-6, 1.0, 1e4])
def test_wide_ridge_has_ten_digits_whatever_the_units(alpha, spread, repeat, rng):
    X = rng.integers(-9, 10, (12, 70)) * 10.0 ** (spread * (np.arange(70) < 3))
    if repeat:
        X[5] = X[4]
    y, weights = rng.integers(-99, 99, 12).astype(float), rng.integers(1, 4, 12)
    with mpmath.workdps(60):
        products, _ = exact_products(np.c_[X, y], weights)
        exact = floats(
            mpmath.lu_solve(products[:70, :70] + alpha * mpmath.eye(70), products[:70, 70])
        )
    found, lengths = comoment.Ridge(alpha).fit(X, y, weights).coef_, X.std(axis=0)
    assert np.abs((found - exact) * lengths).max() < 1e-9 * np.abs(exact * lengths).max()


@pytest.mark.parametrize("flaw", ["nearly dependent", "repeated", "units"])
@pytest.mark.parametrize("least", [1e-13, 2e-11, 1e-8])
def test_ridge_path_has_nine_digits_down_to_any_penalty(least, flaw, rng):
    X, weights = nearly_dependent(rng, 40, 5), rng.integers(1, 4, 40)
    if flaw == "repeated":
        X[:, 3] = X[:, 0]
    if flaw == "units":
        X[:, 8:] = rng.integers(-9, 10, (40, 4))
    Y = rng.integers(-99, 99, (40, 2)).astype(float)
    alphas = np.array([1, 1e-4, least]) * (weights @ X**2).sum()
    _, found = comoment.ridge_path(X, Y, alphas=alphas, fit_intercept=True, sample_weight=weights)
    with mpmath.workdps(60):
        products, _ = exact_products(np.c_[X, Y], weights)
        for k, alpha in enumerate(alphas.tolist()):
            inverse = (products[:12, :12] + alpha * mpmath.eye(12)) ** -1
            exact = floats(inverse * products[:12, 12:]).reshape(12, 2).T
            assert np.abs(found[..., k] - exact).max() < 2e-9 * np.abs(exact).max()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_wide_table_gets_the_shortest_exact_fit(order, dtype, rng):
    X = (rng.integers(-9, 10, (21, 4001)) + np.arange(4001) % 3).astype(dtype, order=order)
    y, weights = rng.standard_normal(21), rng.uniform(1, 2, 21)
    centred = (X - np.average(X, axis=0, weights=weights)) * weights[:, None] ** 0.5
    target = (y - np.average(y, weights=weights)) * weights**0.5
    expected, _, rank, singular = np.linalg.lstsq(centred, target, rcond=1e-10)
    model = comoment.LinearRegression().fit(X, y, weights)
    assert_allclose(model.coef_, expected, atol=1e-12 * np.abs(expected).max())
    pickled = pickle.dumps(model)
    assert len(pickled) < model.coef_.nbytes + 8 * 21**2
    assert_allclose(pickle.loads(pickled).singular_, singular, atol=1e-12 * singular[0])
    assert model.rank_ == rank == 20


@pytest.mark.parametrize("d", [80, 160])
@pytest.mark.parametrize("centred", [False, True])
def test_an_ill_conditioned_wide_table_keeps_ten_digits_by_cholesky(centred, d, rng):
    turn = np.linalg.qr(rng.standard_normal((36, 36))).Q
    X = turn * np.geomspace(1, 2e-5, 36) @ rng.standard_normal((36, d)) + 0.1 * centred
    y = rng.standard_normal(36)
    model = comoment.LinearRegression(fit_intercept=centred).fit(X, y)
    assert model.diagnostics_.method.startswith("Cholesky")
    assert model.diagnostics_.condition_number > 1e4
    with mpmath.workdps(50):
        level, A = mpmath.ones(36) / 36 * centred, mpmath.matrix(X.tolist())
        A -= level * A
        exact = floats(A.T * mpmath.lu_solve(A * A.T + level, y.tolist()))
        values = np.sort(floats(mpmath.eigsy(A * A.T, eigvals_only=True)))[::-1][: 36 - centred]
    assert_allclose(model.coef_, exact, rtol=0, atol=1e-10 * np.abs(exact).max())
    X[:] = 0.0
    assert_allclose(pickle.loads(pickle.dumps(model)).singular_[: model.rank_], values**0.5, 1e-10)


@pytest.mark.parametrize("alpha", [1e-8, 1e-3])
@pytest.mark.parametrize("rank", [9, 120])
def test_a_penalty_above_float32s_rounding_takes_a_wide_table_as_stored(rank, alpha, rng):
    turn = np.linalg.qr(rng.standard_normal((120, 120))).Q * np.geomspace(1, 1e-9, 120)
    X = (turn[:, :rank] @ rng.standard_normal((rank, 200))).astype(np.float32)
    y = rng.standard_normal(120)
    left, values, right = np.linalg.svd(X - X.mean(axis=0, dtype=float), full_matrices=False)
    exact = (y - y.mean()) @ left * values / (values**2 + alpha) @ right
    fits = [model.fit(X, y).coef_ for model in (comoment.Ridge(alpha), comoment.RidgeCV([alpha]))]
    path = comoment.ridge_path(X, y, alphas=[1.0, alpha, 0.0], fit_intercept=True)[1]
    for found in *fits, path[:, 1]:
        assert_allclose(found, exact, rtol=0, atol=1e-7 * np.abs(exact).max())


@pytest.mark.parametrize("size", [1, 33, 300])
def test_cholesky_solves_and_estimates_the_condition_number(size, rng):
    turn = np.linalg.qr(rng.standard_normal((size, size))).Q
    values, answer = np.geomspace(1, 1e-6, size), rng.standard_normal((size, 2))
    matrix = turn * values @ turn.T
    right, factor = matrix @ answer, Cholesky(matrix.copy())
    assert_allclose(factor.solve(right), answer, atol=1e-8)
    assert 0.5 < factor.condition_number() * values[-1] < 1.001
    with pytest.raises(np.linalg.LinAlgError):
        Cholesky(matrix - 2 * values[-1] * np.eye(size))


def test_a_small_sparse_table_gives_the_dense_answer(monkeypatch, rng):
    monkeypatch.undo()
    X, y = sparse.random_array((60, 9), density=0.2, rng=rng), rng.standard_normal(60)
    for model in (comoment.Ridge(), comoment.LassoCV()):
        assert_allclose(model.fit(X, y).coef_.copy(), model.fit(X.toarray(), y).coef_, atol=1e-14)


def test_least_squares_off_centre_keeps_every_digit_at_the_worst_conditions(rng):
    for condition in np.geomspace(1e10, 3e12, 30):
        turn = np.linalg.qr(rng.standard_normal((6, 6))).Q
        X = rng.standard_normal((40, 6)) * np.geomspace(1, 1 / condition, 6) @ turn + 50
        y = rng.standard_normal(40)
        with mpmath.workdps(70):
            design = mpmath.matrix(comoment.design_matrix(X).tolist())
            exact = floats(mpmath.lu_solve(design.T * design, design.T * mpmath.matrix(y)))[1:]
        found = comoment.LinearRegression().fit(X, y).coef_
        assert np.abs(found - exact).max() < 1e-13 * np.abs(exact).max()


UNITS = {
    "timestamps": [1e14],
    "three sizes": [1e20, 1e18, 1e9],
    "a ladder": 10.0 ** np.arange(2, 40, 2),
    "repeated": [2.0**46] * 15,
    "mostly tiny": [1e-14] * 26,
}


def wide_and_uneven(units, d, rng):
    X = rng.standard_normal((10, d))
    if units == "repeated":
        X[:, :15] = rng.integers(-9, 9, (10, 2)) @ rng.integers(1, 9, (2, 15))
    X[:, : len(UNITS[units])] *= UNITS[units]
    return X, rng.standard_normal(10)


def exact_wide_ridge(X, y, alpha):
    """The coefficients, and the leave-one-out error."""
    n = len(X)
    with mpmath.workdps(150):
        centring = mpmath.eye(n) - mpmath.ones(n) / n
        A = centring * mpmath.matrix(X.tolist())
        inverse = centring * (A * A.T + mpmath.ones(n) + alpha * mpmath.eye(n)) ** -1 * centring
        mixture = inverse * mpmath.matrix(y.tolist())
        error = sum((mixture[i] / inverse[i, i]) ** 2 for i in range(n)) / n
        return floats(A.T * mixture), float(error)


@pytest.mark.parametrize("d", [30, 90])
@pytest.mark.parametrize("units", UNITS)
def test_a_wide_fit_has_ten_digits_however_far_apart_the_units(units, d, rng):
    X, y = wide_and_uneven(units, d, rng)
    for alpha in [0, 1, 1e16]:
        (exact, error), lengths = exact_wide_ridge(X, y, alpha), X.std(axis=0)
        models = [comoment.Ridge(alpha)] if alpha else [comoment.LinearRegression()]
        path = comoment.ridge_path(X, y, alphas=[alpha], fit_intercept=True)[1][:, 0]
        for found in [path, *(m.fit(T, y).coef_ for m in models for T in (X, sparse.csr_array(X)))]:
            assert np.abs((found - exact) * lengths).max() < 1e-10 * np.abs(exact * lengths).max()
        if alpha:
            assert_allclose(-comoment.RidgeCV([alpha]).fit(X, y).best_score_, error, rtol=1e-10)


def test_a_forced_column_beside_a_vast_one_is_unpenalised(rng):
    X, y = wide_and_uneven("timestamps", 90, rng)
    found = comoment.Ridge(50, penalty_factor=np.arange(90) != 5).fit(X, y).coef_
    stretch = np.where(np.arange(90) == 5, 1e30, 1.0)
    exact = exact_wide_ridge(X * stretch, y, 50)[0] * stretch
    assert_allclose(found, exact, rtol=1e-9)


@pytest.mark.parametrize("units", UNITS)
def test_a_short_summary_has_the_shortest_fit(units, rng):
    X, y = wide_and_uneven(units, 30, rng)
    found, exact = comoment.LinearRegression().partial_fit(X, y).coef_, exact_wide_ridge(X, y, 0)[0]
    assert_allclose(found * X.std(axis=0), exact * X.std(axis=0), atol=1e-10)


def test_redundant_timestamps_leave_a_tall_search_its_digits(rng):
    X, y = rng.standard_normal((24, 8)), rng.standard_normal(24)
    X[:, :2] = rng.integers(0, 10**14, (24, 2))
    X[:, 2], X[:, 5:] = X[:, 0] - X[:, 1], np.eye(3)[np.arange(24) % 3]
    exact, error = exact_wide_ridge(X, y, 1)
    path = comoment.ridge_path(X, y, alphas=[1], fit_intercept=True)[1][:, 0]
    model = comoment.RidgeCV([1]).fit(X, y)
    for found in (path, model.coef_):
        assert_allclose(found * X.std(axis=0), exact * X.std(axis=0), atol=1e-10)
    assert_allclose(-model.best_score_, error, rtol=1e-10)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(("order", "dtype"), [("C", float), ("F", float), ("C", np.float32)])
def test_a_path_larger_than_its_table_matches_the_formula(order, dtype, standardize, rng):
    X = (rng.integers(-9, 10, (14, 20_011)) + np.arange(20_011) % 5).astype(dtype, order=order)
    y, weights, alphas = rng.standard_normal(14), rng.integers(1, 4, 14), np.geomspace(1e6, 1e3, 30)
    options = {"fit_intercept": True, "standardize": standardize, "sample_weight": weights}
    found = comoment.ridge_path(X, y, alphas=alphas, **options)[1]
    A, b = X.repeat(weights, axis=0).astype(float), y.repeat(weights)
    scale = A.std(axis=0, ddof=1) if standardize else 1.0
    A, b = (A - A.mean(axis=0)) / scale, b - b.mean()
    for alpha, coefficients in zip(alphas, found.T, strict=True):
        exact = A.T @ np.linalg.solve(A @ A.T + alpha * np.eye(len(A)), b) / scale
        assert_allclose(coefficients, exact, rtol=0, atol=1e-11 * np.abs(exact).max())


def test_a_wide_path_keeps_the_difference_of_rows_that_nearly_repeat(rng):
    X, y = rng.standard_normal((12, 300)), rng.standard_normal(12)
    X[1] = X[0] + 1e-8 * X[1]
    found = comoment.ridge_path(X, y, alphas=[1], fit_intercept=True)[1][:, 0]
    assert_allclose(found, exact_wide_ridge(X, y, 1)[0], atol=1e-12)


@pytest.mark.parametrize("alpha", [0, 1e-6, 1])
def test_iterating_on_a_wide_table_sees_past_a_column_of_timestamps(alpha, rng):
    X, y = wide_and_uneven("timestamps", 90, rng)
    problem = pose(as_rows(sparse.csr_array(X), y), plan=Plan("operator", "for the test"))
    found, exact = fit_linear(problem, alpha).coefficients[0], exact_wide_ridge(X, y, alpha)[0]
    assert_allclose(found * X.std(axis=0), exact * X.std(axis=0), atol=1e-8)


def bag_of_words(rng, n, d, skipped=5):
    """Counts with common and rare columns, a repeated row, an empty one, and two full columns."""
    shares = 1 / np.arange(skipped, d + skipped)
    X = rng.multinomial(20, shares / shares.sum(), n) / 4
    X[2], X[:, -1], X[:, -2] = 0.0, 3.0, rng.normal(1000, 1, n)
    X[1] = X[0]
    return X


def ridge_by_svd(X, y, weights, penalties, centred):
    roots, scale = np.sqrt(weights)[:, None], np.sqrt(penalties)
    X, y = ((part - centred * np.average(part, 0, weights)) * roots for part in (X, y))
    left, singular, right = np.linalg.svd(X / scale, full_matrices=False)
    return (y.T @ left * (singular / (singular**2 + 1))) @ right / scale


@pytest.mark.parametrize("shape", [(900, 2500), (1000, 1100), (1500, 1000)])
@pytest.mark.parametrize(("centred", "n_targets"), [(True, 1), (True, 2), (False, 1)])
def test_sparse_ridge_by_iteration_has_the_digits_of_an_svd(shape, centred, n_targets, rng):
    X, weights = bag_of_words(rng, *shape), rng.uniform(0.5, 2, shape[0])
    X[:, -2] -= 1000 * (not centred)
    y, factors = rng.normal(5, 1, (len(X), n_targets)), rng.uniform(0.5, 2, shape[1])
    model = comoment.Ridge(10, fit_intercept=centred, penalty_factor=factors)
    model.fit(sparse.csr_array(X), y, weights)
    exact = ridge_by_svd(X, y, weights, 10 * factors, centred)
    assert model.diagnostics_.method == "conjugate gradients"
    assert np.linalg.norm(model.coef_ - exact) < 1e-10 * np.linalg.norm(exact)


@pytest.mark.parametrize(("shape", "route"), [((700, 2000), "dual"), ((900, 800), "summary")])
@pytest.mark.parametrize("alpha", [1e-2, 1e-7])
def test_sparse_ridge_that_is_slow_to_converge_is_factored(shape, route, alpha, rng):
    X, y = bag_of_words(rng, *shape) * rng.lognormal(0, 1, shape[1]), rng.normal(size=(shape[0], 1))
    model = comoment.Ridge(alpha).fit(sparse.csr_array(X), y)
    exact = ridge_by_svd(X, y, np.ones(len(X)), np.full(shape[1], alpha), True)
    assert model.diagnostics_.route == route
    assert np.linalg.norm(model.coef_ - exact) < 1e-7 * np.linalg.norm(exact)


@pytest.mark.parametrize(("gap", "route"), [(0.0, "operator"), (1e-9, "dual"), (1.0, "dual")])
def test_sparse_least_squares_is_iterated_only_if_it_fits_every_row(gap, route, rng):
    X, y = bag_of_words(rng, 1000, 6000, 500), rng.normal(size=1000)
    y[1] = y[0] + gap  # These two rows are equal.
    model = comoment.LinearRegression().fit(sparse.csr_array(X), y)
    exact = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    assert model.diagnostics_.route == route
    assert np.linalg.norm(model.coef_ - exact) < 1e-10 * np.linalg.norm(exact)


def test_very_wide_ridge_takes_the_steps_that_its_rows_need(rng):
    X = sparse.random(2100, 20_000, 0.003, "csr", random_state=rng, data_rvs=rng.standard_normal)
    y = rng.normal(size=2100)
    model = comoment.Ridge(0.1).fit(X, y)
    assert model.n_iter_[0] < 40  # Among the columns, it takes about 400.
    assert_allclose(X.T @ (y - model.predict(X)), 0.1 * model.coef_, atol=1e-9)


@pytest.mark.parametrize("shape", [(900, 2500), (1500, 1000)])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e100, 1.0), (1e-80, 1e100), (1e-60, 1e-100)])
def test_units_change_nothing_in_a_sparse_ridge_by_iteration(shape, x_unit, y_unit, rng):
    X, y = sparse.csr_array(bag_of_words(rng, *shape)), rng.normal(size=shape[0])
    plain = comoment.Ridge(10).fit(X, y)
    scaled = comoment.Ridge(10 * x_unit**2).fit(X * x_unit, y * y_unit)
    assert abs(scaled.n_iter_[0] - plain.n_iter_[0]) <= 2
    assert_allclose(scaled.coef_ * x_unit / y_unit, plain.coef_, rtol=0, atol=1e-10)


def test_a_target_out_of_range_is_named_off_the_summary_route(rng):
    with pytest.raises(comoment.InputError, match=r"^y: the values must be finite"):
        comoment.Ridge().fit(rng.normal(size=(20, 100)), rng.normal(size=20) * 1e-155)
