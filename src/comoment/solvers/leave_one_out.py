"""Ridge's exact leave-one-out residuals, eᵢ / (1 − hᵢ), for many penalties in one pass."""

from collections.abc import Callable, Iterator

import numpy as np

from comoment.plan import OutgrownError
from comoment.runtime.devices import fetch
from comoment.runtime.threads import after_decomposing
from comoment.shapes import Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.lone_rows import LONE, lone_residuals, vast_directions
from comoment.solvers.problem import Problem
from comoment.solvers.row_coordinates import GivenBack, coordinates, over_rows
from comoment.solvers.search_basis import SearchBases
from comoment.sources.rows import ArrayRows, Result

# Squared residuals beyond this, either way, are scaled before they are squared again.
_SQUARABLE = 1e140
_Sums = tuple[Matrix, list[Matrix]]


def leave_one_out_squares(bases: SearchBases, alphas: Vector) -> tuple[Matrix, Matrix]:
    """The sum of the rows' weighted squared residuals, and their length: each (targets, α)."""
    return _with_enough_digits(_squares, bases, alphas)


def leave_one_out_residuals(bases: SearchBases, alphas: Vector) -> Matrix:
    """Shape (rows of non-zero weight, targets, α), each times the root of its row's weight."""
    return _with_enough_digits(_each_row, bases, alphas)


def _with_enough_digits(
    find: Callable[[Problem, Basis, Vector], Result], bases: SearchBases, alphas: Vector
) -> Result:
    try:
        return find(bases.problem, bases.covering(alphas), alphas)
    except OutgrownError:
        return find(bases.problem, bases.full(), alphas)


def _squares(problem: Problem, basis: Basis, alphas: Vector) -> tuple[Matrix, Matrix]:
    def sums(sent: Problem, part: ArrayRows) -> _Sums:
        total = np.zeros((2, sent.n_targets, len(alphas)))
        lone: list[Matrix] = []
        for residuals in _residuals(sent, basis, alphas, part, lone):
            _add_powers(total, residuals)
        return total, lone

    with after_decomposing(problem.n_features, problem.count):
        total, lone = over_rows(problem, basis, sums, _merged)
        if lone:
            _add_powers(total, lone_residuals(problem, basis, alphas, np.hstack(lone))[0])
    return total[0], total[1]


def _each_row(problem: Problem, basis: Basis, alphas: Vector) -> Matrix:
    lone: list[Matrix] = []
    pieces = list(map(fetch, _residuals(problem, basis, alphas, problem.arrays, lone)))
    residuals = np.concatenate(pieces, axis=2)
    if lone:
        found, places = lone_residuals(problem, basis, alphas, np.hstack(lone))
        residuals[:, :, places] = found
    return residuals.transpose(2, 0, 1)


def _add_powers(total: Matrix, residuals: Matrix) -> None:
    squares = np.square(residuals, out=residuals)
    sums = fetch(squares @ np.ones(squares.shape[2], like=squares))
    unit = np.ones_like(sums)
    if not 1 / _SQUARABLE < sums.min() <= sums.max() < _SQUARABLE:
        unit = np.where(sums > 0, sums, 1.0)
        squares = squares / unit[:, :, None]
    total[0] += sums
    total[1] = np.hypot(total[1], unit * np.sqrt(fetch(np.vecdot(squares, squares))))


def _merged(first: _Sums, second: _Sums) -> _Sums:
    sums, lengths = zip(first[0], second[0], strict=True)
    return np.stack([np.add(*sums), np.hypot(*lengths)]), first[1] + second[1]


def _residuals(
    problem: Problem, basis: Basis, alphas: Vector, rows: ArrayRows, lone: list[Matrix]
) -> Iterator[Matrix]:
    """Each piece's, of shape (targets, α, rows). A lone row's are zero, and it joins `lone`."""
    given_back, rank, least = GivenBack(basis, alphas), len(basis.values), int(alphas.argmin())
    spans_all = rank + problem.settings.centred >= problem.count
    vast = vast_directions(problem, basis) if basis.resolves is None else None
    for left, unfitted in coordinates(problem, basis, rows, problem.n_targets * len(alphas)):
        squares = np.square(left)
        outside = 1e-300 if spans_all else 1 - np.ones(rank + 1) @ squares
        wild = False if vast is None else vast @ squares > 1 - LONE
        divisors = given_back.divisors(squares, outside)
        if basis.resolves is not None:
            if not basis.resolves(basis, alphas, left[:-1], divisors):
                raise OutgrownError
        elif (apart := (divisors[least] < LONE * (not spans_all)) | wild).any():
            lone.append(fetch(left[:, np.flatnonzero(fetch(apart))]))
            divisors = np.where(apart, np.inf, divisors)
        residuals = given_back.residuals(left, 0 * unfitted if spans_all else unfitted)
        residuals /= divisors
        yield residuals
