"""What the ledger holds around one verdict: the other attempts, and the reports on its copies."""

from collections.abc import Sequence

from hamsift.domain.records import StoredReport, StoredVerdict
from hamsift.ledger import damage, reports, verdicts
from hamsift.ledger.database import Database

# A newsletter has one Message-ID for all its readers, so only this many copies each way are read.
NEIGHBOURS = 2000
# Five days of a mail server's retries are about 120.
ATTEMPTS_EACH_WAY = 200


def attempts(db: Database, row: StoredVerdict) -> list[StoredVerdict]:
    """The verdicts on this message for these recipients, with the given one, oldest first."""
    # Without an envelope, a retry cannot be told from a copy for somebody else.
    if row.origin is None or row.packed_envelope is None:
        return [row]
    recipients, ids = set(row.envelope.recipients), []
    for side in ("id < ? ORDER BY id DESC", "id > ? ORDER BY id"):
        copies = db.run(
            "SELECT id, envelope FROM verdicts WHERE origin = ? AND fingerprint = ? AND inlet = ? "
            f"AND envelope IS NOT NULL AND {side} LIMIT ?",
            *(row.origin, row.fingerprint, row.inlet, row.id, NEIGHBOURS),
        )
        ids += [
            name
            for name, packed in copies
            if set(damage.envelope_of(name, packed).recipients) == recipients
        ][:ATTEMPTS_EACH_WAY]
    return sorted([row, *verdicts.with_ids(db, ids)], key=lambda each: each.id)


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
