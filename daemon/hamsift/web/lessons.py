"""Who has taught what, how far each is trusted, and undo."""

from collections.abc import Sequence

from aiohttp import web

from hamsift.access.roles import Visitor
from hamsift.queries import lessons
from hamsift.service import Service
from hamsift.web.exchange import Fields, Page, PageError, redirect

PAGE_ROWS = 50
# Learning from silence can leave millions of lessons under one name.
COUNT_LIMIT = 10_000


async def everyone(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    query, page = fields.text("q").strip().lower(), fields.number("page", 0)
    rows = await service.read(
        lambda view: lessons.reporters_like(
            view, query, page * PAGE_ROWS, PAGE_ROWS + 1, COUNT_LIMIT + 1
        )
    )
    return Page("reporters.html", {"q": query, "limit": COUNT_LIMIT, **_paged(rows, page)})


async def of_reporter(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    name, page = fields.text("name"), fields.number("page", 0)
    context = {
        "name": name,
        "undone": fields.number("undone", 0),
        "model": service.settings.trust,
        "trust": await service.read(lambda view: lessons.trust_in(view, name)),
    }
    rows = await service.read(
        lambda view: lessons.page_from(view, name, page * PAGE_ROWS, PAGE_ROWS + 1)
    )
    return Page("lessons.html", context | _paged(rows, page))


async def undo_one(service: Service, fields: Fields, _visitor: Visitor) -> web.Response:
    name, page = fields.text("name"), fields.number("page", 0)
    if not await service.undo([fields.number("lesson")]):
        raise PageError("That lesson was already taken back, or has expired.", 404)
    return redirect("/lessons/by", name=name, page=page, undone=1)


async def confirm_undo_all(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    name = fields.text("name")
    numbers = await service.read(lambda view: lessons.undoable_from(view, name))
    return Page("undo.html", {"name": name, "count": len(numbers), "through": max([0, *numbers])})


async def undo_all(service: Service, fields: Fields, _visitor: Visitor) -> web.Response:
    """Only the lessons that the confirmation counted, not those taught since."""
    name, through = fields.text("name"), fields.number("through")
    numbers = await service.read(lambda view: lessons.undoable_from(view, name))
    undone = await service.undo([number for number in numbers if number <= through])
    return redirect("/lessons/by", name=name, undone=undone)


def _paged(rows: Sequence[object], page: int) -> dict[str, object]:
    """`rows` has one more than a page if there is another page."""
    return {"rows": rows[:PAGE_ROWS], "page": page, "more": len(rows) > PAGE_ROWS}
