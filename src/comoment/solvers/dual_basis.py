"""Ridge's basis for a wide table, from the inner products of its rows."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from comoment.linalg.operators import Standardized
from comoment.shapes import EPSILON, Mask, Matrix, Vector
from comoment.solvers.basis import Basis, span
from comoment.solvers.dual import row_spectrum
from comoment.solvers.problem import Problem
from comoment.solvers.spectrum import TRUSTED

# Above this share of the largest value, a correction adds a millionth of the error it removes.
_STRONG = 1e-10


def dual_basis(problem: Problem, scale: Vector, free: Mask, least_alpha: float) -> Basis:
    plain, live = problem.table, problem.squares > 0
    spanned, free_lift = span(plain.columns(np.flatnonzero(free)) * live[free])
    penalised, left_out = problem.penalised, spanned
    decompose = functools.partial(
        row_spectrum,
        penalised,
        shift=least_alpha,
        centred=problem.settings.centred,
        products=problem.row_products,
    )
    spectrum = decompose(without=left_out, noise=problem.noise)
    if spectrum.rank and spectrum.values[spectrum.rank - 1] <= problem.noise:
        noise = rounding_directions(problem, spanned)
        if noise.size or not spectrum.resolved:
            left_out = np.hstack([spanned, noise])
            spectrum = decompose(without=left_out)
    n_free, found = spanned.shape[1], spectrum.values[: spectrum.rank]
    values = np.concatenate([np.full(n_free, np.inf), found])
    vectors = spectrum.vectors[:, : spectrum.rank]
    # A trace of a free direction in a weak one would be magnified by each correction.
    left = np.hstack([spanned, vectors - spanned @ (spanned.T @ vectors) if n_free else vectors])
    # A penalty spares the smallest directions from being resolved, and they cannot be corrected.
    resolved = values > (least_alpha if spectrum.resolved else TRUSTED * found.max(initial=0.0))
    corrections = 3 if spectrum.resolved and spectrum.condition_number > 1e3 else int(free.any())

    rescaled = (live != scale).any()

    def roughly(coordinates: Matrix) -> Matrix:
        mixture = left @ (coordinates / values[:, None])
        coefficients = penalised.transposed_times(mixture - left_out @ (left_out.T @ mixture))
        if rescaled:
            coefficients *= (live / scale)[:, None]
        coefficients[free] = free_lift @ coordinates[:n_free]
        return coefficients

    basis = Basis(values, left.T @ problem.targets, roughly, spectrum.method, left)
    return corrected(problem, basis, corrections, resolved)


def rounding_directions(problem: Problem, without: Matrix) -> Matrix:
    """Combinations of the rows that differ from zero only by the rounding of the stored values."""
    table, rounding = problem.penalised, problem.rounding
    limit = 1 + table.shape[1] / table.shape[0]  # The most that columns of unit rounding add up to.
    balanced = table.divided_by(np.where(rounding > 0, rounding, np.inf) * table.scale)
    spectrum = row_spectrum(balanced, centred=problem.settings.centred, without=without)
    held = table.shape[0] - without.shape[1] - problem.settings.centred
    return spectrum.vectors[:, np.count_nonzero(spectrum.values > 4 * limit) : held]


@dataclass(frozen=True, slots=True)
class _Corrected:
    """Correcting by what X w misses fits the free columns, and mends what large units cancel."""

    table: Standardized
    basis: Basis
    count: int
    resolved: Mask

    def __call__(self, coordinates: Matrix) -> Matrix:
        basis = self.basis
        assert basis.left is not None
        if coordinates.shape[1] > 2 * len(coordinates):
            return (coordinates.T @ self(np.eye(len(coordinates))).T).T
        coefficients = basis.lift(coordinates)
        contraction = basis.rounding_error()
        settled = EPSILON * np.abs(coordinates).max(axis=0, initial=0.0)
        rounds = [self.resolved] * self.count
        if contraction == 1:
            # A correction along the weakest directions rounds into the strong ones: end on those.
            largest = basis.values[np.isfinite(basis.values)][0]
            rounds.append(self.resolved & (basis.values > _STRONG * largest))
        for along in rounds:
            missed = coordinates - basis.left.T @ self.table.times(coefficients)
            missed *= along[:, None]
            coefficients += basis.lift(missed)
            if (contraction * np.abs(missed).max(axis=0, initial=0.0) <= settled).all():
                break
        return coefficients


def corrected(problem: Problem, basis: Basis, count: int, resolved: Mask) -> Basis:
    """The basis, whose lift makes up to `count` corrections along the `resolved` directions."""
    if not count:
        return basis
    return replace(basis, lift=_Corrected(problem.table, basis, count, resolved))


def uncorrected(basis: Basis) -> Basis:
    """For lifting a strong direction alone, whose rounding would be corrected along weak ones."""
    return basis.lift.basis if isinstance(basis.lift, _Corrected) else basis


def for_penalty(basis: Basis, alpha: float) -> Basis:
    """Correcting directions that this penalty crushes would cost it digits."""
    if not isinstance(lift := basis.lift, _Corrected):
        return basis
    return replace(basis, lift=replace(lift, resolved=lift.resolved & (basis.values > alpha)))
