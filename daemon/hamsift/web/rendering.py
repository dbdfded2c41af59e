"""Turns a page into HTML."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web

from hamsift.web import formats
from hamsift.web.exchange import Page, link

if TYPE_CHECKING:
    from jinja2 import Environment


async def render(page: Page, **shared: object) -> web.Response:
    def fill() -> str:
        return _templates().get_template(page.template).render({**shared, **page.context})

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
    templates.globals["link"] = link
    templates.filters |= {
        "percent": formats.percent,
        "share": formats.share,
        "amount": formats.count,
        "signed": formats.signed,
        "moment": formats.moment,
        "subject": formats.subject,
        "sender": formats.sender,
        "state": formats.state,
    }
    return templates
