"""The review queue. A reviewer who saw the verdict first would tend to agree with it."""

from typing import NamedTuple

from aiohttp import web

from hamsift.engine.case import Case
from hamsift.engine.lookup import by_name
from hamsift.engine.report import Rank, Report, Source
from hamsift.engine.service import Engine
from hamsift.ledger import Database, reports, reviews, verdicts
from hamsift.ledger.reports import ReportRow
from hamsift.ledger.verdicts import VerdictRow
from hamsift.web.exchange import Fields, Page, redirect
from hamsift.web.highlight import mark_message
from hamsift.web.teaching import take_back, teach
from hamsift_filters.message import Excerpt

# The queue is read from its head, so after this many skips it starts again.
MAX_SKIPPED = 200
KEYS = "hs123456789"


class Answered(NamedTuple):
    excerpt: Excerpt
    given: VerdictRow
    review: ReportRow
    users: list[ReportRow]


async def show(engine: Engine, fields: Fields) -> Page:
    skip = fields.number("skip", 0) % MAX_SKIPPED
    last, again = fields.text("answered"), fields.text("again")

    def read(db: Database) -> dict[str, object]:
        with db.reading():
            waiting = [verdicts.get(db, again)] if again else reviews.pending(db, skip + 1)[skip:]
            row = waiting[0] if waiting else None
            return {
                # Only these two, so that the template cannot give the verdict away.
                "id": row and row.id,
                "message": row and mark_message(Excerpt.from_bytes(row.excerpt)),
                "pending": reviews.count(db),
                "answered": _answered(db, last),
            }

    keys = dict(zip(engine.settings.label_names, KEYS, strict=False))
    controls = {"skip": skip, "next_skip": (skip + 1) % MAX_SKIPPED, "keys": keys}
    return Page("review.html", controls | await engine.read(read))


async def answer(engine: Engine, fields: Fields) -> web.Response:
    label, skip = fields.choice("label", engine.settings.label_names), fields.number("skip", 0)
    report = Report(label, Source.REVIEW, rank=Rank.REVIEWER, verdict_id=fields.text("id"))
    receipt = await teach(engine, report)
    return redirect("/review", answered=receipt.id, skip=skip)


async def undo(engine: Engine, fields: Fields) -> web.Response:
    skip = fields.number("skip", 0)
    await take_back(engine, [fields.number("lesson")])
    return redirect("/review", again=fields.text("id"), skip=skip)


def _answered(db: Database, name: str) -> Answered | None:
    if not ((message := by_name(db, name)) and (given := verdicts.get(db, name))):
        return None
    case = Case(message, reports.about(db, message.id))
    users = [report for report in case.history if report.stands and report.rank == Rank.USER]
    return Answered(case.excerpt, given, case.review, users) if case.review else None
