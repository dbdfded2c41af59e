"""All that an inlet or a page may call: check a message, record its fate, learn, undo and read.

The service only joins the parts, each of which keeps its own state. The `Store` has the one
connection that writes, the `Policy` decides, `BackgroundLearner` keeps the counts in step,
`VerdictWriter` stores verdicts behind the mail, and a few `View`s serve the queries.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import LifoQueue
from typing import TypeVar

from msgspec.structs import replace

from hamsift.access import revocations
from hamsift.access.keyring import Keyring
from hamsift.access.named import holders
from hamsift.campaigns.labels import Labelled, label_campaign
from hamsift.core.acts import BY_ITSELF, Act
from hamsift.core.content import upstream
from hamsift.core.content.reader import Reader
from hamsift.core.learning import erasure
from hamsift.core.learning.background import BackgroundLearner
from hamsift.core.learning.learner import Learner, undo_steps
from hamsift.core.ledger import verdicts
from hamsift.core.ledger.writer import VerdictWriter
from hamsift.core.message import MAIL_PATH, Envelope, Incoming, Inlet, Text
from hamsift.core.records import StoredVerdict
from hamsift.core.report import Receipt, Reference, Report, Source, log_receipt
from hamsift.core.scoring.batcher import Batcher
from hamsift.core.scoring.scorer import Opinion
from hamsift.core.verdict import Deferral, Fate, Note, Verdict, finite
from hamsift.core.view import ModelState, View, first_delivery, is_behind, model_state
from hamsift.digest.feature import OWN_DIGEST
from hamsift.features import FEATURES, new_learner
from hamsift.metrics.counters import Counters
from hamsift.quality.audit import Sampler
from hamsift.quality.desk import Desk, Reviewer
from hamsift.quality.threshold import ThresholdState, threshold_state
from hamsift.senders import lists
from hamsift.senders.correspondents import remember_sent
from hamsift.senders.outgoing import SentMail, sent_mail
from hamsift.settings import Settings
from hamsift.store import open_database
from hamsift.store.bad_rows import store_apart
from hamsift.store.recorder import Recorder
from hamsift.store.thread import Store
from hamsift.system import log
from hamsift.system.errors import LedgerError
from hamsift.system.tasks import every, in_background, off_loop_if_large
from hamsift.usage.observer import Observer

T = TypeVar("T")

STATE_SECONDS = 0.2
SAMPLER_SECONDS = 2
REVOCATION_SECONDS = 1
# Each has a connection of its own, so that a scrape waits for no write and for no slow page.
READERS = 3
# Past this, a page is shown from the model as it is.
CATCH_UP_SECONDS = 2


class Service:
    def __init__(self, settings: Settings, *, does_upkeep: bool = True) -> None:
        self.settings = settings
        self.counters = Counters(settings)
        self._does_upkeep = does_upkeep
        learner = new_learner(settings, sees_envelopes=True)
        self._policy = learner.policy
        self._store = Store(learner.db, self.counters.failures.labels("ledger").inc)
        self.write = self._store.write
        """This makes a change that touches no lesson, such as a session."""
        self._learner = BackgroundLearner(learner, self._store, self.counters.count_expired)
        self.change = self._learner.write
        """This runs one of a feature's steps that write to the ledger."""
        followers = (feature.follower(does_upkeep=does_upkeep) for feature in FEATURES)
        self._followers = list(filter(None, followers))
        self._batcher = Batcher(self._policy.scorer)
        self._reader = Reader(settings, self._note_overrun)
        self.parse = self._reader.parse
        self._sampler = Sampler(settings.audit.daily_budget, random.Random())
        self._verdicts = VerdictWriter(
            self._store, FEATURES, self._followers, self.counters.verdicts_dropped.inc
        )
        self._observer = Observer(settings, self._learner, self._verdicts, self._reader)
        self._sent = Recorder(self._remember_sent, _sent_bytes)
        self._readers = ThreadPoolExecutor(READERS, "ledger-reader")
        self._views: LifoQueue[View] = LifoQueue()
        self._connections = [open_database(settings, create=False) for _ in range(READERS)]
        for db in self._connections:
            self._views.put(View(db, settings, self._policy))
        self.keyring = Keyring(partial(self.read, holders))
        self._needs: dict[str, int] = {}

    @property
    def ledger_healthy(self) -> bool:
        return self._verdicts.healthy

    def can_judge(self, inlet: Inlet) -> bool:
        """Judging needs the counts, unless the message would pass whatever its verdict."""
        settings = self.settings
        if inlet is Inlet.AMQP:
            return self._learner.has_counts or settings.queues_in_shadow
        return self._learner.has_counts or (settings.shadow and inlet in MAIL_PATH)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with (
            contextlib.aclosing(self._store),
            self._learner.running(self._followers, does_upkeep=self._does_upkeep),
        ):
            await self._publish_state()
            await self._refresh_sampler()
            try:
                async with in_background(
                    self._verdicts.run(),
                    self._sent.run(),
                    self._observer.run(),
                    self.keyring.follow(),
                    every(REVOCATION_SECONDS, self._keep_revoked),
                    every(STATE_SECONDS, self._publish_state),
                    every(SAMPLER_SECONDS, self._refresh_sampler),
                ):
                    yield
            finally:
                await self._stop()

    def reload(self, settings: Settings) -> None:
        self._policy.reload(settings)

    # Judging

    async def check(self, incoming: Incoming) -> Verdict:
        """Raise LedgerError unless `can_judge`. A message that cannot be scored is unsure."""
        opinion, envelope = await self._opinion(incoming), await self._envelope(incoming)
        return self._policy.decide(opinion, envelope, incoming.inlet)

    async def check_each(self, incoming: Incoming) -> list[tuple[Verdict, list[int]]]:
        """Give each verdict with its recipients' places, where each can have a copy."""
        opinion, envelope = await self._opinion(incoming), await self._envelope(incoming)
        return self._policy.decide_each(opinion, envelope, incoming.inlet)

    # Recording what became of a message

    def record_outgoing(self, incoming: Incoming) -> None:
        """Outgoing mail is not judged. Once it is passed on, hashes of its people are kept."""
        assert not isinstance(incoming.content, Text)
        envelope = incoming.envelope
        if sent := sent_mail(incoming.content, envelope):
            self._sent.add(sent)
            self._observer.note_sent(incoming.content, envelope, sent)
        self.counters.outgoing_messages.inc()
        log.info("outgoing", inlet=incoming.inlet, bytes=incoming.size, **_counted(envelope))

    async def earlier_verdict(self, incoming: Incoming, verdict: Verdict) -> Verdict | None:
        """Give what was decided before, if the message has been checked already."""
        excerpt, row = verdict.excerpt, None
        if excerpt and self.ledger_healthy:
            with contextlib.suppress(LedgerError):
                row = await self.read(lambda view: first_delivery(view, incoming, excerpt))
        return _as_then(verdict, row, self.settings) if row else None

    def record(self, incoming: Incoming, verdict: Verdict, fate: Fate = Fate.PASSED) -> None:
        """Store, count and log it. A deferred message will come again, so it is not counted."""
        if verdict.excerpt and verdict.grounds != OWN_DIGEST:
            self._verdicts.add(self._row_for(incoming, verdict, fate))
            if fate is not Fate.DEFERRED:
                self._observer.note_judged(incoming, verdict.id)
        self._count(incoming, verdict, fate)

    async def record_once(self, incoming: Incoming, verdict: Verdict) -> Verdict:
        """Record the verdict, but give a retry with a `message_id` the first verdict instead."""
        if not (incoming.envelope.message_id and verdict.excerpt):
            self.record(incoming, verdict)
            return verdict
        row = self._row_for(incoming, verdict, Fate.PASSED)
        first = await self._verdicts.add_once(row)
        if first.id != row.id:
            return _as_then(verdict, first, self.settings)
        self._count(incoming, verdict, Fate.PASSED)
        return verdict

    def _row_for(self, incoming: Incoming, verdict: Verdict, fate: Fate) -> StoredVerdict:
        draw = self._sampler.consider(verdict, fate)
        envelope = replace(incoming.envelope, upstream_flag=verdict.upstream_flag)
        return verdicts.row_for(verdict, incoming.inlet, envelope, fate, draw)

    def _count(self, incoming: Incoming, verdict: Verdict, fate: Fate) -> None:
        inlet, seconds = incoming.inlet, time.time() - verdict.at
        if fate is not Fate.DEFERRED:
            self.counters.count_message(inlet, verdict, seconds)
            if verdict.shadowed:
                self.counters.count_shadowed(verdict.junk, bool(verdict.upstream_flag))
        _log_message(incoming, verdict, fate, seconds)

    def deferred(self, inlet: Inlet, reason: Deferral, cause: str = "") -> None:
        self.counters.deferrals.labels(reason.value).inc()
        log.warning("deferred", inlet=inlet, reason=reason, cause=cause)

    # Changing the ledger

    async def learn(self, reports: Sequence[Report], act: Act = BY_ITSELF) -> list[Receipt]:
        """The reports are safely stored when it returns. LedgerError means try again later."""
        await self.wait_for_verdicts([(report.about, report.source) for report in reports])
        receipts = await self._learner.learn(reports, act)
        for report, receipt in zip(reports, receipts, strict=True):
            log_receipt(report, receipt)
        return receipts

    async def undo(self, lessons: Sequence[int], act: Act = BY_ITSELF) -> int:
        """Undo reports, and say how many stood. Other writes get their turn between steps."""
        undone = 0
        for step in undo_steps(lessons):
            undone += await self.change(step, act)
            act = Act(act.by)
        if undone:
            await self.change(Learner.note_new_model)
        log.info("undo", lessons=undone)
        return undone

    async def review(
        self, reviewer: Reviewer, step: Callable[[Desk], T], act: Act | None = None
    ) -> T:
        await self.verdicts_stored()
        act = act or Act(reviewer.name or f"({Source.REVIEW})")
        return await self.change(lambda learner: step(Desk(learner, reviewer)), act)

    async def label_campaign(
        self, name: str, label: str, reporter: str, act: Act
    ) -> Labelled | None:
        """Gives None if there is no such campaign."""
        await self._verdicts.flush(followed=True)
        done = await self.change(
            lambda learner: label_campaign(learner, name, label, reporter), act
        )
        if done:
            log.info("campaign_labelled", **done.as_json())
        return done

    async def add_listings(self, listings: Sequence[lists.AnyListing], act: Act) -> None:
        await self.change(lambda learner: lists.add_listings(learner, listings), act)
        for listing in listings:
            log.info("listed", allow=listing.allow)

    async def unlist(self, listed: lists.Listed, act: Act) -> bool:
        if found := await self.change(lambda learner: lists.unlist(learner, listed), act):
            log.info("unlisted")
        return found

    async def erase(self, asked: erasure.Erasure) -> erasure.ErasedJson:
        """LedgerError means try again later, which also finishes an erasure that was cut short."""
        await self.wait_for_verdicts([(asked.reference, Source.API)])
        found, erased = await self.read(lambda view: erasure.find(view, asked)), 0
        if not asked.dry_run:
            purge = partial(Learner.purge, names=list(found.matches))
            erased = (await self._learner.write(purge)).messages
            log.info("erased", messages=erased, by="author" if asked.author else "id")
        return found.as_json(erased, dry_run=asked.dry_run)

    # Reading it

    async def read(self, query: Callable[[View], T]) -> T:
        """Run a query, with this process's verdicts so far in the ledger if it can be written."""

        def run() -> T:
            view = self._views.get()
            try:
                return query(view)
            finally:
                self._views.put(view)

        await self.verdicts_stored()
        return await self._store.wait_for(self._readers, run)

    def model_state(self) -> ModelState:
        """The model's state is in memory, so it is known even while the ledger is failing."""
        return model_state(self._policy)

    def threshold_state(self) -> ThresholdState:
        return threshold_state(self._policy)

    def lessons_needed(self) -> dict[str, int]:
        return self._policy.scorer.lessons_needed()

    async def catch_up(self) -> None:
        """Take in what other processes have learned, without waiting for the next poll."""
        if not self.ledger_healthy:
            return
        with contextlib.suppress(LedgerError, TimeoutError):
            async with asyncio.timeout(CATCH_UP_SECONDS):
                # This is asked first, since following has to queue behind this process's writes.
                if await self.read(is_behind):
                    await self._learner.read(Learner.follow)

    async def read_campaigns(self, query: Callable[[View], T]) -> T:
        """Run a query once this process's verdicts so far are grouped too."""
        await self._verdicts.settle(followed=True)
        return await self.read(query)

    async def counts_digest(self) -> str:
        """Hash the counts as this process holds them, between two changes."""
        return await self._learner.read(lambda learner: learner.counts.digest())

    async def verdicts_stored(self) -> None:
        """Wait briefly for the verdicts so far to be stored. A failing ledger delays nothing."""
        await self._verdicts.settle()

    async def wait_for_verdicts(self, wanted: Sequence[tuple[Reference, Source]]) -> None:
        """Wait until the verdicts that any process has only just given are stored."""
        await self._verdicts.flush()
        await self._learner.wait_for_verdicts(wanted)

    # Behind the scenes

    async def _envelope(self, incoming: Incoming) -> Envelope:
        """Add the verdict of the filter before us to the envelope, if it has any use."""
        settings, content = self.settings, incoming.content
        shadowed = settings.shadow and incoming.inlet in MAIL_PATH
        if isinstance(content, Text) or not (shadowed or settings.upstream.is_named):
            return incoming.envelope
        read = partial(upstream.flag_in, content, upstream.flags_of(settings.upstream))
        flag = await off_loop_if_large(read, incoming.size)
        return replace(incoming.envelope, upstream_flag=flag)

    async def _opinion(self, incoming: Incoming) -> Opinion | None:
        if not self.can_judge(incoming.inlet):
            raise LedgerError("the model is not loaded yet")
        started = time.perf_counter()
        try:
            opinion = await self._batcher.opinion(await self._reader.excerpt(incoming.content))
        except Exception as error:
            log.fault("scoring_failed", error)
            self.counters.failures.labels("scoring").inc()
            return None
        self.counters.scoring_seconds.observe(time.perf_counter() - started)
        return opinion

    def _note_overrun(self, cause: str) -> None:
        log.warning("poison_message", cause=cause)
        self.counters.poison_messages.inc()

    async def _remember_sent(self, mails: list[SentMail]) -> None:
        def drop(_: SentMail, error: Exception) -> None:
            log.fault("outgoing_dropped", error)

        await self._learner.write(
            lambda learner: store_apart(partial(remember_sent, learner), mails, drop)
        )

    async def _refresh_sampler(self) -> None:
        # Draws still in the buffer would be forgotten, and the budget overspent.
        await self.verdicts_stored()
        if self.ledger_healthy:
            with contextlib.suppress(LedgerError):
                await self._store.read(lambda db: self._sampler.refresh(db, time.time()))

    async def _keep_revoked(self) -> None:
        if not (self._does_upkeep and self._store.healthy):
            return
        data_dir = self.settings.data_dir
        with contextlib.suppress(LedgerError):
            if hashes := await self._store.read(lambda db: revocations.forgotten(db, data_dir)):
                await self.write(lambda db: revocations.revoke_again(db, hashes))

    async def _publish_state(self) -> None:
        self.counters.note_process()
        self.counters.clock_doubted.set(self._learner.doubts_clock)
        self.counters.verdicts_buffered.set(self._verdicts.waiting)
        needs = self.lessons_needed()
        if self._learner.has_counts and needs != self._needs:
            self._needs = needs
            if any(needs.values()):
                log.info("model_not_ready", needs=needs, effect="every verdict is unsure")
            else:
                log.info("model_ready")

    async def _stop(self) -> None:
        with contextlib.suppress(LedgerError):
            await self._observer.flush()
        await self._reader.close()
        with contextlib.suppress(LedgerError):
            await self._verdicts.flush()
            await self._sent.flush()
            await self._verdicts.flush(followed=True)
        self._verdicts.set_aside(self.settings.data_dir)
        for db in self._connections:
            db.hurry()
        self._readers.shutdown(cancel_futures=True)
        for db in self._connections:
            db.close()


def _as_then(verdict: Verdict, row: StoredVerdict, settings: Settings) -> Verdict:
    return replace(
        verdict,
        id=row.id,
        at=row.at,
        label=row.label,
        junk=row.label in settings.junk,
        score=row.score,
        threshold=verdict.threshold if row.threshold is None else row.threshold,
        note=Note(row.note) if row.note else None,
        grounds=row.grounds or "",
        lesson=row.lesson,
        passed_over=row.entries_passed_over,
    )


def _sent_bytes(mail: SentMail) -> int:
    return 100 * len(mail.recipients)


def _counted(envelope: Envelope) -> dict[str, object]:
    return {"recipients": len(envelope.recipients), "queue_id": envelope.queue_id or None}


def _log_message(incoming: Incoming, verdict: Verdict, fate: Fate, seconds: float) -> None:
    """The line holds no address, since the log is read by more people than the mail is."""
    details: dict[str, object] = {"note": verdict.note} if verdict.note else {}
    details["bytes"] = incoming.size
    if incoming.envelope.sender is not None:
        details |= _counted(incoming.envelope)
    log.info(
        "message",
        id=verdict.id,
        inlet=incoming.inlet,
        label=verdict.label,
        score=finite(round(verdict.score, 3)),
        fate=fate,
        ms=round(seconds * 1000, 1),
        **details,
    )
