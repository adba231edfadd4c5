"""Laws of every explorer's states, checked without a browser."""

import json
import re
from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comoment import InputError
from comoment.explorers import read_table
from comoment.explorers.catalogue import EXPLORERS
from comoment.explorers.controls import Choice, Column, Slider, Toggle, Whole, settle
from comoment.explorers.formulas import Formula
from comoment.explorers.links import from_query, opening, to_query
from comoment.explorers.screen import Screen

TAKERS = [name for name, kind in EXPLORERS.items() if kind.takes_tables()]
STEPS = np.arange(30.0)
AWKWARD = {
    "on a line": {"a": STEPS / 7, "b": STEPS * 2.5, "c": 1 - STEPS / 3},
    "one column": {"a": np.sin(STEPS)},
    "two rows": {"a": [1.5, 2.5], "b": [0.25, 7.5], "c": [3.5, 1.5]},
    "wide": {f"c{at}": np.sin(STEPS[:12] * (at + 1.5)) for at in range(350)},
    "far from zero": {"a": 1e9 + np.sin(STEPS), "b": 1e-9 * np.cos(STEPS), "c": np.tan(STEPS)},
    "gaps that never meet": {
        "a": np.where(STEPS < 15, np.sin(STEPS), np.nan),
        "b": np.cos(STEPS),
        "c": np.where(STEPS < 15, np.nan, np.tan(STEPS)),
    },
}


def assert_code_gives_the_readings(state, **given):
    view, printed = state.view(), []
    exec(view.script, {"print": lambda *words: printed.append(words), **given})
    assert view.readings
    for reading, (label, value) in zip(view.readings, printed[-len(view.readings) :], strict=True):
        assert label == f"{reading.label}:"
        exact = not isinstance(reading.value, float)
        assert value == (reading.value if exact else pytest.approx(reading.value, 1e-5, 1e-8)), (
            label
        )


def assert_drawable(state):
    with np.errstate(all="ignore"):
        sent = Screen().update(state)
    json.dumps(sent, allow_nan=False)
    parts = sent["parts"]
    assert parts["remark"]
    assert not re.search(r"\b(nan|inf)\b", f"{parts['remark']} {parts['readings']}", re.IGNORECASE)


@pytest.mark.parametrize("name", EXPLORERS)
def test_shown_code_gives_the_readings_at_every_stop_of_the_tour(name):
    kind = EXPLORERS[name]
    for query in dict.fromkeys(["", kind.cover[1], *(query for query, _ in kind.tour)]):
        state, notices = from_query(kind, query, None)
        assert not notices
        assert_code_gives_the_readings(state)


@pytest.mark.parametrize("name", TAKERS)
def test_shown_code_gives_the_readings_on_the_users_table(name, own_table):
    state = opening(EXPLORERS[name], read_table(own_table.path))
    assert state.data == "own"
    assert_code_gives_the_readings(state)


def test_shown_code_follows_dragged_points_and_a_frame():
    frame = pl.DataFrame(AWKWARD["far from zero"])
    state, _ = from_query(
        EXPLORERS["covariance"], "data=own&scale=2&edits=3_2_5.5", read_table(frame)
    )
    assert state.scaled.X[3, 2] == 5.5
    assert_code_gives_the_readings(state, data=frame)


def values_for(control, state):
    if isinstance(control, Slider):
        low, high = settle(control.low, state), settle(control.high, state)
        return st.sampled_from([low, high]) | st.floats(low, high, allow_subnormal=False)
    if isinstance(control, Choice):
        return st.sampled_from(list(control.offered(state)))
    simple = {Toggle: st.booleans(), Whole: st.integers(0, 2**64), Column: st.integers(0, 3)}
    return simple.get(type(control), st.just(()))


@pytest.mark.parametrize("name", EXPLORERS)
@settings(max_examples=12)
@given(data=st.data())
def test_any_state_can_be_drawn_and_its_link_leads_back_to_it(name, data):
    kind = EXPLORERS[name]
    state = opening(kind, None)
    slow = {"epoch"}  # Each new network would have to be trained that far.
    for field in data.draw(
        st.lists(st.sampled_from(sorted(kind.controls().keys() - slow)), max_size=7)
    ):
        state = state.changed(field, data.draw(values_for(kind.controls()[field], state)))
    again, notices = from_query(kind, to_query(state), None)
    assert not notices
    for field in fields(state):
        assert getattr(again, field.name) == getattr(state, field.name)
    assert_drawable(state)


@pytest.mark.parametrize("case", AWKWARD)
def test_an_awkward_table_gets_a_sentence_and_never_nan(case):
    table = read_table(pl.DataFrame(AWKWARD[case], nan_to_null=True))
    for name in TAKERS:
        assert_drawable(opening(EXPLORERS[name], table))


@pytest.mark.parametrize(
    ("name", "query", "words"),
    [
        ("covariance", "correlation=1", "lie on a line"),
        ("covariance", "data=custom&edits=0_1_0_1_1_0_2_1_0_4_1_0", "never varies"),
        ("pca", "spread=0", "flat"),
        ("descent", "surface=rosenbrock&rate=1", "diverges"),
        ("regularisation", "first=0&second=0", "nothing to shrink"),
        ("regression", "edits=" + "_".join(f"{row}_0_5" for row in range(20)), "never varies"),
        ("regression", "edits=" + "_".join(f"{row}_1_5" for row in range(20)), "slope of 0 fits"),
        ("race", "a=1&b=0.8&c=0.6", "none leads"),
        ("race", "x=0&y=0", "nowhere to go"),
        ("race", "y=0", "C leads, at η = 0.5. It survives"),
        ("descent", "x=0&y=0", "nowhere to go"),
        ("eigenfaces", "k=1", "1 number,"),
        ("pseudorandom", "c=2", "missing here: c and m share no factor"),
    ],
)
def test_a_degenerate_state_is_explained(name, query, words):
    state, _ = from_query(EXPLORERS[name], query, None)
    assert words in state.view().remark
    assert_drawable(state)


@pytest.mark.parametrize(
    "query",
    ["points=nan", "points=1e999", "points=", "rebuild=yes", "edits=1_2", "own=x", "view=1"],
)
def test_an_invalid_setting_in_a_link_is_named_and_the_rest_are_kept(query):
    state, notices = from_query(EXPLORERS["pca"], f"{query}&rotation=10", None)
    assert (len(notices), to_query(state)) == (1, "rotation=10")


def test_a_setting_out_of_range_is_brought_within_it():
    state, notices = from_query(EXPLORERS["pca"], "points=1000000000&kept=9&shape=<b>", None)
    assert (state.points, state.kept, state.shape, len(notices)) == (200, 2, "long", 3)


def view_at(name, query):
    return from_query(EXPLORERS[name], query, None)[0].view()


def mark_of(chart, key):
    return next(mark for mark in chart.marks if mark.key == key)


@pytest.mark.parametrize("rotation", [-80, 30, 90])
def test_pca_formula_code_and_picture_agree_in_sign(rotation):
    view, scope = view_at("pca", f"rotation={rotation}&kept=2"), {"print": lambda *_: None}
    exec(view.script, scope)
    (mean,), (axes,) = view.formulas[0].values, view.formulas[-1].values
    drawn = mark_of(view.rows[1]["projected"], "rows")
    assert np.c_[drawn.x, drawn.y] == pytest.approx((scope["X"] - mean) @ axes.T)
    assert np.c_[drawn.x, drawn.y] == pytest.approx(scope["scores"])


def test_standardised_data_is_not_called_raw_and_has_a_mean_of_zero():
    view = view_at("pca", "data=iris&standardize=1")
    assert view.rows[0]["raw"].title == "Standardised data"
    assert not view.formulas[0].values[0].any()


def test_a_first_step_far_off_the_map_is_drawn_leaving_it():
    path = mark_of(view_at("descent", "surface=rosenbrock&rate=1").rows[0]["map"], "path")
    assert path.x[1] > 2
    assert (path.y[1] - path.y[0]) / (path.x[1] - path.x[0]) == pytest.approx(88 / 215.6)


def test_the_lasso_is_offered_no_closed_form():
    for model, offered in [("ridge", True), ("lasso", False)]:
        state, _ = from_query(EXPLORERS["pipeline"], f"model={model}", None)
        assert ("Closed form" in state.controls()["solver"].offered(state).values()) == offered
        assert ("solved directly" in state.outcome.script) == offered


def test_the_secretarys_rank_formula_works_out_with_its_numbers():
    a, b, c, d, rank = view_at("secretary", "cutoff=4").formulas[1].values
    assert a / 2 * (1 / b + c / d) == pytest.approx(rank)


def test_the_footnote_names_the_columns_that_are_not_used():
    frame = pl.DataFrame({"a": np.sin(STEPS), "flat": np.ones(30), "kind": ["u", "v"] * 15})
    assert "Not used as numbers: flat and kind." in read_table(frame).footnote


def test_a_table_past_the_limit_is_refused(monkeypatch, own_table):
    monkeypatch.setattr("comoment.explorers.reading.MOST_CELLS", 1000)
    with pytest.raises(InputError, match="over 1,000 numbers"):
        read_table(own_table.path)


def test_formula_holds_its_numbers_with_brackets_only_where_asked():
    mathml = Formula("", r"? + ?? & = ?", -1.5, -2, np.eye(2)).mathml()
    assert re.findall(r">([^<]+)</m[no]>", mathml) == [
        *("−1.5", "&#x0002B;", "(", "−2", ")", "&#x0003D;", "1", "0", "0", "1")
    ]
    assert mathml.count("<math") == 2
