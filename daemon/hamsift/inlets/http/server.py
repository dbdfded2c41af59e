"""Serves the API, the pages and the probes within the limits, and logs whatever they raise."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Iterable
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

from hamsift.domain.decision import Deferral
from hamsift.domain.message import Inlet
from hamsift.inlets.shared.admission import Admission
from hamsift.service import Service
from hamsift.system import log

SHUTDOWN_SECONDS = 5
CROWDED = (
    b"HTTP/1.1 503 Too many connections\r\n"
    b"Retry-After: 5\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
)


class _Connection(asyncio.Protocol):
    """Stands before aiohttp's protocol, which would take any number of clients.

    Outside a handler, the client has `limits.idle_seconds` to read the last answer and send the
    whole head of its next request. A handler bounds its own wait for the body.
    """

    def __init__(self, server: web.Server, admission: Admission) -> None:
        self._server = server
        self._admission = admission
        self._inner = asyncio.Protocol()
        self._idle_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._admission.admit(self, Inlet.HTTP):
            self._transport.write(CROWDED)
            transport.close()
            return
        self._inner = self._server()
        self._inner.connection_made(transport)
        self.set_idle(True)

    def connection_lost(self, exc: Exception | None) -> None:
        self._admission.leave(self)
        self.set_idle(False)
        self._inner.connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._inner.data_received(data)

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

    def set_idle(self, idle: bool) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        loop, seconds = asyncio.get_running_loop(), self._admission.limits.idle_seconds
        self._idle_timer = loop.call_later(seconds, self.stop) if idle else None

    def stop_if_idle(self) -> None:
        if self._idle_timer:
            self.stop()

    def stop(self) -> None:
        self._admission.leave(self)
        self._transport.abort()


@contextlib.asynccontextmanager
async def serving_http(
    listener: socket.socket,
    backlog: int,
    routes: Iterable[web.AbstractRouteDef],
    service: Service,
    admission: Admission,
) -> AsyncIterator[None]:
    @web.middleware
    async def attend(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not request.transport or request.transport.is_closing():
            raise web.HTTPRequestTimeout  # The client is gone.
        connection = cast(_Connection, request.transport.get_protocol())
        connection.set_idle(False)
        try:
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            log.fault("http_fault", error)
            service.deferred(Inlet.HTTP, Deferral.INTERNAL)
            return web.json_response({"error": "a fault in hamsift; see its log"}, status=500)
        finally:
            connection.set_idle(request.transport is not None)

    app = web.Application(middlewares=[attend])
    app.add_routes(routes)
    # aiohttp would inflate any body, even one that nobody reads.
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS, auto_decompress=False
    )
    await runner.setup()
    inner = cast(web.Server, runner.server)
    server = await asyncio.get_running_loop().create_server(
        lambda: _Connection(inner, admission), sock=listener, backlog=backlog
    )
    try:
        yield
    finally:
        server.close()
        await runner.cleanup()
