"""Ridge's exact leave-one-out residuals, eᵢ / (1 − hᵢ), for many penalties in one pass."""

import operator
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from comoment.runtime.devices import fetch
from comoment.shapes import Matrix, Vector
from comoment.solvers.problem import Problem
from comoment.solvers.ridge import Basis
from comoment.sources.rows import ArrayRows

_PIECE_CELLS = 1 << 15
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
            total[0] += np.ones(squares.shape[1]) @ squares
            total[1] += np.einsum("tia,tia->ta", squares, squares)
        return total

    assert rows is not None
    total = rows.reduce(sums, operator.add) if basis.left is None else sums(problem.arrays)
    return total[0], total[1]


def leave_one_out_residuals(problem: Problem, basis: Basis, alphas: Vector) -> Matrix:
    """Shape (rows of non-zero weight, targets, α), each times the root of its row's weight."""
    pieces = list(map(fetch, _residuals(problem, basis, alphas, problem.arrays)))
    return np.concatenate(pieces, axis=1).transpose(1, 0, 2)


def _residuals(problem: Problem, basis: Basis, alphas: Vector, rows: ArrayRows) -> Iterator[Matrix]:
    # Both e and 1 − h are built from what the penalty gives back, so nothing cancels as h → 1.
    returned = alphas / (basis.values[:, None] + alphas)
    returned_targets = basis.targets.T[:, :, None] * returned
    for left, targets, weights in _coordinates(problem, basis, rows):
        unfitted = targets - left @ basis.targets
        residuals = left @ returned_targets
        squares = np.square(left)
        outside = 1 - squares @ np.ones(len(returned))
        if problem.settings.centred:
            outside -= weights / problem.weight
        spanned = outside < _WHOLLY_SPANNED
        outside[spanned], unfitted[spanned] = 0.0, 0.0
        residuals += unfitted.T[:, :, None]
        complements = squares @ returned
        complements += np.maximum(outside, 1e-300)[:, None]
        residuals /= complements
        yield residuals


def _coordinates(
    problem: Problem, basis: Basis, rows: ArrayRows
) -> Iterator[tuple[Matrix, Matrix, Vector | float]]:
    """Each piece's rows of U, its centred and weighted targets, and its weights."""
    if basis.left is not None:
        yield basis.left, problem.targets, problem.table.root_weights**2
        return
    d, whitener = problem.n_features, basis.lift(np.eye(len(basis.values)))
    origin, offset = (part * problem.settings.centred for part in (problem.origin, problem.offset))
    left_offset = offset[:d] @ whitener
    for piece in rows.pieces(_PIECE_CELLS, least_rows=256):
        left = ((piece.X.toarray() if piece.sparse else piece.X) - origin[:d]) @ whitener
        left -= left_offset
        targets = (piece.y - origin[d:]) - offset[d:]
        if piece.weights is None:
            yield left, targets, 1.0
        else:
            roots = np.sqrt(piece.weights)[:, None]
            yield left * roots, targets * roots, piece.weights
