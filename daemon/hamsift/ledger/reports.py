"""The log of reports, and the messages that they are about. A report in force is a lesson."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from hamsift.ledger.database import Database, placeholders

PAGE_ROWS = 500


class Rank(IntEnum):
    SELF_TAUGHT = 0
    USER = 1
    REVIEWER = 2


class MessageRow(NamedTuple):
    """A taught message. It repeats what grading needs of its verdict, which expires sooner."""

    id: int
    name: str
    """The verdict's id, or a hash of the content if there was no verdict."""
    excerpt: bytes
    judged_at: float | None = None
    """None unless a verdict on it counts toward quality."""
    said: str | None = None
    stratum: int | None = None
    drawn: int | None = None


@dataclass(slots=True)
class ReportRow:
    id: int
    message: int
    at: float
    label: str | None
    """None records a request to forget."""
    rank: int
    source: str
    reporter: str
    weight: float
    fingerprint: int | None = None
    """Set on a person's report about one message, whose copies are then judged as reported."""
    delivery: int | None = None
    """Identifies the queue message that carried it, so that a redelivery is recognised."""
    withdrawn_at: float | None = None
    in_force: int = 0
    increment: bytes | None = None
    """What the model added for it, kept so that it can return exactly as it was."""

    @property
    def stands(self) -> bool:
        return self.label is not None and self.withdrawn_at is None


class Selection(NamedTuple):
    """Standing reports that match every part given."""

    ids: tuple[int, ...] = ()
    reporter: str = ""
    since: float | None = None
    until: float | None = None
    label: str = ""


class Lesson(NamedTuple):
    id: int
    label: str
    rank: int
    weight: float
    increment: bytes
    excerpt: bytes


MESSAGE_COLUMNS = ", ".join(MessageRow._fields)
REPORT_FIELDS = [column.name for column in fields(ReportRow)]
REPORT_COLUMNS = ", ".join(REPORT_FIELDS)
_columns = attrgetter(*REPORT_FIELDS)


def message_named(db: Database, name: str) -> MessageRow | None:
    rows = db.run(f"SELECT {MESSAGE_COLUMNS} FROM messages WHERE name = ?", name)
    return MessageRow(*rows[0]) if rows else None


def message(db: Database, message_id: int) -> MessageRow:
    return MessageRow(
        *db.run(f"SELECT {MESSAGE_COLUMNS} FROM messages WHERE id = ?", message_id)[0]
    )


def taught_among(db: Database, names: Sequence[str]) -> set[str]:
    return db.among("messages", "name", names)


def add_messages(db: Database, rows: Sequence[MessageRow]) -> None:
    db.insert(f"messages ({MESSAGE_COLUMNS})", rows)


def drop_message(db: Database, message_id: int, last_change: int) -> None:
    """Hide a message. It is deleted once no follower can need it to replay a change."""
    db.run("UPDATE messages SET name = NULL, dropped = ? WHERE id = ?", last_change, message_id)


def select(db: Database, clause: str, *parameters: object) -> list[ReportRow]:
    rows = db.run(f"SELECT {REPORT_COLUMNS} FROM reports {clause}", *parameters)
    return [ReportRow(*row) for row in rows]


def about(db: Database, message_id: int) -> list[ReportRow]:
    return select(db, "WHERE message = ? ORDER BY id", message_id)


def selected(db: Database, selection: Selection, limit: int | None = None) -> list[ReportRow]:
    """Newest first."""
    conditions = {
        f"id IN {placeholders(selection.ids)}": selection.ids,
        "reporter = ?": [selection.reporter] if selection.reporter else [],
        "at >= ?": [] if selection.since is None else [selection.since],
        "at < ?": [] if selection.until is None else [selection.until],
        "label = ?": [selection.label] if selection.label else [],
    }
    used = [sql for sql, values in conditions.items() if values]
    where = " AND ".join(["label IS NOT NULL", "withdrawn_at IS NULL", *used])
    parameters = [*chain.from_iterable(conditions.values()), limit or 2**62]
    return select(db, f"WHERE {where} ORDER BY id DESC LIMIT ?", *parameters)


def add(db: Database, rows: Sequence[ReportRow]) -> None:
    db.insert(f"reports ({REPORT_COLUMNS})", list(map(_columns, rows)))


def update(db: Database, row: ReportRow) -> None:
    db.run(
        "UPDATE reports SET weight = ?, withdrawn_at = ?, in_force = ?, increment = ? WHERE id = ?",
        *(row.weight, row.withdrawn_at, row.in_force, row.increment, row.id),
    )


def delete(db: Database, report_id: int) -> None:
    db.run("DELETE FROM reports WHERE id = ?", report_id)


def count_receipts(db: Database, amounts: Mapping[tuple[str, str], int]) -> None:
    db.insert(
        "receipts",
        [(*key, amount) for key, amount in amounts.items()],
        "ON CONFLICT (source, outcome) DO UPDATE SET n = receipts.n + excluded.n",
    )


def receipt_totals(db: Database) -> dict[tuple[str, str], int]:
    rows = db.run("SELECT source, outcome, n FROM receipts")
    return {(source, outcome): amount for source, outcome, amount in rows}


def was_delivered(db: Database, delivery: int) -> bool:
    return bool(db.run("SELECT 1 FROM reports WHERE delivery = ? LIMIT 1", delivery))


def count_since(db: Database, reporter: str, since: float) -> int:
    sql = "SELECT count(*) FROM reports WHERE reporter = ? AND at > ?"
    return int(db.value(sql, reporter, since))


def older_than(db: Database, rank: Rank, before: float) -> list[ReportRow]:
    return select(db, "WHERE rank = ? AND at < ? LIMIT ?", int(rank), before, PAGE_ROWS)


_REMEMBERED = (
    "FROM reports AS said JOIN reports AS lesson ON lesson.message = said.message "
    "AND lesson.in_force = 1 AND lesson.label = said.label "
    "WHERE said.withdrawn_at IS NULL AND said.weight > 0 AND said.fingerprint"
)


def remembered_label(db: Database, fingerprint: int) -> str | None:
    label: str | None = db.value(
        f"SELECT said.label {_REMEMBERED} = ? ORDER BY said.rank DESC, said.id DESC LIMIT 1",
        fingerprint,
    )
    return label


def remembered_labels(db: Database) -> dict[int, str]:
    sql = (
        f"SELECT said.fingerprint, said.label {_REMEMBERED} IS NOT NULL ORDER BY said.rank, said.id"
    )
    return dict(db.run(sql))


def lessons(db: Database, after: int = 0) -> Iterator[Lesson]:
    """Every lesson, oldest first, read a page at a time."""
    while page := db.run(
        "SELECT reports.id, label, rank, weight, increment, excerpt "
        "FROM reports JOIN messages ON messages.id = reports.message "
        "WHERE in_force = 1 AND reports.id > ? ORDER BY reports.id LIMIT ?",
        *(after, PAGE_ROWS),
    ):
        yield from map(Lesson._make, page)
        after = page[-1][0]


def labels_in_use(db: Database) -> set[str]:
    rows = db.run(
        "SELECT DISTINCT label FROM reports WHERE label IS NOT NULL AND withdrawn_at IS NULL"
    )
    return {row[0] for row in rows}


def set_increment(db: Database, report_id: int, increment: bytes) -> None:
    db.run("UPDATE reports SET increment = ? WHERE id = ?", increment, report_id)


def clear_dormant_increments(db: Database) -> None:
    db.run("UPDATE reports SET increment = NULL WHERE in_force = 0 AND increment IS NOT NULL")


def every_excerpt(db: Database) -> Iterator[tuple[str, bytes]]:
    """The name and excerpt of every taught message, then of every verdict."""
    for table, key in (("messages", "name"), ("verdicts", "id")):
        sql, after = (
            f"SELECT {key}, excerpt FROM {table} WHERE {key} > ? ORDER BY {key} LIMIT ?",
            "",
        )
        while page := db.run(sql, after, PAGE_ROWS):
            yield from page
            after = page[-1][0]
