"""Arrays, sparse matrices and data frames, checked and named, without a copy where possible.

NaN and infinity are not looked for here: they show in the result of any pass for free, and
`ArrayRows.require_finite` then finds the place. Some wording is what scikit-learn's checks expect.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.runtime.cluster import is_dask
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import DENSE, beside, fetch, on_device
from comoment.shapes import Mask, Matrix, Sparse, Vector
from comoment.sources.rows import ArrayRows

Names = tuple[str, ...] | None


def as_rows(
    X: Any,
    y: Any = None,
    weights: Any = None,
    *,
    order: Sequence[str] | None = None,
    keep_csc: bool = False,
) -> ArrayRows:
    """Check X, y and the weights against each other. Column solvers may `keep_csc`."""
    if keep_csc and type(X).__name__ in ("csc_array", "csc_matrix"):
        transposed, names = _unwrap(X.T, "X")
        matrix = _table(transposed.T)
    else:
        matrix, names = as_matrix(X, order)
    n_rows = matrix.shape[0]
    targets = np.empty((n_rows, 0)) if y is None else as_targets(y, n_rows, matrix)
    singles = _single_columns(X, names) if names and matrix.dtype == np.float64 else None
    return ArrayRows(matrix, targets, as_weights(weights, n_rows), names, singles=singles)


def as_matrix(X: Any, order: Sequence[str] | None = None) -> tuple[Matrix | Sparse, Names]:
    """A real 2-D array or CSR array, and its column names. `order` picks a frame's columns."""
    names = None
    if type(X) is not np.ndarray:
        X, names = _unwrap(X, "X", order)
    return _table(X), names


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
    values: Any = y if type(y) is np.ndarray else _unwrap(on_device(y), "y")[0]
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
    vector = np.asarray(_real(_unwrap(values, argument)[0], argument), dtype=np.float64)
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


def _single_columns(frame: Any, names: Sequence[str]) -> Mask | None:
    """Which of a frame's columns were float32 before others beside them widened the array."""
    if hasattr(frame, "dtypes"):
        labels, kinds = frame.columns, list(frame.dtypes)
    else:
        import narwhals

        schema = narwhals.from_native(frame).schema
        labels, kinds = schema.names(), schema.dtypes()
    single = {kind for kind in set(map(type, kinds)) if kind.__name__.startswith("Float32")}
    if not single:
        return None
    found = {label for label, kind in zip(labels, kinds, strict=True) if type(kind) in single}
    return np.array([name in found for name in names])


def _unwrap(data: Any, argument: str, order: Sequence[str] | None = None) -> tuple[Any, Names]:
    if isinstance(data, DeviceArray):
        return data, None
    if argument == "X" and is_dask(data):
        raise InputError(
            "this would bring every row of a Dask collection to one machine. Apply it to each "
            "partition with map_blocks or map_partitions or, if the rows fit, pass X.compute()."
        )
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(data):
        matrix = sparse.csr_array(data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()  # Sorting and summing entries would change the caller's matrix.
            matrix.sum_duplicates()
        return matrix, None
    if hasattr(data, "columns") and (unwrapped := _unwrap_frame(data, argument, order)):
        return unwrapped
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(np.float64), np.nan), None
    try:
        return np.asarray(data), None
    except ValueError as error:
        raise InputError(f"{argument} is not a table of numbers: {error}") from error
    except (RuntimeError, TypeError) as error:
        if not hasattr(data, "device"):
            raise
        raise InputError(
            f"this does not run on a device, and {argument} is on {data.device}. Copy it to a "
            "NumPy array first."
        ) from error


def _unwrap_frame(
    data: Any, argument: str, order: Sequence[str] | None
) -> tuple[Any, Names] | None:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        frame, labels = data, data.columns.tolist()
    else:
        import narwhals

        frame = narwhals.from_native(data, eager_only=True, pass_through=True)
        if frame is data:
            return None
        labels = frame.columns
    names = tuple(labels) if all(isinstance(label, str) for label in labels) else None
    if names is not None and len(set(names)) < len(names):
        raise InputError(
            f"{argument} has two columns named {Counter(names).most_common(1)[0][0]!r}."
        )
    if order is not None and names is not None and names != tuple(order):
        if absent := sorted(set(order) - set(labels)):
            raise InputError(f"{argument} lacks column {absent[0]!r}, which was there at fit.")
        frame, labels, names = frame[list(order)], list(order), tuple(order)
    values = frame.to_numpy()
    if values.dtype.kind not in "fiub" or _holds_times(data):
        values = np.column_stack([_column(frame[label], label, argument) for label in labels])
    return values, names


def _holds_times(data: Any) -> bool:
    """Polars turns dates into numbers when they stand beside numbers."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(data, polars.DataFrame):
        return False
    kinds: set[Any] = set(map(type, data.dtypes))
    return any(kind.is_temporal() for kind in kinds)


def _column(series: Any, label: Any, argument: str) -> Vector:
    import narwhals

    column = narwhals.from_native(series, series_only=True)
    if not column.dtype.is_temporal():
        try:
            return column.cast(narwhals.Float64).to_numpy()
        except Exception:  # Each frame library has its own class for a failed cast.
            pass
    raise InputError(
        f"{argument}, column {label!r}: {column.dtype} values are not numbers. "
        "Encode the column or leave it out; comoment.analyze does this for you."
    )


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
