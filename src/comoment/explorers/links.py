"""An explorer's state as the query of a link, and back again."""

from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

from comoment.errors import InputError
from comoment.explorers.controls import OWN, settle
from comoment.explorers.explorer import Explorer
from comoment.explorers.tables import Table
from comoment.present.wording import shortened


def opening(kind: type[Explorer], own: Table | None) -> Explorer:
    """What a bare link shows: the user's table, if there is one and the explorer takes it."""
    state = kind(own=own).fitted()
    return state.changed("data", OWN) if own and kind.takes_tables() else state


def with_text(state: Explorer, name: str, text: str) -> tuple[Explorer, str]:
    """The state with a field set from untrusted text, and a notice if it had to be adjusted."""
    if (control := state.controls().get(name)) is None:
        raise InputError(f"this explorer has no setting called {shortened(name, 40)!r}.")
    label, given = settle(control.label, state) or name, shortened(text, 40)
    try:
        value = control.parse(text)
    except ValueError:
        raise InputError(f"{label} cannot be {given!r}.") from None
    allowed = control.fit(value, state)
    notice = f"{label} cannot be {given!r}, so it is {shortened(control.text(allowed), 40)}."
    if (name, value) == ("data", OWN):
        notice = "This link was made with someone's own table. Drop that file on the page."
    return state.changed(name, allowed), notice if allowed != value else ""


def from_settings(
    kind: type[Explorer], settings: Mapping[str, str], own: Table | None
) -> tuple[Explorer, list[str]]:
    """Sets the fields in their order, as a person might have. What is invalid is left out."""
    state = kind(own=own).fitted() if settings else opening(kind, own)
    notices: list[str] = []
    for name in dict.fromkeys([*filter(settings.__contains__, kind.controls()), *settings]):
        try:
            state, notice = with_text(state, name, settings[name])
        except InputError as error:
            notice = str(error)
        notices += filter(None, [notice])
    return state, notices


def from_query(kind: type[Explorer], query: str, own: Table | None) -> tuple[Explorer, list[str]]:
    return from_settings(kind, dict(parse_qsl(query, keep_blank_values=True)), own)


def to_query(state: Explorer) -> str:
    """The fewest settings that lead to this state."""
    reached, settings = type(state)(own=state.own).fitted(), {}
    for name, control in state.controls().items():
        value = getattr(state, name)
        # Where there is a table of the user's, a bare link would show that one.
        if value != getattr(reached, name) or (name == "data" and state.own):
            reached, settings[name] = reached.changed(name, value), control.text(value)
    return urlencode(settings)
