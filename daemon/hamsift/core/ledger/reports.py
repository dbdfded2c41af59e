"""The log of reports. The one in force for a message is its lesson."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from hamsift.core.acts import Version
from hamsift.core.ids import DAY
from hamsift.core.ledger.damage import excerpt_of
from hamsift.core.ledger.journal import Change
from hamsift.core.records import StoredReport
from hamsift.core.report import FORGET, Rank, Source
from hamsift.store.database import Database, placeholders
from hamsift_filters.message import Excerpt

PAGE_ROWS = 500
# No report has so high a number, and no ledger so many.
BEYOND = 2**62

FIELDS = [column.name for column in fields(StoredReport)]
COLUMNS = ", ".join(FIELDS)
_values = attrgetter(*FIELDS)

STANDS = "label IS NOT NULL AND withdrawn_at IS NULL"
MAY_RETURN = "label IS NOT NULL AND (withdrawn_at IS NULL OR withdrawn_by IS NOT NULL)"


class Lesson(NamedTuple):
    id: int
    message: int
    label: str
    rank: int
    weight: float
    increment: bytes
    excerpt: Excerpt

    def change(self, sign: int) -> Change:
        """The change adds this lesson to a process's counts, or subtracts it."""
        return Change(0, self.message, sign, self.label, self.rank, self.increment)


def add(db: Database, rows: Sequence[StoredReport]) -> None:
    db.insert(f"reports ({COLUMNS})", list(map(_values, rows)))


def update(db: Database, row: StoredReport) -> None:
    db.run(
        "UPDATE reports SET fingerprint = ?, withdrawn_at = ?, withdrawn_by = ?, in_force = ?, "
        "increment = ?, disputed = ?, undone_at = ?, undone_by = ? WHERE id = ?",
        *(row.fingerprint, row.withdrawn_at, row.withdrawn_by, row.in_force),
        *(row.increment, row.disputed, row.undone_at, row.undone_by, row.id),
    )


def delete(db: Database, report_id: int) -> None:
    db.run("DELETE FROM reports WHERE id = ?", report_id)


def replace_increments(db: Database, increments: Iterable[tuple[bytes, int]]) -> None:
    """Each increment comes with its report's id. A report not in force gets one if it returns."""
    db.run("UPDATE reports SET increment = NULL WHERE in_force = 0 AND increment IS NOT NULL")
    db.run_for_each("UPDATE reports SET increment = ? WHERE id = ?", increments)


def select(db: Database, clause: str, *parameters: object) -> list[StoredReport]:
    rows = db.run(f"SELECT {COLUMNS} FROM reports {clause}", *parameters)
    return [StoredReport(*row) for row in rows]


def get(db: Database, report_id: int) -> StoredReport | None:
    return next(iter(select(db, "WHERE id = ?", report_id)), None)


def about(db: Database, message_id: int) -> list[StoredReport]:
    return select(db, "WHERE message = ? ORDER BY id", message_id)


def alongside(db: Database, ids: Sequence[int]) -> list[StoredReport]:
    """Find the messages that people's reports among these are about, and give all their reports."""
    chosen = f"SELECT message FROM reports WHERE id IN {placeholders(ids)} AND rank > ?"
    clause = f"WHERE message IN ({chosen}) ORDER BY message, id"
    return select(db, clause, *ids, int(Rank.SELF_TAUGHT))


def bearing_on(db: Database, message_id: int, reporter: str) -> list[StoredReport]:
    """Give the message's reports that one more label from this user can affect or depend on.

    Thousands of users may report one message, so the rest are not read.
    """
    latest = f"rank = {Rank.USER:d} AND {STANDS} AND label <> '{FORGET}'"
    parts = [
        "in_force = 1",
        f"rank = {Rank.REVIEWER:d}",
        f"{latest} ORDER BY id DESC LIMIT 1",
        f"{latest} AND weight > 0 AND source <> '{Source.IMPORT}' ORDER BY id DESC LIMIT 1",
        "fingerprint IS NOT NULL AND reporter = ?",
    ]
    ids = " UNION ".join(
        f"SELECT id FROM (SELECT id FROM reports WHERE message = ? AND {part}) AS part"
        for part in parts
    )
    return select(db, f"WHERE id IN ({ids}) ORDER BY id", *[message_id] * len(parts), reporter)


def version_of(db: Database, standing: int | None, seen: int) -> Version:
    """A label's version is its report. Without one, the report that was seen says who undid it."""
    if report := get(db, standing or seen):
        if standing:
            return Version(report.id, report.label or "", report.reporter, report.at)
        return Version(by=report.undone_by, at=report.undone_at or report.withdrawn_at)
    return Version()


def was_delivered(db: Database, delivery: int) -> bool:
    return bool(db.run("SELECT 1 FROM reports WHERE delivery = ? LIMIT 1", delivery))


def count_deliveries(db: Database, delivery: int, since: float) -> int:
    sql = "SELECT count(*) FROM reports WHERE delivery = ? AND at > ? AND at < ?"
    return int(db.value(sql, delivery, since, since + 2 * DAY))


def reported_among(db: Database, names: Sequence[str]) -> list[str]:
    """Give those of the messages that have any report but a self-taught one, even if undone."""
    sql = (
        "SELECT DISTINCT name FROM messages JOIN reports ON reports.message = messages.id "
        f"WHERE rank > {Rank.SELF_TAUGHT:d} AND name IN"
    )
    return sorted(name for (name,) in db.run_in(sql, names))


def older_than(
    db: Database, rank: Rank, before: float, limit: int, spared_from: Mapping[str, int]
) -> list[StoredReport]:
    """Give old reports, but spare each label's lessons from its id in `spared_from` on."""
    spared = "".join(" AND NOT (in_force = 1 AND label = ? AND id >= ?)" for _ in spared_from)
    parameters = int(rank), before, *chain.from_iterable(spared_from.items()), limit
    return select(db, f"WHERE rank = ? AND at < ?{spared} LIMIT ?", *parameters)


def start_of_latest(db: Database, label: str, count: int) -> int:
    """Give the id at which people's last `count` lessons of a label start, or 0 if fewer exist."""
    sql = (
        "SELECT id FROM reports WHERE in_force = 1 AND rank > ? AND label = ? "
        "ORDER BY id DESC LIMIT 1 OFFSET ?"
    )
    return int(db.value(sql, int(Rank.SELF_TAUGHT), label, count - 1) or 0)


def first_time(db: Database) -> float | None:
    at: float | None = db.value("SELECT at FROM reports ORDER BY id LIMIT 1")
    return at


def labels_in_use(db: Database) -> set[str]:
    rows = db.run(f"SELECT DISTINCT label FROM reports WHERE {MAY_RETURN}")
    return {label for (label,) in rows} - {FORGET}


def lessons(db: Database) -> Iterator[Lesson]:
    """Read every lesson, oldest first, a page at a time."""
    after = 0
    while page := lessons_after(db, after):
        yield from page
        after = page[-1].id


def lessons_after(db: Database, report_id: int, limit: int = PAGE_ROWS) -> list[Lesson]:
    return _lessons(db, "reports.id > ? ORDER BY reports.id LIMIT ?", report_id, limit)


def latest_lessons(
    db: Database, labels: Sequence[str], limit: int, source: Source | None = None
) -> Iterator[Lesson]:
    """Read the lessons from one source or from all, newest first, a page at a time."""
    clause = f"source = '{source}' AND " if source else ""
    clause += f"label IN {placeholders(labels)} AND reports.id < ? ORDER BY reports.id DESC LIMIT ?"
    before = BEYOND
    while page := _lessons(db, clause, *labels, before, min(limit, PAGE_ROWS)):
        yield from page
        before, limit = page[-1].id, limit - len(page)


def _lessons(db: Database, clause: str, *parameters: object) -> list[Lesson]:
    rows = db.run(
        "SELECT reports.id, message, label, rank, weight, increment, name, excerpt "
        f"FROM reports JOIN messages ON messages.id = reports.message "
        f"WHERE in_force = 1 AND {clause}",
        *parameters,
    )
    return [Lesson._make((*row[:-2], excerpt_of(*row[-2:]))) for row in rows]


def lesson_ids(db: Database) -> set[int]:
    return {number for (number,) in db.run("SELECT id FROM reports WHERE in_force = 1")}


def peoples_lessons(db: Database) -> dict[str, int]:
    """Count people's lessons by label."""
    sql = "SELECT label, count(*) FROM reports WHERE in_force = 1 AND rank > ? GROUP BY label"
    return dict(db.run(sql, int(Rank.SELF_TAUGHT)))


def taught_labels(db: Database, names: Sequence[str]) -> dict[str, str]:
    """Give the label in force for each of the messages that has one."""
    sql = (
        "SELECT name, label FROM messages JOIN reports ON reports.message = messages.id "
        "WHERE in_force = 1 AND name IN"
    )
    return dict(db.run_in(sql, names))


def reporter_names(db: Database) -> list[str]:
    """The names include those of reviewers and imports, which have no record of trust."""
    return [name for (name,) in db.run("SELECT DISTINCT reporter FROM reports")]


def rename_reporter(db: Database, old: str, new: str) -> None:
    db.run("UPDATE reports SET reporter = ? WHERE reporter = ?", new, old)


def count_since(db: Database, reporter: str, since: float) -> int:
    """`since` is at most a day ago. Reports that a wrong clock dated far ahead are left out."""
    sql = "SELECT count(*) FROM reports WHERE reporter = ? AND at > ? AND at < ?"
    return int(db.value(sql, reporter, since, since + 2 * DAY))


def count_receipts(db: Database, amounts: Mapping[tuple[str, str], int]) -> None:
    db.add_to_totals("receipts", "source, outcome", amounts)


def receipt_totals(db: Database) -> dict[tuple[str, str], int]:
    rows = db.run("SELECT source, outcome, n FROM receipts")
    return {(source, outcome): amount for source, outcome, amount in rows}
