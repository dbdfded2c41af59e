"""One message: its verdict, what decided it, and correcting it."""

from aiohttp import web

from hamsift.domain.report import Outcome, Source
from hamsift.queries.explanation import explain_named
from hamsift.service import Service
from hamsift.web.exchange import Fields, Page, PageError, redirect
from hamsift.web.highlight import mark_message
from hamsift.web.review import teach


async def show(service: Service, fields: Fields) -> Page:
    name, outcome = fields.text("id").lower(), fields.choice("outcome", list(Outcome), "")
    explanation = await service.read(lambda view: explain_named(view, name))
    if not explanation:
        raise PageError("No verdict has this id. It may have expired, or been purged.", 404)
    context = {
        "id": explanation.name,
        "explanation": explanation,
        "message": mark_message(explanation.excerpt, explanation.clues_then or explanation.clues),
        "history": [report for report in reversed(explanation.reports) if report.label],
        "outcome": outcome,
    }
    return Page("message.html", context)


async def correct(service: Service, fields: Fields) -> web.Response:
    receipt = await teach(service, fields, Source.WEB)
    return redirect(f"/verdicts/{receipt.id}", outcome=receipt.outcome.value)
