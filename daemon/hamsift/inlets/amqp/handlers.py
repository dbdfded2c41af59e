"""What becomes of one delivery. It is acknowledged only once it is safely somewhere else."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import cast
from weakref import WeakValueDictionary

from aiormq.abc import DeliveredMessage
from msgspec.structs import replace

from hamsift.domain.decision import Deferral
from hamsift.domain.ids import digest
from hamsift.domain.message import Envelope, Incoming, Inlet
from hamsift.domain.report import Outcome, Receipt, Report, Source
from hamsift.inlets.amqp.properties import Properties
from hamsift.inlets.amqp.publisher import Publisher
from hamsift.inlets.shared import payloads
from hamsift.inlets.shared.payloads import Payload, PayloadError
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.backoff import Backoff
from hamsift.system.errors import LedgerError
from hamsift.system.tasks import off_loop_if_large

Answer = dict[str, object]


class Handlers:
    def __init__(self, service: Service, publisher: Publisher) -> None:
        self._service = service
        self._publisher = publisher
        self._settings = service.settings
        self._queues = service.settings.queues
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
        service, properties = self._service, _properties(delivery)
        envelope = Envelope(
            routing_key=delivery.routing_key or "", message_id=properties.text("message_id")
        )
        content = payloads.content_of(payload, self._settings)
        incoming = Incoming(Inlet.AMQP, content, len(payload.body), envelope)
        decision, earlier = await service.check(incoming), None
        if delivery.redelivered:
            earlier = await service.earlier_decision(incoming, decision)
        decision = earlier or decision
        tagged = properties.passed_on(
            {
                "x-hamsift-id": decision.id,
                "x-hamsift-label": decision.label,
                "x-hamsift-score": repr(decision.score),
            }
        )
        if not self._publisher.fits(tagged):
            raise PayloadError("headers", "too large for ours to be added")
        if not earlier:
            service.record(incoming, decision)
            # First, so that a redelivery after a crash gets this same verdict.
            await service.verdicts_stored()
        # Another node may have added a label that this one has no queue for yet.
        side = "spam" if decision.junk else "ham"
        queue = self._queues.get(decision.label) or self._queues[side]
        await self._publisher.publish(queue, payload.body, tagged)
        return decision.as_json()

    async def _teach(self, delivery: DeliveredMessage, payload: Payload) -> Answer:
        properties = _properties(delivery)
        outside = {name: properties.header_text(name) for name in payloads.REPORT_FIELDS}
        outside["id"] = outside["id"] or properties.header_text("x-hamsift-id")
        read = partial(payloads.read_report, payload, outside, Source.QUEUE, self._settings)
        report = await off_loop_if_large(read, len(payload.body))
        if own_id := properties.fields.get("message_id"):
            token = digest(own_id + repr(outside).encode() + payload.body)
            report = replace(report, delivery=token, redelivered=bool(delivery.redelivered))
        # Reports on one message keep their order, and a wait for its verdict holds up no others.
        about = report.about
        subject = about.verdict_id or about.message_id or hash(about.excerpt)
        async with self._turns.setdefault(subject, asyncio.Lock()):
            receipt = await self._learn(report)
        if receipt.outcome is Outcome.REFUSED:
            await self._bury(delivery, f"{about.field}: {receipt.reason}", "feedback")
        return receipt.as_json()

    async def _learn(self, report: Report) -> Receipt:
        backoff, counted = Backoff(), False
        while True:
            try:
                return (await self._service.learn([report]))[0]
            except LedgerError:
                if not counted:
                    self._service.deferred(Inlet.AMQP, Deferral.LEDGER)
                    counted = True
                await backoff.wait()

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
        self._service.counters.dead_letters.labels(source).inc()
        log.warning("dead_letter", queue=self._queues[source], reason=reason[:500])


def _properties(delivery: DeliveredMessage) -> Properties:
    return cast(Properties, delivery.header.properties)
