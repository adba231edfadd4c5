"""Squared distances between chosen pairs of rows, from their differences."""

from comoment.kernels.kernel import kernel
from comoment.kernels.rows import less
from comoment.shapes import Indices, Matrix, Vector


@kernel(fastmath={"contract", "reassoc"})
def pair_distances(X: Matrix, Y: Matrix, of_x: Indices, of_y: Indices, out: Vector) -> None:
    for pair in range(len(out)):
        x, y, total = X[of_x[pair]], Y[of_y[pair]], 0.0
        for j in range(len(x)):
            total += less(x[j], y[j]) ** 2
        out[pair] = total
