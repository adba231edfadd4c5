"""Q of a QR as its Householder reflections. Forming Q would take twice as long as finding them."""

import numpy as np

from comoment.shapes import Matrix, Vector

_BLOCK = 64


class Reflections:
    """From LAPACK's `packed` QR and its `factors`. A run of them is I − Y T Yᵀ, below its start."""

    def __init__(self, packed: Matrix, factors: Vector) -> None:
        self._runs = []
        for start in range(0, len(factors), _BLOCK):
            own = factors[start : start + _BLOCK]
            Y = np.tril(packed[start:, start : start + len(own)], -1)
            np.fill_diagonal(Y, 1.0)
            T = np.linalg.inv(np.eye(len(own)) + own[:, None] * np.triu(Y.T @ Y, 1)) * own
            self._runs.append((start, Y, Y @ T))

    def times(self, V: Matrix) -> Matrix:
        """Q V, where rows that V lacks at the top are zeros."""
        found = np.zeros((len(self._runs[0][1]), V.shape[1]))
        found[len(found) - len(V) :] = V
        for start, Y, YT in reversed(self._runs):
            found[start:] -= YT @ (Y.T @ found[start:])
        return found

    def transposed_times(self, V: Matrix) -> Matrix:
        """Qᵀ V."""
        found = np.array(V, order="C")
        for start, Y, YT in self._runs:
            found[start:] -= Y @ (YT.T @ found[start:])
        return found
