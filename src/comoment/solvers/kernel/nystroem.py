"""Kernel PCA within the span of some landmark rows: one pass, in memory that n does not enter.

With W the landmarks' kernel matrix, a row's features are kernel(row, landmarks) W^(−1/2), and
ordinary PCA of those features is the answer.
"""

import functools
import operator
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.linalg.bases import leading_signs
from comoment.linalg.symmetric import eigenpairs
from comoment.plan import LARGEST_SQUARE, Diagnostics
from comoment.runtime.devices import fetch, piece_cells
from comoment.shapes import EPSILON, Matrix, Sparse, Vector
from comoment.solvers.kernel.components import (
    KernelComponents,
    notify_indefinite,
    positive_part,
)
from comoment.solvers.kernel.functions import Against, Kernel, require_finite_kernel
from comoment.sources.rows import PIECE_CELLS, ArrayRows, Rows

# W^(−1/2) magnifies the rounding of the sums, so directions weaker than this are left out.
_WEAKEST = 1e-9
_PIECE_ROWS = 1024


def require_few_landmarks(count: int, k: int | None) -> None:
    if not (k or 1) <= count <= LARGEST_SQUARE:
        raise InputError(
            f"the number of landmarks must be from {k or 1:,}, the number of components, to "
            f"{LARGEST_SQUARE:,}, not {count:,}."
        )


def nystroem_kernel_pca(
    rows: Rows, landmarks: Matrix | Sparse, kernel: Kernel, k: int | None
) -> KernelComponents:
    """The first k components, or all with variance. Exact if the landmarks span every row."""
    against = Against(kernel, landmarks)
    among = fetch(against())
    require_finite_kernel(among)
    whitener, condition = _whitener(among, landmarks)
    n, centre, comoments, own = _comoments(rows, against, among.mean(axis=0))
    values, vectors = eigenpairs(whitener.T @ comoments @ whitener, landmarks)
    values, vectors = np.maximum(values[::-1], 0.0), vectors[:, ::-1]
    noise = 16 * EPSILON * max(condition * values[0], n * EPSILON * np.abs(among).max())
    # The trace counts the variance outside the landmarks' span too, or shares would flatter.
    trace = float(max(own - n * np.square(centre @ whitener).sum(), values.sum()))
    values = positive_part(values, noise)
    kept = int(np.count_nonzero(values[:k]))
    coefficients = whitener @ vectors[:, :kept]
    coefficients *= leading_signs((among - centre) @ coefficients)
    missing = min(k or kept, n) - kept
    coefficients = np.pad(coefficients, ((0, 0), (0, missing)))
    values = np.pad(values[:kept], (0, missing))
    reason = f"{len(among):,} landmarks stand in for {n:,} rows"
    diagnostics = Diagnostics("summary", reason, "Nyström approximation", whitener.shape[1])
    return KernelComponents(kernel, landmarks, centre, coefficients, values, trace, n, diagnostics)


def _whitener(among: Matrix, landmarks: Matrix | Sparse) -> tuple[Matrix, float]:
    """W^(−1/2) over W's strong directions, and the condition number of those."""
    values, vectors = eigenpairs(among, landmarks)
    strong = values > _WEAKEST * np.abs(values).max()
    if not strong.any():
        positive_part(values[::-1], np.inf)
    if values[0] < -_WEAKEST * values[-1]:
        notify_indefinite(f"an eigenvalue of {values[0]:.3g} among the landmarks")
    return vectors[:, strong] / np.sqrt(values[strong]), values[-1] / values[strong][0]


def _comoments(rows: Rows, against: Against, origin: Vector) -> tuple[int, Vector, Matrix, float]:
    """The count, mean and co-moments of the rows' kernel values, and their own kernel's trace.

    `origin` is near that mean, so moving the products there from it cancels no digits.
    """

    add_up = functools.partial(_add_up, against, origin)
    if against.kernel.function is not None and isinstance(rows, ArrayRows):
        n, sums, products, trace = add_up(rows)  # A user's function may not be safe in threads.
    else:
        n, sums, products, trace = rows.reduce(add_up, lambda a, b: tuple(map(operator.add, a, b)))
    require_finite_kernel(products)
    return n, origin + sums / n, products - np.multiply.outer(sums, sums / n), trace


@np.errstate(all="ignore")
def _add_up(against: Against, origin: Vector, part: ArrayRows) -> tuple[Any, ...]:
    size, width = len(origin), max(len(origin), part.n_columns)
    sums, products, trace = np.zeros(size), np.zeros((size, size)), 0.0
    step = max(_PIECE_ROWS, piece_cells(part.X, PIECE_CELLS) // width)
    for piece in part.pieces(cells=0, least_rows=step):
        values = against(piece.X)
        values -= origin
        products += values.T @ values
        sums += np.ones(len(piece), like=values) @ values
        trace += against.trace(piece.X)
    return len(part), sums, products, trace
