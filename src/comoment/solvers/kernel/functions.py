"""Kernels: inner products of rows in a feature space that is never formed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.linalg.operators import Standardized
from comoment.plan import LARGEST_SPARSE_SQUARE
from comoment.runtime.devices import DENSE, allocate
from comoment.shapes import DenseOrSparse, Matrix, Sparse, Vector
from comoment.solvers.kernel.products import (
    Fill,
    copying,
    dense,
    is_thin,
    row_products,
    squared_distances,
    squared_lengths,
)
from comoment.summary.kernel_input import kernel_streams

KERNELS = ("linear", "rbf", "poly", "sigmoid", "cosine")
# A mean with less than this share of the squared lengths costs under a digit, and is left in.
_NEAR = 0.8
# Beyond this γ‖x‖², expanding ‖x − y‖² into products leaves fewer than twelve digits.
_EXPANDABLE = 1e3
# exp is slow where it underflows, and so are products with what it gives there.
_NEGLIGIBLE = 200.0
_FEW_ROWS = 256


@dataclass(frozen=True, slots=True)
class Kernel:
    """`name` is one of KERNELS, "precomputed", or "callable" with a `function` of two tables."""

    name: str = "linear"
    gamma: float = 1.0
    degree: float = 3.0
    coef0: float = 1.0
    function: Callable[[Any, Any], Matrix] | None = None

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}


class Against:
    """A kernel with its second table, Y, prepared once for any number of first tables.

    Linear and RBF kernels are taken about Y's mean, so that offsets cost no digits. Centring the
    kernel removes what that changes.
    """

    @np.errstate(all="ignore")
    def __init__(self, kernel: Kernel, Y: Matrix | Sparse) -> None:
        self.kernel, self._origin = kernel, None
        # Filled in, a sparse table can be centred, so storage does not change the answer.
        self._widest_filled = 0 if _stays_sparse(kernel, Y) else LARGEST_SPARSE_SQUARE
        Y = self._prepared(Y) if kernel.name in KERNELS else Y
        lengths = squared_lengths(Y) if kernel.name == "rbf" else np.empty(0)
        if kernel.name in ("linear", "rbf") and isinstance(Y, DENSE):
            mean = np.full(len(Y), 1 / len(Y)) @ Y
            if kernel.name == "linear":  # A constant column's products must be exactly zero.
                self._origin = np.clip(mean, Y.min(axis=0), Y.max(axis=0))
                Y = Y - self._origin
            elif not _is_near(mean, lengths.sum() / len(Y)):
                self._origin, Y = mean, Y - mean
                lengths = squared_lengths(Y)
        self._Y, self._of_y = Y, kernel.gamma * lengths

    def __call__(self, X: Matrix | Sparse | None = None) -> Matrix:
        """kernel(X, Y), or kernel(Y, Y)."""
        first = self._Y if X is None else X
        out = allocate((first.shape[0], self._Y.shape[0]), first)
        return self.blocks(X)(slice(None), slice(None), out)

    def blocks(self, given: Matrix | Sparse | None = None) -> Fill:
        X = self._Y if given is None else given
        Y, function = self._Y, self.kernel.function
        if self.kernel.name == "precomputed":
            return copying(lambda rows, columns: dense(X[rows, columns]))
        if function is not None:

            def called(rows: slice, columns: slice) -> Matrix:
                first = X[rows]  # Given one table twice, the function computes half of the pairs.
                return function(first, first if X is Y and rows == columns else Y[columns])

            return copying(called)
        X = X if given is None else self._prepared(X)
        products = row_products(X, Y)
        if self.kernel.name == "rbf":
            gamma, of_y = self.kernel.gamma, self._of_y
            return _rbf(gamma, products, X, Y, of_y if X is Y else gamma * squared_lengths(X), of_y)
        return lambda rows, columns, out: self._of_products(products(rows, columns, out))

    def trace(self, X: Matrix | Sparse) -> float:
        """The sum of each row's kernel with itself."""
        if (function := self.kernel.function) is not None:
            return sum(function(X[[row]], X[[row]]).item() for row in range(X.shape[0]))
        if self.kernel.name == "rbf":
            return float(X.shape[0])
        return float(self._of_products(squared_lengths(self._prepared(X))).sum())

    def _prepared(self, X: DenseOrSparse) -> Matrix | Sparse:
        X = (dense(X) if X.shape[1] <= self._widest_filled else X).astype(np.float64, copy=False)
        if self.kernel.name == "cosine":
            lengths = np.sqrt(squared_lengths(X))
            inverses = 1 / np.where(lengths > 0, lengths, 1.0)[:, None]
            return X * inverses if isinstance(X, DENSE) else X.multiply(inverses).tocsr()
        return X if self._origin is None else dense(X) - self._origin

    @np.errstate(all="ignore")
    def _of_products(self, products: Matrix) -> Matrix:
        """The kernel, in place, from the rows' inner products."""
        kernel = self.kernel
        if kernel.name not in ("poly", "sigmoid"):
            return products
        products *= kernel.gamma
        products += kernel.coef0
        if kernel.name == "sigmoid":
            return np.tanh(products, out=products)
        if kernel.degree == 3:  # NumPy has a fast square, but no fast cube.
            products *= np.square(products)
        else:
            products **= kernel.degree
        return products


def own_blocks(kernel: Kernel, X: Matrix | Sparse) -> Fill:
    """The blocks of kernel(X, X). A few long rows are centred and multiplied in one read."""
    n, d = X.shape
    if kernel.name != "rbf" or n > min(d, _FEW_ROWS) or not kernel_streams(X):
        return Against(kernel, X).blocks()
    mean = (np.full(n, 1 / n, X.dtype) @ X).astype(np.float64)
    whole = Standardized(X, mean, np.ones(d), np.ones(n)).row_products()
    own = kernel.gamma * whole.diagonal()
    return _rbf(kernel.gamma, copying(lambda *block: whole[block]), X, X, own, own)


def require_finite_kernel(values: Matrix) -> None:
    if not np.isfinite(values).all():
        raise InputError(
            "the kernel's values are not finite. Standardise the columns, lower gamma, or use a "
            "whole number for degree."
        )


def _rbf(
    gamma: float, products: Fill, X: DenseOrSparse, Y: DenseOrSparse, of_x: Vector, of_y: Vector
) -> Fill:
    """exp(2γ x·y − γ‖x‖² − γ‖y‖²), or exp(−γ‖x − y‖²) where those terms would cancel.

    `of_x` and `of_y` are γ‖x‖² and γ‖y‖², about the same origin as the products.
    """
    far = of_y > _EXPANDABLE
    underflows = bool(2 * (of_x.max() + of_y.max()) > _NEGLIGIBLE)

    @np.errstate(all="ignore")
    def fill(rows: slice, columns: slice, out: Matrix) -> Matrix:
        products(rows, columns, out)
        out *= 2 * gamma
        out -= of_x[rows, None]
        out -= of_y[columns]
        if far[columns].any():
            # Only pairs that may be near each other matter: for the rest, exp gives zero.
            near = np.nonzero((out > -40 - 1e-13 * of_y[columns]) & far[columns])
            if len(near[0]):
                out[near] = -gamma * squared_distances(X[rows], Y[columns], *near)
        if underflows:
            np.maximum(out, -_NEGLIGIBLE, out=out)
        return np.exp(out, out=out)

    return fill


def _stays_sparse(kernel: Kernel, Y: DenseOrSparse) -> bool:
    """Whether Y is multiplied faster as it is, and would lose no digits by not being centred."""
    if isinstance(Y, DENSE) or kernel.name == "linear" or not is_thin(Y):
        return False
    n = Y.shape[0]
    return _is_near(np.full(n, 1 / n) @ Y, np.square(Y.data, dtype=np.float64).sum() / n)


def _is_near(mean: Vector, mean_squared_length: float) -> bool:
    return bool(np.square(mean).sum() < _NEAR * mean_squared_length < np.inf)
