"""A state as the JSON that web/explorer.js draws, less whatever it has been sent already."""

import math
from typing import Any

from comoment.errors import InputError
from comoment.explorers.controls import settle
from comoment.explorers.explorer import Explorer
from comoment.explorers.links import to_query
from comoment.explorers.view import Console, Panel, View
from comoment.present.browser import to_json
from comoment.present.chart import Chart

Json = dict[str, Any]


def sentence(message: object) -> str:
    """An error's message, which is written to follow "error:", as one that stands alone."""
    first, space, rest = str(message).partition(" ")
    return f"{first.capitalize() if first.isalpha() and first.islower() else first}{space}{rest}"


class Screen:
    def __init__(self) -> None:
        self._parts: Json = {}
        self._charts: dict[str, tuple[Chart, Json]] = {}

    @property
    def blank(self) -> bool:
        return not self._parts

    def update(self, state: Explorer) -> Json:
        try:
            view = state.view()
        except InputError as error:
            view = View(remark=f"There is nothing to draw. {sentence(error)}")
        parts, charts, redrawn = _controls(state) | _words(view), {}, {}
        for row in view.panels:
            for name, panel in row.items():
                if isinstance(chart := panel.content, Chart):
                    old, old_json = self._charts.get(name, (None, {}))
                    charts[name] = chart, old_json if chart is old else to_json(chart)
                    if charts[name][1] != old_json:
                        redrawn[name] = _abridged(charts[name][1], old_json)
        changed = {name: part for name, part in parts.items() if part != self._parts.get(name)}
        self._parts, self._charts = parts, charts
        return {"parts": changed, "charts": redrawn}

    def rounded(self, panel: str, axis: str, value: float) -> float:
        """A pointer's position, without the digits that are finer than a pixel."""
        if panel not in self._charts:
            raise InputError("that chart is no longer on the page.")
        scale = self._charts[panel][1][axis]
        low, high = sorted(scale["domain"])
        span = high - low
        value = min(max(value, low if scale["log"] else low - span), high + span)
        return round(value, 3 - math.floor(math.log10(value if scale["log"] else span)))


def _abridged(chart: Json, old: Json) -> Json:
    """With each mark that has not changed given by its key alone."""
    known = {mark["key"]: mark for mark in old.get("marks", ())}
    marks = [mark["key"] if mark == known.get(mark["key"]) else mark for mark in chart["marks"]]
    return chart | {"marks": marks}


def _controls(state: Explorer) -> Json:
    controls, values = [], {}
    for name, control in state.controls().items():
        if control.label and settle(control.when, state):
            value, label = getattr(state, name), settle(control.label, state)
            controls.append({"name": name, "label": label, **control.shown(value, state)})
            values[name] = control.text(value)
    buttons = [
        {"name": name, "label": label, "enabled": bool(settle(when, state)), "plays": plays}
        for name, (label, when, plays) in state.buttons().items()
    ]
    return {
        "about": {"title": state.title, "advice": state.advice, "tour": state.tour},
        "controls": controls,
        "values": values,
        "buttons": buttons,
        "query": to_query(state),
        "frameSeconds": state.frame_seconds if state.playing else 0,
    }


def _words(view: View) -> Json:
    return {
        "rows": [[_panel(name, panel) for name, panel in row.items()] for row in view.panels],
        "readings": [(one.label, one.written(one.value)) for one in view.readings],
        "remark": view.remark,
        "formulas": [(formula.title, formula.mathml()) for formula in view.formulas],
        "code": view.script,
        "footnote": view.footnote,
    }


def _panel(name: str, panel: Panel) -> Json:
    content = panel.content
    return {
        "name": name,
        "weight": panel.weight,
        "control": panel.control,
        "status": panel.status,
        "chart": isinstance(content, Chart),
        "console": content if isinstance(content, Console) else None,
    }
