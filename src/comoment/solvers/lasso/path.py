"""The elastic net on any route: min RSS / 2n + α (r‖w‖₁ + ½(1 − r)‖w‖²), for an L1 ratio r."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.shapes import Matrix, Vector
from comoment.solvers.lasso.certificate import duality_gaps, reach_of
from comoment.solvers.lasso.exact import Penalty, exact_path, solve_exactly
from comoment.solvers.lasso.homotopy import Quadratic
from comoment.solvers.lasso.working_set import WorkingSet
from comoment.solvers.problem import Fit, Problem
from comoment.summary.comoments import safe_scale

# The duality gap to aim for, as a share of ‖y‖², however loose the tolerance is.
_AIM = 1e-11
_MOST_SWEEPS = 1000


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
    l2 = weight * (1 - l1_ratio) * problem.l2_weights / lengths**2 if l1_ratio < 1 else None
    penalty = Penalty(weight * l1_ratio * problem.l1_weights / lengths, l2)
    crosses = problem.cross.T / lengths
    starts = np.zeros(crosses.shape) if start is None else start * lengths * (squares > 0)
    if positive:
        starts = np.maximum(starts, 0.0)
    aim, method, iterations = min(stopping.tolerance, _AIM), "homotopy", 1
    solutions, gaps = np.empty((len(alphas), *crosses.shape)), np.empty((len(alphas), len(crosses)))

    if problem.summary is not None:
        gram = problem.products[:d, :d] / lengths / lengths[:, None]
        for k, cross in enumerate(crosses):
            quadratic = Quadratic(gram, cross, positive)
            found = _on_gram(quadratic, penalty, alphas, starts[k], totals[k], aim)
            solutions[:, k], gaps[:, k] = found
    else:
        plain, targets = problem.table, problem.targets.T
        table = Standardized(plain.X, plain.centre, lengths, plain.root_weights)
        most = stopping.most_iterations or _MOST_SWEEPS
        for k, target in enumerate(targets):
            solver = WorkingSet(table, target, squares > 0, penalty, positive)
            if totals[k] == 0 or not squares.any():
                solutions[:, k], gaps[:, k] = 0.0, 0.0
                continue
            found = solver.path(alphas, starts[k], crosses[k], aim * totals[k], most)
            solutions[:, k], gaps[:, k] = found
            if solver.descent:
                method, iterations = "coordinate descent", max(iterations, solver.descent.sweeps)
        method += " on a working set"

    shortfall = None
    if (gaps > max(stopping.tolerance, 1e-9) * totals).any():
        worst = (gaps / np.maximum(totals, 1e-300)).max()
        shortfall = (
            f"{method} stopped with a duality gap of {worst:.0e} of the target's variance. "
            "Raise the penalty, or max_iter."
        )
    solutions /= lengths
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
    diagnostics = problem.diagnostics(path.method, duality_gap=float(max(gaps)))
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
    reach = reach_of(cross, problem.settings.positive)
    steepest = (reach[penalised] / weights[penalised, None]).max()
    return float(steepest / (problem.weight * l1_ratio))


def _on_gram(
    problem: Quadratic, penalty: Penalty, alphas: Vector, start: Vector, total: float, aim: float
) -> tuple[Matrix, Vector]:
    def gaps_of(solutions: Matrix, alphas: Vector) -> Vector:
        correlations = problem.cross - solutions @ problem.gram
        if penalty.l2 is not None:
            correlations -= alphas[:, None] * penalty.l2 * solutions
        squares = np.maximum(total - np.vecdot(solutions, problem.cross + correlations), 0.0)
        penalties = alphas[:, None] * penalty.l1
        return duality_gaps(solutions, correlations, squares, penalties, problem.positive)

    solutions = np.concatenate(list(exact_path(problem, penalty, alphas, start)))
    gaps = gaps_of(solutions, alphas)
    # Rounding builds up along a long path; solving afresh from an answer removes it.
    for index in (gaps > 1e3 * aim * total).nonzero()[0]:
        again = solve_exactly(problem, penalty, alphas[index], solutions[index])
        gap = gaps_of(again[None], alphas[index, None])[0]
        if gap < gaps[index]:
            solutions[index], gaps[index] = again, gap
    return solutions, gaps
