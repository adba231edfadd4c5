"""Kernel principal component analysis."""

import copy
import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from comoment.errors import InputError
from comoment.estimators.reducer import Reducer
from comoment.estimators.rowwise import rowwise
from comoment.linalg.krylov import TOLERANCE
from comoment.runtime.devices import beside, fetch, native
from comoment.shapes import Matrix
from comoment.solvers.kernel.components import KernelComponents, require_finite_rows
from comoment.solvers.kernel.exact import exact_kernel_pca, require_exact_fits, require_symmetric
from comoment.solvers.kernel.functions import KERNELS, Kernel
from comoment.solvers.kernel.nystroem import nystroem_kernel_pca, require_few_landmarks
from comoment.solvers.kernel.preimages import learn_preimages, require_preimages_fit
from comoment.sources import arguments
from comoment.sources.arrays import float_type
from comoment.sources.inputs import in_one_place, read_rows
from comoment.sources.rows import ArrayRows

_NYSTROEM = "n_landmarks=1000"


class KernelPCA(Reducer):
    """PCA in a kernel's feature space. It is exact unless `n_landmarks` is given.

    Parameters and attributes are those of `sklearn.decomposition.KernelPCA`, and also:

    n_landmarks : int or None
        Use the Nyström approximation, on this many rows chosen by `random_state`. They are then
        `X_fit_`, and there is no `eigenvectors_`, which would have a row for every row of X.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., Any] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        n_landmarks: int | None = None,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.n_landmarks = n_landmarks
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(_rows(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        rows = _rows(X)
        scores = self._fit(rows)
        scores = self._model.transform(rows.X) if scores is None else scores
        return native(beside(scores, rows.X).astype(float_type(rows.X), copy=False), X)

    @rowwise
    def transform(self, X: Any) -> Matrix:
        matrix = self._read_new(X)
        return self._model.transform(matrix).astype(float_type(matrix), copy=False)

    @rowwise
    def inverse_transform(self, X: Any) -> Matrix:
        """Pre-images: the rows that would have these scores, as nearly as was learned at fit."""
        self._require_fitted()
        if self._preimages is None:
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True.")
        scores = self._read_scores(X, self._model.k)
        return self._preimages.restore(scores).astype(float_type(scores), copy=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def _fit(self, rows: ArrayRows) -> Matrix | None:
        """Returns the rows' scores where the fit gives them for free."""
        kernel, k = self._kernel(rows.n_features), self.n_components
        k = None if k is None else min(arguments.count("n_components", k), len(rows))
        self._check(rows, kernel, k)
        model, vectors = self._solve(rows, kernel, k)
        if self.remove_zero_eig:
            rank = int(np.count_nonzero(model.eigenvalues))
            kept = model.coefficients[:, :rank], model.eigenvalues[:rank]
            model = replace(model, coefficients=kept[0], eigenvalues=kept[1])
        vectors = None if vectors is None else vectors[:, : model.k]
        scores = None if vectors is None else vectors * np.sqrt(model.eigenvalues)
        preimages = None
        if self.fit_inverse_transform:
            known = fetch(model.transform(model.basis)) if scores is None else scores.copy()
            basis = model.basis.toarray() if rows.sparse else model.basis  # type: ignore[union-attr]
            preimages = learn_preimages(kernel, known, basis, float(self.alpha))

        for stale in ("eigenvectors_", "dual_coef_", "X_transformed_fit_"):
            self.__dict__.pop(stale, None)
        self._model, self._preimages = model, preimages
        self.eigenvalues_, self.X_fit_, self.gamma_ = (
            model.eigenvalues,
            native(model.basis),
            kernel.gamma,
        )
        self.explained_variance_, self.explained_variance_ratio_ = model.variances, model.ratios
        self.diagnostics_ = model.diagnostics
        if vectors is not None:
            self.eigenvectors_ = vectors
        if preimages is not None:
            self.dual_coef_, self.X_transformed_fit_ = preimages.coefficients, preimages.known
        self._remember(rows)
        return scores

    def _kernel(self, n_features: int) -> Kernel:
        gamma = 1 / n_features if self.gamma is None else arguments.number("gamma", self.gamma)
        if callable(self.kernel):
            from sklearn.metrics import pairwise_kernels

            given = self.kernel_params or {}
            function = functools.partial(pairwise_kernels, metric=self.kernel, **given)
            return Kernel("callable", gamma, function=function)
        arguments.choice("kernel", self.kernel, (*KERNELS, "precomputed"))
        coef0 = arguments.number("coef0", self.coef0, -math.inf)
        return Kernel(self.kernel, gamma, arguments.number("degree", self.degree), coef0)

    def _check(self, rows: ArrayRows, kernel: Kernel, k: int | None) -> None:
        solvers = "auto", "dense", "arpack", "randomized"
        arguments.choice("eigen_solver", self.eigen_solver, solvers)
        arguments.number("alpha", self.alpha)
        if len(rows) < 2:
            raise InputError("kernel PCA needs at least 2 rows, but got 1 sample.")
        if self.n_landmarks is None:
            require_exact_fits(len(rows), k, _NYSTROEM)
        else:
            require_few_landmarks(arguments.count("n_landmarks", self.n_landmarks, 2), k)
        if self.fit_inverse_transform:
            require_preimages_fit(min(len(rows), self.n_landmarks or len(rows)), kernel, _NYSTROEM)
        require_finite_rows(rows)
        if kernel.name == "precomputed":
            if self.fit_inverse_transform or self.n_landmarks is not None:
                raise InputError(
                    "fit_inverse_transform and n_landmarks need rows, not a precomputed kernel."
                )
            require_symmetric(rows.X)

    def _solve(
        self, rows: ArrayRows, kernel: Kernel, k: int | None
    ) -> tuple[KernelComponents, Matrix | None]:
        if self.n_landmarks is None:
            tolerance = arguments.number("tol", self.tol, 0, 1) or TOLERANCE
            X = copy.deepcopy(rows.X) if self.copy_X else rows.X
            return exact_kernel_pca(X, kernel, k, tolerance, with_scipy=True)
        rng = np.random.default_rng(self._seed())
        chosen = np.sort(rng.choice(len(rows), min(self.n_landmarks, len(rows)), replace=False))
        return nystroem_kernel_pca(rows, rows.X[chosen], kernel, k), None


def _rows(X: Any) -> ArrayRows:
    return in_one_place(read_rows(X), "fitting a kernel PCA")
