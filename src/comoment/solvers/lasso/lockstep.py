"""A few columns need no compiler: each NumPy call advances many penalties, one to a row."""

import numpy as np

from comoment.kernels.active_set import DAMPING, ROUNDING, TIE
from comoment.shapes import Matrix, Vector
from comoment.solvers.lasso.certificate import reach_of
from comoment.solvers.lasso.quadratic import Penalty, Quadratic

_MOST_GUESSES = 6
_CELLS_WORTH_REDUCING = 3000
# More penalties to a call save less than their distance from its start costs.
_COLUMNS_PER_CALL, _LEAST_LASSOS_PER_CALL = 500, 12


def lockstep_path(problem: Quadratic, penalty: Penalty, alphas: Vector, start: Vector) -> Matrix:
    """A row for each α, beginning from `start`."""
    solutions, count = np.empty((len(alphas), len(start))), _COLUMNS_PER_CALL // len(start) + 2
    if count < _LEAST_LASSOS_PER_CALL and not penalty.l2.any():
        count = _LEAST_LASSOS_PER_CALL
    for first in range(0, len(alphas), count):
        some, found = alphas[first : first + count, None], solutions[first : first + count]
        l1, l2 = some * penalty.l1, some * penalty.l2
        expected = start
        if first and (span := alphas[first - 2] - alphas[first - 1]):
            # The path is nearly straight in α until a column joins or leaves.
            expected = start + (alphas[first - 1] - some) / span * (start - solutions[first - 2])
        if (solved := _guess_signs(problem, l1, l2, expected, found)) < len(found):
            start = found[solved - 1] if solved else start
            found[solved:] = _descend(problem, l1[solved:], l2[solved:], start)
        start = found[-1]
    return solutions


def _guess_signs(problem: Quadratic, l1: Matrix, l2: Matrix, start: Matrix, found: Matrix) -> int:
    """Solve for a guess at the signs, and correct every wrong one at once.

    A guess that repeats is optimal, but on dependent columns none may. Returns how many leading
    rows of `found` are solved.
    """
    gram, cross, positive = problem.gram, problem.cross[None], problem.positive
    pulls, done = cross - start.dot(gram) + start, 0
    signs = np.copysign(reach_of(pulls, positive) > l1, pulls)
    for _ in range(_MOST_GUESSES):
        try:
            weights = _solve(gram, l2, signs, cross - signs * l1)
        except np.linalg.LinAlgError:
            break
        pulls = cross - weights.dot(gram)
        # An active column changes if its sign has failed, and another if it is pulled hard enough.
        changing = np.where(signs, weights * signs <= 0, reach_of(pulls, positive) > l1)
        wrong = changing.nonzero()[0]
        if count := wrong[0] if len(wrong) else len(weights):
            # A singular system has huge solutions, whose rounding can pass for the right signs.
            if not np.vdot(weights[:count], weights[:count]) <= 1e6 * count * np.vdot(cross, cross):
                break
            found[done : done + count], done = weights[:count], done + count
            if done == len(found):
                break
            l1, l2 = l1[count:], l2[count:]
        signs = np.where(changing, np.copysign(signs == 0, pulls), signs)[count:]
    return done


def _descend(problem: Quadratic, l1: Matrix, l2: Matrix, start: Vector) -> Matrix:
    """Newton's steps, stopped at zero, that only ever lower the objective and so must end."""
    gram, cross, positive = problem
    weights = np.tile(start, (len(l1), 1))
    signs, stopped = np.sign(weights), np.zeros(len(l1), dtype=bool)
    least_margin = TIE * l1 + ROUNDING * np.abs(cross).max()
    for _ in range(20 * len(cross) + 100):
        correlations = cross - weights.dot(gram) - l2 * weights
        margin = least_margin + ROUNDING * np.vecdot(weights, signs)[:, None]
        joining = (reach_of(correlations, positive) - l1 > margin) & ~stopped[:, None]
        signs = np.where(signs, signs, np.sign(correlations) * joining)
        slopes = correlations * np.abs(signs) - signs * l1
        moving = (np.abs(slopes) > margin).any(axis=1)
        if not (stopped | moving).any():
            break
        steps = np.zeros(weights.shape)
        steps[moving] = _solve(gram, l2[moving] + DAMPING, signs[moving], slopes[moving])
        crossing = (weights + steps) * signs < 0
        # Stop each crossing weight at zero if that is downhill, or else all at the first to cross.
        leaps = np.where(crossing, -weights, steps)
        downhill = np.vecdot(leaps, 2 * slopes - leaps.dot(gram) - l2 * leaps)[:, None] > 0
        shares = np.divide(leaps, steps, out=np.ones(steps.shape), where=crossing)
        share = np.where(downhill, 1.0, shares.min(axis=1, keepdims=True))
        signs[crossing & (shares <= share)] = 0.0
        weights = signs * np.maximum(signs * (weights + share * steps), 0.0) + 0.0
        crossing.any(axis=1, out=stopped)
    return weights


def _solve(gram: Matrix, l2: Matrix, signs: Matrix, right: Matrix) -> Matrix:
    """For each row, (gram + diag l2)⁻¹ right on the columns that have a sign, and zero off them."""
    if signs.size * len(gram) < _CELLS_WORTH_REDUCING:
        return _solve_each(gram, l2, signs, right)
    # The columns that all the systems share are eliminated once, and the unused are left out.
    shared = signs.all(axis=0) & (l2[0] == l2[-1])
    (core,), (rest,) = shared.nonzero(), (signs.any(axis=0) ^ shared).nonzero()
    rows = gram.take(core, 0)
    links, block = rows.take(rest, 1), rows.take(core, 1)
    block.flat[:: len(core) + 1] += l2[0, core]
    eliminated = np.linalg.solve(block, np.concatenate([links, right[:, core].T], axis=1)).T
    through, direct = eliminated[: len(rest)], eliminated[len(rest) :]
    reduced = gram.take(rest, 0).take(rest, 1) - through.dot(links)
    own = _solve_each(reduced, l2[:, rest], signs[:, rest], right[:, rest] - direct.dot(links))
    solved = np.zeros(signs.shape)
    solved[:, core], solved[:, rest] = direct - own.dot(through), own
    return solved


def _solve_each(gram: Matrix, l2: Matrix, signs: Matrix, right: Matrix) -> Matrix:
    systems = np.empty((len(signs), *gram.shape))
    systems[:] = gram
    # A vast ridge shuts a column out, and leaves all the systems one size.
    systems.reshape(len(signs), gram.size)[:, :: len(gram) + 1] += np.where(signs, l2, 1e100)
    return np.where(signs, np.linalg.solve(systems, right[..., None])[..., 0], 0.0)
