"""What an SMTP client sends: commands by the line, and DATA in bulk and in bounded memory."""

import asyncio
import re
from collections.abc import Callable

from hamsift.inlets.shared.intake import Intake

END = b"\r\n.\r\n"
COMMAND_BYTES = 4096
READ_BYTES = 256 * 1024

# The pattern starts at the dot, since a leading literal is found far faster.
_DOT_STARTS_LINE = re.compile(rb"\.(?<=\r\n\.)")


class Input:
    """Reads ahead of the session, since a StreamReader can neither peek nor take bytes back.

    aiosmtpd reads commands through `readuntil` and `read`, which act as a StreamReader's do.
    """

    def __init__(self, stream: asyncio.StreamReader) -> None:
        self.stream = stream
        self.unread = bytearray()
        """The bytes that the client has pipelined behind what was last read."""

    async def readuntil(self) -> bytes:
        """Gives the next line, with its line end."""
        while (end := self.unread.find(b"\n")) < 0:
            if len(self.unread) > COMMAND_BYTES + len(b"\r"):
                raise asyncio.LimitOverrunError("the command is too long", len(self.unread))
            if not (chunk := await self.stream.read(READ_BYTES)):
                raise asyncio.IncompleteReadError(bytes(self.unread), None)
            self.unread += chunk
        return self._take(end + 1)

    async def read(self, size: int) -> bytes:
        return self._take(size) if self.unread else await self.stream.read(size)

    async def read_content(self, intake: Intake, progress: Callable[[], None]) -> None:
        """Adds the message without its dot-stuffing. Even a refused one is read to its end."""
        # `pending` holds the last bytes if they may start the terminator, as DATA's own CRLF may.
        pending, not_content = b"\r\n", 2
        while True:
            if not (chunk := await self.read(READ_BYTES)):
                raise ConnectionResetError
            progress()
            window = pending + chunk
            # In most mail the first such dot is the terminator, so this is the only scan.
            found = _DOT_STARTS_LINE.search(window)
            first_dot = found.start() if found else len(window)
            end = window.find(END, max(first_dot - 2, 0))
            if end >= 0:
                self.unread[:0] = window[end + len(END) :]
                cut = end + 2
            else:
                cut = _safe_cut(window)
            pending = window[cut:]
            if cut and not intake.refusal:
                intake.add(_unstuffed(window[:cut], first_dot)[not_content:])
                not_content = 0
            if end >= 0:
                return

    def _take(self, size: int) -> bytes:
        taken = bytes(self.unread[:size])
        del self.unread[:size]
        return taken


def _unstuffed(text: bytes, first_dot: int) -> bytes:
    """Splitting scans the text once, where `replace` would scan it twice."""
    return b"\r\n".join(text.split(b"\r\n.")) if first_dot < len(text) else text


def _safe_cut(window: bytes) -> int:
    """Finds the start of the longest ending that could grow into the terminator."""
    held = next((n for n in (4, 3, 2, 1) if window.endswith(END[:n])), 0)
    return len(window) - held
