import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import comoment as cm
from comoment.plan import Plan
from comoment.solvers.lasso import lockstep, working_set
from comoment.solvers.lasso import path as solver
from comoment.solvers.lasso.path import elastic_net_path, largest_alpha
from comoment.solvers.problem import Settings, pose
from comoment.sources.arrays import as_rows


def relative_gap(X, y, w, alpha, l1_ratio=1.0):
    """Primal minus dual objective from the raw rows, as a share of the target's variance."""
    X, y = (np.asarray(a - a.mean(axis=0), dtype=np.longdouble) for a in (X, y))
    l1, l2 = len(y) * alpha * l1_ratio, len(y) * alpha * (1 - l1_ratio)
    residual = y - X @ w
    squares = residual @ residual + l2 * (w @ w)
    shrink = l1 / max(l1, np.abs(X.T @ residual - l2 * w).max())
    primal = squares / 2 + l1 * np.abs(w).sum()
    return float(primal - (shrink * (residual @ y) - shrink**2 * squares / 2)) / float(y @ y)


def worst_violation(X, y, path, alphas, l1_ratio=1.0, positive=False):
    """How far any column of `path` is from the optimality conditions, for unit-length X and y."""
    X, y = (np.asarray(a - a.mean(axis=0), dtype=np.longdouble) for a in (X, y))
    l1, l2 = len(y) * alphas * l1_ratio, len(y) * alphas * (1 - l1_ratio)
    pulls = X.T @ (y[:, None] - X @ path) - l2 * path
    at_zero = (pulls if positive else np.abs(pulls)) - l1
    violations = np.where(path != 0, np.abs(pulls - np.sign(path) * l1), at_zero)
    return float((violations.max(axis=1) / np.linalg.norm(X, axis=0)).max() / np.linalg.norm(y))


def brute_force(X, y, l1, l2, positive):
    """The best of the solutions for every pattern of signs."""
    X, y = X - X.mean(axis=0), y - y.mean()
    gram, cross = X.T @ X / len(y) + np.diag(l2), X.T @ y / len(y)
    candidates = []
    for signs in map(
        np.array, itertools.product([0, 1] if positive else [-1, 0, 1], repeat=len(l1))
    ):
        w, on = np.zeros(len(l1)), signs != 0
        w[on] = np.linalg.solve(gram[np.ix_(on, on)], (cross - signs * l1)[on])
        if (w * signs >= 0).all():
            candidates.append((w @ gram @ w / 2 - cross @ w + l1 @ np.abs(w), w))
    return min(candidates, key=lambda candidate: candidate[0])[1]


@pytest.mark.parametrize("route", ["summary", "no guesses", "compiled", "dual", "descent"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@settings(max_examples=12)
@given(seed=st.integers(0, 9999), l1_ratio=st.sampled_from([1, 0.4, 0]), positive=st.booleans())
def test_every_option_and_route_matches_brute_force(route, form, seed, l1_ratio, positive):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(14, 4)) + rng.normal(size=(14, 1))) * (rng.random((14, 4)) < 0.7)
    y = X @ rng.normal(size=4) + rng.normal(size=14)
    X = (X + [0, 1e5, 0, 0]) * [1, 1e3, 1e-3, 1]
    counts, factors = rng.integers(0, 4, 14) + (np.arange(14) < 9), rng.choice([0, 0.5, 1, 2], 4)
    plan = Plan("dual" if route in ("dual", "descent") else "summary", "")
    problem = pose(as_rows(form(X), y, counts), Settings(True, True, factors, positive), plan=plan)
    alphas = np.array([3, 0.3, 0.05, 1e-3])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solver, "_MOST_DENSIFIED_CELLS", 0)
        if route == "descent":
            patch.setattr(working_set, "_LARGEST_EXACT_SET", 0)
        if route == "compiled":
            patch.setattr(solver, "worth_compiling", lambda _: True)
        if route == "no guesses":
            patch.setattr(lockstep, "_MOST_GUESSES", 0)
        path = elastic_net_path(problem, alphas, l1_ratio)
    X, y = np.repeat(X, counts, axis=0), np.repeat(y, counts)
    for alpha, found in zip(alphas, path.coefficients[:, 0], strict=True):
        penalties = alpha * l1_ratio * factors, alpha * (1 - l1_ratio) * factors
        expected = brute_force(cm.standardize(X), y, *penalties, positive)
        assert_allclose(found * X.std(axis=0, ddof=1), expected, atol=1e-8)


def degenerate_tables(rng):
    base = rng.normal(size=(30, 8))
    y = base[:, :3] @ [2, -1, 1] + rng.normal(size=30)
    yield np.c_[base, base[:, :4], -base[:, 0], 2 * base[:, 1], base[:, 0] + base[:, 2]], y
    yield np.c_[base, base + 1e-7 * rng.normal(size=base.shape), np.ones(30)], y
    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=5)))
    yield corners, corners.sum(axis=1)
    yield np.c_[corners, corners[:, :4] + corners[:, 1:]], corners.sum(axis=1)
    yield np.eye(6)[np.arange(30) % 6], (np.arange(30) % 3).astype(float)
    for shape in [(6, 40), (12, 150), (25, 900)]:
        yield rng.integers(0, 2, shape).astype(float), np.arange(shape[0]) % 3.0
        wide = rng.normal(size=shape) + 3 * rng.normal(size=(shape[0], 1))
        yield np.c_[wide, wide[:, :9]], wide[:, 0] + rng.normal(size=shape[0])


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_duplicates_ties_and_wide_tables_are_certified(seed, l1_ratio):
    for X, y in degenerate_tables(np.random.default_rng(seed)):
        alphas, path, gaps = cm.enet_path(
            X, y, l1_ratio=l1_ratio, alphas=25, eps=1e-4, fit_intercept=True
        )
        assert gaps.max() < 1e-8 * y.var()
        for alpha, w in zip(alphas, path.T, strict=True):
            assert relative_gap(X, y, w, alpha, l1_ratio) < 1e-8
        for alpha in alphas[[5, -1]]:
            model = cm.ElasticNet(alpha, l1_ratio=l1_ratio).fit(X, y)
            assert relative_gap(X, y, model.coef_, alpha, l1_ratio) < 1e-8


@pytest.mark.parametrize("shape", [(6, 6), (40, 14), (29, 38), (80, 67), (64, 200), (26, 1000)])
@pytest.mark.parametrize("l1_ratio", [1, 0.999, 0.5])
@pytest.mark.parametrize("units", [0, 3])
def test_ever_more_alike_columns_in_any_units_are_optimal(shape, l1_ratio, units, rng):
    X = np.cumsum(rng.normal(size=shape) * np.geomspace(1, 1e-5, shape[1]), axis=1)
    y = X[:, :6] @ rng.normal(size=6) + rng.normal(size=shape[0])
    X *= 10 ** rng.uniform(-units, units, shape[1])
    alphas, path, _ = cm.enet_path(X, y, l1_ratio=l1_ratio, alphas=30, eps=1e-6, fit_intercept=True)
    assert worst_violation(X, y, path, alphas, l1_ratio) < 1e-10
    alone = cm.ElasticNet(alphas[-1], l1_ratio=l1_ratio).fit(X, y).coef_
    assert worst_violation(X, y, alone[:, None], alphas[-1:], l1_ratio) < 1e-10


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_elastic_net_that_keeps_thousands_of_columns_of_few_rows_is_exact(form, positive, rng):
    X = rng.normal(size=(12, 8)).repeat(700, axis=1) + 0.05 * rng.normal(size=(12, 5600))
    y = 3000 * (X[:, ::700].sum(axis=1) + rng.normal(size=12))
    options = {"l1_ratio": 0.05, "positive": positive, "fit_intercept": True}
    alphas, path, _ = cm.enet_path(form(X), y, alphas=25, **options)
    assert np.count_nonzero(path[:, -1]) > 2000
    assert path.min() >= 0 or not positive
    assert worst_violation(X, y, path, alphas, 0.05, positive) < 1e-13


@pytest.mark.parametrize("count", [8, 100])
def test_elastic_net_path_with_hundreds_of_weights_is_exact(count, rng):
    X = rng.normal(size=(300, 200)) + rng.normal(size=(300, 1))
    y = X @ rng.normal(size=200) + rng.normal(size=300)
    alphas, path, _ = cm.enet_path(X, y, l1_ratio=0.2, alphas=count, eps=1e-6, fit_intercept=True)
    assert np.count_nonzero(path[:, -1]) > 190
    assert worst_violation(X, y, path, alphas, 0.2) < 1e-12


def test_folds_solved_on_threads_score_as_separate_fits_do(rng):
    X, y = rng.normal(size=(300, 160)), rng.normal(size=300)
    found = cm.ElasticNetCV(alphas=[0.1, 0.01], cv=3).fit(X, y).mse_path_
    for fold, held in enumerate(np.arange(300).reshape(3, 100)):
        rest = np.delete(X, held, axis=0), np.delete(y, held)
        errors = [cm.ElasticNet(a).fit(*rest).predict(X[held]) - y[held] for a in (0.1, 0.01)]
        assert_allclose(found[:, fold], np.square(errors).mean(axis=1), rtol=1e-10)


@pytest.mark.parametrize("shape", [(8, 14), (20, 50), (20, 300)])
def test_warm_start_on_dependent_columns_reaches_the_same_optimum(shape, rng):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    warm = cm.Lasso(0.01, warm_start=True).fit(X, y)
    cold, warm.coef_ = warm.coef_, rng.normal(size=shape[1])
    assert_allclose(warm.fit(X, y).coef_, cold, atol=1e-10)


def test_tiny_paths_need_no_compiled_code():
    script = (
        "import sys, numpy as np, comoment as cm; X = np.random.default_rng(0).random((200, 16));"
        "cm.ElasticNetCV().fit(X, X.sum(axis=1)); sys.exit('llvmlite' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("model", [cm.LassoCV, cm.ElasticNetCV])
def test_tecator_is_certified_with_its_optimum_inside_the_grid(data, model, standardize):
    table = np.genfromtxt(data / "tecator.csv", delimiter=",", names=True)
    X, y = np.column_stack([table[name] for name in table.dtype.names[:100]]), table["fat"]
    fitted = model(standardize=standardize).fit(X, y)
    assert fitted.alphas_[0] > fitted.alpha_ > fitted.alphas_[-1]
    scale = X.std(axis=0, ddof=1) if standardize else 1
    assert relative_gap(X / scale, y, fitted.coef_ * scale, fitted.alpha_, fitted.l1_ratio_) < 1e-7
    assert fitted.diagnostics_.duality_gap < 1e-7 * y.var()


def test_diabetes_path_has_the_published_order_of_events(data, published):
    table = np.loadtxt(data / "diabetes.tsv", skiprows=1)
    X, y = cm.standardize(table[:, :10]) / 441**0.5, table[:, 10] - table[:, 10].mean()
    _, path, _ = cm.lasso_path(X, y, alphas=3000, eps=1e-5)
    changes = np.diff((np.abs(path) > 1e-9).astype(int)).T
    actions = [changes[step, j] * (j + 1) for step, j in np.argwhere(changes)]
    assert actions == published("diabetes_lars", "lasso_actions")[0].tolist()
    assert actions[:10] == published("diabetes_lars", "lar_entry_order")[0].tolist()
    at_1000 = path[:, np.abs(np.abs(path).sum(axis=0) - 1000).argmin()]
    assert (np.flatnonzero(at_1000) + 1).tolist() == published(
        "diabetes_lars", "active_at_l1_norm_1000"
    )[0].tolist()
    norm = np.abs(cm.Lasso(0).fit(X, y).coef_).sum()
    assert_allclose(norm, published("diabetes_lars", "ols_l1_norm")[0], atol=0.03)


@pytest.mark.parametrize("shape", [(40, 6), (20, 100)])
@given(
    seed=st.integers(0, 999),
    x_unit=st.sampled_from([1e-9, 1, 1e9]),
    y_unit=st.sampled_from([1e-8, 1, 1e8]),
)
def test_units_offset_and_row_order_change_nothing(shape, seed, x_unit, y_unit):
    rng = np.random.default_rng(seed)
    X, order = rng.integers(-99, 99, shape).astype(float), rng.permutation(shape[0])
    y = X[:, 0] - X[:, 1] + 30 * rng.normal(size=shape[0])
    plain = cm.Lasso(50).fit(X, y).coef_
    moved = cm.Lasso(50 * x_unit * y_unit).fit((X[order] + 1e6) * x_unit, y[order] * y_unit).coef_
    assert_allclose(moved * x_unit / y_unit, plain, atol=1e-9)


def test_no_penalty_is_least_squares_however_small_the_target(rng):
    X = rng.normal(size=(50, 4))
    y = 1e-8 * (X @ [1, 2, 3, 4] + rng.normal(size=50))
    expected = np.linalg.lstsq(cm.design_matrix(X), y)[0][1:]
    assert_allclose(cm.Lasso(0).fit(X, y).coef_, expected, rtol=1e-12)
    assert_allclose(
        cm.lasso_path(X, y, alphas=[1, 0], fit_intercept=True)[1][:, 1], expected, rtol=1e-12
    )


@pytest.mark.parametrize("shape", [(60, 25), (15, 40), (30, 300)])
def test_positive_least_squares_matches_lawson_and_hanson(shape, rng):
    X, y = rng.normal(size=shape) + 1, rng.normal(size=shape[0])
    model = cm.LinearRegression(positive=True, fit_intercept=False).fit(X, y)
    assert model.coef_.min() >= 0
    assert_allclose(model.predict(X), X @ optimize.nnls(X, y)[0], atol=1e-10)


def test_path_starts_where_only_the_forced_features_remain(rng):
    X = rng.normal(size=(40, 5)) + rng.normal(size=(40, 1))
    y, factors = X.sum(axis=1) + rng.normal(size=40), np.array([0, 1, 2, 1, 0.0])
    top = largest_alpha(pose(as_rows(X, y), Settings(factors=factors)))
    above, below = (
        cm.Lasso(top * share, penalty_factor=factors).fit(X, y).coef_ for share in (1.001, 0.999)
    )
    assert_allclose(above[[0, 4]], cm.LinearRegression().fit(X[:, [0, 4]], y).coef_)
    assert (np.count_nonzero(above), np.count_nonzero(below)) == (2, 3)


def test_features_that_the_forced_ones_span_never_join(rng):
    X, y = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 30)), rng.normal(size=60)
    factors = (np.arange(30) >= 3) * 1.0
    assert largest_alpha(pose(as_rows(X, y), Settings(factors=factors))) == 0
    _, path, _ = cm.lasso_path(X, y, penalty_factor=factors)
    assert_allclose(path[:, -1], np.r_[np.linalg.lstsq(X[:, :3], y)[0], np.zeros(27)], rtol=1e-9)


@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_large_sparse_table_is_certified(l1_ratio, rng):
    X = sparse.random_array((2500, 2200), density=0.004, rng=rng, format="csc")
    y = X @ (rng.normal(size=2200) * (rng.random(2200) < 0.2)) + 0.1 * rng.normal(size=2500)
    model = cm.ElasticNet(1e-4, l1_ratio=l1_ratio).fit(X, y)
    assert "coordinate descent" in model.diagnostics_.method
    assert relative_gap(X.toarray(), y, model.coef_, 1e-4, l1_ratio) < 1e-10
    with pytest.warns(cm.Notice, match="duality gap"):
        cm.Lasso(1e-5, max_iter=1).fit(X, y)


@pytest.mark.parametrize(("alpha", "method"), [(1e-2, "coordinate descent"), (1e-6, "active set")])
def test_sparse_table_that_descent_cannot_finish_is_solved_exactly(alpha, method, rng):
    X = sparse.random_array((500, 1500), density=0.03, rng=rng, format="csr")
    y = X @ rng.normal(size=1500)
    model = cm.Lasso(alpha).fit(X, y)
    assert model.diagnostics_.method.startswith(method)
    assert worst_violation(X.toarray(), y, model.coef_[:, None], np.array([alpha])) < 1e-10


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("shape", "alpha", "route"),
    [((900, 800), 0.02, "operator"), ((900, 800), 0.003, "summary"), ((300, 500), 0.002, "dual")],
)
def test_one_sparse_fit_equals_its_dense_twin(shape, alpha, route, fit_intercept, rng):
    X = rng.normal(2, 1, shape) * (rng.random(shape) < 0.03)
    X[:, 0], X[:, 1] = rng.normal(30, 1, len(X)), 7.0
    y, weights = X[:, 2:7].sum(axis=1) + rng.normal(0, 0.5, len(X)), rng.uniform(0.5, 2, len(X))
    stored, dense = (
        cm.Lasso(alpha, fit_intercept=fit_intercept).fit(table, y, weights)
        for table in (sparse.csr_array(X), X)
    )
    assert stored.diagnostics_.route == route
    assert_allclose(stored.coef_, dense.coef_, atol=1e-10)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize(("alpha", "route"), [(0.5, "operator"), (0.005, "summary")])
def test_one_fit_on_many_columns_forms_the_comoments_only_if_it_keeps_many(
    alpha, route, l1_ratio, rng
):
    X, weights = rng.standard_normal((900, 800)) + 100, rng.integers(0, 30, 900) > 0
    y = X[:, :5].sum(axis=1) + rng.standard_normal(900)
    model = cm.ElasticNet(alpha, l1_ratio=l1_ratio).fit(X, y, weights)
    assert model.diagnostics_.route == route
    assert relative_gap(X[weights], y[weights], model.coef_, alpha, l1_ratio) < 1e-11
    assert abs((y - model.predict(X))[weights].mean()) < 1e-10
