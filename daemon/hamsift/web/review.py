"""The review queue, one message at a time."""

from aiohttp import web

from hamsift.domain.report import Outcome, Rank, Reason, Receipt, Reference, Report, Source
from hamsift.queries import reviews
from hamsift.queries.view import View
from hamsift.service import Service
from hamsift.web.exchange import Fields, Page, PageError, redirect
from hamsift.web.highlight import mark_message

# The queue is read from its head, so after this many skips it starts again.
MAX_SKIPPED = 200
KEYS = "hs123456789"


async def show(service: Service, fields: Fields) -> Page:
    skip = fields.number("skip", 0) % MAX_SKIPPED
    last, again = fields.text("answered"), fields.text("again")

    def read(view: View) -> dict[str, object]:
        asked = reviews.question_on(view, again) if again else reviews.next_question(view, skip)
        return {
            "id": asked and asked.id,
            "message": asked and mark_message(asked.excerpt),
            "pending": reviews.pending(view),
            "answered": reviews.answered(view, last),
        }

    keys = dict(zip(service.settings.label_names, KEYS, strict=False))
    controls = {"skip": skip, "next_skip": (skip + 1) % MAX_SKIPPED, "keys": keys}
    return Page("review.html", controls | await service.read(read))


async def answer(service: Service, fields: Fields) -> web.Response:
    skip = fields.number("skip", 0)
    receipt = await teach(service, fields, Source.REVIEW)
    return redirect("/review", answered=receipt.id, skip=skip)


async def undo(service: Service, fields: Fields) -> web.Response:
    skip = fields.number("skip", 0)
    await service.undo([fields.number("lesson")])
    return redirect("/review", again=fields.text("id"), skip=skip)


async def teach(service: Service, fields: Fields, source: Source) -> Receipt:
    """Learn the label that a form gives, as a reviewer's."""
    label = fields.choice("label", service.settings.label_names)
    about = Reference(fields.text("id").lower())
    (receipt,) = await service.learn([Report(label, source, about, rank=Rank.REVIEWER)])
    if receipt.outcome is Outcome.REFUSED:
        status = 404 if receipt.reason in (Reason.UNKNOWN_ID, Reason.NO_ORIGINAL) else 409
        raise PageError(f"Nothing was learned: {receipt.reason}.", status)
    return receipt
