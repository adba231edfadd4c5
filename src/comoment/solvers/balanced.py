"""A decomposition of the features, and what it says of their redundancy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comoment.linalg.bases import completed
from comoment.linalg.graded import within
from comoment.linalg.svd import graded_svd
from comoment.shapes import EPSILON, Indices, Mask, Matrix, Vector

# Columns whose sums of squares are further apart than this are reduced by size.
UNEVEN = 1e10
# A share of the weakest direction that changes a fit in its fourth digit.
_NOTICED = 1e-2
# The sums of squares in one tier of columns are within this factor of each other.
TIER = 1e6
# Co-moments cannot tell a column's part in a unit combination from rounding, below the first.
_LEAST_SHARE, _PLAIN_SHARE = 1e-7, 1e-5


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

    @property
    def null_error(self) -> float:
        """How far from null the rounding of co-moments could leave their null vectors."""
        length = float(len(self.values) * self.values[0]) ** 0.5
        return 8 * EPSILON * length * self.condition_number


@dataclass(frozen=True)
class Balanced:
    """The spectrum of X with its columns divided by `lengths`, and y's coordinates in its basis.

    With X / lengths = U diag(√λ) Vᵀ, `targets` is Uᵀy: one row per non-zero λ.
    """

    lengths: Vector
    spectrum: Spectrum
    targets: Matrix
    live: Mask  # The columns that are not all zero.
    from_rows: bool = False  # By a second pass, which does not square the condition number.
    residue: float = np.inf  # How long a redundant combination may be, where that is known.
    blur: float = 0.0  # How long one is, where the stored values' rounding made it so.

    def root(self) -> Matrix:
        """A matrix with one row per direction, and the same cross-products as X."""
        rank = self.spectrum.rank
        return (
            self.spectrum.vectors[:, :rank] * np.sqrt(self.spectrum.values[:rank])
        ).T * self.lengths

    def in_units(self, units: Vector | None = None) -> Spectrum:
        """The spectrum of X / units."""
        d = len(self.lengths)
        units = np.ones(d) if units is None else units
        root = self.root() / units
        if self.is_tiered(units) and self.is_sharp:
            mixes = np.hstack(self.real_mixes(units, self.live))
            singular, turn = graded_svd(root @ mixes)
            singular, vectors = np.pad(singular, (0, d - len(singular))), completed(mixes @ turn, d)
        else:
            singular, vectors = graded_svd(root)
        singular[self.spectrum.rank :] = 0.0
        method = f"SVD after {self.spectrum.method}"
        return Spectrum(singular**2, vectors, method, self.spectrum.resolved)

    @property
    def is_redundant(self) -> bool:
        return self.spectrum.rank < int(np.count_nonzero(self.live))

    @property
    def is_sharp(self) -> bool:
        """Whether a small column's part in a redundancy of large ones can be told from rounding."""
        return bool(self._noise.max() < _LEAST_SHARE)

    def is_tiered(self, units: Vector) -> bool:
        """Whether the rounding of large redundant columns could pass for the smaller ones."""
        return self.is_redundant and not within((self.lengths / units) ** 2 * self.live, UNEVEN)

    def is_blurred(self, units: Vector) -> bool:
        """Whether what a redundancy leaves over rivals a real direction of X / units."""
        if not (self.blur and (rank := self.spectrum.rank)):
            return False
        sizes = (self.lengths / units)[self.live]
        left_over = self.blur * (sizes @ np.abs(self.spectrum.vectors[self.live, rank:])).max()
        return bool(left_over > _NOTICED * np.linalg.svdvals(self.root() / units)[-1])

    @property
    def root_errors(self) -> Vector:
        """How far computing it could take each column of `root` from a redundancy."""
        return min(self.residue, self.spectrum.null_error) * self.lengths

    def real_mixes(self, units: Vector, chosen: Mask) -> list[Matrix]:
        """Each tier's orthonormal mixes of the `chosen` columns of X / units, less redundancy."""
        sizes, d = self.lengths / units * chosen, len(units)
        noise = self._least_noise
        found: list[Matrix] = []
        null = self._null_vectors(noise)
        for columns in by_size(sizes**2):
            _, own = _split(null, np.delete(null / noise[:, None], columns, axis=0))
            turn = np.linalg.qr(own[columns] / sizes[columns, None], mode="complete").Q
            real = turn[:, own.shape[1] :]
            found.append(np.zeros((d, real.shape[1])))
            found[-1][columns] = real
        return found

    def excess(self, coefficients: Matrix, penalty: Vector) -> Matrix:
        """The part of each column that fits nothing. The rest has the least Σ penaltyⱼ wⱼ².

        Where only unpenalised columns are redundant, the rest is the shortest.
        """
        null, held, units = self._null_vectors(self._noise), penalty > 0, np.sqrt(penalty)
        if held.all():
            return part_along(self._by_tier(null, units), coefficients, units)
        null, loose = _split(null, null[held] / self._noise[held, None])
        found, free = part_along(self._by_tier(null, units), coefficients, units), 1.0 * ~held
        loose = self._by_tier(loose * free[:, None], free)
        return found + part_along(loose, coefficients - found, free)

    def whitener(self) -> Matrix:
        """B such that X B has orthonormal columns. B Bᵀ is a generalised inverse of XᵀX."""
        rank = self.spectrum.rank
        scaled = self.spectrum.vectors[:, :rank] / np.sqrt(self.spectrum.values[:rank])
        return scaled * (self.live / self.lengths)[:, None]

    def null_space(self) -> Matrix:
        """Combinations of X's columns that vanish, exactly zero for the columns not involved."""
        d = len(self.live)
        null = self._by_tier(self._null_vectors(self._noise), np.ones(d))
        return np.hstack([null, np.eye(d)[:, ~self.live]])

    def involved(self) -> Mask:
        """The columns that some other columns, or the intercept, determine exactly."""
        return ~self.live | self._null_vectors(self._noise).any(axis=1)

    def _by_tier(self, null: Matrix, units: Vector) -> Matrix:
        """In X's units, where a trace of a small column would swamp a combination of large ones."""
        sizes = (self.lengths / np.where(units > 0, units, np.inf)) ** 2
        noise, found = self._least_noise, []
        for rest in [null] if within(sizes * null.any(axis=1), TIER) else _unlinked(null, noise):
            for columns in by_size(sizes * rest.any(axis=1))[:0:-1]:
                own, rest = _split(rest, rest[columns] / noise[columns, None])
                rest[columns] = 0.0
                found.append(own)
            found.append(rest)
        return np.hstack(found) / self.lengths[:, None]

    def _null_vectors(self, noise: Vector) -> Matrix:
        """Those of the live columns. Mixed with an empty one's, they would leave noise in it."""
        null = self.spectrum.vectors[:, self.spectrum.rank : np.count_nonzero(self.live)]
        return null * (np.linalg.norm(null, axis=1) > noise)[:, None]

    @cached_property
    def _noise(self) -> Vector:
        """The part that rounding alone could give each column in a redundancy."""
        rough = 100 * EPSILON * self.spectrum.condition_number**2
        return self._noise_up_to(min(max(rough, _LEAST_SHARE), _PLAIN_SHARE))

    @property
    def _least_noise(self) -> Vector:
        return self._noise_up_to(_LEAST_SHARE)

    def _noise_up_to(self, most: float) -> Vector:
        computed = np.minimum(most, 4 * self.residue * (self._reach + 1))
        return np.maximum(computed, 2 * self.blur * self._reach)

    @cached_property
    def _reach(self) -> Vector:
        """A column takes a share of a residue as far as a regression on them all would give it."""
        rank = self.spectrum.rank
        return np.sqrt(
            np.square(self.spectrum.vectors[:, :rank]) @ (1 / self.spectrum.values[:rank])
        )


def _split(null: Matrix, shares: Matrix) -> list[Matrix]:
    """The combinations in which some columns' `shares`, over their noise, exceed one; the rest."""
    _, sizes, turn = np.linalg.svd(shares, len(shares) < null.shape[1])
    return np.hsplit(null @ turn.T, [np.count_nonzero(sizes > 1)])


def _unlinked(null: Matrix, noise: Vector) -> list[Matrix]:
    """The same span, in sets of combinations that have no column in common."""
    linked = np.abs(null @ null.T) > np.maximum.outer(noise, noise)
    left, found = null.any(axis=1), []
    while left.any():
        own = new = np.arange(len(null)) == left.argmax()
        while new.any():
            new = linked[new].any(axis=0) & ~own
            own = own | new
        left &= ~own
        found.append(_split(null * own[:, None], 2 * null[own])[0])
    return found if sum(part.shape[1] for part in found) == null.shape[1] else [null]


def part_along(directions: Matrix, vectors: Matrix, units: Vector) -> Matrix:
    """The part of each vector that lies in the span of the directions, as seen in `units`."""
    found, seen = np.zeros_like(vectors), directions * units[:, None]
    if not (lengths := np.linalg.norm(seen, axis=0)).any():
        return found
    seen, directions = (part[:, lengths > 0] / lengths[lengths > 0] for part in (seen, directions))
    triangle = np.linalg.qr(seen, mode="r")
    # With the columns that rounding could account for left out, some directions may coincide.
    if not (distinct := np.abs(np.diag(triangle)) > EPSILON * len(triangle)).all():
        return part_along(directions[:, distinct], vectors, units)
    inverse = np.linalg.inv(triangle)
    for _ in range(2):
        # Only products with the directions keep their zeros, which shut out far larger entries.
        pulls = seen.T @ ((vectors - found) * units[:, None])
        found += directions @ (inverse @ (inverse.T @ pulls))
    return found


def by_size(sizes: Vector) -> list[Indices]:
    """The columns of each tier, from their sums of squares. One of zero is in none."""
    (held,) = sizes.nonzero()
    steps = (np.log(sizes.max() or 1.0) - np.log(sizes[held])) // np.log(TIER)
    return [held[steps == step] for step in np.unique(steps)]
