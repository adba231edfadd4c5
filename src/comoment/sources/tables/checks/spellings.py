"""What a column's numbers lose in being parsed: their %, their currency, their leading zeros."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.shapes import Matrix, Vector
from comoment.sources.tables.names import quoted
from comoment.sources.tables.schema import SET_BY_ROLE, Column
from comoment.sources.tables.values.cells import end_to_end
from comoment.sources.tables.values.numbers import CURRENCY

_SIGNED = f"(%|{CURRENCY})"
_PADDED = r"^\s*(0)[0-9]{2,}\s*$"


class Spellings:
    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self._bare = np.zeros(len(columns), dtype=bool)  # Has a number with no %, other than 0.
        # By column and sign, the first row index and cell to have it. Padding is the sign "0".
        self._first: dict[int, dict[str, tuple[int, str]]] = {}

    def add(
        self, columns: list[pl.Series], values: Matrix, low: Vector, high: Vector, start: int
    ) -> None:
        bare = (low < 0) | (high > 0)
        texts = [
            at
            for at, cells in enumerate(columns)
            if isinstance(cells.dtype, pl.String) and self._columns[at].reads_as != "date"
        ]
        if not texts:
            self._bare |= bare
            return
        marked = end_to_end([columns[at] for at in texts]).str.contains(f"{_SIGNED}|{_PADDED}")
        rows = marked.fill_null(False).to_numpy().reshape(len(texts), len(values))
        for at in (texts[i] for i in np.flatnonzero(rows.any(axis=1))):
            cells, counts = columns[at], np.abs(values[:, at]) > 0
            signs = cells.str.extract(_SIGNED).fill_null(cells.str.extract(_PADDED)).fill_null("")
            bare[at] = (counts & (signs != "%").to_numpy()).any()
            for row in (signs.set(pl.Series(~counts), "")).arg_unique():
                if counts[row] and signs[row]:
                    first = self._first.setdefault(at, {})
                    first.setdefault(signs[row], (start + row, cells[row].strip()))
        self._bare |= bare

    def __add__(self, later: "Spellings") -> "Spellings":
        both = Spellings(self._columns)
        both._bare = self._bare | later._bare
        for at in self._first | later._first:
            both._first[at] = later._first.get(at, {}) | self._first.get(at, {})
        return both

    def notices(self, number: Callable[[int], int]) -> Iterator[str]:
        """A column on two scales is an error."""
        for at, first in sorted(self._first.items()):
            column = self._columns[at]
            seen = {s: f"{quoted(cell)} in row {number(row):,}" for s, (row, cell) in first.items()}
            padded, scales = seen.pop("0", None), list(seen.values())
            if "%" in seen and self._bare[at]:
                scales.append("numbers that have no %")
            if len(scales) > 1:
                raise InputError(
                    f"column {column.name!r} mixes {scales[0]} with {scales[1]}. "
                    "Write them all in one unit, or leave the column out with --drop."
                )
            if padded and column.role == "number" and column.reason != SET_BY_ROLE:
                yield (
                    f"Column {column.name!r} is read as a number, and has {padded}. If it holds "
                    f'codes, pass --role "{column.name}=category".'
                )
