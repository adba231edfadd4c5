import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import comoment as cm
from benchmarks.nist import BEST_DIGITS, digits, nist_problem
from comoment.plan import Plan
from comoment.solvers.linear import fit_linear
from comoment.solvers.problem import Settings, pose
from comoment.solvers.ridge_path import fit_ridge_path
from comoment.sources.arrays import as_rows


@mpmath.workdps(80)
def exact_fit(X, y, weights=None, penalty=None):
    """The intercept, then the coefficients, from the normal equations in 80 digits."""
    design = mpmath.matrix(np.c_[np.ones(len(X)), X].tolist())
    weighted = design.T if weights is None else design.T * mpmath.diag(weights.tolist())
    gram = weighted * design
    if penalty is not None:
        gram += mpmath.diag([0, *penalty.tolist()])
    return np.array(
        mpmath.lu_solve(gram, weighted * mpmath.matrix(y.tolist())), dtype=float
    ).ravel()


def parameters(model):
    return np.r_[model.intercept_, model.coef_]


@pytest.mark.parametrize("name", BEST_DIGITS)
def test_nist_digits_are_within_one_of_the_best_possible(data, name):
    X, y, certified = nist_problem(data / "nist", name)
    table = cm.LinearRegression(fit_intercept=certified["intercept"]).fit(X, y).summary()
    assert digits(table["coefficient"], certified["coefficients"]) >= BEST_DIGITS[name] - 1
    wanted = 7 if name == "Filip" else 10
    assert digits(table["std_error"], certified["standard_deviations"]) >= wanted
    assert digits(table["r2"], certified["r2"]) >= wanted


@pytest.mark.parametrize("condition", [1, 1e2, 1e4, 1e6, 1e8, 1e10, 1e12])
@pytest.mark.parametrize("noise", [0, 1])
def test_every_rung_matches_mpmath(condition, noise, rng):
    left, right = (np.linalg.qr(rng.normal(size=(n, 6)))[0] for n in (50, 6))
    X = left * np.geomspace(1, 1 / condition, 6) @ right * 2.0 ** rng.integers(-30, 30, 6)
    y = X @ (1 / X.std(axis=0)) + noise * rng.normal(size=50) + 5
    assert_allclose(parameters(cm.LinearRegression().fit(X, y)), exact_fit(X, y), rtol=1e-12)


@pytest.mark.parametrize("condition", [1e3, 1e6, 1e10])
def test_large_table_keeps_ten_digits(condition, rng):
    left, right = (np.linalg.qr(rng.normal(size=(n, 5)))[0] for n in (40, 5))
    X, y = left * np.geomspace(1, 1 / condition, 5) @ right + 1, rng.normal(size=40)
    model = cm.LinearRegression().fit(np.tile(X, (4000, 1)), np.tile(y, 4000))
    assert_allclose(parameters(model), exact_fit(X, y), rtol=1e-10)


def test_cholesky_rung_matches_an_svd(rng):
    X = rng.normal(size=(700, 300)) * np.geomspace(1e-6, 1e6, 300)
    y = X @ (1 / X.std(axis=0)) + rng.normal(size=700)
    model = cm.LinearRegression().fit(X, y)
    assert "Cholesky" in model.diagnostics_.method
    expected = np.linalg.lstsq(cm.standardize(X), y - y.mean())[0] / X.std(axis=0, ddof=1)
    assert_allclose(model.coef_, expected, rtol=1e-10)


@given(
    seed=st.integers(0, 999),
    alpha=st.sampled_from([0, 1e-6, 3.0]),
    offset=st.sampled_from([0, 1e4, 1e9]),
)
def test_units_offsets_weights_and_order_cost_no_digits(seed, alpha, offset):
    rng = np.random.default_rng(seed)
    plain = rng.normal(size=(25, 3))
    X = (plain + offset) * 10.0 ** rng.integers(-8, 8, 3)
    y, weights = plain @ [1, 2, 3] + rng.normal(size=25), rng.uniform(0.1, 5, 25)
    order = rng.permutation(25)
    model = cm.Ridge(alpha).fit(X[order], y[order], weights[order])
    assert_allclose(parameters(model), exact_fit(X, y, weights, np.full(3, alpha)), rtol=1e-11)


def test_small_slope_beside_a_huge_column(rng):
    X = np.c_[rng.normal(5e7, 2e7, 200), rng.uniform(0, 0.1, 200)]
    assert_allclose(cm.LinearRegression().fit(X, X @ [1e-7, 100]).coef_, [1e-7, 100], rtol=1e-13)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_offset_leaves_the_slopes(form, rng):
    X = rng.integers(0, 99, (100, 2)).astype(float)
    assert_allclose(
        cm.LinearRegression().fit(form(X + [1e8, 0]), X @ [1, 2]).coef_, [1, 2], rtol=1e-14
    )


def test_three_million_float32_rows_give_the_intercept(rng):
    X = rng.integers(0, 1000, (3_000_000, 2)).astype(np.float32)
    model = cm.LinearRegression().fit(X, 2 * X[:, 0] - X[:, 1] + 7)
    assert_allclose(parameters(model), [7, 2, -1], rtol=1e-13)


@pytest.mark.parametrize("model", [cm.LinearRegression(), cm.Ridge(), cm.RidgeCV(), cm.Lasso(0.01)])
def test_sparse_mixed_scales_give_the_dense_answer(model, rng):
    X = rng.normal(size=(300, 13)) * (rng.random((300, 13)) < 0.04) * np.geomspace(1e-3, 1e5, 13)
    y = X @ (1 / X.std(axis=0)) + rng.normal(size=300)
    assert_allclose(model.fit(sparse.csr_array(X), y).coef_, model.fit(X, y).coef_, rtol=1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_redundant_columns_are_named_and_get_the_shortest_answer(dtype, rng):
    a, b, c = rng.random((3, 80)).astype(dtype)
    X, y = (
        np.c_[a, 1 - a, b, c, 1000 * c, np.full(80, 0.1, dtype)],
        10 + a + c + rng.normal(size=80),
    )
    model = cm.LinearRegression().fit(X, y)
    assert (model.rank_, model.diagnostics_.redundant) == (3, ("x0", "x1", "x3", "x4", "x5"))
    _, for_a, for_b, for_c = exact_fit(np.c_[a, b, c], y)
    expected = [for_a / 2, -for_a / 2, for_b, for_c / (1 + 1e6), 1000 * for_c / (1 + 1e6), 0]
    assert_allclose(
        model.coef_,
        expected,
        rtol=1e5 * np.finfo(dtype).eps,
        atol=1e-13 if dtype == np.float64 else 1e-9,
    )


@pytest.mark.parametrize("shape", [(8, 20), (30, 200)])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_wide_table_gets_the_shortest_exact_fit(shape, form, rng):
    X, y = rng.normal(size=shape) + 1e6, rng.normal(size=shape[0])
    X[1] = X[0]
    centred = (X - 1e6) - (X - 1e6).mean(axis=0)
    expected = np.linalg.pinv(centred, rcond=1e-12) @ (y - y.mean())
    assert_allclose(cm.LinearRegression().fit(form(X), y).coef_, expected, atol=1e-12)


@pytest.mark.parametrize("alpha", [1e-3, 10.0])
def test_wide_ridge_with_mixed_units_matches_mpmath(alpha, rng):
    X, y = rng.normal(size=(12, 70)), rng.normal(size=12)
    X[:, :3] *= [1e8, 1e5, 1e-4]
    model = cm.Ridge(alpha).fit(X, y)
    assert model.diagnostics_.route == "dual"
    assert_allclose(parameters(model), exact_fit(X, y, None, np.full(70, alpha)), rtol=1e-7)


@pytest.mark.parametrize("route", ["summary", "dual", "operator"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("forced", [0, 2])
def test_every_route_solves_the_same_ridge_problem(route, form, forced, rng):
    X = rng.normal(size=(20, 9)) * (rng.random((20, 9)) < 0.6) * np.geomspace(1e-2, 1e3, 9)
    X[:, 4] += 1e7
    y, counts, factors = rng.normal(size=20), rng.integers(1, 4, 20), rng.uniform(0.5, 2, 9)
    factors[:forced] = 0
    problem = pose(as_rows(form(X), y, counts), Settings(True, True, factors), plan=Plan(route, ""))
    variances = np.repeat(X, counts, axis=0).var(axis=0, ddof=1)
    expected = exact_fit(X, y, counts, 3 * factors * variances)
    fit = fit_linear(problem, 3.0)
    assert_allclose(np.r_[fit.intercepts, fit.coefficients[0]], expected, rtol=1e-8)
    assert_allclose(
        fit_ridge_path(problem, np.array([9.0, 3.0])).coefficients[1, 0], expected[1:], rtol=1e-8
    )


def test_ridge_path_with_mixed_units_matches_mpmath(rng):
    X, y = (
        rng.normal(size=(30, 5)) @ rng.normal(size=(5, 5)) * [1e9, 1, 1e-6, 1e4, 1e-3],
        rng.normal(size=30),
    )
    alphas, coefficients = cm.ridge_path(X, y, alphas=[1e-14, 1e-3, 1e12], fit_intercept=True)
    for alpha, found in zip(alphas, coefficients.T, strict=True):
        expected = exact_fit(X, y, None, np.full(5, alpha))[1:]
        assert_allclose(found * X.std(axis=0), expected * X.std(axis=0), atol=1e-10)


def test_large_sparse_table_is_never_made_dense(rng):
    import tracemalloc

    X = sparse.random_array((6000, 5000), density=0.002, rng=rng, format="csr")
    y = X @ rng.normal(size=5000) + 3
    cm.Lasso(1e-3).fit(X, y)
    tracemalloc.start()
    ridge, lasso = cm.Ridge().fit(X, y), cm.Lasso(1e-3).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.05 * 8 * 6000 * 5000
    assert ridge.diagnostics_.route == lasso.diagnostics_.route == "operator"
    assert_allclose(X.T @ (y - ridge.predict(X)), ridge.coef_, atol=1e-8)


def test_a_summary_that_cannot_give_the_digits_says_so(data):
    X, y, _ = nist_problem(data / "nist", "Filip")
    with pytest.warns(cm.Notice, match="fit on the rows"):
        cm.LinearRegression().fit(cm.summarize(X, y))


def test_prostate_least_squares_best_subset_and_components(prostate, published):
    X, y, train = prostate

    def check(entry, model, columns=slice(None)):
        model.fit(X[train][:, columns], y[train])
        error = np.mean((model.predict(X[~train][:, columns]) - y[~train]) ** 2)
        assert_printed(error, published(entry, "test_mse"))
        return model

    table = check("prostate_ols", cm.LinearRegression()).summary()
    for ours, theirs in [("coefficient", "coefficients"), ("std_error", "std_errors"), ("t", "z")]:
        assert_printed(table[ours], published("prostate_ols", theirs))
    subset = check("prostate_best_subset", cm.LinearRegression(), slice(2))
    assert_printed(parameters(subset), published("prostate_best_subset", "coefficients"))
    check("prostate_pcr", cm.PCRegressionCV([7], standardize=False))
    lasso = check("prostate_lasso", cm.Lasso(0.2092 * (66 / 67) ** 0.5, standardize=True))
    assert_printed(parameters(lasso), published("prostate_lasso", "coefficients"))


def test_boston_least_squares(data, published):
    values = np.loadtxt(data / "boston.csv", delimiter=",", skiprows=1)
    table = cm.LinearRegression().fit(values[:, :-1], values[:, -1]).summary()
    assert_printed(table["coefficient"], published("boston_ols", "coefficients"))
    assert_printed(table["std_error"], published("boston_ols", "std_errors"), within=1)
    for name in ("residual_sd", "r2"):
        assert_printed(table[name], published("boston_ols", name))


@pytest.fixture
def prostate(data):
    cells = np.loadtxt(data / "prostate.csv", delimiter=",", skiprows=1, dtype=str)
    return (
        cm.standardize(cells[:, 1:9].astype(float)),
        cells[:, 9].astype(float),
        cells[:, 10] == "T",
    )


def assert_printed(found, published, within=0.5):
    values, last_digits = published
    assert (np.abs(found - values) <= within * last_digits).all()


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_compiled_sparse_route_meets_the_optimality_conditions(layout, rng):
    X = sparse.random_array((12_000, 3000), density=0.03, rng=rng, format=layout)
    y, weights = X @ rng.normal(size=3000) + rng.normal(size=12_000), rng.uniform(0.5, 2, 12_000)
    mean = X.T @ weights / weights.sum()
    variances = (X.power(2).T @ weights - weights.sum() * mean**2) / (weights.sum() - 1)
    ridge = cm.Ridge(50, standardize=True).fit(X, y, weights)
    assert_allclose(
        X.T @ (weights * (y - ridge.predict(X))), 50 * variances * ridge.coef_, atol=1e-6
    )
    lasso = cm.Lasso(0.01).fit(X, y, weights)
    slopes = X.T @ (weights * (y - lasso.predict(X))) / (0.01 * weights.sum())
    assert_allclose(slopes[lasso.coef_ != 0], np.sign(lasso.coef_[lasso.coef_ != 0]), atol=1e-8)
    assert np.abs(slopes).max() < 1 + 1e-8
    X.data[-1] = np.nan
    with pytest.raises(cm.InputError, match=r"column 2\d{3}, row 11,\d{3}: found NaN"):
        cm.Lasso().fit(X, y)


@pytest.mark.parametrize("shape", [(40, 12), (10, 20), (30, 150)])
@given(seed=st.integers(0, 999), one_hot=st.booleans())
def test_redundancy_survives_an_offset_and_mixed_units(shape, seed, one_hot):
    rng, (n, d) = np.random.default_rng(seed), shape
    plain = rng.normal(size=(n, 3)) @ rng.normal(size=(3, d))
    plain = np.eye(d)[rng.integers(0, d, n)] if one_hot else plain
    X, y = (plain + 1e5) * 10.0 ** rng.integers(-3, 4, d), rng.normal(size=n)
    design = cm.design_matrix(plain)
    model = cm.LinearRegression().fit(X, y)
    assert model.rank_ == np.linalg.matrix_rank(design) - 1
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=1e-6)


@pytest.mark.parametrize("width", [3, 90])
@pytest.mark.parametrize(
    "model", [cm.LinearRegression(), cm.Ridge(standardize=True), cm.Lasso(0.01, standardize=True)]
)
def test_column_that_varies_only_by_rounding_is_constant(model, width, rng):
    k = np.arange(1, 61)
    X, y = np.c_[(0.1 * k + 0.2 * k) / k, rng.normal(size=(60, width))], rng.normal(size=60)
    assert len(set(X[:, 0])) > 1
    assert_allclose(
        model.fit(X, y).coef_.copy(), np.r_[0, model.fit(X[:, 1:], y).coef_], atol=1e-12
    )
    assert cm.StandardScaler().fit(X).scale_[0] == 1
    assert sum(cm.summarize(row[None]) for row in X).constant[0]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_each_column_of_a_frame_keeps_its_own_precision(library, rng):
    import narwhals

    a, b, c = rng.normal(size=(3, 60))
    columns = {name: v.astype(np.float32) for name, v in {"a": a, "b": b, "e": a / 3 + b}.items()}
    columns |= {"c": c, "near c": c + 1e-9 * rng.normal(size=60)}
    frame = narwhals.from_dict(columns, backend=library).to_native()
    assert cm.LinearRegression().fit(frame, rng.normal(size=60)).rank_ == 4


@pytest.mark.parametrize("decades", [5, 7, 9])
def test_wide_ridge_with_forced_columns_keeps_its_digits(decades, rng):
    left, right = (np.linalg.qr(rng.standard_normal((size, 26))).Q for size in (26, 200))
    X = 60 * left * np.logspace(0, -decades, 26) @ right.T
    y, factors = X[:, :5].sum(axis=1) + rng.standard_normal(26), np.arange(200) >= 2
    with mpmath.workdps(60):
        held = np.vectorize(mpmath.mpf)(X[:, 2:])
        free = np.column_stack([X[:, :2], np.ones(26)])
        system = np.block([[held @ held.T + 1e-6 * np.eye(26), free], [free.T, np.zeros((3, 3))]])
        found = np.array(mpmath.lu_solve(system.tolist(), [*y, 0, 0, 0]).tolist())[:, 0]
        exact = np.append(found[26:28], found[:26] @ held).astype(float)
    model = cm.Ridge(1e-6, penalty_factor=factors).fit(X, y)
    assert_allclose(model.coef_, exact, rtol=0, atol=1e-9 * np.abs(exact).max())


@pytest.mark.parametrize(("shape", "decades"), [((200, 8), 7), ((200, 8), 10), ((5000, 60), 6)])
def test_singular_values_have_the_digits_of_the_second_pass(shape, decades, rng):
    noise, planted = rng.standard_normal(shape), np.logspace(0, -decades, shape[1])
    left, right = np.linalg.qr(noise - noise.mean(axis=0)).Q, np.linalg.qr(noise[: shape[1]]).Q
    model = cm.LinearRegression().fit(left * planted @ right, rng.standard_normal(len(noise)))
    assert_allclose(model.singular_, planted, rtol=1e-10, atol=1e-15)
