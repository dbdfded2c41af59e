"""One message: its verdict, what decides it, and correcting it."""

from aiohttp import web

from hamsift.engine.case import Case
from hamsift.engine.explanation import explain
from hamsift.engine.lookup import by_name
from hamsift.engine.report import Outcome, Rank, Report, Source
from hamsift.engine.service import Engine
from hamsift.ledger import Database, reports
from hamsift.web.exchange import Fields, Page, PageError, redirect
from hamsift.web.highlight import mark_message
from hamsift.web.teaching import teach


async def show(engine: Engine, fields: Fields) -> Page:
    outcome = fields.choice("outcome", list(Outcome), "")

    def read(db: Database) -> Page:
        with db.reading():
            case = _case(db, fields.text("id"))
            explanation = explain(db, engine.judge, case.message)
        context = {
            "id": case.message.name,
            "explanation": explanation,
            "message": mark_message(explanation.excerpt, explanation.clues),
            "history": [report for report in reversed(case.history) if report.label],
            "outcome": outcome,
        }
        return Page("message.html", context)

    return await engine.read(read)


async def correct(engine: Engine, fields: Fields) -> web.Response:
    label = fields.choice("label", engine.settings.label_names)
    case = await engine.read(lambda db: _case(db, fields.text("id")))
    report = Report(label, Source.WEB, rank=Rank.REVIEWER, verdict_id=case.message.name)
    receipt = await teach(engine, report)
    return redirect(f"/verdicts/{receipt.id}", outcome=receipt.outcome.value)


def _case(db: Database, name: str) -> Case:
    if not (message := by_name(db, name.lower())):
        raise PageError("No verdict has this id. It may have expired, or been purged.", 404)
    return Case(message, reports.about(db, message.id))
