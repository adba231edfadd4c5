"""`describe`: each column's role, gaps and spread, and how the numeric columns vary together."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from comoment.shapes import Matrix, Vector
from comoment.sources.rows import ArrayRows
from comoment.sources.tables import Block, Table
from comoment.sources.tables.names import listing
from comoment.sources.tables.values.cells import GAPS, is_among
from comoment.summary.comoments import Summary
from comoment.summary.moments import Moments, column_moments
from comoment.summary.scan import scan
from comoment.workflow.account import Account, ColumnUse
from comoment.workflow.batches import Batch, Batches, Columns
from comoment.workflow.columns import Features, Names, as_names, choose_features
from comoment.workflow.design import Design
from comoment.workflow.opening import opened
from comoment.workflow.reportable import Reportable
from comoment.workflow.sample import Sample, Sampler

# The matrices of a wider table would be too large to print or to read.
WIDEST_MATRIX = 1000
_STATISTICS = ("mean", "sd", "minimum", "maximum")


@dataclass(frozen=True, eq=False, repr=False)
class Description(Reportable):
    """Vectors and matrices run over `names`, the numeric columns. A date counts days from 1970."""

    account: Account
    names: tuple[str, ...]
    mean: Vector
    sd: Vector
    minimum: Vector
    maximum: Vector
    covariance: Matrix | None
    correlation: Matrix | None
    levels: dict[str, dict[str, int]]  # The rows of each level of each category, commonest first.
    sample: Sample

    def to_dict(self) -> dict[str, Any]:
        """What `comoment describe --json` prints."""
        result = self.account.to_dict()
        places = {name: at for at, name in enumerate(self.names)}
        for column in result["columns"]:
            if (at := places.get(column["name"])) is not None:
                column |= {key: getattr(self, key)[at].item() for key in _STATISTICS}
            elif column["name"] in self.levels:
                column["counts"] = self.levels[column["name"]]
        matrices = {"covariance": self.covariance, "correlation": self.correlation}
        listed = {key: None if value is None else value.tolist() for key, value in matrices.items()}
        return result | {"names": list(self.names), **listed}

    def __repr__(self) -> str:
        account = self.account
        return f"<Description of {account.rows_read:,} rows by {len(account.columns):,} columns>"


def describe(
    data: Any, *, features: Names = (), drop: Names = (), seed: int = 0, **reading: Any
) -> Description:
    """Describe a path, a data frame or "example:NAME". The keywords are the command's options."""
    table, features, drop = opened(data, reading), as_names(features), as_names(drop)
    chosen = choose_features(table.schema, features, drop)
    census = _Census(table, chosen, seed)
    design, names = Design(census, seed), chosen.numbers
    mean, sd, least, greatest = census.statistics()
    correlation = _correlation(design) if 0 < len(names) <= WIDEST_MATRIX else None
    covariance = None if correlation is None else np.nan_to_num(correlation) * np.outer(sd, sd)

    options = {key: value for key, value in {"features": features, "drop": drop}.items() if value}
    account = Account.of(design, options | reading, list(_notices(design, sd)))
    account = replace(account, columns=list(map(census.completed, account.columns)))
    sample = Sample.of(census.sampler.few(), table, chosen)
    return Description(
        account, names, mean, sd, least, greatest, covariance, correlation, census.levels(), sample
    )


class _Census(Batches):
    """Hands on the numbers alone, and counts every column's gaps and levels in passing."""

    totals = (*Batches.totals, "sampler", "_gaps", "_counts", "_moments")

    def __init__(self, table: Table, chosen: Features, seed: int) -> None:
        super().__init__(table, replace(chosen, categories=()))
        self.sampler = Sampler(len(chosen.names), seed)
        self._categories = chosen.categories
        unused = table.schema.with_role("identifier", "text", "constant")
        others = [name for name in unused if ":" in chosen.left_out.get(name, "")]
        self._texts = list(dict.fromkeys([*filter(None, [chosen.label]), *others]))
        self._gaps: Counter[str] = Counter()
        self._counts = {name: np.zeros(1, dtype=np.int64) for name in chosen.categories}
        self._moments: Moments | None = None

    def statistics(self) -> list[Vector]:
        """The mean, standard deviation and extremes of the values that are present."""
        if (own := self._moments) is None:
            return [np.empty(0)] * 4
        vectors = own.mean, np.sqrt(own.variance()), own.minimum, own.maximum
        return [np.where(own.count > 0, vector, np.nan) for vector in vectors]

    def levels(self) -> dict[str, dict[str, int]]:
        labels = self.table.levels
        counted = {n: zip(labels[n], c[1:].tolist(), strict=True) for n, c in self._counts.items()}
        return {name: dict(Counter(dict(pairs)).most_common()) for name, pairs in counted.items()}

    def completed(self, use: ColumnUse) -> ColumnUse:
        if (counts := self._counts.get(use.name)) is not None:
            return use._replace(gaps=int(counts[0]), levels=len(counts) - 1)
        return use._replace(gaps=self._gaps.get(use.name, use.gaps))

    def columns(self) -> Columns:
        return self.features.numbers, self._categories, self._texts

    def _batch(self, block: Block) -> Batch:
        batch, marks = Batch.of(block), [*GAPS, *self.table.schema.missing]
        batch = batch if self.features.label else batch._replace(labels=None)
        self.sampler.add(batch)
        for text in block.texts:
            self._gaps[text.name] += int(is_among(text, marks).sum())
        for (name, before), codes in zip(self._counts.items(), batch.codes.T, strict=True):
            self._counts[name] = np.bincount(codes, minlength=len(before))
            self._counts[name][: len(before)] += before
        if self.features.numbers:
            rows = ArrayRows.of(batch.values, names=self.features.numbers)
            moments = column_moments(rows, allow_nan=True)
            self._moments = moments if self._moments is None else self._moments + moments
        return batch._replace(codes=batch.codes[:, :0])

    @property
    def summarised(self) -> bool:
        return 0 < len(self.features.numbers) <= WIDEST_MATRIX


def _correlation(design: Design) -> Matrix:
    """With gaps at their column's mean, which unlike pairwise deletion is always a valid matrix."""
    encoded = design.encoded(design.learn())
    summary = encoded if isinstance(encoded, Summary) else scan(encoded)
    return summary.correlation()


def _notices(design: Design, sd: Vector) -> Iterator[str]:
    names = design.features.numbers
    if len(names) > WIDEST_MATRIX:
        yield (
            f"Covariance and correlation are given for up to {WIDEST_MATRIX:,} columns. "
            "Choose some with --features."
        )
        return
    if flat := [name for name, spread in zip(names, sd, strict=True) if not spread > 0]:
        yield f"Correlation is undefined for columns that do not vary: {listing(flat)}."
    if len(names) > 1 and any(design.gaps.values()):
        yield "Correlations count each gap as its column's mean, which draws them towards zero."
