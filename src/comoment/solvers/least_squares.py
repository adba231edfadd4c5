"""Least squares and ridge from a summary, climbing a ladder until the digits are right.

The rungs: solve the scaled co-moments; refine against the rows in extended precision; and when the
co-moments are too ill-conditioned to refine from, resolve their weak directions from the rows.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from comoment.linalg.cholesky import Cholesky
from comoment.plan import Diagnostics
from comoment.shapes import EPSILON, Mask, Matrix, Vector
from comoment.solvers.balanced import Balanced, part_along
from comoment.solvers.corrections import MOST_CONDITION
from comoment.solvers.plain_redundancy import Redundancy, plain_redundancy
from comoment.solvers.problem import Problem
from comoment.solvers.refinement import Solution, refine
from comoment.solvers.shortest import less, shortest
from comoment.solvers.spectrum import STRONG, balanced_spectrum, feature_spectrum
from comoment.summary.comoments import Summary

# Another pass over this many cells is too quick to notice, so small tables get more digits.
_SMALL_CELLS = 1 << 16
_WANTED_ERROR = {True: 5e-14, False: 1e-10}
# The bound on a refined error is pessimistic, and a pass over a large table is not free.
_REFINED_ERROR = 1e-12
_TRUSTED_EIGENVALUE = {True: 1e-4, False: 1e-9}
# Ridge has no standard errors, so its co-moments need only be good enough to refine from.
_TRUSTED_WITH_PENALTY = {True: 1e-7, False: 1e-11}
_TRUSTED_RSS = {True: 1e-4, False: 1e-8}
# Up to this width, eigenvectors take no longer than a Cholesky factor.
_CHOLESKY_FEATURES = 48
_REDUNDANT_FEATURES = 128  # The same, where some of them are redundant.
# Up to these rows or from this width, many rounds of refinement cost less than a decomposition.
_PATIENT_ROWS, _PATIENT_FEATURES = 2048, 256
_NOTABLE_ERROR = 1e-6


@dataclass(frozen=True, slots=True)
class LeastSquares:
    solution: Solution
    diagnostics: Diagnostics
    balanced: Balanced | None  # The decomposition, where one was made, for inference to reuse.
    shortfall: str | None
    eigenvalues: Callable[[], Vector]  # Those of XᵀX, if there was no penalty.


@dataclass(frozen=True, slots=True)
class _Factored:
    solve: Callable[[Matrix], Matrix]
    lengths: Vector
    rank: int
    condition_number: float
    method: str
    balanced: Balanced | None = None
    redundancy: Redundancy | None = None


def least_squares(problem: Problem, penalty: Vector | None = None) -> LeastSquares:
    """Minimise ‖y − Xw − b‖² + Σ penaltyⱼ wⱼ². Among equal solutions, take the shortest w."""
    summary = problem.summary
    assert summary is not None
    small = summary.count * len(summary.origin) <= _SMALL_CELLS
    penalised = penalty is not None and problem.rows is not None and penalty.all()
    trusted = (_TRUSTED_WITH_PENALTY if penalised else _TRUSTED_EIGENVALUE)[small]
    long_and_narrow = summary.count > _PATIENT_ROWS and problem.n_features < _PATIENT_FEATURES
    patient = penalised and not long_and_narrow
    factored = (
        _cholesky(problem, penalty, 1 / MOST_CONDITION if patient else trusted)
        or _semidefinite(problem, penalty, trusted)
        or _eigenvectors(problem, summary, penalty, trusted)
    )
    balanced, d, method = factored.balanced, summary.n_features, factored.method
    from_rows, refined = balanced is not None and balanced.from_rows, False

    if balanced is None:
        coefficients = factored.solve(problem.cross)
    else:
        coefficients = balanced.whitener() @ balanced.targets
    if balanced is not None and penalty is not None and not from_rows:
        # Eigenvectors mix columns, which costs its own digits to one that the penalty crushes.
        fitted = problem.gram_times(coefficients) + penalty[:, None] * coefficients
        coefficients += factored.solve(problem.cross - fitted)
    total = problem.target_squares
    rss = np.maximum(total - np.add.reduce(coefficients * problem.cross), 0.0)
    solution = Solution(coefficients, problem.intercepts(coefficients.T), rss)

    spanned, n_live = problem.count - problem.settings.centred, np.count_nonzero(problem.squares)
    if penalty is None and not from_rows and factored.rank == spanned < n_live:
        # Every row is fitted, and the choice among such fits errs by more than refining would mend.
        solution = solution._replace(rss=np.zeros_like(rss))
    elif problem.rows is not None and (
        _relative_error(problem, solution, factored) > _WANTED_ERROR[small]
        or (penalty is None and (rss < _TRUSTED_RSS[small] * total).any())
    ):
        condition = factored.condition_number
        magnified = condition**2
        if from_rows:  # The strong directions still come from the co-moments.
            magnified = max(condition, min(magnified, 1 / STRONG))
        contraction = 8 * EPSILON * magnified
        tolerance = (
            EPSILON if small or (rss < _TRUSTED_RSS[small] * total).any() else _REFINED_ERROR
        )
        limits = condition, contraction, penalty, tolerance
        solution = refine(problem, solution, factored.solve, *limits)
        method, refined = f"{method}, refined in extended precision", True

    if (plain := factored.redundancy) is not None:
        redundant: Mask | None = plain.involved()
        excess = part_along(plain.null, solution.coefficients, np.ones(d))
        solution = less(problem, solution, excess)
    elif penalised and refined and factored.rank == d:  # There is one answer, and this is it.
        redundant = None
    else:
        deficient = balanced if factored.rank < d else None
        redundant = None if deficient is None else deficient.involved()
        solution = shortest(problem, solution, penalty, deficient)
    diagnostics = problem.diagnostics(
        method, factored.rank, factored.condition_number, redundant=redundant
    )
    later = functools.partial(_eigenvalues, summary, problem.settings.centred, balanced)
    return LeastSquares(solution, diagnostics, balanced, _shortfall(problem, factored), later)


def _eigenvalues(summary: Summary, centred: bool, balanced: Balanced | None) -> Vector:
    if balanced is not None:
        return balanced.in_units().values  # It may have read the rows again.
    return feature_spectrum(summary, centred=centred).values


def _cholesky(problem: Problem, penalty: Vector | None, trusted: float) -> _Factored | None:
    d = problem.n_features
    if d <= _CHOLESKY_FEATURES or (penalty is None and problem.count <= d):
        return None
    diagonal = problem.squares if penalty is None else problem.squares + penalty
    if not diagonal.all():
        return None
    lengths = np.sqrt(diagonal)
    try:
        factor = Cholesky(problem.unit_gram(lengths))
    except np.linalg.LinAlgError:
        return None
    if not (condition := factor.condition_number()) * trusted < 0.5:
        return None

    def solve(right: Matrix) -> Matrix:
        return factor.solve(right / lengths[:, None]) / lengths[:, None]

    return _Factored(solve, lengths, d, condition**0.5, "Cholesky factor of the scaled co-moments")


def _semidefinite(problem: Problem, penalty: Vector | None, trusted: float) -> _Factored | None:
    tall = _REDUNDANT_FEATURES <= problem.n_features < problem.count
    if not tall or penalty is not None or problem.rows is None:
        return None
    if (found := plain_redundancy(problem, trusted)) is None:
        return None
    method = "Cholesky factor of the scaled co-moments, null directions apart"
    sizes = found.lengths, found.rank, found.condition_number
    return _Factored(found.solve, *sizes, method, redundancy=found)


def _eigenvectors(
    problem: Problem, summary: Summary, penalty: Vector | None, trusted: float
) -> _Factored:
    balanced = balanced_spectrum(
        summary,
        problem.rows,
        centred=problem.settings.centred,
        penalty=penalty,
        trusted=trusted,
    )

    def solve(right: Matrix) -> Matrix:
        whitener = balanced.whitener()
        return whitener @ (whitener.T @ right)

    spectrum = balanced.spectrum
    return _Factored(
        solve, balanced.lengths, spectrum.rank, spectrum.condition_number, spectrum.method, balanced
    )


def _relative_error(problem: Problem, solution: Solution, factored: _Factored) -> float:
    """The worst coefficient's rounding error, against its size or, if larger, one row's noise."""
    d = len(factored.lengths)
    sizes = np.abs(solution.coefficients) * factored.lengths[:, None]
    noise = np.sqrt(solution.rss) + 1e-150
    error = EPSILON * factored.condition_number**2 * np.maximum.reduce(sizes)
    worst = error / np.maximum(np.minimum.reduce(sizes), noise)
    if problem.settings.centred:
        means = np.abs(problem.origin[:d]) / factored.lengths
        cancelled = EPSILON * (means @ sizes) + error * np.sqrt(means @ means)
        floor = np.maximum(np.abs(solution.intercepts), noise * problem.weight**-0.5)
        worst = np.maximum(worst, cancelled / floor)
    return float(np.maximum.reduce(worst))


def _shortfall(problem: Problem, factored: _Factored) -> str | None:
    if problem.rows is not None:
        return None
    cure = "A summary cannot be read twice; fit on the rows for full accuracy."
    if factored.balanced is not None and not factored.balanced.spectrum.resolved:
        possible = min(
            int(np.count_nonzero(problem.squares)), problem.count - problem.settings.centred
        )
        if factored.rank < possible:
            return f"some columns are redundant to 7 digits, and were taken as exactly so. {cure}"
    if (worst := EPSILON * factored.condition_number**2) > _NOTABLE_ERROR:
        return (
            f"the columns have condition number {factored.condition_number:.0e}, which leaves the "
            f"coefficients about {max(0, -np.log10(worst)):.0f} digits. {cure}"
        )
    return None
