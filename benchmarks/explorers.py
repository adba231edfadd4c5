"""Time the explorers in real Chromium: first paint, pointer to redraw, and thirty tabs at once."""

import argparse
import itertools
import json
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from comoment.explorers.catalogue import EXPLORERS

# The panel and the mark that is dragged in each explorer that has one at its defaults.
HANDLES = {
    "covariance": ("pair", "rows"),
    "projection": ("cloud", "u"),
    "pca": ("raw", "rows"),
    "scree": ("cumulative", "threshold"),
    "eigenfaces": ("error", "k"),
    "regression": ("data", "rows"),
    "regularisation": ("plane", "ols"),
    "descent": ("map", "start"),
    "race": ("b", "start"),
    "secretary": ("chance", "cutoff"),
}
IDLE = ".cx:not([data-busy]) h1"
TABS = 30

# A drag's delay runs from the pointer event that it reports to the end of the frame that shows it.
STOPWATCH = """
window.delays = [];
const asked = [];
let moved = 0;
for (const type of ["pointermove", "pointerrawupdate"]) {
    addEventListener(type, (event) => { moved = event.timeStamp; }, true);
}
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) {
    asked.push(JSON.parse(text).type === "drag" ? moved : 0);
    this.watched ??= !this.addEventListener("message", ({ data }) => {
        const since = data.startsWith('{"type": "answer"') && asked.shift();
        if (since) requestAnimationFrame(() => {
            const { port1, port2 } = new MessageChannel();
            port1.onmessage = () => delays.push(performance.now() - since);
            port2.postMessage(0);
        });
    });
    send.call(this, text);
};
"""


@contextmanager
def serving():
    command = [sys.executable, "-m", "comoment", "explore", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://[\d.:]+", process.stdout.readline())[0]
        finally:
            process.terminate()


def opened(context, origin, name):
    page = context.new_page()
    page.goto(f"{origin}/{name}")
    page.locator(IDLE).wait_for()
    return page


def drag(page, name, moves):
    """Round a circle without waiting for answers, as a hand would."""
    panel, key = HANDLES[name]
    chart = page.locator(f'[data-panel="{panel}"]')
    chart.scroll_into_view_if_needed()
    held = chart.locator(f'[data-mark="{key}"] > *').first.bounding_box()
    plot = chart.locator(".cm-plot").bounding_box()
    page.mouse.move(held["x"] + held["width"] / 2, held["y"] + held["height"] / 2)
    page.mouse.down()
    for angle in np.linspace(0, 4 * np.pi, moves):
        across, down = 0.5 + 0.35 * np.cos(angle), 0.5 + 0.35 * np.sin(angle)
        page.mouse.move(plot["x"] + across * plot["width"], plot["y"] + down * plot["height"])
    page.mouse.up()
    page.locator(IDLE).wait_for()
    return page.evaluate("delays")


def report(what, delays):
    median, high = np.percentile(delays, [50, 95])
    print(f"{what:<44} median {median:5.1f} ms   95th percentile {high:5.1f} ms   n={len(delays)}")
    return high


def first_paint(context, moves):
    """The browser is running already, as a person's usually is."""
    page, seconds = context.new_page(), []
    for _ in range(3):
        started = time.time()
        with serving() as origin:
            page.goto(origin)
            painted = page.evaluate(
                """new Promise((resolve) => new PerformanceObserver((list) => {
                    const [paint] = list.getEntriesByName("first-contentful-paint");
                    if (paint) resolve(performance.timeOrigin + paint.startTime);
                }).observe({ type: "paint", buffered: true }))"""
            )
            page.goto(f"{origin}/pca")
            page.locator(IDLE).wait_for()
            seconds.append([painted / 1000 - started, time.time() - started])
            page.goto("about:blank")
    gallery, explorer = np.median(seconds, axis=0)
    print(f"From the command to the gallery's first paint: {gallery:.2f} s")
    print(f"From the command to an explorer opened straight away: {explorer:.2f} s")
    return gallery < 1.5


def pointer_to_redraw(context, moves):
    worst = 0
    with serving() as origin:
        for name in HANDLES:
            with opened(context, origin, name) as page:
                worst = max(worst, report(name, drag(page, name, moves)))
    return worst < 50


def thirty_tabs(context, moves):
    """One tab is dragged among thirty, and then thirty connections all ask at once."""
    with serving() as origin:
        names = list(itertools.islice(itertools.cycle(EXPLORERS), TABS))
        pages = [opened(context, origin, f"{name}?playing=0") for name in names]
        page = pages[names.index("regression")]
        page.bring_to_front()
        among = report(f"regression, with {TABS} tabs open", drag(page, "regression", moves))

        def slide(tab):
            address, delays = f"{origin.replace('http', 'ws')}/projection/live", []
            with connect(address, origin=origin, proxy=None) as socket:
                for step in range(20):
                    message = {"type": "set", "name": "angle", "value": str(tab + 10 * step)}
                    started = time.perf_counter()
                    socket.send(json.dumps(message))
                    socket.recv()
                    delays.append(1000 * (time.perf_counter() - started))
            return delays

        with ThreadPoolExecutor(TABS) as pool:
            delays = np.concatenate(list(pool.map(slide, range(TABS))))
        crowd = report(f"answers, with {TABS} sliders moving at once", delays)
    return among < 100 and crowd < 500


def main():
    parts = {"paint": first_paint, "drag": pointer_to_redraw, "tabs": thirty_tabs}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.explorers", description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--moves", type=int, default=100, help="pointer moves in each drag")
    options, met = parser.parse_args(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in [options.only] if options.only else parts:
            with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
                context.add_init_script(STOPWATCH)
                met.append(parts[name](context, options.moves))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
