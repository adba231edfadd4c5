"""A Aᵀ for a wide sparse table, as an operator on vectors with one entry for each row."""

import functools
import operator

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.linalg.sparse import row_runs
from comoment.runtime.threads import map_threads
from comoment.shapes import Matrix, Vector

# Threads pass a vector as long as a row between them, which only so many entries repay.
_ENTRIES_WORTH_THREADS = 3_000_000


class RowProducts:
    """It centres the short vectors, where the table would centre the long ones.

    Centring leaves one direction empty. That is given the mean eigenvalue, to slow no solver.
    """

    def __init__(self, table: Standardized, *, centred: bool) -> None:
        X, centre = table.scaled_entries(), table.centre / table.scale
        squared = type(X)((X.data**2, X.indices, X.indptr), shape=X.shape)
        runs = row_runs(X) if X.nnz > _ENTRIES_WORTH_THREADS else [(slice(None), X)]
        self._runs = [(at, run, run.T) for at, run in runs]
        lengths = squared @ np.ones(len(centre)) - 2 * (X @ centre) + centre @ centre
        self.diagonal: Vector = np.maximum(lengths, 0.0) * table.weights
        self._roots, self._usual = table.root_weights[:, None], float(self.diagonal.mean())
        self._level = self._roots * (centred / np.linalg.norm(self._roots))

    def times(self, vectors: Matrix) -> Matrix:
        level = self._level
        weighted = (vectors - level * (along := level.T @ vectors)) * self._roots
        shares = map_threads(lambda run: run[2] @ weighted[run[0]], self._runs)
        combined = functools.reduce(operator.iadd, shares)
        product = np.concatenate(map_threads(lambda run: run[1] @ combined, self._runs))
        product *= self._roots
        return product + level * (self._usual * along - level.T @ product)
