"""The widget's own script runs in Chromium, with this process in the place of a kernel."""

import json
import queue

import numpy as np
import pandas as pd
import pytest

import comoment

HOST = """async ([script, style]) => {
    document.head.append(Object.assign(document.createElement("style"), { textContent: style }));
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    const model = {
        send: async (message) => window.deliver(JSON.parse(await window.kernel(message))),
        on: (_, handle) => { window.deliver = handle; },
    };
    (await import(url)).default.render({ model, el: document.querySelector("main") });
}"""


def test_widget_explores_a_frame_and_python_sees_its_state(open_page, tab_of, rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(50, 2)) @ [[2, 1], [0, 1]], columns=["a", "b"])
    widget, sent = comoment.explore("projection", data=frame, standardize=False), queue.Queue()
    widget.comm.send = lambda data, buffers: sent.put(data["content"])

    def kernel(message):
        widget._handle_msg(
            {"content": {"data": {"method": "custom", "content": message}}, "buffers": []}
        )
        return json.dumps(sent.get(timeout=30))

    page = open_page(reduced_motion="reduce")
    (tmp_path / "notebook.html").write_text("<!doctype html><main></main>")
    page.goto((tmp_path / "notebook.html").as_uri())
    page.expose_function("kernel", kernel)
    page.evaluate(HOST, [widget._esm, widget._css])
    tab = tab_of(page).settle()
    tab.drag("cloud", "u", 0.9, 0.5)
    angle = np.radians(widget.state.angle)
    assert np.cos(angle) > 0.999
    tab.shows("Variance along u", np.var(frame.to_numpy() @ [np.cos(angle), np.sin(angle)], ddof=1))


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("pcaa", {}, "must be one of"),
        ("race", {"data": "example:iris"}, "takes no data"),
        ("descent", {"rate": 7}, "cannot be '7'"),
        ("descent", {"speed": 7}, "no setting called 'speed'"),
    ],
)
def test_a_mistaken_call_is_explained(name, options, words):
    with pytest.raises(comoment.InputError, match=words):
        comoment.explore(name, **options)
