"""Ridge's basis for dependent columns that differ vastly in size.

Summed together, a few vast columns would round the others away. So the columns of each size are
reduced apart, and the results meet in an SVD that keeps each column's own digits. This is the slow,
general method, for what `steep` and `resolved_in_units` decline.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.solvers.balanced import Balanced, by_size
from comoment.solvers.basis import Basis, ByMatrix, basis_of_root, span
from comoment.solvers.dual_basis import corrected, rounding_directions
from comoment.solvers.problem import Problem, Settings, pose


class _Tier(NamedTuple):
    """A `root` with the same row products as some columns, and the way back to those."""

    columns: Indices
    root: Matrix
    lift: Callable[[Matrix], Matrix]


def tiered_basis(
    problem: Problem, least_alpha: float, even_basis: Callable[[Problem], Basis]
) -> Basis:
    """For a problem on the dual route. `even_basis` serves each tier."""
    forced = np.flatnonzero((problem.squares > 0) & (problem.sizes == 0))
    tiers = [_Tier(forced, problem.table.columns(forced), np.asarray)]
    tiers += (_tier(problem, columns, even_basis) for columns in by_size(problem.sizes))
    ends = np.cumsum([tier.root.shape[1] for tier in tiers])

    inside, penalised = _real_directions(problem, tiers[0].root), np.arange(ends[-1]) >= ends[0]
    root, targets = inside.T @ np.hstack([tier.root for tier in tiers]), inside.T @ problem.targets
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


def tiered_summary_basis(balanced: Balanced, scale: Vector, forced: Mask, held: Mask) -> Basis:
    """For a summary with redundant columns."""
    mixes = balanced.real_mixes(scale, held) / scale[:, None]
    turn = np.hstack([np.eye(len(scale))[:, forced], mixes])
    penalised = np.arange(turn.shape[1]) >= np.count_nonzero(forced)
    root, ones = balanced.root() @ turn, np.ones(len(penalised))
    found = basis_of_root(root, balanced.targets, ones, ~penalised, penalised)
    return replace(found, lift=ByMatrix(turn @ found.whitener()))


def _tier(problem: Problem, columns: Indices, even_basis: Callable[[Problem], Basis]) -> _Tier:
    rows, weights = problem.arrays, problem.l2_weights[columns]
    singles = None if rows.singles is None else rows.singles[columns]
    rows = replace(rows, X=rows.X[:, columns], names=None, singles=singles)
    basis = even_basis(pose(rows, Settings(problem.settings.centred, factors=weights)))
    lengths, scale = np.sqrt(basis.values), np.sqrt(weights)[:, None]
    if basis.left is not None:
        return _Tier(columns, basis.left * lengths, lambda z: basis.lift(z * lengths[:, None]))
    turn = np.linalg.qr(basis.lift(np.diag(lengths)) * scale).Q / scale
    return _Tier(columns, problem.table.columns(columns) @ turn, turn.__matmul__)


def _real_directions(problem: Problem, forced: Matrix) -> Matrix:
    """Orthonormal combinations of the rows, without those that centring or rounding makes."""
    level = problem.table.root_weights[:, None][:, : int(problem.settings.centred)]
    empty = np.hstack([level, rounding_directions(problem, span(forced)[0])])
    return np.linalg.qr(empty, mode="complete").Q[:, empty.shape[1] :]
