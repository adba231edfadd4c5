"""Categories with too many levels for indicator columns, fitted as random effects.

With Z their indicators, the fit gains a term Z u and a penalty Σ λ u², with one λ for each
category. Solving for u leaves co-moments of the usual size, so every solver runs unchanged.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from comoment.linalg.conjugate_gradient import Limits, conjugate_gradient
from comoment.shapes import Indices, Mask, Matrix, Vector
from comoment.solvers.spectrum import balanced_spectrum
from comoment.summary.categories import LevelTotals
from comoment.summary.comoments import Summary
from comoment.workflow.encoding import Encoding
from comoment.workflow.tally import Tally

MOST_INDICATORS = 500
# A category with no more levels than this always has indicators.
_FEW_LEVELS = 50
_ROUNDS = 6


def crowded_categories(
    tally: Tally, parts: Sequence[int], levels: Mapping[str, list[str]]
) -> list[str]:
    """The largest categories, until the indicators of the others are few enough."""
    sizes = {c.name: np.count_nonzero(c.shares) for c in tally.learn(parts, (), levels).categories}
    crowded = []
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        if sum(sizes.values()) > MOST_INDICATORS and sizes[name] > _FEW_LEVELS:
            crowded.append(name)
            del sizes[name]
    return crowded


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """Rows run over the levels of the shrunk categories, one category after another."""

    summary: Summary  # Of [design, y], with the levels' effects taken out.
    effects: Matrix  # Of each level on each column of [design, y].
    penalties: Vector
    weights: Vector

    @classmethod
    def learned(
        cls, tally: Tally, encoding: Encoding, parts: Sequence[int], summary: Summary
    ) -> "Shrinkage":
        levels = _Levels.of(tally, encoding, parts)
        sizes = [len(c.shares) for c in encoding.categories if c.shrunk]
        penalties = _penalties(summary, levels, np.repeat(np.arange(len(sizes)), sizes))
        return _eliminate(summary, levels, levels.sums, penalties, 1e-12)

    def level_effects(self, coefficients: Vector) -> Vector:
        return self.effects[:, -1] - self.effects[:, :-1] @ coefficients

    def held_out(self, tally: Tally, encoding: Encoding, part: int, summary: Summary) -> Summary:
        """The summary of other rows, less the effects that were learned here."""
        levels = _Levels.of(tally, encoding, [part])
        mean = levels.weights @ self.effects / summary.weight
        change = self.effects.T @ (levels.gram_times(self.effects) / 2 - levels.sums)
        comoments = summary.comoments + change + change.T - summary.weight * np.outer(mean, mean)
        return replace(summary, offset=summary.offset - mean, comoments=comoments)


@dataclass(frozen=True, eq=False)
class _Levels:
    totals: LevelTotals
    chosen: Mask
    sums: Matrix  # Zᵀ([design, y] − means)

    @classmethod
    def of(cls, tally: Tally, encoding: Encoding, parts: Sequence[int]) -> "_Levels":
        totals = tally.totals(encoding, parts)
        chosen = np.repeat([c.shrunk for c in encoding.categories], np.diff(totals.starts))
        return cls(totals, chosen, tally.level_sums(encoding, parts, totals, chosen.nonzero()[0]))

    @cached_property
    def weights(self) -> Vector:
        return self.totals.weights[self.chosen]

    def gram_times(self, V: Matrix) -> Matrix:
        """ZᵀZ V."""
        product = self.weights[:, None] * V
        return product if self._crossings is None else product + self._crossings @ V

    @cached_property
    def _crossings(self) -> Any:
        totals, places = self.totals, np.cumsum(self.chosen) - 1
        both = self.chosen[totals.first] & self.chosen[totals.second]
        if not both.any():
            return None
        from scipy import sparse

        cells = places[totals.first[both]], places[totals.second[both]]
        upper = sparse.csr_array((totals.shared[both], cells), shape=(len(self.weights),) * 2)
        return upper + upper.T


def _penalties(summary: Summary, levels: _Levels, owners: Indices) -> Vector:
    """Each λ is the noise's variance over the effects', by Schall's iteration on a residual."""
    unit = summary.weight / summary.count
    penalties, combination, rank = np.full(len(owners), unit), np.ones(1), 0
    if summary.n_features:
        rough = balanced_spectrum(_eliminate(summary, levels, levels.sums, penalties, 1e-4).summary)
        combination, rank = np.append(-rough.whitener() @ rough.targets, 1.0), rough.spectrum.rank
    squares = combination @ summary.comoments @ combination
    residual = replace(summary.select([summary.n_features]), comoments=np.full((1, 1), squares))
    for _ in range(_ROUNDS):
        fitted = _eliminate(residual, levels, levels.sums @ combination, penalties, 1e-7)
        noise = fitted.summary.comoments.item() / max(summary.count - 1 - rank, 1)
        freedom = np.bincount(owners, levels.weights / (levels.weights + penalties))
        spread = np.bincount(owners, fitted.effects[:, 0] ** 2) / freedom
        with np.errstate(over="ignore"):
            penalties = np.clip(noise / np.maximum(spread, 1e-300), 1e-6 * unit, 1e9 * unit)[owners]
    return penalties


def _eliminate(
    summary: Summary, levels: _Levels, sums: Matrix, penalties: Vector, tolerance: float
) -> Shrinkage:
    """The Schur complement of ZᵀZ + Λ, for the intercept's column and the centred ones."""
    right = np.column_stack([levels.weights, sums])
    solved = conjugate_gradient(
        lambda V: levels.gram_times(V) + penalties[:, None] * V,
        right,
        (levels.weights + penalties)[:, None],
        Limits(tolerance, 1000),
    ).solution
    taken = right.T @ solved
    taken = (taken + taken.T) / 2
    shift = -taken[0, 1:] / (summary.weight - taken[0, 0])
    comoments = summary.comoments - taken[1:, 1:] + np.outer(taken[0, 1:], shift)
    reduced = replace(summary, offset=summary.offset + shift, comoments=comoments)
    effects = solved[:, 1:] - np.outer(solved[:, 0], shift)
    return Shrinkage(reduced, effects, penalties, levels.weights)
