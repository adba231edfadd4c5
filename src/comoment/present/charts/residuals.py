"""Charts of a model's errors: how large they are, and whether they hide a pattern."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from comoment.present.chart import Chart, Scale
from comoment.present.charts.rows import dots, named
from comoment.present.marks import Line, Mark, Rule
from comoment.shapes import Vector

_ROWS_FOR_A_TREND = 25  # In each of its steps.
_INFLUENTIAL = 0.5  # Cook's distance.


def predicted(
    actual: Vector, predictions: Vector, labels: Sequence[str] = (), target: str = "value"
) -> Chart:
    ends = [min(actual.min(), predictions.min()), max(actual.max(), predictions.max())]
    marks = [
        dots(actual, predictions, labels),
        Line(
            ends,
            ends,
            key="perfect",
            name="perfect prediction",
            color="ink",
            width=1,
            dash="dashed",
        ),
    ]
    x, y = Scale(f"actual {target}"), Scale(f"predicted {target}")
    return Chart(marks, x, y, title="Predicted against actual", equal=True, aspect=0.8)


def residuals(
    actual: Vector, predictions: Vector, labels: Sequence[str] = (), target: str = "value"
) -> Chart:
    errors = actual - predictions
    marks: list[Mark] = [Rule(y=0, dash="solid", width=1), dots(predictions, errors, labels)]
    if (steps := min(len(errors) // _ROWS_FOR_A_TREND, 12)) >= 3:
        groups = np.array_split(np.argsort(predictions), steps)
        x, y = np.array([[predictions[rows].mean(), errors[rows].mean()] for rows in groups]).T
        marks.append(Line(x, y, key="trend", name="local mean", color="orange", width=2.5))
    scales = Scale(f"predicted {target}"), Scale("actual − predicted")
    return Chart(marks, *scales, title="Residuals", aspect=0.8)


def quantiles(errors: Vector, labels: Sequence[str] = ()) -> Chart:
    """A normal Q-Q plot, with Blom's plotting positions and a line through the quartiles."""
    normal = NormalDist().inv_cdf
    ranks = np.argsort(np.argsort(errors))
    expected = np.array([normal((rank + 5 / 8) / (len(errors) + 1 / 4)) for rank in ranks])
    lower, upper = np.quantile(errors, [0.25, 0.75])
    ends = np.array([expected.min(), expected.max()])
    line = (lower + upper) / 2 + ends * (upper - lower) / (2 * normal(0.75))
    marks = [
        dots(expected, errors, labels),
        Line(ends, line, key="normal", name="normal errors", color="ink", width=1, dash="dashed"),
    ]
    return Chart(marks, Scale("normal quantile"), Scale("residual"), title="Normal Q-Q")


def influence(
    leverage: Vector, standardized: Vector, n_parameters: float, labels: Sequence[str] = ()
) -> Chart:
    """Standardised residuals against leverage, with the curve on which Cook's distance is 0.5."""
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = standardized**2 * leverage / (n_parameters * (1 - leverage))
    along = np.linspace(0, min(1.1 * leverage.max(), 1) or 1, 80)[1:]
    limit = np.sqrt(_INFLUENTIAL * n_parameters * (1 - along) / along)
    x, y = np.r_[along, np.nan, along], np.r_[limit, np.nan, -limit]
    seen = limit.min() < np.nanmax(np.abs(standardized), initial=0)
    name = f"Cook's distance {_INFLUENTIAL}" if seen else ""
    marks = [
        Rule(y=0, dash="solid", width=1),
        Line(x, y, key="cook", name=name, color="red", width=1.25, dash="dashed", fit=False),
        *named(leverage, standardized, labels, distance / _INFLUENTIAL, "influential"),
    ]
    scales = Scale("leverage", (0, None)), Scale("standardised residual")
    return Chart(marks, *scales, title="Influence")
