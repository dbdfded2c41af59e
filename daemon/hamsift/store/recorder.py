"""Writes rows behind the mail, in batches, so that the ledger never holds a message up."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from hamsift.system.errors import LedgerError

Row = TypeVar("Row")

# A lone row is written at once; under load, this pause gathers a batch.
GATHER_SECONDS = 0.05
LULL_SECONDS = 0.002
RETRY_SECONDS = 0.5
# A queue message is acknowledged after this, stored or not, so it allows for a busy disk.
PATIENCE_SECONDS = 3.0
BATCH_ROWS = 1000
# This holds about 8,000 verdicts on mail. Further ones are dropped and counted, and mail goes on.
BUFFER_BYTES = 32 * 2**20
ROW_BYTES = 600


class Recorder(Generic[Row]):
    def __init__(
        self,
        store: Callable[[list[Row]], Awaitable[None]],
        size_of: Callable[[Row], int],
        gather_seconds: float = GATHER_SECONDS,
    ) -> None:
        self._gather_seconds = gather_seconds
        self._store = store
        self._size_of = size_of
        self._rows: list[Row] = []
        self._bytes = 0
        self._written = 0
        self._failure: LedgerError | None = None
        self._filled = asyncio.Event()
        self._hurried = asyncio.Event()
        self._next_batch: asyncio.Event | None = None
        self._one_writer = asyncio.Lock()

    @property
    def waiting(self) -> int:
        return len(self._rows)

    @property
    def rows(self) -> list[Row]:
        """These rows are waiting to be written."""
        return list(self._rows)

    @property
    def is_stuck(self) -> bool:
        """The recorder is stuck if its last write failed."""
        return self._failure is not None

    def add(self, row: Row) -> bool:
        """Give False if the buffer is full, in which case the row is dropped."""
        if self._bytes > BUFFER_BYTES:
            return False
        self._rows.append(row)
        self._bytes += self._size_of(row) + ROW_BYTES
        self._filled.set()
        return True

    async def flush(self) -> None:
        """Store all that was added before the call, or raise LedgerError."""
        goal, earlier = self._written + len(self._rows), self._failure
        async with self._one_writer:
            while self._written < goal:
                # Those who waited for a writer that failed do not each try again in turn.
                if self._failure and self._failure is not earlier:
                    raise LedgerError(str(self._failure))
                batch = self._rows[:BATCH_ROWS]
                try:
                    await self._store(batch)
                except LedgerError as error:
                    self._failure = error
                    raise
                self._failure = None
                del self._rows[: len(batch)]
                self._bytes -= sum(map(self._size_of, batch)) + ROW_BYTES * len(batch)
                self._written += len(batch)

    async def stored(self) -> None:
        """Hurry the next batch, and wait for it, but not for long. All callers share the wait."""
        if not self._rows:
            return
        if not self._next_batch:
            loop = asyncio.get_running_loop()
            self._next_batch = asyncio.Event()
            loop.call_later(PATIENCE_SECONDS, self._next_batch.set)
            self._filled.set()
            self._hurried.set()
        await self._next_batch.wait()

    async def run(self) -> None:
        while True:
            await self._filled.wait()
            self._filled.clear()
            self._hurried.clear()
            awaited, self._next_batch = self._next_batch, None
            try:
                await self.flush()
            except LedgerError:
                self._filled.set()
                await asyncio.sleep(RETRY_SECONDS)
            if awaited:
                awaited.set()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._gather_seconds):
                    await self._hurried.wait()
                    await self._lull()

    async def _lull(self) -> None:
        """Even in a hurry, a burst is written whole: small writes fight the loop for the GIL."""
        seen = 1
        while seen < len(self._rows):
            seen = len(self._rows)
            await asyncio.sleep(LULL_SECONDS)
