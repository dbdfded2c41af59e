"""The review queue: verdicts drawn for the audit, and reports picked to check their reporter."""

from collections.abc import Sequence

from hamsift.ledger import verdicts
from hamsift.ledger.database import Database
from hamsift.ledger.verdicts import VerdictRow


def add(db: Database, verdict_ids: Sequence[str], now: float, *, check: bool = False) -> None:
    rows = [(verdict_id, now, int(check), 0) for verdict_id in verdict_ids]
    db.insert("reviews", rows, "ON CONFLICT (verdict) DO NOTHING")


def set_answered(db: Database, verdict_id: str, answered: bool) -> None:
    db.run("UPDATE reviews SET answered = ? WHERE verdict = ?", int(answered), verdict_id)


def pending(db: Database, limit: int) -> list[VerdictRow]:
    """Checks first, since a bad reporter does harm meanwhile; then the newest."""
    rows = db.run(
        "SELECT verdict FROM reviews WHERE answered = 0 "
        "ORDER BY is_check DESC, verdict DESC LIMIT ?",
        limit,
    )
    return [verdict for (name,) in rows if (verdict := verdicts.get(db, name))]


def count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM reviews WHERE answered = 0"))


def queued_since(db: Database, since: float) -> tuple[int, int]:
    """How many in all, and how many of them are checks."""
    sql = "SELECT count(*), coalesce(sum(is_check), 0) FROM reviews WHERE queued_at >= ?"
    total, checks = db.run(sql, since)[0]
    return int(total), int(checks)
