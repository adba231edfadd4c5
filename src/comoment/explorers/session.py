"""One tab's or one widget's explorer. Every message gets one answer, from the session's own thread.

The browser sends its next message only when it has that answer, and asks for each frame of an
animation in turn. So work never piles up, and only "stop" is ever read while work is under way.
"""

import base64
import logging
import math
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from comoment.errors import InputError
from comoment.explorers import links
from comoment.explorers.controls import Slider, settle
from comoment.explorers.explorer import Download, Explorer, Pointer
from comoment.explorers.screen import Json, Screen, sentence
from comoment.explorers.turns import Turns
from comoment.explorers.uploads import Shelf, Upload
from comoment.runtime.progress import listening

Kind = TypeVar("Kind")

_GLIDE_SECONDS = 0.45
_PROGRESS_SECONDS = 0.1
_turns = Turns()


class _Stopped(BaseException):
    """Unwinds slow work from wherever it last reported its progress."""


class Session:
    """`token` is what a message must quote to reach the `shelf`. With None, all may."""

    def __init__(
        self, state: Explorer, shelf: Shelf, send: Callable[[Json], None], token: str | None = None
    ) -> None:
        self.state = state
        self._shelf, self._send, self._token, self._trusted = shelf, send, token, token is None
        self._screen = Screen()
        self._upload: Upload | None = None
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="comoment-explorer")
        self._stopping = threading.Event()
        self._reported = 0.0

    def submit(self, message: Any) -> Future[None]:
        self._stopping.clear()
        return self._worker.submit(self._reply, message)

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        self._worker.submit(self._drop_upload)
        self._worker.shutdown(wait=False)

    def _reply(self, message: Any) -> None:
        with _turns.take():
            self._send(self.answer(message))

    def answer(self, message: Any) -> Json:
        """If the message fails or is stopped, the state stays as it was."""
        reply: Json = {"type": "answer"}
        self._reported = time.monotonic()
        try:
            with listening(self._report), np.errstate(all="ignore"):
                state = self._act(message, reply).fitted()
                if state is not self.state or self._screen.blank:
                    reply |= self._screen.update(state)
                self.state = state
            return reply
        except _Stopped:
            notice = "Stopped."
        except InputError as error:
            notice = sentence(error)
        except (MemoryError, OSError) as error:
            notice = f"The computer ran short: {str(error) or 'there is not enough memory'}."
        except Exception:
            logging.getLogger("comoment").exception("The explorer failed.")
            notice = "That could not be worked out. The details are where comoment is running."
        self._drop_upload()
        self.state = replace(self.state, playing=False).fitted()
        failure = {"type": "answer", "notice": notice, "failed": True}
        return failure | self._screen.update(self.state)

    def _act(self, message: Any, reply: Json) -> Explorer:
        state, kind = self.state, _field(message, "type", str)
        if kind in ("link", "press", "click"):
            reply["glide"] = _GLIDE_SECONDS
        match kind:
            case "open":
                return self._open(message, reply)
            case "link":
                return self._follow(_field(message, "query", str), state, reply)
            case "set":
                name = _field(message, "name", str)
                state, reply["notice"] = links.with_text(state, name, _field(message, "value", str))
                reply["glide"] = 0 if isinstance(state.controls()[name], Slider) else _GLIDE_SECONDS
                return state
            case "press":
                return self._press(_field(message, "name", str), reply)
            case "drag":
                return state.dragged(self._pointer(message))
            case "click":
                return state.clicked(self._pointer(message))
            case "tick":
                reply["glide"] = state.frame_seconds if state.frame_seconds >= _GLIDE_SECONDS else 0
                return state.next_frame() if state.playing else state
            case "upload":
                return self._receive(message, reply)
        raise InputError("the page sent a message that is not understood.")

    def _open(self, message: Json, reply: Json) -> Explorer:
        """A widget sends no query, and is shown the state that it has."""
        self._screen = Screen()
        if self._token is not None:
            quoted = _field(message, "token", str).encode(errors="replace")
            self._trusted = secrets.compare_digest(quoted, self._token.encode())
        if "query" not in message:
            return self.state
        own = self._shelf.find(_field(message, "table", str)) if self._trusted else None
        return self._follow(_field(message, "query", str), replace(self.state, own=own), reply)

    @staticmethod
    def _follow(query: str, state: Explorer, reply: Json) -> Explorer:
        state, notices = links.from_query(type(state), query, state.own)
        reply["notice"] = " ".join(map(sentence, notices[:3]))
        return state

    def _press(self, name: str, reply: Json) -> Explorer:
        if name not in self.state.buttons():
            raise InputError("this explorer has no such button.")
        if not settle(self.state.buttons()[name].when, self.state):
            return self.state
        result = getattr(self.state, name)()
        if isinstance(result, Download):
            reply["download"] = result.name, base64.b64encode(result.content).decode()
            return self.state
        reply["glide"] *= not result.playing
        return result

    def _pointer(self, message: Json) -> Pointer:
        panel, mark = _field(message, "panel", str), _field(message, "mark", str)
        x, y = (self._screen.rounded(panel, axis, _field(message, axis, float)) for axis in "xy")
        return Pointer(panel, mark, max(_field(message, "index", int), 0), x, y)

    def _receive(self, message: Json, reply: Json) -> Explorer:
        if not self._trusted:
            raise InputError("to use your own table, open the address that comoment printed.")
        if not self.state.takes_tables():
            raise InputError("this explorer does not take a table.")
        offset = _field(message, "offset", int)
        if offset == 0 or self._upload is None:
            self._drop_upload()
            self._upload = Upload(_field(message, "name", str), _field(message, "size", int))
        self._upload.add(offset, _field(message, "data", str))
        if self._upload.received < self._upload.size:
            return self.state
        table = self._upload.read()
        self._drop_upload()
        reply["table"] = self._shelf.keep(table)
        return links.opening(type(self.state), table)

    def _drop_upload(self) -> None:
        if self._upload is not None:
            self._upload.close()
            self._upload = None

    def _report(self, stage: str, done: float) -> None:
        if self._stopping.is_set():
            raise _Stopped
        if time.monotonic() > self._reported + _PROGRESS_SECONDS:
            self._reported = time.monotonic()
            self._send({"type": "progress", "stage": stage, "done": done})


def _field(message: Any, name: str, kind: type[Kind]) -> Kind:
    value: Any = message.get(name) if isinstance(message, dict) else None
    if type(value) is int and kind is float and abs(value) < 1e300:
        value = float(value)  # JavaScript writes 2.0 as 2.
    if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
        raise InputError(f"the page sent a message with no valid {name!r}.")
    return value
