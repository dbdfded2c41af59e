"""The facts that come from no lesson: whom users write to, and the operator's lists."""

from collections.abc import Iterable, Sequence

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
    return _remove(transaction, facts.owned_by(transaction.db, key_of(user)))


def expire_old(transaction: Transaction, settings: Settings, limit: int) -> int:
    db, head, now = transaction.db, transaction.head, transaction.now
    days = {
        Kind.CORRESPONDENT: settings.outgoing.correspondent_days,
        Kind.SENT: settings.outgoing.reply_days,
    }
    head.facts_erased = max(head.facts_erased, facts.erase_removed(db, now - REMOVED_DAYS * DAY))
    old = [
        (kind, key)
        for kind in MOST
        for key, at in facts.oldest(db, kind, limit)
        if at < now - days[kind] * DAY
    ]
    return _remove(transaction, old[:limit])


def expire_surplus(transaction: Transaction, _: Settings, limit: int) -> int:
    db = transaction.db
    surplus = [
        (kind, key)
        for kind, most in MOST.items()
        for key, _ in facts.oldest(db, kind, min(limit, max(0, facts.count(db, kind) - most)))
    ]
    return _remove(transaction, surplus[:limit])


def _remove(transaction: Transaction, keys: Sequence[tuple[int, int]]) -> int:
    for kind, key in keys:
        transaction.facts.set(Fact(kind, key, None))
    return len(keys)
