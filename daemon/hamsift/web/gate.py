"""Who may see a page, how much of it, and what every answer carries."""

import contextlib
import hmac
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus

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
from hamsift.web import navigation, notices
from hamsift.web.actions import Done
from hamsift.web.exchange import Fields, Page, PageError, link, place_parts, read_fields, redirect
from hamsift.web.notices import Notice
from hamsift.web.rendering import render

Answer = Page | Done | web.Response
PageHandler = Callable[[Service, Fields, Visitor], Awaitable[Answer]]

COOKIE = "hamsift_session"
# This secret outlasts a session. So a reviewer who signs in again has the same message and can
# undo, and the forms in other tabs still work.
BROWSER_COOKIE = "hamsift_seat"
# Chromium keeps even a no-store page for Back, until a cookie changes. This one changes with each
# page, for browsers that do not run pages.js.
TURN_COOKIE = "hamsift_turn"
ENDINGS = {
    Ending.SIGNED_OUT: "You have signed out.",
    Ending.EXPIRED: "Your session has expired.",
    Ending.REVOKED: "Your session has ended, because its token was revoked.",
    Ending.REPLACED: "Your session has ended, because its token was replaced.",
    Ending.UNKNOWN: "Your session has ended.",
}
UNSAVED = " What you just sent was not saved. Sign in to return to it, and send it again."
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
        return self.cookie(COOKIE)

    @property
    def form_key(self) -> str:
        return sessions.form_key(self.cookie(BROWSER_COOKIE), self.visitor) if self.visitor else ""

    @property
    def posting(self) -> bool:
        return self.request.method == "POST"

    @property
    def place(self) -> str:
        """The place is the page that is asked for, or the one that the form was on."""
        return navigation.local(self.fields.text("back") if self.posting else self.request.raw_path)

    def cookie(self, kind: str) -> str:
        return self.request.cookies.get(self.cookie_name(kind), "")

    def cookie_name(self, kind: str) -> str:
        """A browser shares cookies between a host's ports, and each may be another product."""
        port = re.search(r":([0-9]{1,5})\Z", self.request.headers.get("Host", ""))
        return f"{kind}_{port[1]}" if port else kind

    def set_cookie(self, response: web.Response, kind: str, value: str, seconds: int) -> None:
        response.set_cookie(
            self.cookie_name(kind),
            value,
            max_age=seconds,
            httponly=True,
            # It is not Strict, so that a link from an alert or a ticket opens signed in.
            samesite="Lax",
            secure=self.request.headers.get("X-Forwarded-Proto") == "https",
        )

    def lead_on(self, done: Done) -> web.Response:
        """The place keeps its filters, if it is the page that the action leads to."""
        section = "/".join(self.request.path.split("/")[:2])
        stays = self.place and done.path in ("", place_parts(self.place)[0])
        response = redirect(self.place if stays else done.path or section)
        if done.notice:
            cookie = notices.sealed(done.notice, self.form_key)
            self.set_cookie(response, notices.COOKIE, cookie, notices.LIFETIME_SECONDS)
        return response

    def lead_to_sign_in(self, ending: Ending) -> web.Response:
        self.visitor = None
        unsaved = self.posting and ending is not Ending.SIGNED_OUT
        notice = Notice(ENDINGS[ending] + UNSAVED * unsaved, is_warning=unsaved)
        is_news = self.secret or self.posting
        return self.lead_on(Done(notice if is_news else None, link("/sign-in", next=self.place)))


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
                return visit.lead_to_sign_in(visitor)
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
            if isinstance(result, Done):
                result = visit.lead_on(result)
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
        # The page that follows an action takes its notice, so that no later page shows it.
        cookie = "" if visit.posting else visit.cookie(notices.COOKIE)
        is_mistaken = visit.fields.mistakes and page.status == HTTPStatus.OK
        response = await render(
            page._replace(status=400) if is_mistaken else page,
            visit.visitor,
            form_key=visit.form_key,
            place=place,
            sent_to=visit.request.rel_url.raw_path,
            came_from=(place or "/") if visit.posting else "",
            notice=notices.opened(cookie, visit.form_key),
            typed=visit.fields.as_sent(),
            mistakes=visit.fields.mistakes,
            labels=settings.label_names,
            junk=settings.junk,
        )
        if cookie:
            response.del_cookie(visit.cookie_name(notices.COOKIE))
        visit.set_cookie(response, TURN_COOKIE, secrets.token_hex(4), notices.LIFETIME_SECONDS)
        return response


def check_form(visit: Visit) -> None:
    given = visit.fields.text("form_key")
    if visit.posting and not (given.isascii() and hmac.compare_digest(given, visit.form_key)):
        raise PageError(
            "This form is from another site, or from before you signed in with another token, so "
            "nothing was changed.",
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
