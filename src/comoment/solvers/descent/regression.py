"""Linear regression by gradient descent: choose the route, run the solver, undo the scaling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from comoment.errors import InputError
from comoment.plan import LARGEST_SPARSE_SQUARE, Diagnostics, Plan
from comoment.shapes import Vector
from comoment.solvers import problem as problems
from comoment.solvers.descent.batch import Run, batch_descent
from comoment.solvers.descent.finishing import finished
from comoment.solvers.descent.objective import DECOMPOSED_COLUMNS, Objective
from comoment.solvers.descent.scaling import Scaling, Tally
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stochastic import Descent
from comoment.solvers.descent.stopping import EarlyStopping, hold_out
from comoment.solvers.descent.stream import StreamScaling, continue_descent
from comoment.solvers.descent.waves import stochastic_descent
from comoment.solvers.descent.whitening import whitened
from comoment.solvers.problem import Fit, Problem, plan_for, pose
from comoment.sources.rows import ArrayRows
from comoment.summary.affine import project_rows
from comoment.summary.comoments import Summary
from comoment.summary.scan import scan

_ONE_EPOCH = Plan("operator", "each call makes one epoch over its own rows")
# Up to this many dense columns, the summary costs less than the batch steps that it shortens.
_SUMMARISED_COLUMNS = 2048


@dataclass(frozen=True, eq=False, slots=True)
class Descended:
    """`losses` holds the objective after each epoch, in the units of y².

    `tally` covers all the rows so far, and so does `summary` where there is one.
    """

    fit: Fit
    losses: list[float]
    run: Run
    tally: Tally
    summary: Summary | None
    held_out_losses: list[float] | None = None
    epochs_before: int = 0


@dataclass(frozen=True, eq=False)
class Deferred:
    """A batch fit that is made when it is first wanted: most calls of a stream are never read."""

    summary: Summary
    settings: Settings

    @cached_property
    def descended(self) -> Descended:
        return fit_descent(self.summary, self.settings, 0)


def fit_descent(source: ArrayRows | Summary, settings: Settings, seed: int) -> Descended:
    _require_one_target(source)
    posed, held_out = problems.Settings(centred=settings.fit_intercept), None
    if isinstance(source, Summary):
        if settings.early_stopping or settings.solver != "batch":
            raise InputError("a Summary holds no rows: use solver='batch' without early_stopping.")
        return descend(pose(source, posed), settings, seed)
    if settings.early_stopping:
        source, held_out = _split(source, settings.validation_fraction, seed)
    problem = pose(source, posed, plan=_plan(source, settings))
    return descend(problem, settings, seed, [problem.arrays], held_out)


@np.errstate(all="ignore")
def descend(
    problem: Problem,
    settings: Settings,
    seed: int,
    piles: Sequence[ArrayRows] = (),
    held_out: ArrayRows | None = None,
) -> Descended:
    """The stochastic solvers need the problem's rows, as one pile or as several random shares."""
    objective = Objective(problem, settings)
    stopping = None if held_out is None else _stopping(held_out, objective, settings)
    if settings.solver == "batch":
        run = batch_descent(objective, settings, np.zeros(problem.n_features), stopping)
    else:
        run = _in_waves(piles, objective, settings, seed, stopping)
    if stopping is not None and stopping.best is not None:
        run = run._replace(theta=stopping.best)
    elif not settings.standardize and objective.neglects_a_column(run.theta):
        run = run._replace(converged=False)
    fit, losses = _unscaled(run, objective, settings, problem.plan)
    held_out_losses = stopping.losses if stopping else None
    return Descended(fit, losses, run, objective.tally, problem.summary, held_out_losses)


@np.errstate(all="ignore")
def extend_descent(
    past: Descended | Deferred | None, source: ArrayRows | Summary, settings: Settings, seed: int
) -> Descended | Deferred:
    """Take in more rows. The batch solver converges on all so far; the others make one epoch."""
    settings.require_no_early_stopping()
    _require_one_target(source)
    kept = past.summary if past else None
    if settings.solver == "batch" and (kept or source.n_features <= LARGEST_SPARSE_SQUARE):
        if past and not kept:
            raise InputError(
                "the fit so far kept no summary for the batch solver to add rows to. Use "
                "partial_fit, with this solver, from the first batch."
            )
        summary = source if isinstance(source, Summary) else scan(source)
        deferred = Deferred(kept + summary if kept else summary, settings)
        # Only a run that cannot fail may wait: an error belongs to the call that caused it.
        safe = settings.self_tuned and summary.count and summary.n_targets
        return deferred if safe else deferred.descended
    if isinstance(source, Summary):
        raise InputError("a Summary holds no rows: it extends only a batch fit that kept one.")
    past = past.descended if isinstance(past, Deferred) else past
    rows, epoch = source.gathered(), past.epochs_before + len(past.losses) if past else 0
    scaling = StreamScaling(past.tally if past else None, rows, settings)
    descent = Descent([rows], scaling, settings, seed)
    run = continue_descent(descent, past.run if past else None, epoch)
    fit, losses = _unscaled(run, scaling, settings, _ONE_EPOCH)
    return Descended(fit, losses, run, scaling.tally, None, epochs_before=epoch)


def _in_waves(
    piles: Sequence[ArrayRows],
    objective: Objective,
    settings: Settings,
    seed: int,
    stopping: EarlyStopping | None,
) -> Run:
    white = None if stopping or piles[0].sparse else whitened(objective, settings)
    seen = white or objective
    run = stochastic_descent(Descent(piles, seen, settings, seed), seen, stopping)
    run = white.restored(run) if white else run
    # Whitening drops the flattest directions, which batch steps can still follow a little way.
    settled = run.converged and len(seen.factor) >= np.count_nonzero(objective.factor)
    return finished(run, objective, settings) if settings.self_tuned and not settled else run


def _require_one_target(source: ArrayRows | Summary) -> None:
    n_targets = source.n_targets if isinstance(source, Summary) else source.y.shape[1]
    if n_targets > 1:
        raise InputError(f"gradient descent fits one target, and y has {n_targets}.")


def _plan(rows: ArrayRows, settings: Settings) -> Plan:
    widest = _SUMMARISED_COLUMNS if settings.self_tuned and not rows.sparse else DECOMPOSED_COLUMNS
    if settings.solver != "batch" and rows.n_features > widest:
        return Plan("operator", "the co-moments would cost more than the epochs")
    plan = plan_for(rows)
    return Plan("operator", "more columns than rows") if plan.route == "dual" else plan


def _split(rows: ArrayRows, share: float, seed: int) -> tuple[ArrayRows, ArrayRows]:
    """Held-out rows stay in place with weight zero, which saves copying the rest."""
    if not np.isfinite(rows.X.sum() + rows.y.sum()):
        rows.require_finite()
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights.copy()
    counted = np.flatnonzero(weights)
    held = counted[hold_out(len(counted), share, np.random.default_rng(seed))]
    weights[held] = 0.0
    return replace(rows, weights=weights), rows.take(held).gathered()


def _stopping(held_out: ArrayRows, objective: Objective, settings: Settings) -> EarlyStopping:
    def mean_squared_error(theta: Vector) -> float:
        predictions = project_rows(held_out.X, objective.coefficients(theta), objective.centre)
        errors = predictions - (held_out.y[:, 0] - objective.level)
        return float(np.average(errors**2, weights=held_out.weights))

    return EarlyStopping(mean_squared_error, settings.n_iter_no_change)


def _unscaled(
    run: Run, scaling: Scaling, settings: Settings, plan: Plan
) -> tuple[Fit, list[float]]:
    """The model and its losses, in the data's own units."""
    coefficients, n_epochs, shortfall = scaling.coefficients(run.theta)[None], len(run.losses), None
    if not run.converged and settings.tol is not None:
        shortfall = f"gradient descent had not converged after {n_epochs:,} epochs."
    intercepts = scaling.level - (coefficients * scaling.centre).sum(axis=1)
    finish = ", finished by batch steps" if run.handed_over else ""
    diagnostics = Diagnostics(*plan, f"{settings.solver} gradient descent{finish}")
    units = scaling.spread**2
    fit = Fit(coefficients, intercepts, diagnostics, n_epochs, shortfall=shortfall)
    return fit, [float(loss) * units for loss in run.losses]
