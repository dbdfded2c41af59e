"""Publishes with confirms. When `publish` returns, a queue has the message."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, cast

import msgspec
from aiormq import Channel
from aiormq.exceptions import DeliveryError

from hamsift.inlets.amqp.properties import Properties
from hamsift.system.backoff import Backoff

# A frame's own header and end, and the content header's class, weight and size.
FRAME_OVERHEAD = 20
REPLY_SECONDS = 5


class Publisher:
    def __init__(
        self,
        channel: Channel,
        on_refusal: Callable[[str], None],
        on_fault: Callable[[Exception], None],
    ) -> None:
        self._channel = channel
        self._on_refusal = on_refusal
        self._on_fault = on_fault
        self._numbers = itertools.count()
        self._unconfirmed: dict[int, float] = {}
        self.answered_at = time.monotonic()
        # The library matches a returned message by message_id, and confirms one that it cannot
        # match. Failing the channel instead leaves every message in flight unacknowledged.
        channel._on_return_frame = self._queue_is_gone  # type: ignore[method-assign]

    @property
    def longest_wait(self) -> float:
        now = time.monotonic()
        return now - next(iter(self._unconfirmed.values()), now)

    def fits(self, properties: Properties) -> bool:
        """Properties travel in one frame, and a larger one would end the connection."""
        limit = self._channel.connection.connection_tune.frame_max
        return not limit or sum(map(len, properties.fields.values())) + 2 + FRAME_OVERHEAD <= limit

    async def publish(self, queue: str, body: bytes, properties: Properties) -> None:
        """A queue that is full and says so is tried again until it has room."""
        backoff = Backoff()
        with self._waiting():
            while not await self._is_taken(queue, body, properties, mandatory=True):
                self._on_refusal(f"the broker refused a message for {queue}")
                await backoff.wait()

    async def offer(self, queue: str, body: bytes, properties: Properties) -> bool:
        """False if the queue is full."""
        with self._waiting():
            return await self._is_taken(queue, body, properties, mandatory=True)

    async def reply(self, request: Properties, answer: dict[str, object]) -> None:
        """An asker that has gone, or whose queue is full, goes without."""
        queue = request.text("reply_to")
        if 0 < len(queue.encode()) <= 255:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REPLY_SECONDS):
                    body = msgspec.json.encode(answer)
                    await self._is_taken(queue, body, request.for_reply(), mandatory=False)

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        number = next(self._numbers)
        self._unconfirmed[number] = time.monotonic()
        try:
            yield
        finally:
            del self._unconfirmed[number]

    async def _is_taken(
        self, queue: str, body: bytes, properties: Properties, *, mandatory: bool
    ) -> bool:
        taken = True
        try:
            await self._channel.basic_publish(
                body,
                routing_key=queue,
                properties=cast(Any, properties),
                mandatory=mandatory,
                wait=False,
            )
        except DeliveryError:
            taken = False
        self.answered_at = time.monotonic()
        return taken

    async def _queue_is_gone(self, frame: Any) -> None:
        """Raising stops the channel's reader before it can see the confirm that follows."""
        error = ConnectionError(f"queue {frame.routing_key} is gone")
        self._on_fault(error)
        raise error
