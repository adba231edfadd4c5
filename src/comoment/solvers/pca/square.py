"""The first eigenpairs of a formed matrix of products, as far as the matrix itself holds them.

Forming the products rounds each by a share of the diagonal, but an eigensolver rounds by a share of
the largest value, which is the diagonal's whole sum when the columns all move together. So a
direction that dominates is subtracted first.
"""

import math

import numpy as np

from comoment.linalg.krylov import Effort, Eigenpairs, top_eigenpairs
from comoment.linalg.symmetric import Reduced, worth_reducing
from comoment.linalg.tiles import formed_operator
from comoment.linalg.truncated import remaining_powers
from comoment.runtime.threads import one_blas_thread
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.spectrum import TRUSTED, descending

# A direction with this share of the trace is found by a few steps of the power method.
_DOMINANT = 0.9
_PROBES = 8


class Square:
    """Values descend. An answer has ten digits, and is None if they are lacking or slow to get."""

    def __init__(self, matrix: Matrix, with_scipy: bool) -> None:
        self.matrix, self._with_scipy, diagonal = matrix, with_scipy, matrix.diagonal()
        # An eigenvalue of this size rounds as much as the entries do.
        self._level, self._trace = 4 * float(diagonal.max()), float(diagonal.sum())
        # The dominant direction as a row, times the root of its value. There may be none.
        self._top = self._dominant() if self._trace > 2 * self._level else matrix[:0]
        self._rest = matrix - self._top.T * self._top if len(self._top) else matrix
        self._reduced: Reduced | None = None
        self._iterated: tuple[Vector, Matrix] | None = None

    def decomposed(self, needed: int) -> tuple[Vector, Matrix] | None:
        """Every value, and the first `needed` vectors."""
        count = max(1, needed - len(self._top))
        if reduced := self._reduction(needed):
            values = reduced.values
            if not self._resolves(values, values[:count][-1]):
                return None
            return self._with_top(values, reduced.vectors(values[:count]))
        if not len(self._top) or needed >= len(self.matrix):
            return None
        values, vectors = descending(self._rest)
        resolved = self._resolves(values, values[count - 1])
        return self._with_top(values, vectors[:, :count]) if resolved else None

    def iterated(self, k: int, effort: Effort) -> Eigenpairs | None:
        """The first k pairs alone."""
        rest, trace = self._rest, self._rest.trace()
        if k == len(self._top):
            values, vectors = self._with_top(np.empty(0), rest[:, :0])
            return Eigenpairs(values, vectors, float(np.linalg.norm(rest @ vectors / values)))
        found = top_eigenpairs(formed_operator(rest, trace), len(rest), k - len(self._top), effort)
        if found is None:
            return None
        self._iterated = values, vectors = self._with_top(found.values * trace, found.vectors)
        if not self._resolves(found.values * trace, min(values[-1], self._trace - values.sum())):
            return None
        return Eigenpairs(values, vectors, found.residual)

    def rough(self, k: int) -> tuple[Vector, Matrix] | None:
        """The first k pairs with the digits that they have, if those are too few."""
        if self._iterated or not (reduced := self._reduction(k + 1)):
            return self._iterated
        values, count = reduced.values, k - len(self._top)
        if not count or self._resolves(values, values[count]):
            return None
        return self._with_top(values[:count], reduced.vectors(values[:count]))

    def root(self) -> Matrix:
        """Rows that have these products."""
        values, vectors = descending(self._rest)
        return np.vstack([self._top, (vectors * np.sqrt(np.maximum(values, 0.0))).T])

    def remaining_powers(self, vectors: Matrix) -> Matrix:
        with one_blas_thread():
            return remaining_powers(
                lambda block: block @ self._rest / self._trace, vectors, _PROBES
            )

    def _dominant(self) -> Matrix:
        matrix, trace = self.matrix, self._trace
        vector = matrix[matrix.diagonal().argmax()] / trace @ matrix / trace
        share = float(vector @ matrix @ vector / (vector @ vector)) / trace
        if not _DOMINANT < share < 1 - TRUSTED * self._level / trace:
            return matrix[:0]
        for _ in range(math.ceil(math.log(EPSILON) / math.log(1 / share - 1))):
            vector = vector @ matrix / trace
        vector /= np.linalg.norm(vector)
        return vector[None] * math.sqrt(vector @ matrix @ vector)

    def _reduction(self, needed: int) -> Reduced | None:
        if self._reduced is None and worth_reducing(len(self.matrix), needed, self._with_scipy):
            self._reduced = Reduced(self._rest)
        return self._reduced

    def _resolves(self, values: Vector, least: float) -> bool:
        """`values` are those of the rest."""
        return bool(least > TRUSTED * max(values[0], self._level * len(self._top)))

    def _with_top(self, values: Vector, vectors: Matrix) -> tuple[Vector, Matrix]:
        if not len(self._top):
            return values, vectors
        value = np.vdot(self._top, self._top)
        axis = self._top.T / math.sqrt(value)
        vectors = np.hstack([axis, vectors - axis * (axis.T @ vectors)])
        return np.append(value, values)[: len(axis)], vectors
