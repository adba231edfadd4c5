"""What a report says, as plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from comoment.present.chart import Chart

Cell = str | int | float | None


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    value: str
    meaning: str


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]  # The most important first: a long table is cut short.
    percent: Sequence[str] = ()  # The headings whose numbers are shares.
    aligned: bool = False  # Whether each column is in one unit, and so can share its decimals.


@dataclass(frozen=True)
class Choice:
    """Versions of one chart, of which the reader picks one. The first is shown to begin with."""

    label: str
    charts: Mapping[str, Chart]


def recolored(
    draw: Callable[[str | None], Chart], columns: Sequence[str], *, plain_first: bool = False
) -> Chart | Choice:
    if not columns:
        return draw(None)
    colored, plain = {name: draw(name) for name in columns}, {"(nothing)": draw(None)}
    return Choice("Colour by", plain | colored if plain_first else colored | plain)


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    charts: Sequence[Chart | Choice] = ()
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Document:
    kind: str
    source: str
    headline: str
    figures: Sequence[Figure]
    findings: Sequence[str | list[str]]  # Paragraphs and lists.
    cautions: Sequence[str]
    sections: Sequence[Section]
    command: str
    disclosure: str  # Which of the data's rows the page holds.
    lead_chart: Chart | None = None
