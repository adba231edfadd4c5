"""Which rows are data: not the empty ones, and not those that --skip-row names."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.shapes import Mask
from comoment.sources.tables.names import quoted
from comoment.sources.tables.source import Hint, Piece, Skipped, Source
from comoment.sources.tables.values.cells import GAPS, as_text, is_among


class DataRows:
    """With `keep_empty`, rows must line up with the input, so only trailing empty rows go.

    Only a `whole` table must have rows: one of its partitions need not.
    """

    def __init__(
        self, source: Source, skip: Sequence[int], *, keep_empty: bool, whole: bool = True
    ) -> None:
        self._whole = whole
        self.source, self._skip, self._keep_empty = source, skip, keep_empty
        # Known once the table has been read to its end.
        self.n_rows: int | None = None
        self.skipped = Skipped()

    def number(self, index: int) -> int:
        """What messages and --skip-row call the row that is yielded at this index."""
        number = index + 1
        for skipped in self._skip:
            number += skipped <= number
        return number

    def notices(self) -> list[str]:
        n_empty, notes = self.skipped.empty_rows, self.skipped.footnotes
        notices = [f"Skipped {counted(n_empty, 'empty row')}."] if n_empty else []
        if notes:
            lines = counted(len(notes), "line")
            notices.append(f"Skipped {lines} below the table, from {quoted(notes[0])}.")
        if self._skip:
            notices.append(f"Skipped {counted(len(self._skip), 'row')}, as --skip-row asks.")
        return notices

    def pieces(self, hint: Hint) -> Iterator[Piece]:
        seen = 0
        for piece in self._filled(hint):
            frame, first = piece.frame, seen + 1
            seen += frame.height
            if skipped := [row - first for row in self._skip if first <= row <= seen]:
                frame = frame.filter(~np.isin(np.arange(frame.height), skipped))
            if frame.height:
                yield piece._replace(frame=frame)
        label = self.source.label
        if self._skip and self._skip[-1] > seen:
            raise InputError(f"--skip-row {self._skip[-1]}: {label} has {counted(seen, 'row')}.")
        if seen == len(self._skip) and self._whole:
            raise InputError(f"{label} has no rows of data.")
        self.n_rows = seen - len(self._skip)

    def _filled(self, hint: Hint) -> Iterator[Piece]:
        if self._keep_empty and not self.source.hand_made:
            yield from self.source.pieces(hint)
            return
        dropped, waiting = Skipped(), 0
        for frame, progress, skipped in self.source.pieces(hint):
            dropped += skipped
            empty = _empty(frame, ("",) if self._keep_empty else (*GAPS, "-", "--"))
            if not self._keep_empty:
                dropped += Skipped(int(empty.sum()))
                yield Piece(frame.filter(~empty) if empty.any() else frame, progress)
            elif empty.all():
                waiting += frame.height
            else:
                for start in range(0, waiting, 2**14):
                    yield Piece(frame.clear(min(waiting - start, 2**14)), progress)
                waiting = int(np.argmin(empty[::-1]))
                yield Piece(frame.head(frame.height - waiting), progress)
        self.skipped = dropped + Skipped(waiting)


def _empty(frame: pl.DataFrame, marks: Sequence[str]) -> Mask:
    """The rows with nothing but these marks. Most tables are settled by their first column."""
    empty = np.ones(frame.height, dtype=bool)
    for position in range(frame.width):
        column = frame.to_series(position)
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            empty &= is_among(as_text(column), marks)
        elif column.dtype.is_float() and "NaN" in marks:
            empty &= np.isnan(column.to_numpy())
        else:
            empty &= column.is_null().to_numpy()
        if not empty.any():
            break
    return empty
