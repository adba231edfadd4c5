"""The spectrum of a wide table, from the inner products of its rows."""

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.linalg.svd import svd_from_products
from comoment.linalg.symmetric import eigenpairs
from comoment.runtime.threads import after_decomposing
from comoment.shapes import EPSILON, Matrix
from comoment.solvers.balanced import Spectrum
from comoment.solvers.spectrum import TRUSTED, shortest_resolved


def row_spectrum(
    table: Standardized,
    *,
    centred: bool = True,
    needed: int | None = None,
    shift: float = 0.0,
    without: Matrix | None = None,
    products: Matrix | None = None,
    noise: float = 0.0,
) -> Spectrum:
    """A Aᵀ = U diag(λ) Uᵀ, with the first `needed` values of λ + shift to ten digits.

    The eigenvectors of AᵀA are the columns of AᵀU / √λ. The orthonormal directions `without`
    are first projected out of A's columns. `products` is A Aᵀ, if it has been formed.
    If some λ is plainly above zero and within `noise`, they are all left rough.
    """
    n_rows, n_columns = table.shape

    def cleared(columns: Matrix) -> Matrix:
        return (
            columns
            if without is None or not without.size
            else columns - without @ (without.T @ columns)
        )

    products = table.row_products() if products is None else products
    empty = table.root_weights[:, None][:, : int(centred)] / np.linalg.norm(table.root_weights)
    empty = empty if without is None else np.hstack([empty, without])
    # Pushed below zero, the empty directions come last, and mix with no small one.
    sunk = np.dot(-products.diagonal().max() * empty, empty.T)
    sunk += cleared(cleared(products).T).T
    values, vectors = eigenpairs(sunk, table.stored)
    values, vectors = np.maximum(values[::-1], 0.0), vectors[:, ::-1]
    held = n_rows - empty.shape[1]
    possible = min(held, n_columns)
    last = min(needed or n_rows, possible) - 1
    method = "eigendecomposition of the rows' inner products"
    largest = max(values[0], products.diagonal().max())
    resolved = last < 0 or values[last] > TRUSTED * largest
    noisy = ((values > 64 * EPSILON * largest) & (values <= noise)).any()
    if not (resolved or noisy) and values[last] + shift <= TRUSTED * largest:
        resolved = True
        # In this basis no small row leans on a large one, so squaring loses nothing.
        with after_decomposing(n_rows, n_columns):
            turned = table.row_products(cleared(vectors[:, :held]))
        singular, turn = svd_from_products(turned, np.sqrt(turned.diagonal()))
        vectors[:, :held] = vectors[:, :held] @ turn
        floor = shortest_resolved(largest, n_rows)
        values[:held] = np.where(singular > floor, singular**2, 0.0)
        method = "SVD after a second pass"
    elif not resolved:  # A value too small to tell from zero still has its share of a ridge fit.
        values = np.maximum(values, EPSILON**2 * largest)
    values[possible:] = 0.0
    return Spectrum(values, vectors, method, bool(resolved))
