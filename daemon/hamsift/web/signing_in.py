"""Signing in and out."""

import re
import secrets
import time
from dataclasses import replace

from hamsift.access import sessions
from hamsift.access.roles import Permission, Visitor
from hamsift.access.sessions import Ending
from hamsift.access.tokens import Tokens, hash_of
from hamsift.quality.desk import Reviewer
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.errors import UserError
from hamsift.web import navigation
from hamsift.web.exchange import Page, PageError, redirect
from hamsift.web.gate import BROWSER_COOKIE, COOKIE, Answer, Gate, Visit, check_form

NOT_KNOWN = "That token is not known here. It may have been revoked or replaced."
FOR_THE_API = "That token works only with the API."


class Door:
    def __init__(self, service: Service, tokens: Tokens, gate: Gate) -> None:
        self._service = service
        self._tokens = tokens
        self._gate = gate

    async def show(self, visit: Visit) -> Page:
        return _form(visit)

    async def sign_in(self, visit: Visit) -> Answer:
        token, request = visit.fields.text("token"), visit.request
        holder = self._tokens.holder_of(token) or await self._service.keyring.holder_of(token)
        if not (holder and holder.may(Permission.SIGN_IN)):
            log.warning("sign_in_refused", peer=request.remote)
            visit.fields.mistakes["token"] = FOR_THE_API if holder else NOT_KNOWN
            return _form(visit)._replace(status=403)
        browser = visit.cookie(BROWSER_COOKIE)
        browser = browser if re.fullmatch("[0-9a-f]{32}", browser) else secrets.token_hex(16)
        visitor, old = replace(holder, seat=hash_of(browser)[:16]), visit.secret
        try:
            secret = await self._service.write(
                lambda db: sessions.begin(db, visitor, time.time(), instead_of=old)
            )
        except UserError as error:
            advice = f"The token is right, but the session could not be stored: {error}."
            raise PageError(f"{advice} Mail is still filtered.", 503) from None
        log.info("signed_in", name=visitor.name or None, role=visitor.role)
        response = redirect(navigation.landing(visitor, visit.fields.text("next")))
        visit.set_cookie(response, COOKIE, secret, sessions.REMEMBERED_SECONDS)
        visit.set_cookie(response, BROWSER_COOKIE, browser, sessions.REMEMBERED_SECONDS)
        return response

    async def sign_out(self, visit: Visit) -> Answer:
        visitor, secret = await self._gate.recognise(visit), visit.secret
        if isinstance(visitor, Visitor):
            check_form(visit)
            reviewer = Reviewer(visitor.name, visitor.seat)
            try:
                await self._service.review(reviewer, lambda desk: desk.leave())
                await self._service.write(lambda db: sessions.end(db, secret))
            except UserError:
                advice = "You are still signed in. Sign out again once the ledger is back."
                raise PageError(advice, 503) from None
        response = visit.lead_to_sign_in(Ending.SIGNED_OUT)
        # Another site's form comes without the cookie, and must not be able to remove it.
        if secret:
            response.del_cookie(visit.cookie_name(COOKIE))
        return response


def _form(visit: Visit) -> Page:
    return Page("sign_in.html", {"next": navigation.local(visit.fields.text("next"))})
