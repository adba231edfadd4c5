"""The linear estimators, as scikit-learn's tools and its users' programs see them."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import covariance, linear_model, preprocessing
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import comoment as cm

NAMESAKES = [
    "LinearRegression",
    "Ridge",
    "RidgeCV",
    "Lasso",
    "LassoCV",
    "ElasticNet",
    "ElasticNetCV",
]
REGRESSORS = [*NAMESAKES, "PCRegressionCV"]


@pytest.fixture
def table(rng):
    X = rng.integers(-20, 20, (60, 5)).astype(float)
    return X, X @ [1, -2, 0, 0.5, 0] + 3 + rng.normal(0, 8, 60)


@pytest.mark.filterwarnings("ignore::comoment.Notice", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [*REGRESSORS, "StandardScaler", "Covariance"])
def test_passes_check_estimator(name):
    results = check_estimator(getattr(cm, name)(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("name", [*NAMESAKES, "StandardScaler"])
def test_takes_its_namesakes_parameters_and_has_its_attributes(name, table):
    theirs = getattr(preprocessing if name == "StandardScaler" else linear_model, name)
    defaults = {k: p.default for k, p in inspect.signature(theirs).parameters.items()}
    ours = getattr(cm, name)()
    differing = {key for key, value in defaults.items() if ours.get_params()[key] != value}
    assert differing == ({"alphas"} if name == "RidgeCV" else set())
    X, y = table
    for targets in [y] if name in ("LassoCV", "ElasticNetCV") else [y, y[:, None], np.c_[y, y**2]]:
        fitted = theirs().fit(X, targets)
        ours.fit(X, targets)
        for key in (key for key in vars(fitted) if key.endswith("_") and key[0] != "_"):
            if vars(fitted)[key] is not None:
                assert np.shape(getattr(ours, key)) == np.shape(vars(fitted)[key]), key


TIGHT = {"tol": 1e-13, "max_iter": 100_000}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LinearRegression", {}),
        ("LinearRegression", {"positive": True}),
        ("Ridge", {"alpha": 300}),
        ("RidgeCV", {"alphas": np.logspace(0, 4, 30), "store_cv_results": True}),
        ("RidgeCV", {"alphas": np.logspace(0, 4, 30), "scoring": "neg_mean_absolute_error"}),
        ("RidgeCV", {"alphas": np.logspace(0, 4, 9), "cv": 4}),
        (
            "RidgeCV",
            {"alphas": np.logspace(0, 4, 9), "cv": 4, "scoring": "neg_mean_absolute_error"},
        ),
        ("Lasso", {"alpha": 15, **TIGHT}),
        ("Lasso", {"alpha": 2, "positive": True, **TIGHT}),
        ("ElasticNet", {"alpha": 15, "l1_ratio": 0.3, **TIGHT}),
        ("LassoCV", {"alphas": np.logspace(-1, 2, 20), **TIGHT}),
        ("ElasticNetCV", {"alphas": np.logspace(-1, 2, 20), "l1_ratio": [0.2, 0.9], **TIGHT}),
    ],
)
def test_agrees_with_its_namesake_on_an_easy_table(
    name, options, fit_intercept, weighted, table, rng
):
    weights = rng.uniform(0.5, 3, 60) if weighted else None
    ours, theirs = (
        getattr(module, name)(fit_intercept=fit_intercept, **options).fit(
            *table, sample_weight=weights
        )
        for module in (cm, linear_model)
    )
    numeric = "coef_ intercept_ alpha_ alphas_ best_score_ mse_path_ cv_results_ singular_ rank_"
    for key in (key for key in numeric.split() if hasattr(theirs, key)):
        assert_allclose(
            getattr(ours, key), getattr(theirs, key), rtol=1e-8, atol=1e-10, err_msg=key
        )


def test_each_target_gets_its_own_penalty(table):
    X, y = table
    targets, alphas = np.c_[y, np.sin(y), X[:, 0]], np.logspace(-1, 6, 20)
    for name, options in [
        ("Ridge", {"alpha": alphas[:3]}),
        ("RidgeCV", {"alphas": alphas, "alpha_per_target": True}),
    ]:
        ours, theirs = (getattr(m, name)(**options).fit(X, targets) for m in (cm, linear_model))
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@pytest.mark.parametrize("name", REGRESSORS)
def test_storage_changes_nothing_and_is_not_changed(name, table, tmp_path):
    X, y = table
    columns = dict(zip("abcde", X.T, strict=True))
    forms = [np.asfortranarray(X), X.astype(np.float32), X.astype(np.int8), X.tolist()]
    forms += [
        memory_mapped(X, tmp_path),
        sparse.csr_matrix(X),
        sparse.csc_array(X),
        sparse.coo_array(X),
    ]
    forms += [pd.DataFrame(columns), pd.DataFrame(columns).astype({"a": "Int64", "b": "float32"})]
    forms += [pl.DataFrame(columns), pa.table(columns)]
    before = pickle.dumps(forms[:2] + forms[5:8])
    expected = getattr(cm, name)().fit(X, y).predict(X)
    for form in forms:
        assert_allclose(
            getattr(cm, name)().fit(form, pl.Series(y)).predict(form), expected, rtol=1e-10
        )
    assert all(
        (sparse.csr_array(a) != sparse.csr_array(X)).nnz == 0
        for a in forms[:8] + pickle.loads(before)
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frame_columns_are_matched_by_name(frame, table):
    X, y = table
    columns = dict(zip("abcde", X.T, strict=True))
    model = cm.LinearRegression().fit(frame(columns), y)
    assert_allclose(model.predict(frame(dict(reversed(columns.items())))), model.predict(X))
    del columns["c"]
    with pytest.raises(cm.InputError, match="lacks column 'c'"):
        model.predict(frame(columns))


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_batches_and_summaries_give_the_whole_fit(name, table, rng):
    (X, y), weights = table, rng.uniform(0, 2, 60)
    whole, batched = getattr(cm, name)().fit(X, y, weights), getattr(cm, name)()
    for rows in np.split(rng.permutation(60), [1, 3, 40]):
        batched.partial_fit(X[rows], y[rows], weights[rows])
    for model in (batched, getattr(cm, name)().fit(cm.summarize(X, y, weights))):
        assert_allclose(model.predict(X), whole.predict(X), rtol=1e-11)


def test_a_summary_per_fold_equals_k_fold(table):
    X, y = table
    summaries = [cm.summarize(X[rows], y[rows]) for rows in np.split(np.arange(60), 5)]
    assert_allclose(cm.LassoCV().fit(summaries).mse_path_, cm.LassoCV().fit(X, y).mse_path_)
    with pytest.raises(cm.InputError, match="one per fold"):
        cm.LassoCV().fit(summaries[0])


def test_works_in_pipelines_searches_and_routing(table):
    X, y = table
    frame, groups = pd.DataFrame(X, columns=list("abcde")), np.arange(60) % 6
    pipeline = make_pipeline(cm.StandardScaler().set_output(transform="pandas"), cm.Ridge())
    search = GridSearchCV(pipeline, {"ridge__alpha": [1, 1e5]}).fit(frame, y)
    assert search.best_params_ == {"ridge__alpha": 1}
    assert list(search.best_estimator_[-1].feature_names_in_) == list("abcde")
    model, weights = cm.LassoCV(cv=GroupKFold(3)), 1.0 + groups
    direct = clone(model).fit(X[12:], y[12:], weights[12:], groups=groups[12:])
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        params = {"groups": groups, "sample_weight": weights}
        routed = cross_validate(model, X, y, params=params, return_estimator=True)["estimator"][0]
    assert_array_equal(routed.mse_path_, direct.mse_path_)


def test_scaler_matches_its_namesake_with_gaps_batches_and_sparse_input(table, rng):
    X, weights = table[0] * (rng.random((60, 5)) < 0.4), rng.uniform(0, 2, 60)
    X[::7, 1], X[:10, 2], X[:, 4] = np.nan, np.nan, 0.1
    for form, with_mean in [
        (np.array, True),
        (sparse.csr_array, False),
        (sparse.csc_matrix, False),
    ]:
        theirs = preprocessing.StandardScaler(with_mean=with_mean).fit(X, sample_weight=weights)
        ours = cm.StandardScaler(with_mean=with_mean)
        for rows in (slice(10), slice(10, None)):
            ours.partial_fit(form(X[rows]), sample_weight=weights[rows])
        for key in ("mean_", "var_", "scale_", "n_samples_seen_"):
            assert_allclose(getattr(ours, key), getattr(theirs, key), atol=1e-13)
        scaled = ours.transform(form(X))
        assert type(scaled) is type(form(X))
        assert_allclose(sparse.csr_array(scaled).toarray(), theirs.transform(X), atol=1e-13)
        assert_allclose(sparse.csr_array(ours.inverse_transform(scaled)).toarray(), X, atol=1e-13)


def test_covariance_matches_the_empirical_one(table):
    X = table[0]
    ours = cm.Covariance(ddof=0).partial_fit(X[:1]).partial_fit(X[1:])
    theirs = covariance.EmpiricalCovariance().fit(X)
    for key in ("location_", "covariance_", "precision_"):
        assert_allclose(getattr(ours, key), getattr(theirs, key))
    assert_allclose(ours.mahalanobis(X), theirs.mahalanobis(X))
    assert_allclose(ours.score(X[:9]), theirs.score(X[:9]))
    assert_allclose(cm.Covariance().fit(X).covariance_, np.cov(X.T))
    assert_allclose(ours.correlation_, np.corrcoef(X.T))


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda X, y: cm.Ridge(-1).fit(X, y), "alpha must be"),
        (lambda X, y: cm.Ridge([1, 2]).fit(X, y), "alpha has shape"),
        (lambda X, y: cm.Lasso(np.nan).fit(X, y), "alpha must be"),
        (lambda X, y: cm.ElasticNet(l1_ratio=2).fit(X, y), "l1_ratio"),
        (lambda X, y: cm.LassoCV(alphas=[1, -1]).fit(X, y), r"alphas\[1\]"),
        (lambda X, y: cm.LassoCV(cv=61).fit(X, y), "cv=61"),
        (lambda X, y: cm.LassoCV().fit(X, y, groups=y), "GroupKFold"),
        (lambda X, y: cm.Lasso(penalty_factor=[1, 1]).fit(X, y), "penalty_factor"),
        (lambda X, y: cm.Ridge(fit_intercept="no").fit(X, y), "fit_intercept"),
        (lambda X, y: cm.Ridge().fit(X, y[1:]), "y has shape"),
        (lambda X, y: cm.Ridge().fit(X, y, -np.arange(60)), r"sample_weight\[1\]"),
        (lambda X, y: cm.Ridge().fit(X, np.r_[y[1:], np.inf]), "y, row 59: found infinity"),
        (lambda X, y: cm.Ridge().fit(pl.DataFrame({"a": [None, 1.0]}), y[:2]), "column 'a', row 0"),
        (lambda X, y: cm.Ridge().fit(pd.DataFrame({"town": ["a", "b"]}), y[:2]), "column 'town'"),
        (lambda X, y: cm.Lasso().fit(np.full((3, 99), np.nan), y[:3]), "column 0, row 0"),
        (lambda X, y: cm.Ridge().fit(X, y).predict(X * np.nan), "column 0, row 0"),
    ],
)
def test_bad_input_is_named(fit, message, table):
    with pytest.raises(cm.InputError, match=message):
        fit(*table)


def test_names_settle_a_summarys_columns_and_the_penalty_factors(table):
    X, y = table
    frame = pd.DataFrame(X, columns=list("abcde"))
    scaler = cm.StandardScaler().partial_fit(frame[:30])
    assert_allclose(scaler.partial_fit(cm.summarize(frame[30:][list("edcba")])).mean_, X.mean(0))
    with pytest.raises(cm.InputError, match="4 features"):
        scaler.partial_fit(cm.summarize(X[:, :4]))
    for factors in ({"e": 0}, pd.Series([0, 1], index=["e", "a"])):
        assert cm.Lasso(1e6, penalty_factor=factors).fit(frame, y).coef_.nonzero()[0].tolist() == [
            4
        ]


def test_assigned_attributes_take_effect(table):
    X = table[0]
    model, scaler, pca = cm.LinearRegression(), cm.StandardScaler().fit(X), cm.PCA(2).fit(X)
    model.coef_, model.intercept_ = [1, 0, 0, 0, 0], 2.0
    assert_allclose(model.predict(X), X[:, 0] + 2)
    scaler.mean_ = np.zeros(5)
    assert_allclose(scaler.transform(X), X / X.std(axis=0))
    scores, pca.components_ = pca.transform(X), -pca.components_
    assert_allclose(pca.transform(X), -scores)


def test_scorer_without_weights_is_used_with_a_notice(table):
    options, weights = {"alphas": [1, 1e3], "scoring": "neg_max_error", "cv": 3}, np.arange(1, 61)
    with pytest.warns(cm.Notice, match="no sample_weight"):
        ours = cm.RidgeCV(**options).fit(*table, weights)
    with pytest.warns(UserWarning, match="sample_weight"):
        assert_allclose(
            ours.best_score_, linear_model.RidgeCV(**options).fit(*table, weights).best_score_
        )


def test_path_of_several_targets_is_refused(table):
    with pytest.raises(cm.InputError, match="multi-task"):
        cm.lasso_path(table[0], np.c_[table[1], table[1]])


@pytest.mark.parametrize("solver", ["batch", "mini-batch", "stochastic"])
def test_unscaled_descent_that_neglects_a_column_says_so(solver, rng):
    X = np.c_[rng.normal(5e7, 2e7, 200), rng.uniform(0, 0.1, 200)]
    with pytest.warns(sklearn.exceptions.ConvergenceWarning, match="standardize=True"):
        cm.GradientDescentRegressor(solver, standardize=False).fit(X, X @ [1e-7, 100])


@pytest.mark.parametrize("n_targets", [1, 3])
def test_coordinates_may_repeat_in_what_is_predicted_or_transformed(n_targets, rng):
    places = rng.integers(0, 40, 600), rng.integers(0, 9, 600)
    X = sparse.coo_matrix((rng.standard_normal(600), places))
    dense, y = X.toarray(), rng.standard_normal((40, n_targets))
    predict = cm.Ridge().fit(dense, y).predict
    transform = cm.PCA(n_targets).fit(dense).transform
    scale = cm.StandardScaler(with_mean=False).fit(dense).transform
    assert_allclose(predict(X), predict(dense), atol=1e-13)
    assert_allclose(transform(X), transform(dense), atol=1e-13)
    assert_allclose(scale(X).toarray(), scale(dense), atol=1e-13)
    X.data[5] = np.nan
    with pytest.raises(cm.InputError, match=f"column {places[1][5]}, row {places[0][5]}"):
        predict(X)
