"""Products with AᵀA that read the table once, where A V and then Aᵀ U would read it twice."""

import numpy as np

from comoment.kernels.sparse import normal_pair, normal_single
from comoment.linalg.operators import Standardized
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.threads import map_threads, thread_count
from comoment.shapes import Matrix, Sparse, Vector

# A run of rows this large is still in the core's cache when the second product wants it.
_RUN_CELLS = 1 << 16
_COMPILED_ENTRIES = 1 << 19


def normal_product(table: Standardized, block: Matrix) -> Matrix:
    """block AᵀA: each row of `block` is one vector."""
    uncompiled = table.sparse and (table.X.size < _COMPILED_ENTRIES or table.X.format != "csr")
    if uncompiled or isinstance(table.X, DeviceArray):
        return table.transposed_times(table.times(block.T)).T
    scaled, weights = block / table.scale, table.root_weights**2
    shift = scaled @ table.centre
    if table.sparse:
        shares = table.over_rows(lambda at, X: _sparse_share(X, weights[at], scaled, shift))
    else:
        step = -(-table.shape[0] // thread_count())
        parts = [slice(start, start + step) for start in range(0, table.shape[0], step)]
        shares = map_threads(
            lambda at: _dense_share(table.X[at], weights[at], scaled, shift), parts
        )
    product, sums = (sum(terms[1:], terms[0]) for terms in zip(*shares, strict=True))
    return (product - np.multiply.outer(sums, table.centre)) / table.scale


def _dense_share(X: Matrix, weights: Vector, block: Matrix, shift: Vector) -> tuple[Matrix, Vector]:
    step = _RUN_CELLS // X.shape[1]
    if step < 2 * len(block) or not X.flags.c_contiguous:
        scores = (block @ X.T - shift[:, None]) * weights
        return scores @ X, scores.sum(axis=1)
    columns, product = block.T.copy(), np.zeros(block.shape)
    scores = np.empty((len(X), len(block)))
    for start in range(0, len(X), step):
        at = slice(start, start + step)
        run = np.matmul(X[at], columns, out=scores[at])
        run -= shift
        run *= weights[at, None]
        product += run.T @ X[at]
    return product, scores.sum(axis=0)


def _sparse_share(
    X: Sparse, weights: Vector, block: Matrix, shift: Vector
) -> tuple[Matrix, Vector]:
    layout = X.data, X.indices, X.indptr, weights
    product, sums = np.zeros(block.shape), shift.copy()
    for first in range(0, len(block) - 1, 2):
        pair, result = slice(first, first + 2), np.zeros(2 * block.shape[1])
        normal_pair(*layout, np.column_stack([*block[pair]]).ravel(), sums[pair], result)
        product[pair] = result.reshape(-1, 2).T
    if len(block) % 2:
        sums[-1] = normal_single(*layout, np.ascontiguousarray(block[-1]), shift[-1], product[-1])
    return product, sums
