"""Rows wherever they are: in this process, on a device, or in Dask's partitions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from comoment.errors import InputError
from comoment.runtime.cluster import is_dask
from comoment.runtime.devices import on_device
from comoment.sources.arrays import as_rows
from comoment.sources.partitions import PartitionedRows
from comoment.sources.rows import ArrayRows

AnyRows: TypeAlias = ArrayRows | PartitionedRows
Source = TypeVar("Source")

SMALL_SPARSE = 1 << 16


def read_rows(
    X: Any,
    y: Any = None,
    weights: Any = None,
    *,
    order: Sequence[str] | None = None,
    keep_csc: bool = False,
) -> AnyRows:
    """Like `as_rows`, for callers that can leave X where it is."""
    if type(X) is not np.ndarray:
        if is_dask(X):
            return PartitionedRows.of(X, y, weights, order)
        X = on_device(X)
    return as_rows(X, y, weights, order=order, keep_csc=keep_csc)


def densified(source: Source) -> Source:
    """A small sparse table made dense, as each of SciPy's steps would outlast all its cells."""
    found: Any = source
    if (
        isinstance(source, ArrayRows)
        and source.sparse
        and math.prod(source.X.shape) <= SMALL_SPARSE
    ):
        found = replace(source, X=source.X.toarray())
    return found


def in_one_place(rows: Any, job: str) -> ArrayRows:
    if isinstance(rows, PartitionedRows):
        raise InputError(
            f"{job} needs all the rows on one machine, and X is a Dask collection. If they fit, "
            "pass X.compute()."
        )
    return rows
