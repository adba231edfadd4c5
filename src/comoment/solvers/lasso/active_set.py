"""Exact solutions on a Gram matrix, for a descending run of penalties."""

import numpy as np

from comoment.kernels.active_set import follow_penalties
from comoment.shapes import Matrix, Vector
from comoment.solvers.lasso.quadratic import Penalty, Quadratic


def active_set_path(problem: Quadratic, penalty: Penalty, alphas: Vector, start: Vector) -> Matrix:
    """A row for each α, beginning from `start`."""
    d = len(start)
    gram, alphas = np.ascontiguousarray(problem.gram), np.ascontiguousarray(alphas)
    terms, solutions = np.array([problem.cross, *penalty, start]), np.empty((len(alphas), d))
    # Rows an odd number of cache lines apart do not evict each other.
    room = np.empty((d, (d // 8 + 1 | 1) * 8)), np.empty(d, np.intp), np.empty((6, d))
    follow_penalties(gram, terms, alphas, problem.positive, solutions, *room)
    return solutions
