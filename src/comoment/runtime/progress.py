"""Long work says how far it has come. Nothing listens unless a caller asks to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(stage: str, done: float) -> None:
    """Report that the share `done` of the work called `stage` is finished."""
    if (listener := _listener.get()) is not None:
        listener(stage, done)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
