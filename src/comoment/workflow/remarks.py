"""What an analyst should know about a fit before relying on it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from comoment.plan import Diagnostics
from comoment.plurals import counted
from comoment.shapes import Matrix, Vector
from comoment.solvers.problem import Fit
from comoment.sources.tables.names import listing
from comoment.workflow.analysis import Score
from comoment.workflow.candidates import MODEL_NAMES, Candidate
from comoment.workflow.design import Design
from comoment.workflow.regression import RegressionModel
from comoment.workflow.supervised import FEW_GROUPS

_LEAKING_CORRELATION = 0.99
_EXACT_R2 = 1 - 1e-9
_FEWEST_PAIRS = 10
_FEW_HELD_OUT = 40


def about_fit(
    design: Design,
    model: RegressionModel,
    fit: Fit,
    candidates: Sequence[Candidate],
    close: Sequence[Candidate],
    test: Score | None,
) -> list[str]:
    notices = list(_leaks(design, model)) or list(_exact_fit(design, model, test))
    notices += _about_choice(candidates, close)
    if redundant := named_diagnostics(fit, model).redundant:
        notices.append(
            f"Each of {listing(redundant, 8)} is constant or follows exactly from other columns, "
            "so their separate coefficients mean nothing. Predictions are not affected."
        )
    notices += [
        f"{category.name!r} has {len(category.seen):,} levels. Each gets an effect that is "
        "shrunk towards zero, the more so the fewer rows it has."
        for category in model.encoding.categories
        if category.shrunk
    ]
    if test and test.mse >= test.baseline_mse:
        notices.append("On the test rows, the model does no better than predicting the mean.")
    if design.n_rows < _FEW_HELD_OUT:
        notices.append(f"With only {design.n_rows} rows, the errors and intervals are rough.")
    return notices + list(_shortfall(fit, model))


def about_test(test: Score, group: str | None, n_groups: int) -> Iterator[str]:
    if 0 < n_groups <= FEW_GROUPS:
        yield (
            f"The test rows hold only {counted(n_groups, 'value')} of {group!r}, so the test says "
            "little about others. The cross-validated error rests on more of them."
        )
    if test.r2 < 0 and test.mse < test.baseline_mse:
        yield (
            "The model beats guessing the training rows' mean, and yet R² is negative. R² compares "
            "it with the test rows' own mean, which is different and was not known in advance."
        )


def named_diagnostics(fit: Fit, model: RegressionModel) -> Diagnostics:
    names = {f"x{at}": name for at, name in enumerate(model.encoding.names)}
    redundant = tuple(names[column] for column in fit.diagnostics.redundant if column in names)
    return replace(fit.diagnostics, redundant=redundant)


def _about_choice(candidates: Sequence[Candidate], close: Sequence[Candidate]) -> Iterator[str]:
    if len(close) > 1:
        names = [MODEL_NAMES[candidate.model] for candidate in candidates if candidate in close]
        yield (
            f"The errors of {', '.join(names[:-1])} and {names[-1]} are within noise of each "
            f"other, so the simplest was chosen: {MODEL_NAMES[close[0].model]}."
        )


def _shortfall(fit: Fit, model: RegressionModel) -> Iterator[str]:
    if fit.shortfall and any(category.shrunk for category in model.encoding.categories):
        # The solver had only a summary, so its advice to give it the rows is of no use here.
        cause = fit.shortfall.partition(". ")[0].rstrip(".")
        yield f"Beside a shrunk category, {cause}."
    elif fit.shortfall:
        yield f"{fit.shortfall[0].upper()}{fit.shortfall[1:]}"


def _exact_fit(design: Design, model: RegressionModel, test: Score | None) -> Iterator[str]:
    """A target that was worked out from several columns leaks with no high correlation."""
    if test and test.r2 > _EXACT_R2 and model.slopes.any():
        sampled = design.sampler.few()
        effects = np.abs(model.slopes) * model.encoding.matrix(sampled).std(axis=0)
        main = np.flatnonzero(effects >= 0.01 * effects.max())
        names = [model.encoding.names[at] for at in main[np.argsort(-effects[main])]]
        yield (
            f"The target follows exactly from {listing(names)}. If that leaks the answer, and "
            "would not be known when predicting, leave one out with --drop."
        )


def _leaks(design: Design, model: RegressionModel) -> Iterator[str]:
    values = design.sampler.few().values
    numbers, target = values[:, :-1], values[:, -1]
    scales = [target, model.in_units(target)] if model.log_target else [target]
    strengths = np.fmax.reduce([np.abs(_correlations(numbers, scale)) for scale in scales])
    leaking = np.flatnonzero(strengths >= _LEAKING_CORRELATION)
    if len(leaking):
        names = listing([model.encoding.numbers[at] for at in leaking.tolist()])
        yield (
            f"The target is all but equal to {names}, up to units (correlation "
            f"{strengths[leaking].max():.4f}). If that leaks the answer, and would not be known "
            "when predicting, leave it out with --drop."
        )


@np.errstate(all="ignore")
def _correlations(numbers: Matrix, target: Vector) -> Vector:
    """Of each column with the target, over the rows where the column has a value."""
    present = ~np.isnan(numbers)
    counts = present.sum(axis=0)
    x, y = numbers - numbers.sum(axis=0, where=present) / counts, target - target.mean()
    x[~present] = 0.0
    sums, squares = (np.einsum("i,ij->j", own, present) for own in (y, y**2))
    lengths = np.sqrt(np.einsum("ij,ij->j", x, x)) * np.sqrt(squares - sums**2 / counts)
    return np.where(counts >= _FEWEST_PAIRS, np.einsum("i,ij->j", y, x) / lengths, np.nan)
