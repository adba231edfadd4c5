"""The leading singular values and vectors of a table, from products with it alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from comoment.linalg.bases import completed
from comoment.linalg.krylov import RESOLVED, Effort, Eigenpairs, top_eigenpairs
from comoment.linalg.normal import normal_product
from comoment.linalg.operators import Standardized
from comoment.linalg.svd import svd_from_products
from comoment.linalg.symmetric import LARGEST_ON_DEVICE
from comoment.linalg.tiles import leading_time
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import DENSE
from comoment.shapes import EPSILON, DenseOrSparse, Matrix

# Down to this share of the largest value, AᵀA finds a pair to five digits, and can then polish it.
POLISHABLE = 1e-10


class _Side:
    """A / √trace for a centred A, or its transpose where that makes for cheaper products."""

    def __init__(self, table: Standardized, trace: float, flipped: bool) -> None:
        self._table, self._trace, self.flipped = table, trace, flipped
        self.size = table.shape[0 if self.flipped else 1]
        if self.flipped:
            X, roots = table.by_columns if table.sparse else table.stored, table.root_weights
            self._uncentred = Standardized(X.T, np.zeros(len(roots)), 1 / roots, 1 / table.scale)
            self._level = roots / np.linalg.norm(roots)

    def forward(self, block: Matrix) -> Matrix:
        return self._product(block, self.flipped)

    def backward(self, block: Matrix) -> Matrix:
        return self._product(block, not self.flipped)

    def normal(self, block: Matrix) -> Matrix:
        if not self.flipped:
            return normal_product(self._table, block) / self._trace
        return self._centred(normal_product(self._uncentred, self._centred(block))) / self._trace

    def _product(self, block: Matrix, transposed: bool) -> Matrix:
        product = self._table.transposed_times if transposed else self._table.times
        return product(block.T).T / self._trace**0.5

    def _centred(self, block: Matrix) -> Matrix:
        return block - (block @ self._level)[:, None] * self._level


def _is_flipped(X: DenseOrSparse) -> bool:
    """Whether to iterate on A Aᵀ: for its short vectors, or to read X in the order it is stored."""
    n_rows, n_columns = X.shape
    if not isinstance(X, np.ndarray):
        return n_columns > 2 * n_rows
    return X.flags.f_contiguous and n_rows <= 4 * n_columns


def block_width(X: DenseOrSparse, k: int) -> int:
    """A dense product takes eight vectors for the price of one, and a sparse one two."""
    return 8 * (1 + k // 64) if isinstance(X, DENSE) else 2


def table_effort(X: DenseOrSparse, k: int, effort: Effort) -> Effort | None:
    """How to iterate on X for k directions, or None if forming a square matrix is faster."""
    effort, flipped = replace(effort, width=block_width(X, k)), _is_flipped(X)
    cells, (side, length) = X.size, sorted(X.shape)
    if isinstance(X, DeviceArray) and side <= LARGEST_ON_DEVICE:
        return None
    # Rough times, in nanoseconds.
    if isinstance(X, DENSE):
        in_order = flipped or not (isinstance(X, np.ndarray) and np.isfortran(X))
        forming = cells * (1 + side / 160) + 4 * side**2
        product = 1e5 + cells * effort.width / (22 if in_order else 14)
    else:
        forming, product = 5e5 + 8 * side**2 + 3 * cells**2 / length, 5e4 + 2 * cells
    return effort.against(forming + leading_time(side, k), product, X.shape[not flipped], k)


def leading_directions(
    table: Standardized, k: int, trace: float, effort: Effort, guess: Matrix | None = None
) -> Eigenpairs | None:
    """The k largest eigenpairs of AᵀA, whose trace is given, as accurate as an SVD of A.

    AᵀA hides small values under the rounding of large ones, so those found are projected out of
    both sides of A, and the next round starts from what is left. Values that are only partly
    hidden are checked, and polished if they need it. None if a round fails.
    `guess` has a row for each of the vectors, as found from a formed square matrix.
    """
    side = _Side(table, trace, guess is None and _is_flipped(table.stored))
    if (found := _first_round(side, k, effort, guess)) is None:
        return None
    near, residual = _resolved(found), found.residual
    if _is_polishable(found):
        if len(near) == k or residual <= effort.tolerance:
            if not side.flipped:
                return Eigenpairs(found.values * trace, found.vectors, residual)
            near = found.vectors.T
        elif polished := _polished(side, near, found, effort):
            near, residual = np.vstack([near, polished.vectors.T]), polished.residual
    floor = 8 * EPSILON * side.size**0.5
    while len(near) < k:
        found = _next_round(side, near, k - len(near), effort)
        if found is None:
            return None
        if found.values[0] <= floor**2:
            break
        near = np.linalg.qr(np.vstack([near, _resolved(found)]).T).Q.T
    far, singular, rotation = np.linalg.svd(side.forward(near).T, full_matrices=False)
    rank = int((singular > floor).sum())
    vectors = far if side.flipped else (rotation @ near).T
    values = np.pad(singular[:rank] ** 2 * trace, (0, k - rank))
    return Eigenpairs(values, completed(vectors[:, :rank], k), residual)


def remaining_powers(apply: Callable[[Matrix], Matrix], vectors: Matrix, n_probes: int) -> Matrix:
    """Estimates of Σλ, Σλ² and Σλ³ for `apply` outside `vectors`, from seeded random probes.

    A few large values would make the estimates noisy, so as many more probes find their span,
    whose part is then exact. The first row is that part, and the second estimates the rest.
    """

    def outside(block: Matrix) -> Matrix:
        return block - block @ vectors @ vectors.T

    signs = np.random.default_rng(0).random((2 * n_probes, len(vectors))) < 0.5
    scouts, probes = np.split(outside(2.0 * signs - 1.0), 2)
    span = np.linalg.qr(outside(apply(scouts)).T).Q.T
    probes = outside(np.vstack([span, (probes - probes @ span.T @ span) / n_probes**0.5]))
    once = outside(apply(probes))
    terms = np.array([np.vecdot(probes, once), np.vecdot(once, once), np.vecdot(once, apply(once))])
    return np.abs(terms.T.reshape(2, n_probes, 3).sum(axis=1))


def remaining_squares(table: Standardized, vectors: Matrix) -> float:
    """‖A − A V Vᵀ‖², cell by cell."""
    scores = table.times(vectors)
    blocks = (table.columns(at) - scores @ vectors[at].T for at in table.column_blocks(16))
    return float(sum(np.vdot(block, block) for block in blocks))


def _resolved(found: Eigenpairs) -> Matrix:
    return found.vectors.T[found.values > RESOLVED * found.values[0]]


def _is_polishable(found: Eigenpairs) -> bool:
    return bool(found.values[-1] > POLISHABLE * found.values[0])


def _first_round(side: _Side, k: int, effort: Effort, guess: Matrix | None) -> Eigenpairs | None:
    if guess is not None:
        return _within_span(guess, side.normal(guess))
    found = top_eigenpairs(side.normal, side.size, k, effort)
    if found and found.images is not None and _is_polishable(found) and len(_resolved(found)) < k:
        return _within_span(found.vectors.T, found.images)
    return found


def _within_span(vectors: Matrix, images: Matrix) -> Eigenpairs:
    """The best pairs in the span of some near eigenvectors, each to the digits of its own size.

    A product with AᵀA rounds in proportion to its vector's singular value, so of two vectors'
    inner products with each other's images, that with the later image is the better.
    """
    products = vectors @ images.T
    outside = images - products.T @ vectors
    products = np.triu(products) + np.triu(products, 1).T
    singular, turn = svd_from_products(products, np.sqrt(products.diagonal()))
    residuals = np.linalg.norm(turn.T @ outside, axis=1) / singular**2
    return Eigenpairs(singular**2, vectors.T @ turn, float(residuals.max()))


def _polished(side: _Side, near: Matrix, rough: Eigenpairs, effort: Effort) -> Eigenpairs | None:
    """The pairs of `rough` that follow `near`, by a round that starts from them."""

    def deflated(block: Matrix) -> Matrix:
        product = side.normal(block - block @ near.T @ near)
        return product - product @ near.T @ near

    guess, noise = rough.vectors.T[len(near) :], EPSILON * rough.values[len(near)] ** 0.5
    return top_eigenpairs(deflated, side.size, len(guess), replace(effort, noise=noise), guess)


def _next_round(side: _Side, near: Matrix, k: int, effort: Effort) -> Eigenpairs | None:
    far = np.linalg.qr(side.forward(near).T).Q.T

    def forward(block: Matrix) -> Matrix:
        image = side.forward(block - block @ near.T @ near)
        return image - image @ far.T @ far

    def deflated(block: Matrix) -> Matrix:
        product = side.backward(forward(block))
        return product - product @ near.T @ near

    left_over = np.linalg.norm(forward(np.random.default_rng(0).standard_normal((2, side.size))))
    return top_eigenpairs(deflated, side.size, k, replace(effort, noise=EPSILON * float(left_over)))
