"""`analyze`: split the rows, compare the candidates, test the choice, and refit it on all rows."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.runtime.progress import advance
from comoment.runtime.threads import map_threads
from comoment.selection.folds import Fold
from comoment.shapes import Vector
from comoment.solvers.problem import Fit
from comoment.solvers.ridge import ridge_basis
from comoment.sources.tables import Table
from comoment.workflow import remarks
from comoment.workflow.account import Account
from comoment.workflow.analysis import Analysis
from comoment.workflow.candidates import Candidate, Setting, tune, within_noise
from comoment.workflow.design import Design
from comoment.workflow.held_out import Round, predict_held_out, score, score_in_units, shown_rows
from comoment.workflow.intervals import Calibration
from comoment.workflow.opening import opened, sorted_keywords
from comoment.workflow.regression import RegressionModel
from comoment.workflow.request import Request
from comoment.workflow.shrinkage import crowded_categories
from comoment.workflow.supervised import SupervisedBatches
from comoment.workflow.training import Training, resolve

_FEWEST_ROWS = 3
_FEWEST_ROWS_TO_TEST = 10


def analyze(data: Any, target: str, **options: Any) -> Analysis:
    """Fit and validate a model of `target` from a path, a data frame or "example:NAME".

    The keywords are the options of `comoment fit`, with underscores: see `Request` for those of
    the fit and `ReadOptions` for those of reading.
    """
    own, reading = sorted_keywords(Request, options)
    request = Request(target=target, **own)
    return fit_table(opened(data, reading), request, reading)


def fit_table(table: Table, request: Request, reading: dict[str, Any]) -> Analysis:
    batches = SupervisedBatches(table, request)
    design = Design(batches, request.seed)
    searched, test_part = _divide(design, batches)
    rounds, last, final = _rounds(design, batches, searched, test_part)
    variance = _target_variance(last, batches)

    candidates = _compare(last, [one.fold for one in rounds], request)
    close = within_noise(candidates, variance, request.one_se)
    setting, test = close[0].setting, None
    if test_part is not None:
        rounds.append(Round(last, test_part, last.fold(test_part)))

    advance("Refitting", 0.0)
    fit = _refit(setting, final, request)
    coefficients = map_threads(setting.in_fold, [one.fold for one in rounds])
    predicted = predict_held_out(design, rounds, setting, coefficients)
    errors = predicted.actual - predicted.fitted
    calibration = Calibration.of(errors, predicted.leverage, predicted.weights)
    model = final.model(setting, fit.coefficients[0], None)
    model = replace(model, intercept=fit.intercepts.item(), calibration=calibration)
    if test_part is not None:
        test = score(rounds[-1], coefficients[-1])

    notices = remarks.about_fit(design, model, fit, candidates, close, test)
    in_units = score_in_units(predicted, test_part) if request.log_target else None
    if test:
        notices += remarks.about_test(in_units or test, request.group, len(batches.tested_groups))
    given = {k: v for k, v in asdict(request).items() if v != getattr(Request, k, None)}
    return Analysis(
        Account.of(design, reading | given, notices),
        model,
        candidates,
        close[0],
        _split_in_words(design, request, len(candidates[0].by_fold), test_part),
        test,
        in_units,
        np.sqrt(final.problem.features.variance()[: final.width]),
        _standard_errors(final, model, fit) if setting.model == "ols" else None,
        remarks.named_diagnostics(fit, model),
        shown_rows(design, predicted, test_part),
        design.sample()[1],
        final.problem,
    )


def _divide(design: Design, batches: SupervisedBatches) -> tuple[list[int], int | None]:
    """The parts to search with, and the test part. A tiny table has no rows to spare for one."""
    if design.n_rows < _FEWEST_ROWS:
        reasons = "".join(f", and {n:,} with {why}" for why, n in batches.rows_left_out.items())
        raise InputError(
            f"{design.table.label} has {counted(design.n_rows, 'usable row')}{reasons}. "
            f"A fit needs at least {_FEWEST_ROWS}."
        )
    parts, last = np.flatnonzero(design.counts).tolist(), batches.n_parts - 1
    tests = design.n_rows >= _FEWEST_ROWS_TO_TEST and design.counts[last] > 1 and len(parts) > 2
    return (parts[:-1], last) if tests else (parts, None)


def _rounds(
    design: Design, batches: SupervisedBatches, searched: list[int], test_part: int | None
) -> tuple[list[Round], Training, Training]:
    """The rounds of cross-validation, what the searched rows teach, and what all rows teach."""
    if len(searched) < 2:
        raise InputError(
            "the usable rows all fall in one fold, so none can be held out. "
            "--group and --time need a column with several different values."
        )
    shrunk, tested = _crowded(design, searched), [] if test_part is None else [test_part]

    def train(parts: list[int]) -> Training:
        crowded = _crowded(design, parts) if test_part in parts else shrunk
        return Training(design, parts, crowded, batches.forced)

    advance("Preparing the folds", 0.0)
    splits = [(parts, [held]) for parts, held in batches.split.rounds(searched)]
    n_rounds = len(splits)
    splits += [(searched, tested), *[([*searched, part], []) for part in tested]]
    trainings = map_threads(train, [parts for parts, _ in splits])
    pairs = [(own, held) for own, (_, held) in zip(trainings, splits, strict=True)]
    if trainings[n_rounds].needs_second_pass:
        resolve(pairs)
    rounds = [Round(own, held, own.fold(held)) for own, [held] in pairs[:n_rounds]]
    return rounds, trainings[n_rounds], trainings[-1]


def _crowded(design: Design, parts: Sequence[int]) -> list[str]:
    tally = design.tally
    return [] if tally is None else crowded_categories(tally, parts, design.table.levels)


def _target_variance(training: Training, batches: SupervisedBatches) -> float:
    variance = training.problem.target_squares.item() / training.problem.weight
    if variance == 0:
        raise InputError(
            f"--target: column {batches.target!r} is constant in the rows that train the model, "
            "so there is nothing to predict."
        )
    return variance


def _compare(whole: Training, folds: Sequence[Fold], request: Request) -> list[Candidate]:
    if (request.components or 0) > whole.problem.n_features:
        raise InputError(
            f"--components is {request.components}, and the features make only "
            f"{counted(whole.width, 'column')}."
        )
    if {*request.families} - {"lasso", "elastic-net"}:
        # Decomposing the folds side by side is faster than sharing each among BLAS's threads.
        map_threads(lambda fold: vars(fold).update(basis=ridge_basis(fold.training)), folds)
    candidates = []
    for done, family in enumerate(request.families):
        advance("Cross-validating", done / len(request.families))
        candidates.append(tune(family, whole.problem, folds, request))
    return candidates


def _refit(setting: Setting, final: Training, request: Request) -> Fit:
    if request.solver == "exact":
        return setting.fit(final.exact_problem)
    from comoment.workflow.descent import refit_by_descent

    return refit_by_descent(setting, final.exact_problem, request.solver, request.seed)


def _standard_errors(final: Training, model: RegressionModel, fit: Fit) -> Vector | None:
    problem = final.problem
    freedom = problem.count - 1 - (fit.diagnostics.rank or 0)
    if fit.diagnostics.rank is None or freedom < 1 or not model.whitener.size:
        return None
    mse = final.fitted_mse(fit.coefficients)
    errors = np.linalg.norm(model.whitener, axis=1) * (mse * problem.count / freedom) ** 0.5
    errors[[int(name[1:]) for name in fit.diagnostics.redundant]] = np.nan
    return errors


def _split_in_words(design: Design, request: Request, rounds: int, test_part: int | None) -> str:
    tested = 0 if test_part is None else int(design.counts[test_part])
    words = f"{rounds}-fold cross-validation on {counted(design.n_rows - tested, 'row')}"
    if request.group is not None:
        return f"{words}, keeping each {request.group} together"
    return words if request.time is None else f"{words}, forward in {request.time}"
