"""A table's rows as points that say who they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from comoment.present.colors import Color
from comoment.present.focus import largest
from comoment.present.marks import Mark, Points, Text
from comoment.shapes import Vector

_MOST_NAMED = 5


def dots(x: ArrayLike, y: ArrayLike, labels: Sequence[str], color: Color = "blue") -> Points:
    """The more rows the fainter, so that a crowd shows its density."""
    opacity = float(np.clip(2.6 * max(np.size(x), 1) ** -0.24, 0.4, 0.9).round(2))
    return Points(x, y, key="rows", labels=labels, color=color, opacity=opacity)


def named(x: Vector, y: Vector, labels: Sequence[str], excess: Vector, name: str) -> list[Mark]:
    """Rows whose `excess` is over 1 stand out as `name`, and the worst have their labels shown."""
    flagged = np.flatnonzero(excess > 1)
    ordinary = dots(np.where(excess > 1, np.nan, x), y, labels)
    if not flagged.size:
        return [ordinary]
    flagged = flagged[largest(excess[flagged], flagged.size)]
    texts = [labels[row] for row in flagged.tolist()] if len(labels) else []
    unusual = Points(x[flagged], y[flagged], key="unusual", labels=texts, name=name, color="red")
    marks: list[Mark] = [ordinary, replace(unusual, shape="diamond", size=3.6, opacity=0.85)]
    if texts:
        worst = flagged[:_MOST_NAMED]
        marks.append(Text(x[worst], y[worst], texts[:_MOST_NAMED], key="names", anchor="auto"))
    return marks
