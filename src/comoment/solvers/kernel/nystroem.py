"""Kernel PCA within the span of some landmark rows: one pass, in memory that n does not enter.

With W the landmarks' kernel matrix, a row's features are kernel(row, landmarks) W^(−1/2), and
ordinary PCA of those features is the answer.
"""

import operator

import numpy as np

from comoment.errors import InputError
from comoment.linalg.bases import leading_signs
from comoment.plan import LARGEST_SQUARE, Diagnostics
from comoment.shapes import EPSILON, Matrix, Sparse
from comoment.solvers.kernel.components import (
    KernelComponents,
    kernel_rows,
    notify_indefinite,
    positive_part,
)
from comoment.solvers.kernel.functions import Kernel, require_finite_kernel
from comoment.sources.rows import ArrayRows, Rows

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
    of_rows = kernel_rows(kernel, landmarks)
    among = of_rows(landmarks)
    require_finite_kernel(among)
    whitener, condition = _whitener(among)
    n, centre, comoments = _comoments(rows, kernel, landmarks, among.mean(axis=0))
    values, vectors = np.linalg.eigh(whitener.T @ comoments @ whitener)
    values, vectors = np.maximum(values[::-1], 0.0), vectors[:, ::-1]
    noise = 16 * EPSILON * max(condition * values[0], n * EPSILON * np.abs(among).max())
    trace, values = float(values.sum()), positive_part(values, noise)
    kept = int(np.count_nonzero(values[:k]))
    coefficients = whitener @ vectors[:, :kept]
    coefficients *= leading_signs((among - centre) @ coefficients)
    missing = min(k or kept, n) - kept
    coefficients = np.pad(coefficients, ((0, 0), (0, missing)))
    values = np.pad(values[:kept], (0, missing))
    reason = f"{len(among):,} landmarks stand in for {n:,} rows"
    diagnostics = Diagnostics("summary", reason, "Nyström approximation", whitener.shape[1])
    return KernelComponents(kernel, landmarks, centre, coefficients, values, trace, n, diagnostics)


def _whitener(among: Matrix) -> tuple[Matrix, float]:
    """W^(−1/2) over W's strong directions, and the condition number of those."""
    values, vectors = np.linalg.eigh(among)
    strong = values > _WEAKEST * np.abs(values).max()
    if not strong.any():
        positive_part(values[::-1], np.inf)
    if values[0] < -_WEAKEST * values[-1]:
        notify_indefinite(f"an eigenvalue of {values[0]:.3g} among the landmarks")
    return vectors[:, strong] / np.sqrt(values[strong]), values[-1] / values[strong][0]


def _comoments(
    rows: Rows, kernel: Kernel, landmarks: Matrix | Sparse, origin: Matrix
) -> tuple[int, Matrix, Matrix]:
    """The count, mean and co-moments of the rows' kernel values. `origin` is near that mean."""
    of_rows, m = kernel_rows(kernel, landmarks), len(origin)

    @np.errstate(all="ignore")
    def products(part: ArrayRows) -> Matrix:
        total = np.zeros((m + 1, m + 1))
        for piece in part.pieces(cells=0, least_rows=_PIECE_ROWS):
            values = of_rows(piece.X)
            values -= origin
            total[:m, :m] += values.T @ values
            total[m] += np.append(np.ones(len(piece)) @ values, len(piece))
        return total

    total = products(rows) if kernel.function and isinstance(rows, ArrayRows) else None
    total = rows.reduce(products, operator.add) if total is None else total
    require_finite_kernel(total)
    n, sums = total[m, m], total[m, :m]
    return int(n), origin + sums / n, total[:m, :m] - np.multiply.outer(sums, sums / n)
