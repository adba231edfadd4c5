"""Marks from rows of points, and the square charts that hold them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from comoment.present.chart import Chart, Scale
from comoment.present.marks import Line, Mark, Points, Rects, Segments, Text
from comoment.shapes import Matrix, Vector

_TURN = np.linspace(0, 2 * np.pi, 97)
CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


def dots(points: ArrayLike, **style: Any) -> Points:
    """One point, or a row for each, in two or three dimensions."""
    return Points(*np.transpose(points), **style)


def curve(points: ArrayLike, **style: Any) -> Line:
    return Line(*np.transpose(points), **style)


def links(starts: ArrayLike, ends: ArrayLike, **style: Any) -> Segments:
    (x, y, *z), (x2, y2, *z2) = np.transpose(starts), np.transpose(ends)
    return Segments(x, y, x2, y2, z=z[0] if z else None, z2=z2[0] if z else None, **style)


def label(points: ArrayLike, text: str | Sequence[str], **style: Any) -> Text:
    x, y, *z = np.transpose(points)
    return Text(x, y, text, z=z[0] if z else None, **{"anchor": "auto", "fit": False, **style})


def handle(point: ArrayLike, key: str, color: str = "orange", **style: Any) -> Points:
    """A large point, to be dragged."""
    return dots(point, key=key, color=color, size=8, draggable=True, **style)


def frame(columns: tuple[float, float], rows: tuple[float, float], key: str, color: str) -> Rects:
    """An outline around the cells from the first to the second column and row."""
    left, top, right, bottom = columns[0] - 0.5, rows[0] - 0.5, columns[1] + 0.5, rows[1] + 0.5
    return Rects(left, top, right, bottom, key=key, color=color, opacity=0, width=3, fit=False)


def restyled(chart: Chart, key: str, **changes: Any) -> Chart:
    """A ready-made chart with changes to the mark called `key`, such as to make it draggable."""
    marks = [replace(mark, **changes) if mark.key == key else mark for mark in chart.marks]
    return replace(chart, marks=marks)


def square(
    marks: Sequence[Mark], names: Sequence[str], centre: ArrayLike, reach: float, **options: Any
) -> Chart:
    """A square or a cube with equal axes, which stay still as the marks move."""
    middles = np.broadcast_to(centre, len(names))
    scales = [
        Scale(name, (at - reach, at + reach)) for name, at in zip(names, middles, strict=True)
    ]
    return Chart(marks, *scales, equal=True, **options)


def reach_of(points: Matrix, centre: Vector | float = 0.0) -> float:
    return 1.12 * float(np.abs(points - centre).max()) or 1.0
