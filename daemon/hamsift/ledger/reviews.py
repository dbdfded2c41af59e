"""The review queue: verdicts drawn for the audit, and reports picked to check their reporter."""

from hamsift.domain.ids import DAY
from hamsift.ledger.database import Database


def add(db: Database, verdict_id: str, now: float, *, check: bool = False) -> None:
    db.insert("reviews", [(verdict_id, now, int(check), 0)], "ON CONFLICT (verdict) DO NOTHING")


def set_answered(db: Database, verdict_id: str, answered: bool) -> None:
    db.run("UPDATE reviews SET answered = ? WHERE verdict = ?", int(answered), verdict_id)


def pending(db: Database, limit: int) -> list[str]:
    """Checks first, since a bad reporter does harm meanwhile; then the draws, shuffled.

    The order is that of the id's random part, which follows its 12 digits of time. So the head of
    the queue is a fair sample of the whole, and is the same at every request.
    """
    rows = db.run(
        "SELECT verdict FROM reviews WHERE answered = 0 "
        "ORDER BY is_check DESC, substr(verdict, 13) LIMIT ?",
        limit,
    )
    return [verdict_id for (verdict_id,) in rows]


def count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM reviews WHERE answered = 0"))


def queued_since(db: Database, since: float) -> tuple[int, int]:
    """How many in the day from then, and how many of them are checks."""
    sql = "SELECT count(*), coalesce(sum(is_check), 0) FROM reviews WHERE queued_at BETWEEN ? AND ?"
    total, checks = db.run(sql, since, since + DAY)[0]
    return int(total), int(checks)
