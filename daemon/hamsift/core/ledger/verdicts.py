"""Stored verdicts. Ids sort by time, so a range of ids is a span of time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from hamsift.core.feature import Feature
from hamsift.core.ledger import damage
from hamsift.core.message import NO_ENVELOPE, Envelope, Inlet, origin_for, storable
from hamsift.core.records import StoredVerdict
from hamsift.core.verdict import Fate, Verdict
from hamsift.store.database import Database, Row
from hamsift_filters.message import Excerpt

COLUMNS = ", ".join(StoredVerdict._fields)
PAGE_ROWS = 500
# This allows for the columns other than the excerpt, and for index entries.
ROW_OVERHEAD_BYTES = 400
_SIZE = f"length(excerpt) + coalesce(length(envelope), 0) + {ROW_OVERHEAD_BYTES}"
_EXCERPT = StoredVerdict._fields.index("excerpt")


class Draw(NamedTuple):
    """A draw is a verdict's place in the audit."""

    stratum: int
    chance: float = 0.0
    drawn: bool = False


def row_for(
    verdict: Verdict, inlet: Inlet, envelope: Envelope, fate: Fate, draw: Draw
) -> StoredVerdict:
    excerpt = verdict.excerpt
    assert excerpt is not None
    return StoredVerdict(
        id=verdict.id,
        at=verdict.at,
        inlet=inlet.value,
        label=verdict.label,
        score=verdict.score,
        counted=int(fate is not Fate.DEFERRED),
        stratum=draw.stratum,
        chance=draw.chance,
        drawn=int(draw.drawn),
        origin=origin_of(excerpt, inlet, envelope),
        fingerprint=excerpt.fingerprint,
        excerpt=excerpt,
        envelope=envelope,
        fate=fate.value,
        note=verdict.note and verdict.note.value,
        grounds=storable(verdict.grounds) or None,
        threshold=verdict.threshold,
        last_change=verdict.last_change,
        action=verdict.action.value,
        shadowed=int(verdict.shadowed),
        lesson=verdict.lesson,
        passed_over=_passed_over(verdict),
    )


def _passed_over(verdict: Verdict) -> str | None:
    kept = [replace(each, entry=storable(each.entry)) for each in verdict.passed_over]
    return msgspec.json.encode(kept).decode() if kept else None


def origin_of(excerpt: Excerpt, inlet: Inlet, envelope: Envelope) -> int | None:
    """The origin lets a report, or a redelivery from a queue, find the verdict without our id."""
    if name := envelope.message_id or excerpt.header("message-id"):
        return origin_for(name, envelope.publisher)
    return excerpt.fingerprint if inlet is Inlet.AMQP else None


def store(db: Database, rows: Sequence[StoredVerdict], features: Sequence[Feature]) -> None:
    with db.writing(durable=False):
        add_new(db, rows, features)


def add_new(
    db: Database, rows: Sequence[StoredVerdict], features: Sequence[Feature]
) -> list[StoredVerdict]:
    """In a write transaction, store and give the verdicts that a lost commit did not store."""
    stored = db.among("verdicts", "id", [row.id for row in rows])
    new = [row for row in rows if row.id not in stored]
    columns = list(map(packed, new))
    db.insert(f"verdicts ({COLUMNS})", columns)
    for feature in features:
        feature.verdicts_added(db, new)
    sizes = (len(each[_EXCERPT]) + len(each[_EXCERPT + 1]) for each in columns)
    add_bytes(db, sum(sizes) + ROW_OVERHEAD_BYTES * len(new))
    return new


def packed(row: StoredVerdict) -> Row:
    return (*row[:_EXCERPT], row.excerpt.to_bytes(), row.envelope.to_bytes(), *row[_EXCERPT + 2 :])


def unpacked(row: Sequence[Any]) -> StoredVerdict:
    name, excerpt, envelope = row[0], row[_EXCERPT], row[_EXCERPT + 1]
    return StoredVerdict._make(
        (
            *row[:_EXCERPT],
            damage.excerpt_of(name, excerpt),
            damage.envelope_of(name, envelope) if envelope else NO_ENVELOPE,
            *row[_EXCERPT + 2 :],
        )
    )


def bytes_in_memory(row: StoredVerdict) -> int:
    """The figure is rough, which is enough to bound a buffer."""
    excerpt = row.excerpt
    fields = len(excerpt.headers) + len(excerpt.links) + len(row.envelope.recipients)
    return len(excerpt.text) + len(excerpt.hidden_text) + 150 * fields


def select(db: Database, clause: str, *parameters: object) -> list[StoredVerdict]:
    return list(map(unpacked, db.run(f"SELECT {COLUMNS} FROM verdicts {clause}", *parameters)))


def get(db: Database, verdict_id: str) -> StoredVerdict | None:
    rows = select(db, "WHERE id = ?", verdict_id)
    return rows[0] if rows else None


def with_ids(db: Database, ids: Sequence[str]) -> list[StoredVerdict]:
    """Give the verdicts that are still stored, in no order."""
    rows = db.run_in(f"SELECT {COLUMNS} FROM verdicts WHERE id IN", ids)
    return list(map(unpacked, rows))


def between(db: Database, after: str, before: str, limit: int) -> list[StoredVerdict]:
    return select(db, "WHERE id > ? AND id < ? ORDER BY id LIMIT ?", after, before, limit)


def every(db: Database) -> Iterator[StoredVerdict]:
    after = ""
    while page := select(db, "WHERE id > ? ORDER BY id LIMIT ?", after, PAGE_ROWS):
        yield from page
        after = page[-1].id


def by_origin(db: Database, origin: int) -> list[StoredVerdict]:
    """Give the latest verdicts with this origin, delivered ones first."""
    return select(db, "WHERE origin = ? ORDER BY counted DESC, id DESC LIMIT 50", origin)


def ids_by_origin(db: Database, origin: int) -> list[str]:
    return [name for (name,) in db.run("SELECT id FROM verdicts WHERE origin = ?", origin)]


def origins_among(db: Database, origins: Sequence[int]) -> set[int]:
    return db.among("verdicts", "origin", origins)


def count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM verdicts"))


def total_bytes(db: Database) -> int:
    """The total is a running one, since adding up the rows would read them all."""
    return int(db.value("SELECT verdict_bytes FROM head"))


def oldest_ids(db: Database, before: str, limit: int) -> list[str]:
    rows = db.run("SELECT id FROM verdicts WHERE id < ? ORDER BY id LIMIT ?", before, limit)
    return [row[0] for row in rows]


def oldest_sizes(db: Database, limit: int) -> list[tuple[str, int]]:
    """Give the id and the size of each of the oldest verdicts."""
    return db.run(f"SELECT id, {_SIZE} FROM verdicts ORDER BY id LIMIT ?", limit)


def delete(
    db: Database, first: str, last: str, features: Sequence[Feature], *, expired: bool
) -> None:
    """The caller holds `Database.lock`, so that no row is taken off the total twice."""
    freed = db.value(f"SELECT sum({_SIZE}) FROM verdicts WHERE id BETWEEN ? AND ?", first, last)
    db.run("DELETE FROM verdicts WHERE id BETWEEN ? AND ?", first, last)
    add_bytes(db, -int(freed or 0))
    for feature in features:
        feature.verdicts_deleted(db, first, last, expired=expired)


def add_bytes(db: Database, amount: int) -> None:
    db.run("UPDATE head SET verdict_bytes = verdict_bytes + ?", amount)
