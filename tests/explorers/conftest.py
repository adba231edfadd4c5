import os
import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

IDLE = ".cx:not([data-busy]) h1"


@contextmanager
def _serving(*arguments, port=0):
    command = [sys.executable, "-m", "comoment", "explore", "--no-browser", "--port", str(port)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *map(os.fspath, arguments)], **options) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            port, token = re.search(r"http://127\.0\.0\.1:(\d+)/#token=(\S+)", line).groups()
            origin = f"http://127.0.0.1:{port}"
            yield SimpleNamespace(origin=origin, port=int(port), token=token, process=process)
        finally:
            process.terminate()
        assert not process.communicate(timeout=20)[1]


@pytest.fixture(scope="session")
def serving():
    """`with serving(*arguments)` runs the real command. Anything on its standard error fails."""
    return _serving


@pytest.fixture(scope="session")
def served():
    with _serving() as server:
        yield server


@pytest.fixture(scope="session")
def own_table(tmp_path_factory):
    """A file with more rows than are drawn, gaps, a category, and names that look like code."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(900, 4)) @ rng.normal(size=(4, 4)) * [1, 20, 0.1, 3] + [5, 1e4, 0, -2]
    X = X.round(4)
    X[[5, 17], 1] = X[[9, 40, 41], 3] = np.nan
    names = ["<img src=x onerror=alert(1)>", "it's {odd}", "width", "price"]
    lines = [
        ",".join([*("" if np.isnan(value) else str(value) for value in row), "ab"[at % 2]])
        for at, row in enumerate(X)
    ]
    path = tmp_path_factory.mktemp("own") / "my table.csv"
    path.write_text("\n".join([",".join([*names, "kind"]), *lines]))
    return SimpleNamespace(path=path, X=X, names=names)


class Tab:
    """Works a page as a person would, and waits for each answer."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.locator(IDLE).wait_for()
        return self

    def control(self, name):
        return self.page.locator(f'[data-control="{name}"]')

    def set(self, name, value):
        control = self.control(name)
        kind = control.get_attribute("class").removeprefix("cx-control cx-")
        if kind in ("slider", "whole"):
            control.locator('[type="text"]').fill(str(value))
            self.page.keyboard.press("Enter")
        elif kind == "toggle":
            control.locator("input").set_checked(value)
        elif kind in ("select", "data"):
            control.locator("select").select_option(str(value))
        else:
            control.locator(f'button[value="{value}"]').click()
        self.settle()

    def value(self, name):
        return float(self.control(name).locator('[type="text"]').input_value())

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()
        self.settle()

    def upload(self, path):
        self.page.locator('[type="file"]').set_input_files(path)
        self.page.locator('select[name="data"] option[value="own"]').wait_for(state="attached")
        self.settle()

    def readings(self):
        texts = self.page.locator(".cx-readings :is(dt, dd)").all_text_contents()
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def shows(self, label, expected):
        """The reading is `expected`, to the digits that it has."""
        text = self.readings()[label].replace("−", "-").replace(",", "").removesuffix("°")
        unit = 0.01 if text.endswith("%") else 1
        digits, _, exponent = text.removesuffix("%").partition("e")
        last = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2])) * unit
        fixed = text.endswith("%") or abs(expected) < 1e-9 or "." in digits
        tolerance = 0.51 * last if fixed else min(0.51 * last, 5.1e-3 * abs(expected))
        assert float(text.removesuffix("%")) * unit == pytest.approx(expected, abs=tolerance), label

    def remark(self):
        return self.page.locator(".cx-remark").text_content()

    def notice(self):
        return self.page.locator(".cx-banner").text_content()

    def query(self):
        self.page.wait_for_timeout(200)  # The address is rewritten a few times a second.
        return self.page.evaluate("Object.fromEntries(new URLSearchParams(location.search))")

    def data(self):
        """The X that "Show code" builds."""
        if not self.page.locator(".cx-code[open]").count():
            self.page.get_by_text("Show code").click()
        self.page.locator(".cx-code pre", has_text="print").wait_for()
        code, scope = self.page.locator(".cx-code pre").text_content(), {}
        kept = re.match(r"(?s).*?\n(?=X, y = |pca = |angle = |linear = |X = comoment\.stand)", code)
        exec(kept[0], scope)
        return scope["X"]

    def mark(self, panel, key, index=0):
        return self.page.locator(f'[data-panel="{panel}"] [data-mark="{key}"] > *').nth(index)

    def centre(self, panel, key, index=0):
        box = self.mark(panel, key, index).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def pixel(self, panel, across, up):
        """The screen position at shares of a plot's width and height."""
        plot = self.page.locator(f'[data-panel="{panel}"] .cm-plot')
        self.page.locator(f'[data-panel="{panel}"]').scroll_into_view_if_needed()
        box = plot.bounding_box()
        return box["x"] + across * box["width"], box["y"] + (1 - up) * box["height"]

    def click(self, panel, across, up):
        self.page.mouse.click(*self.pixel(panel, across, up))
        self.settle()

    def drag(self, panel, key, across, up, index=0):
        """With the real mouse. The page must have changed before the button is let go."""
        target, before = self.pixel(panel, across, up), self.readings()
        self.page.mouse.move(*self.centre(panel, key, index))
        self.page.mouse.down()
        self.page.mouse.move(*target, steps=4)
        assert self.settle().readings() != before
        self.page.mouse.up()
        self.settle()


@pytest.fixture
def visit(open_page, served):
    def go(link, server=served, token=True, **options):
        page = open_page(reduced_motion="reduce", **options)
        page.goto(f"{server.origin}/{link}{f'#token={server.token}' * token}")
        return Tab(page).settle()

    return go


@pytest.fixture
def tab_of():
    return Tab
