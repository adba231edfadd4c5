"""Gradient descent for least squares, exactly as textbooks write it."""

from typing import Any

from comoment.errors import InputError
from comoment.shapes import Vector
from comoment.solvers.descent.textbook import textbook_descent
from comoment.sources.arguments import count, number
from comoment.sources.arrays import as_rows


def gradient_descent(
    X: Any, y: Any, learning_rate: float = 0.01, n_iterations: int = 1000, tol: float | None = None
) -> tuple[Vector, Vector]:
    """Start at zero and step along (2/n)Xᵀ(Xθ − y). No intercept is added and nothing is scaled.

    Returns θ and the mean squared error before each step. With `tol`, it stops at the first θ
    whose gradient has a smaller norm, and the last loss is that θ's. A diverging run is returned
    as it is: `GradientDescentRegressor` is the one that chooses a safe rate.
    """
    rows = as_rows(X, y)
    if rows.y.shape[1] != 1:
        raise InputError(f"y must be one column of targets, but has {rows.y.shape[1]}.")
    rate, n_steps = number("learning_rate", learning_rate), count("n_iterations", n_iterations, 0)
    return textbook_descent(rows, rate, n_steps, 0.0 if tol is None else number("tol", tol))
