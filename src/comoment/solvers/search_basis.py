"""The basis for a search among penalties, which need not resolve what the least of them swamps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from comoment.linalg.cholesky import Cholesky, largest_eigenvalue
from comoment.linalg.symmetric import eigenpairs
from comoment.runtime.devices import fetch
from comoment.runtime.threads import after_decomposing
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.basis import Basis, ByMatrix
from comoment.solvers.corrections import MOST_CONDITION
from comoment.solvers.dual import row_spectrum
from comoment.solvers.problem import Problem
from comoment.solvers.ridge import ridge_basis
from comoment.solvers.spectrum import TRUSTED
from comoment.sources.rows import held_as
from comoment.summary.comoments import in_units, safe_scale

_SMALLEST = 48  # With a shorter side, the full basis costs no more.
# A held-out error may magnify rounding this much at worst, as it may in the full basis.
_MAGNIFIED, _MOST_GROWTH = 1e8, 2e6
# With more rows for each column, the full basis gains by reading fewer directions again.
_REREAD_TALLNESS = 16
_NEARLY_PERFECT = 1e-4
_SUMMED = 16  # The roundings in adding up a row's h.


class SearchBases:
    """The first grid gets a quick basis if there is one. The full one serves where that cannot."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._quick: Basis | None = None
        self._least: float | None = None

    def covering(self, alphas: Vector) -> Basis:
        if self._least is None:
            self._least = float(alphas.min())
            if self._within_reach(alphas):
                self._quick = _quick_basis(self.problem, self._least)
        return self._quick if self._quick and self._within_reach(alphas) else self.full()

    def full(self) -> Basis:
        self._quick = None
        return self._full

    def for_fitting(self) -> Basis | None:
        """One that has been found, if it has the digits for a final fit."""
        if self._quick is None:
            return self._full
        return self._quick if self._quick.condition_number(0.0) ** -2 > TRUSTED else None

    def _within_reach(self, alphas: Vector) -> bool:
        """A tall table's quick basis knows each value to a share of its least penalty."""
        assert self._least is not None
        greatest = min(alphas.max(), self.problem.sizes.sum())
        within = self.problem.summary is None or greatest / _MOST_GROWTH <= self._least
        return bool(within and self._least <= alphas.min())

    @cached_property
    def _full(self) -> Basis:
        return ridge_basis(self.problem)


@dataclass(frozen=True, slots=True)
class _Leverages:
    """How far rounding moves a row's h, in a basis that was made for the penalty `least`.

    The co-moments move it by its squared length in `balanced` coordinates, to this `power`, and
    at most by `worst`. The eigenvectors move it by more as the penalty grows.
    """

    least: float
    worst: float
    balanced: Matrix
    power: float

    def __call__(self, basis: Basis, alphas: Vector, coordinates: Matrix, divisors: Matrix) -> bool:
        growth = np.minimum(alphas, basis.values[0])[:, None] / self.least
        spare = divisors * _MAGNIFIED - (1 - divisors) * growth - _SUMMED
        if (spare > self.worst).all():
            return True
        spare = fetch(spare.min(axis=0))
        doubtful = np.flatnonzero(~(spare > self.worst))
        kept = basis.kept(alphas[[alphas.argmin()]]).T
        found = self.balanced @ (kept * fetch(coordinates[:, doubtful]))
        return bool((np.vecdot(found.T, found.T) ** self.power < spare[doubtful]).all())


def _always(*_: object) -> bool:
    return True


def _quick_basis(problem: Problem, alpha: float) -> Basis | None:
    n_live = int(np.count_nonzero(problem.squares))
    if min(problem.count, n_live) < _SMALLEST or not (alpha > 0 and problem.l2_weights.all()):
        return None
    if problem.summary is None:
        return _among_rows(problem, alpha)
    tall = problem.count > n_live + 1
    return _penalised(problem, alpha) if tall and not _is_well_conditioned(problem) else None


def _among_rows(problem: Problem, alpha: float) -> Basis | None:
    """One eigendecomposition, whose small values are only rounding beside the penalty."""
    if alpha <= problem.noise or problem.sizes.max() > _MAGNIFIED * alpha:
        return None
    table, products = problem.penalised, problem.row_products
    if largest_eigenvalue(products.__matmul__, len(products)) > _MAGNIFIED * alpha:
        return None
    centred = problem.settings.centred
    spectrum = row_spectrum(table, centred=centred, shift=np.inf, products=products)
    if spectrum.rank + centred < problem.count:
        return None
    values, left = spectrum.values[: spectrum.rank], spectrum.vectors[:, : spectrum.rank]

    def lift(coordinates: Matrix) -> Matrix:
        return problem.in_own_units(table.transposed_times(left @ (coordinates / values[:, None])))

    return Basis(values, left.T @ problem.targets, lift, spectrum.method, left, resolves=_always)


def _is_well_conditioned(problem: Problem) -> bool:
    """Whether the full basis is one eigendecomposition."""
    live = np.flatnonzero(problem.squares)
    gram = in_units(problem.products[np.ix_(live, live)], np.sqrt(problem.l2_weights[live]))
    try:
        Cholesky(gram, shift=-TRUSTED)
    except np.linalg.LinAlgError:
        return False
    return True


def _penalised(problem: Problem, alpha: float) -> Basis | None:
    """Whiten the co-moments with this penalty added, and then make the penalty diagonal.

    A Cholesky factor does not mind the columns' units, and the penalty's shares lie in (0, 1].
    """
    live, penalty = np.flatnonzero(problem.squares), alpha * problem.l2_weights
    lengths = safe_scale(problem.squares + penalty)
    try:
        factor = Cholesky(problem.unit_gram(lengths)[np.ix_(live, live)])
    except np.linalg.LinAlgError:
        return None
    if not (magnified := factor.condition_number()) < MOST_CONDITION:
        return None
    whitener: Matrix = np.zeros((problem.n_features, len(live)))
    whitener[live] = factor.whitener() / lengths[live, None]
    targets: Matrix = whitener.T @ problem.cross
    fitted = np.vecdot(targets.T, targets.T) + penalty @ np.square(whitener @ targets)
    if (fitted > (1 - _NEARLY_PERFECT) * problem.target_squares).any():
        return None
    power = 1.0
    if magnified > _MAGNIFIED:
        tall = problem.count > _REREAD_TALLNESS * len(live)
        if problem.rows is None or tall or _has_lone_cell(problem, penalty):
            return None
        (whitener, targets), power = _whitened_again(problem, whitener, penalty), 0.5

    root = whitener * np.sqrt(penalty)[:, None]
    shares, turn = eigenpairs(root.T @ root, held_as(problem.rows))
    # What the rows hold of a direction is rounding below this, and cancels in every answer.
    held = np.maximum(1 - shares, EPSILON * max(1.0, magnified**power / 256))
    turn, values = turn / np.sqrt(held), alpha * held / np.maximum(shares, EPSILON**2)
    method = "eigendecomposition of the penalty, beside a Cholesky factor"
    lift = whitener @ turn
    resolves = _Leverages(alpha, magnified**power, lift * lengths[:, None], power)
    return Basis(values, turn.T @ targets, ByMatrix(lift), method, resolves=resolves)


def _has_lone_cell(problem: Problem, penalty: Vector) -> bool:
    """Whether one cell so nearly makes its column that its row will need the full basis."""
    own = problem.features
    furthest = np.maximum(own.maximum - own.mean, own.mean - own.minimum)[: len(penalty)]
    leverages = furthest**2 / (problem.squares + penalty) + 1 / problem.weight
    return bool((np.abs(1 - leverages) < _SUMMED / _MAGNIFIED).any())


def _whitened_again(problem: Problem, whitener: Matrix, penalty: Vector) -> tuple[Matrix, Matrix]:
    """The whitener and the targets from the rows, which are turned before they are squared."""
    with after_decomposing(problem.n_features, problem.count):
        _, with_y, own = problem.reread(whitener)
    again = Cholesky(own + whitener.T @ (whitener * penalty[:, None])).whitener()
    return whitener @ again, again.T @ with_y
