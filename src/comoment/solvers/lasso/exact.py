"""Exact solutions on a Gram matrix, for a descending run of penalties."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from comoment.shapes import Indices, Matrix, Vector
from comoment.solvers.lasso.certificate import reach_of
from comoment.solvers.lasso.homotopy import Homotopy, Quadratic

_MOST_GUESSES = 16


class Penalty(NamedTuple):
    """At strength α, the penalty is α (l1·|w| + ½ l2·w²)."""

    l1: Vector
    l2: Vector | None

    def on(self, columns: Indices) -> "Penalty":
        return Penalty(self.l1[columns], None if self.l2 is None else self.l2[columns])


def exact_path(
    problem: Quadratic, penalty: Penalty, alphas: Vector, start: Vector
) -> Iterator[Matrix]:
    """Yield the solutions in order, some rows at a time, beginning near `start`."""
    if penalty.l2 is not None or len(alphas) == 1:
        for alpha in alphas:
            start = solve_exactly(problem, penalty, alpha, start)
            yield start[None]
        return
    homotopy = Homotopy(problem, start, _free(problem, penalty.l1))
    homotopy.settle(alphas[0] * penalty.l1)
    stops = alphas - alphas[-1]
    yield from homotopy.follow(alphas[-1] * penalty.l1, penalty.l1, stops[0], stops)


def solve_exactly(problem: Quadratic, penalty: Penalty, alpha: float, start: Vector) -> Vector:
    if penalty.l2 is not None:
        gram = problem.gram.copy()
        gram.flat[:: len(gram) + 1] += alpha * penalty.l2
        problem = Quadratic(gram, problem.cross, problem.positive)
    penalties = alpha * penalty.l1
    guessed = _guess_signs(problem, penalties, start)
    if guessed is not None:
        return guessed
    return Homotopy(problem, start, _free(problem, penalties)).settle(penalties)


def _guess_signs(problem: Quadratic, penalties: Vector, start: Vector) -> Vector | None:
    """Solve for a guess at all the signs, and correct every wrong one at once.

    On well-conditioned columns a few guesses replace hundreds of knots. Nothing makes them
    converge, so an answer is returned only when it meets the optimality conditions.
    """
    gram, cross, positive = problem
    weights, last_changes, setbacks = start, len(cross) + 1, 0
    signs, correlations = np.sign(start), cross - gram.dot(start)
    for guess in range(_MOST_GUESSES):
        reach = reach_of(correlations, positive)
        # An active column stays while its sign holds, and another joins if pulled hard enough.
        chosen = np.where(signs, weights * signs > 0, reach > penalties)
        guessed = np.copysign(chosen, np.where(signs, signs, correlations))
        changes = int(np.count_nonzero(guessed != signs))
        if guess and not changes:
            # A singular system has huge solutions, whose rounding can pass for the right signs.
            return weights if np.abs(weights).max() <= 1e3 * np.abs(cross).max() else None
        setbacks, last_changes = setbacks + (changes >= last_changes), changes
        if setbacks > 2:
            return None
        signs, active = guessed, chosen.nonzero()[0]
        pull = (cross - signs * penalties)[active]
        weights = np.zeros(len(cross))
        try:
            weights[active] = np.linalg.solve(gram.take(active, 0).take(active, 1), pull)
        except np.linalg.LinAlgError:
            return None
        correlations = cross - gram.dot(weights)
    return None


def _free(problem: Quadratic, penalties: Vector) -> Indices:
    return np.flatnonzero((penalties == 0) & (not problem.positive))
