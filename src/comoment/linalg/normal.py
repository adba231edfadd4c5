"""Products with AᵀA that read the table once, where A V and then Aᵀ U would read it twice."""

from collections.abc import Callable

import numpy as np

from comoment.kernels.sparse_normal import normal_entries
from comoment.kernels.worth import worth_compiling
from comoment.linalg.operators import Standardized
from comoment.runtime.devices import fetch
from comoment.shapes import Matrix, Vector


def normal_product(table: Standardized, block: Matrix) -> Matrix:
    """block AᵀA: each row of `block` is one vector."""
    X = table.stored
    if table.sparse and not (worth_compiling(32 * X.size) and X.format == "csr"):
        return table.transposed_times(table.times(block.T)).T
    table = table.in_any_order if table.sparse else table
    scaled, weights = block / table.scale, table.weights
    shift = scaled @ table.centre
    share: Callable[..., tuple[Matrix, Vector]] = normal_entries if table.sparse else _dense_share
    shares = table.over_rows(lambda at, X: share(X, weights[at], scaled, shift))
    product, sums = (sum(terms[1:], terms[0]) for terms in zip(*shares, strict=True))
    return (product - np.multiply.outer(sums, table.centre)) / table.scale


def _dense_share(X: Matrix, weights: Vector, block: Matrix, shift: Vector) -> tuple[Matrix, Vector]:
    in_order = isinstance(X, np.ndarray) and X.flags.c_contiguous and X.flags.aligned
    if in_order and worth_compiling(X.size):
        from comoment.kernels.normal import STREAMS, normal_rows

        if len(X) >= STREAMS:
            return normal_rows(X, weights, block, shift)
    scores = (block @ X.T - shift[:, None]) * weights
    return fetch((scores @ X, scores.sum(axis=1)))
