"""One spell of being connected. Any fault ends it, and the broker redelivers what was open."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import cast

import aio_pika
from aio_pika.abc import AbstractConnection
from aiormq import Channel
from aiormq.abc import DeliveredMessage
from aiormq.exceptions import ChannelNotFoundEntity

from hamsift.domain.decision import Deferral
from hamsift.domain.message import Inlet
from hamsift.inlets.amqp.handlers import Handlers
from hamsift.inlets.amqp.publisher import Publisher
from hamsift.service import Service

SETUP_SECONDS = 30
CLOSE_SECONDS = 3
WATCH_SECONDS = 0.2
# A publish unconfirmed for this long means that messages are not flowing.
STALLED_SECONDS = 3
# A quorum queue that has lost its leader never answers.
SILENT_SECONDS = 60

Handler = Callable[[DeliveredMessage], Awaitable[None]]


class Session:
    def __init__(self, service: Service, set_state: Callable[[str], None]) -> None:
        self._service = service
        self._amqp = service.settings.amqp
        self._queues = service.settings.queues
        self._set_state = set_state
        self._connections: list[AbstractConnection] = []
        self._wrappers: list[object] = []
        """aio-pika's channels, whose callbacks last only while they are held."""
        self._consumers: list[tuple[Channel, str]] = []
        self._busy: set[asyncio.Task[None]] = set()
        self._fault: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        """Consumes until a fault, which it raises."""
        async with asyncio.timeout(SETUP_SECONDS):
            # The broker stops reading a blocked publisher, and our acks must still get through.
            incoming, outgoing = await self._connect("in"), await self._connect("out")
            for queue in self._queues.values():
                await self._ensure_queue(incoming, queue)
            publisher = Publisher(await self._channel(outgoing), self._note_refusal, self._fail)
            handlers = Handlers(self._service, publisher)
            await self._consume(incoming, "messages", handlers.on_message)
            await self._consume(incoming, "feedback", handlers.on_feedback)
        while not self._fault.done():
            self._set_state(await self._hindrance(outgoing, publisher))
            await asyncio.wait([self._fault], timeout=WATCH_SECONDS)
        raise ConnectionError(str(self._fault.result()) or "the connection was closed")

    async def drain(self) -> None:
        """Take no more, and finish what was taken."""
        with contextlib.suppress(Exception):
            async with asyncio.timeout(self._service.settings.limits.drain_seconds):
                for channel, tag in self._consumers:
                    await channel.basic_cancel(tag)
                await asyncio.sleep(0)
                await asyncio.gather(*self._busy, return_exceptions=True)

    async def close(self) -> None:
        for task in self._busy:
            task.cancel()
        closing = [asyncio.create_task(_close(connection)) for connection in self._connections]
        if closing:
            await asyncio.wait(closing, timeout=CLOSE_SECONDS)
        for task in closing:
            task.cancel()

    async def _connect(self, purpose: str) -> AbstractConnection:
        name = {"connection_name": f"hamsift {purpose}"}
        connection = await aio_pika.connect(self._amqp.url, client_properties=dict(name))
        self._connections.append(connection)
        return connection

    async def _ensure_queue(self, connection: AbstractConnection, queue: str) -> None:
        """One that exists is used as it is, whatever its arguments."""
        try:
            async with connection.channel() as channel:
                await channel.declare_queue(queue, passive=True)
        except ChannelNotFoundEntity:
            if not self._amqp.declare:
                raise ConnectionError(
                    f"there is no queue {queue}, and amqp.declare is off"
                ) from None
            quorum = self._amqp.queue_type == "quorum"
            async with connection.channel() as channel:
                await channel.declare_queue(
                    queue, durable=True, arguments={"x-queue-type": "quorum"} if quorum else None
                )

    async def _channel(self, connection: AbstractConnection) -> Channel:
        wrapper = await connection.channel()
        wrapper.close_callbacks.add(lambda _, error: self._fail(error or ConnectionError()))
        self._wrappers.append(wrapper)
        return cast(Channel, await wrapper.get_underlay_channel())

    async def _consume(self, connection: AbstractConnection, role: str, handle: Handler) -> None:
        async def on_delivery(delivery: DeliveredMessage) -> None:
            task = asyncio.current_task()
            assert task
            self._busy.add(task)
            try:
                await handle(delivery)
            except Exception as error:
                self._fail(error)
            finally:
                self._busy.remove(task)

        channel, queue = await self._channel(connection), self._queues[role]
        deleted = ConnectionError(f"queue {queue} is gone")
        channel.on_consumer_cancel_callbacks.add(lambda _: self._fail(deleted))
        await channel.basic_qos(prefetch_count=self._amqp.prefetch)
        consuming = await channel.basic_consume(queue, on_delivery)
        self._consumers.append((channel, consuming.consumer_tag or ""))

    async def _hindrance(self, outgoing: AbstractConnection, publisher: Publisher) -> str:
        """Why messages are not flowing, or an empty string."""
        try:
            async with asyncio.timeout(WATCH_SECONDS):
                if outgoing.transport:
                    await outgoing.transport.connection.ready()
        except TimeoutError:
            publisher.answered_at = time.monotonic()
            return "the broker is blocking publishers"
        if min(publisher.longest_wait, time.monotonic() - publisher.answered_at) > SILENT_SECONDS:
            self._fail(TimeoutError("the broker stopped confirming"))
        return (
            "the broker is not taking messages" if publisher.longest_wait > STALLED_SECONDS else ""
        )

    def _note_refusal(self, cause: str) -> None:
        self._service.deferred(Inlet.AMQP, Deferral.BROKER, cause)

    def _fail(self, error: BaseException) -> None:
        if not self._fault.done():
            self._fault.set_result(error)


async def _close(connection: AbstractConnection) -> None:
    with contextlib.suppress(Exception):
        await connection.close()
