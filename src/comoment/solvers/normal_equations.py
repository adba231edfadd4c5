"""Ridge's normal equations as an operator, for conjugate gradients."""

from dataclasses import dataclass

import numpy as np

from comoment.linalg.conjugate_gradient import Iterated, Limits, conjugate_gradient
from comoment.shapes import Matrix
from comoment.solvers.problem import Problem


@dataclass(frozen=True, slots=True)
class Penalised:
    """AᵀA + diag(penalty)."""

    problem: Problem
    penalty: Matrix

    def __call__(self, V: Matrix) -> Matrix:
        return self.problem.gram_times(V) + self.penalty * V

    @property
    def diagonal(self) -> Matrix:
        squares = self.problem.squares[:, None]
        return np.where(squares > 0, squares + self.penalty, np.inf)

    def solve(self, right: Matrix, limits: Limits) -> Iterated:
        return conjugate_gradient(self, right, self.diagonal, limits)
