"""Products of a sparse XᵀWX with one vector or two, in one read of each row."""

from typing import Any

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Sparse, Vector

# With fewer entries than this, starting a row's loops takes longer than running them.
_SHORT_ROW = 32
_CACHED_COLUMNS = 1 << 15
_ENTRIES_AHEAD = 256
_Layout = tuple[Vector, Indices, Indices, Vector]  # Values, columns, starts of rows, weights.


def has_short_rows(X: Sparse) -> bool:
    """Whether that is what a product waits for, and not memory."""
    return X.nnz < _SHORT_ROW * X.shape[0] and X.shape[1] <= _CACHED_COLUMNS


def normal_entries(
    X: Sparse, weights: Vector, block: Matrix, shift: Vector
) -> tuple[Matrix, Vector]:
    """TX and the sums of T's rows, for T = weights · (block Xᵀ − shift) and a CSR X."""
    layout, ahead = (X.data, X.indices, X.indptr, weights), not has_short_rows(X)
    product, sums = np.empty(block.shape), np.empty(len(block))
    for at in (slice(first, first + 2) for first in range(0, len(block), 2)):
        V = np.column_stack([*block[at]])
        result, shifts = np.zeros(V.shape), tuple(shift[at])
        _add_rows(layout, ahead, V, result, shifts, (0.0,) * len(shifts), sums[at])
        product[at] = result.T
    return product, sums


@kernel()
def _add_rows(
    layout: _Layout, ahead: int, V: Matrix, result: Matrix, shifts: Any, totals: Any, sums: Vector
) -> None:
    values, columns, starts, weights = layout
    for row in range(len(weights)):
        start, stop = starts[row], starts[row + 1]
        if ahead:
            _fetch_ahead(values, columns, start, stop)
        totals = kernels.sparse_intrinsics.add_scored_row(
            values, columns, start, stop, V, result, (weights[row], totals, shifts)
        )
    for lane in range(len(sums)):
        sums[lane] = totals[lane]


@kernel()
def _fetch_ahead(values: Vector, columns: Indices, start: int, stop: int) -> None:
    """Scattered accesses keep the processor from fetching the rows by itself."""
    kernels.intrinsics.prefetch(values, start + _ENTRIES_AHEAD, stop + _ENTRIES_AHEAD)
    kernels.intrinsics.prefetch(columns, start + _ENTRIES_AHEAD, stop + _ENTRIES_AHEAD)
