"""A user's own page, behind the link in their digest. Its listener serves nothing else."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from aiohttp import web

from hamsift.core.acts import Act
from hamsift.digest import answers, own_senders, users
from hamsift.digest.answers import Visit
from hamsift.digest.links import Purpose
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.errors import LedgerError
from hamsift.web import gate
from hamsift.web.exchange import Page
from hamsift.web.rendering import render
from hamsift_filters.message.addresses import parse_pattern

FORM_BYTES = 4096
NO_LINK = "This link has expired or is not complete. Please use the one in your latest digest."
BAD_FORM = "That was not understood, and nothing was changed."
NO_LEDGER = "The filter cannot answer just now. Please try again in a few minutes."


class _RefusedError(Exception):
    """The form cannot be carried out, and the text tells the user why."""


def digest_routes(service: Service) -> list[web.RouteDef]:
    prefix = urlsplit(service.settings.digest.url).path.rstrip("/")

    async def handle(request: web.Request) -> web.Response:
        # A proxy may pass the URL's own path on, or take it off.
        token = request.path.removeprefix(f"{prefix}/").removeprefix("/")
        try:
            return await _respond(service, request, token)
        except LedgerError:
            return await _page(503, problem=NO_LEDGER)

    return [web.route("*", "/{path:(?s:.*)}", handle)]


async def _respond(service: Service, request: web.Request, token: str) -> web.Response:
    if not (visit := await service.read(partial(answers.visit_by, token=token))):
        return await _page(404, problem=NO_LINK)
    if request.method in ("GET", "HEAD"):
        return await _show(service, visit)
    if request.method != "POST":
        return web.Response(status=405, headers=gate.HEADERS | {"Allow": "GET, HEAD, POST"})
    try:
        form = await _form_in(request, service.settings.limits.idle_seconds)
        if visit.link.purpose is Purpose.SWITCH:
            # A mail program's one click (RFC 8058) has several encodings, and takes no redirect.
            off = form.get("do") != "on"
            await service.change(partial(users.switch, address=visit.user.address, off=off))
            return await _show(service, visit._replace(user=visit.user._replace(is_off=off)))
        anchor = await _carry_out(service, visit, form)
    except _RefusedError as error:
        return await _show(service, visit, str(error))
    # The query differs each time, or a browser would only scroll to the anchor.
    location = f"{token}?{secrets.token_hex(2)}#{anchor}"
    return web.Response(status=303, headers=gate.HEADERS | {"Location": location})


async def _carry_out(service: Service, visit: Visit, form: dict[str, str]) -> str:
    """Give the part of the page to come back to."""
    action, _, subject = form.get("do", "").partition(" ")
    number = int(subject) if subject.isdecimal() and len(subject) < 16 else -1
    address, change = visit.user.address, service.change
    answering: dict[str, tuple[str, Callable[..., answers.Taught | None]]] = {
        "good": (f"mail-{number}", partial(answers.say_good, place=number)),
        "undo": (f"mail-{number}", partial(answers.take_back, place=number)),
        "rest": ("rest", answers.say_rest_is_junk),
        "reopen": ("rest", answers.reopen),
        "ham": ("questions", partial(answers.answer, place=number, label="ham")),
        "spam": ("questions", partial(answers.answer, place=number, label="spam")),
    }
    if action in answering:
        anchor, step = answering[action]
        for report, receipt in await change(partial(step, visit=visit)) or ():
            log.info("report", source=report.source, reporter=address, **receipt.as_json())
        return anchor
    if action in ("off", "on"):
        await change(partial(users.switch, address=address, off=action == "off"))
        return "switch"
    if action == "forget":
        await change(partial(own_senders.forget_lesson, user=address, report=number))
    elif action == "unlist":
        await service.unlist((address, subject), Act("(digest)"))
    elif action in ("allow", "block"):
        await _put_on_list(service, address, form.get("sender", ""), allow=action == "allow")
    else:
        raise _RefusedError(BAD_FORM)
    return "senders"


async def _put_on_list(service: Service, user: str, typed: str, *, allow: bool) -> None:
    try:
        sender = parse_pattern(typed)
    except ValueError:
        raise _RefusedError(
            "Please give a sender such as ann@example.org or @example.org."
        ) from None
    step = partial(own_senders.put_on_list, user=user, sender=sender, allow=allow)
    if not await service.change(step):
        raise _RefusedError("Your list of senders is full. Please remove one first.")


async def _form_in(request: web.Request, seconds: float) -> dict[str, str]:
    body = b""
    try:
        async with asyncio.timeout(seconds):
            while len(body) <= FORM_BYTES and (piece := await request.content.read(FORM_BYTES)):
                body += piece
    except (TimeoutError, web.RequestPayloadError, ConnectionError):
        raise _RefusedError(BAD_FORM) from None
    if len(body) > FORM_BYTES:
        raise _RefusedError(BAD_FORM)
    return dict(parse_qsl(body.decode(errors="replace")))


async def _show(service: Service, visit: Visit, problem: str = "") -> web.Response:
    parts: dict[str, object] = {"user": visit.user, "problem": problem}
    if visit.link.purpose is Purpose.LIST:
        parts["sheet"] = await service.read(partial(answers.sheet_of, visit=visit))
        own = partial(own_senders.senders_of, user=visit.user.address)
        parts["senders"] = await service.read(own)
    return await _page(400 if problem else 200, **parts)


async def _page(status: int, **parts: object) -> web.Response:
    nonce = secrets.token_hex(16)
    context = {"user": None, "sheet": None, "nonce": nonce, **parts}
    response = await render(Page("digest.html", context, status=status), None)
    response.headers.update(gate.HEADERS)
    response.headers["X-Robots-Tag"] = "noindex"
    response.headers["Content-Security-Policy"] = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; img-src data:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    )
    return response
