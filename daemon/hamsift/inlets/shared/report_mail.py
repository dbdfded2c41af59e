"""Finds the messages that a mail to a feedback address is about. The wrapper is never one."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial

from hamsift.content.reading import reference_to
from hamsift.content.tagging import ID_HEADER, Raw, issued_id
from hamsift.domain.ids import ID_PATTERN
from hamsift.domain.report import Reason, Receipt, Reference, Report, Source
from hamsift.service import Service
from hamsift.settings import Settings
from hamsift_filters.message import header_values, unwrap

MAX_HEADER_CHARS = 10_000

_ADDRESS = re.compile(r"[^\s<>,;\"]+")
# Quoting may put `>`, `*` or a line break between a header's name and its value.
_QUOTED_ID = re.compile(rf"{ID_HEADER}[:*>\s]{{1,40}}({ID_PATTERN})\b", re.IGNORECASE)
_QUOTED_MESSAGE_ID = re.compile(r"Message-ID[:*>\s]{1,40}<?([^\s<>]{1,998})", re.IGNORECASE)
_FORWARDED = re.compile(r"\W{0,9}(fwd?|wg|tr|rv|enc|vs|vb|i|pd|doorst|转发)\s{0,3}[:：]", re.I)


async def learn_from_mail(
    service: Service, raw: Raw, labels: set[str], sender: str, reporter: str | None
) -> list[Receipt]:
    """`reporter` is None on the public path. LedgerError means try again later."""
    trusted = reporter is not None
    found: Sequence[Reference | Reason]
    if len(labels) > 1:
        found = [Reason.CONTRADICTORY]
    elif not sender:
        # Spam sent in the name of the ham address would bounce to it, with its id attached.
        found = [Reason.BOUNCE]
    else:
        found = await asyncio.to_thread(_originals_in, raw, sender, trusted, service.settings)
    report = partial(
        Report, min(labels), Source.MAIL if trusted else Source.PUBLIC_MAIL, reporter=reporter or ""
    )
    return await service.learn(
        [
            report(Reference(), flaw=each) if isinstance(each, Reason) else report(each)
            for each in found
        ]
    )


def _originals_in(
    raw: Raw, sender: str, trusted: bool, settings: Settings
) -> Sequence[Reference | Reason]:
    addresses = settings.report_addresses

    def about(original: Raw) -> Reference:
        return reference_to(original, settings) if trusted else Reference(issued_id(original))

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
        overflow = [] if forward.complete else [Reason.TOO_MANY]
        return [*overflow, *map(about, forward.messages)]
    if redirected:
        return [about(raw)]
    if quoted:
        return [Reference(quoted[1].lower())]
    cited = [
        *_QUOTED_MESSAGE_ID.findall(forward.text)[:1],
        *header("x-forwarded-message-id", "in-reply-to").split(),
        *header("references").split()[-1:],
    ]
    if recipients and not (addressed or forwarded or (own and cited)):
        return [about(raw)]
    return [Reference(message_id=cited[0] if cited else "")]
