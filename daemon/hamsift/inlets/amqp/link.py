"""One connection to the broker, which can be ended even if the broker has stopped answering."""

import asyncio
import contextlib
from typing import Any, cast

from aiormq import Channel, Connection
from aiormq.connection import TCPTransportFactory, TLSTransportFactory, TransportFactory

CLOSE_SECONDS = 3


class Link(TransportFactory):
    def __init__(self, url: str, purpose: str) -> None:
        name: dict[str, Any] = {"connection_name": f"hamsift {purpose}"}
        self.connection = Connection(url, transport_factory=self, client_properties=name)
        self._writer: asyncio.StreamWriter | None = None

    async def create(
        self, url: Any, **options: Any
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """The library calls this for its socket."""
        factory = TLSTransportFactory() if url.scheme == "amqps" else TCPTransportFactory()
        reader, self._writer = await factory.create(url, **options)
        return reader, self._writer

    async def channel(self) -> Channel:
        return cast(Channel, await self.connection.channel())

    async def close(self) -> None:
        """The library alone would wait for ever to send what a frozen broker does not read."""
        closing = asyncio.create_task(self._say_goodbye())
        try:
            await asyncio.wait([closing], timeout=CLOSE_SECONDS)
        finally:
            if self._writer:
                self._writer.transport.abort()
            closing.cancel()

    async def _say_goodbye(self) -> None:
        with contextlib.suppress(Exception):
            await self.connection.close()
