"""Text and tables as lines. A table's own text is shown, and never interpreted.

Rich's tables would do, but loading and drawing them takes longer than most analyses.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import click
from rich.cells import cell_len, chop_cells

# Control characters, and the marks that reverse the direction of the text after them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NARROWEST = 12


class Styled(NamedTuple):
    text: str
    style: str = ""  # Any of bold, dim and a colour, with spaces between them.

    @property
    def safe(self) -> str:
        return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], self.text)

    def painted(self) -> str:
        words, look = self.style.split(), dict[str, Any]()
        for word in words:
            look |= {word: True} if word in ("bold", "dim") else {"fg": word}
        return click.style(self.safe, **look) if words and self.text else self.safe


def grid(
    rows: Sequence[Sequence[Styled]], left: Sequence[int], room: int, gap: int
) -> tuple[list[list[str]], int]:
    """The lines of each row, and their width. To fit the `room`, text folds and numbers do not."""
    widths = [max(cell_len(cell.safe) for cell in column) for column in zip(*rows, strict=True)]
    margins = 2 + gap * (len(widths) - 1)
    widest = partial(max, left, key=widths.__getitem__)
    while sum(widths) + margins > room and widths[widest()] > _NARROWEST:
        widths[widest()] -= 1

    def lines(row: Sequence[Styled]) -> Iterator[str]:
        for texts in zip_longest(*map(_folded, row, widths), fillvalue=""):
            cells = []
            for at, text in enumerate(texts):
                shown, padding = row[at]._replace(text=text).painted(), widths[at] - cell_len(text)
                cells.append(shown + " " * padding if at in left else " " * padding + shown)
            yield f" {(' ' * gap).join(cells)}".rstrip()

    return [list(lines(row)) for row in rows], sum(widths) + margins


def _folded(cell: Styled, width: int) -> list[str]:
    if cell_len(cell.safe) <= width:
        return [cell.safe]
    # textwrap counts letters, and some take two places.
    return [part for line in textwrap.wrap(cell.safe, width) for part in chop_cells(line, width)]
