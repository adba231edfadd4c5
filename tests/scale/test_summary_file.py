from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import comoment
from comoment import InputError, Summary


def test_sites_pool_a_model_without_pooling_rows(tmp_path, table, assert_close):
    frame, y = pd.DataFrame(table[0], columns=list("abcdef")), table[1]
    comoment.summarize(frame[:300], y[:300]).save(tmp_path / "north")
    comoment.summarize(frame[300:][list("fedcba")], y[300:]).save(tmp_path / "south")
    pooled = Summary.load(tmp_path / "north") + comoment.load(tmp_path / "south")
    found, design = comoment.LinearRegression().fit(pooled), np.c_[np.ones(900), frame]
    assert_close([found.intercept_, *found.coef_], np.linalg.lstsq(design, y)[0])
    assert list(found.feature_names_in_) == list("abcdef")


@pytest.mark.parametrize("empty", [False, True])
def test_every_field_survives(tmp_path, table, empty):
    X, y = table
    saved = Summary.empty(3) if empty else comoment.summarize(X.astype("f4"), y, np.abs(y))
    saved.save(tmp_path / "file")
    loaded = Summary.load(tmp_path / "file")
    for name in Summary.__slots__:
        np.testing.assert_array_equal(getattr(loaded, name), getattr(saved, name))


@pytest.mark.parametrize(
    "change",
    [
        {"count": -1},
        {"weight": 0.0},
        {"n_targets": -1},
        {"names": ("a",) * 6},
        {"offset": np.zeros(2)},
        {"origin": np.full(6, np.nan)},
        {"comoments": -np.eye(6)},
    ],
)
def test_impossible_summary_is_damage(tmp_path, table, change):
    replace(comoment.summarize(table[0]), **change).save(tmp_path / "file")
    with pytest.raises(InputError, match="damaged"):
        comoment.load(tmp_path / "file")


def test_model_is_not_taken_for_a_summary(tmp_path):
    comoment.reduce("example:iris").save(tmp_path / "file")
    with pytest.raises(InputError, match="not a summary"):
        Summary.load(tmp_path / "file")
