"""Penalised least squares as descent sees it: centred, and scaled so that one rate suits all."""

from functools import cached_property

import numpy as np

from comoment.linalg.krylov import Effort, top_eigenpairs
from comoment.shapes import Matrix, Vector
from comoment.solvers.descent.settings import Settings
from comoment.solvers.problem import Problem
from comoment.summary.moments import Moments

# Up to this many columns, the Hessian's eigenvalues cost next to nothing.
DECOMPOSED_COLUMNS = 256


class Objective:
    """J(θ) = mean (zᵀθ − t)² + Σ ridge·θ²/2 + Σ lasso·|θ|.

    Here z = (x − centre) · factor and t = (y − level) / spread. A constant column's factor is 0.
    """

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, centred = problem, problem.settings.centred
        X, y = column_moments_of(problem)
        self.centre, squares = _spread(X, centred)
        self.level, y_square = (float(vector[0]) for vector in _spread(y, centred))
        self.mean_weight = float(y.weight[0] / y.count[0])
        l1 = settings.alpha * settings.l1_ratio * problem.l1_weights
        l2 = settings.alpha * (1 - settings.l1_ratio) * problem.l2_weights
        self.factor, self.spread = (squares > 0).astype(np.float64), 1.0
        if settings.standardize:
            # The penalty curves the objective too, and would dwarf a column in small units.
            self.factor /= np.sqrt(np.where(squares > 0, squares + l2, 1.0))
            self.spread = y_square**0.5 or 1.0
        self.ridge, self.lasso = 2 * l2 * self.factor**2, 2 * l1 / self.spread * self.factor
        self.z_squares, self.at_zero = squares * self.factor**2, y_square / self.spread**2
        self._hessian: Matrix | None = None
        if problem.summary is None:
            self._weight = np.square(problem.table.root_weights).sum()
        else:
            factors = np.append(self.factor, 1 / self.spread)
            products = problem.products * factors * (2 / problem.weight * factors[:, None])
            self._hessian, self._pull = products[:-1, :-1] + np.diag(self.ridge), products[-1, :-1]

    def coefficients(self, theta: Vector) -> Vector:
        return theta * self.factor * self.spread + 0.0  # Adding zero clears the sign of −0.

    def smooth(self, theta: Vector) -> tuple[float, Vector]:
        """J without its L1 term, and the gradient of that."""
        if self._hessian is not None:
            gradient = self._hessian.dot(theta) - self._pull
            return max(self.at_zero + theta.dot(gradient - self._pull) / 2, 0.0), gradient
        errors = self._errors(theta)
        slopes = self.problem.table.transposed_times(errors)[:, 0] * (2 / self._weight)
        return self._smooth_value(theta, errors), slopes * self.factor + self.ridge * theta

    def value(self, theta: Vector) -> float:
        if self._hessian is None:
            smooth = self._smooth_value(theta, self._errors(theta))
        else:
            smooth = self.smooth(theta)[0]
        return float(smooth + self.lasso @ np.abs(theta))

    def proximal_step(self, theta: Vector, gradient: Vector) -> Vector:
        """A step of 1/L, then L1's soft threshold. It never raises J, and its zeros are exact."""
        moved = theta - gradient / self.curvature
        return np.copysign(np.maximum(np.abs(moved) - self.lasso / self.curvature, 0.0), moved)

    def neglects_a_column(self, theta: Vector) -> bool:
        """Whether one coefficient alone could still cut J by 1%, however small its gradient is."""
        slopes = np.maximum(np.abs(self.smooth(theta)[1]) - self.lasso, 0.0)
        bends = 2 * self.z_squares + self.ridge
        gains = slopes[bends > 0] ** 2 / (2 * bends[bends > 0])
        return bool((gains > 0.01 * self.value(theta) + 1e-6 * self.at_zero).any())

    @cached_property
    def curvature(self) -> float:
        """L, the Hessian's greatest eigenvalue, or 1 where every column is constant."""
        if not self.factor.any():
            return 1.0
        if self._hessian is not None and len(self.factor) <= DECOMPOSED_COLUMNS:
            return float(np.linalg.eigvalsh(self._hessian)[-1])
        top = top_eigenpairs(self._bend, len(self.factor), 1, Effort(width=1, tolerance=0.02))
        trace = 2 * self.z_squares.sum() + self.ridge.sum()
        return float(trace if top is None else top.values[0])

    @property
    def reach(self) -> float:
        """The size of a coefficient that explains y alone: 1 on standardised data."""
        return float(self.at_zero / (self.z_squares.max() or 1.0)) ** 0.5 or 1.0

    def _bend(self, directions: Matrix) -> Matrix:
        """Each row times the Hessian."""
        if self._hessian is not None:
            return directions @ self._hessian
        products = self.problem.gram_times((directions * self.factor).T).T
        return products * (2 / self._weight * self.factor) + directions * self.ridge

    def _errors(self, theta: Vector) -> Matrix:
        problem = self.problem
        return problem.table.times((theta * self.factor)[:, None]) - problem.targets / self.spread

    def _smooth_value(self, theta: Vector, errors: Matrix) -> float:
        return np.square(errors).sum() / self._weight + (self.ridge * theta**2).sum() / 2


def column_moments_of(problem: Problem) -> tuple[Moments, Moments]:
    """Those of X, and those of y."""
    if problem.summary is None:
        assert problem.moments is not None
        return problem.moments
    return problem.features, Moments.of(problem.summary.select([problem.n_features]))


def _spread(moments: Moments, centred: bool) -> tuple[Vector, Vector]:
    """Each column's centre, and its mean square about it."""
    mean, variance = moments.mean, moments.squares / moments.weight
    return (mean, variance) if centred else (np.zeros_like(mean), variance + mean**2)
