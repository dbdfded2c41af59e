"""Where the core's events reach the record of imports."""

import re
from collections.abc import Sequence

from hamsift.core.feature import AGE, Expiry, Feature, Purged
from hamsift.core.ids import DAY
from hamsift.core.learning.transaction import Transaction
from hamsift.core.report import NOBODY
from hamsift.imports import runs
from hamsift.settings import Settings
from hamsift.store.database import Database


def _spent_imports(transaction: Transaction, settings: Settings, limit: int) -> int:
    before = transaction.now - settings.ledger.lesson_days * DAY
    return runs.delete_spent(transaction.db, before, limit)


class ImportsFeature(Feature):
    expiries = (Expiry("imports", AGE, _spent_imports, 100, 100),)

    def purge(self, transaction: Transaction, names: Sequence[str], user: str) -> Purged:
        renamed = _sources_without(transaction.db, user)
        transaction.db.run_for_each("UPDATE imports SET source = ? WHERE number = ?", renamed)
        return Purged(facts=len(renamed))

    def traces_of(self, db: Database, user: str) -> Purged:
        return Purged(facts=len(_sources_without(db, user)))


def _sources_without(db: Database, user: str) -> list[tuple[str, int]]:
    """A source can name its user, as /var/vmail/example.com/ann and an IMAP login do."""
    local, _, domain = map(re.escape, user.partition("@"))
    spellings = f"{local}(?:@|%40){domain}|{domain}/{local}" if domain else local
    named = re.compile(rf"(?<![\w.-])(?:{spellings})(?![\w-])", re.IGNORECASE)
    rows = db.run("SELECT source, number FROM imports") if user else []
    return [(named.sub(NOBODY, source), number) for source, number in rows if named.search(source)]
