"""Iterative refinement of a least-squares solution against the rows, in extended precision."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from comoment.kernels.worth import worth_compiling
from comoment.linalg.exact import Pair, Sliced
from comoment.runtime.device_array import DeviceArray
from comoment.runtime.devices import allocate
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.problem import Problem
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.kernel_input import widened

_MOST_PASSES = 8
_FAR = 1e3  # In spans of the column.


class Solution(NamedTuple):
    coefficients: Matrix  # A column per target.
    intercepts: Vector
    rss: Vector


class _Residuals(NamedTuple):
    products: Pair  # [X, y, 1]ᵀ W r
    rss: Vector

    def merged(self, other: "_Residuals") -> "_Residuals":
        return _Residuals(self.products.plus(other.products), self.rss + other.rss)


def refine(
    problem: Problem,
    start: Solution,
    solve: Callable[[Matrix], Matrix],
    condition: float,
    contraction: float,
    penalty: Vector | None,
    tolerance: float,
) -> Solution:
    """Repeat w ← w + solve(Xᵀ(y − Xw) − penalty·w). A pass shrinks the error by `contraction`."""
    assert problem.rows is not None
    d, n_targets = start.coefficients.shape
    lengths, shift = np.sqrt(problem.squares), _exact_shift(problem)
    means, levels = (problem.origin + problem.offset)[:d], start.intercepts
    reach = shifted_reach = np.abs(means) @ _inverse(lengths)
    if shift is not None:
        means = (problem.origin[:d] - shift) + problem.offset[:d]
        levels = (problem.origin + problem.offset)[d:] - means @ start.coefficients
        shifted_reach = np.abs(means) @ _inverse(lengths)
    # [X − shift, y, 1] times this is the residual.
    combination = Pair.of(np.vstack([-start.coefficients, np.eye(n_targets), -levels]))
    rss, last_gain, intercepts = start.rss, np.inf, start.intercepts
    # Centring the slope rounds by a share of the residuals' sum, which weak directions magnify.
    spill = (
        EPSILON * condition**2 * (shifted_reach + problem.weight**-0.5) * problem.settings.centred
    )
    for _ in range(_MOST_PASSES):
        found = _residuals(problem.rows, combination, shift)
        slope, total = found.products.high[:d], found.products.high[-1]
        if problem.settings.centred:
            slope = slope - np.outer(means, total)
        if penalty is not None:
            slope = slope + penalty[:, None] * combination.high[:d]
        step = np.zeros_like(combination.high)
        step[:d] = solve(slope)
        gain = (step[:d] * slope).sum(axis=0)
        if problem.settings.centred:
            step[-1] = total / problem.weight - means @ step[:d]
            gain += total**2 / problem.weight
        size = float(np.linalg.norm(step[:d] * lengths[:, None]))
        rss = np.maximum(found.rss - gain, 0.0)
        if gain.sum() > last_gain:
            break
        combination, last_gain = combination.plus(Pair.of(-step)), gain.sum()
        intercepts = _intercepts(combination, shift)
        # The intercept magnifies the coefficients' errors by the means, so it is checked too.
        errors = (contraction * size + spill * np.abs(total).max()) * np.append(np.ones(d), reach)
        values = np.abs(np.vstack([combination.high[:d] * lengths[:, None], intercepts]))
        wanted = tolerance * np.maximum(values, 1e-6 * values.max(axis=0))
        settled = (errors[:, None] <= wanted).all() and (gain <= 1e3 * rss).all()
        if settled or size <= EPSILON**1.5 * values.max():
            break
    return Solution(-combination.high[:d], intercepts, rss)


def _exact_shift(problem: Problem) -> Vector | None:
    """The origins, if any, that are so far off as to cost digits, and come off without rounding."""
    assert problem.summary is not None
    d, summary = problem.n_features, problem.summary
    origin = summary.origin[:d]
    far = (summary.maximum[:d] - summary.minimum[:d]) * _FAR < np.abs(origin)
    return (
        origin * far if problem.settings.centred and (far & (problem.squares > 0)).any() else None
    )


def _intercepts(combination: Pair, shift: Vector | None) -> Vector:
    if shift is None:
        return -combination.high[-1]
    # An intercept is the fit to a row of zeros, whose y is zero too.
    zero_row = np.zeros((1, len(combination.high)))
    zero_row[0, : len(shift)], zero_row[0, -1] = shift, -1.0
    return Sliced(zero_row).times(combination).high[0]


def _inverse(lengths: Vector) -> Vector:
    return np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)


def _residuals(rows: Rows, combination: Pair, shift: Vector | None) -> _Residuals:
    def of_part(part: ArrayRows) -> _Residuals:
        on_device = isinstance(part.X, DeviceArray)
        compiled = not on_device and worth_compiling(8 * len(part) * part.n_columns)
        method, cells = (_by_kernel, 1 << 20) if compiled else (_by_slices, 1 << 16)
        if on_device:  # A longer piece would leave each slice under 17 bits.
            cells = min(cells, 1000 * part.n_columns)
        found = (
            method(piece, combination, shift)
            for piece in part.pieces(cells, least_rows=1024 if compiled else 64)
        )
        if (first := next(found, None)) is None:
            return _Residuals(Pair.of(0 * combination.high), np.zeros(combination.high.shape[1]))
        return functools.reduce(_Residuals.merged, found, first)

    return rows.reduce(of_part, _Residuals.merged)


def _by_slices(piece: ArrayRows, combination: Pair, shift: Vector | None) -> _Residuals:
    columns = allocate((len(piece), piece.n_columns + 1), piece.X, order="F")
    columns[:, :-1], columns[:, -1] = piece.stacked(), 1.0
    if shift is not None:
        columns -= np.pad(shift, (0, columns.shape[1] - len(shift)))
    table = Sliced(columns)
    residual = weighted = table.times(combination)
    if piece.weights is not None:
        weighted = Pair(*(part * piece.weights[:, None] for part in residual))
    rss = (residual.high * weighted.high).sum(axis=0)
    return _Residuals(table.transposed_times(weighted), rss)


def _by_kernel(piece: ArrayRows, combination: Pair, shift: Vector | None) -> _Residuals:
    from comoment.kernels.residuals import residual_products

    weights = np.empty(0) if piece.weights is None else np.ascontiguousarray(piece.weights)
    X = widened(piece.X) if shift is None else widened(piece.X) - shift
    *products, rss = residual_products(X, piece.y, weights, *combination)
    return _Residuals(Pair(*products), rss)
