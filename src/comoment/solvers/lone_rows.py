"""Leave-one-out for rows of leverage near one: a wild value, or a category's only row.

What such a row has outside the basis is lost in 1 − Σu². The hat matrix is a projection, so the
same part is the squared length of the row's column in I − H, where nothing cancels.
"""

import operator
from dataclasses import replace

import numpy as np

from comoment.runtime.devices import fetch
from comoment.shapes import EPSILON, Indices, Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.problem import Problem, pose
from comoment.solvers.ridge import ridge_basis
from comoment.solvers.row_coordinates import GivenBack, coordinates
from comoment.solvers.spectrum import TRUSTED
from comoment.sources.rows import ArrayRows

# A wild row is refitted if its residual may be rounded by more than this.
_WANTED_ERROR = 1e-10
# A row with a real part outside the basis is wild if its 1 − h is under this.
_SLIGHT = 1e-10


def lone_residuals(
    problem: Problem, basis: Basis, alphas: Vector, lone: Matrix
) -> tuple[Matrix, Indices]:
    """For rows with these coordinates: shape (targets, α, rows), and their places if in memory."""
    outside, unfitted, places = _outside(problem, basis, lone)
    rounding, given_back = _rounding(problem, basis), GivenBack(basis, alphas)
    beyond = outside > rounding**2
    divisors = given_back.divisors(np.square(lone), np.where(beyond, outside, 1e-300))
    residuals = given_back.residuals(lone.copy(), unfitted * beyond) / divisors
    if isinstance(problem.rows, ArrayRows):
        least = divisors.min(axis=0)
        wild = least < np.maximum(given_back.dwarfed(), beyond * _SLIGHT)
        for row in np.flatnonzero(wild & (rounding > _WANTED_ERROR * np.sqrt(least))):
            residuals[:, :, row] = _refitted(problem, alphas, places[row])
    return residuals, places


def _outside(problem: Problem, basis: Basis, lone: Matrix) -> tuple[Vector, Matrix, Indices]:
    """The part of each row, and of its targets, that lies outside the basis, and its place."""
    rows, problem = problem.rows, problem if basis.left is not None else replace(problem, rows=None)

    def sums(part: ArrayRows) -> Matrix:
        total, start = np.zeros((2 + problem.n_targets + len(lone), lone.shape[1])), 0
        for left, unfitted in coordinates(problem, basis, part, lone.shape[1]):
            hat = left.T @ lone
            own = (hat > 0.5).astype(np.float64)
            column = own - hat
            total[0] += np.arange(start, start + len(own), dtype=np.float64) @ own
            total[1] += np.square(column).sum(axis=0)
            total[2:] += np.concatenate([unfitted, left]) @ column
            start += len(own)
        return total

    assert rows is not None
    total = sums(rows) if isinstance(rows, ArrayRows) else rows.reduce(sums, operator.add)
    # U is not quite orthonormal, which leaves a part of each column inside it.
    unfitted, inside = np.split(total[2:], [problem.n_targets])
    return total[1] - np.square(inside).sum(axis=0), unfitted, total[0].astype(np.intp)


def _rounding(problem: Problem, basis: Basis) -> float:
    """How far U may lie from the span of the columns."""
    if basis.left is None:
        magnified = np.sqrt(problem.squares @ np.square(basis.whitener())).tolist()
        return 8 * EPSILON * float(np.linalg.norm([1.0, *magnified]))
    condition = basis.condition_number(0.0)
    return min(1e-5, 100 * EPSILON * max(condition, min(condition**2, 1 / TRUSTED)))


def _refitted(problem: Problem, alphas: Vector, place: int) -> Matrix:
    """Shape (targets, α)."""
    rows, d = problem.arrays.with_weight(), problem.n_features
    rest = pose(rows.without(np.array([place])), problem.settings)
    basis, centred = ridge_basis(rest, alphas.min()), problem.settings.centred
    row = rows.take(np.array([place])).gathered()
    (cells,) = fetch(row.centred(rest.origin * centred, rest.offset * centred))
    return (cells[d:] - basis.coefficients(basis.kept(alphas)) @ cells[:d]).T
