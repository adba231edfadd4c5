"""Every test runs on each library."""

import pickle
import threading

import array_api_strict as strict
import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import KFold

import comoment
from comoment import InputError
from comoment.runtime import long_sums
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import on_device


@pytest.fixture(params=["strict", "torch:cpu", "torch:cuda", "cupy:cuda"])
def device(request, usable, monkeypatch):
    # So that PyTorch's side of the code is tested without a GPU.
    monkeypatch.setattr("comoment.runtime.devices.is_host_tensor", lambda values: False)
    if request.param == "strict":  # NumPy cannot read an array on this device.
        return on_device(strict.zeros(1, device=strict.Device("device1")))
    return usable(request.param)


@pytest.fixture
def put(device):
    return lambda values: device.beside(values).native


@pytest.fixture
def get(device):
    def fetched(values):
        assert type(values) is type(device.native)
        assert on_device(values).device == device.device
        return on_device(values).fetch()

    return fetched


@pytest.fixture
def fetched_shapes(monkeypatch):
    """The shape of everything that leaves a device."""
    shapes, fetch = [], DeviceArray.fetch
    monkeypatch.setattr(DeviceArray, "fetch", lambda self: shapes.append(self.shape) or fetch(self))
    return shapes


@pytest.mark.parametrize("weighted", [False, True])
def test_fit_equals_numpy_and_no_row_leaves(
    put, model, table, assert_close, fetched_shapes, weighted, rng
):
    (estimator, attributes), (X, y) = model, table
    weights = rng.integers(0, 3, len(X)) if weighted else None
    found = clone(estimator).fit(put(X), put(y), sample_weight=weights)
    assert_close(found, clone(estimator).fit(X, y, sample_weight=weights), attributes)
    assert fetched_shapes
    assert max(shape[0] for shape in fetched_shapes if shape) <= 100


def test_results_stay_on_the_device(put, get, table, assert_close):
    X, y = table
    ridge, pca, scaler = comoment.Ridge().fit(X, y), comoment.PCA(3), comoment.StandardScaler()
    methods = ridge.predict, pca.fit(X).transform, pca.hotelling_t2, pca.q_residuals
    methods += scaler.fit(X).transform, scaler.inverse_transform
    for method in (*methods, comoment.Covariance().fit(X).mahalanobis):
        assert_close(get(method(put(X))), method(X))
    assert_close(get(pca.inverse_transform(put(X[:, :3]))), pca.inverse_transform(X[:, :3]))
    assert ridge.score(put(X), put(y)) == pytest.approx(ridge.score(X, y), abs=1e-12)
    assert get(pca.transform(put(X.astype(np.float32)))).dtype == np.float32


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint8, bool])
def test_narrow_types_are_summed_in_double_precision(put, get, rng, assert_close, dtype):
    X = (rng.integers(0, 2, (300_000, 3)) + (1e4 if dtype == np.float32 else 0)).astype(dtype)
    before = X.copy()
    assert_close(comoment.covariance(tensor := put(X)), np.cov(X.T.astype(float)))
    for estimator in (comoment.StandardScaler(), comoment.PCA(2)):
        assert_close(get(estimator.fit_transform(tensor)), estimator.transform(X), tolerance=1e-6)
    np.testing.assert_array_equal(get(tensor), before)


@pytest.mark.parametrize("layout", ["rows", "columns", "strided"])
@pytest.mark.parametrize("weighted", [False, True])
def test_runs_of_a_long_table_add_up(put, rng, monkeypatch, layout, weighted):
    monkeypatch.setattr("comoment.runtime.devices.DEVICE_FACTOR", 1)
    n = 70_001
    X = rng.standard_normal((n, 4)) * [1, 1e-3, 0, 1] + [0, 1e9, 0.1, 0]
    X[0, 3], X[-1, 0], y = 1e7, -9, rng.standard_normal((n, 2)) + 5  # The first row is sampled.
    weights = rng.random(n) + 0.1 if weighted else None
    held = {"rows": put(X), "columns": put(X.T.copy()).T, "strided": put(X.repeat(2, 1))[:, ::2]}
    found = comoment.summarize(held[layout], put(y), sample_weight=weights)

    both, shares = np.hstack([X, y]), np.ones(n) if weights is None else weights
    shifted = (both - both[1]).astype(np.longdouble)
    shifted -= np.average(shifted, axis=0, weights=shares.astype(np.longdouble))
    exact = ((shifted.T * shares) @ shifted).astype(float)
    lengths = np.sqrt(exact.diagonal())
    assert (np.abs(found.comoments - exact) <= 1e-13 * np.outer(lengths, lengths)).all()
    np.testing.assert_array_equal([found.minimum, found.maximum], [both.min(0), both.max(0)])
    scaler = comoment.StandardScaler().fit(held[layout], sample_weight=weights)
    np.testing.assert_allclose(scaler.var_, exact.diagonal()[:4] / shares.sum(), rtol=1e-13)


@pytest.mark.parametrize("shape", [(900, 300), (300, 900)])
def test_large_square_matrix_is_decomposed_on_the_device(
    put, rng, assert_close, monkeypatch, shape
):
    X = rng.standard_normal(shape) * 0.99 ** np.arange(shape[1]) + 3
    X[:, 7] = 2.0
    _, singular, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    kinds, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda A: kinds.append(type(A)) or eigh(A))
    for k in (3, 250):
        kinds.clear()
        found = comoment.PCA(k).fit(put(X))
        np.testing.assert_allclose(found.singular_values_, singular[:k], rtol=1e-10)
        assert_close(np.abs(found.components_[:3] @ axes[:3].T), np.eye(3), tolerance=1e-10)
        assert kinds[0] is DeviceArray


def test_work_stays_on_the_callers_thread(put, rng, monkeypatch):
    """Each thread has its own stream, and another's would not wait for the caller's."""
    monkeypatch.setattr("comoment.runtime.devices.DEVICE_FACTOR", 1)
    threads, multiply = set(), long_sums.product
    monkeypatch.setattr(
        long_sums, "product", lambda *given: threads.add(threading.get_ident()) or multiply(*given)
    )
    X = rng.standard_normal((3000, 400))
    comoment.LassoCV(alphas=2, eps=0.5).fit(put(X), put(X[:, 0]))
    comoment.Ridge().fit(put(X.T), put(X[0]))
    comoment.KernelPCA(2, kernel="rbf").fit(put(X[:500])).transform(put(X))
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize("size", [3e3, 1e12])
def test_leave_one_out_takes_a_wild_row_apart(put, table, size):
    X, y = table[0].copy(), table[1]
    X[500, 2] = size
    found, wanted = (comoment.RidgeCV([1.0]).fit(rows, y).best_score_ for rows in (put(X), X))
    assert found == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("shape", [(400, 60), (60, 90)])
@pytest.mark.parametrize("cv", [None, 3])
def test_a_search_takes_its_quick_basis(put, rng, shape, cv):
    X = rng.integers(0, 3, shape) * 1.0
    X[:, :2] = rng.integers(0, 4000 if shape[0] > shape[1] else 9, (shape[0], 2))
    X[:, 2], X[:, 3], X[-1] = X[:, 0] + X[:, 1], np.arange(shape[0]) == 5, X[0]
    y, model = X[:, 9] + rng.standard_normal(len(X)), comoment.RidgeCV([0.1, 1.0], cv=cv)
    found, wanted = (model.fit(rows, y).curve_.mean for rows in (put(X), X))
    np.testing.assert_allclose(found, wanted, rtol=1e-8)


def test_ladder_is_climbed_on_the_device(put, assert_close, fetched_shapes):
    X = np.vander(np.arange(900.0) % 30, 9, increasing=True)[:, 1:]
    y = X.sum(axis=1) + 1
    found = comoment.LinearRegression().fit(put(X), put(y))
    assert "weak directions, refined" in found.diagnostics_.method
    assert_close([*found.coef_, found.intercept_], np.ones(9))
    cv = KFold(3, shuffle=True, random_state=0)
    found, wanted = (comoment.RidgeCV([1e14], cv=cv).fit(rows, y) for rows in (put(X), X))
    assert_close(found.curve_, wanted.curve_, ["by_fold"], 1e-5)
    assert max(shape[0] for shape in fetched_shapes if shape) <= 10


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (comoment.PCA(5, standardize=True), "components_"),
        (comoment.PCA(3, svd_solver="arpack"), "explained_variance_"),
        (comoment.Ridge(), "coef_"),
        (comoment.RidgeCV(), "coef_"),
        (comoment.LassoCV(alphas=5, eps=0.1, cv=3), "coef_"),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e7])
def test_wide_tables_take_their_own_routes(put, rng, assert_close, estimator, name, unit):
    X = rng.standard_normal((60, 400)) + 50
    y = X[:, :3].sum(axis=1)
    X[:, 5:9] *= unit
    found = clone(estimator).fit(put(X), put(y))
    assert found.diagnostics_.route != "summary"
    assert_close(found, clone(estimator).fit(X, y), [name], 1e-9)


@pytest.mark.parametrize(
    "options",
    [
        *({"kernel": name} for name in ("linear", "rbf", "poly", "cosine")),
        {"kernel": "sigmoid", "gamma": 0.01},
        {"kernel": "rbf", "n_landmarks": 40},
    ],
)
def test_kernel_pca_equals_numpy(put, get, table, assert_close, fetched_shapes, options):
    X = comoment.standardize(table[0][:700])
    X[:2] += 200 * (options["kernel"] == "rbf")  # Far rows take their distances directly.
    found, wanted = comoment.KernelPCA(3, **options), comoment.KernelPCA(3, **options).fit(X)
    scores = found.fit_transform(put(X))
    assert not {(700, 6), (700, 700)} & set(fetched_shapes)
    assert_close(get(scores), wanted.transform(X), tolerance=1e-7)
    found = pickle.loads(pickle.dumps(found))
    assert_close(get(found.transform(put(X))), wanted.transform(X), tolerance=1e-7)
    assert_close(found.transform(X), wanted.transform(X), tolerance=1e-7)


def test_small_kernels_and_preimages(put, get, table, assert_close):
    X, model = table[0][:50], comoment.KernelPCA(4, kernel="rbf", fit_inverse_transform=True)
    found = get(model.inverse_transform(model.fit_transform(put(X))))
    assert_close(found, model.inverse_transform(model.fit_transform(X)), tolerance=1e-9)


@pytest.mark.parametrize("activation", ["elu", "relu", "tanh", "sigmoid"])
def test_autoencoder_trains_as_in_numpy(put, get, table, assert_close, fetched_shapes, activation):
    X = table[0][:200]
    model = comoment.AutoEncoder(
        hidden_layer_sizes=8, activation=activation, max_iter=2, early_stopping=activation == "elu"
    )
    found, wanted = clone(model).fit(put(X)), model.fit(X)
    assert max(len(shape) for shape in fetched_shapes) == 1
    assert_close(found, wanted, ["loss_curve_"], 1e-4)
    codes = found.transform(put(X))
    assert_close(get(codes), wanted.transform(X), tolerance=1e-3)
    assert_close(get(found.inverse_transform(codes)), found.inverse_transform(get(codes)))
    assert found.score(put(X)) == pytest.approx(found.score(X))


def test_gaps_are_skipped_by_the_scaler_and_named_by_the_rest(put, get, table, assert_close):
    X = table[0].copy()
    X[17, 2] = np.nan
    assert_close(comoment.StandardScaler().fit(put(X)).mean_, np.nanmean(X, axis=0))
    with pytest.raises(InputError, match="X, column 2, row 17: found NaN"):
        comoment.PCA().fit(put(X))
    scaler = comoment.StandardScaler().fit(X)
    np.testing.assert_allclose(get(scaler.transform(put(X))), scaler.transform(X), atol=1e-14)
    X[30, 4] = np.inf
    for method in (scaler.transform, scaler.fit):
        with pytest.raises(InputError, match="X, column 4, row 30: found infinity"):
            method(put(X))


def test_partial_fit_adds_batches_from_the_device(put, table, assert_close):
    X, pca = table[0], comoment.PCA(3)
    for batch in np.split(X, [2, 400]):
        pca.partial_fit(put(batch))
    assert_close(pca, comoment.PCA(3).fit(X), ["components_"])


def test_what_does_not_run_on_a_device_says_so(table):
    X = strict.asarray(table[0], device=strict.Device("device1"))
    with pytest.raises(InputError, match="does not run on a device"):
        comoment.design_matrix(X)
    with pytest.raises(InputError, match="solver='batch'"):
        comoment.GradientDescentRegressor("stochastic").fit(X, table[1])


def test_tensors_with_gradients_or_half_precision_are_read(table, assert_close):
    X = torch.tensor(table[0], dtype=torch.bfloat16, requires_grad=True)
    exact = X.detach().double().numpy()
    assert_close(comoment.PCA(2).fit_transform(X).numpy(), comoment.PCA(2).fit_transform(exact))


@pytest.mark.parametrize("name", ["torch:cpu", "torch:cuda"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.uint16, torch.float8_e4m3fn])
def test_types_that_only_pytorch_has_are_read_on_a_device(usable, rng, monkeypatch, name, dtype):
    monkeypatch.setattr("comoment.runtime.devices.is_host_tensor", lambda values: False)
    monkeypatch.setattr("comoment.runtime.devices.DEVICE_FACTOR", 1)
    exact = rng.integers(1, 9, (50_000, 3)).astype(float)
    exact[5, 0], exact[-5, 1] = 0.0, 12.0
    X = torch.tensor(exact).to(dtype).to(usable(name).device)
    found = comoment.summarize(X.requires_grad_(dtype == torch.bfloat16))
    np.testing.assert_array_equal([found.minimum, found.maximum], [exact.min(0), exact.max(0)])
    np.testing.assert_allclose(found.covariance(), np.cov(exact.T), atol=1e-12)
    np.testing.assert_allclose(comoment.StandardScaler().fit(X).var_, exact.var(0), rtol=1e-12)


def test_tensors_in_host_memory_are_read_as_arrays_and_answered_with_tensors(table):
    X, y = table
    tensor, target = torch.from_numpy(X.copy()), torch.from_numpy(y.copy())
    assert np.shares_memory(on_device(tensor), tensor.numpy())
    for model in (comoment.GradientDescentRegressor("stochastic"), comoment.RidgeCV(scoring="r2")):
        found = clone(model).fit(tensor, target).predict(tensor)
        assert torch.equal(found, torch.from_numpy(model.fit(X, y).predict(X)))
    kernel = comoment.KernelPCA(2, kernel="rbf")
    for model in (comoment.StandardScaler(), comoment.PCA(2), kernel):
        found = clone(model).fit_transform(tensor.float())
        assert torch.equal(found, torch.from_numpy(model.fit_transform(X.astype(np.float32))))
    np.testing.assert_array_equal(tensor.numpy(), X)
    standardized = comoment.standardize(torch.nn.Parameter(tensor))
    np.testing.assert_array_equal(standardized, comoment.standardize(X))
