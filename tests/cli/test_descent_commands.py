import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import comoment
from comoment import InputError
from comoment.datasets import example_path
from comoment.sources import spool
from comoment.workflow.reduction import reduce


def run(*arguments, status=0):
    command = [Path(sys.executable).with_name("comoment"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture(scope="module")
def sorted_file(tmp_path_factory):
    """Sorted by its target, with raw units, gaps, a category and weights."""
    rng, n = np.random.default_rng(0), 20_000
    frame = pd.DataFrame(rng.normal(size=(n, 4)) * [900, 1e-3, 1, 1] + 2000, columns=list("abcd"))
    frame["kind"], frame["w"] = rng.choice(["x", "y", "z"], n), rng.exponential(size=n)
    signal = frame.a / 450 + 1000 * frame.b + (frame.kind == "y")
    frame["y"] = signal + rng.normal(size=n)
    frame.loc[::9, "a"] = np.nan
    path = tmp_path_factory.mktemp("descent") / "sorted.csv"
    frame.sort_values("y").to_csv(path, index=False)
    return path


@pytest.mark.parametrize("solver", ["batch", "mini-batch", "stochastic"])
@pytest.mark.parametrize(
    "model",
    [{"model": "ols"}, {"model": "ridge", "alpha": 9000}, {"model": "elastic-net", "alpha": 0.2}],
    ids=lambda options: options["model"],
)
def test_a_streamed_sorted_file_gives_the_exact_model(sorted_file, solver, model, monkeypatch):
    monkeypatch.setattr(spool, "PILE_CELLS", 20_000)
    options = {"target": "y", "weights": "w", "block_rows": 1000, **model}
    exact = comoment.analyze(sorted_file, **options)
    found = comoment.analyze(sorted_file, solver=solver, **options)
    assert found.diagnostics.method == f"{solver} gradient descent"
    assert not found.notices
    gap = found.predict(sorted_file) - exact.predict(sorted_file)
    assert np.mean(gap**2) < (1e-12 if solver == "batch" else 1.5e-3 * exact.test.mse)
    assert (found.model.slopes == 0).tolist() == (exact.model.slopes == 0).tolist()


def test_a_wide_table_is_fitted_from_its_rows(rng):
    frame = pd.DataFrame(rng.normal(size=(40, 120))).add_prefix("x")
    frame["y"] = 3 * frame.x0 + rng.normal(size=40)
    exact, found = (
        comoment.analyze(frame, "y", model="ridge", alpha=50, solver=solver)
        for solver in ("exact", "stochastic")
    )
    assert np.mean((found.predict(frame) - exact.predict(frame)) ** 2) < 1e-3 * frame.y.var()


def test_spectra_that_descent_cannot_fit_get_a_notice(data):
    options = {"model": "lasso", "alpha": 1e-6, "solver": "batch", "drop": ["water", "protein"]}
    notices = comoment.analyze(data / "tecator.csv", "fat", **options).notices
    assert any("had not converged" in notice for notice in notices)
    with pytest.raises(InputError, match="--solver needs --model"):
        comoment.analyze(data / "tecator.csv", "fat", model="pcr", solver="batch")


def test_fit_names_its_solver():
    assert "by batch gradient descent" in run(
        "fit", "example:diabetes", "-t", "bmi", "--solver", "batch"
    )


def test_a_linear_auto_encoder_holds_what_pca_does():
    command = "pca", "example:penguins", "--components", 2, "--json"
    linear = json.loads(run(*command))
    network = json.loads(run(*command, "--method", "autoencoder", "--layers", "none"))
    assert sum(network["explained_variance"]) == pytest.approx(
        sum(linear["explained_variance"]), 1e-3
    )


def test_a_streamed_linear_auto_encoder_finds_small_directions(sorted_file, monkeypatch):
    monkeypatch.setattr(spool, "PILE_CELLS", 20_000)
    options = {"components": 4, "standardize": False, "block_rows": 1000}
    linear = reduce(sorted_file, **options)
    network = reduce(sorted_file, method="autoencoder", layers=[], **options)
    left = [result.total_variance - sum(result.explained_variance) for result in (linear, network)]
    assert left[1] == pytest.approx(left[0], rel=1e-4)


def test_predict_repeats_an_auto_encoders_scores(tmp_path):
    model, scores = tmp_path / "model.comoment", tmp_path / "scores.csv"
    options = "--method", "autoencoder", "-k", 3, "--layers", "32", "--epochs", 20, "--json"
    result = json.loads(run("pca", "example:digits", *options, "--scores", scores, "-o", model))
    codes = pd.read_csv(scores)[["code1", "code2", "code3"]]
    assert_allclose(
        pd.read_csv(io.StringIO(run("predict", model, "example:digits")))[codes.columns], codes
    )
    assert_allclose(codes.var(), result["explained_variance"], rtol=1e-4)
    loaded = comoment.load(model)
    rows = pd.read_csv(example_path("digits"))[loaded.features]
    left = (((loaded.inverse_transform(codes) - rows) / rows.std()) ** 2).sum(axis=1).sum() / (
        len(rows) - 1
    )
    assert sum(result["explained_variance"]) == pytest.approx(result["total_variance"] - left)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--layers", "8"], "needs --method autoencoder"),
        (["--method", "autoencoder", "-k", "0.9"], "--components must be a whole number"),
        (["--method", "autoencoder", "--layers", "8,x"], "--layers"),
        (["--method", "autoencoder", "--kernel", "rbf"], "two methods"),
    ],
)
def test_bad_network_options_are_named(options, cause):
    assert cause in run("pca", "example:iris", *options, status=2)


@pytest.mark.parametrize("solver", ["batch", "stochastic"])
def test_redundant_columns_are_named_whatever_the_solver(solver, rng):
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=["area", "age", "price"])
    frame["sqft"] = 10 * frame["area"]
    frame["price"] += frame["area"]
    analysis = comoment.analyze(frame, target="price", model="ols", solver=solver)
    assert any("'area', 'sqft' is constant or follows" in note for note in analysis.notices)
