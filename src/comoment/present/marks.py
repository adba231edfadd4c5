"""The things that a chart draws. Positions are in data units, and sizes in CSS pixels.

Coordinates broadcast against each other. One that is not finite hides its point or breaks its line.
`labels` and a list of colours repeat when they are shorter than the mark.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from comoment.present.colors import Color, Ramp, Shape

Dash = Literal["solid", "dashed", "dotted", "dashdot"]
Anchor = Literal["center", "left", "right", "above", "below", "auto"]
# The outer edges of the first and last columns, then those of the first and last rows.
Extent = tuple[float, float, float, float]

DASHES: tuple[Dash, ...] = get_args(Dash)


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    key: str = ""  # Names the mark in events, and pairs it with itself from one paint to the next.
    name: str = ""  # Its entry in the legend.
    labels: Sequence[str] = ()  # What hovering each element says.
    color: Color = "blue"
    opacity: float = 1.0
    fit: bool = True  # Whether the scales stretch to hold it.
    clickable: bool = False


@dataclass(frozen=True, eq=False)
class Points(Mark):
    x: ArrayLike
    y: ArrayLike
    z: ArrayLike | None = None
    _: KW_ONLY
    size: float | None = None  # The radius. By default, the more points the smaller.
    shape: Shape = "circle"
    hollow: bool = False
    draggable: bool = False


@dataclass(frozen=True, eq=False)
class Line(Mark):
    x: ArrayLike
    y: ArrayLike
    z: ArrayLike | None = None
    _: KW_ONLY
    width: float = 2.0
    dash: Dash = "solid"


@dataclass(frozen=True, eq=False)
class Polygon(Mark):
    """A closed shape. `opacity` is that of its inside, and `width` that of its outline."""

    x: ArrayLike
    y: ArrayLike
    z: ArrayLike | None = None
    _: KW_ONLY
    opacity: float = 0.18
    width: float = 0.0
    dash: Dash = "solid"


@dataclass(frozen=True, eq=False)
class Segments(Mark):
    x: ArrayLike
    y: ArrayLike
    x2: ArrayLike
    y2: ArrayLike
    _: KW_ONLY
    z: ArrayLike | None = None
    z2: ArrayLike | None = None
    width: float = 1.5
    dash: Dash = "solid"
    arrow: bool = False


@dataclass(frozen=True, eq=False)
class Rects(Mark):
    """Rectangles by opposite corners. `opacity` is their inside's, and `width` their outline's."""

    x: ArrayLike
    y: ArrayLike
    x2: ArrayLike
    y2: ArrayLike
    _: KW_ONLY
    width: float = 0.0


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """`anchor` is the side of its position that a text is on.

    With "auto", each text takes a free side in turn, and one that finds none is left out.
    """

    x: ArrayLike
    y: ArrayLike
    text: str | Sequence[str]
    _: KW_ONLY
    z: ArrayLike | None = None
    color: Color = "ink"
    anchor: Anchor = "center"
    size: float = 1.0  # Relative to the axes' labels.
    bold: bool = False
    room: float | None = None  # In x units. Texts shrink to fit this width, or are left out.


@dataclass(frozen=True, eq=False, kw_only=True)
class Rule(Mark):
    """A line across the whole plot, at `x` or at `y`."""

    x: float | None = None
    y: float | None = None
    text: str = ""
    color: Color = "grey"
    width: float = 1.25
    dash: Dash = "dashed"
    draggable: bool = False


@dataclass(frozen=True, eq=False)
class Image(Mark):
    """A matrix as a picture. With no `extent`, cell (i, j) is at x = j, y = i, row 0 on top."""

    values: ArrayLike
    _: KW_ONLY
    extent: Extent | None = None
    ramp: Ramp | None = "grey"
    domain: tuple[float, float] | None = None
    smooth: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Heatmap(Image):
    """An image with a colour bar, whose values show on hovering, and in the cells if they fit."""

    title: str = ""
    ramp: Ramp | None = None
    annotate: bool = True


@dataclass(frozen=True, eq=False)
class Surface(Mark):
    """Heights `z[i, j]` over `x[j]` and `y[i]`. With `ramp=None` it is all of one `color`."""

    x: ArrayLike
    y: ArrayLike
    z: ArrayLike
    _: KW_ONLY
    ramp: Ramp | None = "blues"
    opacity: float = 0.85


def bars(
    positions: ArrayLike,
    lengths: ArrayLike,
    *,
    thickness: ArrayLike = 0.72,
    horizontal: bool = False,
    **style: Any,
) -> Rects:
    half = np.asarray(thickness) / 2
    near, far = np.asarray(positions) - half, np.asarray(positions) + half
    if horizontal:
        return Rects(0.0, near, lengths, far, **style)
    return Rects(near, 0.0, far, lengths, **style)


def contours(x: ArrayLike, y: ArrayLike, z: ArrayLike, levels: ArrayLike, **style: Any) -> Line:
    """The curves on which `z[i, j]`, sampled at `x[j]` and `y[i]`, equals each of `levels`."""
    import contourpy

    tracer = contourpy.contour_generator(x, y, z, line_type="ChunkCombinedNan")
    curves: list[Any] = [tracer.lines(level)[0][0] for level in np.ravel(levels)]
    gap = np.full((1, 2), np.nan)
    path = np.vstack([gap, *(np.vstack([curve, gap]) for curve in curves if curve is not None)])
    return Line(path[:, 0], path[:, 1], **{"color": "grey", "width": 1.0, **style})


def shading(x: ArrayLike, y: ArrayLike, z: ArrayLike, **style: Any) -> Image:
    """A soft wash of colour for `z[i, j]` over evenly spaced `x[j]` and `y[i]`."""
    across, up = np.asarray(x), np.asarray(y)
    dx, dy = (across[1] - across[0]) / 2, (up[1] - up[0]) / 2
    extent = (across[0] - dx, across[-1] + dx, up[0] - dy, up[-1] + dy)
    return Image(z, extent=extent, smooth=True, **{"ramp": None, "opacity": 0.4, **style})
