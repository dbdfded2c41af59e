"""The search index, and looking in it. `indexing` keeps it up to date.

A block holds the entries of a few hundred consecutive verdicts, a line each, and a Bloom filter of
every run of four bytes in them. A search reads the filters, opens only the blocks that may hold all
its terms, and fetches only the verdicts whose lines do. Verdicts that no block covers, such as the
newest, are read one by one. It needs nothing but plain tables, so it is the same in every database.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamsift.core.ledger import verdicts
from hamsift.core.ledger.verdicts import add_bytes
from hamsift.core.records import StoredVerdict
from hamsift.search.entries import IndexEntry, entry_of
from hamsift.search.terms import Party, Term
from hamsift.store.database import ROWS_PER_STATEMENT, Database
from hamsift.system.batches import batched

RUN_BYTES = 4
FILTERS_AT_ONCE = 100
UNINDEXED_AT_ONCE = 200
# A pasted subject has far more runs than it takes to rule a block out.
RUNS_TESTED = 24


class Block(NamedTuple):
    """A block covers the verdicts with `beyond` < id <= `through`."""

    through: str
    beyond: str
    n: int
    size: int
    header_filter: bytes
    body_filter: bytes
    ids: bytes
    headers: bytes
    bodies: bytes


class Stretch(NamedTuple):
    """A stretch is what one step of a search found."""

    matches: list[StoredVerdict]
    """The matches are in order, newest first."""
    read: int
    """This many verdicts were fetched to find the matches."""
    reached: str
    """No match from this id on is still to come."""


class Wanted:
    """A verdict matches if it has every term of any one alternative, and fits the parties."""

    def __init__(
        self, alternatives: Sequence[Sequence[Term]], parties: Sequence[Party], *, in_bodies: bool
    ) -> None:
        self.in_bodies = in_bodies
        self._parties = parties
        shared = [term for party in parties for term in party.terms]
        # The longest term is the likeliest to be missing.
        self._alternatives = [
            sorted([*terms, *shared], key=lambda term: -len(term.spellings[0]))
            for terms in alternatives
        ]
        self._hashes = {
            term: [_hashes(each)[:RUNS_TESTED].tolist() for each in term.spellings]
            for terms in self._alternatives
            for term in terms
        }

    def matches(self, row: StoredVerdict) -> bool:
        headers, body = entry_of(row)
        body = body if self.in_bodies else ""
        return self.is_in(headers.encode(), body.encode()) and self.fits(row)

    def fits(self, row: StoredVerdict) -> bool:
        """An entry does not say whose name a word is, so the verdict itself is asked."""
        return all(party.fits(row) for party in self._parties)

    def is_in(self, headers: bytes, body: bytes) -> bool:
        return self._has(lambda term: term.is_in(headers) or term.is_in(body))

    def lines_in(self, headers: bytes, bodies: bytes) -> list[int]:
        """Returns the numbers of a block's lines that match, the last first."""
        candidates: set[int] = set()
        for terms in self._alternatives:
            if not terms:
                return list(range(headers.count(b"\n"), -1, -1))
            candidates.update(terms[0].lines_in(headers), terms[0].lines_in(bodies))
        if not candidates:
            return []
        heads, texts = headers.split(b"\n"), bodies.split(b"\n")
        return [at for at in sorted(candidates, reverse=True) if self.is_in(heads[at], texts[at])]

    def passes(self, filters: Sequence[bytes]) -> bool:
        return self._has(
            lambda term: any(_has(bits, each) for bits in filters for each in self._hashes[term])
        )

    def _has(self, is_found: Callable[[Term], bool]) -> bool:
        return any(all(map(is_found, terms)) for terms in self._alternatives)


def unindex(db: Database, first: str, last: str) -> None:
    """Drop the blocks of the search index that reach into this range. Upkeep makes them again."""
    end = db.value("SELECT min(through) FROM search_blocks WHERE through >= ?", last) or last
    blocks = "FROM search_blocks WHERE through BETWEEN ? AND ? AND beyond < ?"
    if freed := db.value(f"SELECT sum(size) {blocks}", first, end, last):
        db.run(f"DELETE {blocks}", first, end, last)
        add_bytes(db, -int(freed))


def block_of(entries: dict[str, IndexEntry], beyond: str, through: str) -> Block:
    """`entries` are by the ids of their verdicts, in order."""
    ids = "\n".join(entries).encode()
    headers = "\n".join([entry.headers for entry in entries.values()]).encode()
    bodies = "\n".join([entry.body for entry in entries.values()]).encode()
    parts = _filter_of(headers), _filter_of(bodies), ids, headers, bodies
    return Block(through, beyond, len(entries), sum(map(len, parts)) + len(through), *parts)


def find(db: Database, wanted: Wanted, since: str, before: str) -> Iterator[Stretch]:
    """Searches from `before` back to `since`. Call it in a transaction, so blocks keep still."""
    above = before
    for through, beyond, *filters in _filters(db, wanted, since, before):
        # The bounds here leave out their upper end. With "!" added, an id sorts just after itself.
        end = min(f"{through}!", before)
        if end < above:
            yield from _unindexed(db, wanted, max(end, since), above)
        if wanted.passes(filters):
            yield from _indexed(db, wanted, through, since, before)
        above = min(f"{beyond}!", before)
    yield from _unindexed(db, wanted, since, above)


def _filters(
    db: Database, wanted: Wanted, since: str, before: str
) -> Iterator[tuple[str, str, *tuple[bytes, ...]]]:
    columns = "header_filter, body_filter" if wanted.in_bodies else "header_filter"
    sql = (
        f"SELECT through, beyond, {columns} FROM search_blocks WHERE through BETWEEN ? AND ? "
        f"ORDER BY through DESC LIMIT {FILTERS_AT_ONCE}"
    )
    top = db.value("SELECT min(through) FROM search_blocks WHERE through >= ?", before) or before
    while page := db.run(sql, since, top):
        yield from page
        top = page[-1][1]


def _indexed(
    db: Database, wanted: Wanted, through: str, since: str, before: str
) -> Iterator[Stretch]:
    columns = "ids, headers, bodies" if wanted.in_bodies else "ids, headers"
    ((ids, headers, *rest),) = db.run(
        f"SELECT {columns} FROM search_blocks WHERE through = ?", through
    )
    bodies = rest[0] if rest else b"\n" * ids.count(b"\n")
    names = ids.decode().split("\n")
    found = [names[at] for at in wanted.lines_in(headers, bodies) if since <= names[at] < before]
    for some in batched(found, ROWS_PER_STATEMENT):
        rows = sorted(verdicts.with_ids(db, some), key=lambda row: row.id, reverse=True)
        yield Stretch(list(filter(wanted.fits, rows)), len(some), some[-1])


def _unindexed(db: Database, wanted: Wanted, since: str, before: str) -> Iterator[Stretch]:
    clause = "WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT ?"
    while rows := verdicts.select(db, clause, since, before, UNINDEXED_AT_ONCE):
        before = rows[-1].id
        yield Stretch(list(filter(wanted.matches, rows)), len(rows), before)


def _hashes(text: bytes) -> NDArray[np.uint32]:
    """Hashes each run of bytes. Ledgers hold filters made from these, so they must not change."""
    count = max(0, len(text) - RUN_BYTES + 1)
    runs: NDArray[np.uint32] = np.ndarray((count,), "<u4", text, strides=(1,))
    mixed: NDArray[np.uint32] = runs * np.uint32(0x9E3779B1)
    mixed ^= mixed >> np.uint32(15)
    return mixed


def _filter_of(text: bytes) -> bytes:
    """A filter has one or two bits for each byte. Most runs repeat, so most bits stay clear."""
    bits = np.zeros(max(64, 1 << len(text).bit_length()), np.bool_)
    bits[_hashes(text) & np.uint32(len(bits) - 1)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def _has(bits: bytes, hashes: list[int]) -> bool:
    size = len(bits)
    return all(bits[(each >> 3) % size] >> (each & 7) & 1 for each in hashes)
