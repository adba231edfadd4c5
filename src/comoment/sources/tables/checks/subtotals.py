"""Rows such as "North Total", which add up the rows beside them."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment.shapes import Matrix, Vector
from comoment.sources.tables.values.cells import as_text

MOST_LABELLED = 50
TOTAL_LABEL = r"(?i)(?:^|[^a-z])(?:sub)?totals?(?:$|[^a-z])"
_LABEL_COLUMNS = 4


class Labelled(NamedTuple):
    row: int
    label: str
    values: Vector
    above: Vector  # The sum of all the rows above it.

    def after(self, n_rows: int, sums: Vector) -> "Labelled":
        return self._replace(row=n_rows + self.row, above=sums + self.above)


def find_labelled(labels: Sequence[pl.Series], values: Matrix) -> list[Labelled]:
    """The first rows with "total" in one of their first labels."""
    found: dict[int, str] = {}
    texts = (c for c in labels if isinstance(c.dtype, pl.String | pl.Categorical | pl.Enum))
    for cells in map(as_text, islice(texts, _LABEL_COLUMNS)):
        if cells.str.contains_any(["total"], ascii_case_insensitive=True).any():
            rows = cells.str.contains(TOTAL_LABEL).arg_true().head(MOST_LABELLED)
            found |= {row: cells[row].strip() for row in rows}
    return [
        Labelled(row, found[row], np.nan_to_num(values[row]), np.nansum(values[:row], axis=0))
        for row in sorted(found)[:MOST_LABELLED]
        if not np.isnan(values[row]).all()
    ]


@np.errstate(over="ignore", invalid="ignore")
def are_subtotals(rows: Sequence[Labelled], n_rows: int, sums: Vector) -> bool:
    """Whether, in some column, half of them are the sum of the run of rows above, or below."""
    values, above = np.array([r.values for r in rows]), np.array([r.above for r in rows])
    runs = np.vstack([above, sums]) - np.vstack([np.zeros_like(sums), above + values])
    # A single row equals its neighbour by chance, and so does the 1 of an indicator.
    runs[np.diff([-1, *(r.row for r in rows), n_rows]) < 3] = np.nan
    margin = np.where(values == 1, 0, 1e-4 * np.abs(values))
    matches = (np.abs(run - values) < margin for run in (runs[:-1], runs[1:]))
    return any((match.mean(axis=0) >= 0.5).any() for match in matches)
