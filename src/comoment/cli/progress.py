"""The bar that shows work which outlasts a moment, if someone is watching standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from comoment.runtime.progress import listening

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.5


@contextmanager
def progress_bar() -> Iterator[None]:
    try:
        with listening(bar.update):
            yield
    finally:
        bar.close()


class _Bar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE_SECONDS
        self._shown: Progress | None = None

    def update(self, stage: str, done: float) -> None:
        if self._shown is None and time.monotonic() > self._due and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            self._shown = Progress(console=console, transient=True, redirect_stdout=False)
            self._shown.add_task(stage, total=1.0)
            self._shown.start()
        if self._shown is not None:
            (task,) = self._shown.tasks
            if task.description != stage:
                self._shown.reset(task.id, description=stage)
            self._shown.update(task.id, completed=done)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.stop()
            self._shown = None


bar = _Bar()
