"""Finding verdicts."""

import re
from datetime import UTC, datetime
from functools import partial

from aiohttp import web

from hamsift.engine.service import Engine
from hamsift.engine.verdict import UNSURE
from hamsift.ledger import search, verdicts
from hamsift.ledger.search import AFTER_EVERY_ID, Found
from hamsift.ledger.tallies import DAY
from hamsift.web.exchange import Fields, Page, PageError, redirect
from hamsift_filters.message import Excerpt

PAGE_ROWS = 25
MAX_WORDS = 12
# Scrapes share the reader, and get their turn between the steps.
STEP_ROWS = 10_000
STEPS = 10


async def show(engine: Engine, fields: Fields) -> Page | web.Response:
    query, until = fields.text("q").strip(), fields.text("until")
    label = fields.choice("label", (*engine.settings.label_names, UNSURE), "")
    if verdicts.is_id(query.lower()):
        return redirect(f"/verdicts/{query.lower()}")
    found = Found([], "")
    if re.fullmatch(r"<\S+>", query):
        origin = verdicts.digest(query)
        found = Found(await engine.read(lambda db: verdicts.by_origin(db, origin)), "")
    if not found.rows:
        found = await _scan(engine, query.split(), label, _start(fields.text("before"), until))
    taught = await engine.read(lambda db: search.taught_labels(db, [r.id for r in found.rows]))
    context = {
        "asked": {"q": query, "label": label, "until": until},
        "continued": bool(fields.text("before")),
        "rows": [(row, Excerpt.from_bytes(row.excerpt), taught.get(row.id)) for row in found.rows],
        "resume": found.resume,
        "gave_up_at": len(found.rows) < PAGE_ROWS and verdicts.issued_at(found.resume),
    }
    return Page("search.html", context)


def _start(before: str, until: str) -> str:
    if before:
        if not verdicts.is_id(before):
            raise PageError("“before” must be a verdict id.")
        return before
    if not until:
        return AFTER_EVERY_ID
    try:
        day = datetime.strptime(until, "%Y-%m-%d").replace(tzinfo=UTC)
    except ValueError:
        raise PageError("“until” must be a date such as 2026-03-01.") from None
    return verdicts.first_id(day.timestamp() + DAY)


async def _scan(engine: Engine, words: list[str], label: str, before: str) -> Found:
    if len(words) > MAX_WORDS:
        raise PageError(f"Search for at most {MAX_WORDS} words at once.")
    rows: list[verdicts.VerdictRow] = []
    scan = partial(search.scan, words=words, label=label, at_most=STEP_ROWS)
    for _ in range(STEPS):
        # One more than a page shows whether there is another.
        more, before = await engine.read(
            partial(scan, before=before, wanted=PAGE_ROWS + 1 - len(rows))
        )
        rows += more
        if len(rows) > PAGE_ROWS:
            return Found(rows[:PAGE_ROWS], rows[PAGE_ROWS - 1].id)
        if not before:
            break
    return Found(rows, before)
