"""One pass over a table, after which any of its parts can be imputed, encoded and summarised."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from comoment.errors import InputError
from comoment.plan import LARGEST_SQUARE, Plan, choose_route
from comoment.runtime.progress import advance
from comoment.sources.rows import ArrayRows
from comoment.summary.categories import MOST_CATEGORIES
from comoment.summary.comoments import Summary
from comoment.workflow.batches import Batch, Batches
from comoment.workflow.cluster import added, over_partitions, totals_of
from comoment.workflow.columns import Features
from comoment.workflow.encoded import EncodedRows, encode
from comoment.workflow.encoding import Category, Encoding
from comoment.workflow.sample import Sample, Sampler
from comoment.workflow.tally import Tally

if TYPE_CHECKING:
    from comoment.sources.tables.partitioned import PartitionedTable

# A summary for each part and each round takes about 3 GB at this width.
WIDEST_SUMMARY = 4096
# The limit for a table that is held whole, as it is too wide to summarise: 512 MB.
MOST_HELD_CELLS = LARGEST_SQUARE**2
_WAITING_CELLS = 1 << 23


class Design:
    """A tall table is kept as summaries, and a wide one as rows. `encoded` gives either."""

    totals = "counts", "sampler", "tally", "_gaps"

    def __init__(self, batches: Batches, seed: int = 0, *, out_of: int | None = None) -> None:
        """For one partition, `out_of` is how many rows the whole table has."""
        self.batches, self.table, self.features = batches, batches.table, batches.features
        self.counts = np.zeros(batches.n_parts, dtype=np.int64)  # Rows in each part.
        self.sampler = Sampler(len(self.features.names), seed)
        self.tally: Tally | None = None
        self._gaps = np.zeros(len(self.features.names), dtype=np.int64)
        if out_of is not None:
            self._as_partition(out_of)
        self._held: Batch | None = None
        if self.table.partitioned:
            self._gather(seed)
        else:
            self._held = self._read()

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def gaps(self) -> dict[str, int]:
        return dict(zip(self.features.names, self._gaps.tolist(), strict=True))

    @property
    def plan(self) -> Plan:
        return choose_route(self.n_rows, len(self.features.names))

    def sample(self) -> tuple[Batch, Sample]:
        """Up to 2,000 rows: to compute with, and to show."""
        batch = self.sampler.few()
        return batch, Sample.of(batch, self.table, self.features)

    def learn(self, parts: Sequence[int] = (0,), shrunk: Sequence[str] = ()) -> Encoding:
        """The fills, ranges and levels of these parts alone."""
        if self.tally is not None:
            encoding = self.tally.learn(parts, shrunk, self.table.levels)
            if len(encoding.centre) > WIDEST_SUMMARY:
                raise InputError(
                    f"the categories make {len(encoding.centre):,} columns, and the limit is "
                    f"{WIDEST_SUMMARY:,}. Leave some out with --drop."
                )
            return encoding
        batch, numbers, levels = self._within(parts), self.features.numbers, self.table.levels
        categories = []
        for name, codes in zip(self.features.categories, batch.codes.T, strict=True):
            weights = np.bincount(codes, batch.weights, len(levels[name]) + 1)
            categories.append(Category(name, levels[name], weights / weights.sum()))
        encoding = Encoding.learned(numbers, batch.values, batch.weights, categories)
        self._require_room(len(encoding.centre))
        return encoding

    def encoded(self, encoding: Encoding, parts: Sequence[int] = (0,)) -> Summary | ArrayRows:
        if self.tally is not None:
            return self.tally.summary(encoding, parts)
        return encode(encoding, self._within(parts))

    def rows(self, encoding: Encoding, parts: Sequence[int] = (0,)) -> EncodedRows:
        """The same rows as `encoded` describes, for a solver that must see them again."""
        return EncodedRows(self.batches if self._held is None else [self._held], encoding, parts)

    def _read(self) -> Batch | None:
        """The pass. Rows are held until the table proves tall, and returned if it does not."""
        width, held, n_held = len(self.features.names), [], 0
        # Merging summaries costs the square of the width, so it waits for enough rows.
        enough = min(2 * self.batches.n_parts * width, _WAITING_CELLS // max(width, 1))
        for batch in self.batches:
            self._count(batch)
            if not self.batches.summarised:
                continue
            held.append(batch)
            n_held += batch.n_rows
            if self.tally is None and self._summarisable():
                self.tally = Tally(self.batches)
            if self.tally is None:
                self._require_room(width)
            elif n_held >= enough:
                self.tally.add(Batch.joined(held))
                held, n_held = [], 0
        if self.tally is None:
            return Batch.joined(held) if held else None
        if held:
            self.tally.add(Batch.joined(held))
        return None

    def _gather(self, seed: int) -> None:
        """The pass, made by the workers."""
        batches, table = self.batches, cast("PartitionedTable", self.table)
        if batches.summarised:
            require_summarisable(batches)

        def counted(out_of: int) -> dict[str, Any]:
            def count(own: Batches) -> dict[str, Any]:
                design = Design(own, seed, out_of=out_of)
                if not design.n_rows:
                    design.tally = None
                return {"design": totals_of(design), "batches": totals_of(own)}

            return over_partitions(batches, count, added)

        advance("Reading on the cluster", 0.0)
        found = counted(n_rows := table.count(batches.columns()[1]))
        if 0 < (n_used := int(found["design"]["counts"].sum())) < 0.6 * n_rows:
            found = counted(n_used)  # So many rows were left out that the sample fell short.
        vars(self).update(found["design"])
        vars(batches).update(found["batches"])

    def _as_partition(self, out_of: int) -> None:
        """However few its rows are, they are summarised, and only its share of a sample is kept."""
        self.tally = Tally(self.batches) if self.batches.summarised else None
        for total in (self.sampler, *totals_of(self.batches).values()):
            if isinstance(total, Sampler):
                total.expect(out_of)

    def _within(self, parts: Sequence[int]) -> Batch:
        assert self._held is not None
        return self._held.within(parts)

    def _count(self, batch: Batch) -> None:
        self.counts += np.bincount(batch.parts, minlength=len(self.counts))
        numbers = batch.values[:, : len(self.features.numbers)]
        gapped = np.flatnonzero(np.isnan(numbers.max(axis=0)))
        self._gaps[gapped] += np.isnan(numbers[:, gapped]).sum(axis=0)
        self._gaps[numbers.shape[1] :] += (batch.codes == 0).sum(axis=0)
        self.sampler.add(batch)

    def _summarisable(self) -> bool:
        return _is_narrow(self.features) and self.plan.route == "summary"

    def _require_room(self, n_columns: int) -> None:
        if self.n_rows * n_columns > MOST_HELD_CELLS:
            raise InputError(
                f"{self.table.label} is too wide to summarise, at {n_columns:,} columns, and has "
                f"over {MOST_HELD_CELLS:,} cells, the limit for a table held in memory. "
                "Choose columns with --features or --drop."
            )


def require_summarisable(batches: Batches) -> None:
    """A partitioned table can be neither held nor spooled, so it must have a summary."""
    if batches.table.partitioned and not _is_narrow(batches.features):
        raise InputError(
            f"on a cluster, the limits are {WIDEST_SUMMARY:,} columns and {MOST_CATEGORIES:,} "
            "categories. Choose columns with --features or --drop."
        )


def _is_narrow(features: Features) -> bool:
    return len(features.names) <= WIDEST_SUMMARY and len(features.categories) <= MOST_CATEGORIES
