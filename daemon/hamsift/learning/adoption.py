"""Takes in the messages that release 1.0 stored, so that today's look-ups find them.

That release named a message by a hash of its excerpt, which changes with the reader, and left a
text's author out of its fingerprint. Each message keeps its name, which scripts may hold, and gains
today's as an alias. Its ham also shows how good senders arrive. This is no part of the migration,
because it reads every lesson, and because a node of release 1.0 may still add messages after the
format has changed.
"""

from hamsift.domain.records import DAMAGED, StoredMessage
from hamsift.learning.history import History
from hamsift.learning.lookup import CONTENT_PREFIX, content_name
from hamsift.learning.transaction import Transaction
from hamsift.ledger import Database, journal, messages


def is_due(db: Database) -> bool:
    head = journal.read_head(db)
    return head.adopted < head.last_report


def adopt_some(transaction: Transaction) -> None:
    head = transaction.head
    page = messages.page_after(transaction.db, head.adopted)
    sound = [message for message in page if message.excerpt != DAMAGED]
    aliases = [(alias, message.id) for message in sound if (alias := _alias(message))]
    messages.add_aliases(transaction.db, aliases)
    for message in sound:
        history = transaction.open(message)
        _refresh_fingerprint(transaction, history)
        if history.lesson and transaction.is_peoples_ham(history.lesson):
            transaction.facts.note_ham(message)
    head.adopted = page[-1].id if page else head.last_report


def find_unadopted(db: Database, name: str) -> StoredMessage | None:
    """For a command that only reads, and so must search."""
    waiting = messages.every(db, after=journal.read_head(db).adopted)
    return next((message for message in waiting if _alias(message) == name), None)


def _alias(message: StoredMessage) -> str | None:
    if not message.name.startswith(CONTENT_PREFIX):
        return None
    name = content_name(message.excerpt)
    return None if name == message.name else name


def _refresh_fingerprint(transaction: Transaction, history: History) -> None:
    fingerprint = history.message.excerpt.fingerprint
    outdated = [row for row in history.reports if row.fingerprint not in (None, fingerprint)]
    for report in outdated:
        report.fingerprint = fingerprint
    if outdated:
        transaction.save(history, regrade=False)
