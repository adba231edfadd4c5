"""The spectrum of a wide table, from the inner products of its rows."""

import functools

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.linalg.svd import graded_svd
from comoment.shapes import EPSILON
from comoment.solvers.spectrum import TRUSTED, Spectrum
from comoment.summary.triangle import stack_triangles


def row_spectrum(
    table: Standardized, *, centred: bool = True, needed: int | None = None, shift: float = 0.0
) -> Spectrum:
    """A Aᵀ = U diag(λ) Uᵀ, with the first `needed` values of λ + shift to ten digits.

    The eigenvectors of AᵀA are the columns of AᵀU / √λ.
    """
    n_rows, n_columns = table.shape
    values, vectors = np.linalg.eigh(table.row_products())
    values, vectors = np.maximum(values[::-1], 0.0), vectors[:, ::-1]
    possible = min(n_rows - centred, n_columns)
    last = min(needed or n_rows, possible) - 1
    method = "eigendecomposition of the rows' inner products"
    if last >= 0 and values[last] + shift <= TRUSTED * values[0]:
        blocks = (table.columns(block).T for block in table.column_blocks(4 * n_rows))
        singular, vectors = graded_svd(functools.reduce(stack_triangles, blocks, vectors[:0]))
        floor = 4 * EPSILON * n_rows**0.5 * singular[0]
        values, method = np.where(singular > floor, singular**2, 0.0), "SVD after a streaming QR"
    values[possible:] = 0.0
    return Spectrum(values, vectors, method)
