"""Any small table, however degenerate, gives a usable model or one clear message."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comoment import InputError, analyze, describe, load, reduce

KINDS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "flag": lambda rng, n: rng.integers(0, 2, n).astype(float),
    "lone value": lambda rng, n: np.where(np.arange(n) == rng.integers(n), 1.0, 0.0),
    "mostly gaps": lambda rng, n: np.where(rng.random(n) < 0.8, np.nan, rng.standard_normal(n)),
    "far away": lambda rng, n: 1e9 + rng.integers(0, 5, n),
    "the same": lambda rng, n: np.arange(n) % 7 + 1.0,
    "levels": lambda rng, n: rng.choice(["a", "b", "c", ""], n),
    "lone level": lambda rng, n: np.where(np.arange(n) == rng.integers(n), "odd", "usual"),
}
OPTIONS = [
    {},
    {"l1_ratio": 0.5, "one_se": True},
    {"model": "pcr"},
    {"model": "lasso", "alpha": 0.0},
    {"model": "elastic-net", "l1_ratio": 0.0},
    {"force": "x0"},
    {"log_target": True},
    {"group": "x0"},
    {"time": "x0"},
    {"weights": "x0"},
    {"folds": 20, "test_size": 0},
]


@settings(max_examples=150)
@given(
    n=st.sampled_from([1, 3, 4, 6, 10, 11, 30]),
    kinds=st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=6),
    options=st.sampled_from(OPTIONS),
    seed=st.integers(0, 99),
)
def test_odd_tables_give_finite_predictions_or_a_message(tmp_path_factory, n, kinds, options, seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({f"x{j}": KINDS[kind](rng, n) for j, kind in enumerate(kinds)})
    try:
        json.dumps(describe(table).to_dict())
        analysis = analyze(table, table.columns[-1], seed=seed, **options)
    except InputError:
        return
    json.dumps(analysis.to_dict())
    assert all(0 <= candidate.cv_mse < np.inf for candidate in analysis.candidates)
    analysis.save(path := tmp_path_factory.getbasetemp() / "odd.comoment")
    result = load(path).predict_table(table)
    assert result["prediction"].is_finite().all()
    assert result["prediction"].is_between(result["lower"], result["upper"]).all()


def test_columns_may_be_named_by_any_collection(messy):
    frame = messy()
    for names in frame.columns[:2], np.array(["a", "b"]), iter("ab"):
        assert list(analyze(frame, "y", features=names).coefficients) == ["a", "b"]
    assert describe(frame, features=frame.columns[:2]).names == ("a", "b")
    reduced = reduce(frame, features=frame.columns[:2], components=1)
    assert reduced.transform(frame).var(ddof=1) == pytest.approx(reduced.explained_variance[0])


def test_values_in_place_of_a_columns_name_are_an_error(messy):
    frame = messy()
    with pytest.raises(InputError, match="target is the name of a column, not a Series"):
        analyze(frame.drop(columns="y"), frame.y)
