"""What becomes of one delivery. It is acknowledged only once it is safely somewhere else.

First its outcome is worked out, without a word to the broker, so whatever that raises is the
delivery's own fault and sends it to the dead queue. Then the outcome is carried out, and whatever
that raises is the broker's fault and ends the session.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from aio_pika.abc import AbstractIncomingMessage
from msgspec.structs import replace

from hamsift.core.ids import digest
from hamsift.core.message import Incoming, Inlet, storable
from hamsift.core.report import Outcome, Rank, Source
from hamsift.core.verdict import Deferral
from hamsift.inlets.amqp import routing
from hamsift.inlets.amqp.patches import properties_of
from hamsift.inlets.amqp.properties import RENEWED, ROUTING_KEY
from hamsift.inlets.amqp.publisher import Publisher
from hamsift.inlets.amqp.routing import Router, Sorted
from hamsift.inlets.shared import submissions
from hamsift.inlets.shared.erasures import read_erasure
from hamsift.inlets.shared.payloads import Payload, PayloadError
from hamsift.inlets.shared.submissions import SentReport
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.backoff import Backoff
from hamsift.system.errors import LedgerError, UnreadableError

T = TypeVar("T")

# This is short of the 20 after which RabbitMQ 4 drops a message from a quorum queue by default.
RENEW_AFTER_RETURNS = 12


class Handling(NamedTuple):
    answer: Mapping[str, object]
    onward: Sorted | None = None
    flaw: str = ""
    """A flaw is the reason why the delivery goes to the dead queue."""


Work = Callable[[AbstractIncomingMessage, Payload], Awaitable[Handling]]


class Handlers:
    def __init__(self, service: Service, publisher: Publisher) -> None:
        self._service = service
        self._publisher = publisher
        self._router = Router(service, publisher)
        self._settings = service.settings
        self._queues = service.settings.queues
        self._reading_report = asyncio.Lock()
        self._turns: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    async def on_message(self, delivery: AbstractIncomingMessage) -> None:
        await self._handle(delivery, self._sort, "messages")

    async def on_feedback(self, delivery: AbstractIncomingMessage) -> None:
        is_erasure = properties_of(delivery).text("type") == "erase"
        await self._handle(delivery, self._erase if is_erasure else self._teach, "feedback")

    async def _handle(self, delivery: AbstractIncomingMessage, work: Work, source: str) -> None:
        properties = properties_of(delivery)
        if await self._renew(delivery, self._queues[source]):
            await delivery.ack()
            return
        result = await _result_of(work, delivery)
        if result.flaw:
            await self._bury(delivery, storable(result.flaw), source)
            if source == "messages" and self._settings.queues_in_shadow:
                await self._router.send_unread(delivery)
        elif result.onward:
            await self._router.send(delivery.body, result.onward)
        # Some reply_to values make a broker drop the connection. That must not happen for ever.
        if not (again := _came_before(delivery)):
            await self._publisher.reply(properties, result.answer)
        await delivery.ack()
        if again:
            await self._publisher.reply(properties, result.answer)

    async def _renew(self, delivery: AbstractIncomingMessage, queue: str) -> bool:
        """Publishes a message afresh if it nears a delivery limit, which queues do not disclose."""
        properties = properties_of(delivery)
        if not delivery.redelivered or properties.returns < RENEW_AFTER_RETURNS:
            return False
        fresh = properties.passed_on({RENEWED: "yes", ROUTING_KEY: routing.original_key(delivery)})
        # The copy is offered only once: if the queue is full, it is we who must make room.
        if renewed := self._publisher.fits(fresh) and await self._publisher.offer(
            queue, delivery.body, fresh
        ):
            log.warning("renewed", queue=queue, returns=properties.returns)
        return renewed

    async def _sort(self, delivery: AbstractIncomingMessage, payload: Payload) -> Handling:
        service, properties = self._service, properties_of(delivery)
        if routing.is_our_own_copy(delivery, self._settings.amqp):
            raise PayloadError("routing_key", "amqp.exchange routes sorted messages back to us")
        outside = routing.envelope_of(delivery, self._settings.amqp)
        sent = await submissions.message_in(payload, replace(outside, message_id=""), service)
        envelope = replace(
            sent.envelope,
            # The body's id comes first, since some clients put a random one in the property.
            message_id=sent.envelope.message_id or outside.message_id,
            # Where the settings say who the publisher is, a body cannot say otherwise.
            publisher=outside.publisher or sent.envelope.publisher,
        )
        incoming = Incoming(Inlet.AMQP, sent.content, len(payload.body), envelope)
        verdict, earlier = await service.check(incoming), None
        if _came_before(delivery):
            earlier = await service.earlier_verdict(incoming, verdict)
        verdict = earlier or verdict
        answer = verdict.as_json()
        values = {
            "id": verdict.id,
            "label": verdict.label,
            "score": repr(verdict.score),
            "note": answer["note"],
            "threshold": answer["threshold"],
            "publisher": envelope.publisher or None,
            "ignored": json.dumps(sent.ignored) if sent.ignored else None,
        }
        tags = {f"x-hamsift-{name}": str(v) for name, v in values.items() if v is not None}
        if self._settings.amqp.exchange:
            tags[ROUTING_KEY] = envelope.routing_key
        tagged = properties.passed_on(tags)
        if not self._publisher.fits(tagged):
            raise PayloadError("headers", "too large for ours to be added")
        if not earlier:
            service.record(incoming, verdict)
            # The verdict is stored first, so that a redelivery after a crash gets the same one.
            await service.verdicts_stored()
        onward = Sorted(self._router.label_for(verdict), envelope.routing_key, tagged)
        return Handling({**answer, **submissions.ignored_json(sent)}, onward)

    async def _teach(self, delivery: AbstractIncomingMessage, payload: Payload) -> Handling:
        # Reports are read one at a time, since a long reading would otherwise be overtaken.
        async with self._reading_report:
            sent = await self._read_report(delivery, payload)
        if sent.ignored:
            # A report has no sorted copy to carry these names, and may ask for no reply.
            log.warning("ignored_fields", queue=self._queues["feedback"], fields=sent.ignored)
        # Reports on one message keep their order, and a wait for its verdict holds up no others.
        about = sent.report.about
        subject = about.verdict_id or (about.message_id and about.origin) or hash(about.excerpt)
        async with self._turns.setdefault(subject, asyncio.Lock()):
            receipt = (await self._patiently(partial(self._service.learn, [sent.report])))[0]
        refused = receipt.outcome is Outcome.REFUSED
        answer = receipt.as_json()
        flaw = f"{about.field}: {answer['reason']}" if refused else ""
        return Handling({**answer, **submissions.ignored_json(sent)}, flaw=flaw)

    async def _read_report(self, delivery: AbstractIncomingMessage, payload: Payload) -> SentReport:
        properties, amqp = properties_of(delivery), self._settings.amqp
        outside = {name: properties.header_text(name) for name in submissions.REPORT_FIELDS}
        outside["id"] = outside["id"] or properties.header_text("x-hamsift-id")
        # An empty publisher is left out, so that reports stored without one are still recognised.
        if publisher := outside.pop("publisher") or routing.publisher_in(properties, amqp):
            outside["publisher"] = publisher
        if rank := properties.header_text("rank"):
            outside["rank"] = rank
        sent = await self._service.parse(
            submissions.read_report, payload, outside, Source.QUEUE, size=payload.size
        )
        if sent.report.rank is Rank.REVIEWER:
            problem = "`reviewer` needs a helpdesk's or an administrator's token, so use the API"
            raise PayloadError("rank", problem)
        if own_id := properties.fields.get("message_id"):
            token = digest(own_id + repr(outside).encode() + payload.body)
            report = replace(sent.report, delivery=token, redelivered=_came_before(delivery))
            return sent._replace(report=report)
        return sent

    async def _erase(self, delivery: AbstractIncomingMessage, payload: Payload) -> Handling:
        service, properties, amqp = self._service, properties_of(delivery), self._settings.amqp
        # The broker checks this property. It does not check the header to which renewal moves it.
        if not (login := properties.text("user_id")) or login not in amqp.erasers:
            raise PayloadError("user_id", "only a login in amqp.erasers may erase")
        publisher = properties.header_text("publisher") or routing.publisher_in(properties, amqp)
        # Earlier reports are learned first, so that none of them brings back what is erased.
        async with self._reading_report:
            asked = await service.parse(read_erasure, payload, publisher.strip(), size=payload.size)
            earlier = list(self._turns.values())
        for turn in earlier:
            async with turn:
                pass
        return Handling(await self._patiently(partial(service.erase, asked)))

    async def _patiently(self, change: Callable[[], Awaitable[T]]) -> T:
        """Try the change until the ledger takes it."""
        backoff, counted = Backoff(), False
        while True:
            try:
                return await change()
            except LedgerError:
                if not counted:
                    self._service.deferred(Inlet.AMQP, Deferral.LEDGER)
                    counted = True
                await backoff.wait()

    async def _bury(self, delivery: AbstractIncomingMessage, reason: str, source: str) -> None:
        explanation = {"x-hamsift-reason": reason, "x-hamsift-queue": self._queues[source]}
        fitting = self._publisher.fitting(properties_of(delivery), explanation)
        await self._publisher.publish(self._queues["dead"], delivery.body, fitting)
        self._service.counters.dead_letters.labels(source).inc()
        log.warning("dead_letter", queue=self._queues[source], reason=reason)


async def _result_of(work: Work, delivery: AbstractIncomingMessage) -> Handling:
    properties = properties_of(delivery)
    kind, encoding = properties.text("content_type"), properties.text("content_encoding")
    try:
        return await work(delivery, Payload(delivery.body, kind, encoding))
    except PayloadError as error:
        field, flaw = error.field, str(error)
    except UnreadableError as error:
        field, flaw = "body", f"body: {error}"
    except Exception as error:
        log.fault("amqp_fault", error)
        field, flaw = "body", f"body: a fault in hamsift ({type(error).__name__})"
    return Handling({"error": flaw, "field": field}, flaw=flaw)


def _came_before(delivery: AbstractIncomingMessage) -> bool:
    return bool(delivery.redelivered) or properties_of(delivery).has_header(RENEWED)
