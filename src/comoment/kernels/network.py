"""A network's mini-batch steps in float32. In NumPy, a step's fifty calls outlast its arithmetic.

A layer's parameters are a row-major block of weights with a last row of biases. A row of `work`
holds one layer's outputs or errors for a batch, each case followed by a 1 that meets those biases.
"""

import ctypes
import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Indices, Matrix, Vector

ACTIVATIONS = "linear", "relu", "elu", "tanh", "sigmoid"
_LINEAR, _RELU, _ELU, _TANH, _SIGMOID = range(len(ACTIVATIONS))
_AS_IS, _TRANSPOSED = b"NT"
_ZERO, _HALF, _ONE, _TWO, _FLAT = np.array([0, 0.5, 1, 2, -18], np.float32)
_HALVINGS = 6
_SERIES = tuple(np.float32(2.0 ** (-_HALVINGS * k) / math.factorial(k)) for k in range(6, 0, -1))

# NaN and infinity must survive to show a diverged run.
_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
_loop, _inlined = kernel(fastmath=_FASTMATH), kernel(fastmath=_FASTMATH, forceinline=True)


class Network(NamedTuple):
    """`weights` multiply each column's squared error. `sgemm` is the address of BLAS's product."""

    widths: Indices
    activations: Indices
    weights: Vector
    work: Matrix
    sgemm: int

    @classmethod
    def of(
        cls, widths: tuple[int, ...], activations: tuple[str, ...], weights: Vector, size: int
    ) -> "Network":
        from scipy.linalg import cython_blas

        routine = cython_blas.__pyx_capi__["sgemm"]
        name = _python_function("PyCapsule_GetName", ctypes.c_char_p)(routine)
        address = _python_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.c_char_p)
        kinds = np.array([ACTIVATIONS.index(activation) for activation in activations])
        work = np.zeros((len(widths) + 2, size * (max(widths) + 1)), np.float32)
        return cls(np.array(widths), kinds, weights, work, address(routine, name))


def _python_function(name: str, result: Any, *others: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, *others)((name, ctypes.pythonapi))


@cache
def steps(rule: Callable[..., Any]) -> Callable[..., None]:
    """A kernel that deals each row of `orders` in batches, at that row of `rates`.

    It adds each batch's loss to `losses`. `vectors` are θ, its gradient and the rule's moments.
    """
    rule = _inlined(rule)

    def run(
        X: Matrix,
        orders: Indices,
        size: int,
        rates: Matrix,
        step: int,
        vectors: Any,
        constants: Any,
        network: Network,
        losses: Vector,
    ) -> None:
        theta, gradient, first, second = vectors
        for epoch in range(len(orders)):
            for batch in range(rates.shape[1]):
                chosen, rate = orders[epoch, batch * size : (batch + 1) * size], rates[epoch, batch]
                losses[epoch] += backpropagate(X, chosen, theta, gradient, network)
                step += 1
                for j in range(len(theta)):
                    direction, _, first[j], second[j] = rule(
                        gradient[j], first[j], second[j], float(step), *constants
                    )
                    theta[j] -= rate * direction

    return _loop(run)


@_loop
def backpropagate(
    X: Matrix, chosen: Indices, theta: Vector, gradient: Vector, network: Network
) -> float:
    """The weighted sum of (output − X)² over the chosen rows. Its gradient fills `gradient`."""
    widths, activations, weights, work, sgemm = network
    (m, d), depth, start, loss = (len(chosen), X.shape[1]), len(activations), 0, 0.0
    for i in range(m):
        row, copy = X[chosen[i]], work[0, i * (d + 1) :]
        for j in range(d):
            copy[j] = row[j]
    for layer in range(depth):
        inputs, outputs = widths[layer] + 1, widths[layer + 1]
        for i in range(m):
            work[layer, (i + 1) * inputs - 1] = _ONE
        left, block = (work[layer], inputs, _AS_IS), (theta[start:], outputs, _AS_IS)
        _multiply(sgemm, (m, inputs, outputs), left, block, work[layer + 1], outputs + 1)
        _activate(activations[layer], work[layer + 1, : m * (outputs + 1)])
        start += inputs * outputs
    error, spare = work[depth + 1], work[depth + 2]
    for i in range(m):
        row, rebuilt, own = X[chosen[i]], work[depth, i * (d + 1) :], error[i * (d + 1) :]
        for j in range(d):
            gap = rebuilt[j] - row[j]
            own[j] = _TWO * weights[j] * gap
            loss += weights[j] * gap * gap
    for layer in range(depth - 1, -1, -1):
        inputs, outputs = widths[layer] + 1, widths[layer + 1]
        start -= inputs * outputs
        left, right = (work[layer], inputs, _TRANSPOSED), (error, outputs + 1, _AS_IS)
        _multiply(sgemm, (inputs, m, outputs), left, right, gradient[start:], outputs)
        if layer:
            block = theta[start:], outputs, _TRANSPOSED
            _multiply(sgemm, (m, outputs, inputs - 1), right, block, spare, inputs)
            error, spare = spare, error
            _apply_slopes(activations[layer - 1], work[layer, : m * inputs], error)
    return loss


@_inlined
def _multiply(sgemm: int, sides: Any, left: Any, right: Any, product: Vector, stride: int) -> None:
    """Each factor is its cells, the distance between its stored rows, and how it is to be read."""
    (n_rows, n_terms, n_columns), (A, a_stride, a_way), (B, b_stride, b_way) = sides, left, right
    # BLAS reads by columns, so it is asked for the transpose.
    shapes, factors = (b_way, a_way, n_columns, n_rows, n_terms), (B, b_stride, A, a_stride)
    kernels.intrinsics.call_fortran(sgemm, (*shapes, _ONE, *factors, _ZERO, product, stride))


@_loop
def _activate(kind: int, x: Vector) -> None:
    if kind == _RELU:
        for j in range(len(x)):
            x[j] = _ZERO if x[j] < _ZERO else x[j]
    elif kind == _ELU:
        for j in range(len(x)):
            x[j] = _expm1(x[j]) if x[j] < _ZERO else x[j]
    elif kind != _LINEAR:
        scale, level = (_ONE, _ZERO) if kind == _TANH else (_HALF, _HALF)
        for j in range(len(x)):
            below_one = _expm1(-_TWO * scale * abs(x[j]))
            x[j] = np.copysign(below_one / (_TWO + below_one), x[j]) * scale + level


@_loop
def _apply_slopes(kind: int, y: Vector, error: Vector) -> None:
    for j in range(len(y) if kind != _LINEAR else 0):
        if kind == _RELU:
            error[j] = error[j] if y[j] > _ZERO else _ZERO
        elif kind == _ELU:
            error[j] *= y[j] + _ONE if y[j] < _ZERO else _ONE
        else:
            error[j] *= (_ONE if kind == _TANH else y[j]) - y[j] * y[j]


@_inlined
def _expm1(x: Any) -> Any:
    """eˣ − 1 for x ≤ 0, to float32's precision. Unlike the C library's, it vectorises."""
    x, found = _FLAT if x < _FLAT else x, _ZERO
    for coefficient in _SERIES:
        found = (found + coefficient) * x
    for _ in range(_HALVINGS):
        found *= found + _TWO
    return found
