"""The pass: rows in, summary out."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.kernels.sparse import upper_products
from comoment.plan import LARGEST_SQUARE
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import fetch
from comoment.runtime.threads import map_threads
from comoment.shapes import Matrix, Vector
from comoment.sources.inputs import AnyRows
from comoment.sources.partitions import PartitionedRows, reduce_together
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary
from comoment.summary.kernel_input import kernel_reads, sampled_origin
from comoment.summary.moments import check_spread, column_moments, shift_sparse

# Smaller tables take a few milliseconds in NumPy, which would never repay importing numba.
_COMPILED_CELLS = 1 << 19
_COPIED_CELLS = 1 << 17
_SPARSE_PRODUCT_DENSITY = 0.1


def scan(rows: Rows, *, compiled: bool | None = None) -> Summary:
    """Summarise the rows, raising at a NaN or an infinity.

    `compiled=False` keeps numba out of the process, for callers whose time goes elsewhere.
    """
    if isinstance(rows, PartitionedRows):
        return scan_folds(rows, [rows])[0]
    if isinstance(rows, ArrayRows):
        _require_narrow(rows)
        compiled = rows.X.size >= _COMPILED_CELLS if compiled is None else compiled
    summary = rows.reduce(lambda part: summarize_part(part, bool(compiled)), _merge)
    return _checked(summary, rows)


def scan_folds(rows: AnyRows, folds: Sequence[Any]) -> list[Summary]:
    """Summarise several subsets of `rows`, sharing the cores among them all."""
    _require_narrow(rows)
    if isinstance(rows, PartitionedRows):
        found = reduce_together(folds, _summarize_on_worker, _merge)
        if not any(summary.count for summary in found):
            raise InputError("sample_weight is zero for every row; at least one must be non-zero.")
        return [_checked(replace(summary, names=rows.names), rows) for summary in found]
    if rows.X.size < _COMPILED_CELLS:
        return [_checked(summarize_part(fold, False), rows) for fold in folds]
    shares = [(index, part) for index, fold in enumerate(folds) for part in fold.parts()]
    results = map_threads(lambda at: summarize_part(folds[at[0]].take(at[1]), True), shares)
    summaries: dict[int, Summary] = {}
    for (index, _), result in zip(shares, results, strict=True):
        summaries[index] = _merge(summaries[index], result) if index in summaries else result
    return [_checked(summary, rows) for summary in summaries.values()]


@np.errstate(all="ignore")
def summarize_part(rows: ArrayRows, compiled: bool) -> Summary:
    """One thread's share of the pass. A NaN or an infinity is left to show in the co-moments."""
    cells = _COPIED_CELLS
    if rows.sparse and rows.X.nnz < _SPARSE_PRODUCT_DENSITY * len(rows.y) * rows.n_features:
        method, cells = _by_sparse_products, len(rows) * rows.n_columns
    elif compiled and not isinstance(rows.X, DeviceArray):
        method = _by_kernel
        if kernel_reads(rows.X) and rows.chosen is None and rows.weights is None:
            cells = rows.X.size + rows.y.size
    else:
        method = _by_blas
    # A piece has more rows than columns, or merging would cost more than summarising.
    summaries = map(method, rows.pieces(cells, least_rows=2 * rows.n_columns))
    first = next(summaries, None) or Summary.empty(rows.n_columns, rows.y.shape[1])
    return functools.reduce(operator.add, summaries, first)


def _summarize_on_worker(rows: ArrayRows) -> Summary:
    """A worker lives on, so much smaller tables repay its importing numba."""
    return summarize_part(rows, rows.X.size >= _COPIED_CELLS // 2)


def _by_blas(piece: ArrayRows) -> Summary:
    columns = piece.stacked()
    least, greatest = np.minimum.reduce(columns), np.maximum.reduce(columns)
    weights = np.ones(len(columns), like=columns) if piece.weights is None else piece.weights
    weight = len(columns) if piece.weights is None else weights.sum()
    # Held inside the data, a constant column's origin is exact and its co-moments are zero.
    origin = np.minimum(np.maximum(weights @ columns / weight, least), greatest)
    columns -= origin
    sums = weights @ columns
    if piece.weights is not None:
        columns *= np.sqrt(weights)[:, None]
    totals = origin, sums, columns.T @ columns, least, greatest
    return _about_the_mean(
        piece, weight, *(totals if type(origin) is np.ndarray else fetch(totals))
    )


def _by_kernel(piece: ArrayRows) -> Summary:
    from comoment.kernels.products import shifted_products

    X = piece.X
    if not kernel_reads(X):
        X = (X.toarray() if piece.sparse else X).astype(np.float64)
    root_weights = np.empty(0) if piece.weights is None else np.sqrt(piece.weights)
    inputs = X, np.ascontiguousarray(piece.y), root_weights

    def about(origin: Vector) -> Summary:
        products, least, greatest = shifted_products(*inputs, origin)
        weight, sums, squares = products[-1, -1], products[-1, :-1], products[:-1, :-1]
        return _about_the_mean(piece, weight, origin, sums, squares, least, greatest)

    summary = about(np.concatenate([sampled_origin(X), sampled_origin(piece.y)]))
    # An origin far from the mean, as an outlier in the sample gives, cancels digits.
    if (summary.weight * summary.offset**2 > 4 * summary.comoments.diagonal()).any():
        summary = about(np.clip(summary.mean, summary.minimum, summary.maximum))
    return summary


def _by_sparse_products(piece: ArrayRows) -> Summary:
    from scipy import sparse

    columns = sparse.hstack([piece.X, sparse.csr_array(piece.y)], format="csr", dtype=np.float64)
    moments = column_moments(ArrayRows(columns, piece.y[:, :0], piece.weights), checked=False)
    origin = moments.far_origin()
    shifted = shift_sparse(columns, origin)
    weights = np.ones(len(piece)) if piece.weights is None else piece.weights
    if shifted.nnz**2 < 2 * _COMPILED_CELLS * len(piece):
        upper = np.triu((shifted.T @ shifted.multiply(weights[:, None])).toarray())
    else:
        shifted.sort_indices()
        upper = np.zeros((len(origin), len(origin)))
        upper_products(shifted.data, shifted.indices, shifted.indptr, weights, upper)
    products = upper + upper.T
    np.fill_diagonal(products, upper.diagonal())
    totals = shifted.T @ weights, products, moments.minimum, moments.maximum
    return _about_the_mean(piece, weights.sum(), origin, *totals)


def _about_the_mean(
    piece: ArrayRows,
    weight: float,
    origin: Vector,
    sums: Vector,
    products: Matrix,
    least: Vector,
    greatest: Vector,
) -> Summary:
    """Move cross-products from the origin to the mean."""
    excess = sums * weight**-0.5
    comoments = np.multiply.outer(excess, -excess)
    comoments += products
    described = piece.y.shape[1], piece.names, piece.resolution
    return Summary(
        len(piece), float(weight), origin, sums / weight, comoments, least, greatest, *described
    )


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
