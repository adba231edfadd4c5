"""What the co-moments of indicator columns need, counted from integer codes.

With Z the indicators of every level, that is ZᵀX, the sums within each level, and ZᵀZ, how often
two levels share a row. Only the pairs that occur are stored.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from comoment.errors import InputError
from comoment.runtime.threads import map_threads
from comoment.shapes import Indices, Matrix, Vector

MOST_CATEGORIES = 1024
# Sums and pairs together, over all parts: about 0.5 GB.
MOST_COUNTS = 1 << 25
_CODE_BITS, _CATEGORY_BITS = 17, 10
_LEVEL_BITS = _CODE_BITS + _CATEGORY_BITS


class LevelTotals(NamedTuple):
    """Levels are numbered through all the categories, and category c starts at `starts[c]`."""

    starts: Indices
    weights: Vector
    # Levels first[i] < second[i] share rows of weight shared[i]. A pair may be listed again.
    first: Indices
    second: Indices
    shared: Vector


class LevelCounts:
    def __init__(self, n_categories: int, n_parts: int) -> None:
        self._n_parts = n_parts
        self._sums: list[Matrix] = [np.zeros((1, n_parts, 1)) for _ in range(n_categories)]
        self._pairs = [_SparseCounts() for _ in range(n_categories - 1)]

    @np.errstate(all="ignore")
    def add(self, codes: Indices, values: Matrix, weights: Vector | None, parts: Indices) -> None:
        """`values` may gain columns from one call to the next: they count as zeros until then."""
        sizes = np.maximum(codes.max(axis=0) + 1, [sums.shape[2] for sums in self._sums])
        stored = sum(pairs.size for pairs in self._pairs)
        if self._n_parts * int(sizes.sum()) * (values.shape[1] + 1) + 2 * stored > MOST_COUNTS:
            raise InputError(
                f"{sizes.sum():,} levels beside {values.shape[1]:,} numeric columns need more than "
                f"the limit of {MOST_COUNTS:,} counts. Leave out the category with most levels."
            )
        weighted = values if weights is None else values * weights[:, None]
        starts = np.append(0, np.cumsum(sizes))
        levels = codes + starts[:-1]

        @np.errstate(all="ignore")
        def count(category: int) -> None:
            size = sizes[category]
            cells = parts * size + codes[:, category]
            sums = [np.bincount(cells, one, self._n_parts * size) for one in (weights, *weighted.T)]
            total = np.array(sums, dtype=np.float64).reshape(-1, self._n_parts, size)
            before = self._sums[category]
            total[: len(before), :, : before.shape[2]] += before
            self._sums[category] = total
            if category < len(self._pairs):
                self._add_pairs(category, cells, levels[:, category + 1 :], starts, weights)

        map_threads(count, range(len(sizes)))

    def merged(self, other: "LevelCounts", *rebases: Callable[[Matrix], Matrix]) -> "LevelCounts":
        """Both tables' counts. Their codes agree, and `rebases` makes each one's sums agree."""
        both = LevelCounts(len(self._sums), self._n_parts)
        for category, each in enumerate(zip(self._sums, other._sums, strict=True)):
            sums = (rebase(own) for rebase, own in zip(rebases, each, strict=True))
            shorter, both._sums[category] = sorted(sums, key=lambda own: own.shape[2])
            both._sums[category][:, :, : shorter.shape[2]] += shorter
        for pairs, *each_pairs in zip(both._pairs, self._pairs, other._pairs, strict=True):
            for own in each_pairs:
                pairs.add(*own.merged())
        return both

    def weights(self, category: int, parts: Sequence[int], size: int) -> Vector:
        weights = self._sums[category][0, parts].sum(axis=0)
        return np.append(weights, np.zeros(size - len(weights)))

    def sums(self, part: int, starts: Indices) -> Matrix:
        """Of [1, values], with a row for each level."""
        sums = np.zeros((starts[-1], len(self._sums[0])))
        for start, own in zip(starts, self._sums, strict=False):
            sums[start : start + own.shape[2]] = own[:, part].T
        return sums

    def totals(self, parts: Sequence[int], sizes: Sequence[int]) -> LevelTotals:
        """The totals over some parts, for categories of these sizes."""
        starts = np.append(0, np.cumsum(sizes))
        weights = [self.weights(category, parts, size) for category, size in enumerate(sizes)]
        wanted = np.zeros(self._n_parts, dtype=bool)
        wanted[list(parts)] = True
        first, second, shared = [np.empty(0, np.intp)], [np.empty(0, np.intp)], [np.empty(0)]
        for start, pairs in zip(starts, self._pairs, strict=False):
            keys, counts = pairs.merged()
            chosen = wanted[keys >> (_CODE_BITS + _LEVEL_BITS)]
            own, other = np.divmod(keys[chosen], 1 << _LEVEL_BITS)
            first.append(start + own % (1 << _CODE_BITS))
            second.append(starts[other >> _CODE_BITS] + other % (1 << _CODE_BITS))
            shared.append(counts[chosen])
        listed = np.concatenate(first), np.concatenate(second), np.concatenate(shared)
        return LevelTotals(starts, np.concatenate(weights), *listed)

    def _add_pairs(
        self, category: int, cells: Indices, later: Indices, starts: Indices, weights: Vector | None
    ) -> None:
        size = starts[category + 1] - starts[category]
        keys = (later.T + cells * starts[-1]).ravel()
        keys, counts = _counted(keys, None if weights is None else np.tile(weights, later.shape[1]))
        # Numbers through all categories shift as levels turn up, so a stored key has fixed fields.
        cell, level = np.divmod(keys, starts[-1])
        other = np.searchsorted(starts, level, side="right") - 1
        own = (cell // size << _CODE_BITS) + cell % size
        stable = (own << _LEVEL_BITS) + (other << _CODE_BITS) + (level - starts[other])
        self._pairs[category].add(stable, counts)


class _SparseCounts:
    def __init__(self) -> None:
        self._runs: list[tuple[Indices, Vector]] = []

    @property
    def size(self) -> int:
        return sum(len(keys) for keys, _ in self._runs)

    def add(self, keys: Indices, counts: Vector) -> None:
        self._runs.append((keys, counts))
        if self.size >= 2 * len(self._runs[0][0]):
            self.merged()

    def merged(self) -> tuple[Indices, Vector]:
        if len(self._runs) > 1:
            self._runs = [_counted(*map(np.concatenate, zip(*self._runs, strict=True)))]
        return self._runs[0]


def _counted(keys: Indices, weights: Vector | None) -> tuple[Indices, Vector]:
    """The distinct keys and the total weight of each."""
    if keys.max() < 8 * len(keys):
        counts = np.bincount(keys, weights)
        distinct = np.flatnonzero(counts)
        return distinct, counts[distinct].astype(np.float64)
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, weights).astype(np.float64)
