"""Each row's coordinates in ridge's basis, which leave-one-out is built from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from comoment.runtime.devices import allocate
from comoment.shapes import Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.problem import Problem
from comoment.sources.rows import ArrayRows, Result

_PIECE_CELLS = 1 << 16


def over_rows(
    problem: Problem,
    basis: Basis,
    work: Callable[[Problem, ArrayRows], Result],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """One pass for `work`, which reads `coordinates`. A basis that holds U needs no parts."""
    if basis.left is not None:
        return work(problem, problem.arrays)
    assert problem.rows is not None
    # The work may be sent to other machines, and must not take the rows along.
    return problem.rows.reduce(partial(work, replace(problem, rows=None)), merge)


def coordinates(
    problem: Problem, basis: Basis, rows: ArrayRows, width: int
) -> Iterator[tuple[Matrix, Matrix]]:
    """Each piece's Uᵀ above the intercept's direction, and the part of its yᵀ outside them both.

    The caller will make `width` numbers from each row.
    """
    rank, level = len(basis.values), problem.settings.centred * problem.weight**-0.5
    if basis.left is not None:
        left = np.vstack([basis.left.T, problem.table.root_weights * level])
        yield left, problem.targets.T - basis.targets.T @ left[:rank]
        return
    d = problem.n_features
    origin, offset = (part * problem.settings.centred for part in (problem.origin, problem.offset))
    whitener = np.zeros((rank + 1, d))
    whitener[:rank] = basis.whitener().T
    left_offset = whitener @ offset[:d, None]
    left_offset[rank] = -level
    cells = _PIECE_CELLS * rows.n_columns // max(rows.n_columns, width)
    for piece in rows.pieces(cells, least_rows=256):
        left = whitener @ ((piece.X.toarray() if piece.sparse else piece.X) - origin[:d]).T
        left -= left_offset
        targets = ((piece.y - origin[d:]) - offset[d:]).T
        if piece.weights is not None:
            roots = np.sqrt(piece.weights)
            left, targets = left * roots, targets * roots
        yield left, targets - basis.targets.T @ left[:rank]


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
