"""One connection to the next hop: commands out, replies in, every wait bounded."""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from typing import cast

from hamsift.outlets.base import Reply

MAX_REPLY_BYTES = 64 * 1024

_REPLY_LINE = re.compile(rb"([2-5]\d\d)(?:([ -])(.*))?", re.DOTALL)


class Connection(asyncio.Protocol):
    """Any failure closes the connection, so that no late reply is taken for the next one."""

    def __init__(self, timeout: float) -> None:
        self.extensions: dict[str, str] = {}
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()
        self._unread = b""
        self._lines: list[bytes] = []
        self._reply_bytes = 0
        self._replies: deque[Reply] = deque()
        self._sent_ahead: deque[str] = deque()
        self._waiter: asyncio.Future[None] | None = None
        self._failure: OSError | None = None
        self._paused = False
        self._deadline: float | None = None
        """The loop's time at which the present wait fails. One slow timer checks it."""

    @property
    def reusable(self) -> bool:
        """A connection is spent once the server has closed it, or has said something unasked."""
        return not (self._failure or self._replies or self._unread or self._lines)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._check_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._fail(ConnectionError("the connection was closed"))

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        self._wake()

    def data_received(self, data: bytes) -> None:
        self._reply_bytes += len(data)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if not (parts := _REPLY_LINE.fullmatch(line.rstrip(b"\r"))):
                self._fail(ConnectionError("the reply was not SMTP"))
                return
            self._lines.append((parts[3] or b"").replace(b"\r", b" "))
            if parts[2] != b"-":
                text = b"\n".join(self._lines).decode(errors="replace")
                self._replies.append(Reply(int(parts[1]), text))
                self._lines = []
        if self._reply_bytes > MAX_REPLY_BYTES:
            self._fail(ConnectionError("the reply was too long"))
        self._wake()

    def write(self, data: bytes | bytearray) -> None:
        if self._failure:
            raise self._failure
        self._transport.write(data)

    async def drain(self) -> None:
        if self._paused:
            await self._wait_until(lambda: not self._paused)

    async def ask(self, command: str) -> Reply:
        if not self._sent_ahead:
            self.send_ahead([command])
        if self._sent_ahead.popleft() != command:
            raise ConnectionError("another command had been sent ahead")
        return await self.reply()

    def send_ahead(self, commands: list[str]) -> None:
        """Sends commands in one write (RFC 2920). Each is then `ask`ed, or all are abandoned."""
        self.write("\r\n".join([*commands, ""]).encode(errors="surrogateescape"))
        self._sent_ahead += commands

    async def abandon_ahead(self) -> None:
        """After a refusal, the commands that counted on success must be refused too."""
        while self._sent_ahead:
            if (await self.ask(self._sent_ahead[0])).code < 400:
                self._sent_ahead.clear()
                self.abort()

    async def reply(self) -> Reply:
        if not self._replies:
            await self._wait_until(lambda: bool(self._replies))
        self._reply_bytes = 0
        return self._replies.popleft()

    def quit(self) -> None:
        if self._sent_ahead:
            self.abort()  # After DATA, QUIT would be taken for content.
        elif not self._failure:
            self._transport.write(b"QUIT\r\n")
            self._failure = ConnectionError("the connection was closed")
            self._transport.close()

    def abort(self) -> None:
        self._fail(ConnectionError("the transaction was abandoned"))

    async def _wait_until(self, done: Callable[[], bool]) -> None:
        """The whole wait has one deadline, however the server trickles."""
        self._deadline = self._loop.time() + self._timeout
        try:
            while not done():
                if self._failure:
                    raise self._failure
                self._waiter = self._loop.create_future()
                await self._waiter
        finally:
            self._deadline = None

    def _check_deadline(self) -> None:
        left = self._timeout if self._deadline is None else self._deadline - self._loop.time()
        if left > 0:
            self._timer = self._loop.call_later(left, self._check_deadline)
        else:
            self._fail(TimeoutError(f"no reply in {self._timeout:g} seconds"))

    def _fail(self, error: OSError) -> None:
        if not self._failure:
            self._failure = error
            self._transport.abort()
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
