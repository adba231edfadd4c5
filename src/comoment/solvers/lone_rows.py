"""Leave-one-out for rows of leverage near one: a wild value, or a category's only row.

What such a row has outside the basis is lost in 1 − Σu². The hat matrix is a projection, so the
same part is the squared length of the row's column in I − H, where nothing cancels.
"""

import operator

import numpy as np

from comoment.errors import InputError
from comoment.runtime.devices import fetch
from comoment.shapes import EPSILON, Indices, Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.problem import Problem, pose
from comoment.solvers.ridge import ridge_basis
from comoment.solvers.row_coordinates import GivenBack, over_rows, pieces, turn_to_basis
from comoment.solvers.spectrum import TRUSTED
from comoment.sources.inputs import AnyRows
from comoment.sources.rows import ArrayRows

# Under this, 1 − h would magnify the rounding of 1 − Σu² too much.
LONE = 1e-3
# A direction is vast from this ratio to the median one, or from the second if the basis came from
# the rows' inner products, which keep more of a row's small coordinates.
_VAST, _VAST_AMONG_ROWS = 1e8, 1e12
# Whatever the directions, a row is wild if its 1 − h is under the first, and it has a real part
# outside the basis, or under the second while most rows are not lone.
_SLIGHT, _UNRESOLVED = 1e-10, 1e-24
# A residual that may be this far off is refitted, within about a second's multiplications.
_BLURRED, _REFIT_WORK, _FEWEST_REFITS = 1e-6, 1e10, 2
_Sums = tuple[Matrix, int]


def vast_directions(problem: Problem, basis: Basis) -> Vector | None:
    """1 for each, and for the intercept's, or None. A row that lies within them is wild."""
    finite = basis.values[np.isfinite(basis.values)]
    usual = np.sort(finite)[(len(finite) - 1) // 2] if len(finite) else 0.0
    among_rows = basis.left is not None and not problem.uneven
    vast = basis.values > (_VAST_AMONG_ROWS if among_rows else _VAST) * usual
    return np.append(vast, 1.0) if vast.any() else None


def lone_residuals(
    problem: Problem, basis: Basis, alphas: Vector, lone: Matrix
) -> tuple[Matrix, Indices]:
    """For rows with these coordinates: shape (targets, α, rows), and their places.

    A wild row is refitted, since it rounds away what the others hold.
    """
    outside, unfitted, places = _outside(problem, basis, lone)
    beyond, given_back = outside > _rounding(problem, basis) ** 2, GivenBack(basis, alphas)
    divisors = given_back.divisors(np.square(lone), np.where(beyond, outside, 1e-300))
    residuals = given_back.residuals(lone.copy(), unfitted * beyond) / divisors
    unresolved = _UNRESOLVED if 2 * len(places) <= problem.count else 0.0
    wild = divisors.min(axis=0) < np.where(beyond, _SLIGHT, unresolved)
    if (vast := vast_directions(problem, basis)) is not None:
        wild |= vast @ np.square(lone) > 1 - LONE
    wild[_blurred(problem, basis, alphas, divisors)] = True
    for row in np.flatnonzero(wild):
        residuals[:, :, row] = _refitted(problem, alphas, places[row : row + 1])
    return residuals, places


def _outside(problem: Problem, basis: Basis, lone: Matrix) -> tuple[Vector, Matrix, Indices]:
    """The part of each row, and of its targets, that lies outside the basis, and its place."""
    turn = turn_to_basis(problem, basis)
    to_hat, n_targets = lone.T @ turn, problem.n_targets

    def sums(sent: Problem, part: ArrayRows) -> _Sums:
        total, count = np.zeros((3 + n_targets + to_hat.shape[1], len(to_hat))), 0
        for piece in pieces(sent, basis, part, len(to_hat)):
            hat = piece.turned(to_hat).T
            own = (hat > 0.5).astype(np.float64)
            column = own - hat
            total[0] += (np.arange(1.0, len(own) + 1) + count) @ own
            total[1] += np.square(column).sum(axis=0)
            total[2] += own.sum(axis=0)
            total[3:] += np.vstack([fetch(piece.targets @ column), piece.transposed_times(column)])
            count += len(own)
        return total, count

    total, _ = over_rows(problem, basis, sums, _in_turn)
    if (total[2] != 1).any():
        raise InputError(
            "leave-one-out cannot tell some rows apart, since the largest values round the others "
            "away. Centre and scale the columns, even out the weights, or pass cv=5."
        )
    # U is not quite orthonormal, which leaves a part of each column inside it.
    inside = turn @ total[3 + n_targets :]
    unfitted = total[3 : 3 + n_targets] - basis.targets.T @ inside[:-1]
    return total[1] - np.square(inside).sum(axis=0), unfitted, total[0].astype(np.intp) - 1


def _in_turn(first: _Sums, second: _Sums) -> _Sums:
    """The first row of the sums holds places from 1, and 0 for a row that is in another part."""
    total = first[0] + second[0]
    total[0] += first[1] * (second[0][0] > 0)
    return total, first[1] + second[1]


def _blurred(problem: Problem, basis: Basis, alphas: Vector, divisors: Matrix) -> Indices:
    """The rows whose residuals the rounding of weak directions would spoil, as many as time allows.

    A penalty gives those directions back whole, and the row's own only by 1 − h.
    """
    if basis.left is not None:
        return np.empty(0, np.intp)
    errors = EPSILON * np.linalg.norm((1 - basis.kept(alphas)) * _magnified(problem, basis), axis=1)
    doubts = (errors[:, None] / divisors).max(axis=0)
    n, d = problem.count, problem.n_features
    affordable = max(_FEWEST_REFITS, int(_REFIT_WORK / (d * d * (n + 100 * d) + 1e7)))
    return np.argsort(-doubts)[: min(affordable, np.count_nonzero(doubts > _BLURRED))]


def _magnified(problem: Problem, basis: Basis) -> Vector:
    """How far each direction of U magnifies the rounding of the columns."""
    return np.sqrt(problem.squares @ np.square(basis.whitener()))


def _rounding(problem: Problem, basis: Basis) -> float:
    """How far U may lie from the span of the columns."""
    if basis.left is None:
        return 8 * EPSILON * float(np.linalg.norm(np.append(1.0, _magnified(problem, basis))))
    condition = basis.condition_number(0.0)
    return min(1e-5, 100 * EPSILON * max(condition, min(condition**2, 1 / TRUSTED)))


def _refitted(problem: Problem, alphas: Vector, place: Indices) -> Matrix:
    """Shape (targets, α)."""
    assert isinstance(problem.rows, AnyRows)
    rows, d = problem.rows.with_weight(), problem.n_features
    rest = pose(rows.without(place), problem.settings)
    basis = ridge_basis(rest, alphas.min())
    mean = [part * problem.settings.centred for part in (rest.origin, rest.offset)]
    (cells,) = rows.take(place).reduce(lambda row: row.gathered().centred(*mean), operator.add)
    return (cells[d:] - basis.coefficients(basis.kept(alphas)) @ cells[:d]).T
