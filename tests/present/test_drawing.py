import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comoment.present.browser import to_json
from comoment.present.chart import Chart, Scale
from comoment.present.colors import ColorBy, palette
from comoment.present.marks import Heatmap, Points, bars, contours
from comoment.present.wording import number


@given(st.lists(st.floats(), max_size=8), st.booleans(), st.booleans())
def test_any_numbers_give_strict_json_and_a_domain_that_holds_them(values, log, equal):
    points = Points(values, values, color=ColorBy(np.array(values)))
    drawing = to_json(Chart([points], Scale(log=log), equal=equal and not log))
    json.dumps(drawing, allow_nan=False)
    low, high = drawing["x"]["domain"]
    assert low < high
    assert all(low <= v <= high for v in values if abs(v) < 1e300 and (v > 1e-300 or not log))


@given(st.sampled_from([0, 1, 1e9, -1e12]), st.sampled_from([1e-2, 1, 1e30]))
def test_rounding_moves_no_point_by_a_visible_amount(offset, unit):
    values = offset + unit * np.random.default_rng(0).normal(size=20)
    sent = to_json(Chart([Points(values, 0)]))["marks"][0]["x"]
    assert np.abs(sent - values).max() < 1e-4 * np.ptp(values)


def test_bars_stand_on_the_edge_and_ignored_marks_stretch_nothing():
    drawing = to_json(Chart([bars([1, 2], [4, 10]), Points(1, 1e6, fit=False)]))
    assert drawing["y"]["domain"] == [0, 10.5]


def test_white_is_zero_however_lopsided_the_values():
    assert to_json(Chart([Heatmap([[-1, 9]])]))["bar"]["domain"] == [-9, 9]


def test_groups_differ_in_symbol_as_well_as_colour_and_rare_ones_are_pooled():
    few = palette(ColorBy([*"abcdefgh", None]))
    assert len(set(few.colors[:8])) == len(set(few.shapes[:8])) == 8
    assert few.groups[few.codes[-1]] == "(empty)"
    many = palette(ColorBy([f"level {i}" for i in range(500)] + ["usual"] * 9))
    assert len(set(zip(many.colors, many.shapes, strict=True))) == len(many.groups) == 17
    assert [many.groups[many.codes[row]] for row in (499, 500)] == ["(other)", "usual"]


def test_contours_lie_on_their_levels():
    x, y = np.linspace(-3, 3, 121), np.linspace(-2, 2, 81)
    line = contours(x, y, x**2 + 4 * y[:, None] ** 2, [1, 4, 1000])
    heights = line.x**2 + 4 * line.y**2
    assert set(heights[np.isfinite(heights)].round(1)) == {1, 4}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567.8, "1,234,568"),
        (-0.0123456, "−0.01235"),
        (-0.0, "0"),
        (2.5e-7, "2.5e−7"),
        (999.99, "1,000"),
        (3e15, "3e15"),
        (np.nan, "–"),
    ],
)
def test_numbers_read_as_a_person_would_write_them(value, text):
    assert number(value) == text
