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
    weights: Vector,
    residual: Vector,
    drift: float,
) -> None:
    """Minimise over each column in turn, in place.

    A column is its stored values times `scale`, less `centre` times a unit vector u. The true
    residual is `residual + drift·u`. `constants` has the rows scale, centre, l1 and l2.
    """
    for k in range(len(weights)):
        scale, centre, l1, l2 = constants[0, k], constants[1, k], constants[2, k], constants[3, k]
        stored = values[starts[k] : starts[k + 1]]
        places = rows[starts[k] : starts[k + 1]]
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
