"""Reads DATA in bulk, in bounded memory, whatever the length of its lines."""

import asyncio
from collections.abc import Callable

from hamsift.inlets.shared.intake import Intake

END = b"\r\n.\r\n"
READ_BYTES = 256 * 1024


async def read_content(
    reader: asyncio.StreamReader, intake: Intake, progress: Callable[[], None]
) -> None:
    """Add the message without its dot-stuffing. Even a refused one is read to its end."""
    # The last bytes seen, if they may start the terminator. At first, the CRLF after DATA.
    pending, not_content = b"\r\n", 2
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
        if cut and not intake.refusal:
            intake.add(window[:cut].replace(b"\r\n.", b"\r\n")[not_content:])
            not_content = 0
        if end >= 0:
            return


def _safe_cut(window: bytes) -> int:
    """Where the longest ending that could grow into the terminator starts."""
    held = next((n for n in (4, 3, 2, 1) if window.endswith(END[:n])), 0)
    return len(window) - held
