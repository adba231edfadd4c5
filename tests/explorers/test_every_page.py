"""What is true of all fifteen pages, in Chromium."""

import pytest

from comoment.explorers.catalogue import EXPLORERS

# Links at which the controls that are hidden at first appear.
REVEALING = {
    "pca": {"dimensions": "3"},
    "kernel": {"kernel": "poly"},
    "regression": {"features": "2"},
    "descent": {"optimizer": "momentum"},
    "scree": {"rebuild": True},
    "pipeline": {"stage": "pca", "pca": True},
}


def work(tab, name):
    """Change a control from the keyboard."""
    control, keyboard = tab.control(name), tab.page.keyboard
    kind = control.get_attribute("class").removeprefix("cx-control cx-")
    if kind == "slider":
        slider = control.locator('[type="range"]')
        high = slider.evaluate("input => input.value - input.min > input.max - input.value")
        slider.press("PageDown" if high else "PageUp")
    elif kind == "whole":
        control.locator("input").press("7")
        keyboard.press("Enter")
    elif kind == "toggle":
        control.locator("input").press(" ")
    elif kind == "columns":
        control.locator("summary").press("Enter")
        control.locator("input").nth(2).press(" ")
    elif kind in ("select", "data"):
        first = control.locator("select").evaluate("select => select.selectedIndex === 0")
        control.locator("select").press("ArrowDown" if first else "ArrowUp")
    else:
        control.locator('[aria-pressed="false"]').last.press("Enter")
    tab.settle()


def work_the_rest(tab, worked):
    """From the last to the first, as an earlier control may hide or clear a later one."""
    shown = tab.page.locator("[data-control]").evaluate_all(
        "all => all.map(c => c.dataset.control)"
    )
    for name in reversed([name for name in shown if name not in worked and name != "data"]):
        before = tab.page.locator(".cx-main").inner_html()
        work(tab, name)
        if name not in ("speed", "steps", "solver"):  # They leave the final numbers as they were.
            assert tab.page.locator(".cx-main").inner_html() != before, name
        assert not tab.notice(), name
        worked.add(name)


@pytest.mark.parametrize("name", EXPLORERS)
def test_every_control_works_and_the_link_restores_it(name, visit, own_table, serious_violations):
    kind, worked = EXPLORERS[name], set()
    tab = visit(f"{name}?playing=0")
    default = tab.readings()
    assert tab.page.locator(".cx-math .cx-live").count()
    assert serious_violations(tab.page) == []
    work_the_rest(tab, worked)
    if kind.takes_tables():
        tab.upload(own_table.path)
        assert own_table.path.name in tab.page.locator(".cx-footnote").text_content()
        assert not tab.page.locator(".cx img").count()
        work_the_rest(tab, worked)
    for control, value in REVEALING.get(name, {}).items():
        tab.set(control, value)
        work_the_rest(tab, worked)
    if kind.takes_tables():
        work(tab, "data")
        worked.add("data")
    assert worked == {key for key, control in kind.controls().items() if control.label}

    if name == "autoencoder":
        tab.press("Pause")
    readings, query = tab.readings(), tab.query()
    tab.page.reload()
    assert query
    assert tab.settle().readings() == readings
    if not kind.takes_tables():
        tab.press("Reset")
        assert (tab.readings(), tab.query()) == (default, {})


def test_every_page_fits_a_phone(visit, served):
    tab = visit("pca", viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    for name in EXPLORERS:
        tab.page.goto(f"{served.origin}/{name}")
        tab.settle()
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360, name
        assert tab.page.locator(".cx-side").bounding_box()["y"] < 740, name


def test_the_tour_sets_up_each_stop_and_ends_on_the_default(visit):
    tab = visit("projection")
    default = tab.readings()
    tab.press("Start")
    assert tab.value("angle") == 0
    tab.press("Stop 3 of the tour")
    assert "first principal component" in tab.remark()
    tab.press("Next")
    tab.press("Finish")
    assert tab.readings() == default


def test_a_finger_drags_a_handle(visit):
    tab = visit("projection", viewport={"width": 390, "height": 1100}, has_touch=True)
    touch = tab.page.context.new_cdp_session(tab.page)
    for phase, (x, y) in [
        ("touchStart", tab.centre("cloud", "u")),
        ("touchMove", tab.pixel("cloud", 0.4, 0.8)),
        ("touchMove", tab.pixel("cloud", 0.1, 0.5)),
    ]:
        touch.send("Input.dispatchTouchEvent", {"type": phase, "touchPoints": [{"x": x, "y": y}]})
    tab.page.wait_for_timeout(100)
    assert tab.settle().value("angle") == pytest.approx(180, abs=1)


def test_arrow_keys_move_a_handle(visit):
    tab = visit("regularisation")
    tab.mark("plane", "ols").press("Shift+ArrowLeft")
    assert tab.settle().value("first") == pytest.approx(2, abs=0.02)


def test_a_slider_moves_the_page_while_it_is_held(visit):
    tab = visit("descent")
    box, before = tab.control("rate").locator('[type="range"]').bounding_box(), tab.readings()
    tab.page.mouse.move(box["x"] + 0.66 * box["width"], box["y"] + 10)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + box["width"], box["y"] + 10, steps=5)
    assert tab.settle().value("rate") == 1
    assert tab.readings() != before


def test_the_gallery_shows_every_explorer_in_order(page, served, serious_violations):
    page.goto(f"{served.origin}/#token={served.token}")
    page.locator(".cover .cm-stage").nth(len(EXPLORERS) - 1).wait_for()
    assert page.locator("li h2").all_text_contents() == [kind.title for kind in EXPLORERS.values()]
    assert served.token not in page.url
    assert serious_violations(page) == []
    page.get_by_role("link", name="Scree plot").click()
    assert page.locator("h1", has_text="Scree plot").is_enabled()
