"""What an explorer shows for one state, as plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from comoment.explorers.formulas import Formula
from comoment.present.chart import Chart
from comoment.present.wording import number


class Reading(NamedTuple):
    """A headline value. `code` is an expression that gives it, once the view's code has run."""

    label: str
    value: Any
    code: str
    written: Callable[[Any], str] = number


class Console(NamedTuple):
    title: str
    code: str
    output: str


@dataclass(frozen=True)
class Panel:
    content: Chart | Console | None = None
    weight: float = 1.0  # Its share of the row's width.
    control: str = ""  # A field whose control belongs here, and not with the others.
    status: tuple[str, str] | None = None  # A badge's text and colour.


@dataclass(frozen=True)
class View:
    rows: Sequence[Mapping[str, Chart | Panel]] = ()  # Panels by name. Rows wrap on a phone.
    readings: Sequence[Reading] = ()
    remark: str = ""  # What this state shows, in a sentence or two.
    formulas: Sequence[Formula] = ()
    code: str = ""
    footnote: str = ""  # Where the data came from, and how much of it is drawn.

    @property
    def panels(self) -> list[dict[str, Panel]]:
        return [
            {name: item if isinstance(item, Panel) else Panel(item) for name, item in row.items()}
            for row in self.rows
        ]

    @property
    def script(self) -> str:
        """A whole program that prints the readings."""
        prints = [f"print({f'{one.label}:'!r}, {one.code})" for one in self.readings]
        return "\n".join(["import numpy as np", "import comoment", self.code, "", *prints])
