"""A CSR matrix times several vectors, a register's width of them at a time."""

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.shapes import Indices, Matrix, Vector


def padded_block(V: Matrix, levels: Vector | float) -> Matrix:
    """V above a row of levels, filled out to whole registers."""
    block = aligned_zeros(len(V) + 1, -(-V.shape[1] // LANES) * LANES)
    block[:-1, : V.shape[1]], block[-1, : V.shape[1]] = V, levels
    return block


@kernel()
def multiply_rows(
    values: Vector, columns: Indices, starts: Indices, block: Matrix, spare: Vector, out: Matrix
) -> None:
    """out = X V + levels. A row's last register spills into the next rows, before their turn."""
    load, filled = kernels.registers.load, kernels.registers.filled
    n_rows, k = out.shape
    for row in range(n_rows):
        for first in range(0, k, LANES):
            total = load(block[-1], first)
            for at in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                factors = load(block[np.uintp(columns[at])], first)
                total = kernels.registers.add_product(total, filled(values[at]), factors)
            if first + LANES <= (n_rows - row) * k:
                kernels.registers.store(total, out[row], first)
            else:
                kernels.registers.store(total, spare, 0)
                for j in range(k - first):
                    out[row, first + j] = spare[j]
