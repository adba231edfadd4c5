"""The pass: rows in, summary out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.kernels.worth import worth_compiling
from comoment.plan import LARGEST_SQUARE
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.threads import map_threads
from comoment.sources.inputs import AnyRows
from comoment.sources.partitions import PartitionedRows, reduce_together
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary
from comoment.summary.moments import check_spread
from comoment.summary.part import shared_by_columns, summarize_part


def scan(rows: Rows) -> Summary:
    """Summarise the rows, raising at a NaN or an infinity."""
    if isinstance(rows, PartitionedRows):
        return scan_folds(rows, [rows])[0]
    compiled = False
    if isinstance(rows, ArrayRows):
        _require_narrow(rows)
        if (compiled := _worth_compiling(rows)) and shared_by_columns(rows):
            return _checked(summarize_part(rows, compiled), rows)
    return _checked(rows.reduce(lambda part: summarize_part(part, compiled), _merge), rows)


def scan_folds(rows: AnyRows, folds: Sequence[Any]) -> list[Summary]:
    """Summarise several subsets of `rows`, sharing the cores among them all."""
    _require_narrow(rows)
    if isinstance(rows, PartitionedRows):
        found = reduce_together(folds, _summarize_on_worker, _merge)
        if not any(summary.count for summary in found):
            raise InputError("sample_weight is zero for every row; at least one must be non-zero.")
        return [_checked(replace(summary, names=rows.names), rows) for summary in found]
    if not _worth_compiling(rows):
        return [_checked(summarize_part(fold, False), rows) for fold in folds]
    shares = [(index, part) for index, fold in enumerate(folds) for part in fold.parts()]
    run = map_threads if len(rows.parts()) > 1 or shared_by_columns(rows) else map
    results = run(lambda at: summarize_part(folds[at[0]].take(at[1]), True), shares)
    summaries: dict[int, Summary] = {}
    for (index, _), result in zip(shares, results, strict=True):
        summaries[index] = _merge(summaries[index], result) if index in summaries else result
    return [_checked(summary, rows) for summary in summaries.values()]


def _summarize_on_worker(rows: ArrayRows) -> Summary:
    return summarize_part(rows, _worth_compiling(rows))


def _worth_compiling(rows: ArrayRows) -> bool:
    if isinstance(rows.X, DeviceArray):
        return False
    return worth_compiling(max(rows.X.size + rows.y.size, len(rows) * rows.n_columns**2 / 64))


@np.errstate(all="ignore")
def _merge(first: Summary, second: Summary) -> Summary:
    return first + second


def _require_narrow(rows: AnyRows) -> None:
    if rows.n_columns > 2 * LARGEST_SQUARE:
        raise InputError(
            f"the co-moments of {rows.n_columns:,} columns would take "
            f"{8 * rows.n_columns**2 / 1e9:.0f} GB, and the limit is {2 * LARGEST_SQUARE:,} "
            "columns. Choose fewer, or fit an estimator to the rows themselves."
        )


def _checked(summary: Summary, rows: Rows) -> Summary:
    if summary.count:
        check_spread(summary.comoments.diagonal(), summary.minimum, summary.maximum, rows)
    return summary
