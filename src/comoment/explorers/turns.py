"""Tabs work one at a time, in the order in which they asked.

Threads that all run at once spend half their time handing the interpreter to one another.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_TURN_SECONDS = 0.01


class Turns:
    """Work that outlasts its turn carries on, beside the next."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[threading.Event, threading.Event] | None = None

    @contextmanager
    def take(self) -> Iterator[None]:
        begun, ended = mine = threading.Event(), threading.Event()
        with self._lock:
            before, self._last = self._last, mine
        if before is not None:
            before[0].wait()
            before[1].wait(_LONGEST_TURN_SECONDS)
        begun.set()
        try:
            yield
        finally:
            ended.set()
