"""Ridge's exact leave-one-out residuals, eᵢ / (1 − hᵢ), for many penalties in one pass."""

import operator
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from comoment.runtime.devices import allocate, fetch
from comoment.runtime.threads import after_decomposing
from comoment.shapes import Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.problem import Problem
from comoment.sources.rows import ArrayRows

_PIECE_CELLS = 1 << 16
# A row with less of itself than this outside the basis lies wholly in it: the rest is rounding.
_WHOLLY_SPANNED = 1e-10


def leave_one_out_squares(problem: Problem, basis: Basis, alphas: Vector) -> tuple[Matrix, Matrix]:
    """The sums over rows of the weighted squared residuals and of their squares: (targets, α)."""

    # `sums` may be sent to other machines, and must not take the rows along.
    rows, problem = problem.rows, problem if basis.left is not None else replace(problem, rows=None)

    def sums(part: ArrayRows) -> Matrix:
        total = np.zeros((2, problem.n_targets, len(alphas)))
        for residuals in _residuals(problem, basis, alphas, part):
            squares = np.square(residuals, out=residuals)
            total[0] += squares @ np.ones(squares.shape[2], like=squares)
            total[1] += np.vecdot(squares, squares)
        return total

    assert rows is not None
    with after_decomposing(problem.n_features, problem.count):
        total = rows.reduce(sums, operator.add) if basis.left is None else sums(problem.arrays)
    return total[0], total[1]


def leave_one_out_residuals(problem: Problem, basis: Basis, alphas: Vector) -> Matrix:
    """Shape (rows of non-zero weight, targets, α), each times the root of its row's weight."""
    pieces = list(map(fetch, _residuals(problem, basis, alphas, problem.arrays)))
    return np.concatenate(pieces, axis=2).transpose(2, 0, 1)


def _residuals(problem: Problem, basis: Basis, alphas: Vector, rows: ArrayRows) -> Iterator[Matrix]:
    """Each piece's residuals, of shape (targets, α, rows)."""
    # Both e and 1 − h are built from what the penalty gives back, so nothing cancels as h → 1.
    # A last column adds what lies outside the basis within the same product.
    rank, n_targets = basis.targets.shape
    returned = np.ones((len(alphas), rank + 1))
    returned[:, :rank] = alphas[:, None] / (basis.values + alphas[:, None])
    returned_targets = returned * np.vstack([basis.targets, np.ones(n_targets)]).T[:, None]
    cells = _PIECE_CELLS * rows.n_columns // max(rows.n_columns, n_targets * len(alphas))
    for left, targets, weights in _coordinates(problem, basis, rows, cells):
        unfitted = targets - basis.targets.T @ left[:rank]
        squares = np.square(left)
        outside = 1 - np.ones(rank) @ squares[:rank]
        if problem.settings.centred:
            outside -= weights / problem.weight
        beyond = outside >= _WHOLLY_SPANNED
        squares[rank, :] = np.where(beyond, outside, 1e-300)
        residuals = allocate((n_targets, len(alphas), left.shape[1]), left)
        for target in range(n_targets):
            left[rank, :] = np.where(beyond, unfitted[target], 0.0)
            np.matmul(returned_targets[target], left, out=residuals[target])
        residuals /= returned @ squares
        yield residuals


def _coordinates(
    problem: Problem, basis: Basis, rows: ArrayRows, cells: int
) -> Iterator[tuple[Matrix, Matrix, Vector | float]]:
    """Each piece's Uᵀ above a spare row, its centred and weighted yᵀ, and its weights."""
    if basis.left is not None:
        left = np.vstack([basis.left.T, np.zeros(len(basis.left))])
        yield left, problem.targets.T, problem.table.weights
        return
    d, rank = problem.n_features, len(basis.values)
    origin, offset = (part * problem.settings.centred for part in (problem.origin, problem.offset))
    whitener = np.zeros((rank + 1, d))
    whitener[:rank] = basis.whitener().T
    left_offset = whitener @ offset[:d, None]
    for piece in rows.pieces(cells, least_rows=256):
        left = whitener @ ((piece.X.toarray() if piece.sparse else piece.X) - origin[:d]).T
        left -= left_offset
        targets = ((piece.y - origin[d:]) - offset[d:]).T
        if piece.weights is None:
            yield left, targets, 1.0
        else:
            roots = np.sqrt(piece.weights)
            yield left * roots, targets * roots, piece.weights
