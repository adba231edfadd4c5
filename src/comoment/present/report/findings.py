"""A fit in plain words: how good it is, and what drives it."""

import math
from collections.abc import Iterator

from comoment.plurals import counted
from comoment.present.report.document import Figure
from comoment.present.views.fit import Driver, FitView
from comoment.present.wording import listed, number, percent
from comoment.workflow.analysis import Analysis, Score
from comoment.workflow.candidates import MODEL_NAMES

FEW_ROWS = 10


def headline(found: Analysis) -> str:
    name, target = MODEL_NAMES[found.choice.model], found.model.target
    start = f"{name[0].upper()}{name[1:]} predicts"
    if (test := _told(found)) is None:
        fitted, error = found.model.fitted_target, number(found.choice.cv_mse**0.5, 3)
        return f"{start} {fitted} with a typical error of {error} in cross-validation"
    if not test.mse < test.baseline_mse:
        return f"{start} {target} no better than guessing its mean"
    if is_weak(found):
        return f"{start} {target} hardly better than guessing its mean"
    if test.r2 < 0:
        return f"{start} {target} better than the training mean, but worse than the test rows' own"
    gain = 1 - math.sqrt(test.mse / test.baseline_mse)
    less = "over 99%" if gain > 0.99 else percent(gain, 0)
    return f"{start} {target} with {less} less error than guessing its mean"


def _told(found: Analysis) -> Score | None:
    """The test as a reader is told it: in the target's own units, though its log was fitted."""
    return found.test_in_units or found.test


def is_weak(found: Analysis) -> bool:
    """Whether the test error is within a twentieth of guessing's, as chance alone can make it."""
    test = _told(found)
    return test is not None and test.rmse > 0.95 * test.baseline_mse**0.5


def figures(view: FitView) -> list[Figure]:
    found = view.analysis
    used = Figure(f"{len(view.drivers):,} of {len(found.model.features):,}", "features used")
    if (test := _told(found)) is None:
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
    if test := _told(found):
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
        common = [level for level in driver.levels if level.rows >= FEW_ROWS]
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
