"""Eigenvalues and eigenvectors of the features' co-moments, as accurately as they are needed.

Co-moments square the condition number, so a small eigenvalue is trusted only so far. One that is
small because its columns are is found again apart. Any other needs the rows to be read again.
"""

import operator
from dataclasses import replace

import numpy as np

from comoment.linalg.graded import WIDEST, Parted, own_sizes, regraded, within
from comoment.linalg.svd import svd_from_products
from comoment.linalg.symmetric import eigenpairs
from comoment.runtime.threads import after_decomposing
from comoment.shapes import COARSEST, EPSILON, Mask, Matrix, Vector
from comoment.solvers.balanced import Balanced, Spectrum
from comoment.sources.rows import Rows, held_as
from comoment.summary.comoments import Summary, in_units, safe_scale
from comoment.summary.directions import ProductsAlong

# An eigenvalue of co-moments has ten digits down to this share of the largest.
TRUSTED = 1e-6
# A second pass leaves alone the directions that have twelve, unless it is too small to notice.
STRONG, _SMALL_PRODUCTS = 1e-4, 1 << 20
# Columns whose sums of squares are within this factor gain too little from being balanced.
_EVEN = 1e4
_SLIGHT_PENALTY = 1e-20
_SECOND_PASS = "a second pass along the weak directions"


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
    gram = gram if scale is None else in_units(gram, scale)
    values, vectors = descending(gram, rows)
    possible = _possible_rank(summary, gram, centred)
    values[possible:] = 0.0
    last = min(needed or d, possible) - 1
    if last < 0 or values[last] > TRUSTED * values[0]:
        return Spectrum(np.maximum(values, 0.0), vectors, "eigendecomposition of the co-moments")
    if found := resolved_in_units(gram, values, vectors, units, summary, rows, centred):
        return found.spectrum
    return balanced_for_units(summary, rows, units, centred).in_units(units)


def balanced_for_units(
    summary: Summary, rows: Rows | None, units: Vector, centred: bool, trusted: float = TRUSTED
) -> Balanced:
    """For answers that depend on the units. There, float32's rounding may be too large to drop."""
    found = balanced_spectrum(summary, rows, centred=centred, trusted=trusted)
    if np.max(summary.resolution) > EPSILON and found.is_blurred(units):
        as_stored = replace(summary, resolution=EPSILON)
        return balanced_spectrum(as_stored, rows, centred=centred, trusted=trusted)
    return found


def resolved_in_units(
    gram: Matrix,
    values: Vector,
    vectors: Matrix,
    units: Vector,
    summary: Summary,
    rows: Rows | None,
    centred: bool,
    trusted: float = TRUSTED,
) -> Balanced | None:
    """From the rough spectrum of `gram`, which is in `units`. None if it must be balanced first."""
    sizes, d = gram.diagonal(), len(gram)
    live, n_live = sizes > 0, int(np.count_nonzero(sizes))
    least = values[_possible_rank(summary, gram, centred) - 1]
    if within(sizes, _EVEN) and least <= trusted * values[0]:
        return None if rows is None else reread(values, vectors, units, summary, rows, centred)
    if summary.count <= n_live or not within(sizes, WIDEST):
        return None
    # A direction's own size understates its rounding where many columns add up.
    trusted = min(TRUSTED, 16 * trusted)
    found, turned = regraded(gram, sizes, values[:n_live], vectors[:, :n_live], trusted)
    values, vectors = np.pad(found, (0, d - n_live)), np.hstack([turned, vectors[:, n_live:]])
    own = own_sizes(sizes, turned)
    if (found > trusted * own).all():
        cross = summary.products(centred=centred)[:d, d:] / units[:, None]
        spectrum = Spectrum(values, vectors, "repeated eigendecomposition of the co-moments")
        return Balanced(units, spectrum, turned.T @ cross / np.sqrt(found[:, None]), live)
    level = own[found <= TRUSTED * own].max()
    # Large columns that cancel would leave their rounding in the directions of small ones.
    dwarfed = level / sizes[live] @ np.square(turned[live][:, found <= STRONG * level])
    if rows is None or dwarfed.max() > _EVEN:
        return None
    return reread(values, vectors, units, summary, rows, centred, level=level)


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
    residue, blur = np.inf, 0.0
    if doubtful:
        computed = 8 * EPSILON * values[0] * d**0.5
        floor = computed + _rounding(summary, lengths, vectors, penalty) ** 2
        spectrum, kept = _without_noise(values, vectors, floor, method, False)
        blur = float(values[~kept & (values > computed)].max(initial=0.0)) ** 0.5
    elif 0 < possible < np.count_nonzero(live):  # Too few rows leave these combinations no length.
        residue = (
            spectrum.null_error + _rounding(summary, lengths, vectors[:, possible:], penalty).max()
        )
    rank = spectrum.rank
    targets = spectrum.vectors[:, :rank].T @ cross / np.sqrt(spectrum.values[:rank, None])
    return Balanced(lengths, spectrum, targets, live, residue=residue, blur=blur)


def reread(
    values: Vector,
    vectors: Matrix,
    lengths: Vector,
    summary: Summary,
    rows: Rows,
    centred: bool,
    penalty: Vector | None = None,
    level: float | None = None,
) -> Balanced:
    """Resolve the weak directions from the rows, given the rough spectrum of X / lengths.

    Their values were rounded by a share of `level`, or else of the largest.
    """
    d, products = len(lengths), summary.products(centred=centred)
    live = products.diagonal()[:d] + (0.0 if penalty is None else penalty) > 0
    n_live, cross = int(np.count_nonzero(live)), products[:d, d:] / lengths[:, None]
    small, level = not level and summary.count * d * d <= _SMALL_PRODUCTS, level or values[0]
    n_strong = 0 if small else int(np.count_nonzero(values > STRONG * level))
    strong, weak = vectors[:, :n_strong], vectors[:, n_strong:n_live]
    directions = weak / lengths[:, None]
    along = ProductsAlong(directions, summary.origin * centred, summary.offset * centred)
    with after_decomposing(d, summary.count):
        found = rows.reduce(along, operator.add)
    with_x, with_y, own = np.split(found.T, [d, len(summary.origin)])
    if penalty is not None:
        pull = penalty[:, None] * directions
        with_x, own = with_x + pull, own + directions.T @ pull

    parted = Parted.of(values[:n_strong], strong, weak, with_x / lengths[:, None], own)
    sizes = np.sqrt(own.diagonal())
    singular, turn = svd_from_products(parted.products, sizes)
    on_strong = strong.T @ cross
    rotated = np.vstack([on_strong, turn.T @ (with_y.T - parted.trace.T @ on_strong)])
    vectors = np.hstack([parted.vectors(turn), vectors[:, n_live:]])
    values = np.concatenate([values[:n_strong], singular**2, np.zeros(d - n_live)])
    if penalty is None:
        values[summary.count - centred :] = 0.0

    floor = np.full(d, shortest_resolved(level, d))
    floor[n_strong:n_live] += np.sqrt(4 * EPSILON * len(sizes) * (sizes**2 @ turn**2))
    if penalty is not None:
        # No refinement resolves a direction that only so slight a penalty holds. It is redundant.
        held = penalty / lengths**2 @ vectors**2
        floor += np.sqrt(held * (held < _SLIGHT_PENALTY))
    measured, floor = values > floor**2, floor + _rounding(summary, lengths, vectors, penalty)
    spectrum, kept = _without_noise(values, vectors, floor**2, _SECOND_PASS, True)
    blur = float(values[measured & ~kept].max(initial=0.0)) ** 0.5
    targets = rotated[kept[:n_live]] / np.sqrt(values[kept, None])
    residue = float(floor[~kept].max(initial=0.0))
    return Balanced(lengths, spectrum, targets, live, from_rows=True, residue=residue, blur=blur)


def shortest_resolved(largest: float, size: int) -> float:
    """The least length that a second pass tells from zero, beside a `largest` eigenvalue."""
    return float(4 * EPSILON * (largest * size) ** 0.5)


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
    # A penalty keeps float32's rounding from doing harm. float64's is beyond any solver.
    resolution = np.where(False if penalty is None else penalty > 0, EPSILON, summary.resolution)
    rounding = np.sqrt((resolution * sizes / lengths) ** 2 @ vectors**2)
    return np.minimum(rounding, COARSEST * np.sqrt((spreads / lengths) ** 2 @ vectors**2))


def _without_noise(
    values: Vector, vectors: Matrix, floor: Vector, method: str, resolved: bool
) -> tuple[Spectrum, Mask]:
    kept = values > floor
    order = np.argsort(~kept, kind="stable")
    return Spectrum(np.where(kept, values, 0.0)[order], vectors[:, order], method, resolved), kept
