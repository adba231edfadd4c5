"""Kernels: inner products of rows in a feature space that is never formed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.plan import LARGEST_SPARSE_SQUARE
from comoment.shapes import Matrix, Sparse, Vector

KERNELS = ("linear", "rbf", "poly", "sigmoid", "cosine")
# Beyond this γ‖x‖², expanding ‖x − y‖² into products leaves fewer than twelve digits.
_EXPANDABLE = 1e3

# Writes the kernel of some rows of X with some rows of Y into an array, and returns that array.
Fill = Callable[[slice, slice, Matrix], Matrix]


@dataclass(frozen=True, slots=True)
class Kernel:
    """`name` is one of KERNELS, "precomputed", or "callable" with a `function` of two tables."""

    name: str = "linear"
    gamma: float = 1.0
    degree: float = 3.0
    coef0: float = 1.0
    function: Callable[[Any, Any], Matrix] | None = None

    def __call__(self, X: Matrix | Sparse, Y: Matrix | Sparse) -> Matrix:
        everything = slice(None)
        return self.against(Y)(X)(everything, everything, np.empty((X.shape[0], Y.shape[0])))

    def against(self, Y: Matrix | Sparse) -> Callable[[Matrix | Sparse], Fill]:
        """Prepare Y once, for any number of X.

        The linear kernel is taken about Y's mean, which centring removes, so offsets cost nothing.
        """
        if self.name == "precomputed":
            return lambda X: _copying(lambda rows, columns: _dense(X[rows, columns]))
        if (function := self.function) is not None:
            return lambda X: _copying(lambda rows, columns: function(X[rows], Y[columns]))
        Y = _floats(Y)
        shifts = self.name in ("linear", "rbf") and isinstance(Y, np.ndarray)
        origin = np.clip(Y.mean(axis=0), Y.min(axis=0), Y.max(axis=0)) if shifts else None
        right = self._prepared(Y, origin)
        if self.name == "rbf":
            halves = self.gamma * _squared_lengths(right)
            return lambda X: self._rbf(self._prepared(X, origin), right, halves)
        return lambda X: self._of_products(self._prepared(X, origin), right)

    def _prepared(self, X: Matrix | Sparse, origin: Vector | None) -> Matrix | Sparse:
        X = _floats(X)
        if self.name == "cosine":
            lengths = np.sqrt(_squared_lengths(X))
            inverses = 1 / np.where(lengths > 0, lengths, 1.0)[:, None]
            return X * inverses if isinstance(X, np.ndarray) else X.multiply(inverses).tocsr()
        return X if origin is None else _dense(X) - origin

    def _of_products(self, X: Matrix | Sparse, Y: Matrix | Sparse) -> Fill:
        @np.errstate(all="ignore")
        def fill(rows: slice, columns: slice, out: Matrix) -> Matrix:
            _products(X[rows], Y[columns], out)
            if self.name in ("poly", "sigmoid"):
                out *= self.gamma
                out += self.coef0
                return np.tanh(out, out=out) if self.name == "sigmoid" else _raise(out, self.degree)
            return out

        return fill

    def _rbf(self, X: Matrix | Sparse, Y: Matrix | Sparse, of_y: Vector) -> Fill:
        """exp(2γ x·y − γ‖x‖² − γ‖y‖²), or exp(−γ‖x − y‖²) where those terms would cancel."""
        of_x, doubled = self.gamma * _squared_lengths(X), X * (2 * self.gamma)
        dense = isinstance(X, np.ndarray) and isinstance(Y, np.ndarray)
        far_y = of_y > _EXPANDABLE

        @np.errstate(all="ignore")
        def fill(rows: slice, columns: slice, out: Matrix) -> Matrix:
            _products(doubled[rows], Y[columns], out)
            out -= of_x[rows, None]
            out -= of_y[columns]
            if far_y[columns].any():
                # Only pairs that may be near each other matter: for the rest, exp gives zero.
                near = np.nonzero((out > -40 - 1e-13 * of_y[columns]) & far_y[columns])
                step = max(1, (1 << 20) // X.shape[1]) if dense else 1 << 12
                for start in range(0, len(near[0]), step):
                    i, j = (index[start : start + step] for index in near)
                    out[i, j] = -self.gamma * _squared_lengths(X[rows][i] - Y[columns][j])
            return np.exp(out, out=out)

        return fill


def require_finite_kernel(values: Matrix) -> None:
    if not np.isfinite(values).all():
        raise InputError(
            "the kernel's values are not finite. Standardise the columns, lower gamma, or use a "
            "whole number for degree."
        )


def _copying(block: Callable[[slice, slice], Matrix]) -> Fill:
    def fill(rows: slice, columns: slice, out: Matrix) -> Matrix:
        out[:] = block(rows, columns)
        return out

    return fill


def _raise(values: Matrix, degree: float) -> Matrix:
    if degree == 3:  # NumPy has a fast square, but no fast cube.
        return np.multiply(values, values * values, out=values)
    values **= degree
    return values


def _products(X: Matrix | Sparse, Y: Matrix | Sparse, out: Matrix) -> None:
    if isinstance(X, np.ndarray) and isinstance(Y, np.ndarray):
        np.matmul(X, Y.T, out=out)
    else:
        out[:] = _dense(X @ Y.T)


def _floats(X: Matrix | Sparse) -> Matrix | Sparse:
    """float64, and dense unless that would be large, so that storage does not change the answer."""
    return (_dense(X) if X.shape[1] <= LARGEST_SPARSE_SQUARE else X).astype(np.float64, copy=False)


def _dense(X: Matrix | Sparse) -> Matrix:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _squared_lengths(X: Matrix | Sparse) -> Vector:
    return np.einsum("ij,ij->i", X, X) if isinstance(X, np.ndarray) else X.power(2).sum(axis=1)
