"""The second pass for ill-conditioned tables: a streaming QR, which squares nothing."""

import functools
from typing import Any

import numpy as np

from comoment.shapes import Matrix
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary
from comoment.summary.moments import Moments

_PIECE_CELLS = 1 << 16


def triangular_factor(rows: Rows, summary: Summary | Moments, *, centred: bool = True) -> Matrix:
    """A square, upper triangular R with RᵀR = `summary.products(centred=centred)`."""
    size = len(summary.origin)
    origin, offset = summary.origin, summary.offset

    def prepared(piece: ArrayRows) -> Matrix:
        columns = piece.stacked()
        if centred:
            columns -= origin
            columns -= offset
        if piece.weights is not None:
            columns *= np.sqrt(piece.weights)[:, None]
        return columns

    def factor(part: ArrayRows) -> Matrix:
        pieces = map(prepared, part.pieces(_PIECE_CELLS, least_rows=4 * size))
        return functools.reduce(stack_triangles, pieces, np.zeros((size, size), order="F"))

    return rows.reduce(factor, stack_triangles)


def stack_triangles(triangle: Matrix, more_rows: Matrix) -> Matrix:
    """The R of both blocks' rows."""
    upper: Any = np.linalg.qr(np.concatenate([triangle, more_rows]), mode="r")
    return upper
