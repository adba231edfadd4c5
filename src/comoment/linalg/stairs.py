"""A wide table with its rows recombined, so that each large column lies in the first few alone.

Summed over the rows as they come, a few large columns would round the others away. Recombined, each
row has its own size, and its products with the others keep their digits.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from comoment.linalg.graded import WIDEST
from comoment.linalg.operators import Standardized
from comoment.linalg.reflections import Reflections
from comoment.runtime.threads import after_decomposing, one_blas_thread
from comoment.shapes import EPSILON, Indices, Matrix, Vector

# From this `steepness`, the rows' plain products resolve no basis.
STEEP = 1e5
# A column is large from this ratio, in squares, to the one that `steepness` measures from.
_LARGE = 1e2
# A column that the larger ones leave less than this share of belongs further down.
_SLIGHT = 3e-2


@dataclass(frozen=True, slots=True)
class Stairs:
    """B = QᵀA, without the row that centring empties. Its `large` columns are `steps`."""

    turn: Reflections
    large: Indices
    steps: Matrix
    rest: Standardized  # A, with zeros in the large columns.
    products: Matrix  # B Bᵀ
    sizes: Vector  # A row's products are rounded by a share of this.
    noise: float  # An eigenvalue of `products` above this is more than the columns' noise.

    def turned(self, U: Matrix) -> Matrix:
        """Columns like A's, as B has them."""
        return self.turn.transposed_times(U)[-len(self.steps) :]

    def times(self, V: Matrix) -> Matrix:
        """B V."""
        return self.turned(self.rest.times(V)) + self.steps @ V[self.large]

    def transposed_times(self, U: Matrix) -> Matrix:
        """Bᵀ U."""
        product = self.rest.transposed_times(self.turn.times(U))
        product[self.large] = self.steps.T @ U
        return product

    def row_products(self, turn: Matrix) -> Matrix:
        """Those of turnᵀB."""
        steps = turn.T @ self.steps
        with after_decomposing(*self.rest.shape):
            return self.rest.row_products(self.turn.times(turn)) + steps @ steps.T


class _Factors(NamedTuple):
    """Columns in this `order` are `turn` times `steps`."""

    order: Indices
    turn: Reflections
    steps: Matrix
    doubt: float  # The angle by which the noise could turn their span.
    spilled: float = 0.0  # The squared noise of those that reach the rows of the small columns.


def steepness(sizes: Vector, n_rows: int) -> float:
    """The largest sum of squares over the `n_rows`-th largest that is not zero, or 0 if tall."""
    if len(sizes) <= n_rows or not (place := min(n_rows, int(np.count_nonzero(sizes)))):
        return 0.0
    return float(sizes.max()) / float(np.partition(sizes, -place)[-place])


def stairs(table: Standardized, sizes: Vector, rounding: Vector, centred: bool) -> Stairs | None:
    """`sizes` are the columns' sums of squares, and `rounding` the lengths of their noise.

    None if no column is large, or one is so large that its noise is.
    """
    if not _LARGE < (steep := steepness(sizes, table.shape[0])) < WIDEST:
        return None
    least, first = sizes.max() / steep * _LARGE, int(centred)
    (large,) = np.nonzero(sizes > least)
    columns, lengths = table.columns(large), np.sqrt(sizes[large])
    noise = np.maximum(2 * rounding[large], 16 * EPSILON * lengths)
    if centred:  # The longest column comes first, and its row is dropped.
        level = table.root_weights * (2 * lengths.max() / np.linalg.norm(table.root_weights))
        columns, noise = np.column_stack([level, columns]), np.append(0.0, noise)
    if (found := _by_size(columns, noise) or _by_pivots(columns, noise, least)) is None:
        return None
    large, steps = large[found.order[first:] - first], found.steps[first:, first:]

    scale = table.scale.copy()
    scale[large] = np.inf
    rest = table.divided_by(scale)
    with after_decomposing(*table.shape):
        among_rest, turned = rest.row_products(), found.turn.transposed_times
    products = turned(turned(among_rest)[first:].T)[first:]
    top = steps[: np.flatnonzero(steps.any(axis=1))[-1] + 1]
    products[: len(top), : len(top)] += top @ top.T
    row_sizes = np.maximum(products.diagonal(), among_rest.diagonal().max())
    noisy = np.square(np.delete(rounding, large)).sum() + found.doubt**2 * among_rest.trace()
    return Stairs(found.turn, large, steps, rest, products, row_sizes, 4 * (noisy + found.spilled))


def _by_size(columns: Matrix, noise: Vector) -> _Factors | None:
    """A QR of the longest first. None if some lean heavily on others."""
    lengths = np.sqrt(np.vecdot(columns.T, columns.T))
    order = np.argsort(-lengths)
    packed, factors = np.linalg.qr(columns.T[order].T, mode="raw")
    if ((remainders := np.abs(packed.diagonal())) < _SLIGHT * lengths[order]).any():
        return None
    doubt = float(np.linalg.norm(noise[order] / remainders))
    return _Factors(order, Reflections(packed.T, factors), np.triu(packed.T), doubt)


def _by_pivots(columns: Matrix, noise: Vector, least: float) -> _Factors | None:
    """A QR that takes the longest remainder next, and makes one within the `noise` exactly zero.

    So a large column that repeats others leaves nothing among the small ones.
    """
    from scipy.linalg import lapack

    with one_blas_thread():
        packed, order, factors, *_ = lapack.dgeqp3(columns, lwork=66 * (len(noise) + 1))
    order, steps = order - 1, np.triu(packed)
    count, noise = np.count_nonzero(packed.diagonal() ** 2 > least), noise[order]
    # A column's remainder holds the noise of each column that was taken out of it.
    spread = np.linalg.inv(steps[:count, :count]) * noise[:count, None]
    if not (doubt := float(np.linalg.norm(spread))) < 1:
        return None
    others = steps[:, count:]
    noise = np.hypot(noise[count:], np.linalg.norm(spread @ others[:count], axis=0))
    remainders = np.sqrt(np.cumsum(np.square(others[::-1]), axis=0)[::-1])
    others[(remainders <= noise) & (np.linalg.norm(others[count:], axis=0) <= noise)] = 0.0
    spilled = float(np.square(noise) @ others[count:].any(axis=0))
    return _Factors(order, Reflections(packed, factors), steps, doubt, spilled)
