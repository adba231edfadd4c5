import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import decomposition, linear_model
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

import comoment as cm


def noisy(rng, shape):
    X = rng.normal(size=shape) * np.geomspace(0.1, 10, shape[1]) + 5
    return X, X[:, :3] @ (1 / X[:, :3].std(axis=0)) + rng.normal(size=shape[0])


def ridge_by_lstsq(X, y, alpha, weights):
    """Predictor from the stacked least-squares form of ridge."""
    roots, d = np.sqrt(weights)[:, None], X.shape[1]
    penalty = np.c_[np.zeros(d), np.diag(np.sqrt(alpha * np.ones(d)))]
    stacked = np.r_[cm.design_matrix(X) * roots, penalty]
    found = np.linalg.lstsq(stacked, np.r_[y * roots[:, 0], np.zeros(d)])[0]
    return lambda new: cm.design_matrix(new) @ found


@pytest.mark.parametrize("shape", [(25, 4), (10, 9), (9, 30), (14, 90)])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("forced", [False, True])
def test_leave_one_out_equals_refitting_without_each_row(shape, form, forced, rng):
    (X, y), alphas = noisy(rng, shape), np.array([1e3, 1.0, 1e-6])
    weights, factors = (
        np.ones(shape[0]) if forced else rng.uniform(0.5, 2, shape[0]),
        np.ones(shape[1]),
    )
    factors[:2] = [0, 3] if forced else 1
    errors = [
        [
            weights[out]
            * (ridge_by_lstsq(X[kept], y[kept], alpha * factors, weights[kept])(X[out]) - y[out])
            ** 2
            for kept, out in LeaveOneOut().split(X)
        ]
        for alpha in alphas
    ]
    curve = cm.RidgeCV(alphas, penalty_factor=factors).fit(form(X), y, weights).curve_
    assert_allclose(curve.mean, np.mean(errors, axis=(1, 2)), rtol=1e-7)
    assert_allclose(
        curve.standard_error, np.std(errors, axis=(1, 2), ddof=1) / len(y) ** 0.5, rtol=1e-7
    )


SPLITTERS = [KFold(4), KFold(3, shuffle=True, random_state=0), GroupKFold(3), TimeSeriesSplit(3)]


@pytest.mark.parametrize("shape", [(40, 5), (24, 80)])
@pytest.mark.parametrize("cv", [*SPLITTERS, ShuffleSplit(3, test_size=6, random_state=0)])
def test_scaling_is_learned_inside_each_fold_of_any_splitter(shape, cv, rng):
    X, y = noisy(rng, shape)
    X[7, 0] = 300
    groups = {"groups": np.arange(len(y)) % 7} if isinstance(cv, GroupKFold) else {}
    alphas, counts = [1.0, 0.3, 0.05], [1, 2, 4]
    twins = {"lasso": [], "ridge": [], "components": []}
    for train, test in cv.split(X, y, **groups):
        scaled = (X - X[train].mean(axis=0)) / X[train].std(axis=0, ddof=1)
        scores = decomposition.PCA(4, svd_solver="full").fit(scaled[train]).transform(scaled)
        models = {
            "lasso": [(linear_model.Lasso(a, tol=1e-14, max_iter=10**6), scaled) for a in alphas],
            "ridge": [(linear_model.Ridge(a, solver="svd"), scaled) for a in alphas],
            "components": [(linear_model.Ridge(2.0), scores[:, :k]) for k in counts],
        }
        for name, pairs in models.items():
            residuals = [m.fit(Z[train], y[train]).predict(Z[test]) - y[test] for m, Z in pairs]
            twins[name].append(
                np.mean(np.square(residuals), axis=1) / (y[test].var() if name == "ridge" else 1)
            )
    ours = {
        "lasso": cm.LassoCV(alphas=alphas, cv=cv, standardize=True),
        "ridge": cm.RidgeCV(alphas, cv=cv, standardize=True),
        "components": cm.PCRegressionCV(counts, alphas=2.0, cv=cv),
    }
    for name, model in ours.items():
        assert_allclose(model.fit(X, y, **groups).curve_.by_fold.T, twins[name], rtol=1e-9)


def left_out_squares(X, y, alpha, weights):
    """Each row's, by the closed form in 100 digits."""
    with mpmath.workdps(100):
        A, shares = mpmath.matrix(np.c_[X, np.ones(len(X))].tolist()), mpmath.diag(weights.tolist())
        hat = A * (A.T * shares * A + mpmath.diag([alpha] * X.shape[1] + [0])) ** -1 * A.T * shares
        residuals = mpmath.matrix(y.tolist()) - hat * mpmath.matrix(y.tolist())
        return weights * [float(residuals[i] / (1 - hat[i, i])) ** 2 for i in range(len(X))]


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9, 1e14, 1e20])
@pytest.mark.parametrize("shape", [(20, 1), (20, 4), (6, 9), (6, 65)])
@pytest.mark.parametrize("cells", [0, slice(None)])
def test_leave_one_out_is_exact_beside_a_wild_value(size, shape, cells, rng):
    X, weights, alphas = rng.normal(size=shape), rng.uniform(0.5, 2, shape[0]), [1.0, 1e4]
    y, X[3, cells], weights[1] = X.sum(axis=1) + rng.normal(size=len(X)), size, 0.0
    exact = np.column_stack([left_out_squares(X, y, alpha, weights) for alpha in alphas])
    model = cm.RidgeCV(alphas, store_cv_results=True).fit(X, y, weights)
    assert_allclose(model.cv_results_[3], exact[3], rtol=1e-8)
    assert_allclose(model.curve_.mean[::-1], exact.sum(axis=0) / (len(X) - 1), rtol=1e-8)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_leave_one_out_is_exact_for_the_only_rows_of_many_categories(form, rng):
    X, alphas = np.c_[rng.normal(size=(40, 2)), np.eye(40)[:, :20]], [1e-12, 1e-4, 1.0]
    y = X[:, 0] + rng.normal(size=40)
    exact = np.column_stack([left_out_squares(X, y, alpha, np.ones(40)) for alpha in alphas])
    found = cm.RidgeCV(alphas, store_cv_results=True).fit(form(X), y).cv_results_
    assert_allclose(found, exact, rtol=1e-8)


def test_leave_one_out_refits_the_only_row_of_an_unpenalised_column(rng):
    X, y = np.c_[np.arange(30) == 7, rng.normal(size=(30, 3))], rng.normal(size=30)
    factors, ones = np.array([0.0, 1, 1, 1]), np.ones(29)
    errors = [
        ridge_by_lstsq(X[kept], y[kept], factors, ones)(X[out]) - y[out]
        for kept, out in LeaveOneOut().split(X)
    ]
    found = cm.RidgeCV([1.0], penalty_factor=factors, store_cv_results=True).fit(X, y)
    assert_allclose(found.cv_results_, np.square(errors), rtol=1e-9)


def test_large_units_alone_make_leave_one_out_refit_no_row(rng, monkeypatch):
    monkeypatch.delattr("comoment.solvers.lone_rows._refitted")
    X, y = rng.normal(size=(20, 80)), rng.normal(size=20)
    X[range(5), range(5)] = 99_999
    found, wanted = (cm.RidgeCV([1e-6 * unit**2]).fit(X * unit, y) for unit in (1e12, 1))
    assert found.best_score_ == pytest.approx(wanted.best_score_, rel=1e-9)
    assert np.isfinite(cm.RidgeCV([1e-6]).fit(X * 1e12, y).best_score_)


def test_standardised_leave_one_out_relearns_the_scale(rng):
    X, y = noisy(rng, (20, 3))
    X[0, 0] = 1e3
    errors = [
        (cm.Ridge(5, standardize=True).fit(X[kept], y[kept]).predict(X[out]) - y[out]) ** 2
        for kept, out in LeaveOneOut().split(X)
    ]
    assert_allclose(-cm.RidgeCV([5], standardize=True).fit(X, y).best_score_, np.mean(errors))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("signal", [0, 1, 1e4])
@pytest.mark.parametrize("shape", [(60, 500), (60, 5)])
def test_default_grids_reach_the_optimum(shape, signal, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=shape)
    y = signal * X[:, :3].sum(axis=1) + rng.normal(size=60)
    ridge, lasso = cm.RidgeCV().fit(X, y), cm.LassoCV().fit(X, y)
    fine = cm.RidgeCV(np.logspace(-12, 14, 600)).fit(X, y)
    assert -ridge.best_score_ <= -fine.best_score_ * 1.002
    if shape[1] == 5:
        fine = cm.LassoCV(alphas=np.logspace(-9, 5, 600)).fit(X, y)
        assert lasso.curve_.mean.min() <= fine.curve_.mean.min() * 1.002


@pytest.mark.parametrize(
    "model", [cm.RidgeCV(), cm.RidgeCV(cv=4), cm.LassoCV(), cm.PCRegressionCV()]
)
def test_rows_of_weight_zero_are_as_if_left_out(model, rng):
    X, y = noisy(rng, (50, 4))
    kept = np.arange(50) % 9 > 0
    X[~kept], y[~kept] = 1e9, -1e9
    weighted = model.fit(X, y, kept).curve_.mean, model.coef_
    for found, expected in zip(
        weighted, (model.fit(X[kept], y[kept]).curve_.mean, model.coef_), strict=True
    ):
        assert_allclose(found, expected, rtol=1e-10)


def test_errors_of_a_nearly_perfect_fit_come_from_the_rows(rng):
    X = rng.normal(size=(50, 3))
    y = X @ [1, 2, 3] + 1e-9 * rng.normal(size=50)
    errors = [
        np.mean((cm.LinearRegression().fit(X[train], y[train]).predict(X[test]) - y[test]) ** 2)
        for train, test in KFold(5).split(X)
    ]
    assert_allclose(cm.PCRegressionCV([3]).fit(X, y).mse_path_[0], errors, rtol=1e-4)


@pytest.mark.parametrize("unit", [1e-120, 1e120])
@pytest.mark.parametrize("model", [cm.RidgeCV, cm.LassoCV])
def test_the_targets_unit_only_scales_the_standard_errors(model, unit, rng):
    X = rng.standard_normal((60, 8))
    y = X[:, 0] + rng.standard_normal(60)
    plain, scaled = (model(one_standard_error=True).fit(X, y * u) for u in (1, unit))
    assert_allclose(scaled.curve_.standard_error / unit**2, plain.curve_.standard_error, rtol=1e-9)
    assert_allclose(scaled.coef_ / unit, plain.coef_, rtol=1e-9)


def test_one_standard_error_rule_takes_the_simplest_model_within_reach(rng):
    X, y = noisy(rng, (80, 10))
    model = cm.LassoCV(one_standard_error=True, standardize=True).fit(X, y)
    means, errors = model.mse_path_.mean(axis=1), model.mse_path_.std(axis=1, ddof=1) / 5**0.5
    reach = means.min() + errors[means.argmin()]
    assert model.alpha_ == model.alphas_[means <= reach].max() > model.alphas_[means.argmin()]


@pytest.mark.parametrize(
    "model", [cm.RidgeCV(), cm.RidgeCV(cv=3), cm.LassoCV(), cm.ElasticNetCV(), cm.PCRegressionCV()]
)
@pytest.mark.parametrize("width", [3, 100])
def test_nothing_to_learn_gives_the_mean(model, width, rng):
    X, y = rng.normal(size=(20, width)), rng.normal(size=20)
    assert_allclose(model.fit(X, np.full(20, 0.7)).predict(X), 0.7)
    assert_allclose(model.fit(np.full_like(X, 0.1), y).predict(X), y.mean())


@pytest.mark.parametrize("model", [cm.LassoCV(), cm.ElasticNetCV(), cm.RidgeCV()])
def test_default_grid_reaches_a_column_in_small_units(model, rng):
    X = np.c_[rng.normal(5e7, 2e7, 200), rng.uniform(0, 0.1, 200), rng.normal(0, 1e4, 200)]
    y = X @ [1e-7, 100, 0] + 0.1 * rng.normal(size=200)
    assert_allclose(model.fit(X, y).coef_[:2], [1e-7, 100], rtol=0.02)


@pytest.mark.parametrize("cv", [None, 4])
@pytest.mark.parametrize("condition", [1, 1e3, 1e6, 1e11])
def test_a_nearly_perfect_fit_has_the_exact_held_out_error(condition, cv, rng):
    turn = np.linalg.qr(rng.standard_normal((5, 5))).Q
    X = rng.standard_normal((24, 5)) * np.geomspace(1, 1 / condition, 5) @ turn
    y, alpha = X @ rng.standard_normal(5) + 1e-9 * rng.standard_normal(24), 1e-20
    design, squares = cm.design_matrix(X), 0
    with mpmath.workdps(70):
        for kept, held in KFold(cv or 24).split(X):
            A, b, new, observed = (
                mpmath.matrix(part[at].tolist()) for at in (kept, held) for part in (design, y)
            )
            found = mpmath.lu_solve(A.T * A + mpmath.diag([0] + [alpha] * 5), A.T * b)
            squares += mpmath.norm(observed - new * found) ** 2
    scoring = cv and "neg_mean_squared_error"
    model = cm.RidgeCV(alphas=[alpha], cv=cv, scoring=scoring).fit(X, y)
    assert_allclose(-model.best_score_, float(squares / 24), rtol=1e-5)
