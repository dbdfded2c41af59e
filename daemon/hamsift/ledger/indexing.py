"""Keeps the search index up to date, behind the mail and a block at a time.

Storing a verdict does nothing for the index, so it does not matter which release stored it. Both
jobs here are generators that yield after each short step, with no transaction open.
"""

from collections.abc import Generator, Iterator, Sequence

from hamsift.content.searchable import Entry, entry_of
from hamsift.domain.ids import first_id
from hamsift.domain.records import StoredVerdict
from hamsift.ledger import verdicts
from hamsift.ledger.database import Database, Row
from hamsift.ledger.search_index import block_of

BLOCK_ROWS = 256
# Making entries holds the interpreter's lock, and so the mail. This many take about 3 ms.
STEP_ROWS = 32
# A verdict gets its id before its mail is relayed, so verdicts are not stored quite in order.
SETTLE_SECONDS = 5
CHECKED_AT_ONCE = 100

_SPAN = "WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"


def extend(db: Database, now: float) -> Iterator[bool]:
    """Add a block for as long as there are enough verdicts after the last one."""
    sql = f"SELECT id FROM verdicts WHERE id > ? ORDER BY id LIMIT 1 OFFSET {BLOCK_ROWS - 1}"
    while True:
        beyond = db.value("SELECT max(through) FROM search_blocks") or ""
        through = db.value(sql, beyond)
        if not through or through > first_id(now - SETTLE_SECONDS):
            return
        yield from _add_block(db, beyond, through)


def mend(db: Database, _now: float) -> Iterator[bool]:
    """Index again where verdicts have come late or gone, and where blocks were dropped."""
    sql = "SELECT beyond, through, n FROM search_blocks WHERE through > ? ORDER BY through LIMIT ?"
    covered = ""
    while spans := db.run(sql, covered, CHECKED_AT_ONCE):
        stale = _miscounted(db, spans)
        yield True
        for beyond, through, _ in spans:
            if through in stale:
                with db.writing(durable=False):
                    db.lock()
                    verdicts.unindex(db, through, through)
            gap_end = through if through in stale else beyond
            while covered < gap_end:
                covered = yield from _add_block(db, covered, gap_end)
            covered = through


def _miscounted(db: Database, spans: list[Row]) -> set[str]:
    def count(beyond: str, through: str) -> int:
        sql = "SELECT count(*) FROM verdicts WHERE id > ? AND id <= ?"
        return int(db.value(sql, beyond, through))

    if count(spans[0][0], spans[-1][1]) == sum(n for _, _, n in spans):
        return set()
    return {through for beyond, through, n in spans if count(beyond, through) != n}


def _add_block(db: Database, beyond: str, at_most: str) -> Generator[bool, None, str]:
    """Gives the id that it reached."""
    entries: dict[str, Entry] = {}
    after = beyond
    while len(entries) < BLOCK_ROWS and (
        rows := verdicts.select(db, _SPAN, after, at_most, STEP_ROWS)
    ):
        entries |= _entries_of(rows)
        after = rows[-1].id
        yield True
    reached = _store_block(db, beyond, at_most, entries)
    yield True
    return reached


def _store_block(db: Database, beyond: str, at_most: str, entries: dict[str, Entry]) -> str:
    """Verdicts may have come or been purged since the entries were made, so it asks again."""
    with db.writing(durable=False):
        db.lock()
        sql = "SELECT beyond, through FROM search_blocks WHERE through > ? ORDER BY through LIMIT 1"
        for start, end in db.run(sql, beyond):
            if start <= beyond:
                # Another node got here first.
                return str(end)
            at_most = min(at_most, start)
        found = db.run(f"SELECT id FROM verdicts {_SPAN}", beyond, at_most, BLOCK_ROWS)
        ids = [name for (name,) in found]
        entries |= _entries_of(verdicts.with_ids(db, [name for name in ids if name not in entries]))
        through = ids[-1] if len(ids) == BLOCK_ROWS else at_most
        block = block_of({name: entries[name] for name in ids}, beyond, through)
        db.insert("search_blocks", [block])
        verdicts.add_bytes(db, block.size)
    return block.through


def _entries_of(rows: Sequence[StoredVerdict]) -> dict[str, Entry]:
    return {row.id: entry_of(row) for row in rows}
