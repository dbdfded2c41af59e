"""The facts that come from no lesson: whom users write to, and the operator's lists."""

from collections.abc import Iterable

import msgspec

from hamsift.domain.facts import Kind, Listing, key_of
from hamsift.domain.ids import DAY
from hamsift.domain.records import SentMail
from hamsift.learning.transaction import Transaction
from hamsift.ledger import facts
from hamsift.ledger.facts import Fact
from hamsift.settings import Settings

# Past these, the oldest go first. Each takes ten bytes in every worker.
MOST = {Kind.CORRESPONDENT: 2_000_000, Kind.SENT: 1_000_000}
EXPIRY_STEP = 1000
# A process that is further behind than this loads all the facts again.
REMOVED_DAYS = 1


def remember_sent(transaction: Transaction, mails: Iterable[SentMail]) -> None:
    for mail in mails:
        for user in mail.users:
            for recipient in mail.recipients:
                keys = {Kind.CORRESPONDENT: key_of(user, recipient)}
                if mail.message_id:
                    keys[Kind.SENT] = key_of(user, recipient, mail.message_id)
                for kind, key in keys.items():
                    transaction.facts.set(Fact(kind, key, b"", key_of(user)))


def add_listing(transaction: Transaction, listing: Listing) -> None:
    """It takes the place of any other for the same scope and sender."""
    key, value = key_of(listing.scope, listing.sender), msgspec.msgpack.encode(listing)
    transaction.facts.set(Fact(Kind.LISTING, key, value, key_of(listing.scope)))


def remove_listing(transaction: Transaction, scope: str, sender: str) -> bool:
    key = key_of(scope, sender)
    if found := facts.value(transaction.db, Kind.LISTING, key) is not None:
        transaction.facts.set(Fact(Kind.LISTING, key, None))
    return found


def purge_user(transaction: Transaction, user: str) -> int:
    """Says how many facts there were."""
    facts.delete_wishes_of(transaction.db, key_of(user))
    owned = facts.owned_by(transaction.db, key_of(user))
    for kind, key in owned:
        transaction.facts.set(Fact(kind, key, None))
    return len(owned)


def expire_some(transaction: Transaction, settings: Settings) -> bool:
    """False when there were none left."""
    db, head, now, found = transaction.db, transaction.head, transaction.now, False
    days = {
        Kind.CORRESPONDENT: settings.outgoing.correspondent_days,
        Kind.SENT: settings.outgoing.reply_days,
    }
    for kind, most in MOST.items():
        surplus = facts.count(db, kind) - most
        for place, (key, at) in enumerate(facts.oldest(db, kind, EXPIRY_STEP)):
            if place < surplus or at < now - days[kind] * DAY:
                transaction.facts.set(Fact(kind, key, None))
                found = True
    head.facts_erased = max(head.facts_erased, facts.erase_removed(db, now - REMOVED_DAYS * DAY))
    return found
