"""A chart is a plain value: scales, and marks drawn on them in order."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from comoment.present.marks import Mark


@dataclass(frozen=True)
class Scale:
    title: str = ""
    # An end that is None is fitted to the marks. Give the ends backwards to reverse the axis.
    domain: tuple[float | None, float | None] = (None, None)
    _: KW_ONLY
    log: bool = False
    # Names for the positions 0, 1, 2... On the y axis they read downwards.
    categories: Sequence[str] = ()
    format: Literal["number", "integer", "percent"] = "number"
    hidden: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    marks: Sequence[Mark]
    x: Scale = Scale()
    y: Scale = Scale()
    z: Scale | None = None  # With a third scale the chart is a box that can be turned.
    _: KW_ONLY
    title: str = ""
    caption: str = ""
    description: str = ""  # For people who cannot see it. By default, the titles.
    aspect: float = 0.66  # The plot's height over its width.
    equal: bool = False  # Whether a unit is as long on one axis as on another.
    view: tuple[float, float] = (-55.0, 25.0)  # A box's azimuth and elevation, in degrees.
    clickable: bool = False  # Whether a click anywhere in the plot is an event.
