"""Penalised least squares as descent sees it: its value, gradient and curvature."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from comoment.linalg.krylov import Effort, top_eigenpairs
from comoment.shapes import Matrix, Vector
from comoment.solvers.descent.scaling import Scaling, Tally
from comoment.solvers.descent.settings import Settings
from comoment.solvers.problem import Problem
from comoment.sources.rows import ArrayRows

# Up to this many columns, the Hessian's eigenvalues take a few milliseconds.
DECOMPOSED_COLUMNS = 256
_FEW_COLUMNS, _LEAST_CELLS = 48, 10
# A curvature this far below the greatest may be all that redundant columns leave.
ROUNDING = 1e-14


class Objective(Scaling):
    """`hessian` is held on the summary route. `bends` is its diagonal, on any route.

    It is `small` if its eigenvalues are worth finding, to steer stochastic steps by.
    """

    def __init__(self, problem: Problem, settings: Settings) -> None:
        weights = (problem.l1_weights, problem.l2_weights) if settings.alpha else ()
        super().__init__(_tally(problem), settings, *weights)
        self.problem, self.bends = problem, 2 * self.z_squares + self.ridge
        self.hessian: Matrix | None = None
        self.small = problem.summary is not None and _worth_decomposing(problem, settings)
        if problem.summary is not None:
            scaled = problem.products[:, :-1] * (2 / problem.weight * self.factor)
            self.hessian, self.pull = scaled[:-1] * self.factor[:, None], scaled[-1] / self.spread
            self.hessian.flat[:: len(self.factor) + 1] = self.bends

    @property
    def step_cells(self) -> int:
        """How many numbers a batch step reads."""
        return int((self.problem.arrays.X if self.hessian is None else self.hessian).size)

    def smooth(self, theta: Vector) -> tuple[float, Vector]:
        """J without its L1 term, and the gradient of that."""
        if self.hessian is not None:
            gradient = self.hessian.dot(theta) - self.pull
            return max(self.at_zero + float(theta.dot(gradient - self.pull)) / 2, 0.0), gradient
        table, share = self.problem.table, 1 / self.tally.weight
        errors = table.times((theta * self.factor)[:, None]) - self.problem.targets / self.spread
        slopes = table.transposed_times(errors)[:, 0] * (2 * share)
        loss = np.square(errors).sum() * share + self.ridge @ theta**2 / 2
        return float(loss), slopes * self.factor + self.ridge * theta

    def value(self, theta: Vector) -> float:
        return self.smooth(theta)[0] + float(self.lasso.dot(np.abs(theta)))

    def values(self, path: Matrix) -> Vector:
        """J at each row of `path`, on the summary route."""
        losses = np.maximum(np.vecdot(path, self.bend(path) / 2 - self.pull) + self.at_zero, 0.0)
        return losses + np.abs(path) @ self.lasso if self.thresholds else losses

    def bend(self, directions: Matrix) -> Matrix:
        """A vector, or each row of a matrix, times the Hessian."""
        if self.hessian is not None:
            return directions.dot(self.hessian)
        products = self.problem.gram_times(np.atleast_2d(directions * self.factor).T).T
        bent = products * (2 / self.tally.weight * self.factor) + directions * self.ridge
        return bent.reshape(directions.shape)

    def proximal_step(self, theta: Vector, gradient: Vector) -> Vector:
        """A step of 1/L, then L1's soft threshold. It never raises J, and its zeros are exact."""
        moved = theta - gradient / self.curvature
        return np.copysign(np.maximum(np.abs(moved) - self.lasso / self.curvature, 0.0), moved)

    def neglects_a_column(self, theta: Vector) -> bool:
        """Whether one coefficient alone could still cut J by 1%, however small its gradient is."""
        slopes, bent = np.maximum(np.abs(self.smooth(theta)[1]) - self.lasso, 0.0), self.bends > 0
        gains = slopes[bent] ** 2 / (2 * self.bends[bent])
        return bool((gains > 0.01 * self.value(theta) + 1e-6 * self.at_zero).any())

    @cached_property
    def curvatures(self) -> Vector:
        """A small Hessian's eigenvalues, rising, but for those of redundant columns."""
        assert self.hessian is not None
        values = np.linalg.eigvalsh(self.hessian)
        return values[values > ROUNDING * values[-1]]

    @cached_property
    def curvature(self) -> float:
        """L, the Hessian's greatest eigenvalue, or 1 where every column is constant."""
        if not self.trace:
            return 1.0
        if self.hessian is not None and len(self.factor) <= DECOMPOSED_COLUMNS:
            return float(self.curvatures[-1])
        return greatest_curvature(self.bend, len(self.factor)) or float(self.bends.sum())


def greatest_curvature(bend: Callable[[Matrix], Matrix], size: int) -> float | None:
    top = top_eigenpairs(bend, size, 1, Effort(width=1, tolerance=0.02))
    return None if top is None else float(top.values[0])


def _worth_decomposing(problem: Problem, settings: Settings) -> bool:
    d, rows = problem.n_features, problem.rows
    cells = rows.X.size if isinstance(rows, ArrayRows) else problem.count * d
    # A self-tuned run can hand over to batch steps instead, which on few cells cost far less.
    cheap = d <= _FEW_COLUMNS or cells >= _LEAST_CELLS * d * d or not settings.self_tuned
    return cheap and d <= DECOMPOSED_COLUMNS


def _tally(problem: Problem) -> Tally:
    if problem.summary is not None:
        squares = problem.summary.comoments.diagonal()
    else:
        squares = np.concatenate([moments.squares for moments in problem.moments or ()])
    weight = problem.weight
    return Tally(problem.origin + problem.offset, squares / weight, weight, problem.count)
