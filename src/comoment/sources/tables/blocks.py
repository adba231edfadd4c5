"""Rows as the solvers take them: a matrix of numbers and a matrix of codes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment.shapes import Indices, Matrix


class Block(NamedTuple):
    first_row: int  # How many data rows come before it.
    numbers: Matrix  # NaN for gaps. Dates are days since 1970.
    codes: Indices  # Positions in the table's lists of levels, and -1 for gaps.
    texts: list[pl.Series]
    progress: float

    @property
    def n_rows(self) -> int:
        return len(self.numbers)


def resized(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """The same rows in blocks of `size`, so that sums round alike however a table is stored."""
    held: list[Block] = []
    n_held = 0
    for block in blocks:
        start = 0
        while start < block.n_rows:
            if n_held == size:
                yield _join(held)
                held, n_held = [], 0
            held.append(_part(block, start, size - n_held))
            start += held[-1].n_rows
            n_held += held[-1].n_rows
    if held:
        yield _join(held)._replace(progress=1.0)


def _part(block: Block, start: int, length: int) -> Block:
    rows = slice(start, start + length)
    texts = [text.slice(start, length) for text in block.texts]
    first_row = block.first_row + start
    return Block(first_row, block.numbers[rows], block.codes[rows], texts, block.progress)


def _join(parts: list[Block]) -> Block:
    def stack(matrices: list[np.ndarray]) -> np.ndarray:
        return np.asfortranarray(np.concatenate(matrices) if len(parts) > 1 else matrices[0])

    return Block(
        parts[0].first_row,
        stack([part.numbers for part in parts]),
        stack([part.codes for part in parts]),
        [pl.concat(texts) for texts in zip(*(part.texts for part in parts), strict=True)],
        parts[-1].progress,
    )
