"""The largest eigenvalues of a symmetric operator, by block Lanczos with thick restarts.

Vectors are held as rows, which is the layout in which BLAS multiplies thin blocks fastest.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from comoment.linalg.symmetric import largest_eigenpairs
from comoment.runtime.threads import one_blas_thread
from comoment.shapes import EPSILON, Matrix, Vector

TOLERANCE = 1e-9
# An eigenvalue below this share of the largest is only asked for that share's accuracy.
RESOLVED = 1e-6
_BLOCKS_HELD, _FEW = 16, 7
_FLAT = 1.8  # A flat spectrum takes so many times the usual products.


@dataclass(frozen=True, slots=True)
class Eigenpairs:
    """Descending values, one vector per column, and the largest ‖Av − λv‖ / λ among them.

    `images` has a row for each vector's product with the operator, where that was taken.
    """

    values: Vector
    vectors: Matrix
    residual: float
    images: Matrix | None = None


@dataclass(frozen=True, slots=True)
class Effort:
    """`noise` is the rounding error of one product with a unit vector, beyond ε times the norm.

    `budget` is what another method would cost, in products: iteration gives way if it needs more.
    `pace` is the time of one step in nanoseconds, if it is known. `ease` is the share of the
    usual products that a few pairs are hoped to take, as real spectra fall fast at the top.
    """

    width: int = 8
    tolerance: float = TOLERANCE
    max_products: int = 20_000
    noise: float = 0.0
    budget: float = math.inf
    pace: float = math.inf
    with_scipy: bool = False
    ease: float = 0.6

    def against(self, rival_time: float, product_time: float, size: int, k: int) -> "Effort | None":
        """With a rival's time as its budget, or None if the rival wins on a usual spectrum."""
        pace, ease = self.step_time(product_time, size, k), self.ease * (1 if k <= _FEW else 5 / 3)
        if (budget := rival_time / pace) < ease * self.usual_products(k):
            return None
        return replace(self, budget=budget, max_products=int(3 * budget), pace=pace)

    def usual_products(self, k: int) -> float:
        """Eigenvalues that fall as 1/i take two thirds of this, and flat ones nearly twice."""
        return 50 / self.width**0.5 + 3.8 * k / self.width

    def step_time(self, product_time: float, size: int, k: int) -> float:
        """Roughly, in nanoseconds: a product, a sweep of the basis, and a share of the checks."""
        held = _capacity(k, self.width)
        return product_time + 1.5e4 + self.width * (2e3 + size * (5 + held / 12)) + 5 * held**2


def top_eigenpairs(
    apply: Callable[[Matrix], Matrix],
    size: int,
    k: int,
    effort: Effort,
    guess: Matrix | None = None,
) -> Eigenpairs | None:
    """The k largest eigenpairs of `apply`, which maps rows to rows. None if they do not converge.

    The start is seeded, so the answer repeats, and its residual is checked by a fresh product.
    A `guess` takes its place: k rows that are already near the eigenvectors.
    """
    for width in (effort.width if guess is None else k, k):
        with one_blas_thread():
            found = _iterate(apply, size, k, replace(effort, width=width), guess)
        if found is None:
            return None
        values, vectors = found
        if width >= k or not _may_hide_copies(values, width, effort):
            break
    images = apply(vectors)
    residuals = np.linalg.norm(images - values[:, None] * vectors, axis=1)
    rounding = 1e3 * (EPSILON * np.abs(values).max() + effort.noise)
    if not (residuals <= 2 * effort.tolerance * _sizes(values) + rounding).all():
        return None
    return Eigenpairs(values, vectors.T, float((residuals / _sizes(values)).max()), images)


def _iterate(
    apply: Callable[[Matrix], Matrix], size: int, k: int, effort: Effort, guess: Matrix | None
) -> tuple[Vector, Matrix] | None:
    width, capacity = effort.width, _capacity(k, effort.width)
    if capacity + width >= size:
        values, vectors = largest_eigenpairs(apply(np.eye(size)), k, effort.with_scipy)
        return values, vectors.T.copy()
    rng = np.random.default_rng(0)
    basis, projected = np.empty((capacity, size)), np.zeros((capacity, capacity))
    block = rng.standard_normal((width, size)) if guess is None else guess.copy()
    block, _, _ = _orthonormal(block, basis[:0], rng)
    filled, forecast = 0, _Forecast(effort, k, warm=guess is not None)
    for step in range(1, effort.max_products + 1):
        new = slice(filled, filled + width)
        basis[new], filled = block, new.stop
        # Nearly all of the product lies in the last two blocks, so one sweep cleans up the rest.
        product, recent = apply(block), slice(max(0, filled - 2 * width), filled)
        near = product @ basis[recent].T
        block, overlap, remainder = _orthonormal(
            product - near @ basis[recent], basis[:filled], rng
        )
        projected[new, :filled] = overlap
        projected[new, recent] += near
        projected[: new.start, new] = projected[new, : new.start].T
        full = filled + width > capacity
        if step < forecast.next_check and not full:
            continue
        kept = k + (capacity - k) // 3 if full else k
        values, mixtures = largest_eigenpairs(projected[:filled, :filled], kept, effort.with_scipy)
        mixtures = mixtures.T.copy()
        last = mixtures[:k, new]
        allowed = effort.tolerance * _sizes(values[:k]) + effort.noise
        residuals = np.sqrt(np.abs(np.vecdot(last @ remainder, last)))
        if (residuals <= allowed).all():
            return values[:k], mixtures[:k] @ basis[:filled]
        if forecast.products_left(step, float((residuals / allowed).max()), filled) > effort.budget:
            return None
        if full:
            basis[:kept] = mixtures @ basis[:filled]
            projected[:kept, :kept], filled = np.diag(values), kept
    return None


class _Forecast:
    """A check can cost more than a product, so checks are spaced by how fast the residual falls."""

    def __init__(self, effort: Effort, k: int, warm: bool) -> None:
        self._usual, self._pace = effort.usual_products(k), effort.pace
        self._step, self._distance = 0, math.inf
        least = math.ceil(k / effort.width)
        self.next_check = least if warm else least + max(1, int(self._spacing(0, k + effort.width)))

    def products_left(self, step: int, excess: float, filled: int) -> float:
        """`excess` is the worst residual over what it may be."""
        distance = math.log(excess)
        rate = max((self._distance - distance) / (step - self._step), 1e-9)
        # Convergence speeds up, so a slow start says little.
        left, spacing = min(distance / rate, 4 * step), self._spacing(step, filled)
        wait = max(min(left, step) / 2, min(left + 1, spacing)) if self._step else spacing
        self.next_check, self._step, self._distance = step + int(wait), step, distance
        # The residual can stall until just before the end, so that alone is no reason to give way.
        return min(distance / rate / 2, left, max(_FLAT * self._usual - step, step / 2))

    def _spacing(self, step: int, filled: int) -> float:
        """The steps between checks at which they cost as much as overshooting the end does."""
        check = (5e4 + 35 * filled**2) / self._pace
        return math.sqrt(2 * check * max(step, self._usual / 2))


def _capacity(k: int, width: int) -> int:
    return 2 * k + max(4, min(_BLOCKS_HELD, 256 // width)) * width


def _orthonormal(
    block: Matrix, basis: Matrix, rng: np.random.Generator
) -> tuple[Matrix, Matrix, Matrix]:
    """Orthonormal rows for the part of `block` outside `basis`.

    Also returns the block's coordinates in the basis, and the inner products of that part.
    """
    first = None
    while True:
        longest = np.vecdot(block, block).max()
        overlap = block @ basis.T
        block -= overlap @ basis
        products = block @ block.T
        first = first or (overlap, products)
        squares, rotation = np.linalg.eigh(products)
        if squares[0] > 1e-3 * longest:
            return (rotation / np.sqrt(squares)).T @ block, *first
        # Much has cancelled, so rounding error is a large part of what is left: go round again.
        block = rotation.T @ block
        spent = np.vecdot(block, block) <= EPSILON**2 * longest
        block[spent] = rng.standard_normal((spent.sum(), block.shape[1]))
        block /= np.linalg.norm(block, axis=1, keepdims=True)


def _sizes(values: Vector) -> Vector:
    return np.maximum(np.abs(values), max(RESOLVED * np.abs(values).max(), 1e-300))


def _may_hide_copies(values: Vector, width: int, effort: Effort) -> bool:
    """A block finds at most `width` copies of an eigenvalue, so that many may not be all."""
    near = 100 * (effort.tolerance * _sizes(values) + effort.noise)
    repeated = values[: 1 - width] - values[width - 1 :] <= near[: 1 - width]
    return bool((repeated & (values - values[-1] > near)[: 1 - width]).any())
