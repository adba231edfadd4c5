import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.utils.estimator_checks import check_estimator

from comoment import GradientDescentRegressor as Regressor
from comoment import InputError, gradient_descent, summarize
from comoment.optimize import DivergenceError, Exponential, minimize
from comoment.solvers.descent import regression

SOLVERS = ["batch", "mini-batch", "stochastic"]
OPTIMIZERS = ["plain", "momentum", "nesterov", "rmsprop", "adam"]


@pytest.fixture(scope="module")
def tables(data):
    def split(frame, target):
        numbers = frame.dropna().select_dtypes("number")
        return numbers.drop(columns=target).to_numpy(float), numbers[target].to_numpy(float)

    homes = pd.read_csv(data / "california_housing.csv")
    counts = ["total_rooms", "total_bedrooms", "population"]
    # Per household, a few rows lie a hundred standard deviations out.
    ratios = homes.assign(**{name: homes[name] / homes["households"] for name in counts})
    return {
        "diabetes": split(pd.read_csv(data / "diabetes.tsv", sep="\t"), "Y"),
        "boston": split(pd.read_csv(data / "boston.csv"), "medv"),
        "california": split(homes, "median_house_value"),
        "california ratios": split(ratios, "median_house_value"),
    }


def problem(n_rows=400, n_columns=6, density=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(1, 1, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < density)
    slopes = np.where(np.arange(n_columns) < 3, 2.0, 0.0)
    return X, X @ slopes + 5 + rng.normal(size=n_rows)


def excess(model, X, y, weights=None):
    """The training error's share above that of least squares."""
    roots = np.ones(len(y)) if weights is None else np.sqrt(weights)
    design = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(len(y))])
    best = design @ np.linalg.lstsq(design * roots[:, None], y * roots)[0]
    ours, least = (np.sum((roots * (fit - y)) ** 2) for fit in (model.predict(X), best))
    return ours / least - 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_check_estimator():
    check_estimator(Regressor())


@pytest.mark.parametrize("name", ["diabetes", "boston", "california", "california ratios"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_defaults_reach_the_closed_form_on_raw_data(tables, name, solver):
    X, y = tables[name]
    for seed in range(5):
        model = Regressor(solver, random_state=seed).fit(X, y)
        assert excess(model, X, y) < (1e-10 if solver == "batch" else 0.0011)
        assert model.diagnostics_.method == f"{solver} gradient descent"
    assert model.loss_curve_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2))
    assert len(model.loss_curve_) == model.n_iter_


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_optimizer_finds_its_own_rate(tables, solver, optimizer):
    X, y = tables["boston"]
    assert excess(Regressor(solver, optimizer=optimizer).fit(X, y), X, y) < 0.01


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_handful_of_rows_gets_epochs_enough(tables, solver):
    X, y = (array[:20] for array in tables["diabetes"])
    assert excess(Regressor(solver).fit(X, y), X, y) < 0.01


@pytest.mark.parametrize("schedule", ["step", "exponential", "inverse_time", "cosine"])
def test_every_decaying_schedule_settles_the_noise(schedule):
    X, y = problem()
    model = Regressor("stochastic", schedule=schedule, max_iter=200, tol=None).fit(X, y)
    assert excess(model, X, y) < 1e-3


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(("solver", "size"), [("batch", 60), ("mini-batch", 20), ("stochastic", 1)])
def test_each_solver_takes_the_minimisers_steps(solver, size, optimizer):
    X, y = problem(60)
    batches = iter(np.tile(np.arange(60), 4).reshape(-1, size))

    def gradient(theta):
        rows = next(batches)
        return 2 / size * X[rows].T @ (X[rows] @ theta - y[rows])

    same = {"optimizer": optimizer, "learning_rate": 0.002}
    path = minimize(
        np.sum,
        gradient,
        np.zeros(6),
        schedule=lambda k: 0.5 ** (k * size // 60),
        max_steps=180 // size,
        **same,
    )
    literal = {"standardize": False, "fit_intercept": False, "shuffle": False, "tol": None}
    model = Regressor(
        solver, batch_size=size, schedule=Exponential(0.5), max_iter=3, **same, **literal
    )
    assert_allclose(model.fit(X, y).coef_, path.points[-1], rtol=1e-10)


def test_a_given_rate_means_what_it_does_in_the_textbook_loop():
    X, y = problem()
    model = Regressor(
        learning_rate=0.01, standardize=False, fit_intercept=False, max_iter=50, tol=None
    )
    assert_allclose(model.fit(X, y).coef_, gradient_descent(X, y, 0.01, 50)[0], rtol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
def test_unscaled_data_converges_or_the_error_names_a_range_that_does(solver, rng):
    x = rng.uniform(500, 3000, (200, 1))
    y = 150 * x[:, 0] + rng.normal(0, 2e4, 200)
    assert Regressor(solver).fit(x, y).coef_[0] == pytest.approx(np.polyfit(x[:, 0], y, 1)[0], 0.01)
    model = Regressor(solver, learning_rate=0.01, standardize=False)
    for fit in (model.fit, model.partial_fit):
        with pytest.raises(DivergenceError, match="standardize=True") as caught:
            fit(x, y)
        assert not hasattr(model, "coef_")
    stated = float(re.search(r"between 0 and (\S+)", str(caught.value))[1])
    assert stated == pytest.approx(caught.value.limit, rel=0.01)
    model.set_params(learning_rate=0.95 * stated, schedule="cosine", max_iter=300, tol=None)
    assert excess(model.fit(x, y), x, y) < 0.01


def test_divergence_too_slow_to_show_in_the_loss_is_still_refused():
    X, y = problem()
    limit = 1 / np.linalg.eigvalsh(np.corrcoef(X.T))[-1]
    with pytest.raises(DivergenceError, match=f"{limit:.3g}"):
        Regressor(learning_rate=1.0001 * limit, max_iter=20).fit(X, y)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_wild_adaptive_rate_or_schedule_is_refused(solver):
    for options in ({"optimizer": "adam", "learning_rate": 500}, {"schedule": lambda time: 99}):
        with pytest.raises(DivergenceError):
            Regressor(solver, max_iter=5, **options).fit(*problem())


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_fit_that_falls_short_says_so(solver, rng):
    nudges = rng.normal(size=(300, 40))
    X = np.cumsum(nudges * np.geomspace(1, 1e-4, 40), axis=1)
    with pytest.warns(ConvergenceWarning, match="not converged"):
        Regressor(solver, alpha=1e-12, max_iter=20).fit(X, nudges.sum(axis=1))


@pytest.mark.parametrize("solver", SOLVERS)
def test_nearly_collinear_spectra_reach_the_closed_form(data, solver, rng):
    spectra = pd.read_csv(data / "tecator.csv")
    X, y = spectra.drop(columns=["water", "protein", "fat"]).to_numpy(), spectra["fat"].to_numpy()
    for weights in (None, rng.integers(0, 3, len(y)) + rng.random(len(y)) / 2):
        for max_iter in ("auto", 1000):
            model = Regressor(solver, max_iter=max_iter).fit(X, y, weights)
            assert excess(model, X, y, weights) < 0.0011


def chain(n_rows, n_columns, rng, least=1e-3):
    """Each column differs ever less from the one before, and the target needs them all."""
    nudges = rng.normal(size=(n_rows, n_columns))
    X = np.cumsum(nudges * np.geomspace(1, least, n_columns), axis=1)
    return X, X[:, ::20].sum(axis=1) + rng.normal(size=n_rows)


@pytest.mark.parametrize("shape", [(150, 60), (400, 150), (650, 260), (3000, 260)])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize("solver", SOLVERS)
def test_defaults_reach_the_closed_form_on_many_correlated_columns(solver, storage, shape, rng):
    X, y = chain(*shape, rng)
    X[shape[1] * 2 :] = 0.0
    model = Regressor(solver).fit(storage(X), y)
    assert excess(model, X, y) < 0.0011
    assert model.loss_curve_[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2), rel=1e-4)
    assert len(model.loss_curve_) == model.n_iter_


@pytest.mark.parametrize("solver", SOLVERS)
def test_defaults_reach_a_slight_ridge_and_rebuild_a_wide_table(solver, rng):
    X, y = chain(300, 40, rng)
    fits = Regressor(solver, alpha=1e-6).fit(X, y), Ridge(3e-4, solver="svd").fit(X, y)
    ours, least = (np.mean((m.predict(X) - y) ** 2) + 1e-6 * m.coef_ @ m.coef_ for m in fits)
    assert ours < 1.0011 * least
    X, y = chain(200, 300, rng)
    model = Regressor(solver).fit(X, y)
    assert np.mean((model.predict(X) - y) ** 2) < 1e-8 * y.var()
    assert ("finished by batch steps" in model.diagnostics_.method) == (solver != "batch")


@pytest.mark.parametrize("solver", SOLVERS[1:])
def test_waves_that_gain_little_along_a_flat_valley_are_not_called_converged(solver, rng):
    with pytest.warns(ConvergenceWarning, match="not converged"):
        model = Regressor(solver, max_iter=1000).fit(*chain(650, 260, rng, 1e-5))
    assert model.diagnostics_.method == f"{solver} gradient descent"


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("solver", SOLVERS[1:])
def test_whitened_steps_share_out_twins_and_can_be_continued(solver, fit_intercept, rng):
    X, y = problem()
    nudge = rng.normal(size=len(y))
    X, y = np.column_stack([X, X[:, 0], X[:, 1] + 1e-4 * nudge, 0 * y]), y + nudge
    design = np.column_stack([X, np.full(len(y), float(fit_intercept))])
    least = np.mean((design @ np.linalg.lstsq(design, y)[0] - y) ** 2)
    model = Regressor(solver, fit_intercept=fit_intercept).fit(X, y)
    assert np.mean((model.predict(X) - y) ** 2) == pytest.approx(model.loss_curve_[-1], rel=1e-6)
    assert model.loss_curve_[-1] < 1.0011 * least
    assert model.coef_[[0, -1]] == pytest.approx([model.coef_[6], 0], rel=1e-3, abs=0)
    assert model.partial_fit(X, y).loss_curve_[-1] < 1.05 * least


@pytest.mark.parametrize("gap", [1e-2, 1e-4, 1e-6])
def test_batch_steps_follow_a_flat_valley_to_its_end(gap, rng):
    X, y = problem()
    nudge = rng.normal(size=len(y))
    X, y = np.column_stack([X, X[:, 0] + gap * nudge]), y + nudge / 3
    assert excess(Regressor().fit(X, y), X, y) < 1e-6


@pytest.mark.parametrize("tol", ["auto", 0.0, None])
@pytest.mark.parametrize("shape", [(400, 6), (40, 300)])
def test_batch_steps_on_redundant_columns_end_at_the_least_norm(shape, tol):
    X, y = problem(*shape)
    X = np.column_stack([X, X[:, :3], X[:, 0] + X[:, 1]])
    least = np.linalg.lstsq((X - X.mean(axis=0)) / X.std(axis=0), y - y.mean())[0]
    model = Regressor(tol=tol, max_iter=500).fit(X, y)
    assert_allclose(model.coef_ * X.std(axis=0), least, atol=1e-7)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize("solver", SOLVERS)
def test_penalties_give_the_elastic_net_with_its_exact_zeros(solver, storage, l1_ratio, rng):
    X, y = problem(2000, 12, density=0.3)
    X *= np.geomspace(2, 1e-3, 12)
    X[:, 1] += 2000
    weights = rng.exponential(size=2000)
    exact = ElasticNet(0.1, l1_ratio=l1_ratio, tol=1e-12) if l1_ratio else Ridge(weights.sum() / 10)
    exact.fit(X, y, weights)
    model = Regressor(solver, alpha=0.1, l1_ratio=l1_ratio).fit(storage(X), y, weights)
    assert_array_equal(model.coef_ == 0, exact.coef_ == 0)
    assert_allclose(model.coef_, exact.coef_, atol=1e-6 if solver == "batch" else 0.05)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("solver", ["batch", "mini-batch"])
def test_every_optimizer_reaches_the_lasso(solver, optimizer):
    X, y = problem(1000)
    exact = ElasticNet(0.3, l1_ratio=1, tol=1e-12).fit(X, y)
    model = Regressor(solver, optimizer=optimizer, alpha=0.3, l1_ratio=1).fit(X, y)
    assert_array_equal(model.coef_ == 0, exact.coef_ == 0)
    assert_allclose(model.coef_, exact.coef_, atol=0.03)


@pytest.mark.parametrize(("shape", "density"), [((80, 300), 1.0), ((2500, 2200), 0.01)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_tables_too_wide_to_summarise_reach_the_same_objective(solver, shape, density):
    X, y = problem(*shape, density)
    X = X if density == 1 else sparse.csr_array(X)

    def objective(model):
        w = model.coef_
        return np.mean((model.predict(X) - y) ** 2) + alpha * (np.abs(w).sum() + w @ w / 2)

    alpha = 0.3 * density
    model = Regressor(solver, alpha=alpha, l1_ratio=0.5).fit(X, y)
    least = objective(ElasticNet(alpha, tol=1e-10, max_iter=10**5).fit(X, y))
    assert model.diagnostics_.route == "operator"
    assert objective(model) == pytest.approx(least, rel=1e-9 if solver == "batch" else 0.005)


@given(
    st.sampled_from(SOLVERS), st.integers(-30, 30), st.integers(-30, 30), st.sampled_from([0, 1e9])
)
def test_units_offset_and_layout_change_nothing(solver, x_power, y_power, offset):
    X, y = problem()
    X, units = X.round(2), 10.0 ** np.array([x_power, 0, -x_power, 3, 0, 0])
    moved = np.asfortranarray((X + offset) * units)
    slopes = Regressor(solver).fit(moved, y * 10.0**y_power).coef_ * units / 10.0**y_power
    assert_allclose(slopes, Regressor(solver).fit(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_weights_count_rows_and_zero_leaves_one_out(solver, rng):
    X, y = problem()
    weights = rng.integers(0, 4, 400) * np.where(np.arange(400) == 7, 1000.0, 1.0)
    y[weights == 0] = 1e9
    assert excess(Regressor(solver).fit(X, y, weights), X, y, weights) < 0.0011


@pytest.mark.parametrize("solver", SOLVERS)
def test_constants_and_single_rows_are_fitted_by_the_intercept(solver):
    X, y = problem()
    X[:, 4], X[:, 5] = 0.1, np.where(y > 10, 0.3, 0.1 + 0.2)
    assert not Regressor(solver).fit(X, y).coef_[4:].any()
    for rows, target in (
        (X, np.full(400, 3.0)),
        (X[:1], [3.0]),
        (np.ones((5, 2)), np.arange(1, 6)),
    ):
        assert_allclose(Regressor(solver).fit(rows, target).predict(rows), 3.0)


def test_batch_partial_fit_and_summaries_give_the_whole_fit():
    X, y = problem()
    whole, batched = Regressor().fit(X, y), Regressor()
    for rows in np.split(np.arange(400), [1, 3, 90]):
        batched.partial_fit(X[rows], y[rows])
    for model in (batched, Regressor().fit(summarize(X, y))):
        assert_allclose(model.predict(X), whole.predict(X), rtol=1e-9)


def test_a_batch_stream_is_solved_once_when_read_with_the_settings_of_its_last_call(monkeypatch):
    X, y = problem()
    exact, solves, solve = Ridge(40.0).fit(X, y), [], regression.descend
    model = Regressor(alpha=0.1).fit(X[:100], y[:100])
    monkeypatch.setattr(regression, "descend", lambda *given: solves.append(1) or solve(*given))
    model.partial_fit(X[100:200], y[100:200]).partial_fit(X[200:], y[200:]).set_params(alpha=9)
    with pytest.raises(InputError, match="y, row 0"):
        model.partial_fit(X, y * np.nan)
    copy = pickle.loads(pickle.dumps(model))
    assert not solves
    assert_allclose(model.coef_, exact.coef_, atol=1e-7)
    assert_allclose(model.predict(X), exact.predict(X), atol=1e-6)
    assert len(solves) == 1
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(copy.predict, [X] * 4)), [model.predict(X)] * 4)
    assert copy.set_params(solver="stochastic", alpha=0.1).partial_fit(X, y).score(X, y) > 0.85


def test_a_batch_stream_that_falls_short_says_so_once_when_read(rng):
    X = np.c_[rng.normal(5e7, 2e7, 200), rng.uniform(0, 0.1, 200)]
    model = Regressor(standardize=False).partial_fit(X, X @ [1e-7, 100])
    with pytest.warns(ConvergenceWarning, match="standardize=True"):
        model.predict(X)
    model.predict(X)


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize("solver", SOLVERS[1:])
def test_a_stream_of_raw_rows_is_learned_from_a_poor_start(tables, solver, storage, rng):
    X, y = tables["california"]
    model = Regressor(solver)
    for rows in np.split(rng.integers(0, len(y), 200_000), [1, 2, *range(500, 200_000, 2000)]):
        model = pickle.loads(pickle.dumps(model.partial_fit(storage(X[rows]), y[rows])))
    assert excess(model, X, y) < 0.02


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_a_stream_is_scaled_by_the_moments_of_all_its_rows(storage, rng):
    X, y = problem(density=0.3)
    X[:, 1] += 1e9
    X[:, 2], weights = 0.1, rng.integers(0, 4, len(y)) + np.eye(len(y))[0]
    model = Regressor("stochastic")
    for rows in np.split(np.arange(len(y)), [1, 10, 200]):
        model.partial_fit(storage(X[rows]), y[rows], weights[rows])
    repeated = np.c_[X, y].repeat(weights.astype(int), axis=0)
    tally = model._past.tally
    assert_allclose(tally.mean, repeated.mean(axis=0), rtol=1e-12)
    assert_allclose(tally.variance, (repeated - repeated[0]).var(axis=0), rtol=1e-6)
    errors = (model.predict(X[rows]) - y[rows]) ** 2
    assert model.loss_curve_ == pytest.approx([np.average(errors, weights=weights[rows])], 1e-5)


@pytest.mark.parametrize("size", [1, 7])
def test_sparse_steps_are_the_dense_ones_where_nothing_is_centred(size):
    X, y = problem(density=0.4)
    options = {"optimizer": "plain", "fit_intercept": False, "max_iter": 3, "tol": None}
    model = Regressor("mini-batch", batch_size=size, learning_rate=0.003, **options)
    assert_allclose(model.fit(sparse.csr_array(X), y).coef_, model.fit(X, y).coef_, rtol=1e-10)


@pytest.mark.parametrize("solver", SOLVERS)
def test_early_stopping_keeps_the_epoch_that_generalised_best(solver):
    X, y = problem(1300, 250)
    stopped = Regressor(solver, early_stopping=True).fit(X[:300], y[:300])
    assert stopped.n_iter_ == len(stopped.validation_curve_) < 500
    overfit = Regressor().fit(X[:300], y[:300])
    assert stopped.score(X[300:], y[300:]) > overfit.score(X[300:], y[300:]) + 0.05


def test_the_seed_decides_the_run_and_the_input_is_left_alone():
    X, y = problem()
    before = X.copy(), y.copy()
    first, again, other = (
        Regressor("stochastic", random_state=k).fit(X, y).coef_ for k in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()
    assert_array_equal(np.c_[X, y], np.c_[before])


def test_small_default_fits_leave_numba_out():
    script = """
import sys, numpy as np, comoment
X = np.random.default_rng(0).normal(size=(150, 4))
comoment.GradientDescentRegressor().fit(X, X[:, 0])
comoment.AutoEncoder(max_iter=2).fit(X)
comoment.gradient_descent(X, X[:, 0])
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("fit", "cause"),
    [
        (lambda X, y: Regressor("sgd").fit(X, y), "solver must be one of"),
        (lambda X, y: Regressor(learning_rate=0).fit(X, y), "learning_rate"),
        (lambda X, y: Regressor(optimizer="lbfgs").fit(X, y), "optimizer"),
        (lambda X, y: Regressor().fit(X, np.c_[y, y]), "one target"),
        (lambda X, y: Regressor().partial_fit(summarize(X)), "no target"),
        (lambda X, y: Regressor("stochastic").fit(summarize(X, y)), "holds no rows"),
        (lambda X, y: Regressor(early_stopping=True).fit(X[:1], y[:1]), "holds out 1 of 1"),
        (lambda X, y: Regressor(early_stopping=True).partial_fit(X, y), "early_stopping"),
        (lambda X, y: Regressor("stochastic").partial_fit(X, y * np.nan), "y, row 0"),
        (lambda X, y: Regressor(early_stopping=True).fit(X, np.r_[y[1:], np.inf]), "row 399"),
    ],
)
def test_bad_input_is_named(fit, cause):
    with pytest.raises(InputError, match=cause):
        fit(*problem())


def test_batch_partial_fit_refuses_to_continue_a_fit_that_kept_no_summary(rng):
    X, y = rng.normal(size=(60, 300)), rng.normal(size=60)
    model = Regressor(alpha=0.1).fit(X[:30], y[:30])
    with pytest.raises(InputError, match="kept no summary"):
        model.partial_fit(X[30:], y[30:])
    assert "coef_" in dir(Regressor(alpha=0.1).partial_fit(X, y))
