"""Content transfer encodings, with the damage they usually suffer."""

import binascii
import re

from hamsift_filters.message.marks import BROKEN_BASE64

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_ALPHABET = bytes(set(range(256)).difference(_ALPHABET))
_PADDING = re.compile(rb"=+")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+\n")
# Lists append a plain footer, which starts with a rule or has spaces between its words.
_FOOTER = re.compile(rb"\n(?:--|__|\n[!-~]+ [!-~])")
_MAX_BASE64_RUNS = 20_000


def decode_transfer(body: bytes, encoding: str, marks: set[str]) -> bytes:
    """Decode a body that has LF line ends. Unknown encodings are left as they are."""
    if encoding == "base64":
        return decode_base64(body, marks)
    if encoding == "quoted-printable":
        # Transports may add white space after a soft break (RFC 2045, 6.7).
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=\n", body))
    return body


def decode_base64(body: bytes, marks: set[str]) -> bytes:
    try:
        return binascii.a2b_base64(body.replace(b"\n", b""), strict_mode=True)
    except binascii.Error:
        marks.add(BROKEN_BASE64)
    body = body.strip()
    if footer := _FOOTER.search(body):
        body = body[: footer.start()]
    # Some senders pad every line, so each padded run is decoded by itself.
    return b"".join(map(_decode_run, _PADDING.split(body, _MAX_BASE64_RUNS)))


def _decode_run(run: bytes) -> bytes:
    digits = run.translate(None, _NOT_ALPHABET)
    return binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")
