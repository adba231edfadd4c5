"""Follow the solution exactly while the penalties p(t) = end + t·slope fall to their end.

Between knots, the active coefficients and the other columns' correlations are linear in t. At a
knot one column joins or leaves, which is a rank-one change to both.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from comoment.shapes import EPSILON, Indices, Matrix, Vector
from comoment.solvers.lasso.certificate import reach_of


class Quadratic(NamedTuple):
    gram: Matrix
    cross: Vector
    positive: bool


class Homotopy:
    """The active set A, held as the rows of M = L⁻¹[I on A, G off A], where LLᵀ = G on A.

    `lines[0] + t·lines[1]` is −w on A and the correlation b − Gw off it.
    """

    def __init__(self, problem: Quadratic, start: Vector, free: Indices) -> None:
        """Begin on the support of `start` and the `free` columns, which have no penalty."""
        self.gram, self.cross, self.positive = problem
        d = len(self.cross)
        self._rows, self._size = np.empty((d, d)), 0
        self._inactive, self._signs = np.ones(d), np.zeros(d)
        self._bound = np.ones(d)  # Zero for a column whose constraint is not watched.
        self._lines, self._penalties = np.zeros((2, d)), np.zeros((2, d))
        self._rounding = 64 * EPSILON * np.abs(self.cross).max()
        self._free = free
        signs = np.sign(start)
        signs[free] = 1.0
        self._factor(np.flatnonzero(signs), signs)
        self._start = start * (1 - self._inactive)

    def settle(self, penalties: Vector) -> Vector:
        """Go from the start to the solution, via penalties under which the start is optimal."""
        correlations = self.cross - self.gram @ self._start
        reach = reach_of(correlations, self.positive)
        # The margin keeps the columns that must join from all doing so at once.
        opening = np.where(self._inactive, penalties + 2 * np.maximum(reach - penalties, 0), 0.0)
        opening += self._signs * correlations
        return next(self.follow(penalties, opening - penalties, 1.0, np.zeros(1)))[0]

    def follow(self, end: Vector, slope: Vector, t: float, stops: Vector) -> Iterator[Matrix]:
        """From a solution at `t`, yield those at the descending `stops`, some rows at a time."""
        self._penalties = np.stack([end, slope])
        self._recompute_lines()
        done, times = 0, stops.tolist()
        for _ in range(50 * len(end) + 500):
            column, sign, t = self._next_knot(t)
            reached = done
            while reached < len(times) and times[reached] >= t:
                reached += 1
            if reached > done:
                yield self._coefficients(stops[done:reached])
                if (done := reached) == len(times):
                    return
            if self._inactive[column]:
                self._join(column, sign, t)
            else:
                self._leave(column)
        yield self._coefficients(stops[done:])  # Cycling on ties: the duality gap will show it.

    def _coefficients(self, times: Vector) -> Matrix:
        weights = (self._lines[0] + times[:, None] * self._lines[1]) * (self._inactive - 1)
        wrong_side = weights * (self._signs * self._bound) < 0  # By rounding, right at a knot.
        weights[wrong_side] = 0.0
        return weights + 0.0

    def _next_knot(self, t: float) -> tuple[int, float, float]:
        """The constraint that breaks first: s·c ≤ p off A, or s·w ≥ 0 on it."""
        signs = self._inactive if self.positive else np.copysign(self._inactive, self._lines[0])
        signs = signs + self._signs
        excess = self._lines * signs
        excess -= self._penalties * self._inactive
        at_end = (excess[0] - self._rounding * self._inactive) * self._bound
        times = at_end / np.maximum(-excess[1], 1e-200)
        column = int(times.argmax())
        if at_end[column] <= 0:
            return column, 0.0, 0.0
        exact = excess[0, column] / max(-excess[1, column], 1e-200)
        return column, signs[column], min(t, float(exact))

    def _join(self, column: int, sign: float, t: float, may_swap: bool = True) -> None:
        rows = self._rows[: self._size]
        projection = rows[:, column] @ rows
        row = self.gram[column] * self._inactive - projection
        pivot = row[column]
        if pivot < 1e-6:
            combination = projection * (1 - self._inactive)
            if pivot <= 16 * EPSILON * (1 + combination @ combination):
                self._bound[column] = 0.0
                if may_swap:
                    self._swap(column, sign, t, combination)
                return
        row[column] = 1.0
        row *= pivot**-0.5
        rows[:, column] = 0.0
        self._rows[self._size] = row
        self._size += 1
        amounts = (self._lines[:, column] - sign * self._penalties[:, column]) * pivot**-0.5
        self._lines[:, column] = 0.0
        self._lines -= amounts[:, None] * row
        self._inactive[column], self._signs[column] = 0.0, sign

    def _swap(self, column: int, sign: float, t: float, combination: Vector) -> None:
        """A column that A already spans can join only in place of one whose weight it uses up."""
        excess = sign * self._lines[0, column] - self._penalties[0, column]
        shrinking = sign * combination * self._signs * self._bound > 1e-9
        if excess <= 1e3 * self._rounding * np.abs(combination).sum() or not shrinking.any():
            return
        weights = np.abs(self._lines[0] + t * self._lines[1])
        candidates = np.flatnonzero(shrinking)
        first = candidates[(weights[candidates] / np.abs(combination[candidates])).argmin()]
        self._leave(int(first))
        self._join(column, sign, t, may_swap=False)

    def _leave(self, column: int) -> None:
        rows = self._rows[: self._size]
        mirror = rows[:, column].copy()
        direction = mirror @ rows
        amounts = -self._lines[:, column] / direction[column]
        self._lines += amounts[:, None] * direction
        self._lines[:, column] = self._signs[column] * self._penalties[:, column] + amounts
        # A reflection gathers all that the column contributes into the last row, which is dropped.
        length = np.copysign(direction[column] ** 0.5, mirror[-1])
        reflected = (direction + length * rows[-1]) / (length * (length + mirror[-1]))
        self._size -= 1
        for start in range(0, self._size, 32):  # In blocks, so that the product stays in cache.
            block = slice(start, min(start + 32, self._size))
            rows[block] -= mirror[block, None] * reflected
        self._inactive[column], self._signs[column] = 1.0, 0.0
        rows[:-1, column] = 0.0
        rows[:-1, column] = rows[:-1] @ (self.gram[column] * (1 - self._inactive))
        self._bound[:] = 1.0  # A smaller A may no longer span the columns that were set aside.
        self._bound[self._free] = 0.0

    def _factor(self, active: Indices, signs: Vector) -> None:
        if len(active) > 8 and (inverse := _inverse_factor(self.gram, active)) is not None:
            self._size = len(active)
            np.matmul(inverse, self.gram[active], out=self._rows[: self._size])
            self._rows[: self._size, active] = inverse
            self._inactive[active], self._signs[active] = 0.0, signs[active]
        else:
            for column in active[np.argsort(~np.isin(active, self._free), kind="stable")]:
                self._join(int(column), signs[column], np.inf, may_swap=False)
        self._bound[:] = 1.0
        self._bound[self._free] = 0.0

    def _recompute_lines(self) -> None:
        rows, active = self._rows[: self._size], 1 - self._inactive
        pull = self._penalties * -self._signs
        pull[0] += self.cross * active
        weights = (pull @ rows.T) @ rows * active
        weights += ((pull - weights @ self.gram) * active @ rows.T) @ rows * active
        self._lines = -(weights @ self.gram) * self._inactive - weights
        self._lines[0] += self.cross * self._inactive


def _inverse_factor(gram: Matrix, active: Indices) -> Matrix | None:
    """L⁻¹, unless the columns are so nearly dependent that each needs a look as it joins."""
    try:
        factor = np.linalg.cholesky(gram[np.ix_(active, active)])
    except np.linalg.LinAlgError:
        return None
    return np.linalg.inv(factor) if factor.diagonal().min() > 1e-4 else None
