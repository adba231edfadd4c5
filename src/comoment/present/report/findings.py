"""A fit in plain words: how good it is, what drives it, and what to be careful of."""

import math
from collections.abc import Iterator

import numpy as np

from comoment.present.report.document import Figure
from comoment.present.views.fit import Driver, FitView
from comoment.present.wording import correlation, counted, listed, number, percent
from comoment.workflow.analysis import Analysis
from comoment.workflow.candidates import MODEL_NAMES

_ROWS_FOR_A_PATTERN = 60
_FEW_ROWS = 10
_ENTANGLED = 0.9


def headline(found: Analysis) -> str:
    name, target = MODEL_NAMES[found.choice.model], found.model.target
    start = f"{name[0].upper()}{name[1:]} predicts"
    if (test := found.test_in_units or found.test) is None:
        fitted, error = FitView(found).target, number(found.choice.cv_mse**0.5, 3)
        return f"{start} {fitted} with a typical error of {error} in cross-validation"
    if not test.mse < test.baseline_mse:
        return f"{start} {target} no better than guessing its mean"
    if _is_weak(found):
        return f"{start} {target} hardly better than guessing its mean"
    if test.r2 < 0:
        return f"{start} {target} better than the training mean, but worse than the test rows' own"
    gain = 1 - math.sqrt(test.mse / test.baseline_mse)
    less = "over 99%" if gain > 0.99 else percent(gain, 0)
    return f"{start} {target} with {less} less error than guessing its mean"


def _is_weak(found: Analysis) -> bool:
    """Whether the test error is within a twentieth of guessing's, as chance alone can make it."""
    test = found.test_in_units or found.test
    return test is not None and test.rmse > 0.95 * test.baseline_mse**0.5


def figures(view: FitView) -> list[Figure]:
    found = view.analysis
    used = Figure(f"{len(view.drivers):,} of {len(found.model.features):,}", "features used")
    if (test := found.test_in_units or found.test) is None:
        error = Figure(number(found.choice.cv_mse**0.5), "typical error in cross-validation (RMSE)")
        return [error, used, Figure(f"{found.account.rows_used:,}", "rows")]
    return [
        Figure(number(test.rmse), "typical error on unseen rows"),
        Figure(number(test.baseline_mse**0.5), "typical error of guessing the training mean"),
        Figure(percent(test.r2), "of the test rows' variance explained (R²)"),
        used,
    ]


def findings(view: FitView) -> Iterator[str | list[str]]:
    found = view.analysis
    rivals = [MODEL_NAMES[one.model] for one in found.candidates if one is not found.choice]
    text = f"The model is {_model_in_words(found)}"
    text += f", chosen over {listed(rivals)}." if rivals else "."
    if test := found.test_in_units or found.test:
        sample = "a sample of " if found.test and test.rows < found.test.rows else ""
        text += (
            f" On {sample}{counted(test.rows, 'row')} that played no part in choosing or training "
            f"it, its predictions missed by about {number(test.rmse)} (RMSE). Always guessing the "
            f"training rows' mean missed by {number(test.baseline_mse**0.5)}."
        )
    yield text
    if not view.drivers:
        yield "The model uses no feature, so it gives every row the same prediction."
        return
    leading = view.drivers[:3]
    names = listed([driver.name for driver in leading])
    yield f"Its predictions depend most on {names}. With all else equal:"
    yield [_effect(found, driver) for driver in leading]


def _model_in_words(found: Analysis) -> str:
    setting = found.choice.setting
    if setting.components is not None:
        return f"a regression on {counted(setting.components, 'principal component')}"
    if setting.alpha is None:
        return "ordinary least squares"
    kinds = {"ridge": "a ridge regression", "lasso": "a lasso", "elastic-net": "an elastic net"}
    return f"{kinds[setting.model]} (α = {number(setting.alpha, 3)})"


def _effect(found: Analysis, driver: Driver) -> str:
    def amount(change: float) -> str:
        if found.model.log_target:
            return f"{number(abs(100 * math.expm1(min(change, 700))), 3)}%"
        return number(abs(change), 3)

    if driver.slope is None:
        common = [level for level in driver.levels if level.rows >= _FEW_ROWS]
        differ = common and common[0].effect < common[-1].effect
        low, *_, high = common if differ else driver.levels
        gap = amount(high.effect - low.effect)
        return f"For {driver.name}, “{high.name}” is predicted {gap} higher than “{low.name}”."
    step = 10.0 ** math.floor(math.log10(driver.spread / abs(driver.slope)) + 0.3)
    dated = any(c.name == driver.name and c.role == "date" for c in found.account.columns)
    unit = f" day{'s' * (step != 1)}" if dated else ""
    way = "raises" if driver.slope > 0 else "lowers"
    change = amount(step * driver.slope)
    return f"Adding {number(step)}{unit} to {driver.name} {way} the prediction by {change}."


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
    if _is_weak(found) and view.drivers:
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
            thin += [driver.name] * bool(squares[rows < _FEW_ROWS].sum() > squares.sum() / 2)
    if thin:
        yield (
            f"Most of the effect of {listed(thin)} comes from levels that have fewer than "
            f"{_FEW_ROWS} rows, so it may not hold for new ones."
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
