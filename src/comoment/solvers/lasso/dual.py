"""An elastic net that keeps more columns than there are rows, by Newton's method on its residual.

For a residual r, the best weights are w(r) = shrink(Xᵀr, l1) / l2. The true residual minimises
½‖r‖² − y·r + ½ l2·w(r)², which is smooth, and quadratic while the signs of w(r) hold.
"""

from typing import NamedTuple

import numpy as np

from comoment.shapes import Matrix, Vector
from comoment.solvers.lasso.quadratic import Penalty

_MOST_STEPS, _MOST_SHORTENINGS = 50, 20


def dual_path(
    block: Matrix, target: Vector, positive: bool, penalty: Penalty, alphas: Vector, start: Vector
) -> Matrix:
    """A row for each α. No l2 may be zero, and a tiny one can leave an answer unfinished."""
    columns, solutions = np.ascontiguousarray(block.T), np.empty((len(alphas), len(start)))
    for index, alpha in enumerate(alphas):
        dual = _Dual(columns, target, positive, alpha * penalty.l1, alpha * penalty.l2)
        solutions[index] = start = dual.solve(np.sign(start))
    return solutions


class _Dual(NamedTuple):
    columns: Matrix  # Xᵀ
    target: Vector
    positive: bool
    l1: Vector
    l2: Vector

    def solve(self, signs: Vector) -> Vector:
        hessian, residual = self._optimum(signs)
        pulls, share = self.columns @ residual, 1.0
        for _ in range(_MOST_STEPS):
            found = np.sign(self._weights(pulls))
            if share == 0 or (share == 1 and (found == signs).all()):
                break
            hessian, optimum = self._optimum(signs := found)
            change = self.columns @ (step := optimum - residual)
            share = self._best_share(residual, step, pulls, change)
            residual, pulls = residual + share * step, pulls + share * change
        # Dividing by l2 magnifies rounding, so correct the weights until they leave this residual.
        weights = self._weights(pulls)
        error = self.target - weights @ self.columns - residual
        weights += self.columns @ np.linalg.solve(hessian, error) / self.l2
        return np.where(weights * signs > 0, weights, 0.0)

    def _weights(self, pulls: Vector) -> Vector:
        held = pulls if self.positive else np.maximum(pulls, -self.l1)
        return (pulls - np.minimum(held, self.l1)) / self.l2

    def _optimum(self, signs: Vector) -> tuple[Matrix, Vector]:
        """The Hessian under these signs, and the residual that is best if they hold."""
        (active,) = signs.nonzero()
        scaled = self.columns.take(active, 0)
        scaled /= np.sqrt(self.l2[active, None])
        hessian = scaled.T @ scaled
        hessian.flat[:: len(hessian) + 1] += 1
        right = self.target + (signs * self.l1 / self.l2) @ self.columns
        return hessian, np.linalg.solve(hessian, right)

    def _best_share(self, residual: Vector, step: Vector, pulls: Vector, change: Vector) -> float:
        """All of the step, or about as much as goes downhill. `change` is its effect on `pulls`."""
        level, length = float((residual - self.target) @ step), float(step @ step)
        first, share = level + float(self._weights(pulls) @ change), 1.0
        if first >= 0:
            return 0.0
        for _ in range(_MOST_SHORTENINGS):
            weights = self._weights(pulls + share * change)
            slope = level + share * length + float(weights @ change)
            if slope <= -1e-3 * first:
                break
            # Of a tangent and a secant, whichever stays beyond the lowest point.
            curvature = length + float((change * (weights != 0)) @ (change / self.l2))
            share = max(share - slope / curvature, share * first / (first - slope))
        return share
