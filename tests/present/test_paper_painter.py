import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib import font_manager

from comoment.present.chart import Chart, Scale
from comoment.present.colors import ColorBy
from comoment.present.marks import Heatmap, Line, Points, Polygon, Rule, Segments, Surface, Text
from comoment.present.paper import paint


def written(ax):
    """The texts of the saved figure. Mathematics would be there letter by letter."""
    file = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    return [node.text for node in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]


def test_marks_and_scales_reach_the_given_axes():
    _, (other, ax) = plt.subplots(1, 2)
    marks = [Points([1, 2], [10, 100]), Line([0, 3], [1, 1000]), Rule(x=2.5)]
    assert paint(Chart(marks, Scale("a", (0, 4)), Scale("b", log=True)), ax) is ax
    assert ax.collections[0].get_offsets().tolist() == [[1, 10], [2, 100]]
    assert [list(line.get_xdata()) for line in ax.lines] == [[0, 3], [2.5, 2.5]]
    assert (ax.get_xlim(), ax.get_yscale(), ax.get_ylabel()) == ((0, 4), "log", "b")
    assert not other.has_data()


def test_a_heat_map_has_its_first_row_on_top_and_runs_from_blue_to_red():
    ax = paint(Chart([Heatmap([[-1.0, 0], [0, 1]])]))
    ax.figure.canvas.draw()
    screen = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]

    def color(across, up):
        x, y = ax.transAxes.transform((across, up)).astype(int)
        return screen[y, x, :3].tolist()

    assert np.argmax(color(0.1, 0.9)) == 2
    assert color(0.9, 0.9) == [255, 255, 255]
    assert np.argmax(color(0.9, 0.1)) == 0


def test_names_appear_as_typed(awkward):
    for name in awkward:
        marks = [Points(0, 5, color=ColorBy([name])), Text(0, 2, name), Rule(y=8, text=name)]
        marks.append(Points(0, 6, color=ColorBy([1.0], name)))
        x, y = Scale(categories=[name]), Scale(name, (0, 10))
        assert written(paint(Chart(marks, x, y, title=name, caption=name))).count(name) == 8


def test_a_letter_missing_from_the_chosen_font_is_found_in_another():
    with plt.rc_context({"font.family": "cmss10", "axes.unicode_minus": False}):
        ax = paint(Chart([], Scale("цена")))
        ax.figure.savefig(io.BytesIO())  # A missing glyph is a warning, and so an error.
    fallback = font_manager.findfont(ax.xaxis.label.get_fontfamily()[-1])
    assert font_manager.get_font(fallback).get_char_index(ord("ц"))


def test_three_scales_give_a_box_seen_from_the_charts_angle():
    grid = np.linspace(0, 1, 5)
    marks = [Surface(grid, grid, np.outer(grid, grid)), Points(0, 1, 1), Text(0, 0, "origin", z=0)]
    marks += [Polygon([0, 1, 1], [0, 0, 1], 0), Segments(0, 0, 1, 1, z=0, z2=1)]
    ax = paint(Chart(marks, z=Scale("height"), view=(30, 10)))
    assert {"origin", "height"} <= set(written(ax))
    assert (ax.azim, ax.elev, ax.get_zlim()) == (30, 10, pytest.approx((0, 1)))
