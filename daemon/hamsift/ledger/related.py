"""The reports that bear on one verdict: those on its copies, and the one that decided it."""

from collections.abc import Sequence

from hamsift.domain.records import StoredReport, StoredVerdict
from hamsift.ledger import reports
from hamsift.ledger.database import Database


def reports_on_copies(
    db: Database, fingerprint: int, other_than: int, limit: int
) -> list[StoredReport]:
    """The highest ranks' latest, on any copy but the message with that number."""
    clause = "WHERE fingerprint = ? AND message <> ? AND label IS NOT NULL"
    order = "ORDER BY rank DESC, id DESC LIMIT ?"
    return reports.select(db, f"{clause} {order}", fingerprint, other_than, limit)


def last_word_before(db: Database, row: StoredVerdict) -> StoredReport | None:
    """The report on a copy that stood when the verdict was given, and said the same."""
    found = reports.select(
        db,
        "WHERE fingerprint = ? AND label = ? AND weight > 0 AND at <= ? "
        "AND (withdrawn_at IS NULL OR withdrawn_at >= ?) ORDER BY rank DESC, id DESC LIMIT 1",
        *(row.fingerprint, row.label, row.at, row.at),
    )
    return found[0] if found else None


def lesson_before(db: Database, row: StoredVerdict, number: int) -> StoredReport | None:
    found = reports.select(db, "WHERE id = ? AND label = ? AND at <= ?", number, row.label, row.at)
    return found[0] if found else None


def message_names(db: Database, numbers: Sequence[int]) -> dict[int, str]:
    """Of those that have not been erased."""
    return dict(
        db.run_in("SELECT id, name FROM messages WHERE name IS NOT NULL AND id IN", numbers)
    )
