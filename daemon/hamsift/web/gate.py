"""Who may see a page, how much of it, and what every answer carries."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from hamsift.access import sessions
from hamsift.access.roles import Permission, Visitor
from hamsift.access.sessions import Ending, signed_in
from hamsift.access.tokens import Tokens
from hamsift.core.paging import CursorError
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.errors import UserError
from hamsift.web import navigation
from hamsift.web.exchange import Fields, Page, PageError, read_fields, redirect
from hamsift.web.rendering import render

Answer = Page | web.Response
PageHandler = Callable[[Service, Fields, Visitor], Awaitable[Answer]]

COOKIE = "hamsift_session"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Pages hold people's mail.
    "Cache-Control": "no-store",
}


@dataclass(slots=True)
class Visit:
    """A visit is one request, with as much as is known of it so far."""

    request: web.Request
    fields: Fields
    visitor: Visitor | None = None

    @property
    def secret(self) -> str:
        return self.request.cookies.get(cookie_name(self.request, COOKIE), "")

    @property
    def posting(self) -> bool:
        return self.request.method == "POST"

    @property
    def place(self) -> str:
        """The place is the page that is asked for, or the one that the form was on."""
        return navigation.local(self.fields.text("back") if self.posting else self.request.raw_path)


Step = Callable[[Visit], Awaitable[Answer]]


class Gate:
    def __init__(self, service: Service, tokens: Tokens) -> None:
        self._service = service
        self._tokens = tokens

    def private(self, needed: Permission, handler: PageHandler) -> Handler:
        """Whatever the handler finds, the template gets only what the visitor may see of it."""

        async def guard(visit: Visit) -> Answer:
            visitor = await self.recognise(visit)
            if isinstance(visitor, Ending):
                why = visitor if visit.secret or visit.posting else ""
                return redirect("/sign-in", next=visit.place, why=why, unsaved=int(visit.posting))
            check_form(visit)
            if visitor.may(needed):
                # The form that led here may have gone to another worker.
                await self._service.catch_up()
                return await handler(self._service, visit.fields, visitor)
            if visit.request.path == "/":
                return redirect(navigation.home_of(visitor))
            raise PageError(f"With your token, {visitor.refusal(needed)}.", 403)

        return self.public(guard)

    def public(self, step: Step) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            visit, place = Visit(request, Fields({})), ""
            try:
                visit.fields = await read_fields(request)
                place = visit.place
                result = await step(visit)
            except PageError as error:
                result = _problem(str(error), error.status)
            except CursorError:
                result = redirect(request.path)
            except UserError as error:
                result = _unavailable(visit, str(error))
            except Exception as error:
                log.fault("page_failed", error)
                result = _problem("This is a fault in hamsift. The log says where.", 500)
            if isinstance(result, Page):
                result = await self._render(result, visit, place)
            result.headers.update(HEADERS)
            return result

        return handle

    async def recognise(self, visit: Visit) -> Visitor | Ending:
        if not (secret := visit.secret):
            return Ending.UNKNOWN
        found = await self._service.read(lambda view: signed_in(view, secret, self._tokens))
        visit.visitor = found if isinstance(found, Visitor) else None
        return found

    async def not_found(self, visit: Visit) -> Answer:
        path, _, query = visit.request.raw_path.partition("?")
        if path.endswith("/") and (meant := navigation.local(path.rstrip("/"))):
            return redirect(navigation.local(f"{meant}?{query}") if query else meant)
        with contextlib.suppress(UserError):
            await self.recognise(visit)
        raise PageError("There is no page at this address.", 404)

    async def _render(self, page: Page, visit: Visit, place: str) -> web.Response:
        settings = self._service.settings
        return await render(
            page._replace(status=400) if visit.fields.mistakes else page,
            visit.visitor,
            form_key=sessions.form_key(visit.secret) if visit.visitor else "",
            place=place,
            typed=visit.fields.as_sent(),
            mistakes=visit.fields.mistakes,
            labels=settings.label_names,
            junk=settings.junk,
        )


def cookie_name(request: web.Request, kind: str) -> str:
    """A browser shares cookies between a host's ports, and each port may be another product."""
    port = re.search(r":([0-9]{1,5})\Z", request.headers.get("Host", ""))
    return f"{kind}_{port[1]}" if port else kind


def check_form(visit: Visit) -> None:
    if visit.posting and not sessions.accepts_form(visit.secret, visit.fields.text("form_key")):
        raise PageError(
            "This form is from another site or an earlier sign-in, so nothing was changed. "
            "Reload the page and try again.",
            403,
        )


def _unavailable(visit: Visit, cause: str) -> Page:
    # The cause names the ledger, which is no stranger's business.
    context: dict[str, object] = {"cause": cause if visit.visitor else ""}
    advice = "Mail is still filtered. Reload this page once the ledger is back."
    if visit.posting and visit.request.path != "/sign-in":
        # A write whose reply was lost may have been committed.
        advice = (
            "What you sent was not saved, as far as hamsift can tell. Send it again once the "
            "ledger is back: it cannot count twice. Mail is still filtered."
        )
        context["again"] = visit.fields.as_sent()
    return _problem(advice, 503, **context)


def _problem(advice: str, status: int, **more: object) -> Page:
    titles = {404: "Not found", 500: "Something broke", 503: "The ledger is unavailable"}
    title = titles.get(status, "That did not work")
    context = {"title": title, "advice": advice, "cause": "", "again": None}
    return Page("problem.html", context | more, status)
