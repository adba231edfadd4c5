"""Deciding every column's role, from the first rows and from as many more as it takes.

A column with two different plain numbers in the first batch is a number. One that looks constant,
empty or like an identifier would be left out of a model, so it is followed until it shows otherwise
or the table ends. Batches have a fixed number of rows, so storage and block size change nothing.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import chain, takewhile

import numpy as np
import polars as pl

from comoment.shapes import Indices
from comoment.sources.tables.limits import MOST_LEVELS
from comoment.sources.tables.roles import (
    ZERO_PADDED,
    Conventions,
    Verdict,
    judge,
    name_matters,
)
from comoment.sources.tables.rows import DataRows
from comoment.sources.tables.schema import Column, DateOrder
from comoment.sources.tables.source import CELLS_AT_A_TIME, Hint, rows_at_a_time
from comoment.sources.tables.values.cells import GAPS, as_text, end_to_end, has_text
from comoment.sources.tables.values.numbers import find_decimal, parse_numbers

FEWEST_HEAD_ROWS, MOST_HEAD_ROWS = 24, 10_000
_FRACTION = re.compile(r"-?[0-9]*\.[0-9]+")


class Survey:
    def __init__(self, rows: DataRows) -> None:
        self.rows, self._header = rows, rows.source.header
        self._batches = _batches(rows)
        self._head = next(self._batches)
        self._texts = [
            at for at, cells in enumerate(self._head) if isinstance(cells.dtype, pl.String)
        ]
        self._cells = end_to_end([self._head[at] for at in self._texts])

    def decimal(self) -> str | None:
        return find_decimal(self._cells)

    def gaps(self) -> tuple[str, ...]:
        """The usual missing marks that are in use. Each one to look for slows Polars' parser."""
        return tuple(self._cells.filter(self._cells.is_in(GAPS)).unique().sort())

    def date_order(self, position: int, missing: Sequence[str]) -> DateOrder | None:
        """The order that a column's first batch shows, if it shows one."""
        if position not in self._texts:
            return None
        cells = Counter(self._head[position].drop_nulls().to_list())
        return judge("", cells, Conventions(None, missing, None)).column.date_order

    def like_codes(self) -> frozenset[int]:
        """The columns of whole numbers of one length, among which zeros may come to pad one."""
        texts = [at for at in self._texts if not _FRACTION.fullmatch(self._head[at][0] or "")]
        wholes = (
            end_to_end([self._head[at] for at in texts]).cast(pl.UInt64, strict=False).to_numpy()
        )
        wholes = wholes.reshape(len(texts), len(self._head[0]))
        low, high = np.fmin.reduce(wholes, axis=1), np.fmax.reduce(wholes, axis=1)
        digits = np.floor(np.log10(np.fmax([low, high], 1)))
        alike = (low >= 100) & (digits[0] == digits[1]) & (np.isnan(wholes).mean(axis=1) < 0.5)
        return frozenset(texts[i] for i in np.flatnonzero(alike))

    def first_match(self, pattern: str, positions: Container[int]) -> tuple[int, int, str] | None:
        """The position, row index and text of a cell of the first batch that fits a pattern."""
        for index in self._cells.str.contains(pattern).arg_true():
            column, row = divmod(index, len(self._head[0]))
            if self._texts[column] in positions:
                return self._texts[column], row, self._cells[index]
        return None

    def columns(self, conventions: Conventions) -> list[Column]:
        """A column for each of the header's names, which may be blank or repeated."""
        evidence = _Evidence(list(self._header), self._head, conventions)
        for number, batch in enumerate(chain([self._head], self._batches), 1):
            evidence.add(batch)
            if number.bit_count() == 1 or evidence.ample:  # Judging costs more as the counts grow.
                evidence.judge()
            if not evidence.open:
                break
        evidence.judge()
        return evidence.columns


class _Evidence:
    """Columns of plain numbers need only their range. The others have every value counted."""

    def __init__(self, header: list[str], head: list[pl.Series], conventions: Conventions) -> None:
        self._conventions = conventions
        self.columns = [Column(name) for name in header]
        # R and pandas leave the column of row numbers unnamed.
        unnamed = len(list(takewhile(lambda name: not name, header))) if any(header) else 0
        self._names = [*["Unnamed: 0"] * unnamed, *header[unnamed:]]
        self.open = set(range(len(header)))
        self._tallies: dict[int, Counter[str]] = {}
        self._judged = False
        self._low, self._high = np.full((2, len(header)), np.nan)
        self._n_numbers = np.zeros(len(header), dtype=np.int64)
        self._n_rows = 0
        for at, (name, column) in enumerate(zip(self._names, head, strict=True)):
            dtype = column.dtype
            if isinstance(dtype, pl.String) or dtype.is_numeric():
                continue
            if not has_text(column):
                self._record(at, Verdict(Column(name, "text", "category", f"holds {dtype}"), True))
            elif dtype in (pl.Categorical, pl.Enum) and column.n_unique() <= max(
                len(column) / 2, 20
            ):
                stored = Column(name, "category", "category", "is stored as a category")
                self._record(at, Verdict(stored, True))
            else:
                self._tallies[at] = Counter()

    @property
    def ample(self) -> bool:
        """Whether some column has so many values that no more could change its role."""
        return any(len(tally) > 1.01 * MOST_LEVELS for tally in self._tallies.values())

    def add(self, batch: list[pl.Series]) -> None:
        if plain := sorted(self.open - self._tallies.keys()):
            self._add_plain(np.array(plain), [batch[at] for at in plain])
        for at, tally in self._tallies.items():
            tally.update(as_text(batch[at]).fill_null("").to_list())
        self._n_rows += len(batch[0])
        self._judged = False

    def judge(self) -> None:
        if self._judged:
            return
        self._judged = True
        for at in list(self.open):
            name = self.columns[at].name
            if at in self._tallies:
                self._record(at, judge(self._names[at], self._tallies[at], self._conventions))
            else:
                reason = "has one value" if self._n_numbers[at] else "is empty"
                self.columns[at] = Column(name, "constant", reason=reason)

    def _add_plain(self, positions: Indices, columns: list[pl.Series]) -> None:
        values, words = parse_numbers(columns, *self._conventions[:2])
        odd = np.asarray(words.any(axis=0))
        if texts := [i for i, column in enumerate(columns) if isinstance(column.dtype, pl.String)]:
            padded = end_to_end([columns[i] for i in texts]).str.contains(ZERO_PADDED)
            odd[texts] |= padded.fill_null(False).to_numpy().reshape(len(texts), -1).any(axis=1)
        if not self._n_rows:
            whole = np.flatnonzero(~(values > np.floor(values)).any(axis=0))
            odd[whole] |= np.array([name_matters(self._names[at]) for at in positions[whole]], bool)
        for at in positions[odd].tolist():
            seen = int(self._n_numbers[at])
            spelled = repr(float(self._low[at])).replace(".", self._conventions.decimal or ".")
            self._tallies[at] = +Counter({spelled: seen, "": self._n_rows - seen})
        self._low[positions] = np.fmin(self._low[positions], np.fmin.reduce(values))
        self._high[positions] = np.fmax(self._high[positions], np.fmax.reduce(values))
        self._n_numbers[positions] += np.count_nonzero(~np.isnan(values), axis=0)
        # Infinities count as numbers, so that reading them is an error.
        varied = (self._low < self._high) | np.isinf(self._high)
        for at in positions[~odd & varied[positions]].tolist():
            self.open.remove(at)
            if self._n_rows:
                self.columns[at] = Column(self.columns[at].name)

    def _record(self, at: int, verdict: Verdict) -> None:
        self.columns[at] = verdict.column._replace(name=self.columns[at].name)
        if verdict.settled:
            self.open.remove(at)
            self._tallies.pop(at, None)


def _batches(rows: DataRows) -> Iterator[list[pl.Series]]:
    width = len(rows.source.header)
    size = min(max(CELLS_AT_A_TIME // 2 // width, FEWEST_HEAD_ROWS), MOST_HEAD_ROWS)
    held: pl.DataFrame | None = None
    for piece in rows.pieces(Hint()):
        held = piece.frame if held is None else _stack(held, piece.frame)
        while held.height > size:
            yield held.head(size).get_columns()
            held, size = held.slice(size), rows_at_a_time(width)
    if held is not None:
        yield held.get_columns()


def _stack(upper: pl.DataFrame, lower: pl.DataFrame) -> pl.DataFrame:
    """The files of one table may store a column in different types."""
    same = upper.dtypes == lower.dtypes
    return upper.vstack(lower) if same else pl.concat([upper, lower], how="vertical_relaxed")
