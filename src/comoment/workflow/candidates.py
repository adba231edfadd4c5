"""The families of models: tuned by cross-validation, compared, and fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.selection.curve import Curve
from comoment.selection.folds import Fold
from comoment.selection.search import search_components, search_elastic_net, search_ridge
from comoment.shapes import Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.lasso.path import elastic_net_path
from comoment.solvers.linear import fit_components, fit_linear, fit_penalised
from comoment.solvers.problem import Fit, Problem
from comoment.solvers.ridge import ridge_basis
from comoment.solvers.spectrum import balanced_spectrum
from comoment.workflow.request import Request

MODEL_NAMES = {
    "ols": "least squares",
    "ridge": "ridge",
    "lasso": "lasso",
    "elastic-net": "elastic net",
    "pcr": "PC regression",
}
# Among models that are as good and as small as each other, the first is the easiest to explain.
_PLAINEST_FIRST = ("ols", "lasso", "ridge", "elastic-net", "pcr")
# Errors that differ by less than this share are the same for any purpose.
_NEGLIGIBLE = 1e-4
# An error below this share of the target's variance is lost in the rounding of a summary.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Setting:
    """A family with its α, its L1 ratio or its count of components, where it has one."""

    model: str
    alpha: float | None = None
    l1_ratio: float | None = None
    components: int | None = None

    @property
    def sparse(self) -> bool:
        return self.l1_ratio is not None

    def fit(self, problem: Problem) -> Fit:
        if self.l1_ratio is not None:
            return fit_penalised(problem, self.alpha or 0.0, self.l1_ratio)
        if self.components is not None:
            return fit_components(problem, self.components)
        return fit_linear(problem, self.alpha or 0.0)

    def in_fold(self, fold: Fold) -> Vector:
        """The coefficients that cross-validation scored."""
        if self.sparse:
            return self.fit(fold.training).coefficients[0]
        return fold.basis.coefficients(self._kept(fold.basis)[None])[0, 0]

    def whitener(self, problem: Problem, coefficients: Vector, fold: Fold | None) -> Matrix:
        """B such that ‖(x − mean) B‖² is a row's leverage. Only a summary has one."""
        active = np.flatnonzero(coefficients)
        if problem.summary is None or not len(active):
            return np.empty((len(coefficients), 0))
        if self.l1_ratio is None:
            basis = fold.basis if fold else ridge_basis(problem)
            kept = self._kept(basis)
            return basis.lift(np.diag(np.sqrt(kept))[:, kept > 0])
        ridge = (self.alpha or 0.0) * (1 - self.l1_ratio) * problem.weight
        penalty = ridge * problem.l2_weights[active] if ridge else None
        own = balanced_spectrum(problem.summary.select(active), penalty=penalty).whitener()
        whitener = np.zeros((len(coefficients), own.shape[1]))
        whitener[active] = own
        return whitener

    def parameters(self, fold: Fold) -> float:
        """The effective number of coefficients."""
        if self.sparse and self.l1_ratio:
            return float(np.count_nonzero(self.in_fold(fold)))
        alpha = (self.alpha or 0.0) * (fold.training.weight if self.sparse else 1.0)
        return float(Setting(self.model, alpha, None, self.components)._kept(fold.basis).sum())

    def path(self, problem: Problem, grid: Vector) -> Matrix:
        """One row of coefficients for each value of the grid."""
        if self.l1_ratio is not None:
            return elastic_net_path(problem, grid, self.l1_ratio).coefficients[:, 0]
        basis = ridge_basis(problem)
        kept = basis.kept(grid) if self.components is None else basis.leading(grid.astype(int))
        return basis.coefficients(kept)[:, 0]

    def _kept(self, basis: Basis) -> Vector:
        if self.components is not None:
            return basis.leading(np.array([self.components]))[0]
        return basis.kept(np.array([self.alpha or 0.0]))[0]


@dataclass(frozen=True, eq=False)
class Candidate:
    setting: Setting
    curve: Curve  # The cross-validated error at each setting that was tried.
    index: int
    parameters: float  # The effective number of coefficients, in the last fold.

    @property
    def model(self) -> str:
        return self.setting.model

    @property
    def cv_mse(self) -> float:
        return float(self.curve.mean[self.index])

    @property
    def cv_se(self) -> float:
        return float(self.curve.standard_error[self.index])

    @property
    def by_fold(self) -> Vector:
        return self.curve.by_fold[self.index]

    def to_dict(self) -> dict[str, Any]:
        errors = {"cv_mse": self.cv_mse, "cv_se": self.cv_se, "by_fold": self.by_fold.tolist()}
        return vars(self.setting) | errors | {"parameters": self.parameters}


def tune(family: str, whole: Problem, folds: Sequence[Fold], request: Request) -> Candidate:
    alphas = None if request.alpha is None else np.array([float(request.alpha)])
    ratio = {"lasso": 1.0, "elastic-net": 0.5 if request.l1_ratio is None else request.l1_ratio}
    if family in ratio:
        depth = 1e-4 if whole.count > whole.n_features else 1e-2
        grid = 100 if alphas is None else alphas
        curve = search_elastic_net(whole, folds, ratio[family], grid, depth)
    elif family == "pcr":
        counts = None if request.components is None else np.array([request.components])
        curve = search_components(whole, folds, counts)
    else:
        curve = search_ridge(whole, folds, np.zeros(1) if family == "ols" else alphas)
    index = curve.best(one_standard_error=request.one_se)
    value = curve.grid[index].item()
    if family == "pcr":
        setting = Setting(family, components=value)
    else:
        setting = Setting(family, None if family == "ols" else value, ratio.get(family))
    return Candidate(setting, curve, index, setting.parameters(folds[-1]))


def within_noise(candidates: Sequence[Candidate], variance: float, one_se: bool) -> list[Candidate]:
    """The best and those that the folds cannot tell from it, simplest first.

    Candidates share their folds, so the noise is the standard error of the paired differences.
    """
    best = min(candidates, key=lambda candidate: candidate.cv_mse)
    floor = max(_NEGLIGIBLE * best.cv_mse, _ROUNDING * variance, best.cv_se * one_se)

    def is_close(candidate: Candidate) -> bool:
        excess = Curve.of(np.zeros(1), (candidate.by_fold - best.by_fold)[None])
        # One disastrous fold has a mean as large as its standard error, and is not noise.
        return excess.mean[0] <= max(min(excess.standard_error[0], best.cv_se), floor)

    def size(candidate: Candidate) -> tuple[int, int]:
        # Where there is no noise to guard against, a penalty could only spoil an exact fit.
        exact = best.cv_mse <= _ROUNDING * variance
        return 0 if exact else round(candidate.parameters), _PLAINEST_FIRST.index(candidate.model)

    return sorted(filter(is_close, candidates), key=size)
