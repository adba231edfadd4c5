"""A streaming QR, whose triangle stands for the rows and squares nothing."""

import functools
from typing import Any

import numpy as np

from comoment.shapes import Matrix
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary
from comoment.summary.moments import Moments

_PIECE_CELLS = 1 << 16


def triangular_factor(rows: Rows, summary: Summary | Moments) -> Matrix:
    """A square, upper triangular R, whose RᵀR is the rows' products about the summary's mean."""
    size, mean = len(summary.origin), (summary.origin, summary.offset)

    def factor(part: ArrayRows) -> Matrix:
        pieces = (piece.centred(*mean) for piece in part.pieces(_PIECE_CELLS, least_rows=4 * size))
        return functools.reduce(stack_triangles, pieces, np.zeros((size, size), order="F"))

    return rows.reduce(factor, stack_triangles)


def stack_triangles(triangle: Matrix, more_rows: Matrix) -> Matrix:
    """The R of both blocks' rows."""
    upper: Any = np.linalg.qr(np.concatenate([triangle, more_rows]), mode="r")
    return upper
