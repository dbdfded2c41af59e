"""Keeps the search index up to date, behind the mail and a block at a time.

Storing a verdict does not wait for the index. Both jobs here are generators that yield after each
short step, with no transaction open.
"""

from collections.abc import Generator, Iterator, Mapping, Sequence

from hamsift.core.feature import Follower
from hamsift.core.ids import first_id
from hamsift.core.ledger import verdicts
from hamsift.core.records import StoredVerdict
from hamsift.search import index
from hamsift.search.entries import IndexEntry, entry_of
from hamsift.search.index import block_of
from hamsift.store.database import Database, Row
from hamsift.system.batches import batched

BLOCK_ROWS = 256
# Making entries holds the interpreter's lock, and so the mail. This many take about 3 ms.
STEP_ROWS = 32
# A verdict gets its id before its mail is relayed, so verdicts are not stored quite in order.
SETTLE_SECONDS = 5
CHECKED_AT_ONCE = 100
MOST_IN_HAND = 20_000


class Indexer(Follower):
    """Makes the entries of this worker's verdicts while they are in hand, and reads the rest."""

    def __init__(self) -> None:
        self._made: dict[str, IndexEntry] = {}

    def take(self, db: Database, rows: Sequence[StoredVerdict]) -> None:
        if len(self._made) < MOST_IN_HAND:
            self._made |= _entries_of(rows)

    def catch_up(self, db: Database, now: float) -> Iterator[bool]:
        """Add a block for as long as there are enough verdicts after the last one."""
        sql = f"SELECT id FROM verdicts WHERE id > ? ORDER BY id LIMIT 1 OFFSET {BLOCK_ROWS - 1}"
        while True:
            beyond = db.value("SELECT max(through) FROM search_blocks") or ""
            through = db.value(sql, beyond)
            if not through or through > first_id(now - SETTLE_SECONDS):
                break
            yield from _add_block(db, beyond, through, self._made)
        self._made = {name: entry for name, entry in self._made.items() if name > beyond}


def mend(db: Database) -> Iterator[bool]:
    """Index again where verdicts have come late or gone, and where blocks were dropped."""
    sql = "SELECT beyond, through, n FROM search_blocks WHERE through > ? ORDER BY through LIMIT ?"
    covered = ""
    while spans := db.run(sql, covered, CHECKED_AT_ONCE):
        stale = _miscounted(db, spans)
        yield True
        for beyond, through, _ in spans:
            if through in stale:
                with db.locked(durable=False):
                    index.unindex(db, through, through)
            gap_end = through if through in stale else beyond
            while covered < gap_end:
                covered = yield from _add_block(db, covered, gap_end, {})
            covered = through


def _miscounted(db: Database, spans: list[Row]) -> set[str]:
    def count(beyond: str, through: str) -> int:
        sql = "SELECT count(*) FROM verdicts WHERE id > ? AND id <= ?"
        return int(db.value(sql, beyond, through))

    if count(spans[0][0], spans[-1][1]) == sum(n for _, _, n in spans):
        return set()
    return {through for beyond, through, n in spans if count(beyond, through) != n}


def _add_block(
    db: Database, beyond: str, at_most: str, made: Mapping[str, IndexEntry]
) -> Generator[bool, None, str]:
    """Indexes the next block after `beyond`, and returns the id that it reached."""
    ids = _next_ids(db, beyond, at_most)
    entries = {name: made[name] for name in ids if name in made}
    missing = [name for name in ids if name not in entries]
    for some in batched(missing, STEP_ROWS):
        entries |= _entries_of(verdicts.with_ids(db, some))
        yield True
    reached = _store_block(db, beyond, at_most, entries)
    yield True
    return reached


def _store_block(db: Database, beyond: str, at_most: str, entries: dict[str, IndexEntry]) -> str:
    """Stores a block. It reads the ids again, as verdicts may have come or gone meanwhile."""
    with db.locked(durable=False):
        sql = "SELECT beyond, through FROM search_blocks WHERE through > ? ORDER BY through LIMIT 1"
        for start, end in db.run(sql, beyond):
            if start <= beyond:
                # Another node got here first.
                return str(end)
            at_most = min(at_most, start)
        ids = _next_ids(db, beyond, at_most)
        entries |= _entries_of(verdicts.with_ids(db, [name for name in ids if name not in entries]))
        through = ids[-1] if len(ids) == BLOCK_ROWS else at_most
        block = block_of({name: entries[name] for name in ids}, beyond, through)
        db.insert("search_blocks", [block])
        verdicts.add_bytes(db, block.size)
    return block.through


def _next_ids(db: Database, beyond: str, at_most: str) -> list[str]:
    sql = "SELECT id FROM verdicts WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"
    return [name for (name,) in db.run(sql, beyond, at_most, BLOCK_ROWS)]


def _entries_of(rows: Sequence[StoredVerdict]) -> dict[str, IndexEntry]:
    return {row.id: entry_of(row) for row in rows}
