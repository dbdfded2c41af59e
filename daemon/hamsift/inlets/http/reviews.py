"""The review queue for a site's own tool. No answer here tells what the filter or a user said."""

import asyncio
from typing import Annotated, TypedDict

import msgspec
from aiohttp import web
from msgspec import Meta

from hamsift.access.named import parse_name
from hamsift.access.roles import Permission
from hamsift.core.report import Source
from hamsift.inlets.http.route import Call, RemovedJson, route
from hamsift.inlets.shared.payloads import JSON, PayloadError, one_of
from hamsift.quality.desk import Question, Reviewer, ReviewOutcome, progress

ANSWER_BYTES = 16 * 1024
ANSWER_SECONDS = 10
REFUSALS = {
    ReviewOutcome.GONE: ("id", "no such review; the message may have expired, or been purged", 404),
    ReviewOutcome.TAKEN: (
        "id",
        "somebody else has labelled this message, and their label stands",
        409,
    ),
    ReviewOutcome.NOTHING_TO_UNDO: (
        "id",
        "no answer of the last day from this reviewer stands",
        404,
    ),
    ReviewOutcome.NOT_LEARNED: (
        "label",
        "the model lacks it as yet, or the message is damaged",
        422,
    ),
}


class ReviewerParameters(msgspec.Struct, kw_only=True):
    reviewer: Annotated[
        str, Meta(description="Who is asking, where several people review through one token.")
    ] = ""


class ReviewParameters(ReviewerParameters):
    id: str


class AnswerJson(msgspec.Struct):
    """A reviewer's answer, which must be one of the site's labels."""

    label: str = ""


class HeaderJson(TypedDict):
    name: str
    value: str


class LinkJson(TypedDict):
    target: str
    text: str


class AttachmentJson(TypedDict):
    name: str
    content_type: str
    size: int


class QuestionJson(TypedDict):
    """A message to review, without its verdict."""

    id: str
    headers: list[HeaderJson]
    text: str
    hidden_text: str
    links: list[LinkJson]
    attachments: list[AttachmentJson]


class NextReviewJson(TypedDict):
    """The next message to review, which is null if none is free, and how many are left."""

    review: QuestionJson | None
    labels: list[str]
    waiting: Annotated[int, Meta(description="All the reviews that are unanswered.")]
    skipped: Annotated[int, Meta(description="The waiting reviews that this reviewer skipped.")]
    held_by_others: int


class ReviewReceiptJson(TypedDict):
    """What became of an answer, a skip or an undo."""

    id: str
    outcome: ReviewOutcome


@route("POST", "/v1/reviews/next", Permission.REVIEW)
async def take_review(call: Call, asked: ReviewerParameters) -> NextReviewJson:
    """Gives a message to review. It is the same one until it is answered or skipped."""
    reviewer = _reviewer(call, asked)
    question = await call.service.review(reviewer, lambda desk: desk.question())
    left = await call.service.read(lambda view: progress(view, reviewer))
    return {
        "review": _as_json(question) if question else None,
        "labels": list(call.service.settings.label_names),
        "waiting": left.waiting,
        "skipped": left.skipped,
        "held_by_others": left.held_by_others,
    }


@route("POST", "/v1/reviews/{id}/answer", Permission.REVIEW, body={JSON: AnswerJson})
async def answer_review(call: Call, asked: ReviewParameters) -> ReviewReceiptJson:
    """Answers a review. The status is 409 if somebody else's label stands."""
    reviewer, name = _reviewer(call, asked), asked.id.lower()
    label = one_of(call.service.settings.label_names, "label", await _label_in(call.request))
    return _receipt(
        name, await call.service.review(reviewer, lambda desk: desk.answer(name, label))
    )


@route("DELETE", "/v1/reviews/{id}/answer", Permission.REVIEW)
async def undo_review(call: Call, asked: ReviewParameters) -> ReviewReceiptJson:
    """Takes back this reviewer's answer."""
    reviewer, name = _reviewer(call, asked), asked.id.lower()
    return _receipt(name, await call.service.review(reviewer, lambda desk: desk.undo(name)))


@route("POST", "/v1/reviews/{id}/skip", Permission.REVIEW)
async def skip_review(call: Call, asked: ReviewParameters) -> ReviewReceiptJson:
    """Leaves a message to the other reviewers."""
    reviewer, name = _reviewer(call, asked), asked.id.lower()
    return _receipt(name, await call.service.review(reviewer, lambda desk: desk.skip(name)))


@route("DELETE", "/v1/reviews/skips", Permission.REVIEW)
async def forget_skips(call: Call, asked: ReviewerParameters) -> RemovedJson:
    """Puts the messages that this reviewer skipped back in their queue."""
    await call.service.review(_reviewer(call, asked), lambda desk: desk.forget_skips())
    return {"removed": True}


ROUTES = (take_review, answer_review, undo_review, skip_review, forget_skips)


def _reviewer(call: Call, asked: ReviewerParameters) -> Reviewer:
    if not asked.reviewer:
        return Reviewer(call.visitor.name)
    try:
        return Reviewer(f"{call.visitor.name or f'({Source.REVIEW})'}/{parse_name(asked.reviewer)}")
    except ValueError as error:
        raise PayloadError("reviewer", str(error)) from None


async def _label_in(request: web.Request) -> str:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            body = await request.clone(client_max_size=ANSWER_BYTES).read()
        answer = msgspec.json.decode(body.decode("utf-8-sig"), type=AnswerJson)
    except web.HTTPRequestEntityTooLarge:
        raise PayloadError("body", f"over the limit of {ANSWER_BYTES} bytes", 413) from None
    except (TimeoutError, web.RequestPayloadError, ConnectionError):
        raise PayloadError("body", "it did not arrive whole") from None
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise PayloadError("body", 'must be JSON such as {"label": "spam"}') from None
    return answer.label.strip()


def _receipt(verdict_id: str, outcome: ReviewOutcome) -> ReviewReceiptJson:
    if outcome in REFUSALS:
        raise PayloadError(*REFUSALS[outcome])
    return {"id": verdict_id, "outcome": outcome}


def _as_json(question: Question) -> QuestionJson:
    excerpt = question.excerpt
    return {
        "id": question.id,
        "headers": [{"name": name, "value": value} for name, value in excerpt.headers],
        "text": excerpt.text,
        "hidden_text": excerpt.hidden_text,
        "links": [{"target": link.target, "text": link.text} for link in excerpt.links],
        "attachments": [
            {"name": each.name, "content_type": each.content_type, "size": each.size}
            for each in excerpt.attachments
        ],
    }
