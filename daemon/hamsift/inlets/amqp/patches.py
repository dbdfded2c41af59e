"""Every change that we make to aiormq and pamqp, which aio-pika is built on.

Each prevents a loss, a change or a stop, and names the test in tests/peers/test_queues.py that
fails without it. Nothing else in hamsift touches the private parts of those libraries.
"""

import asyncio
import struct
from collections.abc import Callable
from typing import Any, cast

from aio_pika import Message
from aio_pika.abc import AbstractIncomingMessage
from aiormq import Channel
from aiormq.abc import AbstractChannel, DeliveredMessage
from pamqp import decode
from pamqp.commands import Basic
from pamqp.header import ContentHeader

from hamsift.inlets.amqp.properties import Properties

_RAW = "raw properties"


def keep_deliveries_raw() -> None:
    """From now on, this process's deliveries have any routing key, and work with `properties_of`.

    pamqp would round doubles to 32 bits and change timestamps. On a binary correlation_id or
    routing key it would drop the connection, at every redelivery. See
    test_properties_come_out_unchanged_and_the_verdict_goes_back and test_no_message_stops_a_queue.
    """

    def unmarshal(self: ContentHeader, data: bytes) -> None:
        self.class_id, self.weight, self.body_size = struct.unpack_from(">HHQ", data)
        # The headers are the one property that aio-pika hands over without converting it.
        self.properties.headers = {_RAW: cast(Any, Properties.parse(bytes(data[12:])))}

    def short_string(data: bytes) -> tuple[int, str]:
        end = 1 + data[0]
        return end, bytes(data[1:end]).decode(errors="backslashreplace")

    ContentHeader.unmarshal = unmarshal  # type: ignore[method-assign]
    decode.METHODS["shortstr"] = short_string


def properties_of(delivery: AbstractIncomingMessage) -> Properties:
    return cast(Properties, delivery.headers[_RAW])


class RawMessage(Message):
    """This message is published with exactly these properties, and no invented message_id."""

    def __init__(self, body: bytes, properties: Properties) -> None:
        self._encoded = _Encoded(properties)
        super().__init__(body)

    @property
    def properties(self) -> Basic.Properties:
        return cast(Basic.Properties, self._encoded)


class _Encoded:
    """This stands in for pamqp's properties, as far as publishing uses them."""

    message_id = "never sent"

    def __init__(self, properties: Properties) -> None:
        self.marshal = properties.marshal


def hand_over_returns(
    channel: AbstractChannel, on_return: Callable[[str, str, bytes], None]
) -> None:
    """`on_return` gets the exchange, key and body of each message that no queue took.

    aiormq matches a return to its publish by message_id, which is the publisher's to choose, and
    confirms a message that it cannot match. If `on_return` raises, the channel closes before the
    confirm that follows is seen. See test_an_exchange_routes_by_label_and_key_and_loses_nothing.
    """
    inner = cast(Channel, channel)

    async def on_return_frame(frame: Any) -> None:
        message = await inner._read_content(frame, cast(ContentHeader, await inner._get_frame()))
        on_return(frame.exchange, frame.routing_key, message.body)

    inner._on_return_frame = on_return_frame  # type: ignore[method-assign]


class ByteLimit:
    """Bounds the bytes that a channel's deliveries hold, so that a backlog cannot kill a worker.

    RabbitMQ limits prefetch only by count. But a delivery's size comes before its body, so the body
    is left unread until there is room, and the connection's own flow control then holds the broker
    back. See test_large_messages_wait_in_the_broker_and_not_in_memory.
    """

    def __init__(self, channel: AbstractChannel, limit: int) -> None:
        inner = cast(Channel, channel)
        self._limit = limit
        self._held = 0
        self._released = asyncio.Event()
        self._read = inner._read_content
        inner._read_content = self._read_when_there_is_room  # type: ignore[method-assign]

    def release(self, delivery: AbstractIncomingMessage) -> None:
        self._held -= len(delivery.body)
        self._released.set()

    async def _read_when_there_is_room(self, frame: Any, header: ContentHeader) -> DeliveredMessage:
        # A delivery that is over the limit by itself comes in alone.
        while self._held and self._held + header.body_size > self._limit:
            self._released.clear()
            await self._released.wait()
        self._held += header.body_size
        return await self._read(frame, header)
