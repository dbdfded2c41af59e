"""Who has taught what, how far each is trusted, and undo."""

from aiohttp import web

from hamsift.engine.service import Engine
from hamsift.engine.trust import standing, standings
from hamsift.ledger import Database, reporters, reports, search
from hamsift.web.exchange import Fields, Page, PageError, redirect
from hamsift.web.teaching import take_back
from hamsift_filters.message import Excerpt

PAGE_ROWS = 50
# Learning from silence can leave millions of lessons under one name.
COUNT_LIMIT = 10_000


async def everyone(engine: Engine, fields: Fields) -> Page:
    query, skip = fields.text("q").strip().lower(), fields.number("page", 0) * PAGE_ROWS

    def read(db: Database) -> Page:
        with db.reading():
            trust = {each.name: each for each in standings(db, engine.settings)}
            names = [name for name in {*trust, *search.reporter_names(db)} if query in name]
            # The least trusted first, since they are the ones to act on.
            order = {name: (each.weight, -each.reports) for name, each in trust.items()}
            names.sort(key=lambda name: (order.get(name, (1, 0)), name))
            rows = [
                (name, search.count_standing(db, name, COUNT_LIMIT + 1), trust.get(name))
                for name in names[skip : skip + PAGE_ROWS]
            ]
        paging = {"page": skip // PAGE_ROWS, "more": len(names) > skip + PAGE_ROWS}
        return Page("reporters.html", {"q": query, "rows": rows, "limit": COUNT_LIMIT, **paging})

    return await engine.read(read)


async def of_reporter(engine: Engine, fields: Fields) -> Page:
    name, page = fields.text("name"), fields.number("page", 0)
    undone = fields.number("undone", 0)

    def read(db: Database) -> Page:
        with db.reading():
            record = reporters.get(db, name)
            chosen = search.standing_page(db, name, page * PAGE_ROWS, PAGE_ROWS + 1)
            messages = [reports.message(db, report.message) for report in chosen[:PAGE_ROWS]]
        context = {
            "name": name,
            "trust": standing(name, record, engine.settings) if record.reports else None,
            "model": engine.settings.trust,
            "rows": [
                (report, message.name, Excerpt.from_bytes(message.excerpt))
                for report, message in zip(chosen, messages, strict=False)
            ],
            "page": page,
            "more": len(chosen) > PAGE_ROWS,
            "undone": undone,
        }
        return Page("lessons.html", context)

    return await engine.read(read)


async def undo_one(engine: Engine, fields: Fields) -> web.Response:
    name, page = fields.text("name"), fields.number("page", 0)
    if not await take_back(engine, [fields.number("lesson")]):
        raise PageError("That lesson was already taken back, or has expired.", 404)
    return redirect("/lessons/by", name=name, page=page, undone=1)


async def confirm_undo_all(engine: Engine, fields: Fields) -> Page:
    name = fields.text("name")
    count, through = await engine.read(lambda db: search.standing_extent(db, name))
    return Page("undo.html", {"name": name, "count": count, "through": through})


async def undo_all(engine: Engine, fields: Fields) -> web.Response:
    """Only the lessons that the confirmation counted, not those taught since."""
    name, through = fields.text("name"), fields.number("through")
    lessons = await engine.read(lambda db: search.standing_ids(db, name, through))
    return redirect("/lessons/by", name=name, undone=await take_back(engine, lessons))
