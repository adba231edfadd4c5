"""What a column's numbers lose in being parsed: their %, their currency, their leading zeros."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.sources.tables.checks.stretch import Stretch
from comoment.sources.tables.names import quoted
from comoment.sources.tables.schema import SET_BY_ROLE, Column
from comoment.sources.tables.values.cells import end_to_end
from comoment.sources.tables.values.numbers import CURRENCY

_SIGNED = f"(%|{CURRENCY})"
# Without their %, percentages are a hundred times their size. Other numbers are seldom ten times.
_TOO_LARGE, _LARGEST_FRACTION = 10, 2
_PADDED = r"^\s*(0)[0-9]{2,}\s*$"


class Spellings:
    def __init__(self, columns: list[Column]) -> None:
        self._columns = columns
        self._bare = np.zeros(len(columns))  # The size of the largest number that has no %.
        # By column and sign, the first row index and cell to have it. Padding is the sign "0".
        self._first: dict[int, dict[str, tuple[int, str]]] = {}

    def add(self, rows: Stretch) -> None:
        bare = np.fmax(-rows.low, rows.high)
        texts = [at for at in rows.texts if self._columns[at].reads_as != "date"]
        if texts:
            marked = end_to_end([rows.texts[at] for at in texts]).str.contains(
                f"{_SIGNED}|{_PADDED}"
            )
            found = marked.fill_null(False).to_numpy().reshape(len(texts), -1).any(axis=1)
            for at in np.compress(found, texts).tolist():
                bare[at] = self._add_signed(at, rows)
        self._bare = np.fmax(self._bare, bare)

    def _add_signed(self, at: int, rows: Stretch) -> float:
        """Note a column's signs, which a zero does not need. Returns its largest bare number."""
        cells, sizes = rows.texts[at], np.abs(rows.values[:, at])
        signs = cells.str.extract(_SIGNED).fill_null(cells.str.extract(_PADDED)).fill_null("")
        signs = signs.set(pl.Series(~(sizes > 0)), "")
        for row in signs.arg_unique():
            if signs[row]:
                first = self._first.setdefault(at, {})
                first.setdefault(signs[row], (rows.start + row, cells[row].strip()))
        return float(np.fmax.reduce(sizes[(signs != "%").to_numpy()], initial=0))

    def __add__(self, later: "Spellings") -> "Spellings":
        both = Spellings(self._columns)
        both._bare = np.fmax(self._bare, later._bare)
        for at in self._first | later._first:
            both._first[at] = later._first.get(at, {}) | self._first.get(at, {})
        return both

    def signs(self) -> dict[str, str]:
        """The % or currency of each column that has one."""
        columns = self._columns
        return {columns[at].name: s for at, own in self._first.items() for s in own if s != "0"}

    def require_as_fitted(self, sizes: Mapping[str, float], number: Callable[[int], int]) -> None:
        """Refuse a scale other than the model's. `sizes` are those of its largest values.

        A frame or a workbook has no signs, so plain numbers pass wherever their size allows.
        """
        for at, column in enumerate(self._columns):
            fitted, size = column.sign or column.unit, sizes.get(column.name, 0.0)
            for sign, (row, cell) in self._first.get(at, {}).items():
                unlike = fitted != sign if fitted else sign == "%" and size > _LARGEST_FRACTION
                if unlike and sign != "0":
                    raise InputError(
                        f"column {column.name!r}, row {number(row):,}: {quoted(cell)} is in "
                        f"{sign}, and the model was fitted on numbers "
                        f"{f'in {fitted}' if fitted else f'up to {size:g} with no %'}. "
                        "Write the column as it was then, or fit the model again."
                    )
            if fitted == "%" and self._bare[at] > _TOO_LARGE * size > 0:
                raise InputError(
                    f"column {column.name!r} has {self._bare[at]:g} with no %, and the model was "
                    f"fitted on percentages up to {100 * size:g}%. Write 12% as 12% or as 0.12."
                )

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
