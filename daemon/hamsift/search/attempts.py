"""The one rule for which verdicts are attempts to deliver the same message.

They have the same Message-ID or `message_id`, content, inlet and recipients, and all but the
last were deferred. A message that comes again after it was passed on or rejected is a new one.
"""

from collections import defaultdict

from hamsift.core.ledger import damage, verdicts
from hamsift.core.message import NO_ENVELOPE
from hamsift.core.records import StoredVerdict
from hamsift.core.verdict import Fate
from hamsift.store.database import Database

# A newsletter has one Message-ID for all its readers, so only this many latest copies are read.
MOST_COPIES = 10_000
# Five days of a mail server's retries are about 120.
MOST_ATTEMPTS = 200

MessageKey = tuple[int, int, str]
"""A message is known by its origin, its fingerprint and its inlet."""


class Attempts:
    """This finder remembers what it has read, so use it for one transaction only."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._ids: dict[MessageKey, dict[str, list[str]]] = {}
        self._rows: dict[str, StoredVerdict] = {}

    def including(self, row: StoredVerdict) -> list[StoredVerdict]:
        """Returns this verdict and the latest others on its message, oldest first."""
        # From a queue, a message with no id has its fingerprint for an origin. Its like is no
        # retry, but the same text sent again.
        if row.origin is None or row.origin == row.fingerprint:
            return [row]
        # Without an envelope, a retry cannot be told from a copy for somebody else.
        if row.envelope is NO_ENVELOPE:
            return [row]
        message = row.origin, row.fingerprint, row.inlet
        if message not in self._ids:
            self._ids[message] = self._deliveries(message)
        ids = self._ids[message].get(row.id, [])[:MOST_ATTEMPTS]
        others = [name for name in ids if name != row.id]
        unread = [name for name in others if name not in self._rows]
        self._rows |= {each.id: each for each in verdicts.with_ids(self._db, unread)}
        return sorted([row, *(self._rows[name] for name in others)], key=lambda each: each.id)

    def _deliveries(self, message: MessageKey) -> dict[str, list[str]]:
        """Returns, by the id of each of the message's verdicts, all its attempts, newest first."""
        # Sorting by the bare id would tempt PostgreSQL to walk through every verdict.
        copies = self._db.run(
            "SELECT id, fate, envelope FROM verdicts WHERE origin = ? AND fingerprint = ? "
            "AND inlet = ? AND envelope IS NOT NULL ORDER BY id || '' DESC LIMIT ?",
            *(*message, MOST_COPIES),
        )
        deliveries = {}
        by_recipients: dict[frozenset[str], list[str]] = defaultdict(list)
        for name, fate, packed in copies:
            recipients = frozenset(damage.envelope_of(name, packed).recipients)
            if fate != Fate.DEFERRED:
                by_recipients[recipients] = []
            deliveries[name] = by_recipients[recipients]
            deliveries[name].append(name)
        return deliveries
