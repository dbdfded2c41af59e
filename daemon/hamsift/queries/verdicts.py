"""Finding verdicts and stored messages."""

from collections.abc import Collection

from hamsift.content.senders import addresses_in
from hamsift.domain.addresses import plain
from hamsift.domain.message import NO_ENVELOPE, Envelope, Incoming, origin_for, storable
from hamsift.domain.records import StoredVerdict
from hamsift.ledger import messages, verdicts
from hamsift.queries.view import View
from hamsift_filters.message import Excerpt


def has_message_id(view: View, message_id: str, publisher: str = "") -> bool:
    return bool(verdicts.origins_among(view.db, [origin_for(message_id, publisher)]))


def first_delivery(view: View, incoming: Incoming, excerpt: Excerpt) -> StoredVerdict | None:
    """The verdict that a redelivered message got the first time."""
    origin = verdicts.origin_of(excerpt, incoming.inlet, incoming.envelope)
    publisher = storable(incoming.envelope.publisher)
    for row in verdicts.by_origin(view.db, origin) if origin is not None else ():
        same_way = row.inlet == incoming.inlet and row.envelope.publisher == publisher
        if same_way and row.excerpt.fingerprint == excerpt.fingerprint:
            return row
    return None


def names_matching(view: View, fingerprints: Collection[int], address: str) -> set[str]:
    """Every copy of these messages, and every one with the address in a header or its envelope.

    A name that is no address, such as a text's author, must be the whole of a header's value.
    """
    user, whole = plain(address), address.casefold()

    def is_in(header: str, value: str) -> bool:
        if "@" in user and "@" in value:
            return user in addresses_in(value)
        return header != "subject" and value.strip().casefold() == whole

    def matches(excerpt: Excerpt, envelope: Envelope = NO_ENVELOPE) -> bool:
        people = [envelope.sender or "", envelope.login, *envelope.recipients]
        named = bool(user) and (
            user in map(plain, people) or any(is_in(*header) for header in excerpt.headers)
        )
        return named or excerpt.fingerprint in fingerprints

    taught = {message.name for message in messages.every(view.db) if matches(message.excerpt)}
    return taught | {
        row.id for row in verdicts.every(view.db) if matches(row.excerpt, row.envelope)
    }
