"""Who has taught what, how far each is trusted, the imports, and undo."""

from functools import partial

from hamsift.access.roles import Visitor
from hamsift.core.learning import lessons
from hamsift.core.report import Selection
from hamsift.imports import runs, sent_facts
from hamsift.quality import trust
from hamsift.service import Service
from hamsift.web.actions import Done, Question, take_back
from hamsift.web.exchange import PAGE_ROWS, Fields, Page, PageError
from hamsift.web.notices import Notice

ALL_SHARED = "This import brought no lesson that other imports did not bring too."


async def everyone(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    words, after = fields.parsed("q", str.lower) or "", fields.text("after")
    found = await service.read(lambda view: trust.reporters_like(view, words, after, PAGE_ROWS))
    return Page("reporters.html", {"found": found, "limit": lessons.COUNT_LIMIT})


async def imports(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    found = await service.read(lambda view: runs.latest(view, PAGE_ROWS, fields.text("after")))
    return Page("imports.html", {"found": found})


async def of_reporter(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    selection = _by_reporter(service, fields)
    context = {
        "name": selection.reporter,
        "found": await _slice(service, fields, selection),
        "model": service.settings.trust,
        "trust": await service.read(lambda view: trust.trust_in(view, fields.text("name"))),
    }
    return Page("lessons.html", context)


async def of_import(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    run = await _import(service, fields)
    numbers = await service.read(partial(runs.reports_of, number=run.number))
    found = await _slice(service, fields, Selection(numbers, label=_label(service, fields)))
    return Page("import.html", {"run": run, "found": found})


async def undo_one(service: Service, fields: Fields, visitor: Visitor) -> Page | Done:
    number = fields.number("lesson")
    return await take_back(service, fields, visitor, Selection((number,)), f"(number {number})")


async def undo_all(service: Service, fields: Fields, visitor: Visitor) -> Page | Done:
    selection = _by_reporter(service, fields)
    what = f"{selection.label and f'of {selection.label} '}from {selection.reporter or '(no name)'}"
    return await take_back(service, fields, visitor, selection, what)


async def undo_import(service: Service, fields: Fields, visitor: Visitor) -> Page | Done:
    number = (await _import(service, fields)).number
    own = await service.read(partial(runs.reports_only_of, number=number))
    if own:
        result = await take_back(service, fields, visitor, Selection(own), f"of import {number}")
    else:
        question = Question(f"Undo import {number}?", f"Undo import {number}", (), [ALL_SHARED])
        result = question.unless_answered(fields) or Done(Notice(f"Import {number} is undone."))
    if isinstance(result, Done):
        for step in await service.read(partial(sent_facts.undo_steps, number=number)):
            await service.change(step, visitor.act)
        await service.change(partial(runs.note_undone, number=number), visitor.act)
    return result


async def _slice(service: Service, fields: Fields, selection: Selection) -> object:
    after = fields.text("after")
    return await service.read(
        lambda view: lessons.undoable_slice(view, selection, after, PAGE_ROWS)
    )


async def _import(service: Service, fields: Fields) -> runs.Import:
    if not (run := await service.read(partial(runs.numbered, number=fields.number("number")))):
        raise PageError("No import has this number. It may have expired.", 404)
    return run


def _by_reporter(service: Service, fields: Fields) -> Selection:
    return Selection(reporter=fields.text("name"), label=_label(service, fields))


def _label(service: Service, fields: Fields) -> str:
    return fields.choice("label", service.settings.label_names, "")
