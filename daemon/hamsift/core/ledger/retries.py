"""Gives a retried message its first verdict, even when two processes have it at once.

A retry has the inlet, publisher, `message_id` and fingerprint of an earlier message. Looking for
that one and storing the new verdict are one step under the ledger's lock, so such a verdict is
written before it is answered, not behind. Those that wait for one write share the next.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from hamsift.core.feature import Feature
from hamsift.core.ledger import verdicts
from hamsift.core.records import StoredVerdict
from hamsift.store.database import ROWS_PER_STATEMENT, Database, placeholders
from hamsift.store.recorder import Recorder
from hamsift.system.batches import batched
from hamsift.system.errors import LedgerError

# This bounds the memory while the ledger takes verdicts but still counts as failing.
KEPT_WHILE_FAILING = 1000

Firsts = dict[str, StoredVerdict]
"""This maps each new verdict's id to the verdict that stands: itself, or an earlier one."""
Identity = tuple[str, int | None, int]


@dataclass
class _Write:
    rows: list[StoredVerdict] = field(default_factory=list)
    firsts: Firsts | None = None
    """This is None until the write is done, and empty if the ledger failed."""


class Retries:
    def __init__(
        self,
        store: Callable[[list[StoredVerdict]], Awaitable[Firsts]],
        recorder: Recorder[StoredVerdict],
    ) -> None:
        self._store = store
        self._recorder = recorder
        self._next = _Write()
        self._one_writer = asyncio.Lock()
        self._buffered: dict[Identity, StoredVerdict] = {}

    async def first_verdict(
        self, row: StoredVerdict, buffer: Callable[[StoredVerdict], bool]
    ) -> StoredVerdict:
        """If the ledger fails, the row goes to `buffer`, and only this process knows of it."""
        identity = _identity(row)
        may_be_waiting = identity in self._buffered and self._recorder.waiting
        first = None if may_be_waiting else await self._write(row)
        if not self._recorder.waiting:
            # The buffered verdicts are stored, but only a ledger that works can say so.
            self._keep_latest(0 if first else KEPT_WHILE_FAILING)
        if first:
            return first
        if identity not in self._buffered and buffer(row):
            self._buffered[identity] = row
        return self._buffered.get(identity, row)

    def _keep_latest(self, count: int) -> None:
        for identity in list(islice(self._buffered, max(0, len(self._buffered) - count))):
            del self._buffered[identity]

    async def _write(self, row: StoredVerdict) -> StoredVerdict | None:
        write = self._next
        write.rows.append(row)
        # The others that were scored in this turn of the loop join it.
        await asyncio.sleep(0)
        async with self._one_writer:
            if write is self._next:
                self._next = _Write()
            if write.firsts is None:
                try:
                    write.firsts = await self._store(write.rows)
                except LedgerError:
                    write.firsts = {}
        return write.firsts.get(row.id)


def store_unless_retried(
    db: Database, rows: Sequence[StoredVerdict], features: Sequence[Feature]
) -> Firsts:
    """The write is safe to repeat, since a stored row finds itself."""
    with db.locked(durable=False):
        earlier = {_identity(row): row for row in _namesakes(db, rows)}
        new: dict[Identity, StoredVerdict] = {}
        for row in rows:
            if _identity(row) not in earlier:
                new.setdefault(_identity(row), row)
        if new:
            verdicts.add_new(db, list(new.values()), features)
    standing = earlier | new
    return {row.id: standing[_identity(row)] for row in rows}


def _namesakes(db: Database, rows: Sequence[StoredVerdict]) -> list[StoredVerdict]:
    """An old ledger may hold every retry, so only the first verdict of each identity is fetched."""
    found = []
    for some in batched(rows, ROWS_PER_STATEMENT):
        firsts = (
            f"SELECT min(id) FROM verdicts WHERE origin IN {placeholders(some)} "
            f"AND fingerprint IN {placeholders(some)} GROUP BY inlet, origin, fingerprint"
        )
        values = [*(row.origin for row in some), *(row.fingerprint for row in some)]
        found += verdicts.select(db, f"WHERE id IN ({firsts})", *values)
    return found


def _identity(row: StoredVerdict) -> Identity:
    return row.inlet, row.origin, row.fingerprint
