"""Turns a page into HTML."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web

from hamsift.access.roles import Permission, Visitor
from hamsift.search import wording
from hamsift.web import actions, formats, navigation
from hamsift.web.exchange import Page, link, place_parts
from hamsift.web.highlight import mark_message

if TYPE_CHECKING:
    from jinja2 import Environment


async def render(page: Page, visitor: Visitor | None, **shared: object) -> web.Response:
    def may(permission: str) -> bool:
        return visitor is not None and visitor.may(Permission[permission])

    def fill() -> str:
        context = visitor.shown(page.context) if visitor else page.context
        sections = navigation.sections_for(visitor) if visitor else []
        who = {"visitor": visitor, "may": may, "sections": sections}
        return _templates().get_template(page.template).render({**shared, **who, **context})

    # In a thread, since compiling a template would hold up mail.
    html = await asyncio.to_thread(fill)
    body = html.encode(errors="replace")
    return web.Response(body=body, status=page.status, content_type="text/html", charset="utf-8")


@cache
def _templates() -> "Environment":
    # Most workers never serve a page, and need not hold Jinja2 in memory.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("hamsift.web"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "link": link,
        "wording": wording,
        "place_parts": place_parts,
        "mark_message": mark_message,
    }
    templates.filters |= {
        "percent": formats.percent,
        "share": formats.share,
        "amount": formats.count,
        "signed": formats.signed,
        "moment": formats.moment,
        "subject": formats.subject,
        "sender": formats.sender,
        "reporter": formats.reporter,
        "state": formats.state,
        "who": actions.who,
    }
    return templates
