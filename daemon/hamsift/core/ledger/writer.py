"""The way that a verdict takes into the ledger: buffered, stored, then shown to the followers."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from hamsift.core.feature import Feature, Follower
from hamsift.core.ledger import unstored, verdicts
from hamsift.core.ledger.retries import Firsts, Retries, store_unless_retried
from hamsift.core.records import StoredVerdict
from hamsift.store.bad_rows import store_apart
from hamsift.store.database import Database
from hamsift.store.recorder import Recorder
from hamsift.store.thread import Store
from hamsift.system import log
from hamsift.system.errors import LedgerError

# Much of the cost of following is by the batch, and no message waits for it.
FOLLOWING_SECONDS = 0.25


class VerdictWriter:
    def __init__(
        self,
        store: Store,
        features: Sequence[Feature],
        followers: Sequence[Follower],
        on_drop: Callable[[], None],
    ) -> None:
        self._ledger = store
        self._features = features
        self._followers = followers
        self._on_drop = on_drop
        self._unstored = Recorder(self._store, verdicts.bytes_in_memory)
        self._unfollowed = Recorder(self._follow, verdicts.bytes_in_memory, FOLLOWING_SECONDS)
        self._retries = Retries(self._store_unless_retried, self._unstored)

    @property
    def waiting(self) -> int:
        return self._unstored.waiting

    @property
    def healthy(self) -> bool:
        return self._ledger.healthy and not self._unstored.is_stuck

    def set_aside(self, data_dir: str) -> None:
        """At a stop, keep the verdicts that still wait, for the next start to store."""
        if not (rows := self._unstored.rows):
            return
        try:
            unstored.set_aside(data_dir, rows)
        except OSError as error:
            log.warning("verdicts_not_stored", count=len(rows), cause=error.strerror)
        else:
            log.warning("verdicts_set_aside", count=len(rows), effect="the next start stores them")

    async def run(self) -> None:
        await asyncio.gather(self._unstored.run(), self._unfollowed.run())

    def add(self, row: StoredVerdict) -> bool:
        """Give False if the buffer is full, in which case the verdict is dropped."""
        if not (taken := self._unstored.add(row)):
            self._on_drop()
        return taken

    async def add_once(self, row: StoredVerdict) -> StoredVerdict:
        """Give the verdict that stands: this one, or the first if the message is a retry."""
        return await self._retries.first_verdict(row, self.add)

    async def settle(self, *, followed: bool = False) -> None:
        """Wait briefly for the verdicts so far. A failing ledger delays nothing."""
        if self.healthy:
            await self._unstored.stored()
        if followed and self.healthy:
            await self._unfollowed.stored()

    async def flush(self, *, followed: bool = False) -> None:
        """Write the verdicts so far, or raise LedgerError."""
        await self._unstored.flush()
        if followed:
            await self._unfollowed.flush()

    async def _store(self, rows: list[StoredVerdict]) -> None:
        def drop(row: StoredVerdict, error: Exception) -> None:
            log.fault("verdict_dropped", error, id=row.id)
            self._on_drop()

        await self._ledger.write(
            lambda db: store_apart(partial(verdicts.store, db, features=self._features), rows, drop)
        )
        for row in rows:
            self._unfollowed.add(row)

    async def _store_unless_retried(self, rows: list[StoredVerdict]) -> Firsts:
        if not self.healthy:
            raise LedgerError("the ledger is failing")
        firsts = await self._ledger.write(lambda db: store_unless_retried(db, rows, self._features))
        for row in rows:
            if firsts[row.id].id == row.id:
                self._unfollowed.add(row)
        return firsts

    async def _follow(self, rows: list[StoredVerdict]) -> None:
        def skip(row: StoredVerdict, error: Exception) -> None:
            log.fault("grouping_failed", error, id=row.id)

        def show(db: Database) -> None:
            for follower in self._followers:
                store_apart(partial(follower.take, db), rows, skip)

        await self._ledger.write(show)
