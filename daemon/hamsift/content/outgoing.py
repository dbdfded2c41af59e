"""What there is to remember of a mail that one of the site's users sent."""

import re

from hamsift.content.senders import addresses_in
from hamsift.content.tagging import ID_HEADER, Raw, header_end
from hamsift.domain.addresses import plain
from hamsift.domain.message import Envelope
from hamsift.domain.records import SentMail
from hamsift_filters.message import header_values

# Of a mass mailing, the rest make nobody a correspondent.
MAX_RECIPIENTS = 100
MAX_HEADER_BYTES = 64 * 1024

_AUTOMATIC = {
    "auto-submitted": r"(?!no\b)",
    "precedence": r"auto_reply|bulk|junk|list",
    "x-autoreply": "",
    "x-autorespond": "",
    "content-type": r"multipart/report",
    # It has been delivered here before, so a rule or an alias is passing it on.
    ID_HEADER.lower(): "",
}


def sent_mail(raw: Raw, envelope: Envelope) -> SentMail | None:
    """None for a bounce or an automatic reply, which anyone can provoke."""
    head = raw[: min(header_end(raw), MAX_HEADER_BYTES)]
    if not envelope.sender or _is_automatic(head):
        return None
    authors = addresses_in(" ".join(header_values(head, "from")))[:1]
    # An answer may come to any of these, and be seen under any after aliases are expanded.
    users = {plain(name) for name in (envelope.sender, envelope.login, *authors) if name}
    recipients = {plain(address) for address in envelope.recipients[:MAX_RECIPIENTS]}
    message_ids = header_values(head, "message-id")
    return SentMail(users, recipients - users, message_ids[0].strip("<> ") if message_ids else "")


def _is_automatic(head: Raw) -> bool:
    return any(
        re.match(pattern, value, re.IGNORECASE)
        for name, pattern in _AUTOMATIC.items()
        for value in header_values(head, name)
    )
