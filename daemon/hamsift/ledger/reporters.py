"""Each reporter's record."""

from typing import NamedTuple

from hamsift.ledger.database import Database


class Record(NamedTuple):
    reports: int = 0
    corrections: int = 0
    """Reports that disagreed with the verdict."""
    confirmed: int = 0
    overruled: int = 0


COLUMNS = ", ".join(Record._fields)


def get(db: Database, name: str) -> Record:
    rows = db.run(f"SELECT {COLUMNS} FROM reporters WHERE name = ?", name)
    return Record(*rows[0]) if rows else Record()


def add(db: Database, name: str, amounts: Record) -> None:
    sums = ", ".join(
        f"{column} = reporters.{column} + excluded.{column}" for column in Record._fields
    )
    suffix = f"ON CONFLICT (name) DO UPDATE SET {sums}"
    db.insert(f"reporters (name, {COLUMNS})", [(name, *amounts)], suffix)


def everyone(db: Database) -> dict[str, Record]:
    rows = db.run(f"SELECT name, {COLUMNS} FROM reporters ORDER BY reports DESC, name")
    return {row[0]: Record(*row[1:]) for row in rows}
