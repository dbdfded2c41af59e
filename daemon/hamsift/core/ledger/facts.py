"""The facts that the rules decide by, and the grounds that some of them are worked out from.

Every change to a fact gives it a new serial number, so a process follows them by asking for those
above its last. A fact that is removed stays for a while with no value, so that followers see it go.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hamsift.store.database import Database

PAGE_ROWS = 10_000


class Fact(NamedTuple):
    kind: int
    key: int
    value: bytes | None
    """A value of None removes the fact."""
    owner: int | None = None
    """The owner is a hash of the user whose purge removes the fact."""
    changed_by: str | None = None
    """Only the facts that people write themselves name who did."""


class Stored(NamedTuple):
    value: bytes | None
    serial: int
    changed_by: str | None
    at: float


_SELECT_STORED = f"SELECT {', '.join(Stored._fields)} FROM facts WHERE kind = ?"


def write(db: Database, facts: Sequence[Fact], now: float, last_serial: int) -> None:
    rows = [(int(kind), *rest, now, n) for n, (kind, *rest) in enumerate(facts, last_serial + 1)]
    replaced = ("value", "owner", "changed_by", "serial")
    updates = ", ".join(f"{name} = excluded.{name}" for name in replaced)
    # Importing old sent mail must not age a correspondent who has been written to since.
    newer = "facts.value IS NOT NULL AND facts.at > excluded.at"
    at = f"CASE WHEN {newer} THEN facts.at ELSE excluded.at END"
    suffix = f"ON CONFLICT (kind, key) DO UPDATE SET {updates}, at = {at}"
    db.insert("facts (kind, key, value, owner, changed_by, at, serial)", rows, suffix)


def changed(db: Database, kind: int, after: int) -> list[tuple[int, int, bytes | None]]:
    """Give the next page of serial numbers, keys and values."""
    sql = (
        "SELECT serial, key, value FROM facts WHERE kind = ? AND serial > ? ORDER BY serial LIMIT ?"
    )
    return db.run(sql, int(kind), after, PAGE_ROWS)


def value(db: Database, kind: int, key: int) -> bytes | None:
    sql = "SELECT value FROM facts WHERE kind = ? AND key = ?"
    found: bytes | None = db.value(sql, int(kind), key)
    return found


def stored(db: Database, kind: int, key: int) -> Stored | None:
    """A fact that was removed lately is found too."""
    rows = db.run(f"{_SELECT_STORED} AND key = ?", int(kind), key)
    return Stored(*rows[0]) if rows else None


def of_kind(db: Database, kind: int) -> list[Stored]:
    return [Stored(*row) for row in db.run(f"{_SELECT_STORED} AND value IS NOT NULL", int(kind))]


def owned_by(db: Database, owner: int) -> list[tuple[int, int]]:
    """Give the kind and key of each of an owner's facts."""
    return db.run("SELECT kind, key FROM facts WHERE owner = ?", owner)


def count(db: Database, kind: int) -> int:
    # Both counts come from an index alone.
    every = db.value("SELECT count(*) FROM facts WHERE kind = ?", int(kind))
    removed = db.value("SELECT count(*) FROM facts WHERE value IS NULL AND kind = ?", int(kind))
    return int(every - removed)


def oldest(db: Database, kind: int, limit: int) -> list[tuple[int, float]]:
    """Give the key and time of the oldest facts. An imported fact can be old and newly stored."""
    sql = "SELECT key, at FROM facts WHERE kind = ? AND value IS NOT NULL ORDER BY at LIMIT ?"
    return db.run(sql, int(kind), limit)


def erase_removed(db: Database, before: float) -> int:
    """Give the highest serial number that was erased, or 0."""
    highest = db.value("SELECT max(serial) FROM facts WHERE value IS NULL AND at < ?", before)
    db.run("DELETE FROM facts WHERE value IS NULL AND at < ?", before)
    return int(highest or 0)
