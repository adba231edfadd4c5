"""What a reader of a fit should be careful of."""

from collections.abc import Iterator

import numpy as np

from comoment.present.report.findings import FEW_ROWS, is_weak
from comoment.present.views.fit import FitView
from comoment.present.wording import correlation, listed, number, percent

_ROWS_FOR_A_PATTERN = 60
_ENTANGLED = 0.9


def cautions(view: FitView) -> Iterator[str]:
    found, rows = view.analysis, view.held_out
    yield from found.notices
    if found.test is None:
        yield "No rows were set aside for a test, so the error shown is a little optimistic."
    elif found.test.mse > 1.5 * found.choice.cv_mse > 1e-12 * found.test.baseline_mse:
        yield (
            f"The error in {view.target} was {number(found.test.rmse)} in the test and only "
            f"{number(found.choice.cv_mse**0.5)} in cross-validation. A few rows may account for "
            "the difference, so expect either on new ones."
        )
    if is_weak(found) and view.drivers:
        yield "The model explains so little that the effects above may be noise."
    if len(rows.actual) >= _ROWS_FOR_A_PATTERN:
        yield from _growing_errors(view)
        yield from _ceiling(view)
    yield from _entangled(view)
    yield from _thin_levels(view)
    if view.drivers:
        yield "These are associations. Changing a feature need not change the target."


def _growing_errors(view: FitView) -> Iterator[str]:
    rows, model = view.held_out, view.analysis.model
    thirds = np.array_split(np.abs(rows.errors)[np.argsort(rows.predictions)], 3)
    low, high = float(np.median(thirds[0])), float(np.median(thirds[2]))
    if high > 1.6 * low > 1e-9 * np.ptp(rows.actual) and len(thirds[0]) >= _ROWS_FOR_A_PATTERN:
        advice = " Try --log-target." if rows.actual.min() > 0 and not model.log_target else ""
        yield (
            f"Errors grow with the prediction: they are {high / low:.1f} times as large in the top "
            f"third as in the bottom third.{advice}"
        )


def _ceiling(view: FitView) -> Iterator[str]:
    actual, model = view.held_out.actual, view.analysis.model
    values, counts = np.unique(actual, return_counts=True)
    if len(values) > 20 and counts[-1] >= max(0.02 * len(actual), 5 * np.median(counts[-10:]), 10):
        yield (
            f"About {percent(counts[-1] / len(actual), 0)} of the rows have exactly the largest "
            f"{model.target}, {number(model.in_units(values[-1:]).item())}. If that is a cap on "
            "what was recorded, the model will underestimate the rows above it."
        )


def _thin_levels(view: FitView) -> Iterator[str]:
    thin = []
    for driver in view.drivers[:10]:
        if driver.levels:
            effects, rows = np.array([level[:2] for level in driver.levels]).T
            squares = rows * (effects - np.average(effects, weights=rows)) ** 2
            thin += [driver.name] * bool(squares[rows < FEW_ROWS].sum() > squares.sum() / 2)
    if thin:
        yield (
            f"Most of the effect of {listed(thin)} comes from levels that have fewer than "
            f"{FEW_ROWS} rows, so it may not hold for new ones."
        )


def _entangled(view: FitView) -> Iterator[str]:
    sample = view.analysis.sample
    names = [driver.name for driver in view.drivers[:5] if driver.slope is not None]
    values = sample.numbers[:, [sample.names.index(name) for name in names]]
    values = values[np.isfinite(values).all(axis=1)]
    if len(names) < 2 or len(values) < 3 or not np.ptp(values, axis=0).all():
        return
    correlations = np.triu(np.corrcoef(values.T), 1)
    first, second = divmod(int(np.abs(correlations).argmax()), len(names))
    if abs(strongest := correlations[first, second]) >= _ENTANGLED:
        yield (
            f"{names[first]} and {names[second]} move together ({correlation(strongest)}), so "
            "read their effects as a pair: neither changes while the other stays equal."
        )
