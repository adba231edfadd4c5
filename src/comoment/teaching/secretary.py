"""The secretary problem: reject the first n candidates, then hire the first to beat them all."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from comoment.errors import InputError
from comoment.shapes import Indices, Vector
from comoment.sources.arguments import count

_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class SecretaryCurves:
    """Entry n describes the rule that rejects the first n candidates. Rank 1 is the best."""

    probability: Vector
    expected_rank: Vector

    @property
    def best_cutoff(self) -> int:
        """The n most likely to hire the best candidate."""
        return int(self.probability.argmax())

    @property
    def best_probability(self) -> float:
        return float(self.probability.max())

    @property
    def best_rank_cutoff(self) -> int:
        """The n whose hire has the best rank on average."""
        return int(self.expected_rank.argmin())


def secretary(n_candidates: int = 20) -> SecretaryCurves:
    """Exactly: P(best) = (n/N) Σ 1/i over n ≤ i < N, and E(rank) = (N + 1)/2 · (1/(n+1) + n/N)."""
    total = count("n_candidates", n_candidates, 1)
    cutoffs = np.arange(total)
    harmonic_tails = np.cumsum(1 / cutoffs[:0:-1])[::-1]
    return SecretaryCurves(
        probability=np.concatenate([[1.0], cutoffs[1:] * harmonic_tails]) / total,
        expected_rank=(total + 1) / 2 * (1 / (cutoffs + 1) + cutoffs / total),
    )


def simulate_secretary(
    n_candidates: int = 20, n_trials: int = 10_000, seed: int = 0
) -> SecretaryCurves:
    """The same curves, from playing every cut-off on each of `n_trials` random orders."""
    total, n_trials = count("n_candidates", n_candidates, 1), count("n_trials", n_trials, 1)
    rng = np.random.default_rng(count("seed", seed, 0))
    wins, rank_sums = np.zeros(total), np.zeros(total)
    at_once = max(1, _CELLS_AT_ONCE // total)
    for done in range(0, n_trials, at_once):
        in_order = np.tile(np.arange(1, total + 1), (min(at_once, n_trials - done), 1))
        ranks = rng.permuted(in_order, axis=1)
        hired = np.take_along_axis(ranks, _hires(ranks), axis=1)
        wins += (hired == 1).sum(axis=0)
        rank_sums += hired.sum(axis=0)
    return SecretaryCurves(wins / n_trials, rank_sums / n_trials)


def hire(ranks: ArrayLike, cutoff: int) -> int:
    """The position, from 0, of the candidate hired. A lower rank is better."""
    order = np.asarray(ranks)
    if order.ndim != 1 or order.dtype.kind not in "iuf" or np.isnan(order).any():
        raise InputError("ranks must be a list of numbers, one for each candidate in turn.")
    if count("cutoff", cutoff, 0) >= len(order):
        raise InputError(f"cutoff={cutoff} rejects all {len(order)} candidates. Choose fewer.")
    return int(_hires(order[None])[0, cutoff])


def _hires(ranks: Indices) -> Indices:
    """For each order and cut-off, the next candidate who beats all before, or else the last."""
    last = ranks.shape[1] - 1
    leads = np.ones(ranks.shape, dtype=bool)
    leads[:, 1:] = ranks[:, 1:] < np.minimum.accumulate(ranks, axis=1)[:, :-1]
    positions = np.where(leads, np.arange(last + 1), last)
    return np.minimum.accumulate(positions[:, ::-1], axis=1)[:, ::-1]
