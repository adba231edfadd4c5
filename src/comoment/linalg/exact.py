"""Sums and products to about 28 digits, as pairs of float64 whose sum is the value.

Matrices are cut into slices of so few bits that BLAS multiplies them without rounding
(Ozaki, Ogita, Oishi and Rump's error-free splitting).
"""

from typing import NamedTuple

import numpy as np

from comoment.runtime.devices import fetch
from comoment.shapes import Matrix


class Pair(NamedTuple):
    high: Matrix
    low: Matrix

    @classmethod
    def of(cls, value: Matrix) -> "Pair":
        return cls(value, np.zeros_like(value))

    def plus(self, other: "Pair") -> "Pair":
        total = _two_sum(self.high, other.high)
        return _two_sum(total.high, total.low + (self.low + other.low))


class Sliced:
    """A matrix made ready for nearly exact products. It takes over the array that it is given."""

    def __init__(self, matrix: Matrix) -> None:
        self._bits = (53 - max(matrix.shape).bit_length()) // 2
        self._units = _powers_of_two_above(matrix)
        matrix *= 1 / self._units
        self._slices = _slices(matrix, self._bits)

    def times(self, right: Pair) -> Pair:
        units = self._units[:, None]
        return self._product(self._slices, Pair(right.high * units, right.low * units))

    def transposed_times(self, right: Pair) -> Pair:
        product = self._product([piece.T for piece in self._slices], right)
        return Pair(product.high * self._units[:, None], product.low * self._units[:, None])

    def _product(self, left: list[Matrix], right: Pair) -> Pair:
        units = _powers_of_two_above(right.high)
        whole = right.high / units
        top, middle, rest = _slices(whole.copy(), self._bits)
        rest += right.low / units
        small = left[0] @ rest + left[1] @ (middle + rest) + left[2] @ whole
        total = _two_sum(left[0] @ top, left[0] @ middle).plus(Pair(left[1] @ top, small))
        return Pair(total.high * units, total.low * units)


def _two_sum(a: Matrix, b: Matrix) -> Pair:
    """Knuth's sum with its exact rounding error."""
    total = a + b
    share_of_b = total - a
    return Pair(total, (a - (total - share_of_b)) + (b - share_of_b))


def _powers_of_two_above(matrix: Matrix) -> Matrix:
    return np.ldexp(1.0, np.frexp(fetch(np.abs(matrix).max(axis=0)))[1])


def _slices(matrix: Matrix, bits: int) -> list[Matrix]:
    """Entries below one, as multiples of 2^-bits, multiples of 2^-2bits, and the rest."""
    slices = []
    for kept in (bits, 2 * bits):
        rounder = 1.5 * 2.0 ** (52 - kept)
        piece = matrix + rounder
        piece -= rounder
        matrix -= piece
        slices.append(piece)
    return [*slices, matrix]
