"""What a process follows: a snapshot of the counts, and the numbered changes since.

Changes are numbered under `Database.lock`, so they commit in order and without gaps.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

from hamsift.ledger.database import Database

PART_BYTES = 2**20
PAGE_ROWS = 200


@dataclass(slots=True)
class Head:
    model: str
    """The `ModelSpec`, as JSON, that the stored increments belong to."""
    generation: int
    """Raised by retraining, which voids every snapshot and change before it."""
    last_report: int
    last_change: int
    snapshot: int
    """The last change that the snapshot includes."""
    silence_cursor: str
    """The last verdict that self-teaching has considered."""


class Change(NamedTuple):
    id: int
    message: int
    sign: int
    """1 adds a lesson, -1 takes one away, and 0 sets the label remembered for the message."""
    label: str | None
    rank: int = 0
    increment: bytes | None = None


def read_head(db: Database) -> Head:
    sql = "SELECT model, generation, last_report, last_change, snapshot, silence_cursor FROM head"
    return Head(*db.run(sql)[0])


def write_head(db: Database, head: Head) -> None:
    db.run(
        "UPDATE head SET model = ?, generation = ?, last_report = ?, last_change = ?, "
        "snapshot = ?, silence_cursor = ?",
        *astuple(head),
    )


def add_changes(db: Database, changes: Sequence[Change]) -> None:
    db.insert(f"changes ({', '.join(Change._fields)})", changes)


def changes_after(db: Database, position: int) -> list[tuple[Change, bytes]]:
    """The next page of changes, each with its message's excerpt."""
    rows = db.run(
        "SELECT changes.id, message, sign, label, rank, increment, excerpt "
        "FROM changes JOIN messages ON messages.id = changes.message "
        "WHERE changes.id > ? ORDER BY changes.id LIMIT ?",
        *(position, PAGE_ROWS),
    )
    return [(Change(*row[:-1]), row[-1]) for row in rows]


def prune(db: Database, through: int) -> None:
    """Forget changes that the snapshot includes, and the messages kept only for them."""
    db.run("DELETE FROM changes WHERE id <= ?", through)
    db.run("DELETE FROM messages WHERE name IS NULL AND dropped <= ?", through)


def write_snapshot(db: Database, sections: Mapping[str, bytes]) -> None:
    db.run("DELETE FROM snapshot")
    for section, content in sections.items():
        for part, start in enumerate(range(0, len(content), PART_BYTES)):
            db.insert("snapshot", [(section, part, content[start : start + PART_BYTES])])


def read_snapshot(db: Database, section: str) -> bytes:
    content, part = io.BytesIO(), 0
    sql = "SELECT content FROM snapshot WHERE section = ? AND part = ?"
    while (chunk := db.value(sql, section, part)) is not None:
        content.write(chunk)
        part += 1
    return content.getvalue()
