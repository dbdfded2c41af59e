"""Reads DATA in bulk, in bounded memory, whatever the length of its lines."""

import asyncio
from collections.abc import Callable

from hamsift.inlets.shared.admission import Allowance
from hamsift.inlets.smtp.syntax import RefusedError, too_big

END = b"\r\n.\r\n"
READ_BYTES = 256 * 1024


async def read_content(
    reader: asyncio.StreamReader,
    size_limit: int,
    allowance: Allowance,
    progress: Callable[[], None],
) -> bytearray:
    """The message without its dot-stuffing. A refusal is raised only after its end is read."""
    content = bytearray()
    # The last bytes seen, if they may start the terminator. At first, the CRLF after DATA.
    pending = b"\r\n"
    refusal: RefusedError | None = None
    while True:
        if not (chunk := await reader.read(READ_BYTES)):
            raise ConnectionResetError
        progress()
        window = pending + chunk
        end = window.find(END)
        if end >= 0:
            # What follows is pipelined commands, and StreamReader has no way to unread.
            reader._buffer[:0] = window[end + len(END) :]  # type: ignore[attr-defined]
            cut = end + 2
        else:
            cut = _safe_cut(window)
        pending = window[cut:]
        if not refusal:
            content += window[:cut].replace(b"\r\n.", b"\r\n")
            refusal = _refusal(len(content) - 2, size_limit, allowance)
        if refusal:
            content.clear()
            allowance.release()
        if end >= 0:
            break
    if refusal:
        raise refusal
    del content[:2]
    return content


def _safe_cut(window: bytes) -> int:
    """Where the longest ending that could grow into the terminator starts."""
    held = next((n for n in (4, 3, 2, 1) if window.endswith(END[:n])), 0)
    return len(window) - held


def _refusal(size: int, size_limit: int, allowance: Allowance) -> RefusedError | None:
    if size > size_limit:
        return too_big(size_limit)
    if not allowance.grow_to(max(size, 0)):
        return RefusedError(452, "4.3.1 Too many large messages at once; try again later")
    return None
