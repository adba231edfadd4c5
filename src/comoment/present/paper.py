"""The matplotlib painter: a chart on an Axes, for papers and slides."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from comoment.present.artists import PAINTERS, swatch
from comoment.present.chart import Chart
from comoment.present.drawing import Drawing, resolve
from comoment.present.lettering import Lettering

_WIDTH_INCHES = 6.4


def paint(chart: Chart, ax: Axes | None = None) -> Axes:
    """Draw on `ax`, or on a new figure. A chart with three scales needs a 3D Axes."""
    drawing = resolve(chart)
    own = ax is None
    if ax is None:
        figure = plt.figure(figsize=_figure_size(drawing), layout="compressed")
        ax = figure.add_subplot(projection="3d" if chart.z else None)
    lettering = Lettering(ax, drawing)
    for order, mark in enumerate(drawing["marks"]):
        if mark["kind"] != "text":
            PAINTERS[mark["kind"]](ax, mark, {"zorder": 2 + order / 1000, "gid": mark["key"]})
    _frame(ax, drawing, lettering)
    _key(ax, drawing, lettering, outside=own)
    lettering.write(caption=own)
    return ax


def _figure_size(drawing: Drawing) -> tuple[float, float]:
    height = min(max(0.82 * _WIDTH_INCHES * drawing["aspect"], 1.0), 5.4)
    if drawing["z"]:
        height = 4.6
    elif not drawing["equal"] and 0 < (rows := len(drawing["y"]["categories"])) <= 40:
        height = min(max(height, 0.2 * rows), 0.4 * rows)
    extras = bool(drawing["legend"]) + bool(drawing["caption"])
    return _WIDTH_INCHES, height + 1.1 + 0.3 * extras


def _frame(ax: Any, drawing: Drawing, lettering: Lettering) -> None:
    for name in "xyz" if drawing["z"] else "xy":
        scale, axis = drawing[name], getattr(ax, f"{name}axis")
        ax.set(**{f"{name}scale": "log" if scale["log"] else "linear"})
        ax.set(**{f"{name}lim": scale["domain"]})
        axis.set_label_text("" if scale["hidden"] else scale["title"], **lettering.font)
        _ticks(axis, scale)
    ax.set_title(drawing["title"], loc="left", fontsize="medium", weight="bold", **lettering.font)
    if drawing["z"]:
        ax.computed_zorder = False
        ax.view_init(elev=drawing["view"][1], azim=drawing["view"][0])
        ax.set_box_aspect((1, 1, 1 if drawing["equal"] else 0.7), zoom=0.88)
        ax.tick_params(labelsize="small", pad=0)
        for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
            axis.set_pane_color("none")
            if axis.get_scale() == "linear":
                axis.get_major_locator().set_params(nbins=4)
        return
    ax.set_aspect("equal" if drawing["equal"] else "auto")
    ax.set_axisbelow(True)
    ax.tick_params(which="both", length=0, pad=5, labelsize="small")
    ax.spines[:].set_visible(False)
    ruled = not (drawing["x"]["hidden"] or drawing["x"]["categories"])
    ax.spines["bottom"].set(visible=ruled, color="#aab2bd")


def _ticks(axis: Axis, scale: Drawing) -> None:
    if scale["hidden"] or scale["categories"]:
        axis.set_ticks([])  # Lettering names the categories, once it knows how much room they have.
        axis.grid(False)
        return
    axis.grid(True, color="#e8ebef")
    if scale["format"] == "percent":
        axis.set_major_formatter(lambda share, _: f"{100 * share:.12g}%")
    elif scale["format"] == "integer" and not scale["log"]:
        axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    elif not scale["log"] and 1e4 <= max(map(abs, scale["domain"])) < 1e9:
        axis.set_major_formatter(ticker.EngFormatter(sep=""))


def _key(ax: Any, drawing: Drawing, lettering: Lettering, *, outside: bool) -> None:
    if bar := drawing["bar"]:
        ramp = LinearSegmentedColormap.from_list("ramp", bar["stops"])
        shades = ScalarMappable(Normalize(*bar["domain"]), ramp)
        colorbar = ax.figure.colorbar(shades, ax=ax, shrink=0.7, pad=0.03)
        colorbar.set_label(bar["title"], **lettering.font)
        colorbar.ax.tick_params(labelsize="small")
        colorbar.outline.set_edgecolor("#aab2bd")
    if items := drawing["legend"]:
        names = [item["name"] for item in items]
        beside = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
        crowded = len(items) > 4 or drawing["y"]["categories"]
        place = beside if outside and crowded and not bar else {"edgecolor": "#dde2e8"}
        legend = ax.legend(list(map(swatch, items)), names, fontsize="small", **place)
        for text in legend.get_texts():
            text.set(**lettering.font)
