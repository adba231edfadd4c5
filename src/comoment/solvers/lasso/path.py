"""The elastic net on any route: min RSS / 2n + α (r‖w‖₁ + ½(1 − r)‖w‖²), for an L1 ratio r."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comoment.kernels.worth import worth_compiling
from comoment.linalg.operators import Standardized
from comoment.plan import FEW_KEPT
from comoment.shapes import Matrix, Vector
from comoment.solvers.lasso.active_set import active_set_path
from comoment.solvers.lasso.certificate import duality_gaps, reach_of
from comoment.solvers.lasso.lockstep import lockstep_path
from comoment.solvers.lasso.quadratic import PathSolver, Penalty, Quadratic
from comoment.solvers.lasso.screen import Screen
from comoment.solvers.lasso.working_set import WorkingSet
from comoment.solvers.problem import Fit, Problem
from comoment.summary.comoments import in_units, safe_scale

# The duality gap to aim for, as a share of ‖y‖², however loose the tolerance is.
_AIM = 1e-11
_MOST_SWEEPS = 1000
# SciPy's overhead for each call is more than the products of a table this small.
_MOST_DENSIFIED_CELLS = 1 << 16


class Stopping(NamedTuple):
    """An answer further than `tolerance` from the optimum, relatively, reports a shortfall."""

    tolerance: float = 1e-4
    most_iterations: int | None = None


@dataclass(frozen=True, slots=True)
class Path:
    coefficients: Matrix  # (α, targets, features)
    gaps: Matrix  # (α, targets), in the units of the objective.
    method: str
    iterations: int
    shortfall: str | None


def elastic_net_path(
    problem: Problem,
    alphas: Vector,
    l1_ratio: float = 1.0,
    stopping: Stopping = Stopping(),  # noqa: B008
    start: Matrix | None = None,
) -> Path:
    """Solve at each of the descending `alphas`. `start` is a nearby answer, a row per target."""
    d, weight, positive = problem.n_features, problem.weight, problem.settings.positive
    squares, totals = problem.squares, problem.target_squares
    lengths = safe_scale(squares)
    l1 = weight * l1_ratio * problem.l1_weights / lengths
    penalty = Penalty(l1, weight * (1 - l1_ratio) * problem.l2_weights / lengths**2)
    crosses = problem.cross.T / lengths
    starts = np.zeros(crosses.shape) if start is None else start * lengths * (squares > 0)
    if positive:
        starts = np.maximum(starts, 0.0)
    solve, method, iterations = _gram_solver(d, len(alphas)), "active set", 1
    solutions, gaps = np.zeros((len(alphas), *crosses.shape)), np.zeros((len(alphas), len(crosses)))

    if problem.summary is not None:
        gram = in_units(problem.products[:d, :d], lengths)
        for k, cross in enumerate(crosses):
            quadratic = Quadratic(gram, cross, positive)
            found = solve(quadratic, penalty, alphas, starts[k])
            solutions[:, k] = found / lengths
            gaps[:, k] = _gaps(quadratic, penalty, alphas, found, totals[k])
    elif squares.any():
        screen = Screen(_unit_columns(problem.table, lengths), squares > 0, l1, positive)
        aim, most = min(stopping.tolerance, _AIM), stopping.most_iterations or _MOST_SWEEPS
        on_trial = problem.plan == FEW_KEPT
        for k in np.flatnonzero(totals).tolist():
            target, done = problem.targets[:, k], 0
            solver = WorkingSet(screen, solve, target, penalty, aim * totals[k], most, on_trial)
            for columns, found, own in solver.path(alphas, starts[k], crosses[k]):
                rows = slice(done, done := done + len(found))
                solutions[rows, k, columns], gaps[rows, k] = found / lengths[columns], own
            if solver.descended:
                method, iterations = "coordinate descent", max(iterations, solver.sweeps)
        method += " on a working set"

    shortfall = None
    if np.count_nonzero(gaps <= max(stopping.tolerance, 1e-9) * totals) < gaps.size:
        worst = (gaps / np.maximum(totals, 1e-300)).max()
        shortfall = (
            f"{method} stopped with a duality gap of {worst:.0e} of the target's variance. "
            "Raise the penalty, or max_iter."
        )
    return Path(solutions, gaps / weight, method, iterations, shortfall)


def fit_elastic_net(
    problem: Problem,
    alpha: float,
    l1_ratio: float = 1.0,
    stopping: Stopping = Stopping(),  # noqa: B008
    start: Matrix | None = None,
) -> Fit:
    path = elastic_net_path(problem, np.array([alpha]), l1_ratio, stopping, start)
    coefficients, gaps = path.coefficients[0], path.gaps[0]
    diagnostics = problem.diagnostics(path.method, duality_gap=max(gaps.tolist()))
    intercepts = problem.intercepts(coefficients)
    return Fit(coefficients, intercepts, diagnostics, path.iterations, gaps, path.shortfall)


def largest_alpha(problem: Problem, l1_ratio: float = 1.0) -> float:
    """The least α at which every penalised coefficient is zero. Zero if they are at any α."""
    weights, cross = problem.l1_weights, problem.cross
    penalised = weights > 0
    if not penalised.any():
        return 0.0
    if not penalised.all():
        # No column's correlation with any residual can exceed this.
        lengths = np.sqrt(problem.squares[penalised]) / weights[penalised]
        total = np.sqrt(problem.target_squares.max())
        beyond = 2 * lengths.max() * total / (problem.weight * l1_ratio)
        forced = fit_elastic_net(problem, beyond or 1.0, l1_ratio).coefficients
        cross = cross - problem.gram_times(forced.T)
        # A column that the forced ones span is left with rounding alone.
        cross *= np.abs(cross) > 1e-13 * total * np.sqrt(problem.squares)[:, None]
    reach = reach_of(cross, problem.settings.positive)
    steepest = (reach[penalised] / weights[penalised, None]).max()
    return float(steepest / (problem.weight * l1_ratio))


def _gram_solver(n_columns: int, n_alphas: int) -> PathSolver:
    work = n_columns**2 * (200 if n_alphas > 1 else 60)
    return active_set_path if worth_compiling(work) else lockstep_path


def _unit_columns(table: Standardized, lengths: Vector) -> Standardized:
    small = table.sparse and math.prod(table.shape) <= _MOST_DENSIFIED_CELLS
    X = table.stored.toarray() if small else table.stored
    return Standardized(X, table.centre, lengths, table.root_weights)


def _gaps(
    problem: Quadratic, penalty: Penalty, alphas: Vector, solutions: Matrix, total: float
) -> Vector:
    alphas = alphas[:, None]
    correlations = problem.cross - solutions.dot(problem.gram) - alphas * penalty.l2 * solutions
    squares = np.maximum(total - np.vecdot(solutions, problem.cross + correlations), 0.0)
    return duality_gaps(solutions, correlations, squares, alphas * penalty.l1, problem.positive)
