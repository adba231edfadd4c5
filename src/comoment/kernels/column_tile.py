"""A run of rows held by columns, so that every inner loop runs along whole registers."""

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import LANES, aligned_zeros
from comoment.shapes import Matrix, Vector

TILE_ROWS, _CELLS_AHEAD = 128, 1024


def column_tile(n_columns: int, n_rows: int = TILE_ROWS) -> Matrix:
    """With room for `load_columns` to spill, and to keep columns off the same cache sets."""
    return aligned_zeros(n_columns + LANES, n_rows + LANES)


@kernel()
def load_columns(tile: Matrix, X: Matrix, start: int, count: int) -> None:
    """Copy so many rows of X, and then zeros. The tile's next few columns may be overwritten."""
    d, whole, n_rows = X.shape[1], count // LANES * LANES, tile.shape[1] - LANES
    if X.strides[0] == X.itemsize:
        for j in range(d):
            source, target = kernels.intrinsics.contiguous(X[start:, j]), tile[j]
            for i in range(0, whole, LANES):
                kernels.registers.store(kernels.registers.load(source, i), target, i)
                kernels.registers.ask_for(source, i + 2 * n_rows, 2)
    elif X.strides[0] == d * X.itemsize and X.strides[1] == X.itemsize:
        for i in range(0, whole, LANES):
            cells = kernels.intrinsics.contiguous(X[start + i])
            for first in range(0, d, LANES):
                kernels.intrinsics.copy_square(tile, i, X, start + i, first)
                for j in range(first, min(first + LANES, d)):
                    kernels.registers.ask_for(cells, j * LANES + _CELLS_AHEAD, 2)
    else:
        whole = 0
    if whole < n_rows:
        for j in range(d):
            for i in range(whole, n_rows):
                tile[j, i] = X[start + i, j] if i < count else 0.0


@kernel(forceinline=True)
def load_ones(column: Vector, count: int) -> None:
    for i in range(0, TILE_ROWS, LANES):
        kernels.registers.store(kernels.registers.filled(1.0), column, i)
    for i in range(count, TILE_ROWS):
        column[i] = 0.0
