"""The page that finds verdicts."""

from datetime import date, timedelta
from functools import partial

from aiohttp import web

from hamsift.access.roles import Permission, Visitor
from hamsift.core.ids import is_id, issued_at
from hamsift.core.paging import CursorError, Slice
from hamsift.core.view import View
from hamsift.search import filters, finding
from hamsift.search.filters import FILTERS, Search
from hamsift.search.finding import Found, Total
from hamsift.service import Service
from hamsift.web.exchange import PAGE_ROWS, Fields, Page, redirect


async def show(service: Service, fields: Fields, visitor: Visitor) -> Page | web.Response:
    choices, after = filters.choices(service.settings), fields.text("after")
    if after and not is_id(after):
        raise CursorError
    for name, *_ in FILTERS:
        fields.parsed(name, partial(filters.one_of, choices[name]) if name in choices else str)
    since = fields.parsed("since", _midnight) or ""
    until = fields.parsed("until", partial(_midnight, days_later=1)) or ""
    if until and since >= until:
        fields.mistakes["until"] = "This is before the first day."
    # The words are taken as sent, since the invisible characters in a pasted name are no spaces.
    search = Search.of({**fields.as_sent(), "since": since, "until": until})
    context = {"choices": choices, "is_filtered": search != Search(), "continued": bool(after)}
    if fields.mistakes:
        return Page("search.html", context)
    in_bodies = visitor.may(Permission.READ_BODIES)
    found = await service.read(lambda view: _slice(view, search, after, in_bodies))
    # A publisher's id may look like one of ours.
    if search.verdict_id and all(each.verdict.id == search.verdict_id for each in found.rows):
        return redirect(f"/verdicts/{search.verdict_id}")
    gave_up_at = len(found.rows) < PAGE_ROWS and issued_at(found.after)
    return Page("search.html", {**context, "found": found, "gave_up_at": gave_up_at})


def _slice(view: View, search: Search, after: str, in_bodies: bool) -> Slice[Found]:
    rows, resume = finding.run(view, search, after, PAGE_ROWS, in_bodies=in_bodies)
    is_all = not (after or resume)
    total = Total(len(rows), True) if is_all else finding.count(view, search, in_bodies=in_bodies)
    return Slice(rows, max(total.messages, len(rows)), resume or "", total.is_exact)


def _midnight(typed: str, days_later: int = 0) -> str:
    try:
        return f"{date.fromisoformat(typed) + timedelta(days_later)} 00:00 UTC"
    except (ValueError, OverflowError):
        raise ValueError("Write a date such as 2026-03-01") from None
