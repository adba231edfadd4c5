"""Least squares and ridge by conjugate gradients, from products with the table alone."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from comoment.linalg.conjugate_gradient import Iterated, Limits, conjugate_gradient, dots
from comoment.linalg.graded import within
from comoment.linalg.row_products import RowProducts
from comoment.plan import (
    LARGEST_SQUARE,
    QUICK_TO_CONVERGE,
    OutgrownError,
    affordable_steps,
    is_very_wide,
)
from comoment.runtime.threads import one_blas_thread
from comoment.shapes import Mask, Matrix
from comoment.solvers.iterated_shortest import ALIKE, shortest_by_iteration
from comoment.solvers.lasso.path import Stopping
from comoment.solvers.normal_equations import Penalised
from comoment.solvers.problem import Fit, Problem
from comoment.summary.comoments import safe_scale

_TOLERANCE, _LEAST_TOLERANCE = 1e-10, 1e-15
_MOST_ITERATIONS = 10_000
_VAST = 1e8
# Below this share of the mean eigenvalue, a penalty bounds the error too loosely to prove it small.
_SLIGHT_PENALTY, _SLIGHT_AMONG_ROWS = 4e-5, 1e-7
# Steps among the rows cannot rescale the columns, which no column this near the median needs.
_EVEN = 10
# A weaker direction of the scaled columns, or a fit that leaves less of y, is for the summary.
_WEAKEST, _NEARLY_PERFECT = 1e-3, 1e-8


def fit_by_iteration(problem: Problem, alpha: float, stopping: Stopping) -> Fit | None:
    """None if a redundancy needs the co-moments, and they fit in memory.

    On trial, it gives the ten digits of a factorisation in less time, or raises.
    """
    table, on_trial = problem.table, problem.plan == QUICK_TO_CONVERGE
    steps = stopping.most_iterations or _MOST_ITERATIONS
    affordable = min(steps, affordable_steps(*table.shape, table.stored.size, problem.n_targets))
    tolerance = max(min(stopping.tolerance, _TOLERANCE), _LEAST_TOLERANCE)
    limits = Limits(tolerance, affordable if on_trial else steps, on_trial)
    may_factor = problem.n_features <= LARGEST_SQUARE and not stopping.most_iterations
    # BLAS's idle threads would spin on the cores that sparse products need.
    with one_blas_thread() if table.sparse else nullcontext():
        found = _proven(problem, alpha, limits) if table.sparse else None
        if found is None and on_trial:
            raise OutgrownError
        settled, tall = True, problem.count > problem.n_features
        if found is None and tall and not _settles_redundancy(problem, alpha):
            patience = affordable if may_factor else steps
            found, settled = shortest_by_iteration(problem, alpha, limits, patience)
        found = found or _among_columns(problem, alpha, limits)
    coefficients, shortfall = found.solution.T, None
    if not settled:
        if may_factor:
            return None
        shortfall = (
            "some columns are redundant or nearly so, and iteration did not settle how they share "
            "their coefficients. Drop such columns, or use a larger ridge penalty."
        )
    if found.residual > max(min(stopping.tolerance, 1e-8), _TOLERANCE):
        shortfall = (
            f"conjugate gradients stopped after {found.iterations:,} steps with a relative "
            f"residual of {found.residual:.0e}. Raise max_iter or the penalty."
        )
    rank = empty = None
    if on_trial and alpha == 0 and tall:
        rank, empty = int(np.count_nonzero(problem.squares)), problem.squares == 0
    method = "conjugate gradients"
    diagnostics = problem.diagnostics(method, rank, residual=found.residual, redundant=empty)
    intercepts = problem.intercepts(coefficients)
    return Fit(coefficients, intercepts, diagnostics, found.iterations, shortfall=shortfall)


def _settles_redundancy(problem: Problem, alpha: float) -> bool:
    return bool(problem.l2_weights.all() and alpha > _SLIGHT_PENALTY * problem.sizes.mean())


def _proven(problem: Problem, alpha: float, limits: Limits) -> Iterated | None:
    """An answer whose residual proves ten digits, since no eigenvalue is below α."""
    live = problem.squares[:, None] > 0
    if not (live.any() and (weights := problem.l2_weights[:, None]).all()):
        return None
    sizes = problem.squares[live[:, 0]] / weights[live]
    wide = is_very_wide(problem.count, len(sizes)) or (
        len(sizes) > problem.count and sizes.max() < _EVEN * np.median(sizes)
    )
    typical = sizes.sum() / min(problem.table.shape)
    if wide and alpha > _SLIGHT_AMONG_ROWS * typical:
        return _among_rows(problem, alpha, alpha, limits)
    if wide and limits.paced and alpha == 0:
        # The residual falls this far only if y has no part in a weaker direction.
        return _among_rows(problem, alpha, _SLIGHT_PENALTY * typical, limits)
    if not limits.paced:
        return None
    if not alpha > _SLIGHT_PENALTY * typical:
        return _probed(problem, alpha, limits) if problem.count > problem.n_features else None

    roots = np.sqrt(alpha * weights)  # They bring both sides to the units of y.

    def doubtful(w: Matrix, residual: Matrix) -> Mask:
        return _exceeds(residual / roots, w * roots)

    found = _among_columns(problem, alpha, limits, lambda w, residual: doubtful(w, 2 * residual))
    w = found.solution
    residual = problem.cross - problem.gram_times(w) * live - alpha * weights * w
    return None if doubtful(w, residual).any() else found


def _probed(problem: Problem, alpha: float, limits: Limits) -> Iterated | None:
    """Where no penalty bounds the error, a random right-hand side is solved beside y's.

    Only if no column is redundant can it be solved at all, and the length of its answer shows how
    far the weakest direction magnifies a residual. Each column is scaled to unit length.
    """
    penalty, live = alpha * problem.l2_weights[:, None], problem.squares[:, None] > 0
    factors = live / safe_scale(problem.squares[:, None] + penalty)
    lengths, own = safe_scale(problem.target_squares), penalty * factors**2
    probe = np.random.default_rng(0).standard_normal(live.shape) * live
    right = np.hstack([problem.cross * factors / lengths, probe])

    def apply(V: Matrix) -> Matrix:
        image = problem.gram_times(V * factors) * factors + own * V
        if V[:, -1] @ image[:, -1] < _WEAKEST * (V[:, -1] @ V[:, -1]):
            raise OutgrownError
        return image

    def doubtful(z: Matrix, residual: Matrix) -> Mask:
        magnified = np.append([np.linalg.norm(z[:, -1])] * problem.n_targets, 1.0)
        return _exceeds(residual * magnified, z)

    found = conjugate_gradient(
        apply, right, np.ones(live.shape), limits, doubtful=lambda z, r: doubtful(z, 2 * r)
    )
    z = found.solution
    if doubtful(z, right - apply(z)).any() or (dots(z, right)[:-1] > 1 - _NEARLY_PERFECT).any():
        return None
    return found._replace(solution=z[:, :-1] * factors * lengths)


def _among_rows(problem: Problem, alpha: float, floor: float, limits: Limits) -> Iterated | None:
    """w = Aᵀc, where (A Aᵀ + αI) c = y. A residual r moves w by at most ‖r‖ / 2√floor."""
    # c is in the units of y over those of A squared, and its own square could overflow.
    table, lengths = problem.penalised, safe_scale(problem.target_squares)
    y = problem.targets / lengths
    products = RowProducts(table, centred=problem.settings.centred)

    def apply(c: Matrix) -> Matrix:
        return products.times(c) + alpha * c

    def doubtful(c: Matrix, residual: Matrix) -> Mask:
        return dots(residual, residual) > _TOLERANCE**2 * dots(floor * c, y - alpha * c)

    diagonal = products.diagonal[:, None] + floor
    found = conjugate_gradient(apply, y, diagonal, limits, doubtful=doubtful)
    w = table.transposed_times(found.solution) * (problem.squares > 0)[:, None]
    if _exceeds(y - apply(found.solution), 2 * floor**0.5 * w).any():
        return None
    return found._replace(solution=w / table.scale[:, None] * lengths)


def _exceeds(errors: Matrix, sizes: Matrix) -> Mask:
    return ~(dots(errors, errors) <= _TOLERANCE**2 * dots(sizes, sizes))


def _among_columns(
    problem: Problem,
    alpha: float,
    limits: Limits,
    doubtful: Callable[[Matrix, Matrix], Mask] | None = None,
) -> Iterated:
    """(AᵀA + αI) w = Aᵀy."""
    system, scale = Penalised(problem, alpha * problem.l2_weights[:, None]), None
    if problem.count <= problem.n_features and problem.l2_weights.all():
        sizes = problem.squares / problem.l2_weights
        # Columns this far beyond as many others as there are rows are as good as unpenalised.
        vast = _VAST * (np.sort(sizes[sizes > 0])[-problem.count :].min(initial=np.inf))
        if alpha < 1e-4 * sizes.max(where=sizes <= vast, initial=0.0):
            # Many w fit almost exactly. Only in the penalty's own scale do steps keep to the best.
            scale = problem.l2_weights * np.maximum(sizes / vast, 1.0)
    elif problem.l2_weights.all() and within(problem.sizes, ALIKE):
        # Scaled steps would stray into redundant directions, where only the penalty pulls back.
        scale = problem.l2_weights
    preconditioner = (
        None if scale is None else np.where(problem.squares > 0, scale, np.inf)[:, None]
    )
    right, diagonal = problem.cross, system.diagonal
    return conjugate_gradient(system, right, diagonal, limits, preconditioner, doubtful)
