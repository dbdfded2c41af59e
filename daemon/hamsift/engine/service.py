"""The engine as inlets see it: judge a message, record what became of it, learn a report."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from functools import partial
from itertools import chain
from typing import TypeVar

from hamsift import log
from hamsift.engine.batcher import Batcher
from hamsift.engine.core import Core
from hamsift.engine.ledger_thread import LedgerThread
from hamsift.engine.lookup import is_awaited
from hamsift.engine.recorder import Recorder
from hamsift.engine.report import Receipt, Report
from hamsift.engine.verdict import Verdict, finite
from hamsift.ledger import Database, LedgerError, open_database, verdicts
from hamsift.ledger.verdicts import VerdictRow
from hamsift.metrics.counters import Counters, Deferral, Inlet
from hamsift.settings import Settings
from hamsift_filters.message import Excerpt, read_mail

T = TypeVar("T")

FOLLOW_SECONDS = 0.2
SAMPLER_SECONDS = 2
UPKEEP_SECONDS = 60
SNAPSHOT_AFTER_CHANGES = 1000
# Larger messages are read in a thread, so that they hold up no others.
INLINE_BYTES = 256 * 1024
READ, WRITE = "read", "write"


class Fate(StrEnum):
    PASSED = "passed"
    REJECTED = "rejected"
    DEFERRED = "deferred"


class Engine:
    def __init__(self, settings: Settings, counters: Counters) -> None:
        self.settings = settings
        self.counters = counters
        self._core = Core(settings, open_database(settings))
        self.judge = self._core.judge
        self._batcher = Batcher(self.judge)
        self._ledger = LedgerThread(counters)
        self._recorder = Recorder(self._store, counters)
        # Scrapes and searches have a connection of their own, so they never wait for a write.
        self._reader = ThreadPoolExecutor(1, "ledger-reader")
        self._reader_db = open_database(settings)
        self._opened = False
        self._needs: dict[str, int] = {}

    @property
    def ledger_healthy(self) -> bool:
        return self._opened and self._ledger.healthy

    @contextlib.asynccontextmanager
    async def running(self, *, does_upkeep: bool = True) -> AsyncIterator[None]:
        await self._follow()
        await self._refresh_sampler()
        chores = [
            self._recorder.run(),
            _every(FOLLOW_SECONDS, self._follow),
            _every(SAMPLER_SECONDS, self._refresh_sampler),
        ]
        if does_upkeep:
            chores.append(_every(UPKEEP_SECONDS, self._upkeep))
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._stop()

    async def judge_mail(self, raw: bytes | bytearray) -> Verdict:
        """Never raises: if scoring fails, the verdict is unsure and the message goes on."""
        return await self.judge_with(partial(self.read_mail, raw), len(raw))

    async def judge_with(self, read: Callable[[], Excerpt], size: int) -> Verdict:
        started = time.perf_counter()
        try:
            verdict = await self._batcher.judge(await off_loop_if_large(read, size))
        except Exception as error:
            log.fault("scoring_failed", error)
            self.counters.failures.labels("scoring").inc()
            return self.judge.unscored()
        self.counters.scoring_seconds.observe(time.perf_counter() - started)
        return verdict

    def read_mail(self, raw: bytes | bytearray) -> Excerpt:
        return read_mail(raw, self.settings.model.authserv_id or None)

    def record(
        self,
        verdict: Verdict,
        inlet: Inlet,
        fate: Fate = Fate.PASSED,
        origin: int | None = None,
        **details: object,
    ) -> None:
        """Store, count and log a verdict. A deferred message will come again, so is not counted."""
        counted = fate is not Fate.DEFERRED
        if verdict.excerpt:
            row = self._core.verdict_row(verdict, inlet.value, counted=counted, origin=origin)
            self._recorder.add(row)
        seconds = time.time() - verdict.at
        if counted:
            self.counters.count_message(inlet, verdict.label, verdict.probability, seconds)
        log.info(
            "message",
            id=verdict.id,
            inlet=inlet,
            label=verdict.label,
            score=finite(round(verdict.score, 3)),
            fate=fate,
            ms=round(seconds * 1000, 1),
            **({"note": verdict.note} if verdict.note else {}),
            **details,
        )

    def deferred(self, inlet: Inlet, reason: Deferral, cause: str = "") -> None:
        self.counters.deferrals.labels(reason.value).inc()
        log.warning("deferred", inlet=inlet, reason=reason, cause=cause)

    async def learn(self, reports: Sequence[Report]) -> list[Receipt]:
        """The reports are safely stored when it returns. LedgerError means try again later."""
        if not self._opened:
            raise LedgerError("the ledger is not open yet")
        await self.wait_for_verdicts(reports)
        receipts = await self.change(lambda core: core.learn(reports))
        for report, receipt in zip(reports, receipts, strict=True):
            who = {"source": report.source, "reporter": report.reporter_name}
            log.info("report", **who, **receipt.as_json())
        return receipts

    async def change(self, work: Callable[[Core], T]) -> T:
        return await self._ledger.run(WRITE, partial(work, self._core))

    async def read(self, query: Callable[[Database], T]) -> T:
        """Query the ledger, with this process's verdicts so far in it if it can be written."""
        await self.verdicts_stored()
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._reader, query, self._reader_db)

    async def counts_digest(self) -> str:
        """Of the counts as this process holds them, between two edits."""
        return await self._ledger.run("digest", self._core.counts.digest)

    async def verdicts_stored(self) -> None:
        """Wait briefly for the verdicts so far to be stored. A failing ledger delays nothing."""
        if self.ledger_healthy:
            await self._recorder.stored()

    async def earlier_verdict(self, verdict: Verdict, origin: int) -> Verdict | None:
        """The verdict that a redelivered queue message got the first time."""
        if not (verdict.excerpt and self.ledger_healthy):
            return None
        with contextlib.suppress(LedgerError):
            for row in await self.read(lambda db: verdicts.by_origin(db, origin)):
                if row.inlet == Inlet.AMQP and row.fingerprint == verdict.excerpt.fingerprint:
                    junk = row.label in self.settings.junk
                    return Verdict(row.id, row.at, row.label, junk, row.score, verdict.excerpt)
        return None

    async def wait_for_verdicts(self, reports: Sequence[Report]) -> None:
        """Feedback can outrun its verdict, when that is still buffered in another process."""
        asked = time.time()
        await self._recorder.flush()

        def any_awaited(core: Core) -> bool:
            recovered = self._ledger.recovered_at
            return any(is_awaited(core.db, report, asked, recovered) for report in reports)

        while await self._ledger.run(READ, partial(any_awaited, self._core)):  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def _store(self, rows: list[VerdictRow]) -> None:
        await self.change(lambda core: core.store(rows))

    async def _follow(self) -> None:
        with contextlib.suppress(LedgerError):
            if not self._opened:
                await self._ledger.run(READ, partial(self._core.open, impose_model=True))
                self._opened = True
            await self._ledger.run(READ, self._core.follow)
            if self._ledger.is_failing(WRITE) and not self._recorder.waiting:
                await self.change(Core.probe)
        self._publish_state()

    async def _refresh_sampler(self) -> None:
        # Draws still in the buffer would be forgotten, and the budget overspent.
        await self.verdicts_stored()
        if self.ledger_healthy:
            with contextlib.suppress(LedgerError):
                await self._ledger.run(READ, self._core.refresh_sampler)

    def _publish_state(self) -> None:
        self.counters.note_process()
        self.counters.ledger_up.set(self.ledger_healthy)
        self.counters.verdicts_buffered.set(len(self._recorder.waiting))
        needs = self.judge.lessons_needed()
        if needs != self._needs:
            self._needs = needs
            if any(needs.values()):
                log.info("model_not_ready", needs=needs, effect="every verdict is unsure")
            else:
                log.info("model_ready")

    async def _upkeep(self) -> None:
        if not self.ledger_healthy:
            return
        with contextlib.suppress(LedgerError):
            settled = time.time() - self.settings.quality.settle_hours * 3600
            steps = chain(self._core.learn_from_silence(settled), self._core.expire())
            while await self.change(lambda _: next(steps, steps) is not steps):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            await self.change(lambda core: core.snapshot(after_changes=SNAPSHOT_AFTER_CHANGES))

    async def _stop(self) -> None:
        with contextlib.suppress(LedgerError):
            await self._recorder.flush()
        if lost := len(self._recorder.waiting):
            log.warning("verdicts_not_stored", count=lost)
        await self._ledger.close(self._core.db.close)
        self._reader.submit(self._reader_db.close)
        self._reader.shutdown()


async def off_loop_if_large(read: Callable[[], T], size: int) -> T:
    return read() if size <= INLINE_BYTES else await asyncio.to_thread(read)


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        await chore()
        await asyncio.sleep(seconds)
