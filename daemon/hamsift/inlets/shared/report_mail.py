"""Finds the messages that a mail to a feedback address is about. The wrapper is never one."""

import asyncio
import re
from collections.abc import Callable, Collection

from msgspec.structs import replace

from hamsift.engine.report import Reason, Receipt, Report, Source
from hamsift.engine.service import Engine
from hamsift.ledger.verdicts import ID_PATTERN
from hamsift.tagging import ID_HEADER, Raw, issued_id
from hamsift_filters.message import Excerpt, header_values, unwrap

MAX_HEADER_CHARS = 10_000

_ADDRESS = re.compile(r"[^\s<>,;\"]+")
# Quoting may put `>`, `*` or a line break between a header's name and its value.
_QUOTED_ID = re.compile(rf"{ID_HEADER}[:*>\s]{{1,40}}({ID_PATTERN})\b", re.IGNORECASE)
_QUOTED_MESSAGE_ID = re.compile(r"Message-ID[:*>\s]{1,40}<?([^\s<>]{1,998})", re.IGNORECASE)
_FORWARDED = re.compile(r"\W{0,9}(fwd?|wg|tr|rv|enc|vs|vb|i|pd|doorst|转发)\s{0,3}[:：]", re.I)


async def learn_from_mail(
    engine: Engine, raw: Raw, labels: set[str], sender: str, reporter: str | None
) -> list[Receipt]:
    """`reporter` is None on the public path. LedgerError means try again later."""
    source = Source.PUBLIC_MAIL if reporter is None else Source.MAIL
    blank = Report(min(labels), source, reporter or "")
    if len(labels) > 1:
        reports = [replace(blank, flaw=Reason.CONTRADICTORY)]
    elif not sender:
        # Spam sent in the name of the ham address would bounce to it, with its id attached.
        reports = [replace(blank, flaw=Reason.BOUNCE)]
    else:
        addresses = engine.settings.report_addresses
        reports = await asyncio.to_thread(
            _reports_in, raw, sender, blank, addresses, engine.read_mail
        )
    return await engine.learn(reports)


def _reports_in(
    raw: Raw, sender: str, blank: Report, addresses: Collection[str], read: Callable[[Raw], Excerpt]
) -> list[Report]:
    """Copies of `blank` that each name a message, or say why none was found."""

    def about(original: Raw) -> Report:
        excerpt = read(original) if blank.trusted else None
        return replace(blank, verdict_id=issued_id(original), excerpt=excerpt)

    def header(*names: str) -> str:
        return " ".join(value for name in names for value in header_values(raw, name))

    def addresses_in(*names: str) -> list[str]:
        return _ADDRESS.findall(header(*names).lower()[:MAX_HEADER_CHARS])

    # A redirected message keeps its own author and recipients. A wrapper is the reporter's, and is
    # written to the feedback address, unless that is in Bcc or behind an alias.
    recipients, own = addresses_in("to", "cc"), sender.lower() in addresses_in("from")
    addressed = any(address in addresses for address in recipients)
    if header("resent-from", "resent-to", "resent-date") and not addressed:
        return [about(raw)]
    forward, forwarded = unwrap(raw), _FORWARDED.match(header("subject"))
    redirected = bool(issued_id(raw)) and not addressed and not (own and forwarded)
    quoted = _QUOTED_ID.search(forward.text)
    # Attachments with no id may only be carried along by a redirect or an inline forward.
    if any(map(issued_id, forward.messages)) or (forward.messages and not (redirected or quoted)):
        overflow = [] if forward.complete else [replace(blank, flaw=Reason.TOO_MANY)]
        return [*overflow, *map(about, forward.messages)]
    if redirected:
        return [about(raw)]
    if quoted:
        return [replace(blank, verdict_id=quoted[1].lower())]
    cited = [
        *_QUOTED_MESSAGE_ID.findall(forward.text)[:1],
        *header("x-forwarded-message-id", "in-reply-to").split(),
        *header("references").split()[-1:],
    ]
    if recipients and not (addressed or forwarded or (own and cited)):
        return [about(raw)]
    return [replace(blank, message_id=cited[0]) if cited else blank]
