"""Linear regression by gradient descent: choose the route, run the solver, undo the scaling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comoment.errors import InputError
from comoment.plan import LARGEST_SPARSE_SQUARE, Plan
from comoment.shapes import Vector
from comoment.solvers import problem as problems
from comoment.solvers.descent.batch import Run, batch_descent
from comoment.solvers.descent.objective import DECOMPOSED_COLUMNS, Objective, column_moments_of
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stopping import EarlyStopping, hold_out
from comoment.solvers.problem import Fit, Problem, plan_for, pose
from comoment.sources.rows import ArrayRows
from comoment.summary.affine import project_rows
from comoment.summary.comoments import Summary
from comoment.summary.scan import scan

# So small a table makes few steps in an epoch, and can afford many more epochs.
_TINY_CELLS = 20_000
_ONE_EPOCH = Plan("operator", "each call makes one epoch over its own rows")


@dataclass(frozen=True, eq=False)
class Descended:
    """`losses` holds the objective after each epoch, in the units of y². `seen` keeps no rows."""

    fit: Fit
    losses: list[float]
    run: Run
    seen: Problem
    n_epochs: int
    held_out_losses: list[float] | None = None


def fit_descent(
    source: ArrayRows | Summary, settings: Settings, rng: np.random.Generator
) -> Descended:
    if isinstance(source, Summary):
        if settings.early_stopping or settings.solver != "batch":
            raise InputError("a Summary holds no rows: use solver='batch' without early_stopping.")
        return descend(_pose(source, settings), settings, rng)
    held_out = None
    if settings.early_stopping:
        source, held_out = _split(source, settings.validation_fraction, rng)
    problem = _pose(source, settings, _plan(source, settings))
    return descend(problem, settings, rng, [problem.arrays], held_out)


@np.errstate(all="ignore")
def descend(
    problem: Problem,
    settings: Settings,
    rng: np.random.Generator,
    piles: Sequence[ArrayRows] = (),
    held_out: ArrayRows | None = None,
) -> Descended:
    """The stochastic solvers need the problem's rows, as one pile or as several random shares."""
    objective = Objective(problem, settings)
    stopping = None if held_out is None else _stopping(held_out, objective, settings)
    if settings.solver == "batch":
        run = batch_descent(objective, settings, stopping)
    else:
        from comoment.solvers.descent.stochastic import Descent, stochastic_descent

        tiny = problem.count * problem.n_features <= _TINY_CELLS
        if tiny and settings.max_iter == "auto" and settings.chooses_rates and settings.tolerance:
            settings = replace(settings, max_iter=10 * settings.n_epochs)
        run = stochastic_descent(Descent(piles, objective, settings, rng), stopping)
    if stopping is None or stopping.best is None:
        if not settings.standardize and objective.neglects_a_column(run.theta):
            run = run._replace(converged=False)
        return _result(run, objective, settings)
    best = _result(run._replace(theta=stopping.best), objective, settings)
    return replace(best, held_out_losses=stopping.losses)


@np.errstate(all="ignore")
def extend_descent(
    past: Descended | None,
    source: ArrayRows | Summary,
    settings: Settings,
    rng: np.random.Generator,
) -> Descended:
    """Take in more rows. The batch solver converges on all so far; the others make one epoch."""
    settings.require_no_early_stopping()
    kept = past.seen.summary if past else None
    mergeable = kept is not None if past else source.n_features <= LARGEST_SPARSE_SQUARE
    if settings.solver == "batch" and mergeable:
        summary = source if isinstance(source, Summary) else scan(source)
        return fit_descent(kept + summary if kept else summary, settings, rng)
    if isinstance(source, Summary):
        raise InputError("a Summary holds no rows: it extends only a batch fit that kept one.")
    from comoment.solvers.descent.stochastic import Descent, continue_descent

    problem = _pose(source, settings, _ONE_EPOCH)
    if past:
        (X, y), (new_X, new_y) = column_moments_of(past.seen), column_moments_of(problem)
        problem = replace(problem, moments=(X + new_X, y + new_y))
    descent = Descent([problem.arrays], Objective(problem, settings), settings, rng)
    # θ is carried in scaled units: a few first rows may show almost no spread, and a coefficient
    # fitted to them would be enormous in the units of later ones.
    theta = past.run.theta if past else np.zeros(problem.n_features)
    state, epoch = (past.run.state, past.n_epochs) if past else (settings.method.init(theta), 0)
    run = continue_descent(descent, theta, state, epoch)
    return replace(_result(run, descent.objective, settings), n_epochs=epoch + 1)


def _pose(source: ArrayRows | Summary, settings: Settings, plan: Plan | None = None) -> Problem:
    problem = pose(source, problems.Settings(centred=settings.fit_intercept), plan=plan)
    if problem.n_targets != 1:
        raise InputError(f"gradient descent fits one target, and y has {problem.n_targets}.")
    return problem


def _plan(rows: ArrayRows, settings: Settings) -> Plan:
    if settings.solver != "batch" and rows.n_features > DECOMPOSED_COLUMNS:
        return Plan("operator", "the co-moments would cost more than the epochs")
    plan = plan_for(rows)
    return Plan("operator", "more columns than rows") if plan.route == "dual" else plan


def _split(rows: ArrayRows, share: float, rng: np.random.Generator) -> tuple[ArrayRows, ArrayRows]:
    """Held-out rows stay in place with weight zero, which saves copying the rest."""
    if not np.isfinite(rows.X.sum() + rows.y.sum()):
        rows.require_finite()
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights.copy()
    counted = np.flatnonzero(weights)
    held = counted[hold_out(len(counted), share, rng)]
    weights[held] = 0.0
    return replace(rows, weights=weights), rows.take(held).gathered()


def _stopping(held_out: ArrayRows, objective: Objective, settings: Settings) -> EarlyStopping:
    def mean_squared_error(theta: Vector) -> float:
        predictions = project_rows(held_out.X, objective.coefficients(theta), objective.centre)
        errors = predictions - (held_out.y[:, 0] - objective.level)
        return float(np.average(errors**2, weights=held_out.weights))

    return EarlyStopping(mean_squared_error, settings.n_iter_no_change)


def _result(run: Run, objective: Objective, settings: Settings) -> Descended:
    problem, n_epochs = objective.problem, len(run.losses)
    coefficients = objective.coefficients(run.theta)[None]
    diagnostics = problem.diagnostics(f"{settings.solver} gradient descent")
    fit = Fit(coefficients, problem.intercepts(coefficients), diagnostics, n_epochs)
    if not run.converged and settings.tol is not None:
        shortfall = f"gradient descent had not converged after {n_epochs:,} epochs."
        fit = replace(fit, shortfall=shortfall)
    losses = (np.array(run.losses) * objective.spread**2).tolist()
    return Descended(fit, losses, run, replace(problem, rows=None), n_epochs)
