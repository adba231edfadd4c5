"""Categories with thousands of levels."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from comoment import analyze, load
from comoment.sources.tables import ReadOptions, open_table
from comoment.workflow.candidates import Setting
from comoment.workflow.design import Design
from comoment.workflow.request import Request
from comoment.workflow.supervised import SupervisedBatches
from comoment.workflow.training import Training


def sales(n, shops, items, seed=0):
    rng = np.random.default_rng(seed)
    shop, item = rng.integers(0, shops, n), rng.integers(0, items, n)
    shop_effects, item_effects = rng.normal(0, 3, shops), rng.normal(0, 2, items)
    x = rng.standard_normal(n) + shop_effects[shop] / 3
    kind = rng.choice(["p", "q", "r"], n)
    y = 2 * x + (kind == "q") + shop_effects[shop] + item_effects[item] + rng.standard_normal(n)
    labels = {
        "shop": np.char.add("s", shop.astype(str)),
        "item": np.char.add("i", item.astype(str)),
    }
    return pd.DataFrame({"x": x, "kind": kind, **labels, "y": y})


def test_shrunk_levels_equal_a_dense_ridge_on_their_indicators(rng):
    frame = sales(600, 150, 60).assign(w=rng.uniform(1, 2, 600))
    frame.loc[::7, "x"] = np.nan
    table = open_table(frame, ReadOptions(block_rows=100))
    batches = SupervisedBatches(table, Request(target="y", weights="w"))
    training = Training(Design(batches), [0, 1, 2, 3], ["shop", "item"], [])
    fold = training.fold(4)
    slopes = Setting("ols").in_fold(fold)

    parts, w = batches.split.parts(np.arange(600)), frame["w"].to_numpy()
    train, held = parts < 4, parts == 4
    x = frame["x"].fillna(training.encoding.fills[0])
    levels = [frame[n].to_numpy()[:, None] == ["", *table.levels[n]] for n in ("shop", "item")]
    X = np.column_stack([np.ones(600), x, frame.kind == "q", frame.kind == "r", *levels])
    penalty = np.diag(np.append(np.zeros(4), training.shrinkage.penalties))
    weighted = X[train].T * w[train]
    predicted = X[held] @ np.linalg.solve(weighted @ X[train] + penalty, weighted @ frame.y[train])

    expected = np.average((frame.y[held] - predicted) ** 2, weights=w[held])
    assert fold.mean_squared_errors(slopes[None, None]).item() == pytest.approx(expected, rel=1e-9)
    model = training.model(Setting("ols"), slopes, fold)
    np.testing.assert_allclose(model.predict(frame[held]), predicted, atol=1e-8)


def test_thousands_of_levels_keep_their_effects_in_little_memory(tmp_path):
    frame = sales(60_000, 5000, 1000)
    tracemalloc.start()
    analysis = analyze(frame[:50_000], "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # One dense summary of 6,000 levels would take 288 MB.
    assert analysis.test.mse < 1.3  # The noise alone is 1, and ignoring the levels gives over 9.
    assert analysis.coefficients["x"] == pytest.approx(2, abs=0.05)
    analysis.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 400_000

    new = frame[50_000:].copy()
    new.loc[50_000, "shop"] = "unheard of"
    result = load(tmp_path / "model").predict_table(new).to_pandas()
    assert 0.93 <= new.y.reset_index(drop=True).between(result.lower, result.upper).mean() <= 0.97
    widths = result.upper - result.lower
    assert result.new_levels[0] == "shop"
    assert widths[0] > 2 * widths.median()


def test_levels_that_carry_nothing_cost_nothing(rng):
    frame = sales(8000, 1, 1).assign(zone=rng.integers(0, 2000, 8000))
    with_levels = analyze(frame, "y", roles={"zone": "category"})
    assert with_levels.test.mse < 1.02 * analyze(frame, "y", drop="zone").test.mse


def test_a_large_category_can_be_the_only_feature():
    analysis = analyze(sales(9000, 900, 1), "y", features="shop")
    assert analysis.test.r2 > 0.75
    assert len(analysis.coefficients) == 900
