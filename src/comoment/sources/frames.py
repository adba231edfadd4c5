"""A data frame's numbers and column names, whichever library holds it."""

import functools
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Mask, Matrix, Vector

Names = tuple[str, ...] | None

_MANY_COLUMNS = _MANY_ROWS = 256


class Unwrapped(NamedTuple):
    values: Any
    names: Names = None
    frame: Any = None  # At least its float32 columns.

    def singles(self) -> Mask | None:
        """Which of a frame's columns were float32 before others beside them widened the array."""
        if self.frame is None or self.values.dtype != np.float64:
            return None
        if _is_frame_of("pandas", self.frame):
            kinds = list(map(type, self.frame.dtypes.values))
            single = {kind for kind in set(kinds) if kind.__name__.startswith("Float32")}
            return np.array([kind in single for kind in kinds]) if single else None
        found = {name for name, kind in self.frame.schema.items() if str(kind) == "Float32"}
        return np.array([name in found for name in self.names or ()]) if found else None


def unwrap_frame(data: Any, argument: str, order: Sequence[str] | None) -> Unwrapped | None:
    """None if this is no frame. `order` picks the columns."""
    frame, is_pandas, is_polars = data, _is_frame_of("pandas", data), _is_frame_of("polars", data)
    # These two answer the same calls as narwhals, and skipping it halves a small job.
    if not (is_pandas or is_polars):
        import narwhals

        if (frame := narwhals.from_native(data, eager_only=True, pass_through=True)) is data:
            return None
    labels = frame.columns.tolist() if is_pandas else frame.columns
    named = is_polars or all(issubclass(kind, str) for kind in set(map(type, labels)))
    names = tuple(labels) if named else None
    if names is not None and (order is None or labels != _listed(order)):
        if not is_polars and len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise InputError(f"{argument} has two columns named {twice!r}.")
        if order is not None:
            if absent := sorted(set(order) - set(labels)):
                raise InputError(f"{argument} lacks column {absent[0]!r}, which was there at fit.")
            frame, labels, names = frame[list(order)], list(order), tuple(order)
    if not (is_pandas or is_polars):  # Their dates would fail in `to_numpy`, with no column named.
        for label, kind in frame.schema.items():
            if kind.is_temporal():
                raise _not_numbers(argument, label, kind)
    values = _of_pandas(frame) if is_pandas else frame.to_numpy()
    described, hidden_times = frame, False
    # Asking for every column's type builds an object for each.
    if len(labels) >= _MANY_COLUMNS and _all_plain(values):
        return Unwrapped(values, names)
    if is_polars:
        described = frame if len(labels) < _MANY_COLUMNS else frame.select(_notable_types())
        polars, kinds = sys.modules["polars"], set(map(type, described.dtypes))
        # Polars turns dates into numbers when they stand beside numbers.
        hidden_times = any(issubclass(kind, polars.datatypes.TemporalType) for kind in kinds)
        described = described if polars.Float32 in kinds else None
    if is_pandas and values.dtype.kind in "Oc":
        for label, kind in zip(labels, frame.dtypes.values, strict=True):
            if kind.kind == "c":
                raise InputError(f"Complex data not supported: {argument}, column {label!r}.")
        with suppress(TypeError, ValueError, OverflowError):  # Its column is then named below.
            values = values.astype(np.float64)
    if values.dtype.kind not in "fiub" or hidden_times:
        values = np.column_stack([_column(frame[label], label, argument) for label in labels])
    return Unwrapped(values, names, described)


def _of_pandas(frame: Any) -> Matrix:
    """Left to itself, it makes an object of every cell if a column is boolean or can be null."""
    if len(frame) < _MANY_ROWS and (values := frame.to_numpy()).dtype != object:
        return values
    kinds = set(frame.dtypes.values)
    letters = {one.kind for one in kinds}
    nullable = any(hasattr(one, "numpy_dtype") for one in kinds)
    if letters <= set("fiub") and (letters > {"b"} or (nullable and frame.shape[1] > 1)):
        return frame.to_numpy(np.float64, na_value=np.nan)
    return frame.to_numpy()


@np.errstate(all="ignore")
def _all_plain(values: Matrix) -> bool:
    """Whether each column shows, in its first rows, a number that no float32 or date could be."""
    if values.dtype != np.float64:
        return False
    top = np.ascontiguousarray(values[:2])
    return bool(((top != top.astype(np.float32)) & (top > np.floor(top))).any(axis=0).all())


def _listed(names: Sequence[str]) -> list[str]:
    return names.tolist() if isinstance(names, np.ndarray) else list(names)


def _is_frame_of(library: str, data: Any) -> bool:
    return library in sys.modules and isinstance(data, sys.modules[library].DataFrame)


@functools.cache
def _notable_types() -> Any:
    from polars import Float32, selectors

    return selectors.temporal() | selectors.by_dtype(Float32)


def _column(series: Any, label: Any, argument: str) -> Vector:
    import narwhals

    column = narwhals.from_native(series, series_only=True)
    if not column.dtype.is_temporal():
        try:
            return column.cast(narwhals.Float64).to_numpy()
        except Exception:  # Each frame library has its own class for a failed cast.
            pass
    raise _not_numbers(argument, label, column.dtype)


def _not_numbers(argument: str, label: Any, kind: Any) -> InputError:
    return InputError(
        f"{argument}, column {label!r}: {kind} values are not numbers. "
        "Encode the column or leave it out; comoment.analyze does this for you."
    )
