"""Where a delivery came from, and where its sorted copy goes.

Each label has a queue. With `amqp.exchange`, the copy is first offered there under the key
`LABEL.ORIGINAL_KEY`, and the label's queue takes only what the exchange does not. So a binding that
is missing or mistyped loses nothing.
"""

from typing import NamedTuple

from aio_pika.abc import AbstractIncomingMessage

from hamsift.core.message import Envelope
from hamsift.core.verdict import Verdict
from hamsift.inlets.amqp.patches import properties_of
from hamsift.inlets.amqp.properties import MOVED_PROPERTIES, RENEWED, ROUTING_KEY, Properties
from hamsift.inlets.amqp.publisher import Publisher
from hamsift.service import Service
from hamsift.settings.schema import Amqp
from hamsift.system import log

MAX_KEY_BYTES = 255


class Sorted(NamedTuple):
    label: str
    """The copy is routed by this label."""
    original_key: str
    properties: Properties


class Router:
    def __init__(self, service: Service, publisher: Publisher) -> None:
        self._publisher = publisher
        self._amqp = service.settings.amqp
        self._queues = service.settings.queues
        self._in_shadow = service.settings.queues_in_shadow
        self._unrouted = service.counters.unrouted_messages
        self._logged: set[str] = set()

    def label_for(self, verdict: Verdict) -> str:
        if self._in_shadow:
            return "ham"
        # Another node may have added a label that this one has no queue for yet.
        side = "spam" if verdict.junk else "ham"
        return verdict.label if verdict.label in self._queues else side

    async def send(self, body: bytes, copy: Sorted) -> None:
        if not (self._amqp.exchange and await self._route(body, copy)):
            await self._publisher.publish(self._queues[copy.label], body, copy.properties)

    async def send_unread(self, delivery: AbstractIncomingMessage) -> None:
        """Shadow mode holds back nothing, not even a message that cannot be read."""
        if not is_our_own_copy(delivery, self._amqp):
            key = original_key(delivery)
            added = {ROUTING_KEY: key} if self._amqp.exchange else {}
            properties = self._publisher.fitting(properties_of(delivery), added)
            await self.send(delivery.body, Sorted("ham", key, properties))

    async def _route(self, body: bytes, copy: Sorted) -> bool:
        """A refusal is not tried again: that would repeat it in the queues that did take it."""
        key = f"{copy.label}.{copy.original_key}" if copy.original_key else copy.label
        if len(key.encode()) <= MAX_KEY_BYTES and await self._publisher.route(
            self._amqp.exchange, key, body, copy.properties
        ):
            return True
        self._unrouted.labels(copy.label).inc()
        if copy.label not in self._logged:
            self._logged.add(copy.label)
            log.warning("unrouted", label=copy.label, kept_in=self._queues[copy.label])
        return False


def envelope_of(delivery: AbstractIncomingMessage, amqp: Amqp) -> Envelope:
    properties, key = properties_of(delivery), original_key(delivery)
    publisher = key if amqp.publisher_from == "routing_key" else publisher_in(properties, amqp)
    message_id = properties.text("message_id")
    return Envelope(routing_key=key, message_id=message_id, publisher=publisher.strip())


def original_key(delivery: AbstractIncomingMessage) -> str:
    """A message that we renewed has come through the default exchange, so its key has changed."""
    properties = properties_of(delivery)
    if not delivery.exchange and properties.has_header(RENEWED):
        return properties.header_text(ROUTING_KEY)
    return delivery.routing_key or ""


def is_our_own_copy(delivery: AbstractIncomingMessage, amqp: Amqp) -> bool:
    """A binding may lead a sorted copy back to us, and it would then go round for ever."""
    if not amqp.exchange or delivery.exchange != amqp.exchange:
        return False
    properties, (_, _, key) = properties_of(delivery), (delivery.routing_key or "").partition(".")
    return properties.has_header(ROUTING_KEY) and properties.header_text(ROUTING_KEY) == key


def publisher_in(properties: Properties, amqp: Amqp) -> str:
    """The publisher is empty unless `amqp.publisher_from` names a property."""
    if amqp.publisher_from == "user_id" and properties.has_header(RENEWED):
        return properties.header_text(MOVED_PROPERTIES["user_id"])
    return properties.text(amqp.publisher_from)
