"""Charts of a linear model: its coefficients, and how it was chosen and trained."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from comoment.present.chart import Chart, Scale
from comoment.present.colors import SERIES
from comoment.present.focus import largest
from comoment.present.marks import DASHES, Line, Mark, Points, Rule, Segments, bars
from comoment.present.wording import number
from comoment.shapes import Indices, Matrix, Vector

_MOST_COEFFICIENTS = 20
_MOST_NAMED_PATHS = 7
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


def path(
    alphas: Vector,
    values: Matrix,
    names: Sequence[str],
    *,
    chosen: float | None = None,
    unit: str = "coefficient",
) -> Chart:
    """`values` has a row for each of `names` and a column for each penalty."""
    at = np.argmin(np.abs(alphas - (chosen or 0)))
    # Those that matter where the penalty was chosen come first, then those that ever do.
    order = np.lexsort((-np.abs(values).max(axis=1), -np.abs(values[:, at])))
    order = order[values[order].any(axis=1)]
    named, rest = order[:_MOST_NAMED_PATHS], order[_MOST_NAMED_PATHS:_MOST_PATHS]
    marks: list[Mark] = [
        Line(alphas, values[row], labels=[names[row]], color="light", width=1) for row in rest
    ]
    marks += [
        Line(alphas, values[row], name=names[row], color=color, dash=dash)
        for row, color, dash in zip(named, SERIES, cycle(DASHES))
    ]
    marks += _choice(chosen, "α")
    cut = f"The {_MOST_PATHS} largest of the {len(order):,} that are ever used."
    x, caption = Scale("penalty α", log=True), cut if len(order) > _MOST_PATHS else ""
    return Chart(marks, x, Scale(unit), title="Regularisation path", caption=caption)


def cross_validation(
    grid: Vector | Indices, errors: Vector, standard_errors: Vector, *, chosen: float | None = None
) -> Chart:
    """Error over a grid of penalties or, if the grid is of integers, numbers of components."""
    counts = grid.dtype.kind in "iu"
    low, high = errors - standard_errors, errors + standard_errors
    spread = "± one standard error"
    marks = [
        Segments(grid, low, grid, high, key="spread", name=spread, color="light", width=1.25),
        Line(grid, errors, key="curve", width=1.5),
        Points(grid, errors, key="errors", name="mean over the folds", size=2.4),
        *_choice(chosen, "k" if counts else "α"),
    ]
    x = Scale("components kept", format="integer") if counts else Scale("penalty α", log=True)
    return Chart(
        marks, x, _error_scale("mean squared error", errors, low), title="Cross-validation"
    )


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
        steps = np.unique(np.linspace(0, len(losses) - 1, min(len(losses), _MOST_STEPS), dtype=int))
        values = np.asarray(losses)[steps]
        line = Line(steps + first, values, key=name, labels=[name], color=color, dash=dash)
        line = replace(line, name=name) if len(curves) > 1 else line
        marks.append(line if len(steps) > 1 else Points(steps + first, values, color=color))
    losses = np.concatenate([np.zeros(0), *curves.values()])
    y = _error_scale("loss", losses, losses)
    return Chart(marks, Scale(step, format="integer"), y, title="Loss")


def _choice(chosen: float | None, symbol: str) -> list[Mark]:
    if chosen is None:
        return []
    return [Rule(x=chosen, key="chosen", text=f"{symbol} = {number(chosen, 3)}", color="ink")]


def _error_scale(title: str, errors: Vector, low: Vector) -> Scale:
    """Logarithmic when one bad value would flatten the differences between the good ones."""
    finite = errors[np.isfinite(errors)]
    log = bool(finite.size and 0 < 20 * finite.min() < finite.max() and not np.any(low <= 0))
    return Scale(title, log=log)
