"""Messages and reports as programs send them, over a queue or HTTP."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from hamsift.content.reading import reference_to
from hamsift.domain.addresses import parse_pattern
from hamsift.domain.facts import SITE, Listing
from hamsift.domain.message import Content, Text
from hamsift.domain.report import FORGET, Reference, Report, Source
from hamsift.inlets.shared.large_texts import both_ends, wanted_fields
from hamsift.settings import Settings
from hamsift.system.tasks import INLINE_BYTES
from hamsift_filters.message import decode_text

MAIL, TEXT, JSON = "message/rfc822", "text/plain", "application/json"
# What HTTP and AMQP clients send when they were given no type.
UNSTATED = ("", "application/octet-stream", "application/x-www-form-urlencoded")
REPORT_FIELDS = ("label", "id", "message_id", "reporter")
LISTING_FIELDS = ("action", "recipient", "sender")
_PARAMETER = re.compile(r';\s*([^\s;=]+)\s*=\s*("[^"]*"|[^\s;]*)')

Document = dict[str, Any]


class PayloadError(Exception):
    """It is wrong in itself, so sending it again cannot help."""

    def __init__(self, field: str, problem: str, status: int = 400) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.status = status


@dataclass(frozen=True, slots=True)
class Payload:
    body: bytes
    content_type: str = ""
    content_encoding: str = ""


def too_big(settings: Settings) -> PayloadError:
    return PayloadError("body", f"over the limit of {settings.limits.message_bytes} bytes", 413)


def content_of(payload: Payload, settings: Settings) -> Content:
    media_type, charset = _checked_type(payload, MAIL, settings)
    if media_type == MAIL:
        return payload.body
    if media_type == TEXT:
        return Text(decode_text(both_ends(payload.body), charset))
    if not (text := _text_in(_document(payload.body, _text_paths(settings)), settings)):
        raise PayloadError(" or ".join(settings.json.text_fields), "is required")
    return text


def read_report(
    payload: Payload, outside: Mapping[str, str], source: Source, settings: Settings
) -> Report:
    """`outside` holds the fields given beside the body: a query string, or AMQP headers."""
    media_type, _ = _checked_type(payload, JSON, settings)
    paths = (*REPORT_FIELDS, *_text_paths(settings))
    document = _document(payload.body, paths) if media_type == JSON else {}
    label, verdict_id, message_id, reporter = (
        (_text_at(document, name) or outside.get(name, "")).strip() for name in REPORT_FIELDS
    )
    choices = (*settings.label_names, FORGET)
    if label.lower() not in choices:
        raise PayloadError("label", f"must be one of {', '.join(choices)}")
    content = _text_in(document, settings) if media_type == JSON else content_of(payload, settings)
    if not (verdict_id or message_id or content is not None):
        raise PayloadError("id", "give an id, a message_id or the content")
    by_content = Reference() if content is None else reference_to(content, settings)
    verdict_id = verdict_id.lower()[:64] or by_content.verdict_id
    about = Reference(verdict_id, message_id, by_content.excerpt)
    return Report(label.lower(), source, about, reporter)


def read_listing(payload: Payload) -> Listing:
    document = _document(payload.body, LISTING_FIELDS)
    action = (_text_at(document, "action") or "").lower()
    if action not in ("allow", "block"):
        raise PayloadError("action", "must be allow or block")
    return Listing(*scope_and_sender(document), allow=action == "allow")


def scope_and_sender(document: Document) -> tuple[str, str]:
    def pattern(field: str) -> str:
        try:
            return parse_pattern(_text_at(document, field) or "")
        except ValueError as error:
            raise PayloadError(field, str(error)) from None

    return pattern("recipient") if document.get("recipient") else SITE, pattern("sender")


def _checked_type(payload: Payload, unstated: str, settings: Settings) -> tuple[str, str | None]:
    if len(payload.body) > settings.limits.message_bytes:
        raise too_big(settings)
    if payload.content_encoding.lower() in ("gzip", "deflate", "br", "zstd", "bzip2", "compress"):
        raise PayloadError("content_encoding", "compressed content is not read", 415)
    media_type, charset = _parse_type(payload.content_type[:255])
    if media_type not in (MAIL, TEXT, JSON, *UNSTATED):
        raise PayloadError("content_type", f"must be {MAIL}, {TEXT} or {JSON}", 415)
    return unstated if media_type in UNSTATED else media_type, charset


def _parse_type(content_type: str) -> tuple[str, str | None]:
    """The first charset counts. The standard library's parser raises on some parameters."""
    parameters = _PARAMETER.findall(content_type.lower())
    charsets = (value.strip('"') for name, value in parameters if name in ("charset", "charset*"))
    # RFC 2231 puts `charset'language'` before the value.
    charset = next(charsets, "").rpartition("'")[2]
    return content_type.partition(";")[0].strip().lower(), charset or None


def _text_paths(settings: Settings) -> tuple[str, ...]:
    return (*settings.json.text_fields, *settings.json.metadata_fields)


def _document(body: bytes, paths: tuple[str, ...]) -> Document:
    """Of a large body, only `paths` are there."""
    text = memoryview(body)[len(codecs.BOM_UTF8) * body.startswith(codecs.BOM_UTF8) :]
    try:
        if len(text) > INLINE_BYTES:
            return wanted_fields(text, paths)
        return msgspec.json.decode(text, type=Document)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise PayloadError("body", f"not a JSON object in UTF-8 ({error})") from None


def _text_in(document: Document, settings: Settings) -> Text | None:
    texts = [
        text for path in settings.json.text_fields if (text := _text_at(document, path)) is not None
    ]
    if not texts:
        return None
    # Metadata is optional, so one of an odd shape is passed over rather than refused.
    values = {path: _value_at(document, path) for path in settings.json.metadata_fields}
    metadata = {path: str(value) for path, value in values.items() if isinstance(value, str | int)}
    return Text("\n".join(texts), metadata)


def _text_at(document: Document, path: str) -> str | None:
    value = _value_at(document, path)
    if value is None or isinstance(value, str) or type(value) is int:
        return None if value is None else str(value)
    raise PayloadError(path, "must be a string")


def _value_at(document: Document, path: str) -> Any:
    value: Any = document
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
