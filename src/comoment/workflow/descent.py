"""`comoment fit --solver`: the chosen model, refitted by gradient descent."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.solvers.descent.regression import descend
from comoment.solvers.descent.settings import Settings
from comoment.solvers.problem import Fit, Problem
from comoment.sources.spool import spooled
from comoment.workflow.candidates import Setting


def refit_by_descent(setting: Setting, problem: Problem, solver: Any, seed: int) -> Fit:
    # Ridge's α weighs the sum of squares, and the elastic net's weighs their mean.
    alpha = (setting.alpha or 0.0) / (1.0 if setting.sparse else problem.weight)
    centred, l1_ratio, rows = problem.settings.centred, setting.l1_ratio or 0.0, problem.rows
    settings = Settings(solver=solver, alpha=alpha, l1_ratio=l1_ratio, fit_intercept=centred)
    if solver != "batch" and rows is None:
        raise InputError(
            f"--solver {solver} needs a plain row of numbers for each case, and this table has a "
            "category with too many levels for that, or no feature that varies. Use --solver batch."
        )
    if solver != "batch" and isinstance(rows, Iterable):
        with spooled(rows, np.random.default_rng(seed)) as piles:
            fit = descend(problem, settings, seed, piles).fit
    else:
        fit = descend(problem, settings, seed, [] if solver == "batch" else [problem.arrays]).fit
    if not alpha:  # Descent cannot tell which columns are redundant, and the user needs to know.
        redundant = setting.fit(problem).diagnostics.redundant
        fit = replace(fit, diagnostics=replace(fit.diagnostics, redundant=redundant))
    advice = f"{fit.shortfall} The model may be worse than its scores: leave out --solver."
    return replace(fit, shortfall=advice) if fit.shortfall else fit
