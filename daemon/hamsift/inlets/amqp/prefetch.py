"""Bounds the bytes that one queue's deliveries hold.

RabbitMQ limits prefetch only by count. But a delivery's size comes before its body, so the body is
left unread until there is room, and the connection's own flow control then holds the broker back.
"""

import asyncio
from typing import Any

from aiormq import Channel
from aiormq.abc import DeliveredMessage
from pamqp.header import ContentHeader


class ByteLimit:
    def __init__(self, channel: Channel, limit: int) -> None:
        self._limit = limit
        self._held = 0
        self._released = asyncio.Event()
        self._read = channel._read_content
        channel._read_content = self._read_when_there_is_room  # type: ignore[method-assign]

    def release(self, delivery: DeliveredMessage) -> None:
        self._held -= delivery.header.body_size
        self._released.set()

    async def _read_when_there_is_room(self, frame: Any, header: ContentHeader) -> DeliveredMessage:
        # One that is over the limit by itself comes in alone.
        while self._held and self._held + header.body_size > self._limit:
            self._released.clear()
            await self._released.wait()
        self._held += header.body_size
        return await self._read(frame, header)
