"""Conjugate gradients for positive semi-definite systems, several right-hand sides at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from comoment.shapes import Matrix


class Iterated(NamedTuple):
    solution: Matrix
    iterations: int
    residual: float  # The worst column's, relative to its right-hand side.


def conjugate_gradient(
    apply: Callable[[Matrix], Matrix],
    right: Matrix,
    diagonal: Matrix,
    tolerance: float,
    most_iterations: int,
    preconditioner: Matrix | None = None,
) -> Iterated:
    """Solve apply(x) = right. `diagonal` weighs the residual, and is the default preconditioner."""
    solution, residual = np.zeros_like(right), right.copy()

    def measured() -> tuple[Matrix, Matrix, Matrix]:
        scaled = residual / (diagonal if preconditioner is None else preconditioner)
        size = _dots(residual, scaled)
        error = size if preconditioner is None else _dots(residual, residual / diagonal)
        return scaled, size, error

    direction, size, error = measured()
    first_error, iterations = error, 0
    while (going := error > tolerance**2 * first_error).any() and iterations < most_iterations:
        image = apply(direction)
        step = _ratio(size * going, _dots(direction, image))
        solution += step * direction
        residual -= step * image
        last_size, (scaled, size, error) = size, measured()
        direction = scaled + _ratio(size, last_size) * direction
        iterations += 1
    return Iterated(solution, iterations, float(_ratio(error, first_error).max()) ** 0.5)


def _dots(a: Matrix, b: Matrix) -> Matrix:
    return np.einsum("ij,ij->j", a, b)


def _ratio(a: Matrix, b: Matrix) -> Matrix:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
