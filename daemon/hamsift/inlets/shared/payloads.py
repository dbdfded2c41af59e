"""A body that a program sends over a queue or HTTP, its media type, and what can be wrong."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from hamsift.settings import Settings
from hamsift.sources.compression import is_compressed

MAIL, TEXT, JSON = "message/rfc822", "text/plain", "application/json"
CLOUD_EVENT = "application/cloudevents+json"
# HTTP and AMQP clients send these when they were given no type.
UNSTATED = ("", "application/octet-stream", "application/x-www-form-urlencoded")
OPENING_BYTES = 4096
_PARAMETER = re.compile(r';\s*([^\s;=]+)\s*=\s*("[^"]*"|[^\s;]*)')
_JSON_TYPE = re.compile(r"(application|text)/([^/]+\+)?json")
# On a queue, a content_encoding may also be a charset.
_COMPRESSION = re.compile(r"(?i)\b(gzip|deflate|zlib|br|zstd|bzip2|compress|lz4|snappy|xz|lzma)\b")
# JSON starts so, even with the wrong quotes or none. No mail does, nor a text such as "[Ad] Win".
_LIKE_JSON = re.compile(rb"""(\xef\xbb\xbf)?\s*+(\[\s*+["{]|\{\s*+(["'}]|\w++\s*+:))""")
_JSON_IN_UTF_16 = (b"\xff\xfe{\0", b"\xfe\xff\0{", b"{\0")


class PayloadError(Exception):
    """A request is wrong in itself, so sending it again cannot help."""

    def __init__(self, field: str, problem: str, status: int = 400) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem
        self.status = status

    def __reduce__(self) -> tuple[object, ...]:
        return PayloadError, (self.field, self.problem, self.status)


@dataclass(frozen=True, slots=True)
class Payload:
    body: bytes | bytearray
    content_type: str = ""
    content_encoding: str = ""

    @property
    def size(self) -> int:
        return len(self.body)


def one_of(choices: Collection[str], field: str, given: str) -> str:
    if (value := given.lower()) not in choices:
        raise PayloadError(field, f"must be one of {', '.join(choices)}")
    return value


def too_big(settings: Settings) -> PayloadError:
    return PayloadError("body", f"over the limit of {settings.limits.message_bytes} bytes", 413)


def message_type(payload: Payload, settings: Settings) -> tuple[str, str | None]:
    opening = payload.body[:OPENING_BYTES]
    is_json = _LIKE_JSON.match(opening) or opening.startswith(_JSON_IN_UTF_16)
    return checked_type(payload, JSON if is_json else MAIL, settings)


def checked_type(payload: Payload, unstated: str, settings: Settings) -> tuple[str, str | None]:
    if len(payload.body) > settings.limits.message_bytes:
        raise too_big(settings)
    media_type, charset = _parse_type(payload.content_type[:255])
    if _COMPRESSION.search(payload.content_encoding) or (
        media_type in UNSTATED and is_compressed(bytes(payload.body[:OPENING_BYTES]))
    ):
        raise PayloadError("content_encoding", "compressed content is not read", 415)
    if media_type not in (MAIL, TEXT, JSON, CLOUD_EVENT, *UNSTATED):
        if _JSON_TYPE.fullmatch(media_type):
            return JSON, charset
        raise PayloadError("content_type", f"must be {MAIL}, {TEXT} or {JSON}", 415)
    return unstated if media_type in UNSTATED else media_type, charset


@lru_cache(maxsize=64)
def _parse_type(content_type: str) -> tuple[str, str | None]:
    """The first charset counts. The standard library's parser raises on some parameters."""
    parameters = _PARAMETER.findall(content_type.lower())
    charsets = (value.strip('"') for name, value in parameters if name in ("charset", "charset*"))
    # RFC 2231 puts `charset'language'` before the value.
    charset = next(charsets, "").rpartition("'")[2]
    return content_type.partition(";")[0].strip().lower(), charset or None
