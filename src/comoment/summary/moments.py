"""Each column's own mean and variance: the summary's diagonal, at any width and with gaps."""

import functools
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.kernels.sparse import stored_totals
from comoment.kernels.worth import worth_compiling
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import fetch
from comoment.runtime.threads import even_runs, map_threads
from comoment.shapes import Mask, Matrix, Sparse, Vector
from comoment.sources.inputs import AnyRows
from comoment.sources.partitions import PartitionedRows
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary, only_rounding, safe_scale, variance_divisor
from comoment.summary.kernel_input import kernel_streams, recentred, sampled_origin
from comoment.summary.on_device import totals_on_device

_SMALLEST_SQUARES, _LARGEST_SQUARES = 1e-290, 1e300
_PIECE_CELLS = 1 << 17
FAR = 4  # A mean beyond so many standard deviations is taken off before it is multiplied.


@dataclass(frozen=True, slots=True, eq=False)
class Moments:
    """Like `Summary`, over the columns of X alone. A NaN is left out of its column's count."""

    count: Vector
    weight: Vector
    origin: Vector
    offset: Vector
    squares: Vector
    minimum: Vector
    maximum: Vector

    def __post_init__(self) -> None:
        on_host = isinstance(self.minimum, np.ndarray)
        if on_host and (flat := only_rounding(self.minimum, self.maximum)) is not None:
            object.__setattr__(self, "squares", self.squares * ~flat)
            object.__setattr__(self, "maximum", np.where(flat, self.minimum, self.maximum))

    @classmethod
    def of(cls, summary: Summary) -> "Moments":
        d = summary.n_features
        vectors = summary.origin, summary.offset, summary.comoments.diagonal()
        own = (vector[:d] for vector in (*vectors, summary.minimum, summary.maximum))
        return cls(np.full(d, float(summary.count)), np.full(d, summary.weight), *own)

    @property
    def mean(self) -> Vector:
        return self.origin + self.offset

    @property
    def constant(self) -> Mask:
        return self.minimum >= self.maximum

    @np.errstate(all="ignore")
    def variance(self, ddof: int = 1) -> Vector:
        """NaN where a column has too few values."""
        return self.squares / np.maximum(variance_divisor(self.weight, self.count, ddof), 0)

    def scale(self, ddof: int = 1) -> Vector:
        return safe_scale(self.variance(ddof))

    def far_origin(self) -> Vector:
        mean = np.clip(self.mean, self.minimum, self.maximum)
        return far_part(mean, self.squares / np.maximum(self.weight, _SMALLEST_SQUARES))

    @np.errstate(all="ignore")
    def __add__(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        mine = self.weight >= other.weight
        share = np.where(mine, other.weight, self.weight) / np.where(weight > 0, weight, 1.0)
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        return Moments(
            self.count + other.count,
            weight,
            np.where(mine, self.origin, other.origin),
            np.where(mine, self.offset + gap * share, other.offset - gap * share),
            self.squares + other.squares + gap * (share * (1 - share) * weight) * gap,
            np.fmin(self.minimum, other.minimum),
            np.fmax(self.maximum, other.maximum),
        )


def column_moments(rows: Rows, *, allow_nan: bool = False, checked: bool = True) -> Moments:
    """One pass over X. A column with no values has count zero and mean zero."""
    moments = None
    if isinstance(rows, ArrayRows) and rows.sparse:
        moments = _compiled_sparse_moments(rows)
        rows = rows if moments else rows.by_rows()
    elif isinstance(rows, ArrayRows):
        moments = _streamed_moments(rows)
    if moments is None:
        on_workers = isinstance(rows, PartitionedRows)
        moments = rows.reduce(lambda part: _part_moments(part, allow_nan, on_workers), operator.add)
    if checked:
        check_spread(moments.squares, moments.minimum, moments.maximum, rows, allow_nan=allow_nan)
    return moments


def check_spread(
    squares: Vector,
    least: Vector,
    greatest: Vector,
    rows: Rows,
    *,
    allow_nan: bool = False,
    first: int = 0,
) -> None:
    """Explain sums of squares that are not finite, or that lost a column to underflow.

    They are those of the columns of [X, y] from `first` on.
    """
    smallest, largest = squares[squares.argmin()], squares[squares.argmax()]  # Quicker than min.
    if smallest > _SMALLEST_SQUARES and largest < _LARGEST_SQUARES:
        return
    bad = ~(squares < _LARGEST_SQUARES) | ((squares <= _SMALLEST_SQUARES) & (least < greatest))
    if not bad.any():
        return
    column = first + int(bad.argmax())
    place = f"column {column}"
    if isinstance(rows, AnyRows):
        rows.require_finite(allow_nan=allow_nan)
        place = rows.name(column)
    raise InputError(
        f"{place}: the values must be finite, with a spread between 1e-140 and 1e140 so that "
        "their squares are too. Change the column's units."
    )


def far_part(mean: Vector, variance: Vector) -> Vector:
    """The mean where centring by algebra would cancel digits, and zero elsewhere."""
    return np.where(np.abs(mean) > FAR * np.sqrt(np.abs(variance)), mean, 0.0)


def shift_sparse(X: Sparse, origin: Vector) -> Sparse:
    """X − origin, for an origin that is zero except in columns that are nearly full anyway."""
    from scipy import sparse

    if not origin.any():
        return X
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None, :])


@np.errstate(all="ignore")
def _part_moments(rows: ArrayRows, allow_nan: bool, on_worker: bool) -> Moments:
    if on_worker and (moments := _streamed_moments(rows)):
        return moments
    cells = len(rows) * rows.n_columns if rows.sparse else _PIECE_CELLS
    method = _sparse_moments if rows.sparse else _dense_moments
    found = (method(piece, allow_nan) for piece in rows.pieces(cells, least_rows=32))
    first = next(found, None)
    if first is None:
        zeros, unbounded = np.zeros(rows.n_features), np.full(rows.n_features, np.inf)
        return Moments(zeros, zeros, zeros, zeros, zeros, unbounded, -unbounded)
    return functools.reduce(operator.add, found, first)


@np.errstate(all="ignore")
def _streamed_moments(rows: ArrayRows) -> Moments | None:
    """None for rows that neither the kernels nor a device read where they are, or a NaN."""
    X, on_device = rows.X, isinstance(rows.X, DeviceArray)
    if rows.chosen is not None or not (on_device or kernel_streams(X)):
        return None
    if not 0 < rows.count == len(X):
        return None
    count = np.full(X.shape[1], float(len(X)))
    weight = count if rows.weights is None else np.full(len(count), rows.weights.sum())
    totals = totals_on_device if on_device else _kernel_totals

    def about(origin: Vector) -> Moments:
        sums, squares, least, greatest = totals(rows, origin)
        offset = sums / weight[0]
        return Moments(count, weight, origin, offset, squares - sums * offset, least, greatest)

    moments = about(fetch(sampled_origin(X)))
    if np.isnan(moments.squares).any():
        return None
    return recentred(moments, about, lambda found: found.squares)


def _kernel_totals(rows: ArrayRows, origin: Vector) -> Matrix:
    from comoment.kernels.columns import FEW_ROWS, column_totals, merge_totals

    X, parts = rows.X, rows.parts(brief=True)
    weights = np.empty(0) if rows.weights is None else np.ascontiguousarray(rows.weights)
    if len(X) < FEW_ROWS:  # Merging their totals would take as long as reading them.
        runs = even_runs(slice(0, len(origin)), len(parts))
        totals = map_threads(lambda at: column_totals(X[:, at], weights, origin[at]), runs)
        return totals[0] if len(runs) == 1 else np.hstack(totals)
    totals = map_threads(lambda at: column_totals(X[at], weights[at], origin), parts)
    return functools.reduce(merge_totals, totals)


@np.errstate(all="ignore")
def _compiled_sparse_moments(rows: ArrayRows) -> Moments | None:
    """None for a small table, rows left out, a NaN, or a column whose mean cancels digits."""
    X, (n_rows, d) = rows.X, rows.X.shape
    if not worth_compiling(8 * X.nnz) or rows.count < n_rows or rows.chosen is not None:
        return None
    weights = np.empty(0) if rows.weights is None else rows.weights
    layout = X.data.astype(np.float64, copy=False), X.indices, X.indptr, X.format == "csc"
    totals: Any = np.tile([0.0, 0.0, 0.0, np.inf, -np.inf], (d, 1))
    stored_totals(*layout, weights, totals)
    stored, sums, squares, least, greatest = totals.T
    count, weight = np.full(d, float(n_rows)), np.full(d, weights.sum() or float(n_rows))
    mean, has_zeros = sums / weight, stored < count
    if not (sums * mean <= 0.8 * squares).all():
        return None
    least = np.where(has_zeros, np.minimum(least, 0.0), least)
    greatest = np.where(has_zeros, np.maximum(greatest, 0.0), greatest)
    return Moments(count, weight, mean, np.zeros(d), squares - sums * mean, least, greatest)


def _dense_moments(piece: ArrayRows, allow_nan: bool) -> Moments:
    # NumPy is slow along a short last axis, so a narrow or short piece has its long side last.
    n, d = piece.X.shape
    X = piece.X.astype(np.float64, order="K" if min(n, d) >= 64 else "F" if d < n else "C")
    weights = np.ones(len(X), like=X) if piece.weights is None else piece.weights
    least, greatest = np.fmin.reduce(X), np.fmax.reduce(X)
    count, weight = np.full(X.shape[1], float(len(X))), np.full(X.shape[1], float(weights.sum()))
    divisor, sums, gaps = weight, weights @ X, None
    if allow_nan and np.isnan(sums).any():
        gaps = np.isnan(X)
        X[gaps] = 0.0
        count, weight, sums = count - gaps.sum(axis=0), weights @ ~gaps, weights @ X
        divisor = np.where(weight > 0, weight, 1.0)
    origin = np.fmin(np.fmax(sums / divisor, least), greatest)
    X -= origin
    if gaps is not None:
        X[gaps] = 0.0
    offset = weights @ X / divisor
    squares = weights @ np.square(X, out=X) - weight * offset**2
    moments = Moments(count, weight, origin, offset, squares, least, greatest)
    return moments if type(X) is np.ndarray else fetch(moments)


def _sparse_moments(piece: ArrayRows, allow_nan: bool) -> Moments:
    X, (n_rows, d) = piece.X, piece.X.shape
    values, columns = X.data.astype(np.float64, copy=False), X.indices.astype(np.intp)
    weights = None if piece.weights is None else np.repeat(piece.weights, np.diff(X.indptr))
    count = np.full(d, float(n_rows))
    weight = count if piece.weights is None else np.full(d, piece.weights.sum())

    def total(terms: Vector) -> Vector:
        weighted = terms if weights is None else terms * weights
        return np.bincount(columns, weighted, d).astype(np.float64, copy=False)

    if allow_nan and (gaps := np.isnan(values)).any():
        count, weight = count - np.bincount(columns[gaps], minlength=d), weight - total(gaps * 1.0)
        values, columns = values[~gaps], columns[~gaps]
        weights = None if weights is None else weights[~gaps]
    stored = np.bincount(columns, minlength=d)
    has_zeros = stored < count
    zero_weight = (weight - (stored if weights is None else total(np.ones(1)))) * has_zeros
    least, greatest = np.where(has_zeros, 0.0, np.inf), np.where(has_zeros, 0.0, -np.inf)
    np.minimum.at(least, columns, values)
    np.maximum.at(greatest, columns, values)
    divisor = np.where(count > 0, weight, 1.0)
    origin = np.where(count > 0, np.clip(total(values) / divisor, least, greatest), 0.0)
    shifted = values - origin[columns]
    offset = (total(shifted) - zero_weight * origin) / divisor
    squares = total(np.square(shifted, out=shifted)) + zero_weight * origin**2 - weight * offset**2
    return Moments(count, weight, origin, offset, squares, least, greatest)
