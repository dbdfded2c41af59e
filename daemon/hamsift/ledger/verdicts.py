"""Stored verdicts. Ids sort by time, so a range of ids is a span of time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hamsift.domain.decision import Decision, Fate
from hamsift.domain.message import NO_ENVELOPE, Envelope, Inlet, origin_for, storable
from hamsift.domain.records import DAMAGED, StoredVerdict
from hamsift.ledger import calibration, damage, reviews, tallies
from hamsift.ledger.database import Database
from hamsift_filters.message import Excerpt
from hamsift_filters.quality import Audit, Cell

COLUMNS = ", ".join(name.removeprefix("packed_") for name in StoredVerdict._fields)
PAGE_ROWS = 500
# Columns other than the excerpt, and index entries.
ROW_OVERHEAD_BYTES = 400
_SIZE = f"length(excerpt) + coalesce(length(envelope), 0) + {ROW_OVERHEAD_BYTES}"
HEADLINE_HEADERS = ("from", "to", "subject", "author")
HEADLINE_LENGTH = 300


class Draw(NamedTuple):
    """A verdict's place in the audit."""

    stratum: int
    chance: float = 0.0
    drawn: bool = False


def row_for(
    decision: Decision, inlet: Inlet, envelope: Envelope, fate: Fate, draw: Draw
) -> StoredVerdict:
    excerpt = decision.excerpt
    assert excerpt is not None
    headers = dict(excerpt.headers)
    headline = [headers[name] for name in HEADLINE_HEADERS if name in headers]
    if "subject" not in headers:
        headline.append(excerpt.text)
    return StoredVerdict(
        id=decision.id,
        at=decision.at,
        inlet=inlet.value,
        label=decision.label,
        score=decision.score,
        counted=int(fate is not Fate.DEFERRED),
        stratum=draw.stratum,
        chance=draw.chance,
        drawn=int(draw.drawn),
        origin=origin_of(excerpt, inlet, envelope),
        fingerprint=excerpt.fingerprint,
        headline=" ".join(part[:HEADLINE_LENGTH] for part in headline).lower(),
        packed_excerpt=excerpt.to_bytes(),
        packed_envelope=envelope.to_bytes(),
        fate=fate.value,
        note=decision.note and decision.note.value,
        grounds=storable(decision.grounds) or None,
        threshold=decision.threshold,
        last_change=decision.last_change,
        action=decision.action.value,
        shadowed=int(decision.shadowed),
    )


def origin_of(excerpt: Excerpt, inlet: Inlet, envelope: Envelope) -> int | None:
    """How a report, or a redelivery from a queue, finds the verdict without our id."""
    if name := envelope.message_id or excerpt.header("message-id"):
        return origin_for(name, envelope.publisher)
    return excerpt.fingerprint if inlet is Inlet.AMQP else None


def store(db: Database, rows: Sequence[StoredVerdict]) -> None:
    """Any that a lost commit stored are skipped."""
    with db.writing(durable=False):
        stored = db.among("verdicts", "id", [row.id for row in rows])
        add(db, [row for row in rows if row.id not in stored])


def add(db: Database, rows: Sequence[StoredVerdict]) -> None:
    """Also tallies them, and queues those drawn. Call it in a write transaction."""
    db.insert(f"verdicts ({COLUMNS})", rows)
    cells = Counter(
        (tallies.minute(row.at), Cell(row.label, row.stratum, audit=Audit(row.drawn)))
        for row in rows
        if row.counted
    )
    tallies.add(db, cells)
    by_model = [(row.at, row.score) for row in rows if row.counted and not row.note]
    calibration.count_scores(db, by_model)
    for row in rows:
        if row.drawn:
            reviews.add(db, row.id, row.at)
    add_bytes(db, sum(packed_bytes(row) + ROW_OVERHEAD_BYTES for row in rows))


def packed_bytes(row: StoredVerdict) -> int:
    return len(row.packed_excerpt) + len(row.packed_envelope or b"")


def select(db: Database, clause: str, *parameters: object) -> list[StoredVerdict]:
    rows = db.run(f"SELECT {COLUMNS} FROM verdicts {clause}", *parameters)
    return [_readable(StoredVerdict(*row)) for row in rows]


def _readable(row: StoredVerdict) -> StoredVerdict:
    if damage.excerpt_of(row.id, row.packed_excerpt) is DAMAGED:
        row = row._replace(packed_excerpt=DAMAGED.to_bytes())
    if row.packed_envelope and damage.envelope_of(row.id, row.packed_envelope) is NO_ENVELOPE:
        row = row._replace(packed_envelope=None)
    return row


def get(db: Database, verdict_id: str) -> StoredVerdict | None:
    rows = select(db, "WHERE id = ?", verdict_id)
    return rows[0] if rows else None


def with_ids(db: Database, ids: Sequence[str]) -> list[StoredVerdict]:
    """Those that are still stored, in no order."""
    rows = db.run_in(f"SELECT {COLUMNS} FROM verdicts WHERE id IN", ids)
    return [_readable(StoredVerdict(*row)) for row in rows]


def between(db: Database, after: str, before: str, limit: int) -> list[StoredVerdict]:
    return select(db, "WHERE id > ? AND id < ? ORDER BY id LIMIT ?", after, before, limit)


def every(db: Database) -> Iterator[StoredVerdict]:
    after = ""
    while page := select(db, "WHERE id > ? ORDER BY id LIMIT ?", after, PAGE_ROWS):
        yield from page
        after = page[-1].id


def by_origin(db: Database, origin: int) -> list[StoredVerdict]:
    """The latest verdicts with this origin, delivered ones first."""
    return select(db, "WHERE origin = ? ORDER BY counted DESC, id DESC LIMIT 50", origin)


def origins_among(db: Database, origins: Sequence[int]) -> set[int]:
    return db.among("verdicts", "origin", origins)


def count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM verdicts"))


def total_bytes(db: Database) -> int:
    """A running total, since adding up the rows would read every one."""
    return int(db.value("SELECT verdict_bytes FROM head"))


def oldest_ids(db: Database, before: str, limit: int) -> list[str]:
    rows = db.run("SELECT id FROM verdicts WHERE id < ? ORDER BY id LIMIT ?", before, limit)
    return [row[0] for row in rows]


def oldest_sizes(db: Database, limit: int) -> list[tuple[str, int]]:
    """Each with its id."""
    return db.run(f"SELECT id, {_SIZE} FROM verdicts ORDER BY id LIMIT ?", limit)


def delete(db: Database, first: str, last: str) -> None:
    """Call it under `Database.lock`, so that no row is taken off the total twice."""
    freed = db.value(f"SELECT sum({_SIZE}) FROM verdicts WHERE id BETWEEN ? AND ?", first, last)
    db.run("DELETE FROM verdicts WHERE id BETWEEN ? AND ?", first, last)
    db.run("DELETE FROM reviews WHERE verdict BETWEEN ? AND ?", first, last)
    add_bytes(db, -int(freed or 0))
    unindex(db, first, last)


def unindex(db: Database, first: str, last: str) -> None:
    """Drop the blocks of the search index that reach into this range. Upkeep makes them again."""
    end = db.value("SELECT min(through) FROM search_blocks WHERE through >= ?", last) or last
    blocks = "FROM search_blocks WHERE through BETWEEN ? AND ? AND beyond < ?"
    if freed := db.value(f"SELECT sum(size) {blocks}", first, end, last):
        db.run(f"DELETE {blocks}", first, end, last)
        add_bytes(db, -int(freed))


def add_bytes(db: Database, amount: int) -> None:
    db.run("UPDATE head SET verdict_bytes = verdict_bytes + ?", amount)
