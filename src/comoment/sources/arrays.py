"""Arrays, sparse matrices and data frames, checked and named, without a copy where possible.

NaN and infinity are not looked for here: they show in the result of any pass for free, and
`ArrayRows.require_finite` then finds the place. Some wording is what scikit-learn's checks expect.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.runtime.cluster import is_dask
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import DENSE, beside, fetch, is_host_tensor, on_device
from comoment.shapes import Matrix, Sparse, Vector
from comoment.sources.frames import Names, Unwrapped, unwrap_frame
from comoment.sources.rows import ArrayRows


def as_rows(
    X: Any,
    y: Any = None,
    weights: Any = None,
    *,
    order: Sequence[str] | None = None,
    keep_csc: bool = False,
) -> ArrayRows:
    """Check X, y and the weights against each other. Column solvers may `keep_csc`."""
    by_columns = keep_csc and type(X).__name__ in ("csc_array", "csc_matrix")
    found = Unwrapped(_unwrap(X.T, "X").values.T) if by_columns else _unwrap(X, "X", order)
    matrix = _table(found.values)
    n_rows = matrix.shape[0]
    targets = np.empty((n_rows, 0)) if y is None else as_targets(y, n_rows, matrix)
    return ArrayRows(
        matrix, targets, as_weights(weights, n_rows), found.names, singles=found.singles()
    )


def as_matrix(
    X: Any, order: Sequence[str] | None = None, *, to_multiply: bool = False
) -> tuple[Matrix | Sparse, Names]:
    """A real 2-D array or CSR array, and its column names. `order` picks a frame's columns.

    A sparse X that is only `to_multiply` may stay CSC or COO, and keep repeated entries.
    """
    if type(X) is np.ndarray:
        return _table(X), None
    if to_multiply and _is_sparse(X) and X.format in ("csr", "csc", "coo"):
        return _table(getattr(sys.modules["scipy.sparse"], f"{X.format}_array")(X)), None
    found = _unwrap(X, "X", order)
    return _table(found.values), found.names


def _table(X: Any) -> Matrix | Sparse:
    if X.ndim == 0 and X.dtype == object:
        raise InputError(
            f"X is a {type(X.item()).__name__}, and must be an array or a data frame in memory. "
            "Build a frame from a dict, and collect a lazy one."
        )
    if X.ndim != 2:
        raise InputError(
            f"X must be 2-D, rows by columns, but has shape {X.shape}. Reshape your data: "
            "X.reshape(-1, 1) is one column, and X.reshape(1, -1) is one row."
        )
    if 0 in X.shape:
        unit = "sample" if X.shape[0] == 0 else "feature"
        raise InputError(f"X has 0 {unit}(s) (shape={X.shape}) while a minimum of 1 is required.")
    return _real(X, "X")


def as_targets(y: Any, n_rows: int, X: Any = None) -> Matrix:
    """float64, one column per target. It stays on a device only if X is on one."""
    values: Any = y if type(y) is np.ndarray else _unwrap(on_device(y), "y").values
    if not isinstance(values, DENSE):
        values = values.toarray()
    if values.ndim not in (1, 2) or len(values) != n_rows or values.size == 0:
        raise InputError(f"y has shape {values.shape}, but needs one row for each of X's {n_rows}.")
    columns = _real(values, "y").reshape(n_rows, -1).astype(np.float64, order="C", copy=False)
    return beside(columns, X) if isinstance(X, DeviceArray) else fetch(columns)


def as_weights(weights: Any, n_rows: int) -> Vector | None:
    if weights is None:
        return None
    values = as_non_negative(weights, n_rows, "sample_weight")
    if not values.any():
        raise InputError("sample_weight is zero for every row; at least one must be non-zero.")
    return values


def as_non_negative(values: Any, length: int | None, argument: str) -> Vector:
    """A finite float64 vector with nothing below zero. One number stands for all `length`."""
    values = fetch(on_device(values))
    vector = np.asarray(_real(_unwrap(values, argument).values, argument), dtype=np.float64)
    if vector.ndim == 0:
        vector = np.full(length or 1, vector)
    if vector.shape != (length or len(vector) or 1,):
        wanted = f"({length},)" if length else "one or more numbers"
        raise InputError(f"{argument} has shape {vector.shape}, but needs {wanted}.")
    if not (vector.min() >= 0 and vector.max() < np.inf):
        place = np.flatnonzero(~np.isfinite(vector) | (vector < 0))[0]
        name = f"{argument}[{place}]" if np.ndim(values) else argument
        raise InputError(f"{name} is {vector[place]}, but must be finite and not negative.")
    return vector


def float_type(X: Matrix | Sparse) -> type[np.floating[Any]]:
    """The type of results: float32 for float32 input, as in scikit-learn, and otherwise float64."""
    return np.float32 if X.dtype == np.float32 else np.float64


def _is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def _unwrap(data: Any, argument: str, order: Sequence[str] | None = None) -> Unwrapped:
    if type(data) is np.ndarray or isinstance(data, DeviceArray):
        return Unwrapped(data)
    if is_host_tensor(data):
        return Unwrapped(on_device(data))
    if argument == "X" and is_dask(data):
        raise InputError(
            "this would bring every row of a Dask collection to one machine. Apply it to each "
            "partition with map_blocks or map_partitions or, if the rows fit, pass X.compute()."
        )
    if _is_sparse(data):
        matrix = sys.modules["scipy.sparse"].csr_array(data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()  # Sorting and summing entries would change the caller's matrix.
            matrix.sum_duplicates()
        return Unwrapped(matrix)
    if hasattr(type(data), "columns") and (unwrapped := unwrap_frame(data, argument, order)):
        return unwrapped
    if isinstance(data, np.ma.MaskedArray):
        return Unwrapped(np.ma.filled(data.astype(np.float64), np.nan))
    try:
        return Unwrapped(np.asarray(data))
    except ValueError as error:
        raise InputError(f"{argument} is not a table of numbers: {error}") from error
    except (RuntimeError, TypeError) as error:
        if not hasattr(data, "device"):
            raise
        raise InputError(
            f"this does not run on a device, and {argument} is on {data.device}. Copy it to a "
            "NumPy array first."
        ) from error


def _real(values: Any, argument: str) -> Any:
    if values.dtype.kind in "fiub":
        return values
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {argument} must be real.")
    if values.dtype.kind in "mM":
        raise InputError(f"{argument} holds dates or durations. Convert them to numbers.")
    try:
        return values.astype(np.float64)
    except ValueError as error:
        raise InputError(f"{argument} holds something that is not a number: {error}") from error
