"""Stored verdicts. Ids sort by time, so a range of ids is a span of time."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from hamsift.ledger import tallies
from hamsift.ledger.database import Database
from hamsift_filters.quality import Audit, Cell

ID_PATTERN = "[0-9a-f]{32}"

# Columns other than the excerpt, and index entries.
ROW_OVERHEAD_BYTES = 250


class VerdictRow(NamedTuple):
    id: str
    at: float
    inlet: str
    label: str
    score: float
    counted: int
    """1 if the message was passed on or finally rejected, 0 if it was deferred."""
    stratum: int
    chance: float
    """The probability with which it could be drawn for review."""
    drawn: int
    origin: int | None
    """`digest` of the Message-ID, or of the publisher's id."""
    fingerprint: int
    headline: str
    """Lower-cased sender, recipients and subject, for search."""
    excerpt: bytes


COLUMNS = ", ".join(VerdictRow._fields)


def new_id(at: float) -> str:
    """48 bits of milliseconds, then 80 that cannot be guessed."""
    return first_id(at) + secrets.token_hex(10)


def first_id(at: float) -> str:
    return f"{max(0, int(at * 1000)):012x}"


def is_id(text: str) -> bool:
    return bool(re.fullmatch(ID_PATTERN, text))


def issued_at(verdict_id: str) -> float | None:
    return int(verdict_id[:12], 16) / 1000 if is_id(verdict_id) else None


def digest(name: str | bytes) -> int:
    """A small, fixed-size stand-in for a name of the sender's choosing."""
    if isinstance(name, str):
        name = name.strip("<> \t").encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), signed=True)


def add(db: Database, rows: Sequence[VerdictRow]) -> None:
    """Store and tally verdicts. Those stored by a commit whose reply was lost are skipped."""
    stored = db.among("verdicts", "id", [row.id for row in rows])
    rows = [row for row in rows if row.id not in stored]
    db.insert(f"verdicts ({COLUMNS})", rows)
    tallies.add(
        db,
        Counter(
            (tallies.minute(row.at), Cell(row.label, row.stratum, audit=Audit(row.drawn)))
            for row in rows
            if row.counted
        ),
    )


def select(db: Database, clause: str, *parameters: object) -> list[VerdictRow]:
    rows = db.run(f"SELECT {COLUMNS} FROM verdicts {clause}", *parameters)
    return [VerdictRow(*row) for row in rows]


def get(db: Database, verdict_id: str) -> VerdictRow | None:
    return next(iter(select(db, "WHERE id = ?", verdict_id)), None)


def by_origin(db: Database, origin: int) -> list[VerdictRow]:
    """The latest verdicts with this origin, delivered ones first."""
    return select(db, "WHERE origin = ? ORDER BY counted DESC, id DESC LIMIT 50", origin)


def origins_among(db: Database, origins: Sequence[int]) -> set[int]:
    return db.among("verdicts", "origin", origins)


def count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM verdicts"))


def estimated_row_bytes(db: Database) -> float:
    mean = db.value(
        "SELECT avg(size) FROM "
        "(SELECT length(excerpt) AS size FROM verdicts ORDER BY id DESC LIMIT 2000) AS recent"
    )
    return float(mean or 0) + ROW_OVERHEAD_BYTES


def oldest_ids(db: Database, before: str, limit: int) -> list[str]:
    rows = db.run("SELECT id FROM verdicts WHERE id < ? ORDER BY id LIMIT ?", before, limit)
    return [row[0] for row in rows]


def delete(db: Database, first: str, last: str) -> None:
    db.run("DELETE FROM verdicts WHERE id BETWEEN ? AND ?", first, last)
    db.run("DELETE FROM reviews WHERE verdict BETWEEN ? AND ?", first, last)
