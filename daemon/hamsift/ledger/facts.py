"""The facts that the rules decide by, and the grounds that some of them are worked out from.

Every change to a fact gives it a new serial number, so a process follows them by asking for those
above its last. A fact that is removed stays for a while with no value, so that followers see it go.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hamsift.domain.facts import Kind
from hamsift.ledger.database import Database

PAGE_ROWS = 10_000


class Fact(NamedTuple):
    kind: int
    key: int
    value: bytes | None
    """None removes it."""
    owner: int | None = None
    """A hash of the user whose purge removes it."""


class StoredWish(NamedTuple):
    report: int
    key: int
    subject: int
    """A hash of the sender or list alone, the same for every user."""
    owner: int
    junk: int
    value: bytes


def write(db: Database, facts: Sequence[Fact], now: float, last_serial: int) -> None:
    rows = [(int(kind), *rest, now, n) for n, (kind, *rest) in enumerate(facts, last_serial + 1)]
    updates = ", ".join(f"{name} = excluded.{name}" for name in ("value", "owner", "serial"))
    # Importing old sent mail must not age a correspondent who has been written to since.
    newer = "facts.value IS NOT NULL AND facts.at > excluded.at"
    at = f"CASE WHEN {newer} THEN facts.at ELSE excluded.at END"
    suffix = f"ON CONFLICT (kind, key) DO UPDATE SET {updates}, at = {at}"
    db.insert("facts (kind, key, value, owner, at, serial)", rows, suffix)


def changed(db: Database, kind: Kind, after: int) -> list[tuple[int, int, bytes | None]]:
    """The next page of serial numbers, keys and values."""
    sql = (
        "SELECT serial, key, value FROM facts WHERE kind = ? AND serial > ? ORDER BY serial LIMIT ?"
    )
    return db.run(sql, int(kind), after, PAGE_ROWS)


def value(db: Database, kind: Kind, key: int) -> bytes | None:
    sql = "SELECT value FROM facts WHERE kind = ? AND key = ?"
    found: bytes | None = db.value(sql, int(kind), key)
    return found


def values(db: Database, kind: Kind) -> list[bytes]:
    rows = db.run("SELECT value FROM facts WHERE kind = ? AND value IS NOT NULL", int(kind))
    return [found for (found,) in rows]


def owned_by(db: Database, owner: int) -> list[tuple[int, int]]:
    """Their kinds and keys."""
    return db.run("SELECT kind, key FROM facts WHERE owner = ?", owner)


def count(db: Database, kind: Kind) -> int:
    # Both counts come from an index alone.
    every = db.value("SELECT count(*) FROM facts WHERE kind = ?", int(kind))
    removed = db.value("SELECT count(*) FROM facts WHERE value IS NULL AND kind = ?", int(kind))
    return int(every - removed)


def oldest(db: Database, kind: Kind, limit: int) -> list[tuple[int, float]]:
    """The key and time of those unchanged for longest."""
    sql = "SELECT key, at FROM facts WHERE kind = ? AND value IS NOT NULL ORDER BY serial LIMIT ?"
    return db.run(sql, int(kind), limit)


def erase_removed(db: Database, before: float) -> int:
    """Gives the highest serial number erased, or 0."""
    highest = db.value("SELECT max(serial) FROM facts WHERE value IS NULL AND at < ?", before)
    db.run("DELETE FROM facts WHERE value IS NULL AND at < ?", before)
    return int(highest or 0)


# Wishes: what each user's report says of a sender or list.

_STANDING_WISHES = "wishes JOIN reports ON reports.id = report WHERE withdrawn_at IS NULL"


def add_wishes(db: Database, wishes: Sequence[StoredWish]) -> None:
    db.insert("wishes", wishes)


def wish_keys(db: Database, report_id: int) -> list[int]:
    return [key for (key,) in db.run("SELECT key FROM wishes WHERE report = ?", report_id)]


def latest_wish(db: Database, key: int) -> Fact:
    sql = f"SELECT value, owner FROM {_STANDING_WISHES} AND key = ? ORDER BY report DESC LIMIT 1"
    rows = db.run(sql, key)
    return Fact(Kind.WISH, key, *rows[0]) if rows else Fact(Kind.WISH, key, None)


def opposing_reports(db: Database, wish: StoredWish, limit: int) -> list[tuple[int, int, int]]:
    """Of other users, on the same subject: each one's id, message, and whether it is disputed."""
    return db.run(
        f"SELECT report, message, disputed FROM {_STANDING_WISHES} "
        "AND subject = ? AND junk = ? AND owner <> ? ORDER BY report DESC LIMIT ?",
        *(wish.subject, 1 - wish.junk, wish.owner, limit),
    )


def delete_wishes(db: Database, report_id: int) -> None:
    db.run("DELETE FROM wishes WHERE report = ?", report_id)


def delete_wishes_of(db: Database, owner: int) -> None:
    db.run("DELETE FROM wishes WHERE owner = ?", owner)


# Arrivals: what each ham lesson shows of its sender.


def add_arrivals(db: Database, rows: Sequence[tuple[int, int, int, bytes]]) -> None:
    """Each has a kind, a key, a message and a value."""
    db.insert("arrivals", rows, "ON CONFLICT (kind, key, message) DO NOTHING")


def delete_arrivals(db: Database, message_id: int) -> list[tuple[int, int]]:
    """Gives the kinds and keys that they had."""
    rows = db.run("SELECT kind, key FROM arrivals WHERE message = ?", message_id)
    db.run("DELETE FROM arrivals WHERE message = ?", message_id)
    return rows


def latest_arrivals(db: Database, kind: int, key: int, limit: int) -> list[bytes]:
    sql = "SELECT value FROM arrivals WHERE kind = ? AND key = ? ORDER BY message DESC LIMIT ?"
    return [found for (found,) in db.run(sql, kind, key, limit)]
