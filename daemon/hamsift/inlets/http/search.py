"""GET /v1/verdicts: the rows of `hamsift search`, a page at a time."""

import re

from aiohttp import web

from hamsift.access.roles import Permission
from hamsift.domain.moments import parse_moment
from hamsift.inlets.http.bearers import Bearers
from hamsift.inlets.http.parameters import refuse_unknown
from hamsift.inlets.shared.payloads import PayloadError
from hamsift.queries import search
from hamsift.queries.search import Search, SearchError
from hamsift.queries.view import View
from hamsift.service import Service

DEFAULT_ROWS, MAX_ROWS = 50, 1000
PARAMETERS = ("q", "from", "to", "label", "note", "fate", "since", "until", "before", "limit")


async def search_page(service: Service, bearers: Bearers, request: web.Request) -> web.Response:
    refuse_unknown(request, *PARAMETERS)
    visitor = await bearers.require(Permission.SEE_VERDICTS, request)
    asked = {name: request.query.get(name, "").strip() for name in PARAMETERS}
    limit = asked["limit"] or str(DEFAULT_ROWS)
    if not (re.fullmatch("[0-9]{1,9}", limit) and 1 <= int(limit) <= MAX_ROWS):
        raise PayloadError("limit", f"must be from 1 to {MAX_ROWS}")
    query = Search(
        text=asked["q"],
        sender=asked["from"],
        recipient=asked["to"],
        label=asked["label"],
        note=asked["note"],
        fate=asked["fate"],
        since=_time(asked, "since"),
        until=_time(asked, "until"),
        in_bodies=visitor.may(Permission.READ_BODIES),
    )

    def page(view: View) -> dict[str, object]:
        rows, resume = visitor.shown(search.run(view, query, asked["before"], int(limit)))
        return {"rows": [row.as_json() for row in rows], "next": resume}

    try:
        return web.json_response(await service.read(page), headers={"Cache-Control": "no-store"})
    except SearchError as error:
        raise PayloadError(error.field, error.problem) from None


def _time(asked: dict[str, str], name: str) -> float | None:
    try:
        return parse_moment(asked[name]) if asked[name] else None
    except ValueError as error:
        raise PayloadError(name, str(error)) from None
