"""The review queue, one message at a time."""

from functools import partial

from hamsift.access.roles import Permission, Visitor
from hamsift.core.acts import Act
from hamsift.core.learning.lessons import correction_version
from hamsift.core.view import View
from hamsift.quality.desk import (
    Reviewer,
    ReviewOutcome,
    answer_version,
    disclosure,
    latest_answers,
    progress,
)
from hamsift.service import Service
from hamsift.web.actions import Done, as_shown, who
from hamsift.web.exchange import Fields, Page
from hamsift.web.notices import Notice

KEYS = "hs123456789"
ANSWERS_SHOWN = 10
PLACE = "/review"

UNDONE = "Your answer is taken back."
NOTICES = {
    ReviewOutcome.SAVED: Notice("Your answer was saved."),
    ReviewOutcome.UNCHANGED: Notice("Your answer was saved. It counts once."),
    ReviewOutcome.CHANGED: Notice(
        "You had already answered that message. Your new answer takes the place of the old one.",
        is_warning=True,
    ),
    ReviewOutcome.SKIPPED: Notice("You skipped that message."),
    ReviewOutcome.UNDONE: Notice(UNDONE),
    ReviewOutcome.UNDONE_BUT_LABELLED: Notice(
        f"{UNDONE} Somebody else has labelled that message since, so it does not return to the "
        "queue.",
        is_warning=True,
    ),
    ReviewOutcome.GONE: Notice(
        "Nothing was changed. That message is no longer in the queue: it has expired, or been "
        "purged.",
        is_warning=True,
    ),
    ReviewOutcome.NOTHING_TO_UNDO: Notice(
        "Nothing was changed. That answer was already taken back, or is over a day old.",
        is_warning=True,
    ),
    ReviewOutcome.NOT_LEARNED: Notice(
        "Your answer was not saved. The model does not have that label yet, or the stored message "
        "is damaged.",
        is_warning=True,
    ),
}


async def show(service: Service, _fields: Fields, visitor: Visitor) -> Page:
    reviewer = _reviewer(visitor)

    def read(view: View) -> dict[str, object]:
        answers = latest_answers(view, reviewer, ANSWERS_SHOWN)
        # An answer can be undone, so the verdict is told only to those who could look it up.
        told = answers and visitor.may(Permission.SEE_VERDICTS)
        return {
            "progress": progress(view, reviewer),
            "answers": answers,
            "disclosure": disclosure(view, answers[0].id) if told else None,
        }

    context = {
        "question": await service.review(reviewer, lambda desk: desk.question()),
        "keys": dict(zip(service.settings.label_names, KEYS, strict=False)),
        "daily_budget": service.settings.audit.daily_budget,
    }
    return Page("review.html", context | await service.read(read))


async def answer(service: Service, fields: Fields, visitor: Visitor) -> Done:
    name, label = fields.text("id").lower(), fields.choice("label", service.settings.label_names)
    outcome = await service.review(_reviewer(visitor), lambda desk: desk.answer(name, label))
    if outcome is not ReviewOutcome.TAKEN:
        return Done(NOTICES[outcome], PLACE)
    found = await service.read(lambda view: correction_version(view.db, name))
    # Their label is not told, since this reviewer may yet be asked again.
    text = f"Your answer was not saved, because {who(found.by)} had labelled that message."
    return Done(Notice(text, is_warning=True), PLACE)


async def skip(service: Service, fields: Fields, visitor: Visitor) -> Done:
    name = fields.text("id").lower()
    outcome = await service.review(_reviewer(visitor), lambda desk: desk.skip(name))
    return Done(NOTICES[outcome], PLACE)


async def undo(service: Service, fields: Fields, visitor: Visitor) -> Done:
    name, reviewer = fields.text("id").lower(), _reviewer(visitor)
    outcome = ReviewOutcome.UNDONE

    async def take_back(act: Act) -> None:
        nonlocal outcome
        outcome = await service.review(reviewer, lambda desk: desk.undo(name), act)

    seen = fields.number("version", 0)
    read_version = partial(answer_version, reviewer=reviewer, verdict_id=name, seen=seen)
    refusal = await as_shown(fields, visitor, read_version, "", take_back)
    return Done(refusal or NOTICES[outcome], PLACE)


async def start_again(service: Service, _fields: Fields, visitor: Visitor) -> Done:
    await service.review(_reviewer(visitor), lambda desk: desk.forget_skips())
    return Done(Notice("The messages that you skipped are back in your queue."), PLACE)


def _reviewer(visitor: Visitor) -> Reviewer:
    return Reviewer(visitor.name, visitor.seat)
