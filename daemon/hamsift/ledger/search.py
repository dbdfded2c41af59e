"""Browsing the ledger: verdicts by words and label, and standing reports by reporter."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hamsift.ledger import reports, verdicts
from hamsift.ledger.database import Database, placeholders
from hamsift.ledger.reports import ReportRow
from hamsift.ledger.verdicts import VerdictRow

AFTER_EVERY_ID = "f" * 33

_STANDING = "WHERE reporter = ? AND label IS NOT NULL AND withdrawn_at IS NULL"


class Found(NamedTuple):
    rows: list[VerdictRow]
    resume: str
    """The `before` that carries on from here. Empty once the oldest verdict has been read."""


def scan(
    db: Database, words: Sequence[str], label: str, before: str, *, wanted: int, at_most: int
) -> Found:
    """Matches among the `at_most` verdicts just before an id, newest first.

    A text index would tax every message for the sake of a rare search, so this reads rows.
    """
    sql = "SELECT id FROM verdicts WHERE id < ? ORDER BY id DESC LIMIT 1 OFFSET ?"
    oldest = db.value(sql, before, at_most - 1) or ""
    conditions = [("id < ?", before), ("id >= ?", oldest)]
    conditions += [("label = ?", label)] if label else []
    conditions += [("headline LIKE ? ESCAPE '!'", _containing(word)) for word in words]
    tests, values = zip(*conditions, strict=True)
    clause = f"WHERE {' AND '.join(tests)} ORDER BY id DESC LIMIT ?"
    rows = verdicts.select(db, clause, *values, wanted)
    return Found(rows, rows[-1].id if len(rows) == wanted else oldest)


def _containing(word: str) -> str:
    return "%" + re.sub("[!%_]", r"!\g<0>", word.lower()) + "%"


def taught_labels(db: Database, names: Sequence[str]) -> dict[str, str]:
    """The label in force, for those of the messages that have one."""
    if not names:
        return {}
    rows = db.run(
        "SELECT name, label FROM messages JOIN reports ON reports.message = messages.id "
        f"WHERE in_force = 1 AND name IN {placeholders(names)}",
        *names,
    )
    return dict(rows)


def reporter_names(db: Database) -> list[str]:
    """Including reviewers and imports, which have no record of trust."""
    return [name for (name,) in db.run("SELECT DISTINCT reporter FROM reports")]


def count_standing(db: Database, reporter: str, at_most: int) -> int:
    sql = f"SELECT count(*) FROM (SELECT 1 AS one FROM reports {_STANDING} LIMIT ?) AS counted"
    return int(db.value(sql, reporter, at_most))


def standing_page(db: Database, reporter: str, skip: int, limit: int) -> list[ReportRow]:
    clause = f"{_STANDING} ORDER BY at DESC, id DESC LIMIT ? OFFSET ?"
    return reports.select(db, clause, reporter, limit, skip)


def standing_extent(db: Database, reporter: str) -> tuple[int, int]:
    """How many there are, and the highest number among them."""
    sql = f"SELECT count(*), coalesce(max(id), 0) FROM reports {_STANDING}"
    count, highest = db.run(sql, reporter)[0]
    return int(count), int(highest)


def standing_ids(db: Database, reporter: str, through: int) -> list[int]:
    sql = f"SELECT id FROM reports {_STANDING} AND id <= ? ORDER BY id DESC"
    return [number for (number,) in db.run(sql, reporter, through)]
