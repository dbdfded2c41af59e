"""The API's routes that judge one message, or a batch of texts."""

import asyncio
from collections.abc import Iterator
from typing import Annotated, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from hamsift.access.roles import Permission
from hamsift.core import verdict as verdicts
from hamsift.core.message import Envelope, Incoming, Inlet
from hamsift.inlets.http.route import Call, ErrorJson, error_json, route
from hamsift.inlets.shared import submissions
from hamsift.inlets.shared.payloads import JSON, MAIL, TEXT, Payload, PayloadError
from hamsift.inlets.shared.submissions import IgnoredJson, Publisher, SentMessage
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.errors import UnreadableError
from hamsift.system.tasks import INLINE_BYTES

MAX_BATCH = 1000
# A batch is judged in steps, and other clients get their turn between them.
STEP_ITEMS = 64
# Many generated clients can send bytes only as this type.
BYTES = "application/octet-stream"


class TextJson(TypedDict):
    """A text to judge. `json.text_fields` and `json.metadata_fields` may name other fields."""

    text: str | None
    author: NotRequired[str]
    subject: NotRequired[str]
    message_id: NotRequired[str | int]
    publisher: NotRequired[Publisher]


class VerdictJson(verdicts.VerdictJson, IgnoredJson):
    """The verdict on a message that was just sent."""


class BatchParameters(msgspec.Struct):
    publisher: Publisher = ""
    dry_run: Annotated[bool, Meta(description="A dry run judges, but records nothing.")] = False


class ScoreParameters(BatchParameters):
    message_id: Annotated[
        str, Meta(description="Your own id for the message. A retry gets the first verdict.")
    ] = ""


@route(
    "POST",
    "/v1/score",
    Permission.SCORE,
    body={JSON: TextJson, MAIL: bytes, BYTES: bytes, TEXT: str},
)
async def score(call: Call, asked: ScoreParameters) -> VerdictJson:
    """Judges a message and records the verdict. Plain bytes are read as JSON or else as mail."""
    with call.intake() as intake:
        payload = await call.payload(intake)
        outside = Envelope(message_id=asked.message_id, publisher=asked.publisher)
        sent = await submissions.message_in(payload, outside, call.service)
        return await _judge(call.service, sent, payload.size, asked.dry_run)


@route("POST", "/v1/score/batch", Permission.SCORE, body={JSON: list[TextJson]})
async def score_batch(call: Call, asked: BatchParameters) -> list[VerdictJson | ErrorJson]:
    """Judges up to 1,000 texts, in order. An item that is wrong has an error in its place."""
    service = call.service
    answers: list[VerdictJson | ErrorJson] = []
    with call.intake() as intake:
        payload = await call.payload(intake)
        items = await service.parse(submissions.batch_items, payload, MAX_BATCH, size=payload.size)
        for step in _steps(items):
            answers += await asyncio.gather(*(_score_item(service, item, asked) for item in step))
        if refused := sum("error" in answer for answer in answers):
            log.warning("bad_batch_items", inlet=Inlet.HTTP, count=refused)
        # Waiting keeps batches from filling the buffer faster than the ledger empties it.
        await service.verdicts_stored()
    return answers


ROUTES = (score, score_batch)


def _steps(items: list[bytes]) -> Iterator[list[bytes]]:
    step: list[bytes] = []
    for item in items:
        if step and (len(step) == STEP_ITEMS or sum(map(len, step)) + len(item) > INLINE_BYTES):
            yield step
            step = []
        step.append(item)
    yield step


async def _score_item(
    service: Service, item: bytes, asked: BatchParameters
) -> VerdictJson | ErrorJson:
    try:
        outside = Envelope(publisher=asked.publisher)
        sent = await submissions.message_in(Payload(item, JSON), outside, service)
    except PayloadError as error:
        return error_json(error)
    except UnreadableError as error:
        return error_json(PayloadError("body", str(error)))
    return await _judge(service, sent, len(item), asked.dry_run)


async def _judge(service: Service, sent: SentMessage, size: int, dry_run: bool) -> VerdictJson:
    # The peer is the site's own program, and says nothing of where the message came from.
    incoming = Incoming(Inlet.HTTP, sent.content, size, sent.envelope)
    verdict, ignored = await service.check(incoming), submissions.ignored_json(sent)
    if dry_run:
        # The verdict is not stored, so it has no id that a report could name.
        return {**verdict.as_json(), **ignored, "id": None}
    return {**(await service.record_once(incoming, verdict)).as_json(), **ignored}
