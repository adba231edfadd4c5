"""Methods that answer each row by itself run where the rows are."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from sklearn import get_config

from comoment.errors import InputError
from comoment.runtime.cluster import is_dask
from comoment.runtime.devices import native, on_device
from comoment.sources.partitions import map_partitions

Method = TypeVar("Method", bound=Callable[..., Any])


def rowwise(method: Method) -> Method:
    """A Dask X gives a lazy Dask array, and an X on a device gives an array on that device."""

    @functools.wraps(method)
    def where_rows_are(self: Any, X: Any, *others: Any, **options: Any) -> Any:
        if type(X) is np.ndarray:
            return method(self, X, *others, **options)
        if not is_dask(X):
            return native(method(self, on_device(X), *others, **options), X)
        if method.__name__ == "transform":
            _require_plain_output(self)
        fitted = copy.copy(self)  # A later fit must not change a result that is still lazy.
        return map_partitions(X, lambda part: where_rows_are(fitted, part, *others, **options))

    return cast(Method, where_rows_are)


def _require_plain_output(estimator: Any) -> None:
    chosen = getattr(estimator, "_sklearn_output_config", {})
    if (output := chosen.get("transform", get_config()["transform_output"])) != "default":
        raise InputError(
            f"{output} output would bring every row of a Dask collection to one machine. "
            'Use set_output(transform="default").'
        )
