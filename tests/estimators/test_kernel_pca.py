import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import decomposition
from sklearn.exceptions import NotFittedError

from comoment import PCA, InputError, KernelPCA, Notice

GAMMA = 0.05
FORMULAS = {
    "linear": lambda X, Y: X @ Y.T,
    "rbf": lambda X, Y: np.exp(-GAMMA * cdist(X, Y, "sqeuclidean")),
    "poly": lambda X, Y: (GAMMA * X @ Y.T + 1) ** 3,
    "sigmoid": lambda X, Y: np.tanh(GAMMA * X @ Y.T + 1),
    "cosine": lambda X, Y: 1 - cdist(X, Y, "cosine"),
}


def naive(formula, X, new, k):
    """Eigenvalues, and the scores of new rows, straight from the definition."""
    K, centring = formula(X, X), np.eye(len(X)) - 1 / len(X)
    values, vectors = np.linalg.eigh(centring @ K @ centring)
    values, vectors = values[::-1][:k], vectors[:, ::-1][:, :k]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(k)])
    return values, (formula(new, X) - K.mean(axis=0)) @ centring @ vectors / np.sqrt(values)


def rows(rng, count, width=5):
    return rng.standard_normal((count, width)) * np.linspace(2, 0.5, width)


@pytest.mark.parametrize("n_rows", [20, 80, 600])
@pytest.mark.parametrize("kernel", FORMULAS)
def test_fit_and_new_rows_equal_the_definition(rng, kernel, n_rows):
    X, new = rows(rng, n_rows), rows(rng, 9)
    values, scores = naive(FORMULAS[kernel], X, new, 3)
    model = KernelPCA(3, kernel=kernel, gamma=GAMMA)
    assert_allclose(model.fit_transform(X), model.transform(X), atol=1e-8)
    assert_allclose(model.eigenvalues_, values, rtol=1e-11)
    assert_allclose(model.transform(new), scores, atol=1e-8)
    given = KernelPCA(3, kernel="precomputed").fit(FORMULAS[kernel](X, X))
    assert_allclose(given.transform(FORMULAS[kernel](new, X)), scores, atol=1e-8)


@pytest.mark.parametrize("width", [6, 2100])
@pytest.mark.parametrize("kernel", FORMULAS)
def test_storage_changes_nothing(rng, kernel, width):
    X = rows(rng, 40, width) * (rng.random((40, width)) < 6 / width)
    X[:, 0] = rng.random(40)
    stored = sparse.csr_array(X)
    expected = naive(FORMULAS[kernel], X, X, 2)[1]
    for fitted, new in (stored, stored), (stored, X), (X, stored):
        model = KernelPCA(2, kernel=kernel, gamma=GAMMA).fit(fitted)
        assert_allclose(model.transform(new), expected, atol=1e-9)


@pytest.mark.parametrize(("density", "offset"), [(0.01, 0), (0.01, 1e7), (0.3, 0)])
@pytest.mark.parametrize("shape", [(600, 500), (50, 2500)])
def test_sparse_rbf_equals_the_definition_however_it_is_multiplied(rng, shape, density, offset):
    X = rows(rng, *shape) * (rng.random(shape) < density) * (density * shape[1]) ** -0.5
    X[:, 0] = rng.standard_normal(len(X)) + offset
    values, scores = naive(FORMULAS["rbf"], X, X[:9], 3)
    model = KernelPCA(3, kernel="rbf", gamma=GAMMA).fit(sparse.csr_array(X))
    assert_allclose(model.eigenvalues_, values, rtol=1e-10)
    for new in X[:9], sparse.csr_array(X[:9]):
        assert_allclose(model.transform(new), scores, atol=1e-8)


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32])
@pytest.mark.parametrize("offsets", [[0, 0], [1e3, 1e3], [0, 100]])
def test_rbf_of_a_few_long_rows_equals_the_definition(rng, offsets, store):
    X = store(rows(rng, 30, 3000) / 30 + np.repeat(offsets, [10, 20])[:, None])
    exact = X.astype(np.float64)
    values, scores = naive(FORMULAS["rbf"], exact, exact, 3)
    model = KernelPCA(3, kernel="rbf", gamma=GAMMA).fit(X)
    assert_allclose(model.eigenvalues_, values, rtol=1e-11)
    assert_allclose(model.transform(exact), scores, atol=1e-9)


def laplacian(x, y, rate):
    return np.exp(-rate * np.abs(x - y).sum())


@pytest.mark.parametrize("n_landmarks", [None, 30])
def test_callable_kernel_takes_pairs_of_rows_and_its_parameters(rng, n_landmarks):
    X = rows(rng, 30)
    model = KernelPCA(2, kernel=laplacian, kernel_params={"rate": 0.1}, n_landmarks=n_landmarks)
    expected = naive(lambda X, Y: np.exp(-0.1 * cdist(X, Y, "cityblock")), X, X, 2)[1]
    assert_allclose(pickle.loads(pickle.dumps(model.fit(X))).transform(X), expected, atol=1e-9)


@given(
    seed=st.integers(0, 99), kernel=st.sampled_from(["linear", "rbf"]), n=st.sampled_from([30, 300])
)
def test_offset_and_row_order_change_nothing(seed, kernel, n):
    rng = np.random.default_rng(seed)
    far = rows(rng, n) + 1e9
    near = KernelPCA(3, kernel=kernel).fit(far - 1e9).transform(far - 1e9)
    assert_allclose(
        KernelPCA(3, kernel=kernel).fit(rng.permutation(far)).transform(far), near, atol=1e-7
    )


def test_rbf_resolves_clusters_that_lie_far_apart(rng):
    X = rows(rng, 90) + np.repeat([[0], [1e8], [-3e7]], [20, 30, 40], axis=0)
    model, (values, scores) = (
        KernelPCA(4, kernel="rbf", gamma=GAMMA),
        naive(FORMULAS["rbf"], X, X, 4),
    )
    assert_allclose(model.fit(X).eigenvalues_, values, rtol=1e-7)
    assert_allclose(model.transform(X), scores, atol=1e-6)


@pytest.mark.parametrize("n_rows", [100, 500])
def test_kernel_that_is_the_identity_gives_equal_eigenvalues(rng, n_rows):
    model = KernelPCA(10, kernel="rbf", gamma=1e9).fit(rows(rng, n_rows))
    assert_allclose(model.eigenvalues_, np.ones(10))
    assert_allclose(model.eigenvectors_.T @ model.eigenvectors_, np.eye(10), atol=1e-12)


@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_linear_kernel_is_pca_and_inverts_points_near_100(rng, n_landmarks):
    X = rows(rng, 300) + 100
    model = KernelPCA(fit_inverse_transform=True, n_landmarks=n_landmarks).fit(X)
    pca = PCA().fit(X)
    assert_allclose(model.explained_variance_ratio_, pca.explained_variance_ratio_)
    assert_allclose(np.abs(model.transform(X)), np.abs(pca.transform(X)), atol=1e-9)
    assert_allclose(model.inverse_transform(model.transform(X)), X)


def test_preimages_equal_scikit_learn_on_centred_rows_and_follow_an_offset(rng):
    X = rows(rng, 60)
    X -= X.mean(axis=0)
    options = {"kernel": "rbf", "gamma": GAMMA, "alpha": 0.01, "fit_inverse_transform": True}
    ours, theirs = (
        KernelPCA(5, **options).fit(X + 100),
        decomposition.KernelPCA(5, **options).fit(X),
    )
    scores = theirs.transform(X)
    assert_allclose(ours.eigenvectors_, theirs.eigenvectors_, atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores) + 100)
    with pytest.raises(NotFittedError, match="fit_inverse_transform=True"):
        KernelPCA(5).fit(X).inverse_transform(scores)


def test_sigmoid_kernel_keeps_its_positive_part_with_a_notice(rng):
    X = rng.standard_normal((8, 3))
    centring = np.eye(8) - 1 / 8
    values = np.linalg.eigvalsh(centring @ np.tanh(X @ X.T / 3 + 1) @ centring)[::-1][:7]
    with pytest.warns(Notice, match="positive part"):
        model = KernelPCA(7, kernel="sigmoid").fit(X)
    assert_allclose(model.eigenvalues_, values.clip(0), atol=1e-12)
    assert np.isfinite(model.transform(X)).all()


@pytest.mark.parametrize("n_rows", [20, 400])
def test_components_beyond_the_rank_score_zero_or_are_removed(rng, n_rows):
    X = rows(rng, n_rows, 2)
    assert_array_equal(KernelPCA(4).fit(X).transform(X)[:, 2:], 0)
    assert KernelPCA(4, remove_zero_eig=True).fit_transform(X).shape == (n_rows, 2)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "cosine"])
def test_landmarks_that_are_every_row_give_the_exact_answer(rng, kernel):
    X = rows(rng, 70)
    exact, other = (KernelPCA(3, kernel=kernel, n_landmarks=m).fit(X) for m in (None, 500))
    assert_allclose(other.explained_variance_ratio_, exact.explained_variance_ratio_)
    assert_allclose(other.transform(X), exact.transform(X), atol=1e-7)


def test_few_landmarks_come_close_and_do_not_overstate_shares(rng):
    X = rows(rng, 2000)
    exact, other = (KernelPCA(3, kernel="rbf", n_landmarks=m).fit(X) for m in (None, 200))
    assert (other.explained_variance_ratio_ <= exact.explained_variance_ratio_).all()
    assert_allclose(other.explained_variance_ratio_, exact.explained_variance_ratio_, rtol=0.01)


def test_million_rows_are_refused_at_once_and_stream_through_landmarks(rng):
    X = rows(rng, 1_000_000, 3)
    with pytest.raises(InputError, match=r"1,000,000 rows needs .* n_landmarks"):
        KernelPCA(2, kernel="rbf").fit(X)
    tracemalloc.start()
    model = KernelPCA(2, kernel="rbf", n_landmarks=60).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert_allclose(model.transform(X[:200_000]).var(axis=0), model.explained_variance_, rtol=0.01)


@pytest.mark.parametrize(
    ("n_rows", "options"),
    [(45_000, {}), (15_000, {"n_components": None}), (23_000, {"fit_inverse_transform": True})],
)
def test_memory_limit_is_the_same_on_every_machine(rng, n_rows, options):
    with pytest.raises(InputError, match=r"needs 8\.\d GB of memory, and the limit is 8 GB"):
        KernelPCA(**{"n_components": 2, "kernel": "rbf"} | options).fit(rows(rng, n_rows))


@pytest.mark.parametrize("offset", [0, 2, 3, 1e3])
def test_rbf_keeps_its_digits_whether_or_not_the_mean_is_left_in(rng, offset):
    X = rows(rng, 60) + offset
    model, (values, scores) = (
        KernelPCA(3, kernel="rbf", gamma=GAMMA),
        naive(FORMULAS["rbf"], X, X, 3),
    )
    assert_allclose(model.fit(X).eigenvalues_, values, rtol=1e-13)
    assert_allclose(model.transform(X), scores, atol=1e-12)


def test_fit_keeps_its_own_copy_of_the_rows(rng):
    X = rows(rng, 20)
    model, before = KernelPCA(2, kernel="rbf").fit(X), X.copy()
    scores = model.transform(X)
    X[:] = 0
    assert_array_equal(model.transform(before), scores)


@pytest.mark.parametrize(
    ("options", "X", "cause"),
    [
        ({}, np.ones((1, 3)), "at least 2 rows"),
        *(({"kernel": name}, np.full((7, 3), 0.1), "no variance") for name in FORMULAS),
        *(({"kernel": k, "n_landmarks": 5}, np.full((7, 3), 0.1), "no variance") for k in FORMULAS),
        ({"n_components": 2, "kernel": "poly"}, np.full((700, 3), 0.1), "no variance"),
        ({}, np.diag([1, np.nan, 1]), "column 1, row 1: found NaN"),
        ({"kernel": "poly", "degree": 0.5, "coef0": -9}, np.eye(3), "not finite"),
        ({"kernel": "poly"}, np.eye(3) * 1e200, "not finite"),
        ({"kernel": "gauss"}, np.eye(3), "kernel must be one of"),
        ({"gamma": -1}, np.eye(3), "gamma must be"),
        ({"kernel": "precomputed"}, np.eye(3, 4), "must be square"),
        ({"kernel": "precomputed"}, np.tri(3), "must be symmetric"),
        ({"kernel": "precomputed", "n_landmarks": 2}, np.eye(3), "need rows"),
        ({"n_components": 3, "n_landmarks": 2}, np.eye(5), "landmarks must be from 3"),
    ],
)
def test_bad_input_names_its_cause(options, X, cause):
    with pytest.raises(InputError, match=cause):
        KernelPCA(**options).fit(X)


@pytest.mark.parametrize("order", "CF")
def test_tight_clusters_far_apart_keep_their_own_distances(order, rng):
    X = np.repeat(1e7 * rng.standard_normal((4, 90)), 60, axis=0) + rng.standard_normal((240, 90))
    K = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 90)
    centred = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean()
    model = KernelPCA(6, kernel="rbf").fit(np.asarray(X, order=order))
    scores = model.transform(np.asarray(X, order=order))
    exact = np.linalg.eigvalsh(centred)[:-7:-1]
    np.testing.assert_allclose(np.square(scores).sum(axis=0), exact, rtol=1e-8)
