"""Verdicts and lessons in pages, oldest first.

A page looks through a bounded stretch of the ledger, so under a narrow filter it may be short or
empty and still not be the last.
"""

from typing import NamedTuple

from hamsift.domain.ids import AFTER_EVERY_ID, first_id
from hamsift.domain.message import NO_ENVELOPE, Envelope
from hamsift.domain.records import StoredVerdict
from hamsift.domain.report import Rank, Selection
from hamsift.ledger import damage, verdicts
from hamsift.ledger.database import Database
from hamsift_filters.message import Excerpt, stored_excerpt

STRETCH = 50_000


class Taught(NamedTuple):
    number: int
    name: str
    at: float
    label: str
    rank: int
    source: str
    reporter: str
    excerpt: Excerpt
    envelope: Envelope
    """Empty once its verdict has expired, or if it never had one."""


def verdicts_after(
    db: Database, selection: Selection, after: str, limit: int
) -> tuple[list[StoredVerdict], str | None]:
    """With the `after` of the next page, if there may be one."""
    after = max(after, first_id(selection.since or 0))
    end = AFTER_EVERY_ID if selection.until is None else first_id(selection.until + 1)
    sql = "SELECT id FROM verdicts WHERE id > ? AND id < ? ORDER BY id LIMIT 1 OFFSET ?"
    # Finding the end of a stretch costs more than reading a page that nothing is left out of.
    last = db.value(sql, after, end, (STRETCH if selection.label else limit) - 1)
    tests, values = _filters(selection, "verdicts")
    clause = f"WHERE id > ? AND id <= ? {tests} ORDER BY id LIMIT ?"
    rows = verdicts.select(db, clause, after, last or end, *values, limit)
    return rows, rows[-1].id if len(rows) == limit else last


def lessons_after(
    db: Database, selection: Selection, after: int, limit: int
) -> tuple[list[Taught], int | None]:
    """People's lessons, with the `after` of the next page, if there may be one."""
    tests, values = _filters(selection, "reports")
    last = after + STRETCH
    rows = db.run(
        "SELECT reports.id, name, reports.at, reports.label, rank, source, reporter, "
        "messages.excerpt, (SELECT envelope FROM verdicts WHERE verdicts.id = name) "
        "FROM reports JOIN messages ON messages.id = reports.message "
        # As a sum, the rank cannot tempt SQLite away from the order of the ids.
        f"WHERE in_force = 1 AND rank + 0 > {Rank.SELF_TAUGHT:d} "
        f"AND reports.id > ? AND reports.id <= ? {tests} ORDER BY reports.id LIMIT ?",
        *(after, last, *values, limit),
    )
    page = [
        Taught._make(
            (
                *row,
                damage.excerpt_of(row[1], excerpt, stored_excerpt),
                damage.envelope_of(row[1], envelope) if envelope else NO_ENVELOPE,
            )
        )
        for *row, excerpt, envelope in rows
    ]
    if len(page) == limit:
        return page, page[-1].number
    return page, last if last < db.value("SELECT last_report FROM head") else None


def _filters(selection: Selection, table: str) -> tuple[str, list[object]]:
    tests = {
        "at >= ?": selection.since,
        "at < ?": selection.until,
        "label = ?": selection.label or None,
    }
    used = {f"AND {table}.{sql}": value for sql, value in tests.items() if value is not None}
    return " ".join(used), list(used.values())
