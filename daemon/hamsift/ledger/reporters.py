"""Running totals of reports: each reporter's record, and the receipts by source."""

from collections.abc import Mapping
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


def delete(db: Database, name: str) -> None:
    db.run("DELETE FROM reporters WHERE name = ?", name)


def everyone(db: Database) -> dict[str, Record]:
    rows = db.run(f"SELECT name, {COLUMNS} FROM reporters ORDER BY reports DESC, name")
    return {row[0]: Record(*row[1:]) for row in rows}


def count_receipts(db: Database, amounts: Mapping[tuple[str, str], int]) -> None:
    db.insert(
        "receipts",
        [(*key, amount) for key, amount in amounts.items()],
        "ON CONFLICT (source, outcome) DO UPDATE SET n = receipts.n + excluded.n",
    )


def receipt_totals(db: Database) -> dict[tuple[str, str], int]:
    rows = db.run("SELECT source, outcome, n FROM receipts")
    return {(source, outcome): amount for source, outcome, amount in rows}
