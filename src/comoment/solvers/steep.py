"""Least squares and ridge on a wide table with a few columns far larger than the rest.

Both answer None where that is not enough: the others are uneven too, or rounding decides the rank.
"""

import functools

import numpy as np

from comoment.linalg.cholesky import Cholesky
from comoment.linalg.graded import graded_eigenpairs, own_sizes
from comoment.linalg.stairs import Stairs
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.dual_basis import corrected
from comoment.solvers.problem import Fit, Problem
from comoment.solvers.spectrum import TRUSTED

# From this steepness, the rows' plain products soon resolve no single fit.
_STEEP_FOR_A_FIT = 1e8
_MOST_CONDITION = 1e8
STEEP_BASIS = "repeated eigendecomposition of the rows' inner products, large columns apart"


def steep_basis(problem: Problem, least_alpha: float) -> Basis | None:
    if (turned := problem.stairs) is None or (found := _spectrum(problem, turned)) is None:
        return None
    values, vectors = found
    left = turned.turn.times(vectors)

    def roughly(coordinates: Matrix) -> Matrix:
        mixture = vectors @ (coordinates / values[:, None])
        return problem.in_own_units(turned.transposed_times(mixture))

    basis = Basis(values, left.T @ problem.targets, roughly, STEEP_BASIS, left)
    return corrected(problem, basis, 2, values > least_alpha)


def fit_steep(problem: Problem, alpha: float) -> Fit | None:
    if problem.steepness < _STEEP_FOR_A_FIT or (turned := problem.stairs) is None:
        return None
    lengths = np.sqrt(turned.sizes + alpha)[:, None]
    balanced = turned.products / lengths / lengths.T
    balanced.flat[:: len(balanced) + 1] += alpha / (turned.sizes + alpha)
    try:
        factor = Cholesky(balanced)
    except np.linalg.LinAlgError:
        return None
    least = factor.largest / factor.condition_number()
    if not least > max(1 / _MOST_CONDITION, 4 * turned.noise / lengths.min() ** 2):
        return None

    targets = turned.turned(problem.targets)
    mixture = factor.solve(targets / lengths) / lengths
    found = turned.transposed_times(mixture)
    step = factor.solve((targets - turned.times(found) - alpha * mixture) / lengths) / lengths
    coefficients = problem.in_own_units(found + turned.transposed_times(step)).T
    method = "Cholesky factor of the rows' inner products, large columns apart"
    condition = float(lengths.max() / lengths.min() / least**0.5)
    diagnostics = problem.diagnostics(method, None if alpha else len(lengths), condition)
    later = None if alpha else functools.partial(_eigenvalues, turned.products, turned.sizes)
    return Fit(coefficients, problem.intercepts(coefficients), diagnostics, eigenvalues=later)


def _spectrum(problem: Problem, turned: Stairs) -> tuple[Vector, Matrix] | None:
    """The values that are not zero, to ten digits, and their vectors."""
    values, vectors = _eigenpairs(turned.products, turned.sizes)
    if not (values > TRUSTED * own_sizes(turned.sizes, vectors)).all():
        # In this basis no small row leans on a large one, so squaring loses nothing.
        products = turned.row_products(vectors)
        values, turn = _eigenpairs(products, products.diagonal())
        vectors = vectors @ turn
        floor = 16 * len(values) * EPSILON**2 * own_sizes(turned.sizes, vectors)
        null = values <= floor
        if not (null | (values > TRUSTED * own_sizes(products.diagonal(), turn))).all():
            return None
        # What passes for zero could hide the smallest columns.
        least = problem.sizes[problem.sizes > 0].min()
        if null.any() and floor[null].max() > EPSILON * least:
            return None
        values, vectors = values[~null], vectors[:, ~null]
    return (values, vectors) if values.min() > turned.noise else None


def _eigenpairs(products: Matrix, sizes: Vector) -> tuple[Vector, Matrix]:
    return graded_eigenpairs(products, sizes, 1 / _MOST_CONDITION)


def _eigenvalues(products: Matrix, sizes: Vector) -> Vector:
    return _eigenpairs(products, sizes)[0]
