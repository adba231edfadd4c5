"""The textbook loop θ ← θ − η(2/n)Xᵀ(Xθ − y), run on the summary where that is cheaper."""

import math
import operator

import numpy as np

from comoment.plan import choose_route
from comoment.shapes import Matrix, Vector
from comoment.sources.rows import ArrayRows
from comoment.summary.scan import scan

# BLAS summarises about this many columns in the time of one step over the rows.
_COLUMNS_PER_STEP = 32
_STEPS_AT_ONCE = 256
# A loss found by subtraction from the first has lost the digits by which it is smaller.
_TRUSTED_SHARE = 1e-3


@np.errstate(all="ignore")
def textbook_descent(
    rows: ArrayRows, rate: float, n_steps: int, tol: float
) -> tuple[Vector, Vector]:
    """θ, and the mean squared error before each step. It stops at a gradient smaller than `tol`."""
    n_rows, d = rows.X.shape
    fits = choose_route(n_rows, d, sparse=rows.sparse).route == "summary" and d * d <= rows.X.size
    if fits and n_steps * _COLUMNS_PER_STEP > rows.X.size / n_rows:
        return _on_summary(rows, rate, n_steps, tol)
    X, y = rows.X.astype(np.float64, copy=False), rows.y[:, 0]
    if not math.isfinite((X @ np.ones(d) + y).sum()):
        rows.require_finite()
    theta, losses, transposed = np.zeros(d), [], X.T
    for _ in range(n_steps):
        residual = X @ theta - y
        losses.append(residual @ residual / n_rows)
        gradient = 2 / n_rows * (transposed @ residual)
        if math.sqrt(gradient @ gradient) < tol:
            break
        theta -= rate * gradient
    return theta, np.array(losses)


def _on_summary(rows: ArrayRows, rate: float, n_steps: int, tol: float) -> tuple[Vector, Vector]:
    products = scan(rows).products(centred=False) / len(rows)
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
    """θ, and how far each step lowered the loss. On the vector [θ, −1] a step is one product."""
    to_gradient = 2 * products
    to_gradient[-1] = 0.0
    advance = (np.eye(len(products)) - rate * to_gradient).dot
    point, drops = np.append(np.zeros(len(products) - 1), -1.0), [np.empty(0)]
    for done in range(0, n_steps, _STEPS_AT_ONCE):
        path = np.empty((min(_STEPS_AT_ONCE, n_steps - done) + 1, len(point)))
        path[0] = point
        for following in path[1:]:
            point = advance(point, following)
        gradients = path @ to_gradient.T
        # On a quadratic, the change in loss is exactly the step times the mean gradient along it.
        drops.append(np.vecdot(path[:-1] - path[1:], gradients[:-1] + gradients[1:]) / 2)
        if (flat := np.sqrt(np.vecdot(gradients, gradients)) < tol).any():
            stop = flat.argmax()
            return path[stop, :-1].copy(), np.concatenate(drops)[: done + stop]
    return point[:-1].copy(), np.concatenate(drops)


def _squares(part: ArrayRows, theta: Vector) -> float:
    residuals = (piece.X @ theta - piece.y[:, 0] for piece in part.pieces(1 << 18))
    return float(sum(residual @ residual for residual in residuals))
