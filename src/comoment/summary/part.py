"""One thread's share of the pass, by NumPy, the kernel, a device or sparse products."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from comoment.kernels.worth import worth_compiling
from comoment.linalg.sparse import stored_products
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import fetch
from comoment.runtime.threads import even_runs, in_thread, map_threads, thread_count
from comoment.shapes import Matrix, Vector
from comoment.sources import inputs
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary
from comoment.summary.kernel_input import kernel_reads, kernel_table, recentred, sampled_origin
from comoment.summary.moments import column_moments, shift_sparse
from comoment.summary.on_device import extremes_on_device, products_on_device
from comoment.summary.rare_columns import Rare, rare_columns

_COPIED_CELLS = _WEIGHED_ROWS = 1 << 17


@np.errstate(all="ignore")
def summarize_part(rows: ArrayRows, compiled: bool) -> Summary:
    """A NaN or an infinity is left to show in the co-moments."""
    cells, whole = _COPIED_CELLS, rows.chosen is None and rows.count == len(rows)
    method: Callable[[ArrayRows], Summary]
    if rows.sparse and _faster_sparse(rows):
        method, cells = _by_sparse_products, len(rows) * rows.n_columns
    elif isinstance(rows.X, DeviceArray):
        if whole and len(rows):
            return _by_device(rows)
        method = _by_device
    elif compiled and (rare := rare_columns(rows)):
        method = functools.partial(_by_departures, rare=rare)
        cells = rows.n_columns * (len(rows) if whole else 8 * rows.n_columns)
    elif compiled:
        method = _by_kernel
        if kernel_reads(rows.X) and whole:
            cells = rows.n_columns * (len(rows) if rows.weights is None else _WEIGHED_ROWS)
    else:
        method = _by_blas
    # A piece has more rows than columns, or merging would cost more than summarising.
    summaries = map(method, rows.pieces(cells, least_rows=2 * rows.n_columns))
    first = next(summaries, None) or Summary.empty(rows.n_columns, rows.y.shape[1])
    return functools.reduce(operator.add, summaries, first)


def _faster_sparse(rows: ArrayRows) -> bool:
    """Both sides count in the time that one cell of a narrow dense table takes."""
    (n, d), stored = rows.X.shape, rows.X.nnz
    return 2 * inputs.SMALL_SPARSE + stored * (16 + stored / n / 2) < n * d * (1 + d / 200)


def _by_blas(piece: ArrayRows) -> Summary:
    columns = piece.stacked()
    least, greatest = np.minimum.reduce(columns), np.maximum.reduce(columns)
    weights = np.ones(len(columns)) if piece.weights is None else piece.weights
    weight = len(columns) if piece.weights is None else weights.sum()
    # Held inside the data, a constant column's origin is exact and its co-moments are zero.
    origin = np.minimum(np.maximum(weights @ columns / weight, least), greatest)
    columns -= origin
    sums = weights @ columns
    if piece.weights is not None:
        columns *= np.sqrt(weights)[:, None]
    comoments = _about_the_mean(columns.T @ columns, sums, weight)
    return _summary(piece, weight, origin, sums, comoments, least, greatest)


def _by_device(piece: ArrayRows) -> Summary:
    tables = [piece.X, piece.y] if piece.y.size else [piece.X]
    extremes = [extremes_on_device(table) for table in tables]
    sampled = [sampled_origin(table) for table in tables]
    weight = len(piece) if piece.weights is None else piece.weights.sum()
    least, greatest = np.hstack([fetch(found) for found in extremes])

    def about(origin: Vector) -> Summary:
        products = products_on_device(piece, origin)
        sums = products[-1, :-1]
        comoments = _about_the_mean(products[:-1, :-1], sums, weight)
        return _summary(piece, weight, origin, *fetch((sums, comoments)), least, greatest)

    summary = about(fetch(np.concatenate(sampled)))
    return recentred(summary, about, lambda found: found.comoments.diagonal())


def _by_kernel(piece: ArrayRows) -> Summary:
    from comoment.kernels.products import centred_products

    X, *_ = table = kernel_table(piece)
    n_shares = thread_count() if shared_by_columns(piece) and not in_thread() else 1

    def about(origin: Vector) -> Summary:
        weight, *totals = centred_products(*table, origin, n_shares, map_threads)
        return _summary(piece, weight, origin, *totals)

    summary = about(np.concatenate([sampled_origin(X), sampled_origin(piece.y)]))
    return recentred(summary, about, lambda found: found.comoments.diagonal())


def _by_departures(piece: ArrayRows, rare: Rare) -> Summary:
    from comoment.kernels.departures import departed_products

    X, y, roots = kernel_table(piece, any_type=True)
    X, d = _as_bytes(X) if X.dtype == bool else X, piece.n_features
    # Each thread has its own products, which must stay small beside the table.
    n_parts = 1 if in_thread() else min(thread_count(), 1 + len(X) // (32 * d))
    parts = even_runs(slice(0, len(X)), n_parts)

    def about(origin: Vector) -> Summary:
        kept = rare.columns & (origin[:d] == rare.usual)
        weight, *totals = departed_products(X, y, roots, origin, kept, parts, map_threads)
        return _summary(piece, weight, origin, *totals)

    origin = np.append(
        np.where(rare.columns, rare.usual, sampled_origin(X)), sampled_origin(piece.y)
    )
    return recentred(about(origin), about, lambda found: found.comoments.diagonal())


def _as_bytes(flags: Matrix) -> Matrix:
    """Any byte but zero is true, and an image's mask may hold 255."""
    stored: Any = flags.view(np.uint8)
    return stored if stored.max() <= 1 else np.minimum(stored, 1)


def shared_by_columns(rows: ArrayRows) -> bool:
    """Threads that each take some of the products need no matrix of their own, and no merge."""
    n, d = len(rows), rows.n_columns
    return not rows.sparse and d >= 128 and n * d * d >= 1 << 25 and n < d * d // 8


def _by_sparse_products(piece: ArrayRows) -> Summary:
    own, d = column_moments(ArrayRows.of(piece.X, piece.weights), checked=False), piece.n_features
    weights = np.ones(len(piece)) if piece.weights is None else piece.weights
    weight, origin, least, greatest = weights.sum(), own.far_origin(), own.minimum, own.maximum
    X = shift_sparse(piece.X.astype(np.float64, copy=False), origin)
    sums = X.T @ weights
    # The targets are dense, so they stand as empty columns until their own products are made.
    padded = type(X)((X.data, X.indices, X.indptr), shape=(len(piece), piece.n_columns))
    comoments = stored_products(padded, weights, np.pad(sums, (0, piece.y.shape[1])) * weight**-0.5)
    if piece.y.size:
        y = summarize_part(ArrayRows.of(piece.y, piece.weights), worth_compiling(4 * piece.y.size))
        weighted = (piece.y - y.origin - y.offset) * weights[:, None]
        cross = X.T @ weighted - np.outer(sums / weight, weighted.sum(axis=0))
        comoments[:d, d:], comoments[d:, :d], comoments[d:, d:] = cross, cross.T, y.comoments
        origin, sums = np.append(origin, y.origin), np.append(sums, y.offset * weight)
        least, greatest = np.append(least, y.minimum), np.append(greatest, y.maximum)
    # The extremes already count a column that varies only by rounding as constant.
    flat = (least == greatest) & (least != 0) & np.isfinite(comoments.diagonal())
    comoments[flat] = comoments[:, flat] = 0.0
    return _summary(piece, weight, origin, sums, comoments, least, greatest)


def _about_the_mean(products: Matrix, sums: Vector, weight: float) -> Matrix:
    """Move cross-products from the origin to the mean, in place."""
    excess = sums * weight**-0.5
    products -= excess[:, None] * excess
    return products


def _summary(piece: ArrayRows, weight: float, origin: Vector, *totals: Any) -> Summary:
    sums, comoments, least, greatest = totals
    described = piece.y.shape[1], piece.names, piece.resolution
    return Summary(
        len(piece), float(weight), origin, sums / weight, comoments, least, greatest, *described
    )
