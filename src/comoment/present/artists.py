"""Each kind of mark, and its swatch in a legend, as matplotlib's artists."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from comoment.present.drawing import Drawing
from comoment.present.lettering import POINT
from comoment.shapes import Matrix

_MARKERS = {"circle": "o", "triangle": "^", "square": "s", "diamond": "D", "plus": "P"}
_MARKERS |= {"wedge": "v", "cross": "X", "star": "*"}


def swatch(item: Drawing) -> Line2D | Patch:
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


PAINTERS: dict[str, Callable[[Any, Drawing, Drawing], None]] = {
    "points": _points,
    "line": _line,
    "polygon": _polygon,
    "segments": _segments,
    "rects": _rects,
    "rule": _rule,
    "image": _image,
    "surface": _surface,
}
