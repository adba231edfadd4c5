"""Cross-validate each family of models. Every search returns the curve of held-out losses."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from comoment.errors import InputError
from comoment.runtime.threads import map_threads
from comoment.selection.curve import Curve, explore, extend, refine
from comoment.selection.folds import Fold
from comoment.shapes import Indices, Matrix, Vector
from comoment.solvers.lasso.path import Stopping, elastic_net_path, largest_alpha
from comoment.solvers.leave_one_out import leave_one_out_squares
from comoment.solvers.problem import Problem
from comoment.solvers.ridge import has_basis
from comoment.solvers.ridge_path import fit_ridge_path
from comoment.solvers.search_basis import SearchBases

# One loss per model, from a fold and coefficients of shape (models, targets, features).
Loss = Callable[[Fold, Matrix], Vector]
# With fewer, the path of a fold takes no longer than handing it to a thread.
_FEATURES_WORTH_THREADS = 150


def mean_squared_error(fold: Fold, coefficients: Matrix) -> Vector:
    errors = fold.mean_squared_errors(coefficients)
    return np.add.reduce(errors, 1) / errors.shape[1]


def unexplained(fold: Fold, coefficients: Matrix) -> Vector:
    """1 − R²."""
    return (fold.mean_squared_errors(coefficients) / fold.target_variances).mean(axis=1)


def search_ridge(
    whole: Problem,
    folds: Sequence[Fold],
    alphas: Vector | None = None,
    loss: Loss = mean_squared_error,
    *,
    alone: bool = False,
) -> Curve:
    """Over the descending `alphas`, or over a grid that extends itself.

    `alone` says that no other search will want the folds' full bases.
    """
    bases = {fold: SearchBases(fold.training) for fold in folds}

    def coefficients(fold: Fold, grid: Vector) -> Matrix:
        if not has_basis(fold.training):
            return fit_ridge_path(fold.training, grid).coefficients
        basis = bases[fold].covering(grid) if alone else fold.basis
        return basis.coefficients(basis.kept(grid))

    def evaluate(grid: Vector) -> Curve:
        return _curve(grid, [loss(fold, coefficients(fold, grid)) for fold in folds])

    if alphas is not None:
        return evaluate(alphas)
    if whole.plan.route != "summary" or not has_basis(whole):
        return coarse_to_fine(whole, evaluate)
    return extend(evaluate(ridge_grid(whole)), evaluate)


def coarse_to_fine(whole: Problem, evaluate: Callable[[Vector], Curve]) -> Curve:
    """Find ridge's best penalty in few evaluations, for when each one reads the rows."""
    return refine(extend(evaluate(ridge_grid(whole)[::4]), evaluate), evaluate)


def search_leave_one_out(
    bases: SearchBases, alphas: Vector | None = None, target: int | None = None
) -> Curve:
    """Ridge, leaving out each row in turn, for one target or for their mean."""
    whole = bases.problem
    count, chosen = whole.count, slice(None) if target is None else slice(target, target + 1)

    def evaluate(grid: Vector) -> Curve:
        sums, lengths = leave_one_out_squares(bases, grid)
        means, roots = sums[chosen] / count, lengths[chosen] / count**0.5
        errors = np.sqrt(np.maximum(roots - means, 0.0) / (count - 1)) * np.sqrt(roots + means)
        mean = np.add.reduce(means) / len(means)
        return Curve(grid, mean, np.add.reduce(errors) / len(means), mean[:, None])

    return evaluate(alphas) if alphas is not None else coarse_to_fine(whole, evaluate)


def search_elastic_net(
    whole: Problem,
    folds: Sequence[Fold],
    l1_ratio: float = 1.0,
    alphas: Vector | int = 100,
    depth: float = 1e-3,
    stopping: Stopping = Stopping(),  # noqa: B008
) -> Curve:
    """Over the descending `alphas`, or that many from the largest useful one down to `depth`."""
    last: dict[Fold, tuple[float, Matrix]] = {}

    def solve(grid: Vector, fold: Fold) -> Matrix:
        reached, start = last.get(fold, (0.0, None))
        continues = grid[0] < reached
        path = elastic_net_path(
            fold.training, grid, l1_ratio, stopping, start if continues else None
        )
        if continues or start is None:
            last[fold] = grid[-1], path.coefficients[-1].copy()
        return path.coefficients

    def evaluate(grid: Vector) -> Curve:
        threaded = whole.summary is not None and whole.n_features >= _FEATURES_WORTH_THREADS
        paths = (map_threads if threaded else map)(partial(solve, grid), folds)
        return _curve(grid, list(map(mean_squared_error, folds, paths)))

    if not isinstance(alphas, int):
        return evaluate(alphas)
    curve = evaluate(elastic_net_grid(whole, l1_ratio, alphas, depth))
    if l1_ratio > 0 and alphas > 1 and depth < 1:
        # The first grid can hold a false optimum, so look beyond both ends for a better one.
        if curve.mean[0] < 1.5 * curve.mean.min():
            # Folds keep features at penalties where all the rows keep none, and none may be best.
            top = max(largest_alpha(fold.training, l1_ratio) for fold in folds)
            curve = explore(curve, evaluate, max(top, curve.grid[0]))
        if whole.summary is not None or curve.mean[-1] < 1.5 * curve.mean.min():
            # A column in small units joins only at a penalty as much smaller.
            sizes = _column_sizes(whole.squares, whole.l1_weights**2)
            if (spread := (sizes.min() / sizes.max()) ** 0.5) < 0.1:
                curve = explore(curve, evaluate, curve.grid[-1] * spread * 3)
    return extend(curve, evaluate)


def search_elastic_nets(
    whole: Problem,
    folds: Sequence[Fold],
    l1_ratios: Sequence[float],
    alphas: Vector | int,
    depth: float,
    stopping: Stopping,
) -> list[Curve]:
    """A curve for each L1 ratio, all as long as the longest, so that they stack."""
    curves = [search_elastic_net(whole, folds, r, alphas, depth, stopping) for r in l1_ratios]
    longest = max(len(curve.grid) for curve in curves)
    for k, curve in enumerate(curves):
        if missing := longest - len(curve.grid):
            more = curve.grid[-1] * (curve.grid[1] / curve.grid[0]) ** np.arange(1, missing + 1)
            rest = search_elastic_net(whole, folds, l1_ratios[k], more, depth, stopping)
            curves[k] = curve.followed_by(rest)
    return curves


def search_components(
    whole: Problem, folds: Sequence[Fold], counts: Indices | None = None, alpha: float = 0.0
) -> Curve:
    """Regression on the ascending `counts` of principal components, with ridge's α on them."""
    if not has_basis(whole):
        raise InputError(
            f"regression on principal components needs all of them, and {whole.plan.reason}. "
            "Use PCA with a few components, then LinearRegression."
        )
    if counts is None:
        counts = np.arange(1, max(1, *(len(fold.basis.values) for fold in folds)) + 1)
    losses = [
        mean_squared_error(fold, fold.basis.coefficients(fold.basis.leading(counts, alpha)))
        for fold in folds
    ]
    return _curve(counts, losses)


def ridge_grid(problem: Problem, count: int | None = None) -> Vector:
    """Descending penalties around the size of a typical column's sum of squares."""
    sizes = _column_sizes(problem.squares, problem.l2_weights)
    # From where even the leading direction is nearly gone, to where the smallest column is whole.
    top, bottom = np.log10(100 * sizes.sum()), np.log10(sizes.min() / max(1e3, 10 * problem.count))
    return np.logspace(top, bottom, count or int(8 * (top - bottom)) + 2)


def elastic_net_grid(problem: Problem, l1_ratio: float, count: int, depth: float) -> Vector:
    if l1_ratio == 0:
        return ridge_grid(problem, count) / problem.weight
    top = largest_alpha(problem, l1_ratio) or 1.0  # With nothing to fit, any α gives zeros.
    return top * depth ** np.linspace(0, 1, count)


def _column_sizes(squares: Vector, weights: Vector) -> Vector:
    """The sums of squares of the penalised columns that vary, in the penalty's units."""
    counted = (weights > 0) & (squares > 0)
    return squares[counted] / weights[counted] if counted.any() else np.ones(1)


def _curve(grid: Vector | Indices, losses: Sequence[Vector]) -> Curve:
    return Curve.of(grid, np.array(losses).T)  # type: ignore[arg-type]
