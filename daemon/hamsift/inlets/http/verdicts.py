"""The API's routes that read the ledger: search, the explanation of one verdict, and export."""

from collections.abc import Callable
from typing import Annotated, TypedDict

import msgspec
from msgspec import Meta

from hamsift.access.roles import Permission
from hamsift.core.report import Reason, Reference, Selection, Source
from hamsift.core.view import View
from hamsift.inlets.http import parameters
from hamsift.inlets.http.parameters import Limit, Moment
from hamsift.inlets.http.route import Call, route
from hamsift.inlets.shared.payloads import PayloadError, one_of
from hamsift.inlets.shared.submissions import Publisher
from hamsift.search import export, finding
from hamsift.search.explanation import ExplanationJson, explain_by_id
from hamsift.search.export import Export, ExportedLessonJson, ExportedVerdictJson, ExportPage, RowT
from hamsift.search.filters import Search, SearchError
from hamsift.search.finding import FoundJson

Cursor = Annotated[str, Meta(description="The `next` of the previous page.")]
Next = Annotated[
    str | None, Meta(description="It is null only on the last page, however short a page is.")
]


class SearchParameters(Search):
    before: Cursor = ""
    limit: Limit = 50


class VerdictParameters(msgspec.Struct):
    id: Annotated[str, Meta(description="A verdict's id, or your own `message_id`.")]
    publisher: Publisher = ""


class ExportParameters(msgspec.Struct):
    since: Moment = ""
    until: Moment = ""
    label: str = ""
    after: Cursor = ""
    limit: Limit = 100


class SearchPageJson(TypedDict):
    """A page of the messages that were found, newest first."""

    rows: list[FoundJson]
    next: Next


class VerdictPageJson(TypedDict):
    """A page of verdicts, oldest first."""

    rows: list[ExportedVerdictJson]
    next: Next


class LessonPageJson(TypedDict):
    """A page of lessons, oldest first."""

    rows: list[ExportedLessonJson]
    next: Next


@route("GET", "/v1/verdicts", Permission.SEE_VERDICTS)
async def search_verdicts(call: Call, asked: SearchParameters) -> SearchPageJson:
    """Searches the verdicts, a page at a time."""
    in_bodies = call.visitor.may(Permission.READ_BODIES)

    def page(view: View) -> SearchPageJson:
        found = finding.run(view, asked, asked.before, asked.limit, in_bodies=in_bodies)
        rows, resume = call.visitor.shown(found)
        return {"rows": [row.as_json() for row in rows], "next": resume}

    try:
        return await call.service.read(page)
    except SearchError as error:
        raise PayloadError(error.field, error.problem) from None


@route("GET", "/v1/verdicts/{id}", Permission.SEE_VERDICTS)
async def explain_verdict(call: Call, asked: VerdictParameters) -> ExplanationJson:
    """Gives one verdict, and the passages that decide it."""
    await call.service.wait_for_verdicts([(Reference(asked.id.lower()), Source.API)])
    reference = Reference(asked.id.lower(), asked.id, publisher=asked.publisher)
    await call.service.catch_up()
    explanation = await call.service.read(lambda view: explain_by_id(view, reference))
    if not explanation:
        raise PayloadError("id", Reason.UNKNOWN_ID, 404)
    return call.visitor.shown(explanation).as_json()


@route("GET", "/v1/export/verdicts", Permission.EXPORT)
async def export_verdicts(call: Call, asked: ExportParameters) -> VerdictPageJson:
    """Exports verdicts with their text, a page at a time."""
    page = await _exported(call, asked, export.VERDICTS, export.verdict_rows)
    return {"rows": list(page.rows), "next": page.next}


@route("GET", "/v1/export/lessons", Permission.EXPORT)
async def export_lessons(call: Call, asked: ExportParameters) -> LessonPageJson:
    """Exports lessons with their text, a page at a time."""
    page = await _exported(call, asked, export.LESSONS, export.lesson_rows)
    return {"rows": list(page.rows), "next": page.next}


ROUTES = (search_verdicts, explain_verdict, export_verdicts, export_lessons)


async def _exported(
    call: Call,
    asked: ExportParameters,
    what: Export,
    rows: Callable[[View, Selection, str, int], ExportPage[RowT]],
) -> ExportPage[RowT]:
    label = asked.label and one_of(what.labels(call.service.settings), "label", asked.label)
    if asked.after and not what.cursor.fullmatch(asked.after):
        raise PayloadError("after", "must be the `next` of an earlier page")
    since, until = parameters.moment("since", asked.since), parameters.moment("until", asked.until)
    selection = Selection(since=since, until=until, label=label)
    return await call.service.read(lambda view: rows(view, selection, asked.after, asked.limit))
