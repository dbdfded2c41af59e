"""The learner inside the daemon: it opens the ledger, follows it, retrains, and does the chores."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from hamsift.core.acts import BY_ITSELF, Act, ChangedError
from hamsift.core.feature import Follower
from hamsift.core.learning import belonging, lookup, retraining
from hamsift.core.learning.learner import Learner, prepare_to_serve
from hamsift.core.learning.retraining import Retraining
from hamsift.core.ledger.journal import Head
from hamsift.core.report import Reason, Receipt, Reference, Report, Source
from hamsift.core.scoring.counts import NOT_LOADED
from hamsift.store import open_database
from hamsift.store.bad_rows import store_apart
from hamsift.store.thread import READ, WRITE, Store
from hamsift.system import log
from hamsift.system.allocator import release_free_memory
from hamsift.system.errors import LedgerError, UserError
from hamsift.system.tasks import every, in_background

T = TypeVar("T")

FOLLOW_SECONDS = 0.2
UPKEEP_SECONDS = 60
CATCH_UP_SECONDS = 2
# Between the steps of a chore, others get their turn at the ledger's lock.
CHORE_PAUSE_SECONDS = 0.01
# Few of a follower's steps take that lock, and it must keep up with every worker.
CATCH_UP_PAUSE_SECONDS = 0.003
RETRY_SECONDS = 1
# A small ledger is upgraded before the first message is taken. A large one is not waited for.
UPGRADE_PATIENCE_SECONDS = 3


class BackgroundLearner:
    """Every method raises LedgerError if the ledger fails.

    It then counts as failing until it has been followed again, or has passed the probe. Other work
    proves nothing by succeeding: it may be small enough for a full disk, or touch one table only.
    """

    def __init__(
        self, learner: Learner, store: Store, on_expiry: Callable[[str, int], None]
    ) -> None:
        self._settings = settings = learner.settings
        self._learner = learner
        self._learner.known_labels = settings.label_names
        self._learner.act = BY_ITSELF
        self._learner.on_expiry = on_expiry
        self._learner.check_head = self._check_head
        self._store = store
        self._awaiting_model = True
        """This holds until the ledger first has the model that it should."""
        self._next_probe = 0.0

    @property
    def has_counts(self) -> bool:
        """There are no counts until the ledger has been read, which is not the same as empty."""
        return self._learner.counts.generation != NOT_LOADED

    @property
    def doubts_clock(self) -> bool:
        return self._learner.doubts_clock

    @contextlib.asynccontextmanager
    async def running(
        self, followers: Sequence[Follower], *, does_upkeep: bool
    ) -> AsyncIterator[None]:
        await self._follow()
        chores = [every(FOLLOW_SECONDS, self._follow)]
        if does_upkeep:
            chores += [
                self._retrain(),
                every(UPKEEP_SECONDS, self._do_chores),
                *(every(CATCH_UP_SECONDS, partial(self._catch_up, each)) for each in followers),
            ]
        async with in_background(*chores):
            await self._wait_for_upgrade(does_upkeep=does_upkeep)
            yield

    async def read(self, work: Callable[[Learner], T]) -> T:
        return await self._store.run(READ, partial(work, self._learner))

    async def write(self, work: Callable[[Learner], T], act: Act = BY_ITSELF) -> T:
        """Raises ChangedError if the act names a version that is no longer the latest."""

        def acting(_: object) -> T | ChangedError:
            self._learner.act = act
            try:
                return work(self._learner)
            except ChangedError as changed:
                # The store would take any error for a failure of the ledger.
                return changed
            finally:
                self._learner.act = BY_ITSELF

        if isinstance(result := await self._store.write(acting), ChangedError):
            raise result
        return result

    async def learn(self, reports: Sequence[Report], act: Act = BY_ITSELF) -> list[Receipt]:
        if not self._store.opened:
            raise LedgerError("the ledger is not open yet")
        coming = set(self._settings.label_names) - set(self._learner.counts.model.spec.labels)
        if self._awaiting_model and any(report.label in coming for report in reports):
            raise LedgerError("the model is being retrained for this label")
        parts = await self.write(lambda learner: store_apart(learner.learn, reports, _refuse), act)
        return [receipt for part in parts for receipt in part]

    async def wait_for_verdicts(self, wanted: Sequence[tuple[Reference, Source]]) -> None:
        """A report can outrun its verdict, when that is still buffered in another process."""
        asked_at = time.time()

        def any_awaited(learner: Learner) -> bool:
            times = asked_at, self._store.recovered_at
            return any(lookup.is_awaited(learner.db, *each, *times) for each in wanted)

        while await self.read(any_awaited):  # noqa: ASYNC110
            await asyncio.sleep(lookup.POLL_SECONDS)

    async def _wait_for_upgrade(self, *, does_upkeep: bool) -> None:
        with contextlib.suppress(LedgerError, TimeoutError):
            async with asyncio.timeout(UPGRADE_PATIENCE_SECONDS):
                while self._store.opened and self._awaiting_model:  # noqa: ASYNC110
                    await asyncio.sleep(lookup.POLL_SECONDS)
                if self._store.opened and does_upkeep:
                    await self.write(Learner.note_new_model)

    async def _follow(self) -> None:
        with contextlib.suppress(LedgerError):
            if not self._store.opened:
                await self._open()
            head = await self._store.run(READ, self._learner.follow, heals=True)
            if self._learner.counts.model.spec == retraining.wanted_spec(head, self._settings):
                self._awaiting_model = False
            if self._store.is_failing(WRITE) and time.monotonic() >= self._next_probe:
                self._next_probe = time.monotonic() + RETRY_SECONDS
                await self._store.run(WRITE, self._learner.probe, heals=True)

    async def _open(self) -> None:
        def load(learner: Learner) -> Head:
            prepare_to_serve(learner.db, self._settings)
            learner.load()
            return learner.follow()

        head = await self.read(load)
        self._store.opened = True
        if retraining.wanted_spec(head, self._settings) != self._settings.spec:
            cause = str(retraining.another_model(head, self._settings))
            log.warning("model_differs", cause=cause, effect="the site's model is in use")
        await self.write(Learner.take_in_unstored)

    def _check_head(self, head: Head) -> None:
        belonging.check_site(self._learner.db, head, self._settings)
        if head.last_report:
            belonging.note_lessons(self._settings)
        else:
            belonging.check_none_lost(self._learner.db, self._settings)

    async def _retrain(self) -> None:
        """Retraining has its own thread and connection, so that reports do not wait for it."""
        while not self._store.opened:  # noqa: ASYNC110
            await asyncio.sleep(FOLLOW_SECONDS)
        if not self._awaiting_model:
            return
        log.info("retraining", model=self._settings.model.kind, effect="the old model is in use")
        loop, db = asyncio.get_running_loop(), open_database(self._settings, create=False)
        with contextlib.closing(db), ThreadPoolExecutor(1, "retraining") as thread:
            build, unfinished = Retraining(db, self._settings), True
            while unfinished:
                try:
                    unfinished = await loop.run_in_executor(thread, build.step)
                except asyncio.CancelledError:
                    db.hurry()
                    raise
                except LedgerError:
                    await asyncio.sleep(RETRY_SECONDS)
                except UserError as error:
                    log.warning("retraining_failed", cause=str(error))
                    return
                except Exception as error:
                    log.fault("retraining_failed", error)
                    return
        with contextlib.suppress(LedgerError):
            await self.write(Learner.note_new_model)
        log.info("retrained", model=self._settings.model.kind)

    async def _do_chores(self) -> None:
        if not self._store.healthy:
            return
        with contextlib.suppress(LedgerError):
            for chore in await self.write(Learner.chores):
                while await self._store.run(WRITE, chore):  # noqa: ASYNC110
                    await asyncio.sleep(CHORE_PAUSE_SECONDS)
        release_free_memory()

    async def _catch_up(self, follower: Follower) -> None:
        if not self._store.healthy:
            return
        steps = follower.catch_up(self._learner.db, time.time())
        with contextlib.suppress(LedgerError):
            while await self._store.write(lambda _: next(steps, False)):  # noqa: ASYNC110
                await asyncio.sleep(CATCH_UP_PAUSE_SECONDS)


def _refuse(report: Report, error: Exception) -> list[Receipt]:
    log.fault("report_failed", error, source=report.source)
    return [Receipt.refusal(report, Reason.UNSTORABLE)]
