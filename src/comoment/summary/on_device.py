"""The passes over rows on a device. Each queues all its runs before it waits for any."""

from collections.abc import Iterator

import numpy as np

from comoment.runtime.devices import allocate, beside, fetch
from comoment.shapes import Matrix, Vector
from comoment.sources.rows import ArrayRows

_RUN_CELLS = 1 << 16


def products_on_device(piece: ArrayRows, origin: Vector) -> Matrix:
    """ZᵀWZ, for Z = [X, y, 1] with `origin` taken from X and y. It is left on the device."""
    total = np.zeros((len(origin) + 1, len(origin) + 1), like=piece.X)
    for columns, roots in _shifted_runs(piece, origin, with_ones=True):
        weighted = columns if roots is None else columns * roots
        total += weighted.T @ weighted
    return total


def totals_on_device(piece: ArrayRows, origin: Vector) -> tuple[Vector, ...]:
    """The weighted sums of X − origin and of its squares, and the extremes of X."""
    total = np.zeros((2, len(origin)), like=piece.X)
    for columns, roots in _shifted_runs(piece, origin, with_ones=False):
        if roots is not None:
            columns *= roots
        total[0] += (columns if roots is None else columns * roots).sum(axis=0)
        total[1] += np.square(columns, out=columns).sum(axis=0)
    return fetch((*total, *extremes_on_device(piece.X)))


def extremes_on_device(values: Matrix) -> Matrix:
    """Each column's least value above its greatest, left on the device."""
    if values.dtype == "g":  # PyTorch cannot order some of the types that only it has.
        runs = ArrayRows.of(values).runs(slice(0, len(values)), _RUN_CELLS)
        values = np.concatenate([extremes_on_device(values[at].astype(np.float64)) for at in runs])
    both = np.concatenate([values.min(axis=0), values.max(axis=0)])
    return both.astype(np.float64, copy=False).reshape(2, -1)


def _shifted_runs(
    piece: ArrayRows, origin: Vector, *, with_ones: bool
) -> Iterator[tuple[Matrix, Matrix | None]]:
    """Each run of the columns that `origin` covers, less it, and the roots of the run's weights.

    The runs share one array, so each must be done with before the next is asked for.
    """
    X, d, size = piece.X, piece.n_features, len(origin)
    runs = piece.runs(slice(0, len(piece)), _RUN_CELLS)
    shift, y = beside(origin, X), beside(piece.y, X) if size > d else None
    roots = None if piece.weights is None else np.sqrt(beside(piece.weights[:, None], X))
    space = allocate((runs[0].stop, size + with_ones), X)
    if with_ones:
        space[:, size] = 1.0
    for at in runs:
        columns = space[: at.stop - at.start]
        np.subtract(X[at], shift[:d], out=columns[:, :d])
        if y is not None:
            np.subtract(y[at], shift[d:], out=columns[:, d:size])
        yield columns, None if roots is None else roots[at]
