"""Copies a whole ledger, between any two databases. Backup, restore and moving are all this."""

from collections.abc import Iterator

from hamsift.errors import UserError
from hamsift.ledger import journal
from hamsift.ledger.database import Database, Row, placeholders
from hamsift.ledger.migrations import TABLE_KEYS, migrate

PAGE_ROWS = 256


def copy_ledger(source: Database, target: Database) -> None:
    """The source as it was at one moment, though others may be writing. All of it, or none."""
    migrate(source)
    migrate(target)
    with source.reading(), target.writing():
        target.lock()
        head, own = journal.read_head(source), journal.read_head(target)
        if own.last_report or target.run("SELECT 1 FROM verdicts LIMIT 1"):
            raise UserError(f"ledger {target.name} is not empty, and is never overwritten")
        for table, key in TABLE_KEYS.items():
            target.run(f"DELETE FROM {table}")
            for page in _pages(source, table, key):
                target.insert(table, page)
        # A process that already follows the empty target must start again from the snapshot.
        head.generation = max(head.generation, own.generation + 1)
        journal.write_head(target, head)


def _pages(db: Database, table: str, key: tuple[str, ...]) -> Iterator[list[Row]]:
    columns, condition = ", ".join(key), ""
    after: Row = ()
    limit = 8 if table == "snapshot" else PAGE_ROWS
    while page := db.run(
        f"SELECT * FROM {table} {condition} ORDER BY {columns} LIMIT {limit}", *after
    ):
        yield page
        after, condition = page[-1][: len(key)], f"WHERE ({columns}) > {placeholders(key)}"
