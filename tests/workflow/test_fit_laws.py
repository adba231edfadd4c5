"""What must not change a fit: test rows, blocks, storage, units and rows that do not count."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comoment import analyze
from comoment.selection.splits import RandomSplit


def errors(analysis):
    return [candidate.cv_mse for candidate in analysis.candidates]


def assert_same(one, other, tolerance=1e-9):
    assert one.model.name == other.model.name
    assert errors(one) == pytest.approx(errors(other), rel=tolerance)
    assert one.test.mse == pytest.approx(other.test.mse, rel=tolerance)
    assert one.coefficients == pytest.approx(other.coefficients, rel=100 * tolerance)


@pytest.mark.parametrize("block_rows", [None, 16])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("y", 1e9),
        ("a", -1e12),
        ("c", 1e12),
        ("noise", np.nan),
        ("colour", "mauve"),
        ("size", "XXL"),
    ],
)
def test_changing_test_rows_changes_neither_the_choice_nor_its_penalty(
    messy, column, value, block_rows
):
    frame = messy(200)
    before = analyze(frame, "y", block_rows=block_rows)
    tested = np.flatnonzero(RandomSplit(5, 0.2, 0).parts(np.arange(200)) == 5)
    frame.loc[tested[:3], column] = value
    after = analyze(frame, "y", block_rows=block_rows)
    assert after.model.name == before.model.name
    for one, other in zip(before.candidates, after.candidates, strict=True):
        assert other.curve.grid[other.index] == pytest.approx(one.curve.grid[one.index], rel=1e-12)
        assert other.by_fold == pytest.approx(one.by_fold, rel=1e-12)
    assert after.test.mse != before.test.mse or column == "noise"


@settings(max_examples=12)
@given(block_rows=st.integers(1, 200), storage=st.sampled_from(["csv", "parquet", "polars"]))
def test_blocks_and_storage_change_nothing(messy, tmp_path_factory, block_rows, storage):
    frame = messy(150)
    data = tmp_path_factory.mktemp("table") / f"table.{storage}"
    if storage == "polars":
        data = pl.from_pandas(frame)
    else:
        getattr(frame, f"to_{storage}")(data, index=False)
    assert_same(analyze(data, "y", block_rows=block_rows), analyze(frame, "y"))


def test_an_array_gives_what_its_files_give(rng, tmp_path):
    values = rng.standard_normal((300, 5)) @ rng.standard_normal((5, 5))
    np.save(tmp_path / "table.npy", values)
    np.savetxt(tmp_path / "table.csv", values, delimiter=",")
    for name in ("table.npy", "table.csv"):
        assert_same(
            analyze(tmp_path / name, "column_5", block_rows=29), analyze(values, "column_5")
        )


@settings(max_examples=10)
@given(power=st.integers(-30, 30), target_power=st.integers(-30, 30), shift=st.floats(-1e4, 1e4))
def test_units_and_offsets_change_no_prediction(messy, power, target_power, shift):
    frame, unit = messy(150), 10.0**target_power
    changed = frame.assign(a=(frame.a + shift) * 10.0**power, y=frame.y * unit)
    one, other = analyze(frame, "y"), analyze(changed, "y")
    assert np.array(errors(other)) / unit**2 == pytest.approx(errors(one), rel=1e-7)
    assert other.predict(changed) / unit == pytest.approx(one.predict(frame), abs=1e-6)


def test_outliers_of_weight_zero_equal_rows_with_no_target(messy):
    frame = messy().assign(w=1.0)
    blank, spoiled = frame.copy(), frame.copy()
    blank.loc[::9, "y"] = np.nan
    spoiled.loc[::9, ["y", "a", "w"]] = [1e6, -1e6, 0.0]
    weighted, plain = analyze(spoiled, "y", weights="w"), analyze(blank, "y", drop="w")
    assert_same(weighted, plain)
    assert plain.to_dict()["rows"] == weighted.to_dict()["rows"] == {"read": 400, "used": 355}
    assert "Left out 45 rows with no target." in plain.notices
    assert "Left out 45 rows with a weight of zero." in weighted.notices


def test_the_seed_alone_settles_the_result(messy):
    frame = messy(150)
    assert analyze(frame, "y", seed=1).to_dict() == analyze(frame, "y", seed=1).to_dict()
    assert errors(analyze(frame, "y", seed=1)) != errors(analyze(frame, "y", seed=2))
