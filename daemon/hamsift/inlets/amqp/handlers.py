"""What becomes of one delivery. It is acknowledged only once it is safely somewhere else."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import cast
from weakref import WeakValueDictionary

from aiormq.abc import DeliveredMessage

from hamsift import log
from hamsift.engine.report import FORGET, Outcome, Receipt, Report, Source
from hamsift.engine.service import Engine, off_loop_if_large
from hamsift.engine.verdict import Verdict
from hamsift.inlets.amqp.properties import Properties
from hamsift.inlets.amqp.publisher import FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, Publisher
from hamsift.inlets.shared import payloads
from hamsift.inlets.shared.payloads import Payload, PayloadError
from hamsift.ledger import LedgerError
from hamsift.ledger.verdicts import digest
from hamsift.metrics.counters import Deferral, Inlet

Answer = dict[str, object]


class Handlers:
    def __init__(self, engine: Engine, publisher: Publisher) -> None:
        self._engine = engine
        self._publisher = publisher
        self._settings = engine.settings
        self._queues = engine.settings.queues
        self._turns: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    async def on_message(self, delivery: DeliveredMessage) -> None:
        await self._handle(delivery, self._sort, "messages")

    async def on_feedback(self, delivery: DeliveredMessage) -> None:
        await self._handle(delivery, self._teach, "feedback")

    async def _handle(
        self,
        delivery: DeliveredMessage,
        work: Callable[[DeliveredMessage, Payload], Awaitable[Answer]],
        source: str,
    ) -> None:
        properties = _properties(delivery)
        kind, encoding = properties.text("content_type"), properties.text("content_encoding")
        try:
            answer = await work(delivery, Payload(delivery.body, kind, encoding))
        except PayloadError as error:
            await self._bury(delivery, str(error), source)
            answer = {"error": str(error), "field": error.field}
        # Some reply_to values make a broker drop the connection. That must not happen for ever.
        if not delivery.redelivered:
            await self._publisher.reply(properties, answer)
        await delivery.channel.basic_ack(delivery.delivery_tag or 0, wait=False)
        if delivery.redelivered:
            await self._publisher.reply(properties, answer)

    async def _sort(self, delivery: DeliveredMessage, payload: Payload) -> Answer:
        engine, properties = self._engine, _properties(delivery)
        read = payloads.message_reader(payload, self._settings)
        verdict = await engine.judge_with(read, len(payload.body))
        origin = _origin(properties, verdict)
        earlier = await engine.earlier_verdict(verdict, origin) if delivery.redelivered else None
        verdict = earlier or verdict
        tagged = properties.passed_on(
            {
                "x-hamsift-id": verdict.id,
                "x-hamsift-label": verdict.label,
                "x-hamsift-score": repr(verdict.score),
            }
        )
        if not self._publisher.fits(tagged):
            raise PayloadError("headers", "too large for ours to be added")
        if not earlier:
            engine.record(verdict, Inlet.AMQP, origin=origin, bytes=len(payload.body))
            # First, so that a redelivery after a crash gets this same verdict.
            await engine.verdicts_stored()
        # Another node may have added a label that this one has no queue for yet.
        queue = self._queues.get(verdict.label) or self._queues["spam" if verdict.junk else "ham"]
        await self._publisher.publish(queue, payload.body, tagged)
        return verdict.as_json()

    async def _teach(self, delivery: DeliveredMessage, payload: Payload) -> Answer:
        properties = _properties(delivery)
        outside = {name: properties.header_text(name) for name in payloads.REPORT_FIELDS}
        outside["id"] = outside["id"] or properties.header_text("x-hamsift-id")
        token = None
        if own_id := properties.fields.get("message_id"):
            token = digest(own_id + repr(outside).encode() + payload.body)
        redelivered = bool(token and delivery.redelivered)
        blank = Report(FORGET, Source.QUEUE, delivery=token, redelivered=redelivered)
        report = await off_loop_if_large(
            lambda: payloads.read_report(payload, outside, blank, self._settings), len(payload.body)
        )
        # Reports on one message keep their order, and a wait for its verdict holds up no others.
        subject = report.verdict_id or report.message_id or hash(report.excerpt)
        async with self._turns.setdefault(subject, asyncio.Lock()):
            receipt = await self._learn(report)
        if receipt.outcome is Outcome.REFUSED:
            await self._bury(delivery, f"{report.named_by}: {receipt.reason}", "feedback")
        return receipt.as_json()

    async def _learn(self, report: Report) -> Receipt:
        pause = FIRST_RETRY_SECONDS
        while True:
            try:
                return (await self._engine.learn([report]))[0]
            except LedgerError:
                if pause == FIRST_RETRY_SECONDS:
                    self._engine.deferred(Inlet.AMQP, Deferral.LEDGER)
                await asyncio.sleep(pause)
                pause = min(2 * pause, LAST_RETRY_SECONDS)

    async def _bury(self, delivery: DeliveredMessage, reason: str, source: str) -> None:
        properties = _properties(delivery)
        explanation = {"x-hamsift-reason": reason[:500], "x-hamsift-queue": self._queues[source]}
        # With headers that fill the frame, keep theirs before ours, and the body before all.
        choices = (
            properties.passed_on(explanation),
            properties.passed_on({}),
            properties.without_headers().passed_on(explanation),
        )
        fitting = next(filter(self._publisher.fits, choices))
        await self._publisher.publish(self._queues["dead"], delivery.body, fitting)
        self._engine.counters.dead_letters.labels(source).inc()
        log.warning("dead_letter", queue=self._queues[source], reason=reason[:500])


def _properties(delivery: DeliveredMessage) -> Properties:
    return cast(Properties, delivery.header.properties)


def _origin(properties: Properties, verdict: Verdict) -> int:
    """How feedback and a redelivery find the verdict again."""
    excerpt = verdict.excerpt
    name = properties.text("message_id") or (excerpt.header("message-id") if excerpt else "")
    return excerpt.fingerprint if excerpt and not name else digest(name)
