"""A message as it goes on the wire after DATA, in blocks of bounded size."""

import re
from collections.abc import Iterable, Iterator

WRITE_BYTES = 128 * 1024

_DOT_STARTS_LINE = re.compile(rb"\.(?<=[\r\n]\.)")
_LONE_DOT = re.compile(rb"\.(?<=[\r\n]\.)[\r\n]")
_UNDECIDED = re.compile(rb"(?:\r\n?|\n)\.?\Z")
# A dot alone after a bare CR or LF ends DATA on lax servers ("SMTP smuggling"). Two come twice,
# since matches can overlap. A regular expression would be ten times slower on a message of these.
_SMUGGLED = (b"\n.\n", b"\n.\n", b"\r.\r", b"\r.\r", b"\n.\r", b"\r.\n")


def on_the_wire(pieces: Iterable[bytes | bytearray]) -> Iterator[bytearray]:
    """The pieces may be cut anywhere. A small message is one block, with its final dot."""
    # The message starts a line, so it is stuffed behind a CRLF that is not sent.
    block, held, unsent = bytearray(), b"\r\n", 2
    for piece in pieces:
        if len(block) > WRITE_BYTES:
            yield block[unsent:]
            block, unsent = bytearray(), 0
        text = held + piece
        # A last line end waits for what follows it, but a dot before it needs to see it now.
        if ending := _UNDECIDED.search(text, max(0, len(text) - 3)):
            block += memoryview(_stuffed(text[: ending.start() + 1]))[:-1]
        else:
            block += _stuffed(text)
        held = ending[0] if ending else b""
    block += (held if held == b"\r\n" else _stuffed(held + b"\r\n")) + b".\r\n"
    del block[:unsent]
    yield block


def _stuffed(text: bytes) -> bytes:
    if first := _DOT_STARTS_LINE.search(text):
        text = b"\r\n..".join(text.split(b"\r\n."))
        for lone_dot in _SMUGGLED if _LONE_DOT.search(text, first.start()) else ():
            text = text.replace(lone_dot, b"\r\n.." + lone_dot[2:])
    return text
