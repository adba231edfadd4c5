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
) -> Iterated:
    """Solve apply(x) = right, preconditioned by `diagonal`, which also weighs the residual."""
    solution, residual = np.zeros_like(right), right.copy()
    direction = residual / diagonal
    size = first_size = _dots(residual, direction)
    iterations = 0
    while (going := size > tolerance**2 * first_size).any() and iterations < most_iterations:
        image = apply(direction)
        step = _ratio(size * going, _dots(direction, image))
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal
        size, last_size = _dots(residual, scaled), size
        direction = scaled + _ratio(size, last_size) * direction
        iterations += 1
    return Iterated(solution, iterations, float(_ratio(size, first_size).max()) ** 0.5)


def _dots(a: Matrix, b: Matrix) -> Matrix:
    return np.einsum("ij,ij->j", a, b)


def _ratio(a: Matrix, b: Matrix) -> Matrix:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
