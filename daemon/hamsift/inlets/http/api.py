"""The JSON API. openapi.json describes it."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.resources import files

from aiohttp import web

from hamsift.engine.explanation import explain_stored
from hamsift.engine.report import FORGET, Outcome, Rank, Reason, Report, Source
from hamsift.engine.service import Engine, off_loop_if_large
from hamsift.inlets.shared import payloads
from hamsift.inlets.shared.admission import Admission, Allowance
from hamsift.inlets.shared.payloads import Payload, PayloadError
from hamsift.ledger import LedgerError
from hamsift.ledger.verdicts import digest
from hamsift.metrics.counters import Deferral, Inlet
from hamsift.tokens import Role, Tokens

Handler = Callable[[web.Request], Awaitable[web.Response]]

RETRY_LATER = {"Retry-After": "5"}


class Api:
    def __init__(self, engine: Engine, tokens: Tokens, admission: Admission) -> None:
        self._engine = engine
        self._settings = engine.settings
        self._tokens = tokens
        self._admission = admission

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/score", self._guarded(Role.CLIENT, self._score)),
            web.post("/v1/feedback", self._guarded(Role.CLIENT, self._feedback)),
            web.get("/v1/verdicts/{id}", self._guarded(Role.ADMINISTRATOR, self._verdict)),
            web.get("/v1/counts", self._guarded(Role.ADMINISTRATOR, self._counts)),
            web.get("/v1/openapi.json", self._guarded(Role.CLIENT, self._openapi)),
        ]

    def _guarded(self, needed: Role, handler: Handler) -> Handler:
        async def guard(request: web.Request) -> web.Response:
            try:
                self._require(needed, request)
                return await handler(request)
            except PayloadError as error:
                headers = {401: {"WWW-Authenticate": "Bearer"}, 503: RETRY_LATER}.get(error.status)
                body = {"error": str(error), "field": error.field}
                return web.json_response(body, status=error.status, headers=headers)
            except LedgerError:
                self._engine.deferred(Inlet.HTTP, Deferral.LEDGER)
                body = {"error": "the ledger is unavailable; try again later"}
                return web.json_response(body, status=503, headers=RETRY_LATER)

        return guard

    def _require(self, needed: Role, request: web.Request) -> None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        role = self._tokens.role_of(token) if scheme.lower() == "bearer" else Role.NOBODY
        if role is Role.NOBODY:
            raise PayloadError("Authorization", "needs `Bearer` and a token from data_dir", 401)
        if role < needed:
            raise PayloadError("Authorization", "this needs the administrator's token", 403)

    async def _score(self, request: web.Request) -> web.Response:
        with Allowance(self._admission) as allowance:
            payload = await self._payload(request, allowance)
            read = payloads.message_reader(payload, self._settings)
            verdict = await self._engine.judge_with(read, len(payload.body))
        message_id = request.query.get("message_id", "").strip()
        origin = digest(message_id) if message_id else None
        self._engine.record(verdict, Inlet.HTTP, origin=origin, bytes=len(payload.body))
        return web.json_response(verdict.as_json())

    async def _feedback(self, request: web.Request) -> web.Response:
        rank = request.query.get("rank", "user")
        if rank not in ("user", "reviewer"):
            raise PayloadError("rank", "must be user or reviewer")
        if rank == "reviewer":
            self._require(Role.ADMINISTRATOR, request)
        blank = Report(FORGET, Source.API, rank=Rank[rank.upper()])
        with Allowance(self._admission) as allowance:
            payload = await self._payload(request, allowance)
            report = await off_loop_if_large(
                lambda: payloads.read_report(payload, request.query, blank, self._settings),
                len(payload.body),
            )
        (receipt,) = await self._engine.learn([report])
        if receipt.outcome is not Outcome.REFUSED:
            return web.json_response(receipt.as_json())
        problem = {"error": f"{report.named_by}: {receipt.reason}", "field": report.named_by}
        status = 404 if receipt.reason is Reason.UNKNOWN_ID else 422
        return web.json_response(receipt.as_json() | problem, status=status)

    async def _verdict(self, request: web.Request) -> web.Response:
        engine, name = self._engine, request.match_info["id"].lower()
        await engine.wait_for_verdicts([Report(FORGET, Source.API, verdict_id=name)])
        explanation = await engine.read(lambda db: explain_stored(db, engine.judge, name))
        if not explanation:
            raise PayloadError("id", Reason.UNKNOWN_ID, 404)
        return web.json_response(explanation.as_json())

    async def _counts(self, _: web.Request) -> web.Response:
        return web.json_response({"digest": await self._engine.counts_digest()})

    async def _openapi(self, _: web.Request) -> web.Response:
        document = files("hamsift.inlets.http").joinpath("openapi.json").read_bytes()
        return web.Response(body=document, content_type="application/json")

    async def _payload(self, request: web.Request, allowance: Allowance) -> Payload:
        limits, body = self._settings.limits, bytearray()
        if (request.content_length or 0) > limits.message_bytes:
            raise payloads.too_big(self._settings)
        try:
            async with asyncio.timeout(limits.transfer_seconds):
                async for chunk in request.content.iter_any():
                    body += chunk
                    if len(body) > limits.message_bytes:
                        raise payloads.too_big(self._settings)
                    if not allowance.grow_to(len(body)):
                        self._engine.deferred(Inlet.HTTP, Deferral.BUSY)
                        raise PayloadError("body", "too many large messages at once", 503)
        except TimeoutError:
            raise PayloadError("body", "it came too slowly", 408) from None
        except (web.RequestPayloadError, ConnectionError):
            raise PayloadError("body", "it was cut short or badly encoded") from None
        return Payload(bytes(body), request.headers.get("Content-Type", ""))
