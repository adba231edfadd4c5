"""Wide and sparse tables: solve on the columns likely to matter, then check all the others."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from comoment.plan import LARGEST_SPARSE_SQUARE
from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.solvers.lasso.certificate import duality_gaps
from comoment.solvers.lasso.descent import descend
from comoment.solvers.lasso.dual import dual_path
from comoment.solvers.lasso.quadratic import PathSolver, Penalty, Quadratic
from comoment.solvers.lasso.screen import Screen
from comoment.solvers.lasso.trial import Allowance

Method = Literal["active set", "dual", "descent", "trial descent"]

# One product with the whole table checks this many penalties for a few times the cost of one.
_PENALTIES_PER_CHECK = 20
_LEAST_NEW_COLUMNS = 200
_LARGEST_EXACT_SET = 2000
_LEAST_DUAL_SUPPORT, _TALLEST_SPARSE_DUAL = 150, 256
# On a sparse table, so many sweeps are worth trying before a Gram matrix of so many products.
_TRIAL_SWEEPS, _COSTLY_GRAM = 300, 50_000_000
# With under this share of its cells stored, so many products are faster from the entries alone.
_THIN, _DENSE_GRAM = 0.1, 8_000_000
_MOST_ROUNDS = 100
# When a fit keeps this share of its working set, it will keep most of those that were missed too.
_FILLED = 0.6


class Solved(NamedTuple):
    """A run of penalties, one to a row. Weights off `columns` are zero."""

    columns: Indices
    weights: Matrix
    gaps: Vector


class WorkingSet:
    """Solves one target to a duality gap of `aim`, with at most `most_sweeps` for each penalty.

    `on_trial`, it gives up once the co-moments of all the columns would be faster.
    """

    def __init__(
        self,
        screen: Screen,
        solve: PathSolver,
        target: Vector,
        penalty: Penalty,
        aim: float,
        most_sweeps: int,
        on_trial: bool = False,
    ) -> None:
        self.screen, self.table, self.positive = screen, screen.table, screen.positive
        self.target, self.penalty, self.aim, self.most_sweeps = target, penalty, aim, most_sweeps
        self.solve, self.sweeps, self.descended = solve, 0, False
        n, d = self.table.shape
        self._thin = self.table.sparse and self.table.stored.size < _THIN * n * d
        self._allowance = Allowance(self.table, self._thin) if on_trial else None
        self._always_descend = self.table.sparse and n > LARGEST_SPARSE_SQUARE
        too_tall = self.table.sparse and n > _TALLEST_SPARSE_DUAL
        self._dual_serves = bool(penalty.l2.all()) and not too_tall
        # Enough that solving on them takes about as long as checking the others.
        affordable = d // 10 if self._always_descend else min(n, int(4 * d**0.5))
        self._n_new = max(_LEAST_NEW_COLUMNS, affordable)
        # A short table has small supports, so the same columns serve for longer.
        per_check = _PENALTIES_PER_CHECK * (2 if 4 * n <= _LEAST_NEW_COLUMNS else 1)
        self._per_check = 1 if self._always_descend else per_check

    def path(self, alphas: Vector, start: Vector, cross: Vector) -> Iterator[Solved]:
        """The descending `alphas`, in runs."""
        weights = start
        pulls: Vector = cross * self.table.scale
        if start.any():
            pulls = self.screen.pulls(self.target - self.table.times(start[:, None]).T)[0]
        done, rounds, growing, suspects = 0, 0, len(alphas) == 1, np.zeros(0, dtype=np.intp)
        while done < len(alphas):
            batch, budget = alphas[done : done + self._per_check], self.most_sweeps * (done + 1)
            limits = self._new_columns(len(alphas), int(np.count_nonzero(weights)))
            columns = self.screen.choose(weights != 0, pulls, suspects, batch[-1], *limits)
            if self._allowance:
                self._allowance.spend(len(columns))
            method, rounds = self._method(alphas, weights, len(columns)), rounds + 1
            if method in ("active set", "dual"):
                tried, residuals = self._solve_exactly(method, columns, batch, weights[columns])
            else:
                # While many columns are still being missed, a rough answer finds them as well.
                slack = 1e6 if growing else 0.1 ** (rounds // 5)
                most = (budget if method == "descent" else _TRIAL_SWEEPS) - self.sweeps
                tried, residuals = self._descend(columns, batch[0], weights[columns], slack, most)
            pulls, missed, gaps = self._check(columns, batch[: len(tried)], tried, residuals)

            certified, complete = gaps <= self.aim, ~missed.any(axis=1)
            if method == "dual" and (complete & ~certified).any():
                self._dual_serves = False
            spent = rounds >= _MOST_ROUNDS or (method == "descent" and self.sweeps >= budget)
            good = certified | (complete & (method == "active set")) | spent
            count = len(good) if good.all() else int(good.argmin())
            if count:
                self.descended |= "descent" in method
                done, rounds = done + count, 0
                yield Solved(columns, tried[:count], gaps[:count])

            last = min(count, len(tried) - 1)
            weights, suspects = np.zeros(len(start)), missed[last].nonzero()[0]
            weights[columns], growing = tried[last], 10 * len(suspects) > len(columns)
            filled = np.count_nonzero(tried[last]) > _FILLED * len(columns)
            if self._allowance and filled and not count:
                self._allowance.require(len(columns) + 2 * len(suspects))

    def _new_columns(self, n_alphas: int, support: int) -> tuple[int, int]:
        """The fewest and the most that a round adds. A path's must serve later penalties too."""
        if n_alphas > 1 or self._always_descend:
            return self._n_new, support
        n, d = self.table.shape
        # Their products take about as long as the rest of the round.
        cheap = min(int(math.sqrt(3 * d + 1e6 / n)), self._n_new)
        return cheap, max(support, self._n_new) if support else 0

    def _method(self, alphas: Vector, weights: Vector, n_columns: int) -> Method:
        n = len(self.target)
        outgrown = np.count_nonzero(weights) > max(_LEAST_DUAL_SUPPORT, 1.5 * n)
        if outgrown and self._dual_serves and alphas[-1] > 0:
            return "dual"
        if self._always_descend or n_columns > _LARGEST_EXACT_SET:
            return "descent"
        costly = self.table.sparse and len(alphas) == 1 and n * n_columns**2 > _COSTLY_GRAM
        return "trial descent" if costly and self.sweeps < _TRIAL_SWEEPS else "active set"

    def _solve_exactly(
        self, method: Method, columns: Indices, alphas: Vector, start: Vector
    ) -> tuple[Matrix, Matrix]:
        """The weights and the residuals."""
        table, penalty = self.table, self.penalty.on(columns)
        if self._thin and method != "dual" and len(self.target) * len(columns) ** 2 > _DENSE_GRAM:
            own = table.only(columns)
            cross = own.transposed_times(self.target[:, None])[:, 0]
            problem = Quadratic(own.column_products(), cross, self.positive)
            found = self.solve(problem, penalty, alphas, start)
            return found, self.target - own.times(found.T).T
        block = table.columns(columns)
        if method == "dual":
            found = dual_path(block, self.target, self.positive, penalty, alphas, start)
        else:
            problem = Quadratic(block.T @ block, self.target @ block, self.positive)
            found = self.solve(problem, penalty, alphas, start)
        return found, self.target - found @ block.T

    def _descend(
        self, columns: Indices, alpha: float, start: Vector, slack: float, most: int
    ) -> tuple[Matrix, Matrix]:
        precision = slack * self.aim / float(np.linalg.norm(self.target))
        penalties = alpha * np.array(self.penalty.on(columns))
        found, residual, sweeps = descend(
            self.table, columns, self.target, self.positive, penalties, start, precision, most
        )
        self.sweeps += sweeps
        return found[None], residual[None]

    def _check(
        self, columns: Indices, alphas: Vector, tried: Matrix, residuals: Matrix
    ) -> tuple[Vector, Mask, Vector]:
        """Every column's pull at the last α, those that were missed at each, and the gaps."""
        pulls = self.screen.pulls(residuals)
        missed = self.screen.missed(columns, alphas, pulls)
        # A column at zero and within its penalty adds nothing to a gap.
        counted = np.concatenate([columns, np.flatnonzero(missed.any(axis=0))])
        weights = np.zeros((len(alphas), len(counted)))
        weights[:, : len(columns)] = tried
        l1, l2 = (alphas[:, None] * part for part in self.penalty.on(counted))
        correlations = pulls[:, counted] / self.table.scale[counted] - l2 * weights
        squares = np.vecdot(residuals, residuals) + np.vecdot(l2 * weights, weights)
        return pulls[-1], missed, duality_gaps(weights, correlations, squares, l1, self.positive)
