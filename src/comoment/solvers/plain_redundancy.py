"""Columns that are empty or exactly redundant, as one-hot ones are, found without eigenvectors."""

from typing import NamedTuple

import numpy as np

from comoment.linalg.graded import within
from comoment.linalg.semidefinite import Semidefinite
from comoment.shapes import Mask, Matrix, Vector
from comoment.solvers.balanced import TIER
from comoment.solvers.problem import Problem
from comoment.solvers.spectrum import TRUSTED, shortest_resolved
from comoment.summary.comoments import safe_scale

# A column's part in the redundancy must be rounding, or at least this.
_PLAIN_SHARE = 1e-4


class Redundancy(NamedTuple):
    """`factor` is that of the co-moments of X / lengths, and `null` is in X's own units."""

    factor: Semidefinite
    lengths: Vector
    live: Mask
    null: Matrix
    condition_number: float

    def solve(self, right: Matrix) -> Matrix:
        factors = (self.live / self.lengths)[:, None]
        return self.factor.solve(right * factors) * factors

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.live)) - self.null.shape[1]

    def involved(self) -> Mask:
        return ~self.live | self.null.any(axis=1)


def plain_redundancy(problem: Problem, trusted: float) -> Redundancy | None:
    """None unless the summary alone would show the same, as standard errors will need it to."""
    assert problem.summary is not None
    live, lengths = problem.squares > 0, safe_scale(problem.squares)
    try:
        factor = Semidefinite(problem.unit_gram(lengths))
    except np.linalg.LinAlgError:
        return None
    condition = factor.condition_number()
    rounding = (problem.rounding_to(problem.summary.resolution) / lengths).max()
    if not condition * max(trusted, TRUSTED, 8 * rounding**2) < 0.5:
        return None
    if (null := _confirmed(problem, factor, lengths, live)) is None:
        return None
    return Redundancy(factor, lengths, live, null / lengths[:, None], condition**0.5)


def _confirmed(
    problem: Problem, factor: Semidefinite, lengths: Vector, live: Mask
) -> Matrix | None:
    """The null vectors, corrected by the rows. None if they are not null there, or are uneven."""
    null = factor.null * live[:, None]
    if not null.size:
        return null
    directions = null / lengths[:, None]
    if np.linalg.norm(directions.T @ problem.gram_times(directions), 2) > factor.shift / 4:
        return None
    with_x, _, own = problem.reread(directions)
    image = with_x.T * (live / lengths)[:, None]
    trace, floor = factor.solve(image), shortest_resolved(factor.largest, len(live))
    if np.linalg.norm(own - image.T @ trace, 2) > floor**2:
        return None
    shares = np.linalg.norm(null := null - trace, axis=1)
    involved = shares > 4 * floor
    if shares[involved].min() < _PLAIN_SHARE or not within(problem.squares * involved, TIER):
        return None
    return null * involved[:, None]
