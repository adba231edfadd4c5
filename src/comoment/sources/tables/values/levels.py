"""Categories as integer codes, numbered in the order in which the rows first show them."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.shapes import Indices
from comoment.sources.tables.limits import MOST_LEVELS
from comoment.sources.tables.names import quoted
from comoment.sources.tables.values.cells import GAPS, as_text

_whole = re.compile(r"(-?[0-9]+)[.,]0+")


def label_of(cell: str) -> str:
    """One spelling for what programs write in several: 3 and 3.0, or True and TRUE."""
    label = cell.strip()
    if not label.isascii():
        label = unicodedata.normalize("NFC", label).replace("\u00a0", " ")
    if whole := _whole.fullmatch(label):
        return whole[1]
    return label.lower() if label in ("True", "TRUE", "False", "FALSE") else label


class Levels:
    def __init__(self, name: str, missing: Sequence[str], known: Sequence[str] = ()) -> None:
        self.name = name
        self.labels = list(known)
        self._codes = dict.fromkeys((*GAPS, *missing), -1)
        self._codes |= {label: code for code, label in enumerate(known)}
        # A spreadsheet or a frame turns the code 020 into 20, and a model must still know it.
        self._unpadded = {
            label.lstrip("0"): code for code, label in enumerate(known) if label.isdigit()
        }

    def encode(self, column: pl.Series) -> Indices:
        cells = as_text(column).fill_null("")
        distinct = cells.unique(maintain_order=True)
        codes = np.array([self._code(cell) for cell in distinct.to_list()], dtype=np.int32)
        return codes[cells.cast(pl.Enum(distinct)).to_physical().to_numpy()]

    def notices(self) -> list[str]:
        """Aa and aa can be two genotypes, so near twins stay apart and the user is told."""
        first: dict[str, str] = {}
        for label in self.labels:
            plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if (twin := first.setdefault(plain, label)) != label:
                return [
                    f"Column {self.name!r} has both {quoted(twin)} and {quoted(label)}, "
                    "which are read as different levels."
                ]
        return []

    def _code(self, cell: str) -> int:
        code = self._codes.get(cell)
        if code is None:
            label = label_of(cell)
            code = self._codes.get(label)
            if code is None:
                code = self._codes[label] = self._add(label)
        return code

    def _add(self, label: str) -> int:
        if label.lstrip("0") in self._unpadded:
            return self._unpadded[label.lstrip("0")]
        if len(self.labels) >= MOST_LEVELS:
            raise InputError(
                f"column {self.name!r} has more than {MOST_LEVELS:,} different values, the limit "
                f'for a category. Pass --role "{self.name}=identifier", or --drop it.'
            )
        self.labels.append(label)
        return len(self.labels) - 1
