"""Wide and sparse tables: solve on the columns likely to matter, then check all the others."""

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.plan import LARGEST_SPARSE_SQUARE
from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.solvers.lasso.certificate import duality_gaps, reach_of
from comoment.solvers.lasso.descent import Descent
from comoment.solvers.lasso.exact import Penalty, exact_path
from comoment.solvers.lasso.homotopy import Quadratic

# One product with the whole table checks this many penalties for little more than the cost of one.
_PENALTIES_PER_CHECK = 10
_LEAST_NEW_COLUMNS = 200
_LARGEST_EXACT_SET = 2000
_MOST_ROUNDS = 100


class WorkingSet:
    """Solves one target on a table whose `live` columns have unit length."""

    def __init__(
        self, table: Standardized, target: Vector, live: Mask, penalty: Penalty, positive: bool
    ) -> None:
        self.table, self.target, self.live = table, target, live
        self.penalty, self.positive = penalty, positive
        self.descent: Descent | None = None
        self._always_descend = table.sparse and table.shape[0] > LARGEST_SPARSE_SQUARE

    def path(
        self, alphas: Vector, start: Vector, cross: Vector, wanted_gap: float, most_sweeps: int
    ) -> tuple[Matrix, Vector]:
        """The solutions and their duality gaps, for descending `alphas`."""
        solutions, gaps = np.zeros((len(alphas), len(start))), np.zeros(len(alphas))
        weights, residual, correlations = start, self.target, cross
        if start.any():
            residual = self.target - self.table.times(start[:, None])[:, 0]
            correlations = self._correlations(residual[None])[0]
        done, rounds, suspects = 0, 0, np.zeros(len(start), dtype=bool)
        while done < len(alphas):
            batch = alphas[done : done + _PENALTIES_PER_CHECK]
            columns = self._choose(weights, correlations, suspects, batch[-1])
            exact = not self._always_descend and len(columns) <= _LARGEST_EXACT_SET
            if exact:
                tried, residuals = self._solve_exactly(columns, batch, weights)
            else:
                batch = batch[:1]
                precision = wanted_gap / np.linalg.norm(self.target) / 10 ** (rounds // 4)
                tried, residuals = self._descend(
                    columns, batch[0], weights, residual, precision, most_sweeps
                )
            found = self._correlations(residuals)
            found_gaps = self._gaps(batch, tried, residuals, found)
            outside = reach_of(found, self.positive) > batch[:, None] * self.penalty.l1 * (
                1 + 1e-12
            )
            outside[:, columns] = False
            rounds += 1
            spent = rounds >= _MOST_ROUNDS or (
                not exact and self._sweeps() >= most_sweeps * (done + 1)
            )
            good = (found_gaps <= wanted_gap) | (~outside.any(axis=1) & exact) | spent
            count = len(good) if good.all() else int(good.argmin())
            solutions[done : done + count] = tried[:count]
            gaps[done : done + count] = found_gaps[:count]
            done, rounds = done + count, 0 if count else rounds
            suspects = outside[count:].any(axis=0) | (suspects & (count == 0))
            last = min(count, len(batch) - 1)
            weights, residual, correlations = tried[last], residuals[last], found[last]
        return solutions, gaps

    def _choose(
        self, weights: Vector, correlations: Vector, suspects: Mask, alpha: float
    ) -> Indices:
        """The support, and the columns nearest to joining it: first any that failed a check."""
        kept = ((weights != 0) | (self.penalty.l1 == 0)) & self.live
        nearness = reach_of(correlations, self.positive) / np.maximum(
            alpha * self.penalty.l1, 1e-200
        )
        nearness = np.where(kept | ~self.live, -1.0, nearness * (1 + suspects) + suspects)
        n_kept = int(np.count_nonzero(kept))
        n_new = max(_LEAST_NEW_COLUMNS, n_kept)
        if self._always_descend:  # A sweep over sparse columns is cheap, so take all that violate.
            n_new = max(_LEAST_NEW_COLUMNS, int(np.count_nonzero(nearness > 0.9)))
        n_new = min(n_new, len(weights))
        new = np.argpartition(nearness, -n_new)[-n_new:]
        kept[new[nearness[new] >= 0]] = True
        return np.flatnonzero(kept)

    def _solve_exactly(
        self, columns: Indices, alphas: Vector, start: Vector
    ) -> tuple[Matrix, Matrix]:
        block = self.table.columns(columns)
        problem = Quadratic(block.T @ block, self.target @ block, self.positive)
        found = np.vstack(
            list(exact_path(problem, self.penalty.on(columns), alphas, start[columns]))
        )
        solutions = np.zeros((len(alphas), len(start)))
        solutions[:, columns] = found
        return solutions, self.target - found @ block.T

    def _descend(
        self,
        columns: Indices,
        alpha: float,
        start: Vector,
        residual: Vector,
        precision: float,
        most_sweeps: int,
    ) -> tuple[Matrix, Matrix]:
        self.descent = self.descent or Descent(self.table, self.positive)
        l1, l2 = self.penalty.on(columns)
        penalties = alpha * np.stack([l1, np.zeros_like(l1) if l2 is None else l2])
        solution = np.zeros((1, len(start)))
        solution[0, columns] = self.descent.solve(
            columns, penalties, start[columns], residual, precision, most_sweeps
        )
        return solution, self.target - self.table.times(solution.T).T

    def _sweeps(self) -> int:
        return self.descent.sweeps if self.descent else 0

    def _correlations(self, residuals: Matrix) -> Matrix:
        return self.table.transposed_times(residuals.T).T * self.live

    def _gaps(self, alphas: Vector, weights: Matrix, residuals: Matrix, found: Matrix) -> Vector:
        squares = np.vecdot(residuals, residuals)
        if self.penalty.l2 is not None:
            shrinkage = alphas[:, None] * self.penalty.l2 * weights
            found, squares = found - shrinkage, squares + np.vecdot(shrinkage, weights)
        penalties = alphas[:, None] * self.penalty.l1
        return duality_gaps(weights, found, squares, penalties, self.positive)
