"""A chart with its domains, colours and legend worked out: all that a painter needs to know.

web/types.js describes the result. What is left to the painters is what depends on pixels.
"""

import math
from typing import Any

import numpy as np

from comoment.present import colors
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Heatmap, Image, Mark, Points, Rects, Rule, Surface, Text
from comoment.present.wording import alike, number
from comoment.shapes import Vector

Drawing = dict[str, Any]

_COORDINATES = ("x", "y", "z", "x2", "y2", "z2")
_MARGIN = 0.05
_MOST_ANNOTATED_CELLS = 400
_LARGEST = 1e300  # Leaves room to add margins to a domain.


def resolve(chart: Chart) -> Drawing:
    marks = [_mark(mark, place) for place, mark in enumerate(chart.marks)]
    pictured = any(isinstance(mark, Image) and mark.extent is None for mark in chart.marks)
    scales = {"x": chart.x, "y": chart.y} | ({"z": chart.z} if chart.z else {})
    domains = {axis: _domain(scale, axis, chart, marks) for axis, scale in scales.items()}
    if chart.y.domain == (None, None) and (pictured or chart.y.categories):
        domains["y"] = domains["y"][::-1]
    aspect = chart.aspect
    if chart.equal:
        loose = [s.domain == (None, None) and not s.categories for s in scales.values()]
        if chart.z or (any(loose) and not pictured):
            domains = _widened(domains, 1.0 if chart.z else aspect)
        aspect = abs(np.ptp(domains["y"]) / np.ptp(domains["x"]))
    titles = " against ".join(filter(None, [chart.y.title, chart.x.title]))
    bars = [bar for mark in marks if (bar := mark.pop("bar", None))]
    return {
        **vars(chart),
        **{axis: _scale(scale, domains[axis]) for axis, scale in scales.items()},
        "description": chart.description or ". ".join(filter(None, [chart.title, titles])),
        "aspect": float(aspect),
        "marks": marks,
        "legend": list({item["name"]: item for mark in marks for item in _legend(mark)}.values()),
        "bar": bars[0] if bars else None,
    }


def _scale(scale: Scale, domain: list[float]) -> Drawing:
    return vars(scale) | {"domain": domain, "categories": list(map(str, scale.categories))}


def _mark(mark: Mark, place: int) -> Drawing:
    kind = "image" if isinstance(mark, Image) else type(mark).__name__.lower()
    drawn = vars(mark) | {"kind": kind, "key": mark.key or f"{kind}-{place}"}
    drawn["labels"] = list(map(str, mark.labels))
    color = drawn.pop("color")
    if isinstance(mark, Surface):
        across, up = np.meshgrid(np.asarray(mark.x), np.asarray(mark.y))
        drawn |= {"x": across, "y": up, "columns": across.shape[1]}
        if mark.ramp:
            heights = np.asarray(mark.z, dtype=float)
            color = colors.ColorBy(heights[:-1, :-1] / 2 + heights[1:, 1:] / 2, ramp=mark.ramp)
    drawn |= vars(colors.palette(color))
    if isinstance(mark, Image):
        drawn |= _picture(mark)
    given = [name for name in _COORDINATES if drawn.get(name) is not None]
    arrays = np.broadcast_arrays(*(np.asarray(drawn[name], dtype=float) for name in given))
    drawn |= {name: array.ravel() for name, array in zip(given, arrays, strict=True)}
    if isinstance(mark, Surface):
        drawn["bar"] = None  # The z axis says what the colours would.
    elif isinstance(mark, Text | Rule):
        drawn["text"] = [mark.text] if isinstance(mark.text, str) else list(map(str, mark.text))
    elif isinstance(mark, Points) and mark.size is None:
        crowd = max(arrays[0].size, 1)
        drawn["size"] = round(min(max(10 * crowd**-0.2, 2.0), 4.5) + mark.draggable, 1)
    return drawn


def _picture(image: Image) -> Drawing:
    values = np.atleast_2d(np.asarray(image.values, dtype=float))
    rows, columns = values.shape
    heat = image if isinstance(image, Heatmap) else None
    bar = colors.color_bar(values, heat.title if heat else "", image.ramp, image.domain)
    pixels = colors.along(bar, values)
    x, x2, y, y2 = image.extent or (-0.5, columns - 0.5, -0.5, rows - 0.5)
    drawn = {"x": x, "x2": x2, "y": y, "y2": y2, "rows": rows, "columns": columns}
    drawn |= {"pixels": pixels, "values": values.ravel() if heat else None, "text": []}
    if heat and heat.annotate and values.size <= _MOST_ANNOTATED_CELLS:
        drawn["text"] = _cell_texts(values.ravel().tolist(), max(map(abs, bar["domain"])))
        drawn |= vars(colors.palette(np.where(colors.is_dark(pixels), "white", "#000000").tolist()))
        drawn["codes"] = np.ravel(drawn["codes"]).tolist()
    return drawn | {"bar": bar if heat else None}


def _cell_texts(values: list[float], largest: float) -> list[str]:
    if largest >= 10 or all(value.is_integer() for value in values):
        return [number(value, 3) for value in values]
    return list(map(alike([min(largest, 0.99)], 2), values))


def _legend(mark: Drawing) -> list[Drawing]:
    style = {name: mark.get(name) for name in ("kind", "dash", "hollow", "opacity", "shape")}
    groups = zip(mark["groups"], mark["colors"], mark["shapes"], strict=False)
    items = [
        style | {"name": name, "color": color, "shape": shape} for name, color, shape in groups
    ]
    if mark["name"] and mark["colors"] and not items:
        return [style | {"name": mark["name"], "color": mark["colors"][0]}]
    return items


def _domain(scale: Scale, axis: str, chart: Chart, marks: list[Drawing]) -> list[float]:
    start, end = scale.domain
    if start is not None and end is not None:
        low, high = start, end
    elif scale.categories:
        low, high = -0.5, len(scale.categories) - 0.5
    else:
        low, high = _fitted(scale, axis, chart, marks)
    low, high = low if start is None else start, high if end is None else end
    if low == high or (low > high and None in scale.domain):
        step = abs(low) or 1.0
        low, high = (high - step, high) if start is None else (low, low + step)
    return [float(low), float(high)]


def _fitted(scale: Scale, axis: str, chart: Chart, marks: list[Drawing]) -> tuple[float, float]:
    """The marks' range with a margin, except beyond a picture's edge or the base of bars."""
    reach: list[Vector] = [np.array([end for end in scale.domain if end is not None], dtype=float)]
    edges: list[float] = []
    for mark, drawn in zip(chart.marks, marks, strict=True):
        for values in (drawn.get(axis), drawn.get(f"{axis}2")):
            if values is not None and mark.fit:
                reach.append(values)
                if isinstance(mark, Image) or (isinstance(mark, Rects) and not values.any()):
                    edges.extend(values[:1])
    values = np.concatenate(reach)
    values = values[(np.abs(values) < _LARGEST) & ((values > 0) | (not scale.log))]
    if not values.size:
        return (1.0, 10.0) if scale.log else (0.0, 1.0)
    ends = np.array([values.min(), values.max()])
    low, high = np.log10(ends) if scale.log else ends
    if high - low <= 1e-14 * abs(high):
        padded = np.array([low, high]) + np.array([-1, 1]) * (abs(high) * 0.1 or 1.0)
    else:
        margins = np.where(np.isin(ends, edges) | bool(chart.z), 0, (high - low) * _MARGIN)
        padded = np.array([low, high]) + margins * [-1, 1]
    return tuple(10 ** np.clip(padded, -307, 307) if scale.log else padded)


def _widened(domains: dict[str, list[float]], aspect: float) -> dict[str, list[float]]:
    """The smallest domains that hold these, and whose spans are in the plot's proportions."""
    sides = {"x": 1.0, "y": aspect, "z": 1.0}
    unit = max(abs(end - start) / sides[axis] for axis, (start, end) in domains.items())
    widened = {}
    for axis, (start, end) in domains.items():
        middle, half = (start + end) / 2, math.copysign(unit * sides[axis] / 2, end - start)
        widened[axis] = [middle - half, middle + half]
    return widened
