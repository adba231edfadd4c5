from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import ortho_group
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_digits,
    load_iris,
    load_wine,
    make_s_curve,
)
from sklearn.utils.estimator_checks import check_estimator

import comoment
from comoment import AutoEncoder, InputError
from comoment.archive import reading_archive, write_archive
from comoment.optimize import Adam, DivergenceError
from comoment.solvers.descent import minibatches

DIGITS = np.random.default_rng(0).permutation(load_digits().data)
IRIS, WINE = load_iris().data, load_wine().data
BUNDLED = {
    "wine": WINE,
    "cancer": load_breast_cancer().data,
    "diabetes": load_diabetes(scaled=False).data,
}


def pca_error(fitted, tested, k):
    mean = fitted.mean(axis=0)
    axes = np.linalg.svd(fitted - mean, full_matrices=False)[2][:k]
    return np.mean(((tested - mean) @ axes.T @ axes + mean - tested) ** 2)


def error(model, X):
    return np.mean((model.inverse_transform(model.transform(X)) - X) ** 2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("layers", [(128, 64), ()])
def test_passes_check_estimator(layers):
    check_estimator(AutoEncoder(hidden_layer_sizes=layers, max_iter=20))


def numbers(path):
    return pd.read_csv(path).dropna().select_dtypes("number").to_numpy(float)


@pytest.mark.parametrize(
    "name",
    [*BUNDLED, "boston", "california_housing", "penguins", "prostate", "state_x77", "usarrests"],
)
def test_a_linear_network_reaches_pcas_error_on_raw_tables_at_every_size(data, name):
    X = BUNDLED[name] if name in BUNDLED else numbers(data / f"{name}.csv")
    for k, seed in product(range(1, X.shape[1]), range(3)):
        model = AutoEncoder(k, hidden_layer_sizes=(), random_state=seed).fit(X)
        assert error(model, X) == pytest.approx(pca_error(X, X, k), rel=1e-4, abs=0)
        assert error(model, X) == pytest.approx(model.loss_curve_[-1], rel=1e-6, abs=0)
        assert model.loss_curve_[0] > model.loss_curve_[-1]
    assert error(model, X) == pytest.approx(-model.score(X), rel=1e-6, abs=0)


@pytest.mark.parametrize("name", ["gasoline_nir", "nci60", "state_demographics", "tecator"])
def test_a_linear_network_reaches_pcas_error_on_raw_tables_of_many_columns(data, name):
    X = numbers(data / f"{name}.csv")
    for seed, k in enumerate([1, 3, 10, 20]):
        model = AutoEncoder(k, hidden_layer_sizes=(), random_state=seed).fit(X)
        assert error(model, X) == pytest.approx(pca_error(X, X, k), rel=1e-4, abs=0)


@given(st.lists(st.floats(-9, 0), min_size=3, max_size=12), st.integers(0, 999), st.data())
def test_a_linear_network_finds_any_spectrum_under_heavy_tails(powers, seed, data):
    rng, k = np.random.default_rng(seed), data.draw(st.integers(1, len(powers) - 1))
    X = rng.standard_t(2, (200, len(powers))) * np.power(10, powers)
    X = X @ ortho_group.rvs(len(powers), random_state=seed)
    model = AutoEncoder(k, hidden_layer_sizes=(), random_state=seed).fit(X)
    assert error(model, X) == pytest.approx(pca_error(X, X, k), rel=1e-3, abs=0)


@pytest.mark.parametrize(("layers", "rank"), [((128, 64), 5), ((8, 3), 3)])
def test_linear_hidden_layers_reach_pcas_error_at_their_narrowest(layers, rank):
    model = AutoEncoder(5, hidden_layer_sizes=layers, activation="linear").fit(WINE)
    assert error(model, WINE) == pytest.approx(pca_error(WINE, WINE, rank), rel=1e-4)


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("k", "power"), [(4, 1), (20, 5)])
def test_a_wide_linear_network_reaches_pcas_error_whole_and_nearly_in_parts(storage, k, power, rng):
    X = rng.normal(1, 1, (90, 300)) * (rng.random((90, 300)) < 0.5) / np.arange(1, 301) ** power
    whole, parts = (AutoEncoder(k, hidden_layer_sizes=()) for _ in range(2))
    assert error(whole.fit(storage(X)), X) == pytest.approx(pca_error(X, X, k), rel=1e-4, abs=0)
    for rows in np.split(X, [1, 3, 50]):
        parts.partial_fit(storage(rows))
    assert error(parts, X) == pytest.approx(pca_error(X, X, k), rel=0.05, abs=0)


def test_a_linear_network_fed_sorted_rows_settles_on_all_of_them():
    model = AutoEncoder(6, hidden_layer_sizes=())
    for rows in np.split(WINE[WINE[:, -1].argsort()] + 1e6, [1, 2, 5, 100]):
        model.partial_fit(rows)
    assert error(model, WINE + 1e6) == pytest.approx(pca_error(WINE, WINE, 6), rel=1e-4)
    with pytest.raises(InputError, match="kind of step"):
        model.set_params(optimizer="adam").partial_fit(WINE)


@pytest.mark.parametrize("X", [IRIS, IRIS[:1], np.ones((9, 300)), np.c_[IRIS, IRIS]])
def test_a_linear_network_with_units_to_spare_rebuilds_every_row(X):
    model = AutoEncoder(6, hidden_layer_sizes=()).fit(X)
    assert error(model, X) < 1e-25
    assert model.n_iter_ < 5


def test_a_linear_network_on_a_given_optimizer_reaches_pcas_error_by_mini_batches():
    model = AutoEncoder(10, hidden_layer_sizes=(), optimizer="adam").fit(DIGITS)
    assert error(model, DIGITS) == pytest.approx(pca_error(DIGITS, DIGITS, 10), rel=0.01)
    assert error(model, DIGITS) == pytest.approx(model.loss_curve_[-1], rel=1e-3)


def test_two_non_linear_units_beat_two_components_on_held_out_digits():
    fitted, tested = DIGITS[:1400], DIGITS[1400:]
    assert error(AutoEncoder(2).fit(fitted), tested) < 0.85 * pca_error(fitted, tested, 2)


@pytest.mark.parametrize("optimizer", ["plain", "momentum", "nesterov", "rmsprop", "adam"])
def test_every_optimizer_learns_and_compiles_to_the_same_steps(optimizer, monkeypatch):
    model = AutoEncoder(hidden_layer_sizes=32, optimizer=optimizer, max_iter=15)
    monkeypatch.setattr(minibatches, "worth_compiling", lambda _: False)
    in_numpy = model.fit(DIGITS).loss_curve_
    assert in_numpy[-1] < 1.05 * pca_error(DIGITS, DIGITS, 2)
    monkeypatch.setattr(minibatches, "worth_compiling", lambda _: True)
    for X in (DIGITS, sparse.csr_array(DIGITS)):
        assert_allclose(model.fit(X).loss_curve_, in_numpy, rtol=1e-3)


@pytest.mark.parametrize("batch_size", [1, 40])
def test_steps_do_not_depend_on_how_many_share_a_call(batch_size, monkeypatch):
    model = AutoEncoder(hidden_layer_sizes=8, batch_size=batch_size, max_iter=70)
    together = model.fit(IRIS).loss_curve_
    monkeypatch.setattr(minibatches, "_STEPS_AT_ONCE", 1)
    assert_allclose(model.fit(IRIS).loss_curve_, together, rtol=1e-6)


def test_a_network_that_lingers_at_pcas_error_goes_on_to_unfold_a_curved_sheet():
    X = make_s_curve(1000, random_state=0)[0]
    model = AutoEncoder(hidden_layer_sizes=32, activation="tanh").fit(X)
    assert error(model, X) < 0.05 * pca_error(X, X, 2)


def test_units_offset_and_storage_change_nothing():
    model = AutoEncoder(max_iter=10, standardize=True)
    codes = model.fit_transform(IRIS)
    for X in ((IRIS + 1e6) * [1e-20, 1, 1e20, 7], sparse.csr_array(IRIS), np.asfortranarray(IRIS)):
        assert_allclose(model.fit_transform(X), codes, atol=1e-3)


def test_early_stopping_keeps_the_best_epoch():
    model = AutoEncoder(early_stopping=True, validation_fraction=0.3).fit(DIGITS[:200])
    curve = model.validation_curve_
    assert len(curve) == model.n_iter_ == np.argmin(curve) + 11
    assert error(model, DIGITS[200:]) == pytest.approx(min(curve), rel=0.1)


def test_partial_fit_learns_from_a_single_first_row():
    model = AutoEncoder(hidden_layer_sizes=(), optimizer=Adam(beta2=0.99)).partial_fit(DIGITS[:1])
    for _ in range(40):
        model.partial_fit(DIGITS)
    assert error(model, DIGITS) == pytest.approx(pca_error(DIGITS, DIGITS, 2), rel=0.01)


def test_a_saved_model_gives_the_same_codes_by_column_name(tmp_path):
    frame, path = pd.DataFrame(IRIS, columns=list("abcd")), tmp_path / "model.comoment"
    model = AutoEncoder(max_iter=5).fit(frame)
    model.save(path)
    loaded, codes = comoment.load(path), model.transform(frame)
    assert_allclose(loaded.transform(frame[list("dcba")]), codes, atol=1e-12)
    assert_array_equal(loaded.inverse_transform(codes), model.inverse_transform(codes))
    with pytest.raises(InputError, match="takes 4"):
        loaded.transform(IRIS[:, :1])


@pytest.mark.parametrize(
    "damage", [{"widths": [4, 10**9, 4]}, {"activations": ["exec"] * 6}, {"names": ["a"]}]
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    AutoEncoder(max_iter=1).fit(IRIS).save(path := tmp_path / "model.comoment")
    with reading_archive(path) as archive:
        write_archive(path, replace(archive, metadata=archive.metadata | damage))
    with pytest.raises(InputError, match="damaged"):
        comoment.load(path)


def test_the_progress_bar_goes_to_standard_error(capsys):
    AutoEncoder(max_iter=3, verbose=True).fit(IRIS)
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert not printed.out


@pytest.mark.parametrize("optimizer", ["plain", "adam"])
def test_a_diverging_run_returns_no_model(optimizer):
    with pytest.raises(DivergenceError, match="rate below"):
        AutoEncoder(optimizer=optimizer, learning_rate=50, max_iter=5).fit(DIGITS)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_components": 0}, "n_components"),
        ({"hidden_layer_sizes": (8, 0.5)}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "limit"),
        ({"activation": "swish"}, "activation must be one of"),
        ({"activation": ["relu"] * 3}, "3 for 2 hidden"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        AutoEncoder(**options).fit(IRIS)
