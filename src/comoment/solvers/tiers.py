"""Ridge's basis for dependent columns that differ vastly in size.

Summed together, a few vast columns would round the others away. So the columns of each size are
reduced apart, and the results meet in an SVD that keeps each column's own digits. This is the slow,
general method, for what `steep` and `resolved_in_units` decline.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from comoment.shapes import COARSEST, EPSILON, Indices, Mask, Matrix, Vector
from comoment.solvers.balanced import Balanced, by_size
from comoment.solvers.basis import Basis, ByMatrix, basis_of_root, span
from comoment.solvers.dual_basis import corrected, rounding_directions
from comoment.solvers.problem import Problem, Settings, pose

_COMPUTED = 16 * EPSILON  # The rounding of a root, as a share of its length.


class _Tier(NamedTuple):
    """A `root` with the same row products as some columns, and the way back to those."""

    columns: Indices
    root: Matrix
    lift: Callable[[Matrix], Matrix]
    noise: Vector  # How long rounding could make each column of the root.


def tiered_basis(
    problem: Problem, least_alpha: float, even_basis: Callable[[Problem], Basis]
) -> Basis:
    """For a problem on the dual route. `even_basis` serves each tier."""
    forced = np.flatnonzero((problem.squares > 0) & (problem.sizes == 0))
    noise = (problem.rounding_to(EPSILON) + _COMPUTED * np.sqrt(problem.squares))[forced]
    tiers = [_Tier(forced, problem.table.columns(forced), np.asarray, noise)]
    tiers += (_tier(problem, columns, even_basis) for columns in by_size(problem.sizes))
    ends = np.cumsum([tier.root.shape[1] for tier in tiers])

    real = _real_directions(problem, tiers[0].root)
    inside, root = _as_steps([(tier.root, tier.noise) for tier in tiers], real)
    penalised, targets = np.arange(ends[-1]) >= ends[0], inside.T @ problem.targets
    found = basis_of_root(root, targets, np.ones(ends[-1]), ~penalised, penalised)

    def roughly(coordinates: Matrix) -> Matrix:
        coefficients = np.zeros((problem.n_features, coordinates.shape[1]))
        for tier, part in zip(tiers, np.split(found.lift(coordinates), ends[:-1]), strict=True):
            coefficients[tier.columns] = tier.lift(part)
        return coefficients

    assert found.left is not None
    method = "SVD of the columns, reduced by size"
    basis = replace(found, lift=roughly, method=method, left=inside @ found.left)
    return corrected(problem, basis, 2, found.values > least_alpha)


def tiered_summary_basis(
    balanced: Balanced, rounding: Vector, scale: Vector, forced: Mask, held: Mask
) -> Basis:
    """For a summary with redundant columns, whose values have this `rounding`."""
    turns = [np.eye(len(scale))[:, forced]]
    turns += (mixes / scale[:, None] for mixes in balanced.real_mixes(scale, held))
    whole, errors = balanced.root(), (balanced.root_errors + rounding)[:, None]
    tiers = [(whole @ turn, np.linalg.norm(errors * turn, axis=0)) for turn in turns]
    (inside, root), turn = _as_steps(tiers, np.eye(len(whole))), np.hstack(turns)
    penalised, targets = np.arange(turn.shape[1]) >= turns[0].shape[1], inside.T @ balanced.targets
    found = basis_of_root(root, targets, np.ones(len(penalised)), ~penalised, penalised)
    return replace(found, lift=ByMatrix(turn @ found.whitener()))


def _tier(problem: Problem, columns: Indices, even_basis: Callable[[Problem], Basis]) -> _Tier:
    rows, weights = problem.arrays.with_columns(columns), problem.l2_weights[columns]
    basis = even_basis(pose(rows, Settings(problem.settings.centred, factors=weights)))
    lengths, scale = np.sqrt(basis.values), np.sqrt(weights)[:, None]
    rounding = problem.rounding_to(EPSILON)[columns, None]
    computed = _COMPUTED * lengths.max(initial=0.0)
    if basis.left is not None:
        root = basis.left * lengths
        noise = np.full(len(lengths), (rounding / scale).max() + computed)
        return _Tier(columns, root, lambda z: basis.lift(z * lengths[:, None]), noise)
    turn = np.linalg.qr(basis.lift(np.diag(lengths)) * scale).Q / scale
    noise = np.linalg.norm(rounding * turn, axis=0) + computed
    return _Tier(columns, problem.table.columns(columns) @ turn, turn.__matmul__, noise)


def _as_steps(tiers: Sequence[tuple[Matrix, Vector]], directions: Matrix) -> tuple[Matrix, Matrix]:
    """The directions as each tier in turn adds them, and the roots' coordinates in those.

    What a tier has beyond the larger ones is exactly zero where it could be their rounding, as a
    duration's is beside its start and end. It would otherwise pass for the smaller columns.
    Only float64's rounding counts: float32's is large enough to be fitted, and to hide real parts.
    """
    directions, tilts, steps = directions.copy(), np.empty(0), []
    for root, own_noise in tiers:
        step, known = directions.T @ root, len(tilts)
        noise = np.hypot(own_noise, np.linalg.norm(tilts[:, None] * step[:known], axis=0))
        noise = np.minimum(noise, COARSEST * np.linalg.norm(root, axis=0))
        turn, sizes, _ = np.linalg.svd(step[known:] / noise)
        directions[:, known:], step[known:] = directions[:, known:] @ turn, turn.T @ step[known:]
        # The noise could turn each new direction by this angle.
        tilts = np.append(tilts, 1 / sizes[sizes > 2])
        step[len(tilts) :] = 0.0
        steps.append(step)
    return directions[:, : len(tilts)], np.hstack(steps)[: len(tilts)]


def _real_directions(problem: Problem, forced: Matrix) -> Matrix:
    """Orthonormal combinations of the rows, without those that centring or rounding makes."""
    level = problem.table.root_weights[:, None][:, : int(problem.settings.centred)]
    empty = np.hstack([level, rounding_directions(problem, span(forced)[0])])
    return np.linalg.qr(empty, mode="complete").Q[:, empty.shape[1] :]
