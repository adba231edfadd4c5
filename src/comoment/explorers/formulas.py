"""Formulas with the current numbers in them, as MathML, which browsers set by themselves."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from comoment.present.wording import number


class Formula:
    """LaTeX in which each `?` stands for one of `values`: a number, a column or a matrix.

    A line may break at ` & `. A value written `??` gets brackets when it is negative.
    """

    def __init__(self, title: str, latex: str, *values: ArrayLike) -> None:
        self.title, self.latex, self.values = title, latex, values

    def mathml(self) -> str:
        pieces = _template(self.latex)
        filled = [pieces[0]]
        for value, piece in zip(self.values, pieces[1:], strict=True):
            bracketed, _, rest = piece.partition("</mtext>")
            filled += [_value(value, bool(bracketed)), rest]
        return "".join(filled)


@cache
def _template(latex: str) -> list[str]:
    from latex2mathml.converter import convert

    marked = latex.replace("??", r"\text{@@}").replace("?", r"\text{@}")
    # The empty group keeps a sign at the start of a line from being set as a prefix.
    lines = "".join(convert(f"{{}}{part}", display="block") for part in marked.split(" & "))
    return lines.replace('display="block"', 'displaystyle="true"').split("<mtext>@")


def _value(value: ArrayLike, bracketed: bool) -> str:
    if isinstance(value, int) or np.ndim(value) == 0:
        text = _written(value)
        cell = f'<mn class="cx-live">{text}</mn>'
        brackets = f'<mrow><mo stretchy="false">(</mo>{cell}<mo stretchy="false">)</mo></mrow>'
        return brackets if bracketed and text.startswith("−") else cell
    rows = np.reshape(value, (len(np.asarray(value)), -1)).tolist()
    cells = ("".join(f"<mtd><mn>{_written(cell)}</mn></mtd>" for cell in row) for row in rows)
    return f'<mtable class="cx-live">{"".join(f"<mtr>{row}</mtr>" for row in cells)}</mtable>'


def _written(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) and value >= 0 else number(float(value), 3)  # type: ignore[arg-type]
