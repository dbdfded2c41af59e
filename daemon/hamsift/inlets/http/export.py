"""GET /v1/export/{what}: the rows of `hamsift export`, a page at a time."""

import re
from collections.abc import Mapping

import msgspec
from aiohttp import web

from hamsift.domain.moments import parse_moment
from hamsift.domain.report import Selection
from hamsift.inlets.http.parameters import refuse_unknown
from hamsift.inlets.shared.payloads import PayloadError
from hamsift.queries.export import EXPORTS
from hamsift.queries.view import View
from hamsift.service import Service

DEFAULT_ROWS, MAX_ROWS = 100, 1000
PARAMETERS = ("since", "until", "label", "after", "limit")


async def export_page(service: Service, request: web.Request) -> web.Response:
    if not (what := EXPORTS.get(request.match_info["what"])):
        raise PayloadError("what", f"must be {' or '.join(EXPORTS)}", 404)
    refuse_unknown(request, *PARAMETERS)
    query = {name: value.strip() for name, value in request.query.items()}
    label, after = query.get("label", "").lower(), query.get("after", "")
    if label and label not in (labels := what.labels(service.settings)):
        raise PayloadError("label", f"must be one of {', '.join(labels)}")
    if after and not what.cursor.fullmatch(after):
        raise PayloadError("after", "must be the `next` of an earlier page")
    limit = query.get("limit") or str(DEFAULT_ROWS)
    if not (re.fullmatch("[0-9]{1,9}", limit) and 1 <= int(limit) <= MAX_ROWS):
        raise PayloadError("limit", f"must be from 1 to {MAX_ROWS}")
    selection = Selection(since=_time(query, "since"), until=_time(query, "until"), label=label)

    def page(view: View) -> bytes:
        return msgspec.json.encode(what.read(view, selection, after, int(limit))._asdict())

    return web.Response(
        body=await service.read(page),
        content_type="application/json",
        headers={"Cache-Control": "no-store"},
    )


def _time(query: Mapping[str, str], name: str) -> float | None:
    try:
        return parse_moment(query[name]) if query.get(name) else None
    except ValueError as error:
        raise PayloadError(name, str(error)) from None
