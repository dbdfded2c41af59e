"""The hash by which copies of one message are recognised."""

from collections.abc import Iterable
from hashlib import sha256

from hamsift_filters.message.fields import Buffer

_CHUNK = 256 * 1024


def mail_fingerprint(sender: str, subject: str, raw: Buffer, body: int) -> int:
    """White space is left out, because relays and mailboxes refold, pad and trim it."""
    digest = sha256(f"{sender}\0{subject}\0".encode("latin-1").translate(None, b" "))
    for at in range(body, len(raw), _CHUNK):
        digest.update(raw[at : at + _CHUNK].translate(None, b" \t\r\n"))
    return int.from_bytes(digest.digest()[:8], signed=True)


def text_fingerprint(fields: Iterable[str], text: str) -> int:
    digest = sha256("\0".join(["text", *fields, ""]).encode())
    text = text.rstrip()
    for at in range(0, len(text), _CHUNK):
        digest.update(text[at : at + _CHUNK].encode(errors="replace").replace(b"\r", b""))
    return int.from_bytes(digest.digest()[:8], signed=True)
