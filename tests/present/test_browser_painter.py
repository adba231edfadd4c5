from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from comoment.present.chart import Chart, Scale
from comoment.present.colors import ColorBy
from comoment.present.marks import Heatmap, Line, Points, Rects, Rule, Segments, Surface, Text

TEN = Scale("across", (0, 10)), Scale("up", (0, 10))
HANDLES = Chart([Points([2, 5], [3, 5], key="p", draggable=True)], *TEN)
GRID = np.linspace(-1, 1, 9)
BOWL = Chart(
    [Surface(GRID, GRID, GRID**2 + GRID[:, None] ** 2), Points(1, 0, 1, key="p")], z=Scale()
)


def pixel(page, across, up):
    """The screen position at shares of the plot's width and height."""
    box = page.locator(".cm-plot").bounding_box()
    return box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"]


def centre(page, key, index=0):
    box = page.locator(f'[data-mark="{key}"] > *').nth(index).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def ticks(page):
    return page.locator(".cm-guides text:not(.cm-axis-title)").all_text_contents()


def test_points_land_where_linear_and_log_scales_put_them(page, show):
    x, y = Scale(domain=(1e9, 1e9 + 4)), Scale(domain=(0.01, 100), log=True)
    show(page, Chart([Points([1e9 + 1, 1e9 + 3.3], [10, 0.1], key="p")], x, y))
    assert centre(page, "p", 0) == pytest.approx(pixel(page, 0.25, 0.75), abs=0.2)
    assert centre(page, "p", 1) == pytest.approx(pixel(page, 0.825, 0.25), abs=0.2)
    assert ticks(page)[-9:] == ["0.01", "0.03", "0.1", "0.3", "1", "3", "10", "30", "100"]
    assert len(set(ticks(page))) == len(ticks(page))


@pytest.mark.parametrize("width", [340, 1280])
@pytest.mark.parametrize("scales", [(), (Scale(domain=(-1, 9)), Scale(domain=(-20, 20)))])
def test_equal_axes_keep_a_square_square(open_page, show, width, scales):
    page = open_page(viewport={"width": width, "height": 800})
    show(page, Chart([Rects(0, 0, 3, 3, key="square"), Points(8, 1)], *scales, equal=True))
    box = page.locator('[data-mark="square"]').bounding_box()
    assert box["width"] == pytest.approx(box["height"], rel=1e-3)


def test_chart_follows_the_width_of_its_element(page, show):
    show(page, HANDLES)
    page.set_viewport_size({"width": 360, "height": 600})
    page.wait_for_function("document.querySelector('svg').viewBox.baseVal.width === 344")
    assert centre(page, "p", 1) == pytest.approx(pixel(page, 0.5, 0.5), abs=0.2)


def test_repainting_reuses_nodes_when_marks_come_and_go(page, show):
    show(page, HANDLES)
    page.evaluate("window.node = document.querySelector('[data-mark=p] > *'); node.focus()")
    moved = Points([7, 5, 1], [7, 5, 1], key="p", draggable=True)
    for marks in ([Line([0, 1], [0, 1]), moved], [moved, Rule(x=1)]):
        show(page, replace(HANDLES, marks=marks))
        assert page.evaluate("document.activeElement === node")
        assert page.locator("[data-mark]").count() == 2
    assert centre(page, "p") == pytest.approx(pixel(page, 0.7, 0.7), abs=0.2)


def test_mouse_drag_reports_data_coordinates_while_the_axes_hold_still(page, show):
    show(page, HANDLES)
    before = ticks(page)
    page.mouse.move(*centre(page, "p", 1))
    page.mouse.down()
    show(page, replace(HANDLES, x=Scale(domain=(0, 1000))))
    page.mouse.move(*pixel(page, 0.8, 0.1))
    assert ticks(page) == before
    page.mouse.up()
    assert "1,000" in ticks(page)
    events = page.evaluate("events")
    assert [event["phase"] for event in events] == ["start", "move", "end"]
    assert (events[1]["mark"], events[1]["index"]) == ("p", 1)
    assert (events[1]["x"], events[1]["y"]) == pytest.approx((8, 1), abs=0.03)


def test_a_finger_drags_a_rule(open_page, show):
    page = open_page(has_touch=True, is_mobile=True, viewport={"width": 390, "height": 200})
    show(page, Chart([Rule(y=8, key="limit", draggable=True)], *TEN))
    screen = page.context.new_cdp_session(page)
    for kind, up in [("Start", 0.8), ("Move", 0.85), ("Move", 0.95), ("End", None)]:
        points = [dict(zip("xy", pixel(page, 0.3, up), strict=True))] if up else []
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function("events.at(-1)?.phase === 'end'")
    assert page.evaluate("events.at(-1).y") == pytest.approx(9.5, abs=0.1)
    assert page.evaluate("scrollY") == 0


def test_keys_choose_a_handle_and_move_it(page, show):
    show(page, HANDLES)
    for key in ["Tab", "Enter", "Shift+ArrowRight", "Shift+ArrowRight"]:
        page.keyboard.press(key)
    last = page.evaluate("events.at(-1)")
    assert (last["phase"], last["index"]) == ("end", 1)
    assert (last["x"], last["y"]) == pytest.approx((7, 5))


def test_a_cell_is_chosen_by_pointer_or_keys_and_tells_its_value(page, show):
    cells = Heatmap([[1.5, 2, 3], [4, 5, -6.25]], key="cells", clickable=True)
    show(page, Chart([cells], Scale(categories="abc"), Scale(categories=["top", "bottom"])))
    page.mouse.click(*pixel(page, 0.9, 0.2))
    assert page.locator(".cm-tip div").all_text_contents() == ["bottom", "c: −6.25"]
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert page.evaluate("events.map(event => event.index)") == [5, 1]


def test_a_click_on_the_plot_gives_data_coordinates(page, show):
    show(page, Chart([], *TEN, clickable=True))
    page.mouse.click(*pixel(page, -0.03, 0.5))
    page.mouse.click(*pixel(page, 0.25, 0.6))
    (event,) = page.evaluate("events")
    assert event["mark"] is None
    assert (event["x"], event["y"]) == pytest.approx((2.5, 6), abs=0.03)


def test_a_box_turns_and_stays_turned_when_repainted(page, show):
    show(page, BOWL)
    start = centre(page, "p")
    page.mouse.move(300, 200)
    page.mouse.down()
    page.mouse.move(400, 230)
    page.mouse.up()
    turned = centre(page, "p")
    assert turned != pytest.approx(start, abs=10)
    show(page, BOWL)
    assert centre(page, "p") == turned
    page.keyboard.press("ArrowLeft")
    assert centre(page, "p") != turned


def test_a_transition_passes_between_its_ends(page, show):
    page.clock.install(time=0)
    show(page, Chart([Points(2, 2, key="p")], *TEN))
    page.clock.pause_at(60)
    show(page, Chart([Points(8, 8, key="p")], *TEN), glide=1)
    page.clock.run_for(500)
    assert centre(page, "p") == pytest.approx(pixel(page, 0.5, 0.5), abs=12)
    page.clock.run_for(600)
    assert centre(page, "p") == pytest.approx(pixel(page, 0.8, 0.8), abs=0.2)


def test_values_that_are_missing_or_vast_draw_without_error(page, show):
    wild = [1, np.nan, np.inf, -1e308, 1e200, 0]
    marks = [Points(wild, 1), Line(wild, wild), Segments(wild, 0, wild, 0, arrow=True)]
    marks += [Rects(0, 0, wild, 1), Text(wild, 1, "a"), Rule(x=np.nan, text="b"), Heatmap([wild])]
    for scales in (TEN, (), (Scale(log=True), Scale(log=True))):
        show(page, Chart(marks, *scales))
        assert "NaN" not in page.inner_html("#chart")


def test_crowded_texts_never_overlap(page, show, rng):
    x, y = rng.normal(size=(2, 80))
    show(page, Chart([Text(x, y, [f"label {i}" for i in range(80)], anchor="auto", key="t")]))
    boxes = page.locator("[data-mark=t] text:not(:empty)").evaluate_all(
        "texts => texts.map(t => t.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
    )
    assert len(boxes) > 40
    for one, other in combinations(np.reshape(boxes, (-1, 2, 2)), 2):
        assert min(np.minimum(one[1], other[1]) - np.maximum(one[0], other[0])) < 1


def test_names_appear_as_typed(page, show, awkward):
    for name in awkward:
        points = Points(0, 5, key="p", labels=[name], color=ColorBy([name]))
        marks = [points, Text(0, 2, name), Rule(y=8, text=name)]
        x, y = Scale(categories=[name]), Scale(name, (0, 10))
        show(page, Chart(marks, x, y, title=name, caption=name))
        page.mouse.move(*centre(page, "p"))
        assert page.text_content("#chart").count(name) == 10  # Three of them in the tooltip.


def test_every_kind_of_interaction_is_accessible(page, show, serious_violations):
    cells = Chart([Heatmap([[1, -2]], clickable=True)], title="Cells", caption="Two of them.")
    for chart in (HANDLES, BOWL, cells, Chart([Rule(x=1, draggable=True, name="cut")])):
        show(page, chart)
        assert serious_violations(page) == []
