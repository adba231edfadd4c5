"""Conjugate gradients for positive semi-definite systems, several right-hand sides at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from comoment.shapes import EPSILON, Mask, Matrix


class Iterated(NamedTuple):
    solution: Matrix
    iterations: int
    residual: float  # The worst column's, relative to its right-hand side.


class Limits(NamedTuple):
    """If `paced`, iteration stops as soon as the residual falls too slowly to finish in time."""

    tolerance: float
    most_iterations: int
    paced: bool = False


def conjugate_gradient(
    apply: Callable[[Matrix], Matrix],
    right: Matrix,
    diagonal: Matrix,
    limits: Limits,
    preconditioner: Matrix | Callable[[Matrix], Matrix] | None = None,
    doubtful: Callable[[Matrix, Matrix], Mask] | None = None,
) -> Iterated:
    """Solve apply(x) = right. `diagonal` weighs the residual, and is the default preconditioner.

    Columns that `doubtful(solution, residual)` marks go on beyond the tolerance.
    """
    residual = right.copy(order="F")  # NumPy is slow along a short last axis.
    solution = np.zeros_like(residual)
    tolerance, most, paced = limits

    def measured() -> tuple[Matrix, Matrix, Matrix]:
        if callable(preconditioner):
            scaled = preconditioner(residual)
        else:
            scaled = residual / (diagonal if preconditioner is None else preconditioner)
        size = dots(residual, scaled)
        error = size if preconditioner is None else dots(residual, residual / diagonal)
        return scaled, size, error

    def unfinished(error: Matrix) -> Mask:
        going = error > tolerance**2 * first_error
        if doubtful is None or going.all():
            return going
        return going | (doubtful(solution, residual) & (error > EPSILON**2 * first_error))

    direction, size, error = measured()
    first_error, iterations = error, 0
    while (going := unfinished(error)).any() and iterations < most:
        image = apply(direction)
        step = _ratio(size * going, dots(direction, image))
        solution += step * direction
        residual -= step * image
        last_size, (scaled, size, error) = size, measured()
        direction = scaled + _ratio(size, last_size) * direction
        iterations += 1
        # The first quarter of the steps is free, as the residual may rise at first.
        due = (4 * iterations / most - 1) / 3
        if paced and due > 0 and (error > tolerance ** (2 * due) * first_error).any():
            break
    return Iterated(solution, iterations, float(_ratio(error, first_error).max()) ** 0.5)


def dots(a: Matrix, b: Matrix) -> Matrix:
    """Of each column of a with that of b."""
    return np.einsum("ij,ij->j", a, b)


def _ratio(a: Matrix, b: Matrix) -> Matrix:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
