"""The matplotlib painter: a chart on an Axes, for papers and slides."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from comoment.present.chart import Chart
from comoment.present.drawing import Drawing, resolve
from comoment.present.lettering import POINT, Lettering
from comoment.shapes import Matrix

_MARKERS = {"circle": "o", "triangle": "^", "square": "s", "diamond": "D", "plus": "P"}
_MARKERS |= {"wedge": "v", "cross": "X", "star": "*"}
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
            _PAINTERS[mark["kind"]](ax, mark, {"zorder": 2 + order / 1000, "gid": mark["key"]})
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
    return _WIDTH_INCHES, height + 1.1 + 0.3 * bool(drawing["legend"]) + 0.3 * bool(
        drawing["caption"]
    )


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
        legend = ax.legend(list(map(_swatch, items)), names, fontsize="small", **place)
        for text in legend.get_texts():
            text.set(**lettering.font)


def _swatch(item: Drawing) -> Line2D | Patch:
    color = item["color"]
    if item["kind"] == "points":
        marker, face = _MARKERS[item["shape"]], "none" if item["hollow"] else color
        return Line2D([], [], linestyle="", marker=marker, color=color, markerfacecolor=face)
    if item["kind"] in ("line", "segments", "rule"):
        return Line2D([], [], color=color, linestyle=item["dash"])
    return Patch(facecolor=to_rgba(color, item["opacity"]), edgecolor=color)


def _places(mark: Drawing, suffix: str = "") -> Matrix:
    """One row of two or three coordinates for each element."""
    given = [mark.get(axis + suffix) for axis in "xyz"]
    return np.column_stack([values for values in given if values is not None])


def _codes(mark: Drawing, count: int) -> Any:
    return np.resize(np.array(mark["codes"], dtype=int), count)


def _colors(mark: Drawing, count: int, opacity: float) -> Any:
    return to_rgba_array(mark["colors"], opacity)[_codes(mark, count)]


def _stroke(mark: Drawing) -> Drawing:
    return {"linewidth": mark["width"] * POINT, "linestyle": mark["dash"] if mark["width"] else "-"}


def _points(ax: Any, mark: Drawing, style: Drawing) -> None:
    places, radius = _places(mark), mark["size"] * POINT
    colors = _colors(mark, len(places), mark["opacity"])
    shapes = np.array(mark["shapes"] or [mark["shape"]] * len(mark["colors"]))
    shapes = shapes[_codes(mark, len(places))]
    for shape in np.unique(shapes):
        chosen = shapes == shape
        if mark["hollow"]:
            inks = {"facecolors": "none", "edgecolors": colors[chosen], "linewidths": 1.5 * POINT}
        else:
            rim = radius / 5 if mark["size"] >= 3 else 0
            inks = {"facecolors": colors[chosen], "edgecolors": "white", "linewidths": rim}
        area = (2 * radius) ** 2 * {"star": 2.2, "diamond": 0.75, "circle": 1}.get(shape, 1.1)
        ax.scatter(*places[chosen].T, s=area, marker=_MARKERS[shape], **inks, **style)


def _line(ax: Any, mark: Drawing, style: Drawing) -> None:
    ink = {"color": mark["colors"][0], "alpha": mark["opacity"]}
    ax.plot(*_places(mark).T, **ink, **_stroke(mark), **style)


def _fill(ax: Any, outlines: Any, mark: Drawing, style: Drawing) -> None:
    inks = {"facecolors": _colors(mark, len(outlines), mark["opacity"])}
    inks["edgecolors"] = _colors(mark, len(outlines), 1.0)
    collection = PolyCollection if mark.get("z") is None else Poly3DCollection
    ax.add_collection(collection(outlines, **(inks | style)), autolim=False)


def _polygon(ax: Any, mark: Drawing, style: Drawing) -> None:
    _fill(ax, [_places(mark)], mark, _stroke(mark) | style)


def _rects(ax: Any, mark: Drawing, style: Drawing) -> None:
    x, y, x2, y2 = (mark[name] for name in ("x", "y", "x2", "y2"))
    outlines = np.array([[x, y], [x2, y], [x2, y2], [x, y2]]).transpose(2, 0, 1)
    _fill(ax, outlines, mark, {"linewidth": mark["width"] * POINT, **style})


def _surface(ax: Any, mark: Drawing, style: Drawing) -> None:
    grid = _places(mark).reshape(-1, mark["columns"], 3)
    faces = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
    mesh = {"edgecolors": "#132f6329", "linewidth": 0.4}
    _fill(ax, faces.reshape(-1, 4, 3), mark, mesh | style)


def _segments(ax: Any, mark: Drawing, style: Drawing) -> None:
    starts, ends = _places(mark), _places(mark, "2")
    colors = _colors(mark, len(starts), mark["opacity"])
    flat = mark["z"] is None
    if mark["arrow"] and flat:
        look = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, **_stroke(mark)}
        for start, end, color in zip(starts, ends, colors, strict=True):
            ax.annotate("", end, start, arrowprops={"color": color, **look}, **style)
    elif mark["arrow"]:
        ax.quiver(*starts.T, *(ends - starts).T, color=colors, arrow_length_ratio=0.12, **style)
    else:
        collection = LineCollection if flat else Line3DCollection
        lines = collection(
            list(np.stack([starts, ends], 1)), colors=colors, **_stroke(mark), **style
        )
        ax.add_collection(lines, autolim=False)


def _rule(ax: Any, mark: Drawing, style: Drawing) -> None:
    draw, at = (ax.axhline, mark["y"]) if mark["x"] is None else (ax.axvline, mark["x"])
    draw(at[0], color=mark["colors"][0], alpha=mark["opacity"], **_stroke(mark), **style)


def _image(ax: Any, mark: Drawing, style: Drawing) -> None:
    extent = [mark[edge][0] for edge in ("x", "x2", "y", "y2")]
    look = {"interpolation": "bilinear" if mark["smooth"] else "auto", "alpha": mark["opacity"]}
    if not mark["smooth"] and max(mark["rows"], mark["columns"]) <= 200:
        look["interpolation"] = "nearest"
    ax.imshow(mark["pixels"], extent=extent, origin="lower", **look, **style)


_PAINTERS: dict[str, Callable[[Any, Drawing, Drawing], None]] = {
    "points": _points,
    "line": _line,
    "polygon": _polygon,
    "segments": _segments,
    "rects": _rects,
    "rule": _rule,
    "image": _image,
    "surface": _surface,
}
