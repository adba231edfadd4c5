"""Rows wherever they are: in this process, on a device, or in Dask's partitions."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from comoment.errors import InputError
from comoment.runtime.cluster import is_dask
from comoment.runtime.devices import native, on_device
from comoment.sources.arrays import as_rows
from comoment.sources.partitions import PartitionedRows, map_partitions
from comoment.sources.rows import ArrayRows

AnyRows: TypeAlias = ArrayRows | PartitionedRows
Method = TypeVar("Method", bound=Callable[..., Any])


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


def in_one_place(rows: Any, job: str) -> ArrayRows:
    if isinstance(rows, PartitionedRows):
        raise InputError(
            f"{job} needs all the rows on one machine, and X is a Dask collection. If they fit, "
            "pass X.compute()."
        )
    return rows


def rowwise(method: Method) -> Method:
    """For a method that answers each row of X by itself: lazily for Dask, or on X's device."""

    @functools.wraps(method)
    def where_rows_are(self: Any, X: Any, *others: Any, **options: Any) -> Any:
        if type(X) is np.ndarray:
            return method(self, X, *others, **options)
        if is_dask(X):
            fitted = copy.copy(self)  # A later fit must not change a result that is still lazy.
            return map_partitions(X, lambda part: where_rows_are(fitted, part, *others, **options))
        return native(method(self, on_device(X), *others, **options))

    return cast(Method, where_rows_are)
