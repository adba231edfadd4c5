"""A table's rows with their target, their weight and the part of the split that they fall in."""

import operator
import zlib
from collections import Counter

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.runtime.progress import advance
from comoment.selection.splits import RandomSplit, TimeSplit
from comoment.shapes import Indices, Mask, Vector
from comoment.sources.tables import Block, Column, Schema, Table
from comoment.sources.tables.schema import TRUTH
from comoment.sources.tables.values.cells import GAPS
from comoment.sources.tables.values.levels import label_of
from comoment.workflow.batches import Batch, Batches, Columns
from comoment.workflow.columns import Features, choose_features, find_columns, require_features
from comoment.workflow.request import Request
from comoment.workflow.sample import Sampler

FEW_GROUPS = 2


class SupervisedBatches(Batches):
    n_targets = 1
    totals = (*Batches.totals, "tested_groups")

    def __init__(self, table: Table, request: Request) -> None:
        schema, self.log_target = table.schema, request.log_target
        self.target = _target(schema, request.target).name
        self._weights = _numeric(schema, request.weights, "--weights", "number")
        self._time = _numeric(schema, request.time, "--time", "number", "date")
        self._group = None if request.group is None else schema.find(request.group, "--group")
        self.tested_groups: Counter[int] = Counter()  # Enough to tell if they are few.
        self.forced = find_columns(schema, request.force, "--force")
        super().__init__(table, self._features(table, request))
        self.split: RandomSplit | TimeSplit = (
            RandomSplit(request.folds, request.test_size, request.seed)
            if self._time is None
            else TimeSplit.of(self._times(self._time), request.folds, request.test_size)
        )
        self.n_parts = self.split.n_parts

    def _features(self, table: Table, request: Request) -> Features:
        jobs = {"time": self._time, "group": self._group and self._group.name}
        jobs |= {"weights": self._weights, "target": self.target}
        reserved = {name: f"the {job}" for job, name in jobs.items() if name}
        if len(reserved) < sum(map(bool, jobs.values())):
            raise InputError("--target, --weights, --group and --time must name different columns.")
        asked = find_columns(table.schema, request.features, "--features")
        if self.target in (*asked, *self.forced):
            raise InputError(f"{self.target!r} is the target, so it cannot be a feature too.")
        features = choose_features(table.schema, asked, request.drop, reserved=reserved)
        if not set(self.forced) <= set(features.names):
            named = [*features.names, *self.forced]
            features = choose_features(table.schema, named, request.drop, reserved=reserved)
        if dropped := [name for name in self.forced if name not in features.names]:
            raise InputError(f"--force and --drop both name {dropped[0]!r}. Remove one.")
        require_features(features, table.label)
        return features

    def _times(self, name: str) -> Vector:
        """A sample of the times of the rows that have a target, which shows where to cut."""
        columns = [name, self.target]

        def sampled(table: Table) -> Sampler:
            sampler = Sampler(2, 0)
            for block in table.blocks(columns):
                advance("Reading the times", block.progress)
                gappy = np.isnan(block.numbers).any(axis=1)
                sampler.add(Batch.of(block).take(np.flatnonzero(~gappy)))
            return sampler

        return self.table.reduce(sampled, operator.add).rows().values[:, 0]

    @property
    def _hashes_groups(self) -> bool:
        """Values that seldom repeat may be too many to number."""
        return self._group is not None and self._group.role in ("identifier", "text")

    def columns(self) -> Columns:
        features, group = self.features, [self._group.name] if self._group else []
        numbers = [*features.numbers, self.target, *filter(None, [self._weights, self._time])]
        categories = [*features.categories, *group * (not self._hashes_groups)]
        texts = [*filter(None, [features.label]), *group * self._hashes_groups]
        return numbers, categories, texts

    def _batch(self, block: Block) -> Batch:
        p, whole = len(self.features.numbers), Batch.of(block)
        target = block.numbers[:, p]
        weights = None if self._weights is None else block.numbers[:, p + 1]
        unusable = {"no target": np.isnan(target)}
        if weights is not None:
            self._refuse(weights < 0, weights, block, self._weights, "a weight cannot be negative")
            unusable |= {"no weight": np.isnan(weights), "a weight of zero": weights == 0}
        if isinstance(self.split, TimeSplit):
            unusable["no time"] = np.isnan(block.numbers[:, -1])
            parts = self.split.parts(block.numbers[:, -1])
        elif self._group is None:
            parts = self.split.parts(whole.rows)
        else:
            groups = _hashed(block.texts[-1]) if self._hashes_groups else block.codes[:, -1]
            unusable["no group"] = groups < 0
            parts = self.split.parts(np.maximum(groups, 0).astype(np.int64))
        usable = self._usable(unusable)
        if "no group" in unusable and len(self.tested_groups) <= FEW_GROUPS:
            tested = np.unique(groups[usable & (parts == self.n_parts - 1)])
            self.tested_groups.update(tested[: FEW_GROUPS + 1].tolist())
        if self.log_target:
            problem = "--log-target needs every value above zero"
            self._refuse(usable & (target <= 0), target, block, self.target, problem)
            np.log(target, out=target, where=usable)
        codes = whole.codes[:, : len(self.features.categories)]
        labels = whole.labels if self.features.label else None
        batch = Batch(whole.rows, block.numbers[:, : p + 1], codes, parts, weights, labels)
        return batch if usable.all() else batch.take(usable)

    def _usable(self, unusable: dict[str, Mask]) -> Mask:
        """Each row that is left out is counted once, under its first reason."""
        usable = np.ones(len(unusable["no target"]), dtype=bool)
        for reason, rows in unusable.items():
            if count := int(np.count_nonzero(rows & usable)):
                self.rows_left_out[reason] += count
                usable &= ~rows
        return usable

    def _refuse(self, bad: Mask, values: Vector, block: Block, name: str | None, why: str) -> None:
        if bad.any():
            row = self.table.row_number(block.first_row + int(bad.argmax()))
            found = f"{values[bad.argmax()]:g}"
            raise InputError(
                f"column {name!r}, row {row:,}: found {found}, and {why}. Correct it, or pass "
                f"--skip-row {row}."
            )


def _target(schema: Schema, name: str) -> Column:
    column = schema.find(str(name), "--target")
    if column.role == "constant":
        raise InputError(
            f"--target: column {column.name!r} is constant: it {column.reason}, so there is "
            "nothing to predict."
        )
    _numeric(schema, column.name, "--target", "number")
    return column


def _numeric(schema: Schema, name: str | None, option: str, *readings: str) -> str | None:
    if name is None:
        return None
    column = schema.find(str(name), option)
    if column.reads_as not in readings and column.unit != TRUTH:
        held = "dates" if column.reads_as == "date" else "text"
        raise InputError(
            f"{option}: column {column.name!r} holds {held}, and {'s or '.join(readings)}s are "
            f'needed. If it does hold numbers, pass --role "{column.name}=number".'
        )
    return column.name


def _hashed(cells: pl.Series) -> Indices:
    """A number for each group that its name alone settles, and −1 for a gap."""
    cells = cells.fill_null("")
    distinct = cells.unique()
    labels = map(label_of, distinct.to_list())
    numbers = [-1 if label in GAPS else zlib.crc32(label.encode()) for label in labels]
    return cells.replace_strict(distinct, numbers, return_dtype=pl.Int64).to_numpy()
