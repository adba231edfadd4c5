"""Data frames and arrays in memory, whose columns already have types."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.sources.tables.source import Hint, Piece, Source, rows_at_a_time

# pandas stores a period as a count of these since 1970.
_PERIODS = {"Y-DEC": "y", "Q-DEC": "q", "M": "mo", "D": "d", "h": "h", "min": "m", "s": "s"}


def open_frame(label: str, data: Any) -> Source:
    if isinstance(data, np.ndarray):
        return _open_array(label, data)
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return _open_pandas(label, data)
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if getattr(data, "ndim", 2) == 1:
        raise InputError(
            f"a {type(data).__name__} could be a row or a column. Pass a data frame, such as "
            "frame.iloc[[0]] or frame[['x']]."
        )
    if not (isinstance(data, Mapping | pl.LazyFrame) or hasattr(data, "__arrow_c_stream__")):
        raise InputError(
            f"a {type(data).__name__} is not a table. Pass a path, a data frame or a 2-D array."
        )
    with reading(label):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else data
        frame = frame if isinstance(frame, pl.DataFrame) else pl.DataFrame(frame, strict=False)
        frame = frame.with_columns(without_extensions(frame.schema))
    return _sliced(label, frame.columns, frame.height, lambda rows: frame[rows])


def _open_array(label: str, array: Any) -> Source:
    if array.ndim == 1 and array.dtype.names:
        return open_frame(label, {name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufUO":
        raise InputError(
            f"{label} has shape {array.shape} and type {array.dtype}. "
            "A table has rows and columns of real numbers or text."
        )
    table = array[:, None] if array.ndim == 1 else array

    def take(rows: slice) -> pl.DataFrame:
        part = table[rows]
        if part.dtype.kind in "biuf":
            native = np.float64 if part.dtype.kind == "f" else part.dtype.newbyteorder("=")
            columns = np.array(part, dtype=native, order="F")
            if np.ma.is_masked(part):
                columns = np.where(part.mask, np.nan, columns)
            return pl.from_numpy(columns, orient="row")
        return pl.DataFrame([_spelled(i, cells) for i, cells in enumerate(part.T.tolist())])

    return _sliced(label, [""] * table.shape[1], len(table), take)


def _open_pandas(label: str, frame: Any) -> Source:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()

    def take(rows: slice) -> pl.DataFrame:
        columns = (column for _, column in frame.iloc[rows].items())
        return pl.DataFrame([_from_pandas(i, column) for i, column in enumerate(columns)])

    return _sliced(label, [str(name) for name in frame.columns], len(frame), take)


def _from_pandas(position: int, column: Any) -> pl.Series:
    """Polars' own conversion needs PyArrow, and refuses columns of mixed types."""
    name, kind = str(position), column.dtype.kind
    if kind == "f":
        return pl.Series(name, column.to_numpy(dtype=np.float64, na_value=np.nan))
    if kind in "biu":
        stored = getattr(column.dtype, "numpy_dtype", None)  # Of a type that can have gaps.
        if stored is None:
            return pl.Series(name, np.asarray(column))
        filled = pl.Series(name, column.to_numpy(dtype=stored, na_value=stored.type(0)))
        return filled.set(pl.Series(column.isna().to_numpy()), None)
    if getattr(column.dtype, "tz", None) is not None:
        return _from_pandas(position, column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if isinstance(column.dtype, np.dtype) and kind in "mM":
        return pl.Series(name, column.dt.as_unit("us").to_numpy())
    if column.dtype.name not in ("category", "str", "string"):
        return _spelled(position, column.astype(object).to_numpy(na_value=None).tolist())
    codes, labels = column.factorize()
    text = _spelled(position, [None, *labels.tolist()]).gather(codes + 1)
    return text.cast(pl.Categorical) if column.dtype.name == "category" else text


def _spelled(position: int, cells: list[Any]) -> pl.Series:
    return pl.Series(str(position), [c if c is None else str(c) for c in cells], pl.String)


def _sliced(
    label: str, names: list[str], n_rows: int, take: Callable[[slice], pl.DataFrame]
) -> Source:
    def pieces(_: Hint) -> Iterator[Piece]:
        step = rows_at_a_time(len(names))
        for start in range(0, n_rows, step):
            yield Piece(take(slice(start, start + step)), min((start + step) / n_rows, 1))

    return Source(label, [name.strip() for name in names], pieces)


@contextmanager
def reading(label: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Damage surfaces as any type.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{label} is damaged or cannot be read as a table: {cause}.") from None


def without_extensions(schema: pl.Schema) -> Iterator[pl.Expr]:
    """Periods as their first days, and other libraries' own types as what they are stored in."""
    for at, (name, dtype) in enumerate(schema.items()):
        if isinstance(dtype, pl.BaseExtension):
            cells = pl.nth(at).ext.storage()
            if dtype.ext_name() == "pandas.period" and (
                unit := _PERIODS.get(json.loads(dtype.ext_metadata() or "")["freq"])
            ):
                cells = pl.datetime(1970, 1, 1).dt.offset_by(cells.cast(pl.String) + unit)
            yield cells.alias(name)
