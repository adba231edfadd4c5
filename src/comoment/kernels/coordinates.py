"""Coordinate descent over the columns of a sparse matrix that is centred only by algebra."""

import numpy as np

from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Vector


@kernel(fastmath={"reassoc", "contract"})
def sweep_columns(
    values: Vector,
    rows: Indices,
    starts: Indices,
    constants: Matrix,
    positive: bool,
    iterates: Matrix,
) -> None:
    """Make each row of `iterates` from the one before, by minimising over each column in turn.

    A column is its stored values times `scale`, less `centre` times a unit vector u. An iterate is
    the weights and then a residual, which lacks (centre·weights) u. `constants` has the rows scale,
    centre, l1 and l2.
    """
    d = constants.shape[1]
    for sweep in range(1, len(iterates)):
        before, after, drift = iterates[sweep - 1], iterates[sweep], 0.0
        for i in range(len(after)):
            after[i] = before[i]
        weights, residual = after[:d], after[d:]
        for k in range(d):
            drift += constants[1, k] * weights[k]
        for k in range(d):
            scale, centre = constants[0, k], constants[1, k]
            l1, l2 = constants[2, k], constants[3, k]
            stored, places = values[starts[k] : starts[k + 1]], rows[starts[k] : starts[k + 1]]
            product = 0.0
            for i in range(len(stored)):
                product += stored[i] * residual[np.uint64(places[i])]
            pull = scale * product + centre * drift + weights[k]
            size = max((pull if positive else abs(pull)) - l1, 0.0) / (1 + l2)
            change = (size if pull > 0 else -size) - weights[k]
            if change != 0:
                weights[k] += change
                drift += centre * change
                for i in range(len(stored)):
                    residual[np.uint64(places[i])] -= scale * change * stored[i]
