"""Finds the messages that a mail to a feedback address is about. The wrapper is never one."""

import re
from collections.abc import Sequence
from functools import partial

from hamsift.core.content.headers import (
    FORWARD_PREFIXES,
    GENERATED,
    REPLY_PREFIXES,
    has_any_header,
    is_bounce_or_automatic_reply,
    is_bounce_sender,
)
from hamsift.core.content.reading import reference_to
from hamsift.core.content.tagging import ID_HEADERS, Raw, issued_id
from hamsift.core.ids import ID_PATTERN
from hamsift.core.report import Reason, Receipt, Reference, Report, Source
from hamsift.service import Service
from hamsift.settings import Settings
from hamsift.system.errors import UnreadableError
from hamsift_filters.message import Forward, header_values, unwrap
from hamsift_filters.message.addresses import domain_of, written_addresses
from hamsift_filters.message.header_text import decode_words

MAX_HEADER_CHARS = 10_000

# Quoting may put `>`, `*` or a line break between a header's name and its value.
_QUOTED_ID = re.compile(
    rf"(?:{'|'.join(ID_HEADERS)})[:*>\s]{{1,40}}({ID_PATTERN})\b", re.IGNORECASE
)
_QUOTED_MESSAGE_ID = re.compile(r"Message-ID[:*>\s]{1,40}<?([^\s<>]{1,998})", re.IGNORECASE)
# A gateway may put a tag such as [EXTERNAL] first.
_PREFIX = r"(?i)(?:\s*\[[^\]]{0,40}\]){0,3}\W{0,9}(%s)\s{0,3}[:：]"
_FORWARDED = re.compile(_PREFIX % FORWARD_PREFIXES)
_REPLY = re.compile(_PREFIX % REPLY_PREFIXES)

Found = Sequence[Reference | Reason]


async def learn_from_mail(
    service: Service, raw: Raw, labels: set[str], sender: str, reporter: str | None
) -> list[Receipt]:
    """Learn what a mail reports. `reporter` is None on the public path.

    A LedgerError means that the sender should try again later.
    """
    trusted = reporter is not None
    found: Found
    if len(labels) > 1:
        found = [Reason.CONTRADICTORY]
    elif is_bounce_sender(sender):
        # Spam sent in the name of the ham address would bounce to it, with its id attached.
        found = [Reason.BOUNCE]
    else:
        try:
            found = await service.parse(_originals_in, raw, sender, trusted, size=len(raw))
        except UnreadableError:
            found = [Reason.UNREADABLE]
    report = partial(
        Report, min(labels), Source.MAIL if trusted else Source.PUBLIC_MAIL, reporter=reporter or ""
    )
    return await service.learn(
        [
            report(Reference(), flaw=each) if isinstance(each, Reason) else report(each)
            for each in found
        ]
    )


def _originals_in(raw: Raw, sender: str, trusted: bool, settings: Settings) -> Found:
    def about(original: Raw) -> Reference:
        return reference_to(original, settings) if trusted else Reference(issued_id(original))

    # A redirected message keeps its own author and recipients. A wrapper is the reporter's, and is
    # written to the feedback address, unless that is in Bcc or behind an alias.
    recipients, own = _addresses(raw, "to", "cc"), sender.lower() in _addresses(raw, "from")
    addressed = any(map(settings.label_reported_to, recipients))
    if _header(raw, "resent-from", "resent-to", "resent-date") and not addressed:
        return [about(raw)]
    forward, forwarded = unwrap(raw), _FORWARDED.match(_subject(raw))
    attached = [*forward.messages, *forward.headers, *forward.outlook_headers]
    if is_bounce_or_automatic_reply(raw) or (addressed and _is_answer(raw, attached)):
        return [Reason.BOUNCE]
    cited = _cited(raw, forward)
    redirected = bool(issued_id(raw)) and not addressed and not (own and forwarded)
    # A wrapper that passed through the filter looks like a redirect, but carries our ids.
    if redirected and not (own and attached) and not any(map(issued_id, attached)):
        return [about(raw)]
    if attached and not _only_carries(raw, cited, attached):
        return [
            *([] if forward.complete else [Reason.TOO_MANY]),
            *map(about, forward.messages),
            *(_named_by(header, Reason.NO_ORIGINAL) for header in forward.headers),
            *(_named_by(header, Reason.OUTLOOK_FILE) for header in forward.outlook_headers),
        ]
    to_own_domain = domain_of(sender.lower()) in map(domain_of, recipients)
    is_note = own and (cited.message_id or to_own_domain)
    is_wrapper = addressed or forwarded or cited.verdict_id or is_note
    # A group with no members, such as "undisclosed-recipients:;", counts as a recipient.
    return [cited if is_wrapper or not _header(raw, "to", "cc").strip() else about(raw)]


def _cited(raw: Raw, forward: Forward) -> Reference:
    if quoted := _QUOTED_ID.search(forward.text):
        return Reference(quoted[1].lower())
    message_ids = [
        *_QUOTED_MESSAGE_ID.findall(forward.text)[:1],
        *_header(raw, "x-forwarded-message-id", "in-reply-to").split(),
        *_header(raw, "references").split()[-1:],
    ]
    return Reference(message_id=message_ids[0] if message_ids else "")


def _only_carries(raw: Raw, cited: Reference, attached: list[bytes]) -> bool:
    """Say whether the mail forwards another inline, whose attachments came along with it."""
    names = [_named_by(each, Reason.NO_ORIGINAL) for each in attached]
    if cited.verdict_id:
        return all(name.verdict_id != cited.verdict_id for name in names)
    # A reply cites the thread that it is in, such as the helpdesk's request for samples.
    if not cited.message_id or _REPLY.match(_subject(raw)):
        return False
    return all(name.message_id.strip("<>") != cited.message_id.strip("<>") for name in names)


def _named_by(header: bytes, if_missing: Reason) -> Reference:
    """A header is not the message, so it can only name one that is stored."""
    return Reference(issued_id(header), _header(header, "message-id"), if_missing=if_missing)


def _is_answer(raw: Raw, attached: list[bytes]) -> bool:
    """A script may send reports, but one that attaches nothing is only answering."""
    was_bounce = has_any_header(raw, {"return-path": r"<\s*>"})
    return was_bounce or (not attached and has_any_header(raw, GENERATED))


def _subject(raw: Raw) -> str:
    return decode_words(_header(raw, "subject")[:MAX_HEADER_CHARS].encode().decode("latin-1"))


def _header(raw: Raw, *names: str) -> str:
    return " ".join(header_values(raw, *names))


def _addresses(raw: Raw, *names: str) -> list[str]:
    return written_addresses(_header(raw, *names).lower()[:MAX_HEADER_CHARS])
