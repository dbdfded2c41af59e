"""One connection to the broker, which can be ended even if the broker has stopped answering."""

import asyncio
import contextlib
from typing import Any

from aio_pika import Connection
from aio_pika.abc import AbstractChannel
from aiormq.abc import AbstractConnection
from aiormq.connection import TCPTransportFactory, TLSTransportFactory, TransportFactory
from yarl import URL

CLOSE_SECONDS = 3


class BrokerLink(TransportFactory):
    """A link never reconnects: aio-pika's robust connection would hide faults from the session."""

    def __init__(self, url: str, purpose: str) -> None:
        name = f"hamsift {purpose}"
        self._connection = Connection(URL(url), client_properties={"connection_name": name})
        self._connection.kwargs["transport_factory"] = self
        self._writer: asyncio.StreamWriter | None = None

    async def create(
        self, url: Any, **options: Any
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """aiormq calls this method to get its socket."""
        factory = TLSTransportFactory() if url.scheme == "amqps" else TCPTransportFactory()
        reader, self._writer = await factory.create(url, **options)
        return reader, self._writer

    async def connect(self) -> None:
        await self._connection.connect()

    async def channel(self) -> AbstractChannel:
        return await self._connection.channel()

    async def until_unblocked(self) -> None:
        """A broker that is short of memory or disk blocks the connections that publish."""
        await self._agreed.ready()

    @property
    def frame_bytes(self) -> int:
        """The largest frame has this size, which is 0 if there is no limit."""
        return self._agreed.connection_tune.frame_max

    @property
    def broker_version(self) -> str:
        return str(self._agreed.server_properties.get("version", ""))

    @property
    def _agreed(self) -> AbstractConnection:
        if not self._connection.transport:
            raise ConnectionError("the connection was closed")
        return self._connection.transport.connection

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
            await self._connection.close()
