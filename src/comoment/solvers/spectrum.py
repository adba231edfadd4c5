"""Eigenvalues and eigenvectors of the features' co-moments, as accurately as they are needed.

Co-moments square the condition number, so a small eigenvalue is trusted only so far. Beyond that,
the columns are balanced to unit length, and beyond that, the rows are read again.
"""

import operator
from dataclasses import dataclass

import numpy as np

from comoment.linalg.svd import graded_svd, svd_from_products
from comoment.linalg.symmetric import eigenpairs
from comoment.runtime.threads import after_decomposing
from comoment.shapes import EPSILON, Indices, Mask, Matrix, Vector
from comoment.sources.rows import Rows, held_as
from comoment.summary.comoments import Summary, in_units, safe_scale
from comoment.summary.directions import ProductsAlong

# An eigenvalue of co-moments has ten digits down to this share of the largest.
TRUSTED = 1e-6
# A second pass leaves alone the directions that have twelve, unless it is too small to notice.
STRONG, _SMALL_PRODUCTS = 1e-4, 1 << 20
# Columns whose sums of squares are within this factor gain too little from being balanced.
_EVEN = 1e4
# The sums of squares in one tier of columns are within this factor of each other.
_TIER = 1e6
# A column's part in a unit combination of balanced columns is rounding, below this.
LEAST_SHARE = 1e-7
_SLIGHT_PENALTY = 1e-20
_SECOND_PASS = "a second pass along the weak directions"


@dataclass(frozen=True, slots=True)
class Spectrum:
    """V diag(λ) Vᵀ with λ descending. A direction that is rounding error has λ exactly zero.

    `resolved` is False when small values would need a second pass, and none was made.
    """

    values: Vector
    vectors: Matrix
    method: str
    resolved: bool = True

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.values))

    @property
    def condition_number(self) -> float:
        """Of the table, not of its co-moments, over the directions that it spans."""
        return float(self.values[0] / self.values[self.rank - 1]) ** 0.5 if self.rank else 1.0


@dataclass(frozen=True, slots=True)
class Balanced:
    """The spectrum of X with its columns divided by `lengths`, and y's coordinates in its basis.

    With X / lengths = U diag(√λ) Vᵀ, `targets` is Uᵀy: one row per non-zero λ.
    """

    lengths: Vector
    spectrum: Spectrum
    targets: Matrix
    live: Mask  # The columns that are not all zero.
    from_rows: bool = False  # By a second pass, which does not square the condition number.

    def root(self) -> Matrix:
        """A matrix with one row per direction, and the same cross-products as X."""
        rank = self.spectrum.rank
        return (
            self.spectrum.vectors[:, :rank] * np.sqrt(self.spectrum.values[:rank])
        ).T * self.lengths

    def in_units(self, units: Vector | float = 1.0) -> Spectrum:
        """The spectrum of X / units."""
        singular, vectors = graded_svd(self.root() / units)
        singular[self.spectrum.rank :] = 0.0
        method = f"SVD after {self.spectrum.method}"
        return Spectrum(singular**2, vectors, method, self.spectrum.resolved)

    def whitener(self) -> Matrix:
        """B such that X B has orthonormal columns. B Bᵀ is a generalised inverse of XᵀX."""
        rank = self.spectrum.rank
        scaled = self.spectrum.vectors[:, :rank] / np.sqrt(self.spectrum.values[:rank])
        return scaled * (self.live / self.lengths)[:, None]

    def null_space(self) -> Matrix:
        """Combinations of X's columns that vanish, exactly zero for the columns not involved."""
        involved, found = self.involved(), []
        null = self.spectrum.vectors[:, self.spectrum.rank :] * involved[:, None]
        # In X's units, a trace of a small column would swamp a combination of large ones.
        for columns in by_size(self.lengths**2 * involved)[:0:-1]:
            _, shares, turn = np.linalg.svd(null[columns], len(columns) < null.shape[1])
            own, null = np.hsplit(null @ turn.T, [np.count_nonzero(shares > LEAST_SHARE)])
            null[columns] = 0.0
            found.append(own)
        return np.hstack([*found, null]) / self.lengths[:, None]

    def involved(self) -> Mask:
        """The columns that some other columns, or the intercept, determine exactly."""
        null = self.spectrum.vectors[:, self.spectrum.rank :]
        noise = EPSILON * self.spectrum.condition_number**2
        return np.linalg.norm(null, axis=1) > min(1e-5, max(LEAST_SHARE, 100 * noise))


def feature_spectrum(
    summary: Summary,
    rows: Rows | None = None,
    scale: Vector | None = None,
    *,
    needed: int | None = None,
    centred: bool = True,
) -> Spectrum:
    """The spectrum of the co-moments of X / scale, with the first `needed` values to ten digits."""
    d = summary.n_features
    gram = summary.products(centred=centred)[:d, :d]
    units = np.ones(d) if scale is None else scale
    values, vectors = descending(gram if scale is None else in_units(gram, scale), rows)
    possible = _possible_rank(summary, gram, centred)
    values[possible:] = 0.0
    last = min(needed or d, possible) - 1
    if last < 0 or values[last] > TRUSTED * values[0]:
        return Spectrum(np.maximum(values, 0.0), vectors, "eigendecomposition of the co-moments")
    if rows is not None and are_even(gram.diagonal() / units**2):
        return reread(values, vectors, units, summary, rows, centred).spectrum
    return balanced_spectrum(summary, rows, centred=centred).in_units(units)


def by_size(sizes: Vector) -> list[Indices]:
    """The columns of each tier, from their sums of squares. One of zero is in none."""
    (held,) = sizes.nonzero()
    steps = (np.log(sizes.max() or 1.0) - np.log(sizes[held])) // np.log(_TIER)
    return [held[steps == step] for step in np.unique(steps)]


def are_even(squares: Vector) -> bool:
    return bool(_EVEN * squares[squares > 0].min(initial=np.inf) > squares.max())


def balanced_spectrum(
    summary: Summary,
    rows: Rows | None = None,
    *,
    centred: bool = True,
    penalty: Vector | None = None,
    trusted: float = TRUSTED,
) -> Balanced:
    """Decompose XᵀX + diag(penalty), scaled to a unit diagonal so that units do not matter."""
    d = summary.n_features
    products = summary.products(centred=centred)
    gram = products[:d, :d] if penalty is None else products[:d, :d] + np.diag(penalty)
    lengths, live = safe_scale(gram.diagonal()), gram.diagonal() > 0
    values, vectors = descending(in_units(gram, lengths), rows)
    possible = _possible_rank(summary, gram, centred) if penalty is None else d
    values[possible:] = 0.0
    doubtful = possible > 0 and values[possible - 1] <= trusted * values[0]
    method = "eigendecomposition of the scaled co-moments"
    if doubtful and rows is not None:
        return reread(values, vectors, lengths, summary, rows, centred, penalty)
    spectrum, cross = Spectrum(values, vectors, method), products[:d, d:] / lengths[:, None]
    if doubtful:
        floor = (
            8 * EPSILON * values[0] * d**0.5 + _rounding(summary, lengths, vectors, penalty) ** 2
        )
        spectrum, _ = _without_noise(values, vectors, floor, method, False)
    rank = spectrum.rank
    rotated = spectrum.vectors[:, :rank].T @ cross
    return Balanced(lengths, spectrum, rotated / np.sqrt(spectrum.values[:rank, None]), live)


def reread(
    values: Vector,
    vectors: Matrix,
    lengths: Vector,
    summary: Summary,
    rows: Rows,
    centred: bool,
    penalty: Vector | None = None,
) -> Balanced:
    """Resolve the weak directions from the rows, given the rough spectrum of X / lengths."""
    d, products = len(lengths), summary.products(centred=centred)
    live = products.diagonal()[:d] + (0.0 if penalty is None else penalty) > 0
    n_live, cross = int(np.count_nonzero(live)), products[:d, d:] / lengths[:, None]
    small = summary.count * d * d <= _SMALL_PRODUCTS
    n_strong = 0 if small else int(np.count_nonzero(values > STRONG * values[0]))
    strong, weak = vectors[:, :n_strong], vectors[:, n_strong:n_live]
    directions = weak / lengths[:, None]
    along = ProductsAlong(directions, summary.origin * centred, summary.offset * centred)
    with after_decomposing(d, summary.count):
        found = rows.reduce(along, operator.add)
    with_x, with_y, own = np.split(found.T, [d, len(summary.origin)])
    if penalty is not None:
        pull = penalty[:, None] * directions
        with_x, own = with_x + pull, own + directions.T @ pull

    # The weak directions were found with a trace of the strong ones in them. Take it out.
    overlap = strong.T @ (with_x / lengths[:, None])
    trace = overlap / values[:n_strong, None]
    sizes = np.sqrt(own.diagonal())
    singular, turn = svd_from_products(own - overlap.T @ trace, sizes)
    on_strong = strong.T @ cross
    rotated = np.vstack([on_strong, turn.T @ (with_y.T - trace.T @ on_strong)])
    dead = vectors[:, n_live:]
    vectors = np.hstack([strong + weak @ trace.T, (weak - strong @ trace) @ turn, dead])
    values = np.concatenate([values[:n_strong], singular**2, np.zeros(d - n_live)])
    if penalty is None:
        values[summary.count - centred :] = 0.0

    floor = 4 * EPSILON * (values[0] * d) ** 0.5 + _rounding(summary, lengths, vectors, penalty)
    floor[n_strong:n_live] += np.sqrt(4 * EPSILON * len(sizes) * (sizes**2 @ turn**2))
    if penalty is not None:
        # No refinement resolves a direction that only so slight a penalty holds. It is redundant.
        held = penalty / lengths**2 @ vectors**2
        floor += np.sqrt(held * (held < _SLIGHT_PENALTY))
    spectrum, kept = _without_noise(values, vectors, floor**2, _SECOND_PASS, True)
    targets = rotated[kept[:n_live]] / np.sqrt(values[kept, None])
    return Balanced(lengths, spectrum, targets, live, from_rows=True)


def descending(gram: Matrix, rows: Rows | None = None) -> tuple[Vector, Matrix]:
    """Eigenvalues and eigenvectors. Each empty column is a direction of its own, and comes last."""
    live = gram.diagonal() > 0
    whole = np.count_nonzero(live) == len(live)
    values, vectors = eigenpairs(gram if whole else gram[np.ix_(live, live)], held_as(rows))
    if whole:
        return values[::-1], vectors[:, ::-1]
    count, d = len(values), len(live)
    full = np.zeros((d, d))
    full[live, :count], full[~live, np.arange(count, d)] = vectors[:, ::-1], 1.0
    return np.append(values[::-1], np.zeros(d - count)), full


def _possible_rank(summary: Summary, gram: Matrix, centred: bool) -> int:
    return min(int(np.count_nonzero(gram.diagonal())), summary.count - centred)


def _rounding(summary: Summary, lengths: Vector, vectors: Matrix, penalty: Vector | None) -> Vector:
    """How long each direction could be from nothing but the rounding of the stored numbers."""
    d = summary.n_features
    spreads = np.sqrt(summary.comoments.diagonal()[:d])
    sizes = np.hypot(spreads, summary.weight**0.5 * summary.mean[:d]) * ~summary.constant[:d]
    if penalty is not None:
        sizes = sizes * (penalty == 0)
    rounding = np.sqrt((summary.resolution * sizes / lengths) ** 2 @ vectors**2)
    # The cap keeps a column whose steps are coarse, such as float32 timestamps, from vanishing.
    return np.minimum(rounding, 1e-4 * np.sqrt((spreads / lengths) ** 2 @ vectors**2))


def _without_noise(
    values: Vector, vectors: Matrix, floor: Vector, method: str, resolved: bool
) -> tuple[Spectrum, Mask]:
    kept = values > floor
    order = np.argsort(~kept, kind="stable")
    return Spectrum(np.where(kept, values, 0.0)[order], vectors[:, order], method, resolved), kept
