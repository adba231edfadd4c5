"""An explorer is a frozen value: its fields are its state, and an event makes a new one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

from comoment.explorers.controls import OWN, Control, Data, Setting, Toggle
from comoment.explorers.library import load_estimators
from comoment.explorers.tables import Table, example
from comoment.explorers.view import View

Method = TypeVar("Method", bound=Callable[..., Any])


class Pointer(NamedTuple):
    """A drag or a click, in the data units of the chart in `panel`."""

    panel: str
    mark: str
    element: int
    x: float
    y: float


class Download(NamedTuple):
    name: str
    content: bytes


class Button(NamedTuple):
    label: str
    when: Setting[bool]
    plays: bool


def button(
    label: str, *, when: Setting[bool] = True, plays: bool = False
) -> Callable[[Method], Method]:
    """Makes a button of a method that returns the next state, or a Download.

    It is greyed out unless `when` holds. One that `plays` reads Pause during an animation.
    """

    def marked(method: Method) -> Method:
        method.__dict__["button"] = Button(label, when, plays)
        return method

    return marked


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class _Value:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False)(cls)


class Explorer(_Value):
    """Declare each field as `Annotated[type, control] = default`, and write `view`.

    A field's control may depend on the fields before it.
    """

    title: ClassVar[str]
    summary: ClassVar[str]  # A line for the gallery.
    advice: ClassVar[str]  # What to try first.
    tour: ClassVar[Sequence[tuple[str, str]]]  # Each stop's link, and what to notice there.
    cover: ClassVar[tuple[str, str]]  # The panel that the gallery shows, and at which link.

    own: Table | None = None
    playing: Annotated[bool, Toggle()] = False

    def view(self) -> View:
        raise NotImplementedError

    def dragged(self, at: Pointer) -> Self:
        return self

    def clicked(self, at: Pointer) -> Self:
        return self

    def after(self, name: str) -> Self:
        """The state once the other fields have followed a change to the one called `name`."""
        return self

    def next_frame(self) -> Self:
        """Called every `frame_seconds` for as long as `playing` is true."""
        return replace(self, playing=False)

    @property
    def frame_seconds(self) -> float:
        return 0.05

    @property
    def source(self) -> Table:
        """The table that the `data` field names."""
        name = self.__dict__["data"]
        if name != OWN or not self.own:
            return self.built_in(name)
        load_estimators()  # A large table is solved with SciPy.
        return self.own

    def built_in(self, name: str) -> Table:
        return example(name)

    def changed(self, name: str, value: Any) -> Self:
        """The state after a person sets one field."""
        controls = self.controls()
        cleared = [*controls[name].clears]
        if isinstance(controls[name], Data):
            cleared += [other for other, control in controls.items() if control.of_data]
        defaults = {other: getattr(type(self), other) for other in cleared}
        return replace(self, **defaults, **{name: value}).fitted().after(name).fitted()

    def fitted(self) -> Self:
        state = self
        for name, control in self.controls().items():
            value = getattr(state, name)
            if (allowed := control.fit(value, state)) != value or type(allowed) is not type(value):
                state = replace(state, **{name: allowed})
        return state

    @classmethod
    @cache
    def controls(cls) -> Mapping[str, Control]:
        """In the order in which a link sets them. `playing` is last, as the others may start it."""
        declared = sorted(fields(cls), key=lambda field: field.name == "playing")
        notes = {field.name: getattr(field.type, "__metadata__", ()) for field in declared}
        return {name: found[0] for name, found in notes.items() if found}

    @classmethod
    def buttons(cls) -> Mapping[str, Button]:
        return {name: item.button for name, item in vars(cls).items() if hasattr(item, "button")}

    @classmethod
    def takes_tables(cls) -> bool:
        return isinstance(cls.controls().get("data"), Data)
