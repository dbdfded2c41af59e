"""The senders that are allowed or blocked."""

from typing import NamedTuple

import msgspec

from hamsift.domain.facts import Kind, Listing
from hamsift.ledger import facts
from hamsift.queries.view import View


class Entry(NamedTuple):
    listing: Listing
    in_settings: bool
    """Otherwise it is in the ledger, and can be removed by command."""

    def as_json(self) -> dict[str, object]:
        return self.listing.as_json() | {"source": "settings" if self.in_settings else "ledger"}


def entries(view: View) -> list[Entry]:
    stored = facts.values(view.db, Kind.LISTING)
    found = [Entry(msgspec.msgpack.decode(value, type=Listing), False) for value in stored]
    found += [Entry(listing, True) for listing in view.policy.settings.listings.values()]
    return sorted(found, key=lambda entry: (entry.listing.scope, entry.listing.sender))
