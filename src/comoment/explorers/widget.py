"""A session whose messages go through a notebook's kernel."""

from typing import Any

import anywidget

from comoment.explorers.assets import script, styles
from comoment.explorers.explorer import Explorer
from comoment.explorers.session import Session
from comoment.explorers.uploads import Shelf


class ExplorerWidget(anywidget.AnyWidget):
    _esm = script("widget")
    _css = styles()

    def __init__(self, state: Explorer) -> None:
        super().__init__()
        self._session = Session(state, Shelf(state.own), lambda message: self.send(message))
        self.on_msg(self._receive)

    @property
    def state(self) -> Explorer:
        """The explorer as it now stands. Its fields are the controls' values."""
        return self._session.state

    def _receive(self, _: object, message: Any, buffers: object) -> None:
        if message == {"type": "stop"}:
            self._session.stop()
        else:
            self._session.submit(message)
