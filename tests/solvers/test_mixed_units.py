"""Columns that differ vastly in size, some of them redundant, against mpmath."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import lapack

import comoment
from tests.exact import Exact, floats

STAMP = 2.0**44


def graded(X, rng):
    X *= 2.0 ** rng.permutation(np.linspace(0, 36, X.shape[1]).round())


def one_stamp(X, rng):
    X[:, 3] *= STAMP / 2**14


def repeated_stamp(X, rng):
    X[:, 3] = X[:, 7] = X[:, 3] * STAMP / 2**8


def total(X, rng):
    X[:, [2, 5]] *= 2.0**30
    X[:, 1] = X[:, 2] + X[:, 5]


def start_end_and_duration(X, rng):
    X[:, 4] *= 2.0**27
    X[:, 6] = X[:, 4] + X[:, 0]


def levels(X, rng):
    X[:, :4] *= 2.0 ** np.array([8, 14, 20, 26])
    X[:, -4:] = np.eye(4)[np.minimum(np.arange(len(X)) % 9, 3)]


def total_and_levels(X, rng):
    total(X, rng)
    X[:, -4:] = np.eye(4)[np.arange(len(X)) % 4]


def total_levels_and_a_constant(X, rng):
    X[:, [2, 5]] *= 2.0**14
    X[:, 1], X[:, 3], X[:, -4:] = X[:, 2] + X[:, 5], 7, np.eye(4)[np.arange(len(X)) % 4]


def repeated_row(X, rng):
    one_stamp(X, rng)
    X[1] = X[0]


def repeated_row_beside_start_and_end(X, rng):
    X[:, 4] *= 2.0**14
    X[:, 6] += X[:, 4]
    X[1] = X[0]


def nearly_repeated_row(X, rng):
    one_stamp(X, rng)
    X[1] = X[0] + X[1] * 2.0**-11


KINDS = [
    graded,
    one_stamp,
    repeated_stamp,
    total,
    start_end_and_duration,
    levels,
    total_and_levels,
    total_levels_and_a_constant,
    repeated_row,
    repeated_row_beside_start_and_end,
    nearly_repeated_row,
]


@pytest.fixture(
    scope="module",
    params=[(kind, shape) for kind in KINDS for shape in [(26, 12), (12, 70)]],
    ids=lambda param: f"{param[0].__name__}-{param[1][0]}x{param[1][1]}",
)
def case(request):
    (kind, shape), rng = request.param, np.random.default_rng(5)
    X, y = rng.integers(-512, 512, shape) / 256, rng.standard_normal(shape[0])
    kind(X, rng)
    # A timestamp's last digit is 2⁻²⁶ of that duration, so float64 itself settles no more.
    return X, y, Exact(X, y, 2), 2.0**-23 if kind is start_end_and_duration else 1e-10


def assert_same_fit(found, exact, X, error):
    """Each coefficient is weighed by its column, so that no unit hides an error."""
    lengths = X.std(axis=0)
    assert np.abs((found - exact) * lengths).max() < error * np.abs(exact * lengths).max()


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.usefixtures("small_tables_stay_sparse")
def test_each_coefficient_is_right_in_its_own_units(case, stored):
    X, y, exact, error = case
    assert_same_fit(comoment.LinearRegression().fit(stored(X), y).coef_, exact.shortest, X, error)
    for model in (comoment.Ridge(2), comoment.RidgeCV([2])):
        assert_same_fit(model.fit(stored(X), y).coef_, exact.ridge, X, error)
    assert_allclose(-model.best_score_, exact.error, rtol=error)
    path = comoment.ridge_path(stored(X), y, alphas=[2], fit_intercept=True)[1]
    assert_same_fit(path[:, 0], exact.ridge, X, error)


def test_a_fit_keeps_its_singular_values_through_a_pickle(case):
    X, y, exact, error = case
    model = pickle.loads(pickle.dumps(comoment.LinearRegression().fit(X, y)))
    assert model.rank_ == len(exact.singular)
    assert_allclose(model.singular_[: model.rank_], exact.singular, rtol=max(error, 1e-8))


def test_every_component_has_its_own_digits(case):
    X, _, exact, error = case
    model, rank = comoment.PCA().fit(X), len(exact.singular)
    assert_allclose(model.singular_values_[:rank], exact.singular, rtol=error)
    assert not model.singular_values_[rank:].any()
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(X.shape)), atol=1e-13)
    assert_allclose(np.abs(np.vecdot(model.components_[:rank], exact.axes)), 1, rtol=1e-12)


def test_weights_count_rows(case):
    X, y, _, error = case
    counts = np.arange(len(X)) % 3
    weighted = comoment.Ridge(2).fit(X, y, counts).coef_
    repeated = comoment.Ridge(2).fit(X.repeat(counts, axis=0), y.repeat(counts)).coef_
    assert_same_fit(weighted, repeated, X, error)


@pytest.mark.parametrize("shape", [(200, 4), (10, 10), (20, 40)])
@pytest.mark.filterwarnings("ignore::comoment.Notice")
def test_a_duration_keeps_its_variance_without_a_second_pass(shape, rng):
    X = rng.integers(1, 10, shape).astype(float)
    X[:, 1] = rng.integers(0, 10**8, len(X))
    X[:, 2] = X[:, 0] + X[:, 1]
    with mpmath.workdps(60):
        centred = (mpmath.eye(len(X)) - mpmath.ones(len(X)) / len(X)) * mpmath.matrix(X.tolist())
        exact = floats(mpmath.svd_r(centred, compute_uv=False)).ravel()[:3]
    found = comoment.PCA().fit(comoment.summarize(X)).singular_values_
    assert_allclose(found[:3], exact, rtol=1e-7)


def test_a_spare_row_or_two_makes_no_other_column_look_redundant(rng):
    for _ in range(40):
        cents = rng.integers(0, 10**4, (9, 8))
        cents[:, 0] += 10**8
        cents[:, 2] = cents[:, 0] + cents[:, 1]
        model = comoment.LinearRegression().fit(cents / 100, rng.standard_normal(9))
        assert model.diagnostics_.redundant == ("x0", "x1", "x2")


def test_constant_columns_beside_two_redundancies_leave_the_fit_the_shortest(rng):
    for _ in range(40):
        X, y = rng.integers(-512, 512, (60, 12)) / 256, rng.standard_normal(60)
        total_levels_and_a_constant(X, rng)
        X = rng.permutation(X, axis=1)
        expected = np.linalg.lstsq(X - X.mean(axis=0), y, rcond=1e-10)[0]
        assert_allclose(comoment.LinearRegression().fit(X, y).coef_, expected, atol=1e-10)


def test_an_unpenalised_total_of_large_columns_takes_all_that_it_can(rng):
    X, y = rng.integers(-512, 512, (26, 12)) / 256, rng.standard_normal(26)
    total(X, rng)
    forced = np.arange(12) == 1
    stretch = np.where(forced, 2.0**40, 1.0)
    exact = Exact(X * stretch, y, 2).ridge * stretch
    path = comoment.ridge_path(X, y, alphas=[2], fit_intercept=True, penalty_factor=~forced)[1]
    for found in (comoment.Ridge(2, penalty_factor=~forced).fit(X, y).coef_, path[:, 0]):
        assert_same_fit(found, exact, X, 1e-10)


@pytest.mark.filterwarnings("ignore::comoment.Notice")
def test_redundant_unpenalised_columns_change_no_fit(rng):
    for _ in range(10):
        Z = rng.integers(-512, 512, (200, 5)) * 2.0 ** np.array([0, 20, 0, 10, -10])
        y = (Z / Z.std(axis=0)).sum(axis=1) + rng.standard_normal(200)
        X = np.column_stack([Z[:, :1] * [1, 1024], Z, Z[:, 1] + Z[:, 2], Z[:, 3] + Z[:, 4]])
        factors = np.arange(9) > 2
        expected = comoment.Ridge(penalty_factor=factors[2:]).fit(X[:, 2:], y).predict(X[:, 2:])
        path = comoment.ridge_path(X, y, alphas=[1], fit_intercept=True, penalty_factor=factors)
        assert np.std(X @ path[1][:, 0] - expected) < 1e-8
        from_summary = comoment.Ridge(penalty_factor=factors).fit(comoment.summarize(X, y))
        assert np.std(from_summary.predict(X) - expected) < 1e-5


def test_separate_redundancies_of_any_sizes_each_get_the_shortest_fit(rng):
    stamps, durations = 1.7e9 + rng.integers(0, 3e7, (2, 200)), rng.integers(1, 4000, (2, 200))
    amounts = rng.integers(-300, 300, (2, 200)) * np.array([[1e4], [2.0**-10]])
    pairs = [amounts, (stamps[0], durations[0]), (stamps[1] * 1e3, durations[1] * 1e3)]
    X = np.column_stack([column for a, b in pairs for column in (a, b, a + b)])
    y = durations.sum(axis=0) / 1e3 + 10 * amounts[1] + rng.standard_normal(200)
    found = comoment.LinearRegression(fit_intercept=False).fit(X, y).coef_.reshape(3, 3)
    assert_allclose(found @ [1, 1, -1] / np.abs(found).max(axis=1), 0, atol=1e-6)


def test_wide_components_take_float32_values_as_they_are_stored(rng):
    X = rng.standard_normal((30, 90))
    X[:, :3] *= 1e9, 2e9, 1e2
    X[:, 3] = X[:, 0] + X[:, 1]
    X = X.astype(np.float32)
    exact = np.linalg.svdvals(X - X.mean(axis=0, dtype=float))
    assert_allclose(comoment.PCA().fit(X).singular_values_[:29], exact[:29], rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_a_wide_fit_takes_the_same_method_in_any_unit(unit, rng):
    X, y = rng.standard_normal((12, 80)), rng.standard_normal(12)
    plain, scaled = (comoment.LinearRegression().fit(X * u, y) for u in (1, unit))
    assert scaled.diagnostics_.method == plain.diagnostics_.method
    assert_allclose(scaled.coef_ * unit, plain.coef_, atol=1e-14)


@pytest.mark.parametrize("alpha", [1e-3, 1e-2])
def test_a_slight_penalty_on_a_chain_of_totals_keeps_the_fit(alpha, rng):
    for _ in range(3):
        Z = rng.integers(-512, 512, (16, 3)) * 2.0 ** np.array([20, -8, 5])
        y = (Z / Z.std(axis=0)).sum(axis=1) + rng.standard_normal(16)
        X = np.hstack([Z, Z + np.roll(Z, 1, axis=1)])
        assert np.std(X @ (comoment.Ridge(alpha).fit(X, y).coef_ - Exact(X, y, alpha).ridge)) < 1e-6


def test_one_wide_row_is_fitted_by_its_intercept(rng):
    model = comoment.LinearRegression().fit(rng.standard_normal((1, 70)), [3.0])
    assert (model.intercept_, model.coef_.any()) == (3, False)


def test_a_short_duration_is_named_as_redundant_with_its_timestamps(rng):
    X = rng.integers(-512, 512, (3000, 8)) / 256
    start_end_and_duration(X, rng)
    model = comoment.LinearRegression().fit(X, 3 * X[:, 0] + X[:, 1])
    assert model.diagnostics_.redundant == ("x0", "x4", "x6")
    assert_allclose(model.coef_, [2, 1, 0, 0, -1, 0, 1, 0], atol=1e-6)


@pytest.mark.parametrize("centred", [False, True])
def test_more_large_columns_than_one_run_of_reflections_match_the_scaled_formula(centred, rng):
    X, y = rng.standard_normal((150, 400)), rng.standard_normal(150)
    # Columns this large are as good as unpenalised.
    large, small = X[:, :100] - centred * X[:, :100].mean(axis=0), X[:, 100:].copy()
    X[:, :100] *= np.geomspace(1e8, 1e11, 100)
    level = np.ones((150, int(centred)))
    outside = np.linalg.qr(np.hstack([level, large]), mode="complete").Q[:, 100 + centred :]
    rest = outside.T @ small
    expected = rest.T @ np.linalg.solve(rest @ rest.T + 3 * np.eye(len(rest)), outside.T @ y)
    for model in (comoment.Ridge(3), comoment.RidgeCV([3])):
        model.set_params(fit_intercept=centred).fit(X, y)
        assert "large columns apart" in model.diagnostics_.method
        assert_allclose(model.coef_[100:], expected, atol=1e-12)


@pytest.mark.parametrize("stamps", [1, 5])
def test_components_beside_a_few_timestamps_match_jacobis_method(stamps, rng):
    X = rng.standard_normal((130, 300))
    X[:, :stamps] *= np.geomspace(1e7, 1e11, stamps)
    X[:, 20:60] *= np.geomspace(1, 1e3, 40)
    exact, _, _, work, *_ = lapack.dgejsv((X - X.mean(axis=0)).T, joba=2, jobu=3, jobv=3)
    model = comoment.PCA().fit(X)
    assert_allclose(model.singular_values_[:129], exact[:129] * work[0] / work[1], rtol=1e-11)
    whitened = model.transform(X)[:, :129] / model.singular_values_[:129]
    assert_allclose(whitened.T @ whitened, np.eye(129), atol=1e-10)
