"""The textbook loop θ ← θ − η(2/n)Xᵀ(Xθ − y), run on XᵀX or XXᵀ where that is cheaper."""

import math
import operator
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from comoment.plan import LARGEST_SQUARE, choose_route
from comoment.shapes import DenseOrSparse, Matrix, Vector
from comoment.solvers.problem import Settings, pose
from comoment.sources.rows import ArrayRows

ThetaAndLosses: TypeAlias = tuple[Vector, Vector]

# BLAS multiplies about this many columns together in the time of one step over the rows.
_COLUMNS_PER_STEP = 32
_STEPS_AT_ONCE, _DOUBLINGS, _LARGEST_POWER = 256, 4, 2048
# A loss found by subtraction from the first has lost the digits by which it is smaller.
_TRUSTED_SHARE = 1e-3


@np.errstate(all="ignore")
def textbook_descent(rows: ArrayRows, rate: float, n_steps: int, tol: float) -> ThetaAndLosses:
    """θ, and the mean squared error before each step. It stops at a gradient smaller than `tol`."""
    (n_rows, d), side = rows.X.shape, min(rows.X.shape)
    square = side**2 <= rows.X.size < n_steps * _COLUMNS_PER_STEP * max(n_rows, d)
    if square and side == d and choose_route(n_rows, d, sparse=rows.sparse).route == "summary":
        problem = pose(rows, Settings(centred=False))
        with problem.between_passes():
            return _on_summary(rows, problem.products / n_rows, rate, n_steps, tol)
    X, y = rows.X.astype(np.float64, copy=False), rows.y[:, 0]
    if not math.isfinite((X @ np.ones(d) + y).sum()):
        rows.require_finite()
    run = _on_residuals if square and n_rows == side <= LARGEST_SQUARE else _on_rows
    return run(X, y, rate, n_steps, tol)


def _on_rows(X: DenseOrSparse, y: Vector, rate: float, n_steps: int, tol: float) -> ThetaAndLosses:
    theta, losses, transposed = np.zeros(X.shape[1]), [], X.T
    for _ in range(n_steps):
        residual = X @ theta - y
        losses.append(residual @ residual / len(y))
        gradient = 2 / len(y) * (transposed @ residual)
        if math.sqrt(gradient @ gradient) < tol:
            break
        theta -= rate * gradient
    return theta, np.array(losses)


def _on_residuals(
    X: DenseOrSparse, y: Vector, rate: float, n_steps: int, tol: float
) -> ThetaAndLosses:
    """Each step takes η(2/n)XXᵀr from the residual r, and θ is η(2/n)Xᵀ times their sum."""
    products, scale = X @ X.T, 2 / len(y)
    products = products if isinstance(products, np.ndarray) else products.toarray()
    total, losses = np.zeros(len(y)), []
    for path in _walk(np.eye(len(y)) - rate * scale * products, y, n_steps):
        met, stop = path[:-1], None
        squares = np.vecdot(met, met)
        if tol:
            # The gradient's norm has half its digits in rᵀXXᵀr, so X itself has the last word.
            least = np.vecdot(met @ products, met) - 1e-12 * products.trace() * squares
            near = np.flatnonzero(scale**2 * least < tol**2)
            stop = next((k for k in near if scale * np.linalg.norm(met[k] @ X) < tol), None)
        total += met[:stop].sum(axis=0)
        losses.append(squares[: None if stop is None else stop + 1] / len(y))
        if stop is not None:
            break
    return rate * scale * (total @ X), np.concatenate(losses)


def _on_summary(
    rows: ArrayRows, products: Matrix, rate: float, n_steps: int, tol: float
) -> ThetaAndLosses:
    theta, drops = _iterate(products, rate, n_steps, tol)
    losses = products[-1, -1] - np.concatenate([[0.0], np.cumsum(drops)])
    if (least := np.fmin.reduce(losses)) < _TRUSTED_SHARE * losses[0]:
        # Measure the lowest loss on the rows, and add the drops outwards from there: none cancels.
        low = np.flatnonzero(losses <= least + 1e-14 * losses[0])[-1]
        lowest = theta if low == len(drops) else _iterate(products, rate, low, tol)[0]
        losses[low] = rows.reduce(lambda part: _squares(part, lowest), operator.add) / len(rows)
        losses[:low] = losses[low] + np.cumsum(drops[:low][::-1])[::-1]
        losses[low + 1 :] = losses[low] - np.cumsum(drops[low:])
    return theta, np.maximum(losses[:n_steps], 0.0)


def _iterate(products: Matrix, rate: float, n_steps: int, tol: float) -> tuple[Vector, Vector]:
    """θ, and how far each step lowered the loss. A step multiplies the gradient by I − 2ηXᵀX/n."""
    gram, theta, drops = products[:-1, :-1], np.zeros(len(products) - 1), [np.empty(0)]
    for path in _walk(np.eye(len(gram)) - 2 * rate * gram, -2 * products[-1, :-1], n_steps):
        squares = np.vecdot(path[:-1], path[:-1])
        flat = np.sqrt(squares) < tol
        stop = flat.argmax() if flat.any() else len(flat)
        theta -= rate * path[:stop].sum(axis=0)
        # On a quadratic, the change in loss is exactly the step times the mean gradient along it.
        drops.append(rate / 2 * (squares + np.vecdot(path[:-1], path[1:]))[:stop])
        if stop < len(flat):
            break
    return theta, np.concatenate(drops)


def _walk(step: Matrix, point: Vector, n_steps: int) -> Iterator[Matrix]:
    """Runs of the points p, pS, pS² and so on. Each run starts where the last one ended."""
    # A power of S moves several points on at once, which BLAS does far faster than one.
    powers = [step]
    while len(powers) <= _DOUBLINGS and len(step) < min(n_steps, _LARGEST_POWER):
        powers.append(powers[-1] @ powers[-1])
    for done in range(0, n_steps, _STEPS_AT_ONCE):
        path, known = np.empty((min(_STEPS_AT_ONCE, n_steps - done) + 1, len(point))), 1
        path[0] = point
        while known < len(path):
            stride = 1 << (level := min(known.bit_length(), len(powers)) - 1)
            following = path[known : known + stride]
            path[known - stride :][: len(following)].dot(powers[level], following)
            known += stride
        point = path[-1]
        yield path


def _squares(part: ArrayRows, theta: Vector) -> float:
    residuals = (piece.X @ theta - piece.y[:, 0] for piece in part.pieces(1 << 18))
    return float(sum(residual @ residual for residual in residuals))
