"""The controls that annotate an explorer's fields. Each shows a value, and guards it.

A value travels as text, in a link or in a message. `parse` refuses text of the wrong kind with a
ValueError, and `fit` brings a value within what the rest of the state allows.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeAlias, TypeVar

Value = TypeVar("Value")
# A setting of a control, or a function that works it out from the explorer's state.
Setting: TypeAlias = Value | Callable[[Any], Value]

OWN = "own"
_LARGEST = 1e60  # Its fourth power is still finite.


def settle(setting: Setting[Value], state: Any) -> Value:
    return setting(state) if callable(setting) else setting


@dataclass(frozen=True)
class Control:
    """One with no label is never shown, but its value is still in the link."""

    label: Setting[str] = ""
    _: KW_ONLY
    when: Setting[bool] = True
    clears: tuple[str, ...] = ()  # Later fields that go back to their defaults when this changes.
    # Whether the value refers to one table's rows or columns, and so means nothing for another.
    of_data: ClassVar[bool] = False

    def parse(self, text: str) -> Any:
        raise NotImplementedError

    def fit(self, value: Any, state: Any) -> Any:
        return value

    def text(self, value: Any) -> str:
        return str(value)

    def shown(self, value: Any, state: Any) -> dict[str, Any]:
        """What web/controls.js needs to draw it."""
        raise NotImplementedError


@dataclass(frozen=True)
class Slider(Control):
    """It holds whole numbers if `step` is an int. A `soft` range stretches to hold any value."""

    low: Setting[float] = 0
    high: Setting[float] = 1
    step: Setting[float] = 1
    _: KW_ONLY
    log: bool = False
    soft: bool = False

    def parse(self, text: str) -> float:
        return _number(text)

    def fit(self, value: float, state: Any) -> float:
        if not self.soft:
            value = max(min(value, settle(self.high, state)), settle(self.low, state))
        return round(value) if isinstance(self.step, int) else float(value)

    def text(self, value: float) -> str:
        return repr(value).removesuffix(".0")

    def shown(self, value: float, state: Any) -> dict[str, Any]:
        low, high = min(settle(self.low, state), value), max(settle(self.high, state), value)
        step = settle(self.step, state)
        return {"kind": "slider", "low": low, "high": high, "step": step, "log": self.log}


@dataclass(frozen=True)
class Whole(Control):
    """A whole number that is typed, and stays exact however large it is."""

    low: int = 0
    high: int = 2**64

    def parse(self, text: str) -> int:
        base, power, exponent = text.replace(",", "").partition("^")
        if power and not (len(base) <= 20 and 0 <= int(exponent) <= 64):
            raise ValueError(text)
        return int(base) ** int(exponent) if power else int(base)

    def fit(self, value: int, state: Any) -> int:
        return max(min(value, self.high), self.low)

    def shown(self, value: int, state: Any) -> dict[str, Any]:
        return {"kind": "whole"}


@dataclass(frozen=True)
class Toggle(Control):
    def parse(self, text: str) -> bool:
        return bool(("0", "1").index(text))

    def text(self, value: bool) -> str:
        return str(int(value))

    def shown(self, value: bool, state: Any) -> dict[str, Any]:
        return {"kind": "toggle"}


@dataclass(frozen=True)
class Choice(Control):
    """`options` gives each value's label."""

    label: Setting[str]
    options: Setting[Mapping[str, str]] = lambda _: {}

    def parse(self, text: str) -> str:
        return text

    def offered(self, state: Any) -> Mapping[str, str]:
        return settle(self.options, state)

    def fit(self, value: str, state: Any) -> str:
        return value if value in self.offered(state) else next(iter(self.offered(state)))

    def shown(self, value: str, state: Any) -> dict[str, Any]:
        options = self.offered(state)
        short = sum(len(label) + 3 for label in options.values()) <= 32
        return {"kind": "segments" if short else "select", "options": list(options.items())}


@dataclass(frozen=True)
class Flow(Choice):
    """A flowchart to choose from. `notes` gives each option's colour, its kind and a hint."""

    notes: Setting[Mapping[str, tuple[str, str, str]]] = lambda _: {}

    def shown(self, value: str, state: Any) -> dict[str, Any]:
        notes = settle(self.notes, state)
        options = [(key, label, *notes[key]) for key, label in self.offered(state).items()]
        return {"kind": "flow", "options": options}


@dataclass(frozen=True)
class Data(Choice):
    """Chooses the table. An explorer that has one also takes the user's own."""

    def offered(self, state: Any) -> Mapping[str, str]:
        return {**super().offered(state), **({OWN: state.own.title} if state.own else {})}

    def shown(self, value: str, state: Any) -> dict[str, Any]:
        return super().shown(value, state) | {"kind": "data"}


@dataclass(frozen=True)
class Column(Control):
    """A position among the columns of the explorer's `source`. −1 is the last."""

    of_data = True

    def parse(self, text: str) -> int:
        return int(text)

    def fit(self, value: int, state: Any) -> int:
        last = len(state.source.names) - 1
        return last if value < 0 else min(value, last)

    def shown(self, value: int, state: Any) -> dict[str, Any]:
        return {"kind": "select", "options": _numbered(state)}


@dataclass(frozen=True)
class Columns(Control):
    """Up to `most` of the columns of the explorer's `source`. Empty stands for the first ones."""

    most: int = 1000
    of_data = True

    def parse(self, text: str) -> tuple[int, ...]:
        return tuple(sorted({int(part) for part in text.split("_") if text}))

    def fit(self, value: tuple[int, ...], state: Any) -> tuple[int, ...]:
        every = range(len(state.source.names))
        return tuple([at for at in value if at in every] or every)[: self.most]

    def text(self, value: tuple[int, ...]) -> str:
        return "_".join(map(str, value))

    def shown(self, value: tuple[int, ...], state: Any) -> dict[str, Any]:
        return {"kind": "columns", "options": _numbered(state), "most": self.most}


@dataclass(frozen=True)
class Edits(Control):
    """Cells that dragging has changed, as (row, column, value). `Table.edited` applies them."""

    of_data = True

    def parse(self, text: str) -> tuple[tuple[int, int, float], ...]:
        parts = text.split("_") if text else []
        cells = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        return tuple((int(row), int(column), _number(value)) for row, column, value in cells)

    def text(self, value: tuple[tuple[int, int, float], ...]) -> str:
        return "_".join(repr(part) for cell in value for part in cell)


def _number(text: str) -> float:
    value = float(text.replace("−", "-"))
    if not abs(value) <= _LARGEST:
        raise ValueError(text)
    return value


def _numbered(state: Any) -> list[tuple[str, str]]:
    return [(str(at), name) for at, name in enumerate(state.source.names)]
