"""Each row's coordinates in ridge's basis, which leave-one-out is built from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.runtime.devices import allocate, fetch
from comoment.shapes import Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.problem import Problem
from comoment.sources.rows import ArrayRows, Result
from comoment.summary.operators import is_mostly_zeros, sparse_about

_PIECE_CELLS = 1 << 16
_SPARSE_COLUMNS = 200  # With fewer, a piece is multiplied faster than SciPy sets about it.


def over_rows(
    problem: Problem,
    basis: Basis,
    work: Callable[[Problem, ArrayRows], Result],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """One pass for `work`, which reads `pieces`. A basis that holds U needs no parts."""
    if basis.left is not None:
        return work(problem, problem.arrays)
    assert problem.rows is not None
    # The work may be sent to other machines, and must not take the rows along.
    return problem.rows.reduce(partial(work, replace(problem, rows=None)), merge)


class Piece(NamedTuple):
    """Some rows, as A = [X, 1] with each row times its root of a weight."""

    X: Matrix
    targets: Matrix  # yᵀ, centred and weighted.
    roots: Vector | None = None

    def turned(self, turn: Matrix) -> Matrix:
        """turn Aᵀ."""
        found = turn[:, :-1] @ self.X.T
        found += turn[:, -1:]
        return found if self.roots is None else found * self.roots

    def transposed_times(self, columns: Matrix) -> Matrix:
        weighted = columns if self.roots is None else columns * self.roots[:, None]
        return np.vstack([fetch(self.X.T @ weighted), fetch(weighted.sum(axis=0))])


class SparsePiece(NamedTuple):
    """The same, with X as an operator, which holds the roots."""

    table: Standardized
    targets: Matrix

    def turned(self, turn: Matrix) -> Matrix:
        found = self.table.times(turn[:, :-1].T)
        found += self.table.root_weights[:, None] * turn[:, -1]
        return found.T

    def transposed_times(self, columns: Matrix) -> Matrix:
        return np.vstack([self.table.transposed_times(columns), self.table.root_weights @ columns])


def pieces(
    problem: Problem, basis: Basis, rows: ArrayRows, width: int
) -> Iterator[Piece | SparsePiece]:
    """The caller will make `width` numbers from each row. A basis that holds U is one piece."""
    if basis.left is not None:
        level = problem.table.root_weights * _level(problem)
        yield Piece(np.vstack([basis.left.T, level]).T, problem.targets.T)
        return
    d = problem.n_features
    origin, offset = (part * problem.settings.centred for part in (problem.origin, problem.offset))
    cells = _PIECE_CELLS * rows.n_columns // max(rows.n_columns, width)
    stays_sparse = d >= _SPARSE_COLUMNS and is_mostly_zeros(rows)
    for piece in rows.pieces(cells, least_rows=256):
        targets = ((piece.y - origin[d:]) - offset[d:]).T
        roots = None if piece.weights is None else np.sqrt(piece.weights)
        targets = targets if roots is None else targets * roots
        if stays_sparse:
            yield SparsePiece(sparse_about(piece, origin[:d]), targets)
        else:
            X = piece.X.toarray() if piece.sparse else piece.X
            yield Piece(X - origin[:d], targets, roots)


def turn_to_basis(problem: Problem, basis: Basis) -> Matrix:
    """What turns a piece into Uᵀ above the intercept's direction."""
    rank, d = len(basis.values), problem.n_features
    if basis.left is not None:
        return np.eye(rank + 1, rank + 2)
    turn = np.zeros((rank + 1, d + 1), order="F")
    turn[:rank, :d], turn[rank, d] = basis.whitener().T, _level(problem)
    turn[:rank, d] = turn[:rank, :d] @ (problem.offset[:d] * -int(problem.settings.centred))
    return turn


def coordinates(
    problem: Problem, basis: Basis, rows: ArrayRows, width: int
) -> Iterator[tuple[Matrix, Matrix]]:
    """Each piece's Uᵀ above the intercept's direction, and the part of its yᵀ outside them both."""
    turn = turn_to_basis(problem, basis) if basis.left is None else None
    for piece in pieces(problem, basis, rows, width):
        left = cast(Piece, piece).X.T if turn is None else piece.turned(turn)
        yield left, piece.targets - basis.targets.T @ left[:-1]


def _level(problem: Problem) -> float:
    return problem.settings.centred * problem.weight**-0.5


class GivenBack:
    """A row's residual e and its 1 − h, as what each penalty gives back of each direction.

    Nothing cancels in those sums as h → 1. A last term adds what lies outside the basis.
    """

    def __init__(self, basis: Basis, alphas: Vector) -> None:
        rank, n_targets = basis.targets.shape
        self._shares = np.ones((len(alphas), rank + 1))
        self._shares[:, :rank] = alphas[:, None] / (basis.values + alphas[:, None])
        self._targets = self._shares * np.vstack([basis.targets, np.ones(n_targets)]).T[:, None]

    def divisors(self, squares: Matrix, outside: Vector | float) -> Matrix:
        """Shape (α, rows). `squares` are those of the coordinates, and lose their last row."""
        squares[-1, :] = outside
        return self._shares @ squares

    def residuals(self, left: Matrix, unfitted: Matrix) -> Matrix:
        """Shape (targets, α, rows). `left` loses its last row."""
        found = allocate((*self._targets.shape[:2], left.shape[1]), left)
        for target, weights in enumerate(self._targets):
            left[-1, :] = unfitted[target]
            np.matmul(weights, left, out=found[target])
        return found
