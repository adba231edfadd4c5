"""How descent centres and scales a regression, so that one rate suits every column."""

from typing import NamedTuple

import numpy as np

from comoment.shapes import Vector
from comoment.solvers.descent.settings import Settings
from comoment.sources.rows import ArrayRows


class Tally(NamedTuple):
    """The mean and variance of each column of [X, y], and the weight and number of the rows."""

    mean: Vector
    variance: Vector
    weight: float
    n_rows: int


class Scaling:
    """J(θ) = mean (zᵀθ − t)² + Σ ridge·θ²/2 + Σ lasso·|θ|.

    Here z = (x − centre) · factor and t = (y − level) / spread. A constant column's factor is 0.
    """

    def __init__(
        self,
        tally: Tally,
        settings: Settings,
        l1_weights: Vector | float = 1.0,
        l2_weights: Vector | float = 1.0,
    ) -> None:
        self.tally, (mean, squares) = tally, tally[:2]
        if not settings.fit_intercept:
            mean, squares = np.zeros(len(mean)), squares + mean**2
        self.centre, self.level = mean[:-1], float(mean[-1])
        squares, y_square = squares[:-1], float(squares[-1])
        self.penalised, self.thresholds = settings.alpha > 0, settings.alpha * settings.l1_ratio > 0
        l1 = settings.alpha * settings.l1_ratio * l1_weights
        l2 = settings.alpha * (1 - settings.l1_ratio) * l2_weights
        varies = squares > 0
        if settings.standardize:
            # The penalty curves the objective too, and would dwarf a column in small units.
            self.factor, self.spread = varies / np.sqrt(squares + l2 + 1e-300), y_square**0.5 or 1.0
        else:
            self.factor, self.spread = varies.astype(np.float64), 1.0
        squared = self.factor * self.factor
        self.z_squares, self.at_zero = squares * squared, y_square / self.spread**2
        self.trace = float(np.add.reduce(self.z_squares))
        self.ridge = self.lasso = np.zeros(len(squares))
        if self.penalised:
            self.ridge, self.lasso = 2 * l2 * squared, 2 * l1 / self.spread * self.factor

    @property
    def curvature(self) -> float:
        """A bound on L, the greatest curvature of the squared error."""
        return 2 * self.trace

    @property
    def reach(self) -> float:
        """The size of a coefficient that explains y alone: 1 on standardised data."""
        return float(self.at_zero / (self.z_squares.max() or 1.0)) ** 0.5 or 1.0

    def turned(self, rows: ArrayRows) -> ArrayRows:
        """The rows whose columns `centre` and `factor` describe."""
        return rows

    def penalty(self, theta: Vector) -> float:
        if not self.penalised:
            return 0.0
        return float((self.ridge / 2 * theta**2 + self.lasso * abs(theta)).sum())

    def coefficients(self, theta: Vector) -> Vector:
        return theta * self.factor * self.spread + 0.0  # Adding zero clears the sign of −0.
