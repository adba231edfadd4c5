import matplotlib
import matplotlib.pyplot as plt
import pytest

from comoment.present.browser import bundle, stylesheet, to_json

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def awkward():
    """Names that markup, templates, shells or matplotlib would each like to interpret."""
    return [
        "</script><b>x</b>",
        "$a_1$ & \\frac{",
        '"it\'s" <!--',
        "_{{ 7*7 }}",
        "цена Ωμέγα",
        "السعر",
    ]


@pytest.fixture
def show():
    """`show(page, chart)` paints into #chart, and gathers the events in `window.events`."""

    def paint(page, chart, glide=0):
        if not page.query_selector("#chart"):
            page.set_content(
                f"<!doctype html><html lang=en><title>Chart</title><style>{stylesheet()}</style>"
                "<meta name=viewport content='width=device-width'>"
                "<main id=chart style='max-width: 700px'></main>"
                f"<script type=module>{bundle()}\nwindow.events = [];"
                "window.show = (chart, glide) => paint(document.querySelector('#chart'), chart,"
                " (event) => events.push(event), glide);</script>"
            )
        page.evaluate("given => show(...given)", [to_json(chart), glide])

    return paint
