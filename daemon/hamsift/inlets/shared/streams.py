"""One client of a request-and-reply protocol: who may connect, for how long, and draining."""

import asyncio
import contextlib
from abc import ABC, abstractmethod

from hamsift.domain.decision import Deferral
from hamsift.domain.message import Inlet
from hamsift.inlets.shared.admission import Admission, Allowance, is_allowed
from hamsift.service import Service
from hamsift.system import log

READ_BYTES = 256 * 1024
LINGER_SECONDS = 2


class ProtocolError(Exception):
    """Ends the connection, after `reply`."""

    def __init__(self, cause: str, reply: bytes) -> None:
        super().__init__(cause)
        self.reply = reply


class StreamClient(ABC):
    inlet: Inlet
    try_later: bytes
    not_allowed: bytes
    timed_out: bytes

    def __init__(self, service: Service, admission: Admission) -> None:
        self.service = service
        self.admission = admission
        self.limits = admission.limits
        self.allowance = Allowance(admission)

    def protocol(self) -> asyncio.Protocol:
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(READ_BYTES), self._serve)

    @abstractmethod
    async def converse(self) -> None: ...

    @abstractmethod
    def stop_if_idle(self) -> None: ...

    def stop(self) -> None:
        self.writer.close()

    async def receive(self, seconds: float) -> bytes:
        async with asyncio.timeout(seconds):
            return await self.reader.read(READ_BYTES)

    async def send(self, data: bytes | bytearray) -> None:
        self.writer.write(data)
        if self.writer.transport.get_write_buffer_size():
            async with asyncio.timeout(self.limits.idle_seconds):
                await self.writer.drain()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        # Then `send` returns only once all is written, and aborting afterwards loses nothing.
        writer.transport.set_write_buffer_limits(0)
        try:
            with contextlib.suppress(OSError):
                if error := await self._admit_and_converse():
                    await self._refuse(error)
        finally:
            writer.transport.abort()

    async def _admit_and_converse(self) -> bytes:
        """The error to send, if any."""
        service, peer = self.service, self.writer.get_extra_info("peername")
        if not is_allowed(peer, getattr(service.settings, self.inlet).allowed_networks):
            log.warning("client_refused", inlet=self.inlet, peer=peer)
            return self.not_allowed
        if self.admission.full:
            service.deferred(self.inlet, Deferral.BUSY)
            return self.try_later
        try:
            with self.admission.serving(self), self.allowance:
                await self.converse()
        except ProtocolError as error:
            log.warning("bad_request", inlet=self.inlet, cause=str(error))
            return error.reply
        except TimeoutError:
            return self.timed_out
        except OSError:
            raise
        except Exception as error:
            log.fault(f"{self.inlet}_fault", error)
            service.deferred(self.inlet, Deferral.INTERNAL)
            return self.try_later
        return b""

    async def _refuse(self, reply: bytes) -> None:
        if self.writer.is_closing():
            return
        self.writer.write(reply)
        self.writer.write_eof()
        # Closing with input unread would reset the connection before the reply is seen.
        async with asyncio.timeout(LINGER_SECONDS):
            while await self.reader.read(READ_BYTES):
                pass
