"""A data frame's numbers and column names, whichever library holds it."""

import functools
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Mask, Vector

Names = tuple[str, ...] | None


class Unwrapped(NamedTuple):
    values: Any
    names: Names = None
    frame: Any = None

    def singles(self) -> Mask | None:
        """Which of a frame's columns were float32 before others beside them widened the array."""
        if self.frame is None or self.values.dtype != np.float64:
            return None
        if _is_frame_of("polars", self.frame):
            single = _selected(self.frame, "Float32")
            return np.isin(self.names or (), single) if single else None
        pandas = _is_frame_of("pandas", self.frame)
        kinds = list(map(type, self.frame.dtypes.values if pandas else self.frame.schema.dtypes()))
        narrow = {kind for kind in set(kinds) if kind.__name__.startswith("Float32")}
        return np.array([kind in narrow for kind in kinds]) if narrow else None


def unwrap_frame(data: Any, argument: str, order: Sequence[str] | None) -> Unwrapped | None:
    """None if this is no frame. `order` picks the columns."""
    frame = data
    # These two answer the same calls as narwhals, and skipping it halves a small job.
    if not (_is_frame_of("pandas", data) or _is_frame_of("polars", data)):
        import narwhals

        if (frame := narwhals.from_native(data, eager_only=True, pass_through=True)) is data:
            return None
    labels = frame.columns.tolist() if _is_frame_of("pandas", data) else frame.columns
    names = tuple(labels) if all(issubclass(kind, str) for kind in set(map(type, labels))) else None
    if names is not None and (order is None or names != tuple(order)):
        if len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise InputError(f"{argument} has two columns named {twice!r}.")
        if order is not None:
            if absent := sorted(set(order) - set(labels)):
                raise InputError(f"{argument} lacks column {absent[0]!r}, which was there at fit.")
            frame, labels, names = frame[list(order)], list(order), tuple(order)
    values = frame.to_numpy()
    if values.dtype.kind not in "fiub" or _holds_times(frame):
        values = np.column_stack([_column(frame[label], label, argument) for label in labels])
    return Unwrapped(values, names, frame)


def _is_frame_of(library: str, data: Any) -> bool:
    return library in sys.modules and isinstance(data, sys.modules[library].DataFrame)


def _holds_times(frame: Any) -> bool:
    """Polars turns dates into numbers when they stand beside numbers."""
    return _is_frame_of("polars", frame) and bool(_selected(frame, "temporal"))


def _selected(frame: Any, kind: str) -> list[str]:
    """A Polars frame's columns of one kind. Its `dtypes` would build an object for every column."""
    return frame.lazy().select(_selectors()[kind]).collect_schema().names()


@functools.cache
def _selectors() -> dict[str, Any]:
    from polars import Float32, selectors

    return {"Float32": selectors.by_dtype(Float32), "temporal": selectors.temporal()}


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
