"""Reads the messages and reports that programs send over a queue or HTTP."""

from collections.abc import Mapping
from itertools import islice
from typing import Annotated, NamedTuple, NotRequired, TypedDict

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from hamsift.core.content.reading import reference_to
from hamsift.core.message import Content, Envelope, Text, field_text
from hamsift.core.report import FORGET, Rank, Reference, Report, Source
from hamsift.inlets.shared.documents import (
    Document,
    _decode_array,
    _decoded,
    document_in,
    is_null,
    text_at,
    unused_paths,
    value_at,
)
from hamsift.inlets.shared.payloads import (
    CLOUD_EVENT,
    JSON,
    MAIL,
    TEXT,
    Payload,
    PayloadError,
    checked_type,
    message_type,
    one_of,
)
from hamsift.service import Service
from hamsift.settings import Settings
from hamsift_filters.message import decode_text
from hamsift_filters.message.saved import open_saved

NAME_FIELDS = ("message_id", "publisher")
RANKS = {"user": Rank.USER, "reviewer": Rank.REVIEWER}
# The names of ignored fields have to fit in a header.
MAX_IGNORED, MAX_NAME_CHARS = 20, 60
# This is far more than the reader reads of each end of a text.
END_CHARS = 2**20


Publisher = Annotated[str, Meta(description="Whose `message_id` it is.")]


class ReportFields(msgspec.Struct):
    """The fields of a report may stand in its body or beside it."""

    label: Annotated[str, Meta(description="`spam`, `ham`, `forget` or a site's own label.")] = ""
    id: Annotated[str, Meta(description="The id of the verdict.")] = ""
    message_id: Annotated[str, Meta(description="Your own id for the message.")] = ""
    reporter: Annotated[str, Meta(description="The name of whoever says so.")] = ""
    publisher: Publisher = ""


REPORT_FIELDS = ReportFields.__struct_fields__


class IgnoredJson(TypedDict):
    ignored: NotRequired[
        Annotated[list[str], Meta(description="The body's fields that were not used, if any.")]
    ]


class SentMessage(NamedTuple):
    content: Content
    envelope: Envelope
    ignored: tuple[str, ...] = ()


class SentReport(NamedTuple):
    report: Report
    ignored: tuple[str, ...] = ()


def ignored_json(sent: SentMessage | SentReport) -> IgnoredJson:
    return {"ignored": list(sent.ignored)} if sent.ignored else {}


async def message_in(payload: Payload, outside: Envelope, service: Service) -> SentMessage:
    """Only a text has to be parsed. Mail needs no more than opening, in case it is a saved file."""
    if message_type(payload, service.settings)[0] == MAIL:
        return SentMessage(open_saved(payload.body).raw, outside)
    return await service.parse(read_message, payload, outside, size=payload.size)


def content_of(payload: Payload, settings: Settings) -> Content:
    return read_message(payload, Envelope(), settings).content


def read_message(payload: Payload, outside: Envelope, settings: Settings) -> SentMessage:
    """`outside` holds the names given beside the body: a query string, or AMQP properties."""
    media_type, charset = message_type(payload, settings)
    if media_type == MAIL:
        return SentMessage(open_saved(payload.body).raw, outside)
    if media_type == TEXT:
        return SentMessage(Text(_both_ends(decode_text(bytes(payload.body), charset))), outside)
    document = document_in(payload.body, media_type)
    text = _required_text(document, settings)
    # A publisher may use these names for fields of its own, so another shape is no error.
    names = {
        name: str(value).strip()
        for name in NAME_FIELDS
        if type(value := document.get(name)) in (str, int)
    }
    envelope = outside
    # A body's `publisher` goes only with its own `message_id`. Alone it may mean anything.
    if names.get("message_id") and not outside.message_id:
        publisher = names.get("publisher") or outside.publisher
        envelope = replace(outside, message_id=names["message_id"], publisher=publisher)
    used = [name for name, value in names.items() if value == getattr(envelope, name)]
    ignored = _ignored(document, [*used, *settings.json.text_fields, *text.metadata], media_type)
    return SentMessage(text, envelope, ignored)


def batch_items(payload: Payload, at_most: int, settings: Settings) -> list[bytes]:
    """The items stay encoded, so that one which is wrong can fail alone."""
    if checked_type(payload, JSON, settings)[0] != JSON:
        raise PayloadError("content_type", f"must be {JSON}", 415)
    items = _decoded(payload.body, _decode_array, "array")
    if len(items) > at_most:
        raise PayloadError("body", f"over the limit of {at_most} messages in a batch", 413)
    return [bytes(item) for item in items]


def read_report(
    payload: Payload, outside: Mapping[str, str], source: Source, settings: Settings
) -> SentReport:
    """`outside` holds the fields given beside the body: a query string, or AMQP headers."""
    media_type, _ = checked_type(payload, JSON, settings)
    is_json = media_type in (JSON, CLOUD_EVENT)
    document = document_in(payload.body, media_type) if is_json else {}
    label, verdict_id, message_id, reporter, publisher = (
        (text_at(document, name) or outside.get(name, "")).strip() for name in REPORT_FIELDS
    )
    label = one_of((*settings.label_names, FORGET), "label", label)
    content = _text_in(document, settings) if is_json else content_of(payload, settings)
    if not (verdict_id or message_id or content is not None):
        raise PayloadError("id", "give an id, a message_id or the content")
    by_content = Reference() if content is None else reference_to(content, settings)
    verdict_id = verdict_id.lower()[:64] or by_content.verdict_id
    about = Reference(verdict_id, message_id, by_content.excerpt, publisher=publisher)
    used = [*REPORT_FIELDS, *settings.json.text_fields]
    used += content.metadata if isinstance(content, Text) else ()
    in_body = None if "rank" in used else document.get("rank")
    rank = RANKS.get(str(in_body or outside.get("rank") or "user").strip().lower())
    if rank is not None:
        used.append("rank")
    elif content is None:
        # Beside content, a `rank` that is none of ours may be a field of the comment itself.
        raise PayloadError("rank", f"must be {' or '.join(RANKS)}")
    report = Report(label, source, about, reporter, rank or Rank.USER)
    return SentReport(report, _ignored(document, used, media_type))


def _ignored(document: Document, used: list[str], media_type: str) -> tuple[str, ...]:
    """Name the fields that have a value and were not used. A sender's own fields are no error."""
    if media_type == CLOUD_EVENT and isinstance(document.get("data"), dict):
        document, used = document["data"], [path.removeprefix("data.") for path in used]
    paths = islice(unused_paths(document, used), MAX_IGNORED)
    return tuple(path[:MAX_NAME_CHARS] for path in paths)


def _both_ends(text: str) -> str:
    return text if len(text) <= 2 * END_CHARS else f"{text[:END_CHARS]} {text[-END_CHARS:]}"


def _required_text(document: Document, settings: Settings) -> Text:
    """A text that is null, as under a bare picture, is empty. One that is absent is a mistake."""
    fields = settings.json.text_fields
    if text := _text_in(document, settings):
        return text
    if not any(is_null(document, path) for path in fields):
        raise PayloadError(" or ".join(fields), "is required")
    return Text("", _metadata(document, settings))


def _text_in(document: Document, settings: Settings) -> Text | None:
    texts = [
        text for path in settings.json.text_fields if (text := text_at(document, path)) is not None
    ]
    if not texts:
        return None
    return Text(_both_ends("\n".join(texts)), _metadata(document, settings))


def _metadata(document: Document, settings: Settings) -> dict[str, str]:
    texts = {path: field_text(value_at(document, path)) for path in settings.json.metadata_fields}
    return {path: _both_ends(text) for path, text in texts.items() if text is not None}
