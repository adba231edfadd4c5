import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import decomposition
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from comoment import PCA, InputError, KernelPCA, Notice, summarize

# The shape and the solver that lead to each route.
ROUTES = {
    "summary": ((300, 12), "auto"),
    "dual": ((30, 200), "auto"),
    "operator": ((400, 220), "arpack"),
    "operator, wide": ((200, 500), "arpack"),
}
routes = pytest.mark.parametrize("route", ROUTES)


def table(rng, shape):
    return rng.standard_normal(shape) * np.geomspace(3, 0.3, shape[1]) + rng.random(shape[1])


def centred_svd(X):
    X = np.asarray(X, dtype=np.float64)
    shifted = X - X[0]
    _, singular, axes = np.linalg.svd(shifted - shifted.mean(axis=0), full_matrices=False)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return singular**2 / (len(X) - 1), axes


def assert_same(first, second, tolerance=1e-8):
    assert_allclose(first.explained_variance_, second.explained_variance_, rtol=tolerance)
    assert_allclose(first.components_, second.components_, atol=100 * tolerance)
    assert_allclose(first.noise_variance_, second.noise_variance_, rtol=tolerance)


def assert_printed(values, published):
    printed, last_digit = published
    assert (np.abs(values - printed) <= 0.51 * last_digit).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        PCA(),
        PCA(standardize=True, whiten=True),
        KernelPCA(),
        KernelPCA(kernel="rbf", fit_inverse_transform=True),
        KernelPCA(kernel="rbf", n_landmarks=50),
    ],
    ids=repr,
)
def test_passes_check_estimator(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("ours", [PCA(), KernelPCA()], ids=repr)
def test_takes_every_parameter_of_its_namesake(ours):
    theirs = getattr(decomposition, type(ours).__name__)()
    assert theirs.get_params().items() <= ours.get_params().items()


def test_usarrests_reproduces_r(data, published):
    pca = PCA(standardize=True).fit(pd.read_csv(data / "usarrests.csv", index_col=0))
    assert_printed(np.sqrt(pca.explained_variance_), published("usarrests_pca", "sdev"))
    assert_printed(pca.explained_variance_ratio_, published("usarrests_pca", "variance_ratio"))
    rotation = published("usarrests_pca", "rotation")
    signs = np.sign((pca.components_ * rotation[0].reshape(4, 4)).sum(axis=1, keepdims=True))
    assert_printed((pca.components_ * signs).ravel(), rotation)


def test_iris_reproduces_r(data, published):
    pca = PCA(standardize=True).fit(pd.read_csv(data / "iris.csv").select_dtypes("number"))
    assert_printed(np.sqrt(pca.explained_variance_), published("iris_pca", "sdev"))


def test_nci60_reproduces_the_textbook(data, published):
    pca = PCA(5, standardize=True).fit(pd.read_csv(data / "nci60.csv").select_dtypes("number"))
    assert_printed(np.sqrt(pca.explained_variance_), published("nci60_pca", "sdev"))
    assert_printed(pca.explained_variance_ratio_, published("nci60_pca", "variance_ratio"))


def test_gasoline_reproduces_the_vignette(data, published):
    spectra = pd.read_csv(data / "gasoline_nir.csv").drop(columns="octane")[:50]
    share = PCA(1).fit(spectra).explained_variance_ratio_
    assert_printed(100 * share, published("gasoline_pca", "percent_variance"))


@routes
@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_every_route_equals_a_centred_svd(rng, route, offset, store):
    shape, solver = ROUTES[route]
    X = table(rng, shape) + offset
    pca, (variances, axes) = PCA(5, svd_solver=solver).fit(store(X)), centred_svd(X)
    assert route.startswith(pca.diagnostics_.route)
    assert_allclose(pca.explained_variance_, variances[:5], rtol=1e-11)
    assert_allclose(pca.explained_variance_ratio_, variances[:5] / variances.sum(), rtol=1e-11)
    assert_allclose(pca.noise_variance_, variances[5:].mean(), rtol=1e-11)
    assert_allclose(pca.components_, axes[:5], atol=1e-7)
    scores = pca.transform(store(X))
    assert_allclose(np.cov(scores.T), np.diag(variances[:5]), atol=1e-7)


@routes
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_variances_over_18_orders_equal_a_centred_svd(rng, route, store):
    (n, d), solver = ROUTES[route]
    deviations = np.geomspace(1, 1e-9, 7)
    X = (rng.standard_normal((n, 7)) * deviations) @ np.linalg.qr(rng.standard_normal((d, 7))).Q.T
    pca, (variances, axes) = PCA(7, whiten=True, svd_solver=solver).fit(store(X)), centred_svd(X)
    assert_allclose(pca.explained_variance_, variances[:7], rtol=1e-6)
    assert_allclose(pca.components_, axes[:7], atol=1e-6)
    assert_allclose(np.cov(pca.transform(X).T), np.eye(7), atol=1e-5)


@pytest.mark.parametrize("solver", ["auto", "arpack"])
@pytest.mark.parametrize("rotated", [False, True])
def test_variances_over_18_orders_equal_mpmath(rng, rotated, solver):
    turn = np.linalg.qr(rng.standard_normal((7, 7))).Q
    X = rng.standard_normal((40, 7)) @ (np.eye(7) + 0.3 * turn) * np.geomspace(1e-4, 1e5, 7)
    X = X @ turn if rotated else X
    with mpmath.workdps(60):
        rows = mpmath.matrix(X.tolist())
        rows -= mpmath.ones(40) * rows / 40
        exact = sorted(map(float, mpmath.eigsy(rows.T * rows / 39, eigvals_only=True)))[::-1]
    k = 7 if solver == "auto" else 6
    variances = PCA(k, svd_solver=solver).fit(X).explained_variance_
    assert_allclose(variances, exact[:k], rtol=1e-6 if rotated else 1e-11)


@pytest.mark.parametrize(("kind", "offset"), [(np.float64, 1e9), (np.float32, 1e4)])
def test_offset_leaves_the_variances_of_two_columns(rng, kind, offset):
    X = (rng.standard_normal((10_000, 2)) * [2, 1] + offset).astype(kind)
    pca = PCA().fit(X)
    assert_allclose(pca.explained_variance_, centred_svd(X)[0], rtol=1e-12)
    assert_allclose(pca.explained_variance_, [4, 1], rtol=0.05)
    assert pca.transform(X).dtype == kind


@pytest.mark.parametrize("batch", [None, 1, 7])
def test_whitened_small_directions_have_unit_deviation(rng, batch):
    X = rng.standard_normal((200, 3)) * [1, 1e-3, 1e-9] @ np.linalg.qr(rng.random((3, 3))).Q
    pca = PCA(whiten=True)
    for start in range(0, 200, batch or 200):
        (pca.partial_fit if batch else pca.fit)(X[start : start + (batch or 200)])
    assert_allclose(pca.transform(X).std(axis=0, ddof=1), 1, rtol=1e-6)


def test_summary_says_when_it_cannot_resolve_a_small_direction(rng):
    X = rng.standard_normal((200, 3)) * [1, 1e-3, 1e-9] @ np.linalg.qr(rng.random((3, 3))).Q
    with pytest.warns(Notice, match="Fit the rows"):
        PCA().fit(summarize(X))
    assert_allclose(PCA(1).fit(summarize(X, X[:, 0])).components_, PCA(1).fit(X).components_)


@pytest.mark.parametrize("solver", ["auto", "randomized"])
def test_wide_fit_repeats_exactly(rng, solver):
    X = rng.standard_normal((100, 2000))
    first, second = (PCA(5, svd_solver=solver).fit(X).components_ for _ in range(2))
    assert_array_equal(first, second)
    assert_allclose(first, centred_svd(X)[1][:5], atol=1e-7)


@routes
@given(seed=st.integers(0, 99), power=st.integers(-100, 100))
def test_row_order_and_units_change_nothing(route, seed, power):
    rng, (shape, solver) = np.random.default_rng(seed), ROUTES[route]
    X = table(rng, shape)
    pca = PCA(2, svd_solver=solver).fit(X)
    other = PCA(2, svd_solver=solver).fit(rng.permutation(X) * 10.0**power)
    assert_allclose(other.components_, pca.components_, atol=1e-6)
    assert_allclose(other.explained_variance_, pca.explained_variance_ * 100.0**power, rtol=1e-10)


@routes
def test_standardizing_equals_scaling_first(rng, route):
    shape, solver = ROUTES[route]
    X = table(rng, shape)
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    mixed = np.c_[X * 10.0 ** rng.integers(-9, 9, shape[1]), np.full(len(X), 0.1)]
    pca, (variances, axes) = PCA(3, standardize=True, svd_solver=solver).fit(mixed), centred_svd(Z)
    assert_allclose(pca.explained_variance_ratio_, variances[:3] / shape[1])
    assert_allclose(pca.transform(mixed), Z @ axes[:3].T, atol=1e-6)


@routes
@pytest.mark.parametrize("standardize", [False, True])
def test_weights_count_rows(rng, route, standardize):
    shape, solver = ROUTES[route]
    X, weights = table(rng, shape), rng.integers(0, 3, shape[0])
    X[weights == 0] = 1e12
    weighted = PCA(3, standardize=standardize, svd_solver=solver).fit(X, sample_weight=weights)
    assert_same(weighted, PCA(3, standardize=standardize).fit(np.repeat(X, weights, axis=0)))


@given(
    shape=st.sampled_from([(40, 5), (30, 90), (120, 70)]),
    cuts=st.sets(st.integers(1, 29), max_size=4),
    standardize=st.booleans(),
    store=st.sampled_from([np.array, sparse.csr_array]),
)
def test_batching_changes_nothing(shape, cuts, standardize, store):
    rng = np.random.default_rng(0)
    X, weights = table(rng, shape) + 1e6, rng.integers(1, 4, shape[0])
    pca = PCA(3, standardize=standardize)
    for rows in np.split(rng.permutation(shape[0]), sorted(cuts | {2, shape[0] - 3})):
        pca.partial_fit(store(X[rows]), sample_weight=weights[rows])
    assert_same(pca, PCA(3, standardize=standardize).fit(X, sample_weight=weights))


@pytest.mark.parametrize("width", [5, 100])
def test_first_batch_may_have_fewer_rows_than_components(rng, width):
    X = table(rng, (2, width))
    pca = PCA(3, whiten=True).partial_fit(X)
    assert_allclose(pca.explained_variance_, [X.var(axis=0, ddof=1).sum(), 0, 0])
    assert_allclose(pca.inverse_transform(pca.transform(X)), X)


def test_partial_fit_continues_a_fit_and_matches_columns_by_name(rng):
    frame = pd.DataFrame(table(rng, (50, 4)), columns=list("abcd"))
    pca = pickle.loads(pickle.dumps(PCA(2).fit(frame[:20])))
    pca.partial_fit(frame[20:30][list("dcba")]).partial_fit(summarize(frame[30:]))
    assert_same(pca, PCA(2).fit(frame))
    assert_allclose(pca.transform(frame[list("badc")]), pca.transform(frame))


def test_bad_batch_leaves_the_fit_as_it_was(rng):
    X = table(rng, (20, 3))
    pca = PCA(2).partial_fit(X[:1])
    with pytest.raises(NotFittedError, match="all equal"):
        pca.transform(X)
    for start, stop in (1, 9), (9, 20):
        with pytest.raises(InputError, match="NaN"):
            pca.partial_fit(np.full((2, 3), np.nan))
        pca.partial_fit(X[start:stop])
    assert_same(pca, PCA(2).fit(X))


def test_partial_fit_refuses_to_forget_a_wide_fit(rng):
    X = table(rng, (10, 100))
    with pytest.raises(InputError, match="first batch to partial_fit"):
        PCA(2).fit(X).partial_fit(X)


@routes
def test_components_beyond_the_rank_have_no_variance(rng, route):
    (n, d), solver = ROUTES[route]
    X = rng.standard_normal((n, 2)) @ rng.standard_normal((2, d))
    pca = PCA(4, whiten=True, svd_solver=solver).fit(X)
    assert_array_equal(pca.explained_variance_[2:], 0)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(4), atol=1e-12)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-11)


def test_balanced_one_hot_columns_give_every_copy_of_a_variance():
    sizes = np.r_[[40] * 7, [20] * 593]
    X = sparse.eye_array(600, format="csr")[np.repeat(np.arange(600), sizes)]
    found = PCA(8, svd_solver="arpack").fit(X).explained_variance_
    assert_allclose(found, PCA(8, svd_solver="full").fit(X).explained_variance_)
    assert_allclose(found[:6], 40 / (sizes.sum() - 1))


def test_table_too_large_for_a_square_matrix_gives_its_leading_share(rng):
    spreads = 1 / np.arange(1, 9001)
    X = sparse.random_array((10_000, 9000), density=2e-3, format="csr", rng=rng) * spreads
    pca = PCA(0.97).fit(X)
    assert pca.diagnostics_.route == "operator"
    assert pca.diagnostics_.residual < 1e-8
    assert pca.explained_variance_ratio_[:-1].sum() < 0.97 <= pca.explained_variance_ratio_.sum()
    assert_allclose(pca.transform(X).var(axis=0, ddof=1), pca.explained_variance_)
    assert_allclose(pca.q_residuals(X).mean(), pca.reconstruction_error()[pca.n_components_])
    with pytest.raises(InputError, match="too large to decompose whole"):
        PCA().fit(X)


@pytest.mark.parametrize("shape", [(403, 301), (301, 703), (1901, 261)])
def test_iterations_on_weighted_tables_equal_a_centred_svd_in_any_layout(rng, shape):
    X = rng.standard_normal(shape) * (rng.random(shape) < 0.2) / np.arange(1, shape[1] + 1) ** 0.5
    X[:, 5] += 1e6
    weights = rng.choice(3, len(X), p=[0.1, 0.7, 0.2])
    variances, axes = centred_svd(np.repeat(X, weights, axis=0))
    for store in (np.ascontiguousarray, np.asfortranarray, sparse.csr_array):
        pca = PCA(4, svd_solver="arpack").fit(store(X), sample_weight=weights)
        assert pca.diagnostics_.method == "block Krylov"
        assert_allclose(pca.explained_variance_, variances[:4], rtol=1e-10)
        assert_allclose(pca.components_, axes[:4], atol=1e-8)
        left_out = variances[4:].sum() * (1 - 1 / weights.sum())
        assert_allclose(pca.reconstruction_error()[4], left_out)


def test_iterating_on_the_comoments_separates_close_variances(rng):
    X = rng.standard_normal((8000, 800)) + rng.standard_normal((8000, 1))
    pca = PCA(3).partial_fit(X)
    assert pca.diagnostics_.method == "block Krylov on the co-moments"
    axes = np.linalg.eigh(np.cov(X.T))[1][:, :-4:-1].T
    axes *= np.sign(np.vecdot(axes, pca.components_))[:, None]
    assert_allclose(pca.components_, axes, rtol=0, atol=1e-11)


def test_batches_of_many_columns_are_iterated_on_and_equal_one_fit(rng):
    X = rng.standard_normal((900, 600)) / np.arange(1, 601)
    pca = PCA(2)
    for batch in np.split(X, [550, 700]):
        assert pca.partial_fit(batch).diagnostics_.method.startswith("block Krylov on")
    assert_same(pca, PCA(2, svd_solver="full").fit(X), 1e-10)


@pytest.mark.parametrize("width", [6, 40])
def test_likelihood_of_standardised_columns_equals_the_gaussian_density(rng, width):
    X = table(rng, (300, width)) + 1e4
    pca = PCA(3, standardize=True).fit(X)
    density = stats.multivariate_normal(pca.mean_, pca.get_covariance())
    assert_allclose(pca.score_samples(X), density.logpdf(X), rtol=1e-10)


def test_iteration_that_is_slow_gives_way_to_the_full_decomposition(rng, monkeypatch):
    X = sparse.random_array((3000, 1200), density=0.002, format="csr", rng=rng)
    iterated = PCA(2).fit(X)
    monkeypatch.setattr("comoment.solvers.pca.routes.leading_directions", lambda *_: None)
    whole = PCA(2).fit(X)
    assert (iterated.diagnostics_.route, whole.diagnostics_.route) == ("operator", "summary")
    assert_same(iterated, whole)


@pytest.mark.parametrize("wanted", [None, 0, 3, 0.9, "mle"])
def test_attributes_and_likelihood_equal_scikit_learn(rng, wanted):
    X = table(rng, (200, 8))
    ours, theirs = PCA(wanted).fit(X), decomposition.PCA(wanted, svd_solver="full").fit(X)
    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    for method in ("transform", "score_samples", "score"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-10)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-9)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize(
    ("options", "X", "cause"),
    [
        ({"n_components": 4}, np.eye(5, 3), "cannot keep 4 components.*at most 3"),
        ({"n_components": 9}, np.eye(5, 100), "cannot keep 9 components.*at most 5"),
        ({"n_components": 1.5}, np.eye(3), "n_components must be a count"),
        ({"n_components": "scree"}, np.eye(3), "'elbow'"),
        ({"n_components": "mle"}, np.eye(3, 5), "as many rows as columns"),
        ({"svd_solver": "fast"}, np.eye(3), "svd_solver must be one of"),
        ({}, np.ones((1, 3)), "at least 2 rows"),
        ({}, np.ones((1, 300)), "at least 2 rows"),
        ({}, np.full((7, 3), 0.1), "every column is constant"),
        ({}, np.full((7, 300), 0.1), "every column is constant"),
        ({}, np.diag([1, np.nan, 1]), "column 1, row 1: found NaN"),
        ({}, np.eye(3, 300) * [[1], [1], [np.nan]], "row 2: found NaN"),
    ],
)
def test_bad_input_names_its_cause(options, X, cause):
    with pytest.raises(InputError, match=cause):
        PCA(**options).fit(X)


@pytest.mark.parametrize("least", [0.1, 1e-5])
def test_every_float32_score_keeps_five_digits(least, rng):
    turn = np.linalg.qr(rng.standard_normal((8, 8))).Q
    X = (rng.standard_normal((9000, 8)) * np.geomspace(1, least, 8) @ turn).astype(np.float32)
    model = PCA().fit(X)
    exact = (X - model.mean_) @ model.components_.T
    assert (np.abs(model.transform(X) - exact).max(axis=0) < 1e-5 * exact.std(axis=0)).all()


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["auto", "arpack"])
@pytest.mark.parametrize("least", [1e-8, 3e-10])
@pytest.mark.parametrize("shape", [(900, 300), (300, 700), (700, 640)])
def test_few_unequal_variances_of_a_large_table_keep_their_digits(rng, shape, least, solver, store):
    size = min(shape) - 1
    variances = np.r_[np.geomspace(1, least, 9), least * np.geomspace(0.95, 0.01, size - 9)]
    scores = rng.standard_normal((shape[0], size))
    scores = np.linalg.qr(scores - scores.mean(axis=0)).Q * np.sqrt(variances * (shape[0] - 1))
    axes = np.linalg.qr(rng.standard_normal((shape[1], size))).Q.T
    X = scores @ axes + 0.01
    pca = PCA(9, svd_solver=solver, whiten=True).fit(store(X))
    assert pca.diagnostics_.route == "operator"
    assert_allclose(pca.explained_variance_, variances[:9], rtol=1e-10)
    signs = np.sign(np.vecdot(pca.components_, axes[:9]))[:, None]
    assert_allclose(pca.components_ * signs, axes[:9], rtol=0, atol=2e-9)
    assert_allclose(np.cov(pca.transform(X).T), np.eye(9), atol=1e-9)
    assert_allclose(pca.noise_variance_, variances[9:].sum() / (min(shape) - 9), rtol=1e-6)


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray])
def test_iterating_on_float32_keeps_the_digits_of_float64(rng, store):
    X = store(table(rng, (700, 500)).astype(np.float32))
    pca, (variances, axes) = PCA(5, svd_solver="arpack").fit(X), centred_svd(X)
    assert_allclose(pca.explained_variance_, variances[:5], rtol=1e-11)
    assert_allclose(pca.components_, axes[:5], atol=1e-7)


def test_no_components_of_a_float32_table_give_no_scores(rng):
    assert PCA(0).fit_transform(table(rng, (9, 3)).astype(np.float32)).shape == (9, 0)


def under_one_direction(rng, shape, k):
    """All the columns move together, and the first k + 1 variances end under 1e-6 of that one."""
    (n, d), size = shape, min(shape) - 1
    least = 30e-6 / size if size > 30 else 8e-7
    variances = np.r_[1, np.geomspace(100 * least, least, k), np.geomspace(0.5, 0.01, size - k - 1)]
    variances[k + 1 :] *= least
    scores, axes = rng.standard_normal((n, size)), rng.standard_normal((d, size))
    scores[:, 0], axes[:, 0] = (-1.0) ** np.arange(n), 1
    scores, axes = np.linalg.qr(scores - scores.mean(axis=0)).Q, np.linalg.qr(axes).Q.T
    return (scores * np.sqrt(variances * (n - 1))) @ axes, variances, axes


@pytest.mark.parametrize(
    ("shape", "k"),
    [((500, 16), 6), ((900, 60), 20), ((900, 90), 8), ((70, 400), 9), ((1500, 700), 4)],
)
def test_dominant_direction_hides_nothing_from_one_pass(rng, monkeypatch, shape, k):
    X, variances, axes = under_one_direction(rng, shape, k)
    for module, name in ("pca.routes", "leading_directions"), ("spectrum", "ProductsAlong"):
        monkeypatch.setattr(f"comoment.solvers.{module}.{name}", None)
    # The planner would iterate on the largest table itself, and form no matrix to test.
    monkeypatch.setattr("comoment.selection.components.table_effort", lambda *_: None)
    pca = PCA(k, whiten=True).fit(X)
    assert "second pass" not in pca.diagnostics_.method
    assert_allclose(pca.explained_variance_, variances[:k], rtol=1e-10)
    signs = np.sign(np.vecdot(pca.components_, axes[:k]))[:, None]
    assert_allclose(pca.components_ * signs, axes[:k], rtol=0, atol=2e-10)
    assert_allclose(np.cov(pca.transform(X).T), np.eye(k), atol=1e-9)
    assert_allclose(pca.noise_variance_, variances[k:].sum() / (min(shape) - k), rtol=1e-8)


def test_batch_that_needs_a_second_pass_keeps_the_digits_of_a_dominated_fit(rng):
    X, _, axes = under_one_direction(rng, (900, 200), 8)
    later = 30 * rng.standard_normal((900, 1)) * axes[0]
    pca = PCA(8).fit(X).partial_fit(later)
    assert "second pass" in pca.diagnostics_.method
    assert_allclose(pca.explained_variance_, centred_svd(np.vstack([X, later]))[0][:8], rtol=1e-10)


def test_small_variances_beside_vast_ones_keep_their_sum(rng):
    X = rng.standard_normal((600, 200))
    X -= X.mean(axis=0)
    vast = np.linalg.qr(X[:, :3]).Q
    left_over = np.square(X - vast @ (vast.T @ X)).sum() / 600
    X[:, :3] *= [1e8, 1e7, 1e6]
    assert PCA(2).fit(X).reconstruction_error()[3] == pytest.approx(left_over, rel=1e-9)


def test_rank_never_counts_rounding(rng):
    X = rng.standard_normal((600, 100)) @ rng.standard_normal((100, 200))
    assert PCA(2).fit(X).diagnostics_.rank is None
    assert PCA().fit(X).diagnostics_.rank == 100
    assert PCA(2).fit(X[:, :60]).diagnostics_.rank == 60


@pytest.mark.parametrize("shape", [(900, 260), (1300, 900)])
@pytest.mark.parametrize(("fall", "error"), [(0.3, 1e-5), (0.7, 0.02), (0.98, 0.02)])
def test_q_limit_after_iteration_is_near_that_of_the_whole_spectrum(shape, fall, error, rng):
    turn = np.linalg.qr(rng.standard_normal((shape[1], shape[1]))).Q
    spreads = np.maximum(fall ** np.arange(shape[1]), 1e-5) * np.r_[3, np.ones(shape[1] - 1)]
    X = rng.standard_normal(shape) * spreads @ turn
    found, whole = PCA(1).fit(X), PCA(1, svd_solver="full").fit(X)
    assert "Krylov" in found.diagnostics_.method
    assert found.control_limits().q == pytest.approx(whole.control_limits().q, rel=error)


@pytest.mark.parametrize("vast", [1e4, 1e6])
def test_noise_variance_beside_a_vast_direction_keeps_its_digits(vast, rng):
    X = rng.standard_normal((1300, 520)) / np.arange(1, 521)
    X += vast * np.outer(rng.standard_normal(1300), rng.standard_normal(520) / 23)
    pca = PCA(5, svd_solver="arpack").fit(X)
    assert pca.noise_variance_ == pytest.approx(centred_svd(X)[0][5:].mean(), rel=1e-9)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("least", [0.02, 1e-3, 2e-6, 1e-10])
@pytest.mark.usefixtures("small_tables_stay_sparse")
def test_a_wide_tables_axes_are_orthonormal_whatever_their_variances(least, store, rng):
    scores = rng.standard_normal((30, 29))
    scores = np.linalg.qr(scores - scores.mean(axis=0)).Q * np.geomspace(1, least, 29) ** 0.5
    axes = PCA(29).fit(store(scores @ np.linalg.qr(rng.standard_normal((200, 29))).Q.T)).components_
    assert_allclose(axes @ axes.T, np.eye(29), rtol=0, atol=3e-14)


def test_no_components_of_one_strided_column_give_no_scores(rng):
    X = rng.standard_normal((70_001, 2))[:, :1]
    assert PCA(0).fit(X).transform(X).shape == (70_001, 0)
