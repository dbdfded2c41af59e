"""Tells a user by mail that their report was refused, and what to do about it."""

import asyncio
import re
import textwrap
import time
from collections import Counter
from collections.abc import Sequence
from email.message import EmailMessage
from typing import NamedTuple

from hamsift.core.content.headers import (
    GENERATED,
    has_any_header,
    is_bounce_or_automatic_reply,
    is_bounce_sender,
)
from hamsift.core.content.tagging import Raw
from hamsift.core.ids import DAY
from hamsift.core.report import Outcome, Reason, Receipt
from hamsift.outlets.base import Outlet
from hamsift.outlets.own_mail import own_mail, send_own_mail
from hamsift.settings import Settings
from hamsift.system import log
from hamsift_filters.message import header_values
from hamsift_filters.message.addresses import addresses_in, plain

REPLIES_A_DAY = 5
"""A worker sends at most this many replies for one reporter, or to one address, in 24 hours."""
MAX_REMEMBERED = 10_000
MAX_SENDING = 20
CLOSING_SECONDS = 2
SUBJECT = "Your report to the spam filter was not learned"

_ATTACH = (
    'Select the message in your mail program, choose "Forward as attachment", and send it to the '
    "same address."
)
_NOT_FOUND = f"The filter could not find the message that you meant. {_ATTACH}"
_ADVICE = {
    Reason.NO_ORIGINAL: _NOT_FOUND,
    Reason.UNKNOWN_MESSAGE_ID: _NOT_FOUND,
    Reason.AMBIGUOUS: _NOT_FOUND,
    Reason.UNKNOWN_ID: f"The filter no longer has its record of the message. {_ATTACH}",
    Reason.OUTLOOK_FILE: "The filter does not know the message in the Outlook .msg file. Save the "
    "message as an .eml file, and attach that.",
    Reason.TOO_MANY: "Your mail had too many messages attached. Send them again in several mails.",
    Reason.UNREADABLE: "Your mail was too large or complex to read. Attach fewer messages.",
    Reason.CONTRADICTORY: "Your mail went to more than one of the filter's addresses. Send it "
    "again to only one of them.",
    Reason.EMPTY: f"The attached message was empty. {_ATTACH}",
    Reason.BINARY: f"The attachment was not a mail message. {_ATTACH}",
    Reason.DISTRUSTED: "The filter is not taking reports from your address at present. Ask your "
    "mail administrator to look into it.",
}
# RFC 3834 forbids answers to these, besides those to generated mail.
_WANTS_NO_ANSWER = GENERATED | {
    "precedence": r"bulk|junk|list",
    "list-id": "",
    "return-path": r"<\s*>",
    "x-auto-response-suppress": r".*\b(all|autoreply)\b",
}
_DELIVERED_BEFORE = dict.fromkeys(["delivered-to", "x-sieve-redirected-from", "x-hamsift-id"], "")
_MESSAGE_ID = re.compile(r"<[\w.+$%=/-]{1,120}@[\w.-]{1,120}>", re.ASCII)


class _Sent(NamedTuple):
    at: float
    reporter: str
    address: str
    mail: int
    """This hash of the answered mail tells when a mail server offers it again."""


class ReportReplies:
    """Replies go out in the background and are tried once, so no report ever waits for one."""

    def __init__(self, outlet: Outlet | None, settings: Settings, hostname: str) -> None:
        self._outlet = outlet
        self._settings = settings
        domain = settings.feedback.spam_address.partition("@")[2] or hostname
        # A user's answer to a feedback address would be taken for another report.
        self._author = f"postmaster@{domain}"
        self._sent: list[_Sent] = []
        self._sending: set[asyncio.Task[None]] = set()

    def answer(self, raw: Raw, sender: str, reporter: str, receipts: Sequence[Receipt]) -> None:
        """Send one reply to a mail from a trusted path, if any of its reports was refused."""
        refusals = [each.reason for each in receipts if each.outcome is Outcome.REFUSED]
        if not (self._outlet and refusals) or Reason.BOUNCE in refusals:
            return
        if self._settings.label_reported_to(sender) or not _is_from_a_person(raw, sender):
            return
        message_id = _first(raw, "resent-message-id", "message-id")
        mail = hash((message_id or bytes(raw), *refusals))
        if not self._admit(_Sent(time.monotonic(), plain(reporter), plain(sender), mail)):
            log.info("reply_withheld", reporter=reporter)
            return
        text = _text(refusals, len(receipts))
        task = asyncio.create_task(self._send(self._outlet, sender, text, message_id))
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)

    async def close(self) -> None:
        if self._sending:
            await asyncio.wait(self._sending, timeout=CLOSING_SECONDS)
        for task in self._sending:
            task.cancel()

    def _admit(self, new: _Sent) -> bool:
        self._sent = [each for each in self._sent if each.at > new.at - DAY]
        theirs = [s for s in self._sent if s.reporter == new.reporter or s.address == new.address]
        if len(theirs) >= REPLIES_A_DAY or any(each.mail == new.mail for each in theirs):
            return False
        if len(self._sent) >= MAX_REMEMBERED or len(self._sending) >= MAX_SENDING:
            return False
        self._sent.append(new)
        return True

    async def _send(self, outlet: Outlet, sender: str, text: str, message_id: str) -> None:
        try:
            mail = self._mail(sender, text, message_id)
        except ValueError as error:
            log.warning("reply_failed", to=sender, cause=str(error))
            return
        if (reply := await send_own_mail(outlet, sender, mail)).ok:
            log.info("reply_sent", to=sender)
        else:
            log.warning("reply_failed", to=sender, cause=str(reply))

    def _mail(self, sender: str, text: str, message_id: str) -> EmailMessage:
        mail = own_mail(self._author, sender, SUBJECT, text, "auto-replied")
        if _MESSAGE_ID.fullmatch(message_id):
            mail["In-Reply-To"] = mail["References"] = message_id
        return mail


def _is_from_a_person(raw: Raw, sender: str) -> bool:
    if is_bounce_sender(sender) or is_bounce_or_automatic_reply(raw):
        return False
    if has_any_header(raw, _WANTS_NO_ANSWER):
        return False
    # A rule that passes delivered mail on keeps its envelope sender, who may be the spammer.
    is_resent = plain(sender) in addresses_in(_first(raw, "resent-from"))
    return is_resent or not has_any_header(raw, _DELIVERED_BEFORE)


def _first(raw: Raw, *names: str) -> str:
    return next(iter(header_values(raw, *names)), "")


def _text(refusals: list[Reason], reports: int) -> str:
    """The reply quotes nothing, so it can carry no spam's words or links."""
    paragraphs = ["The spam filter could not learn from the mail that you sent it."]
    if len(refusals) < reports:
        paragraphs = [
            f"The spam filter took {reports - len(refusals)} of the messages that you sent it, "
            "but not the rest. It does no harm to send a message twice."
        ]
    for advice, count in Counter(map(_advice, refusals)).items():
        paragraphs.append(f"{advice} This applies to {count} messages." if count > 1 else advice)
    paragraphs.append("This is an automatic reply. A report that is learned gets none.")
    return "\n\n".join(map(textwrap.fill, paragraphs)) + "\n"


def _advice(reason: Reason) -> str:
    return _ADVICE.get(reason) or f'Please pass this reason to your mail administrator: "{reason}".'
