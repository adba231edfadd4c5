"""Charts of a linear model: its coefficients, and how it was chosen and trained."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from comoment.present.chart import Chart, Scale
from comoment.present.colors import SERIES
from comoment.present.focus import largest, spaced
from comoment.present.marks import DASHES, Line, Mark, Points, Rule, Segments, Text, bars
from comoment.present.wording import number
from comoment.shapes import Indices, Matrix, Vector

_MOST_COEFFICIENTS = 20
_MOST_DRIVERS = 10
_WAYS = (1, "+", "raises it", "red"), (-1, "−", "lowers it", "blue"), (0, "±", "by level", "grey")
_MOST_NAMED_PATHS = 6
_MOST_PATHS = 60
_MOST_STEPS = 1000


def coefficients(
    values: Vector,
    names: Sequence[str],
    intervals: Matrix | None = None,
    *,
    unit: str = "coefficient",
) -> Chart:
    """The largest first. `intervals` has a row of two ends for each value."""
    used = int(np.count_nonzero(values))
    shown = largest(np.abs(values), min(_MOST_COEFFICIENTS, max(used, 1)))
    places, lengths = np.arange(len(shown)), values[shown]
    labels = [f"{names[index]}\n{unit}: {number(values[index])}" for index in shown]
    color = np.where(lengths < 0, "blue", "red").tolist()
    marks: list[Mark] = [Rule(x=0, dash="solid", width=1)]
    if intervals is None:
        marks.append(
            bars(places, lengths, horizontal=True, key="values", labels=labels, color=color)
        )
    else:
        low, high = intervals[shown].T
        labels = [
            f"{label}\ninterval: {number(start)} to {number(end)}"
            for label, start, end in zip(labels, low, high, strict=True)
        ]
        marks.append(
            Segments(
                low, places, high, places, key="intervals", labels=labels, color=color, width=2
            )
        )
        marks.append(Points(lengths, places, key="values", color=color, size=4))
    notes = [f"The {len(shown)} largest of {len(values):,}."] if len(shown) < used else []
    notes += [f"Exactly zero: {len(values) - used:,}."] if used < len(values) else []
    return Chart(
        marks,
        Scale(unit),
        Scale(categories=[names[index] for index in shown]),
        title="Coefficients",
        caption=" ".join(notes),
    )


def importance(
    spreads: Vector, names: Sequence[str], slopes: Sequence[float | None], target: str
) -> Chart:
    """How far each column typically moves a prediction. A category's slope is None."""
    shown = largest(spreads, _MOST_DRIVERS).tolist()
    ways = np.sign([slopes[at] or 0 for at in shown])
    marks: list[Mark] = []
    for way, sign, name, color in _WAYS:
        if len(places := np.flatnonzero(ways == way)):
            lengths = spreads[shown][places]
            labels = [names[shown[place]] for place in places]
            texts = [sign + number(length, 3) for length in lengths]
            marks.append(
                bars(places, lengths, horizontal=True, name=name, labels=labels, color=color)
            )
            marks.append(Text(lengths, places, texts, anchor="right", size=0.95))
    cut = f" The first {len(shown)} of {len(names):,} features." * (len(shown) < len(names))
    return Chart(
        marks,
        Scale(f"typical effect on {target}", (0, 1.35 * spreads.max())),
        Scale(categories=[names[at] for at in shown]),
        title="What moves the prediction",
        caption=f"Each bar is the effect of one standard deviation.{cut}",
        aspect=0.45,
    )


def path(
    grid: Vector | Indices,
    values: Matrix,
    names: Sequence[str],
    *,
    chosen: float | None = None,
    unit: str = "coefficient",
) -> Chart:
    """`values` has a row for each of `names` and a column for each step of the `grid`."""
    at = np.argmin(np.abs(grid - (chosen or 0)))
    # Those that matter where the penalty was chosen come first, then those that ever do.
    order = np.lexsort((-np.abs(values).max(axis=1), -np.abs(values[:, at])))
    order = order[values[order].any(axis=1)]
    named, rest = order[:_MOST_NAMED_PATHS], order[_MOST_NAMED_PATHS:_MOST_PATHS]
    marks: list[Mark] = [
        Line(grid, values[row], labels=[names[row]], color="light", width=1) for row in rest
    ]
    marks += [
        Line(grid, values[row], name=names[row], color=color, dash=dash)
        for row, color, dash in zip(named, SERIES, cycle(DASHES))
    ]
    marks += _choice(chosen, grid)
    cut = f"The {_MOST_PATHS} largest of the {len(order):,} that are ever used."
    x, caption = _grid_scale(grid), cut if len(order) > _MOST_PATHS else ""
    return Chart(marks, x, Scale(unit), title="Regularisation path", caption=caption)


def cross_validation(
    grid: Vector | Indices, errors: Vector, standard_errors: Vector, *, chosen: float | None = None
) -> Chart:
    """Error over a grid of penalties or, if the grid is of integers, numbers of components."""
    low, high = errors - standard_errors, errors + standard_errors
    spread = "± one standard error"
    marks = [
        Segments(grid, low, grid, high, key="spread", name=spread, color="#9db4d3", width=1.25),
        Line(grid, errors, key="curve", width=1.5),
        Points(grid, errors, key="errors", name="mean over the folds", size=2.4),
        *_choice(chosen, grid),
    ]
    y = _error_scale("mean squared error", errors, low)
    return Chart(marks, _grid_scale(grid), y, title="Cross-validation")


def comparison(
    names: Sequence[str], errors: Vector, standard_errors: Vector, chosen: int | None = None
) -> Chart:
    places, low, high = np.arange(len(names)), errors - standard_errors, errors + standard_errors
    spread = "± one standard error"
    marks: list[Mark] = [
        Segments(low, places, high, places, key="spread", name=spread, color="grey"),
        Points(errors, places, key="errors", labels=names, size=4.5),
    ]
    if chosen is not None:
        best = Points(errors[chosen], chosen, key="chosen", labels=[names[chosen]], name="chosen")
        marks.append(replace(best, color="orange", shape="diamond", size=7))
    x = _error_scale("cross-validated mean squared error", errors, low)
    return Chart(marks, x, Scale(categories=names), title="Models compared")


def loss_curves(curves: Mapping[str, Vector], *, step: str = "epoch", first: int = 1) -> Chart:
    """Each named series of losses against its steps, which are counted from `first`."""
    marks = []
    for (name, losses), color, dash in zip(curves.items(), cycle(SERIES), cycle(DASHES)):
        steps = spaced(len(losses), _MOST_STEPS)
        values = np.asarray(losses)[steps]
        line = Line(steps + first, values, key=name, labels=[name], color=color, dash=dash)
        line = replace(line, name=name) if len(curves) > 1 else line
        marks.append(line if len(steps) > 1 else Points(steps + first, values, color=color))
    losses = np.concatenate([np.zeros(0), *curves.values()])
    y = _error_scale("loss", losses, losses)
    return Chart(marks, Scale(step, format="integer"), y, title="Loss")


def _grid_scale(grid: Vector | Indices) -> Scale:
    counts = grid.dtype.kind in "iu"
    return Scale("components kept", format="integer") if counts else Scale("penalty α", log=True)


def _choice(chosen: float | None, grid: Vector | Indices) -> list[Mark]:
    if chosen is None:
        return []
    symbol = "k" if grid.dtype.kind in "iu" else "α"
    return [Rule(x=chosen, key="chosen", text=f"{symbol} = {number(chosen, 3)}", color="ink")]


def _error_scale(title: str, errors: Vector, low: Vector) -> Scale:
    """Logarithmic when one bad value would flatten the differences between the good ones."""
    finite = errors[np.isfinite(errors)]
    log = bool(finite.size and 0 < 20 * finite.min() < finite.max() and not np.any(low <= 0))
    return Scale(title, log=log)
