"""Cross-validation from summaries equals refitting every fold from the raw rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet

from comoment import analyze
from comoment.selection.splits import RandomSplit, TimeSplit


def encoder(train, weights):
    """Learn means, scales and levels from `train`, as the manual says that a fold does."""
    steps = []
    for name in train.select_dtypes("number"):
        present = train[name].notna().to_numpy()
        mean = np.average(train[name][present], weights=weights[present])
        squares = weights @ (train[name].fillna(mean) - mean) ** 2
        scale = np.sqrt(squares / (weights.sum() - 1)) or 1.0
        steps.append(lambda f, n=name, m=mean, s=scale: (f[[n]].fillna(m).to_numpy() - m) / s)
    for name in train.select_dtypes(exclude="number"):
        shares = pd.Series(weights / weights.sum()).groupby(train[name].fillna("").to_numpy()).sum()

        def indicators(frame, name=name, shares=shares):
            cells, kept = frame[name].fillna(""), shares.drop(shares.round(12).idxmax())
            dense = cells.to_numpy()[:, None] == kept.index.to_numpy()
            scale = np.sqrt(kept * (1 - kept) / (1 - 1 / weights.sum())).clip(0.2).to_numpy()
            return (dense - kept.to_numpy()) / scale * cells.isin(shares.index).to_numpy()[:, None]

        steps.append(indicators)
    return lambda frame: np.hstack([step(frame) for step in steps])


def solve(X, y, weights, setting):
    if setting.l1_ratio is not None:
        peer = ElasticNet(setting.alpha, l1_ratio=setting.l1_ratio, tol=1e-15, max_iter=10**6)
        return peer.fit(X, y, weights).coef_
    root = np.sqrt(weights)
    left, values, right = np.linalg.svd(X * root[:, None], full_matrices=False)
    k = min(setting.components or len(values), np.count_nonzero(values > 1e-9 * values[0]))
    shrunk = values[:k] / (values[:k] ** 2 + (setting.alpha or 0))
    return right[:k].T @ (shrunk * (left[:, :k].T @ (y * root)))


def refit(frame, weights, train, held, setting):
    features, y = frame.drop(columns="y"), frame["y"].to_numpy()
    encode, mean = (
        encoder(features[train], weights[train]),
        np.average(y[train], weights=weights[train]),
    )
    slopes = solve(encode(features[train]), y[train] - mean, weights[train], setting)
    return mean + encode(features[held]) @ slopes


def assert_twin_agrees(analysis, frame, parts, weights=None, forward=False):
    weights = np.ones(len(frame)) if weights is None else weights
    y, test = frame["y"].to_numpy(), parts == parts.max()

    def error(train, held, setting):
        predicted = refit(frame, weights, train, held, setting)
        return np.average((y[held] - predicted) ** 2, weights=weights[held])

    for candidate in analysis.candidates:
        expected = [
            error(parts < k if forward else (parts != k) & ~test, parts == k, candidate.setting)
            for k in range(forward, parts.max())
        ]
        np.testing.assert_allclose(candidate.by_fold, expected, rtol=1e-9, err_msg=candidate.model)
    mse = error(~test, test, analysis.choice.setting)
    variance = np.cov(y[test], aweights=weights[test], ddof=0)
    assert analysis.test.mse == pytest.approx(mse, rel=1e-9)
    assert analysis.test.r2 == pytest.approx(1 - mse / variance, rel=1e-9)
    everything = np.ones(len(frame), dtype=bool)
    expected = refit(frame, weights, everything, everything, analysis.choice.setting)
    np.testing.assert_allclose(analysis.predict(frame), expected, rtol=1e-8, atol=1e-8)


def random_parts(n, seed=0):
    return RandomSplit(5, 0.2, seed).parts(np.arange(n))


@pytest.mark.parametrize("block_rows", [None, 37])
def test_errors_equal_the_twins_with_gaps_and_categories(messy, block_rows):
    frame = messy()
    analysis = analyze(frame, "y", l1_ratio=0.5, seed=3, block_rows=block_rows)
    assert [c.model for c in analysis.candidates] == ["ols", "ridge", "lasso", "elastic-net", "pcr"]
    assert_twin_agrees(analysis, frame, random_parts(len(frame), 3))


def test_errors_equal_the_twins_when_folds_lack_the_quick_second_pass(messy, monkeypatch):
    monkeypatch.setattr("comoment.workflow.batches._KEPT_CELLS", 0)
    frame = messy()
    assert_twin_agrees(analyze(frame, "y", block_rows=50), frame, random_parts(len(frame)))


def test_weighted_errors_equal_the_twins(messy, rng):
    frame = messy()
    weights = rng.uniform(1, 5, len(frame))
    analysis = analyze(frame.assign(w=weights), "y", weights="w", block_rows=64)
    assert_twin_agrees(analysis, frame, random_parts(len(frame)), weights)


def test_grouped_errors_equal_the_twins(messy, rng):
    frame = messy()
    groups = pd.Series(rng.integers(0, 40, len(frame))).map("site {}".format)
    analysis = analyze(frame.assign(site=groups), "y", group="site", block_rows=64)
    assert_twin_agrees(analysis, frame, RandomSplit(5, 0.2, 0).parts(pd.factorize(groups)[0]))


def test_forward_errors_equal_the_twins(messy, rng):
    frame = messy()
    days = rng.integers(0, 120, len(frame))
    dated = frame.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    parts = TimeSplit.of(days, 5, 0.2).parts(days)
    assert_twin_agrees(analyze(dated, "y", time="day"), frame, parts, forward=True)


def test_a_wide_table_takes_the_dual_route_and_equals_the_twin(messy, rng):
    frame = messy(60)
    extra = pd.DataFrame(rng.standard_normal((60, 90)), columns=[f"g{j}" for j in range(90)])
    frame = pd.concat([frame, extra.mask(rng.random(extra.shape) < 0.02)], axis=1)
    analysis = analyze(frame, "y", block_rows=7)
    assert analysis.diagnostics.route == "dual"
    assert_twin_agrees(analysis, frame, random_parts(60))


@pytest.mark.parametrize("block_rows", [None, 1])
def test_an_outlier_and_an_offset_in_gapped_columns_cost_no_digits(messy, block_rows):
    frame = messy(200).assign(c=lambda f: np.round(64 * f.c) + 1e7)
    frame.loc[:90, "a"] = np.nan
    frame.loc[1, "a"] = 1e12
    parts = random_parts(len(frame))
    assert parts[1] < 5
    analysis = analyze(frame, "y", model="ridge", alpha=1.0, block_rows=block_rows)
    assert_twin_agrees(analysis, frame, parts)
