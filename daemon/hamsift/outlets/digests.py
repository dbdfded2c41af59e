"""Sends the users' digests through the next hop, for the daemon and for `hamsift digest`."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from email.message import EmailMessage
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from typing import Any

from hamsift.core.ids import HOUR, MINUTE
from hamsift.digest import drafts, links, rounds
from hamsift.digest.drafts import Draft
from hamsift.digest.rounds import Mailboxes, Round
from hamsift.digest.wording import letter_for
from hamsift.outlets.base import MailFrom, Outlet, OutletError, RcptTo
from hamsift.outlets.maildir import FOLDER, Maildir
from hamsift.outlets.own_mail import own_mail
from hamsift.outlets.relay import Relay
from hamsift.settings import Address, Settings
from hamsift.system import log
from hamsift.system.errors import LedgerError
from hamsift_filters.message.addresses import domain_of, plain

Run = Callable[[Callable[[Any], Any]], Awaitable[Any]]
"""This runs a step on the ledger. A read is given a view, and a write the learner."""

LOOK_SECONDS, LONGEST_WAIT = MINUTE, HOUR
# Mail programs cannot read a List-Unsubscribe that was encoded to fit a shorter line.
LONGEST_LINE = 998


class Posted(StrEnum):
    SENT = auto()
    REFUSED = auto()
    DEFERRED = auto()
    UNANSWERED = auto()
    """The next hop may have taken the digest, so it is not sent again."""
    OVERTAKEN = auto()
    """Another node sent the digest, or its mail was purged meanwhile."""


class Courier:
    def __init__(self, settings: Settings, read: Run, write: Run) -> None:
        self._settings = settings
        self._read = read
        self._write = write
        self._left: dict[Round, Mailboxes] = {}

    async def run(self) -> None:
        """Send each round when it is due, and try again less and less often if that fails."""
        wait = LOOK_SECONDS
        while True:
            try:
                is_done = await self._send_due()
            except LedgerError:
                is_done = False
            except Exception as error:
                log.fault("digest_failed", error)
                is_done = False
            await asyncio.sleep(min(wait, self._settings.digest.days * HOUR))
            wait = LOOK_SECONDS if is_done else min(2 * wait, LONGEST_WAIT)

    async def gather(self, current: Round) -> Mailboxes:
        found: Mailboxes = {}
        step = partial(rounds.scan, current=current, found=found)
        after = await self._read(partial(step, after=""))
        while after:
            after = await self._read(partial(step, after=after))
        return found

    async def drafts(self, current: Round, left: Mailboxes) -> AsyncIterator[Draft]:
        """Users who need no digest are taken out of `left`."""
        for address, mail in sorted(left.items()):
            step = partial(drafts.draft_for, current=current, address=address, mail=mail)
            if draft := await self._read(step):
                yield draft
            else:
                del left[address]

    async def send(
        self, current: Round, left: Mailboxes
    ) -> AsyncIterator[tuple[Draft, Posted, str]]:
        """Yield what became of each digest, and why. Those to be tried again stay in `left`."""
        with contextlib.closing(_outlet_for(self._settings)) as outlet:
            async for draft in self.drafts(current, left):
                try:
                    posted, cause = await self._post(outlet, draft)
                except OutletError as error:
                    yield draft, Posted.DEFERRED, str(error)
                    return
                if posted not in (Posted.DEFERRED, Posted.OVERTAKEN):
                    del left[draft.after.address]
                yield draft, posted, cause

    async def _send_due(self) -> bool:
        if not (current := await self._write(rounds.due)):
            self._left = {}
            return True
        if current not in self._left:
            self._left = {current: await self.gather(current)}
        async for draft, posted, _ in self.send(current, self._left[current]):
            # The next hop's reply is left out, since it may quote the address.
            is_fine = posted in (Posted.SENT, Posted.OVERTAKEN)
            (log.info if is_fine else log.warning)("digest", outcome=posted, junked=draft.total)
        if self._left[current]:
            return False
        await self._write(partial(rounds.finish, finished=current))
        return True

    async def _post(self, outlet: Outlet, draft: Draft) -> tuple[Posted, str]:
        """The null sender keeps bounces and automatic replies away."""
        address = draft.after.address
        try:
            content = _mail_for(draft, self._settings).as_bytes()
        except ValueError:
            return Posted.REFUSED, "the address cannot be written in a header"
        sender = MailFrom("", {} if content.isascii() else {"SMTPUTF8": "", "BODY": "8BITMIME"})
        with contextlib.closing(outlet.begin()) as delivery:
            reply = await delivery.mail(sender)
            if reply.ok:
                reply = await delivery.rcpt(RcptTo(address, {}))
            if reply.ok:
                if not await self._write(partial(drafts.claim, draft=draft)):
                    return Posted.OVERTAKEN, ""
                try:
                    (reply,) = await delivery.data([content], junk=False)
                except OutletError as error:
                    return Posted.UNANSWERED, str(error)
                settle = drafts.release if reply.temporary else drafts.confirm
                await self._write(partial(settle, draft=draft))
        if reply.ok:
            return Posted.SENT, ""
        return Posted.DEFERRED if reply.temporary else Posted.REFUSED, str(reply)


def _mail_for(draft: Draft, settings: Settings) -> EmailMessage:
    user, sender = draft.after, settings.digest.sender
    letter = letter_for(draft, settings.digest)
    mail = own_mail(sender, user.address, letter.subject, letter.text)
    mail.add_alternative(letter.html, subtype="html")
    mail.policy = mail.policy.clone(max_line_length=LONGEST_LINE)
    name = links.message_id(draft.secret, user.address, user.written_at, domain_of(plain(sender)))
    mail.replace_header("Message-ID", name)
    mail["Precedence"] = "bulk"
    mail["List-Unsubscribe"] = f"<{letter.switch_url}>"
    mail["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return mail


def _outlet_for(settings: Settings) -> Outlet:
    """A milter has no next hop for mail, so its digests take the way out for the site's own."""
    smtp, timeout = settings.smtp, settings.smtp.next_hop_timeout_seconds
    if not (next_hop := smtp.next_hop or settings.outgoing.next_hop):
        return Maildir(Path(settings.data_dir) / FOLDER, timeout)
    lmtp = bool(smtp.next_hop) and smtp.next_hop_protocol == "lmtp"
    return Relay(Address.parse(next_hop), smtp.hostname or socket.gethostname(), timeout, lmtp=lmtp)
