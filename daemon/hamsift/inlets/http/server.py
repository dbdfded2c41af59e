"""Serves routes over HTTP within the limits, and logs whatever they raise."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Iterable
from typing import NamedTuple, cast

from aiohttp import web
from aiohttp.typedefs import Handler

from hamsift.core.message import MAIL_PATH, Inlet
from hamsift.core.verdict import Deferral
from hamsift.inlets.http.route import ErrorJson, FailureJson
from hamsift.inlets.shared.admission import Admission, Refusal
from hamsift.service import Service
from hamsift.system import log

SHUTDOWN_SECONDS = 5
CROWDED = "503 Too many connections"
STRANGER = "403 This client is not in allowed_networks"
FAULT = "a fault in hamsift; see its log"


class Terms(NamedTuple):
    """The terms say whom one listener serves."""

    inlet: Inlet
    networks: tuple[str, ...] | None = None
    max_headers: int = 128

    @property
    def carries_mail(self) -> bool:
        """A connection for mail takes one of mail's places, and a drain waits for its request."""
        return self.inlet in MAIL_PATH


def _turned_away(refusal: Refusal, terms: Terms) -> bytes:
    """Give the whole answer to a client that is not admitted. A mail server must get no JSON."""
    is_stranger = refusal is Refusal.STRANGER
    status = STRANGER if is_stranger else CROWDED
    body = "" if terms.carries_mail else json.dumps(FailureJson(error=status[4:].lower()))
    head = [f"HTTP/1.1 {status}", f"Content-Length: {len(body)}", "Connection: close"]
    if not is_stranger:
        head.append("Retry-After: 5")
    if body:
        head.append("Content-Type: application/json")
    return "\r\n".join([*head, "", body]).encode()


class _Connection(asyncio.Protocol):
    """Stands before aiohttp's protocol, which would take any number of clients.

    Outside a handler, the client has `limits.idle_seconds` to read the last answer and send the
    whole head of its next request. A handler bounds its own wait for the body.
    """

    def __init__(self, server: web.Server, admission: Admission, terms: Terms) -> None:
        self._terms = terms
        self._server = server
        self._admission = admission
        self._inner = asyncio.Protocol()
        self._idle_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        terms, peer = self._terms, transport.get_extra_info("peername")
        if refusal := self._admission.admit(self, terms.inlet, peer, terms.networks):
            self._transport.write(_turned_away(refusal, terms))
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
        if self._idle_timer and not self._terms.carries_mail:
            self.stop()

    def stop(self) -> None:
        self._admission.leave(self)
        self._transport.abort()


@contextlib.asynccontextmanager
async def http_protocol(
    routes: Iterable[web.AbstractRouteDef],
    service: Service,
    admission: Admission,
    terms: Terms,
) -> AsyncIterator[Callable[[], asyncio.Protocol]]:
    """Gives the factory for a listener's connections."""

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
            service.deferred(terms.inlet, Deferral.INTERNAL)
            if terms.carries_mail:
                # Given any JSON, OpenSMTPD would deliver the message unjudged.
                return web.Response(text=FAULT, status=500)
            return web.json_response(FailureJson(error=FAULT), status=500)
        finally:
            connection.set_idle(request.transport is not None)

    app = web.Application(
        middlewares=[_hang_up, attend] if terms.carries_mail else [attend, _json_for_no_route]
    )
    app.add_routes(routes)
    # aiohttp would inflate any body, even one that nobody reads.
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=SHUTDOWN_SECONDS,
        auto_decompress=False,
        max_headers=terms.max_headers,
    )
    await runner.setup()
    inner = cast(web.Server, runner.server)
    try:
        yield lambda: _Connection(inner, admission, terms)
    finally:
        await runner.cleanup()


@web.middleware
async def _json_for_no_route(request: web.Request, handler: Handler) -> web.StreamResponse:
    """aiohttp would answer in plain text, which a client of the API cannot read."""
    if (error := request.match_info.http_exception) is None:
        return await handler(request)
    if allowed := error.headers.get("Allow"):
        answer = ErrorJson(error=f"method: must be {allowed.replace(',', ' or ')}", field="method")
        return web.json_response(answer, status=error.status, headers={"Allow": allowed})
    answer = ErrorJson(error="path: no such route; /v1/openapi.json lists them", field="path")
    return web.json_response(answer, status=error.status)


@web.middleware
async def _hang_up(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Some clients never use a connection twice, and never close one either."""
    try:
        response = await handler(request)
    except web.HTTPException as error:
        error.force_close()
        raise
    response.force_close()
    return response
