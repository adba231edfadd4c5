"""Charts of a table itself: its cells, its pairs of columns, and how they vary together."""

from collections.abc import Sequence

import numpy as np

from comoment.present.chart import Chart, Scale
from comoment.present.colors import Color, ColorBy
from comoment.present.marks import Heatmap, Mark, Points, Rects, Text
from comoment.present.wording import fixed, number
from comoment.shapes import Matrix, Vector

_PANEL = 0.47  # Half the side of a scatter matrix's panel, whose centres are 1 apart.
_INSIDE = 0.41  # How far the data reaches within it.
_BINS = 14


def data_matrix(
    values: Matrix, names: Sequence[str], labels: Sequence[str] = (), *, standardized: bool = False
) -> Chart:
    """Standardised values share one ramp, which ends at three standard deviations."""
    cells = Heatmap(
        values,
        key="cells",
        title="SDs from the mean" if standardized else "value",
        domain=(-3, 3) if standardized else None,
    )
    rows = labels or [str(row + 1) for row in range(len(values))]
    return Chart([cells], Scale(categories=names), Scale(categories=rows), title="Data matrix")


def covariance(matrix: Matrix, names: Sequence[str]) -> Chart:
    return _square(Heatmap(matrix, key="cells", title="covariance", ramp="signed"), names)


def correlation(matrix: Matrix, names: Sequence[str]) -> Chart:
    return _square(Heatmap(matrix, key="cells", title="correlation", domain=(-1, 1)), names)


def _square(cells: Heatmap, names: Sequence[str]) -> Chart:
    scale = Scale(categories=names)
    edge = Rects(-0.5, -0.5, len(names) - 0.5, len(names) - 0.5, color="light", opacity=0, width=1)
    return Chart([cells, edge], scale, scale, title=cells.title.capitalize(), equal=True)


def scatter_matrix(
    values: Matrix,
    names: Sequence[str],
    labels: Sequence[str] = (),
    color: Color = "blue",
    correlations: Matrix | None = None,
) -> Chart:
    """Column i against column j in the panel at x = j, y = i, with histograms down the diagonal.

    Given `correlations`, the panels above the diagonal show those instead of mirror images.
    """
    count = len(names)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    spans = np.where(high > low, high - low, np.inf)
    offsets = (values - (low + high) / 2) / spans * 2 * _INSIDE
    down, across = np.indices((count, count)).reshape(2, -1)
    edges = across - _PANEL, down - _PANEL, across + _PANEL, down + _PANEL
    marks: list[Mark] = [Rects(*edges, key="panels", color="#f3f5f8")]
    for column in range(count):
        marks += _histogram(offsets[:, column], column, low[column], high[column])
    drawn = down != across if correlations is None else down > across
    x = across[drawn, None] + offsets.T[across[drawn]]
    y = down[drawn, None] - offsets.T[down[drawn]]
    size = float(np.clip(22 / np.sqrt(count * len(values) ** 0.6), 1.5, 3.5).round(1))
    tint = 0.75 if isinstance(color, ColorBy) else 0.55
    marks.append(
        Points(
            x.round(4), y.round(4), key="rows", labels=labels, color=color, size=size, opacity=tint
        )
    )
    if correlations is not None:
        above = down < across
        texts = [fixed(value, 2) for value in correlations[down[above], across[above]]]
        marks.append(Text(across[above], down[above], texts, key="correlations", room=0.9))
    scale = Scale(categories=names)
    return Chart(marks, scale, scale, title="Pairs of columns", equal=True)


def _histogram(offsets: Vector, place: int, low: float, high: float) -> list[Mark]:
    counts, edges = np.histogram(offsets.clip(-_INSIDE, _INSIDE), _BINS, (-_INSIDE, _INSIDE))
    floor = place + _PANEL
    tops = floor - 0.66 * counts / max(counts.max(), 1)
    span = f"{number(low, 3)} to {number(high, 3)}"
    return [
        Rects(place + edges[:-1], floor, place + edges[1:], tops, color="#a9b6c6"),
        Text(place, place - 0.34, span, color="#566170", size=0.85, room=0.94),
        Rects(place - _PANEL, floor, place + _PANEL, place - _PANEL, labels=[span], opacity=0),
    ]
