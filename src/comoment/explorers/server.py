"""The local web server. It answers this machine's browser only, and only with its own assets."""

import asyncio
import json
import secrets
import socket
import sys
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from comoment.errors import InputError
from comoment.explorers import assets, gallery
from comoment.explorers.catalogue import EXPLORERS
from comoment.explorers.screen import Json
from comoment.explorers.session import Session
from comoment.explorers.tables import Table
from comoment.explorers.uploads import Shelf
from comoment.kernels.worth import one_job
from comoment.runtime.threads import one_blas_thread

HOST = "127.0.0.1"
USUAL_PORT = 8451  # The same from run to run, so that saved links still work.
LARGEST_MESSAGE = 1 << 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Server:
    """It listens as soon as it is made, so a browser can be sent to `address` before `run`."""

    def __init__(self, table: Table | None = None, port: int | None = None) -> None:
        self._socket = _listen(port)
        self.port, self.token = self._socket.getsockname()[1], secrets.token_urlsafe(18)
        self.address = f"http://{HOST}:{self.port}/#token={self.token}"
        self._tickets: set[str] = set()
        self._shelf = Shelf(table)
        routes = [
            Route("/", lambda _: _text(gallery.page(None), "html")),
            Route("/assets/page.js", lambda _: _text(assets.script("page"), "javascript")),
            Route("/assets/page.css", lambda _: _text(assets.styles("page"), "css")),
            Route("/ticket/{ticket}", self._admit),
            Route("/{name}", lambda request: _text(gallery.page(_named(request)), "html")),
            Route("/{name}/cover", lambda request: JSONResponse(gallery.cover(_named(request)))),
            WebSocketRoute("/{name}/live", self._converse),
        ]
        app = Starlette(routes=routes, middleware=[Middleware(_only_our_pages, self.port)])
        config = uvicorn.Config(
            app,
            ws="websockets-sansio",
            ws_max_size=LARGEST_MESSAGE,
            ws_per_message_deflate=False,
            lifespan="off",
            log_config=None,
            log_level="error",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._uvicorn = uvicorn.Server(config)

    def ticket(self) -> str:
        """An address that leads to `address` once, and is worth nothing to a later reader."""
        self._tickets.add(ticket := secrets.token_urlsafe(18))
        return f"http://{HOST}:{self.port}/ticket/{ticket}"

    def run(self) -> None:
        # NumPy lets go of the interpreter often, and by default a busy tab would keep it for 5 ms.
        sys.setswitchinterval(0.0005)
        # The tabs are what runs in parallel, and no small table is worth a wait for the compiler.
        with self._socket, one_blas_thread(), one_job():
            self._uvicorn.run([self._socket])

    async def _admit(self, request: Request) -> Response:
        unused = (ticket := request.path_params["ticket"]) in self._tickets
        self._tickets.discard(ticket)
        return RedirectResponse(self.address if unused else "/", headers=_HEADERS)

    async def _converse(self, connection: WebSocket) -> None:
        if (kind := EXPLORERS.get(connection.path_params["name"])) is None:
            return await connection.close()
        await connection.accept()
        loop = asyncio.get_running_loop()
        outbox: asyncio.Queue[str] = asyncio.Queue()

        def send(message: Json) -> None:
            with suppress(RuntimeError):  # The server has ended in the meantime.
                loop.call_soon_threadsafe(outbox.put_nowait, json.dumps(message))

        async def deliver() -> None:
            with suppress(WebSocketDisconnect, RuntimeError):
                while True:
                    await connection.send_text(await outbox.get())

        session = Session(kind(), self._shelf, send, self.token)
        delivery = loop.create_task(deliver())
        answered: asyncio.Future[None] | None = None
        try:
            while (received := await connection.receive())["type"] == "websocket.receive":
                message = _parsed(received.get("text"))
                if message == {"type": "stop"}:
                    session.stop()
                    continue
                if answered is not None:
                    await answered
                answered = asyncio.wrap_future(session.submit(message))
        finally:
            delivery.cancel()
            session.close()


def _only_our_pages(app: ASGIApp, port: int) -> ASGIApp:
    """Refuses another Host, which is how a rebound name arrives, and another site's Origin."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, live = Headers(scope=scope), scope["type"] == "websocket"
        ours = f"http://{headers.get('host')}"
        if headers.get("host") in hosts and headers.get("origin", "" if live else ours) == ours:
            await app(scope, receive, send)
        elif live:
            await WebSocket(scope, receive, send).close()
        else:
            refusal = PlainTextResponse("Open the address that comoment printed.", 403)
            await refusal(scope, receive, send)

    return guarded


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(
            f"cannot use port {port}: {error.strerror}. Pass another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _named(request: Request) -> str:
    if (name := request.path_params["name"]) not in EXPLORERS:
        raise HTTPException(404, f"There is no such explorer. Choose from {', '.join(EXPLORERS)}.")
    return name


def _text(content: str, kind: str) -> Response:
    return Response(content, headers=_HEADERS, media_type=f"text/{kind}")


def _parsed(text: str | None) -> object:
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        return None
