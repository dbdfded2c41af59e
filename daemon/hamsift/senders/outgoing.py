"""Whether one of the site's users really sent a mail, and what there is to remember of it."""

import re
from itertools import takewhile
from typing import NamedTuple

from hamsift.core.content.headers import GENERATED, has_any_header, is_bounce_or_automatic_reply
from hamsift.core.content.tagging import ID_HEADER, Raw, header_end
from hamsift.core.message import Envelope
from hamsift_filters.message import header_values
from hamsift_filters.message.addresses import addresses_in, distinct, plain

# The recipients of a mass mailing beyond this count do not become correspondents.
MAX_RECIPIENTS = 100
MAX_HEADER_BYTES = 64 * 1024

_IMPERSONAL = {
    **GENERATED,
    "precedence": r"bulk|junk|list",
    "content-type": r"multipart/report",
    # A mail with our id has been delivered here before, so a rule or an alias is passing it on.
    ID_HEADER.lower(): "",
}

# These match Postfix's Received headers. A protocol that ends in A means a login (RFC 3848).
_PICKED_UP = re.compile(r"by \S+ \([^()]*from userid (\d{1,10})\)")
_PROTOCOL = re.compile(r"\sby \S+ \([^()]*\)\s+with (\w+)")


class SentMail(NamedTuple):
    """Only hashes of an outgoing mail's fields are kept."""

    users: set[str]
    """The users are the names under which the mail's author may be answered."""
    recipients: set[str]
    message_id: str


def is_loopback(client_address: str) -> bool:
    return client_address == "::1" or client_address.startswith("127.")


def is_requeued_from_outside(raw: Raw, client_address: str) -> bool:
    """`postsuper -r` sends all queued mail through pickup, as if it were the site's own.

    Unlike real local mail it still has a client, and the hop that took it from that client shows
    whether there was a login.
    """
    if not client_address or is_loopback(client_address):
        return False
    hops = header_values(_head(raw), "received")
    if not (hops and _PICKED_UP.match(hops[0])):
        return False
    taken = next((hop for hop in hops if f"{client_address}]" in hop), "")
    protocol = _PROTOCOL.search(taken)
    return bool(taken) and not (protocol and protocol[1].endswith("A"))


def submitters(raw: Raw) -> list[int]:
    """Gives the ids of the accounts that handed the mail to Postfix's `sendmail`, latest first."""
    hops = map(_PICKED_UP.match, header_values(_head(raw), "received"))
    return [int(hop[1]) for hop in takewhile(bool, hops) if hop]


def sent_mail(raw: Raw, envelope: Envelope) -> SentMail | None:
    """Give None for a bounce or an automatic reply, which anyone can provoke."""
    head = _head(raw)
    if (
        not envelope.sender
        or is_bounce_or_automatic_reply(head)
        or has_any_header(head, _IMPERSONAL)
    ):
        return None
    authors = addresses_in(" ".join(header_values(head, "from")))[:1]
    # An answer may come to any of these, and be seen under any after aliases are expanded.
    users = {plain(name) for name in (envelope.sender, envelope.login, *authors) if name}
    recipients = {distinct(address) for address in envelope.recipients[:MAX_RECIPIENTS]}
    message_ids = header_values(head, "message-id")
    return SentMail(users, recipients - users, message_ids[0].strip("<> ") if message_ids else "")


def _head(raw: Raw) -> Raw:
    return raw[: header_end(raw, MAX_HEADER_BYTES)]
