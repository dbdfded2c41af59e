"""Take apart a report sent by mail: the messages attached to it, and its own text."""

import msgspec

from hamsift_filters.message.body import Body
from hamsift_filters.message.fields import open_message, split_header
from hamsift_filters.message.headers import decode_value
from hamsift_filters.message.marks import TOO_TANGLED
from hamsift_filters.message.mime import (
    MAX_PARTS,
    MESSAGE_TYPES,
    Part,
    Splitter,
    content_fields,
    describe,
)
from hamsift_filters.message.transfer import decode_transfer

MAX_MESSAGES = 1000
MAX_TEXT_CHARS = 256 * 1024

_ATTACHED_TYPES = MESSAGE_TYPES | {"text/rfc822-headers", "message/global-headers"}


class Forward(msgspec.Struct, frozen=True, gc=False):
    messages: tuple[bytes, ...]
    """The outermost attached messages. Any nested in those stay inside them."""
    text: str
    """The wrapper's own text, with its line breaks."""
    complete: bool
    """False if a limit cut the messages or the text short."""


def unwrap(raw: bytes | bytearray) -> Forward:
    """Never raises, whatever the bytes."""
    marks: set[str] = set()
    source, start = open_message(raw)
    header, body_start = split_header(source, start, len(source), marks)
    root = describe(source, body_start, len(source), content_fields(header))
    attached: list[Part] = []
    own: list[Part] = []
    for part in Splitter(marks, MAX_MESSAGES + MAX_PARTS).leaves(root, open_messages=False):
        (attached if _is_message(part) else own).append(part)
    body = Body(marks, keep_lines=True)
    body.read(own)
    text = "\n".join(body.texts).replace("\0", "")
    return Forward(
        tuple(filter(bytes.strip, map(_message, attached[:MAX_MESSAGES]))),
        text[:MAX_TEXT_CHARS],
        TOO_TANGLED not in marks and len(attached) <= MAX_MESSAGES and len(text) <= MAX_TEXT_CHARS,
    )


def _is_message(part: Part) -> bool:
    if part.content_type in _ATTACHED_TYPES:
        return True
    return decode_value(part.filename(), set()).lower().endswith(".eml")


def _message(part: Part) -> bytes:
    message = bytes(memoryview(part.source)[part.start : part.end])
    if part.encoding in ("base64", "quoted-printable"):
        return decode_transfer(message.replace(b"\r", b""), part.encoding, set())
    return message
