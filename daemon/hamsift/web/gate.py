"""Who may see a page, and what every answer carries."""

import re
import time
from collections.abc import Awaitable, Callable

from aiohttp import web

from hamsift.access.tokens import Role, Tokens
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.errors import UserError
from hamsift.web.exchange import Fields, Page, PageError, read_fields, redirect
from hamsift.web.rendering import render
from hamsift.web.sessions import COOKIE, LIFETIME_SECONDS, Sessions

Answer = Page | web.Response
View = Callable[[Service, Fields], Awaitable[Answer]]
Handler = Callable[[web.Request], Awaitable[web.Response]]

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Pages hold people's mail.
    "Cache-Control": "no-store",
}
# A browser takes a second slash or a backslash for the start of another host.
LOCAL_PATH = re.compile(r"/(?!/)[\w/?=&%.+~@:,()*!'-]*", re.ASCII)


class Gate:
    def __init__(self, service: Service, tokens: Tokens) -> None:
        self._service = service
        self._tokens = tokens
        self._sessions = Sessions(tokens.administrator)

    def private(self, view: View) -> Handler:
        async def guard(request: web.Request) -> Answer:
            posting = request.method == "POST"
            if not (session := self._session(request)):
                return redirect("/sign-in", next="" if posting else request.raw_path)
            fields = await read_fields(request)
            if posting and not self._sessions.accepts_form(session, fields.text("form_key")):
                raise PageError(
                    "This form is from another site or an earlier sign-in, so nothing was changed. "
                    "Reload the page and try again.",
                    403,
                )
            return await view(self._service, fields)

        return self.public(guard)

    def public(self, answer: Callable[[web.Request], Awaitable[Answer]]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            try:
                result = await answer(request)
            except PageError as error:
                result = _problem(str(error), error.status)
            except UserError as error:
                advice = "Mail is still filtered. Reload this page once the ledger is back."
                result = _problem(advice, 503, str(error))
            except Exception as error:
                log.fault("page_failed", error)
                result = _problem("This is a fault in hamsift. The log says where.", 500)
            if isinstance(result, Page):
                session, settings = self._session(request), self._service.settings
                form_key = session and self._sessions.form_key(session)
                result = await render(
                    result, form_key=form_key, labels=settings.label_names, junk=settings.junk
                )
            result.headers.update(HEADERS)
            return result

        return handle

    async def sign_in(self, request: web.Request) -> Answer:
        fields = await read_fields(request)
        wanted = fields.text("next")
        target = wanted if LOCAL_PATH.fullmatch(wanted) else "/"
        if request.method != "POST":
            return Page("sign_in.html", {"next": target, "refused": False})
        if self._tokens.role_of(fields.text("token")) is not Role.ADMINISTRATOR:
            log.warning("sign_in_refused", peer=request.remote)
            return Page("sign_in.html", {"next": target, "refused": True}, 403)
        response = redirect(target)
        response.set_cookie(
            COOKIE,
            self._sessions.open(time.time()),
            max_age=LIFETIME_SECONDS,
            httponly=True,
            # Not Strict, so that a link from an alert or a ticket opens signed in.
            samesite="Lax",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response

    def _session(self, request: web.Request) -> str:
        session = request.cookies.get(COOKIE, "")
        return session if self._sessions.is_open(session, time.time()) else ""


async def sign_out(_service: Service, _fields: Fields) -> Answer:
    response = redirect("/sign-in")
    response.del_cookie(COOKIE)
    return response


def _problem(advice: str, status: int, cause: str = "") -> Page:
    titles = {404: "Not found", 500: "Something broke", 503: "The ledger is unavailable"}
    title = titles.get(status, "That did not work")
    return Page("problem.html", {"title": title, "advice": advice, "cause": cause}, status)
