"""A user's own page, behind the link in their digest. Its listener serves nothing else."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from urllib.parse import urlsplit

from aiohttp import web

from hamsift.core.acts import Act, ChangedError, Version
from hamsift.core.ids import MINUTE, key_of
from hamsift.digest import answers, own_senders, users
from hamsift.digest.answers import Visit
from hamsift.digest.links import Purpose
from hamsift.senders import lists
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.errors import LedgerError
from hamsift.web import gate
from hamsift.web.actions import Question
from hamsift.web.exchange import Page, PageError, read_fields
from hamsift.web.rendering import render
from hamsift_filters.message.addresses import parse_pattern

NO_LINK = "This link has expired or is not complete. Please use the one in your latest digest."
BAD_FORM = "That was not understood, and nothing was changed."
BY_USER = Act("(digest)")
# Chromium's Back shows even a no-store page as it was, unless a cookie has changed since.
CHANGE_COOKIE = "hamsift_changed"
STALE = (
    "{who} changed that after your page was shown, so nothing was done. This page is up to date."
)
NO_LEDGER = "The filter cannot answer just now. Please try again in a few minutes."


class _RefusedError(Exception):
    """The form cannot be carried out, and the text tells the user why."""


class _MistakeError(Exception):
    """The sender that the user typed cannot be listed, and the text tells them why."""

    def __init__(self, text: str, mark: str = "") -> None:
        super().__init__(text)
        self.mark = mark
        """A form that brings this mark back has agreed to the warning."""


def digest_routes(service: Service) -> list[web.RouteDef]:
    prefix = urlsplit(service.settings.digest.url).path.rstrip("/")

    async def handle(request: web.Request) -> web.Response:
        # A proxy may pass the URL's own path on, or take it off.
        token = request.path.removeprefix(f"{prefix}/").removeprefix("/")
        try:
            response = await _respond(service, request, token)
        except LedgerError:
            response = await _page(503, problem=NO_LEDGER)
        if request.method == "POST":
            value = secrets.token_hex(4)
            response.set_cookie(CHANGE_COOKIE, value, max_age=MINUTE, httponly=True, samesite="Lax")
        return response

    return [web.route("*", "/{path:(?s:.*)}", handle)]


async def _respond(service: Service, request: web.Request, token: str) -> web.Response:
    if not (visit := await service.read(partial(answers.visit_by, token=token))):
        return await _page(404, problem=NO_LINK)
    if request.method in ("GET", "HEAD"):
        return await _show(service, visit, asked=request.query.get("ask", ""))
    if request.method != "POST":
        return web.Response(status=405, headers=gate.HEADERS | {"Allow": "GET, HEAD, POST"})
    try:
        form = (await read_fields(request)).as_sent()
        if visit.link.purpose is Purpose.SWITCH and form.get("do") not in ("on", "off"):
            # A mail program's one click (RFC 8058) has several encodings, and takes no redirect.
            await service.change(partial(users.switch, address=visit.user.address, off=True))
            return await _show(service, visit._replace(user=visit.user._replace(is_off=True)))
        anchor = await _carry_out(service, visit, form)
    except (_RefusedError, PageError) as error:
        return await _show(service, visit, 400, problem=str(error))
    except _MistakeError as error:
        typed = form.get("sender", "")
        return await _show(service, visit, 400, mistake=str(error), typed=typed, mark=error.mark)
    except ChangedError as changed:
        problem = STALE.format(who=_who_made(changed.found, visit.user.address))
        return await _show(service, visit, 409, problem=problem)
    # The query differs each time, or a browser would only scroll to the anchor.
    location = f"{token}?{secrets.token_hex(2)}#{anchor}"
    return web.Response(status=303, headers=gate.HEADERS | {"Location": location})


async def _carry_out(service: Service, visit: Visit, form: Mapping[str, str]) -> str:
    """Give the part of the page to come back to."""
    action, _, subject = form.get("do", "").partition(" ")
    numbers = [int(word) for word in subject.split() if word.isdecimal() and len(word) < 16]
    number = numbers[0] if numbers else -1
    address, change = visit.user.address, partial(service.change, act=BY_USER)
    answering: dict[str, tuple[str, Callable[..., answers.Taught | None]]] = {
        "good": (f"mail-{number}", partial(answers.say_good, place=number)),
        "undo": (f"mail-{number}", partial(answers.take_back, place=number)),
        "rest": ("rest", partial(answers.say_rest_is_junk, shown_good=numbers)),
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
        await _take_off_list(service, (address, subject.partition(" ")[2]), number)
    elif action in ("allow", "block"):
        await _put_on_list(service, address, action, form)
    else:
        raise _RefusedError(BAD_FORM)
    return "senders"


async def _take_off_list(service: Service, listed: lists.Listed, version: int) -> None:
    read_version = partial(lists.version_of, listed=listed)
    try:
        await service.unlist(listed, Act(BY_USER.by, version, read_version))
    except ChangedError as changed:
        # An entry that is already gone is as the user wants it.
        if changed.found.state:
            raise


async def _put_on_list(service: Service, user: str, action: str, form: Mapping[str, str]) -> None:
    try:
        sender = parse_pattern(form.get("sender", ""))
    except ValueError:
        raise _MistakeError(
            "Please give one sender, such as ann@example.org or @example.org."
        ) from None
    read_version = partial(lists.version_of, listed=(user, sender))
    earlier = await service.read(lambda view: read_version(view.db))
    if earlier.state == action:
        return
    question = Question("", action.title(), list(_doubts(user, sender, earlier)))
    if question.warnings and form.get("agreed") != f"{action} {question.mark}":
        text = f"{' '.join(question.warnings)} If you mean it, press {question.button} again."
        raise _MistakeError(text, f"{action} {question.mark}")
    put = partial(own_senders.put_on_list, user=user, sender=sender, allow=action == "allow")
    try:
        has_room = await service.change(put, Act(BY_USER.by, earlier.number, read_version))
    except ChangedError as changed:
        # The other half of a double click may have got there first.
        if not (has_room := changed.found.state == action):
            raise
    if not has_room:
        raise _MistakeError("Your list of senders is full. Please remove one first.")


def _doubts(user: str, sender: str, earlier: Version) -> Iterator[str]:
    if earlier.state:
        yield f"{_who_made(earlier, user)} {earlier.state}ed {sender}, and this replaces that."
    if lists.is_whole_ending(sender):
        yield f"That is every address that ends in .{sender.removeprefix('@')}."


def _who_made(version: Version, user: str) -> str:
    return "You" if version.by in (BY_USER.by, user) else "Your helpdesk or administrator"


async def _show(service: Service, visit: Visit, status: int = 200, **texts: str) -> web.Response:
    # A sender goes by a hash in the URL that asks about it, since proxies log URLs.
    parts: dict[str, object] = {"user": visit.user, "key_for": lambda name: f"e{key_of(name)}"}
    parts |= dict.fromkeys(("problem", "mistake", "typed", "mark", "asked"), "") | texts
    if visit.link.purpose is Purpose.LIST:
        parts["sheet"] = await service.read(partial(answers.sheet_of, visit=visit))
        own = partial(own_senders.senders_of, user=visit.user.address)
        parts["senders"] = await service.read(own)
    return await _page(status, **parts)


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
