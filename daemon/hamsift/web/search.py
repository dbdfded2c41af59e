"""Finding verdicts."""

import re
from datetime import UTC, datetime
from functools import partial

from aiohttp import web

from hamsift.access.roles import Permission, Visitor
from hamsift.domain.decision import UNSURE
from hamsift.domain.ids import AFTER_EVERY_ID, DAY, first_id, is_id, issued_at
from hamsift.queries import verdicts
from hamsift.queries.verdicts import Hit
from hamsift.queries.view import View
from hamsift.service import Service
from hamsift.web.exchange import Fields, Page, PageError, redirect

PAGE_ROWS = 25
MAX_WORDS = 12
SEARCHED_HEADERS = ("from", "to", "subject", "author")
SEARCHED_CHARS = 300
# Other queries get their turn between the steps.
STEP_ROWS = 2000
STEPS = 50


async def show(service: Service, fields: Fields, visitor: Visitor) -> Page | web.Response:
    query, until = fields.text("q").strip(), fields.text("until")
    label = fields.choice("label", (*service.settings.label_names, UNSURE), "")
    if is_id(query.lower()):
        return redirect(f"/verdicts/{query.lower()}")
    hits: list[Hit] = []
    resume = ""
    if re.fullmatch(r"<\S+>", query):
        hits = await service.read(lambda view: verdicts.with_message_id(view, query))
    if not hits:
        start = _start(fields.text("before"), until)
        hits, resume = await _scan(service, visitor, query.split(), label, start)
    context = {
        "asked": {"q": query, "label": label, "until": until},
        "continued": bool(fields.text("before")),
        "rows": [(row, row.excerpt, taught) for row, taught in hits],
        "resume": resume,
        "gave_up_at": len(hits) < PAGE_ROWS and issued_at(resume),
    }
    return Page("search.html", context)


def _start(before: str, until: str) -> str:
    if before:
        if not is_id(before):
            raise PageError("“before” must be a verdict id.")
        return before
    if not until:
        return AFTER_EVERY_ID
    try:
        day = datetime.strptime(until, "%Y-%m-%d").replace(tzinfo=UTC)
    except ValueError:
        raise PageError("“until” must be a date such as 2026-03-01.") from None
    return first_id(day.timestamp() + DAY)


async def _scan(
    service: Service, visitor: Visitor, words: list[str], label: str, before: str
) -> tuple[list[Hit], str]:
    if len(words) > MAX_WORDS:
        raise PageError(f"Search for at most {MAX_WORDS} words at once.")
    rows: list[Hit] = []
    scan = partial(verdicts.scan, words=words, label=label, at_most=STEP_ROWS)

    def step(view: View, before: str) -> tuple[list[Hit], str]:
        if not words or visitor.may(Permission.READ_BODIES):
            # One more than a page shows whether there is another.
            return scan(view, before=before, wanted=PAGE_ROWS + 1 - len(rows))
        # A match in a body would tell what it says, and so would a step that ended at one.
        hits, resume = scan(view, before=before, wanted=STEP_ROWS)
        return [hit for hit in hits if _headers_hold(hit, words)], resume

    for _ in range(STEPS):
        more, before = await service.read(partial(step, before=before))
        rows += more
        if len(rows) > PAGE_ROWS:
            return rows[:PAGE_ROWS], rows[PAGE_ROWS - 1].verdict.id
        if not before:
            break
    return rows, before


def _headers_hold(hit: Hit, words: list[str]) -> bool:
    """Those that are searched. A match in any other would have to have come from the body."""
    excerpt = hit.verdict.excerpt
    headers = " ".join(excerpt.header(name)[:SEARCHED_CHARS] for name in SEARCHED_HEADERS).lower()
    return all(word.lower() in headers for word in words)
