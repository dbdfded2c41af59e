"""Everything that changes the lessons, over one connection. It blocks, so a daemon wraps it."""

import contextlib
import os
from collections.abc import Callable, Sequence
from functools import partial

from hamsift.core.acts import BY_COMMAND, Act
from hamsift.core.feature import AGE, Chore, Expiry, Feature, Purged
from hamsift.core.ids import HOUR
from hamsift.core.learning import belonging, clock, following, purging, retention, retraining
from hamsift.core.learning.retraining import Retraining
from hamsift.core.learning.teacher import Teacher
from hamsift.core.learning.transaction import Transaction, transaction
from hamsift.core.ledger import journal, messages, provenance, selections, unstored
from hamsift.core.ledger.journal import ADD, Head
from hamsift.core.report import Receipt, Report, Selection
from hamsift.core.scoring.policy import Policy
from hamsift.core.view import View
from hamsift.settings import Settings
from hamsift.store import migrations
from hamsift.store.database import Database
from hamsift.system import log
from hamsift.system.batches import batched
from hamsift.system.errors import UserError

UNDO_STEP = 200
SNAPSHOT_AFTER_CHANGES = 1000
# A full disk still has room for a small write now and then, but not for one of this size.
PROBE_BYTES = 2**20


class Learner:
    """Use a learner from one thread. Its `policy` may be used from any."""

    def __init__(
        self,
        settings: Settings,
        db: Database,
        policy: Policy,
        features: Sequence[Feature],
        clock: Callable[[], float],
    ) -> None:
        self.settings = settings
        self.db = db
        self.policy = policy
        self.features = features
        self.clock = clock
        self.counts = policy.scorer.counts
        self.known_labels: tuple[str, ...] | None = None
        """If these are set, the learner refuses to follow the ledger to any other label."""
        self.check_head: Callable[[Head], None] = lambda _head: None
        """This may raise, to keep the counts from following a ledger that is not the site's."""
        self.act = BY_COMMAND
        """The transactions that follow are part of this act."""
        self.doubts_clock = False
        self.on_expiry: Callable[[str, int], None] = lambda _what, _count: None

    @property
    def view(self) -> View:
        return View(self.db, self.settings, self.policy, self.clock)

    def open(self) -> None:
        """Migrate the ledger, and load its model, even if the settings name another."""
        self.load()
        self.take_in_unstored()

    def load(self) -> None:
        """Migrate the ledger and load its model. A ledger that is in use already is only read."""
        if not following.stored_spec(_prepare(self.db, self.settings)):
            Retraining(self.db, self.settings).run()
        while self.follow().replay_after is not None:
            self._replay_some()

    def migrate(self) -> int:
        """Bring a ledger that exists to the current format, and give the format that it had."""
        if not (was := migrations.version_if_made(self.db)):
            raise UserError(f"there is no ledger at {self.db.name} to migrate")
        self.load()
        return was

    def _replay_some(self) -> None:
        """A migration has asked that the features be shown the stored lessons again."""
        with self.transaction() as begun:
            if (after := begun.head.replay_after) is None:
                return
            page = messages.page_after(begun.db, after)
            provenance.note_stored(begun.db, page, self.settings)
            for message in page:
                if lesson := begun.open(message).lesson:
                    for feature in self.features:
                        feature.lesson_changed(begun, message, lesson, ADD)
            begun.head.replay_after = page[-1].id if page else None
            if not page:
                following.remember_afresh(begun.db, self.counts, begun.head)

    def take_in_unstored(self) -> None:
        unstored.take_in(self.db, self.settings.data_dir, self.features)

    def impose_model(self, *, even_if_current: bool = False) -> bool:
        """Open the ledger with the model in the settings, and say whether it was retrained.

        Only `even_if_current`, which is the operator's order, changes a shared ledger's model.
        """
        head = _prepare(self.db, self.settings)
        if (
            retraining.wanted_spec(head, self.settings) != self.settings.spec
            and not even_if_current
        ):
            raise retraining.another_model(head, self.settings)
        due = even_if_current or retraining.is_due(self.db, self.settings)
        if due:
            Retraining(self.db, self.settings, asked=even_if_current).run()
        self.known_labels = self.settings.label_names
        self.load()
        return due and head.last_report > 0

    def follow(self) -> Head:
        with self.db.reading():
            return self.caught_up()

    def caught_up(self) -> Head:
        """Follow the ledger, for a caller that is in a transaction already."""
        head = journal.read_head(self.db)
        self.check_head(head)
        following.follow(self.db, self.counts, head, self.known_labels)
        return head

    def transaction(self) -> contextlib.AbstractContextManager[Transaction]:
        """A transaction takes the ledger's lock, and brings the counts up to date."""
        # An act's own first step changes the version, so only that step checks it.
        act, self.act = self.act, Act(self.act.by)
        return transaction(
            self.db, self.counts, self.clock(), self.settings, self.features, self.caught_up, act
        )

    def learn(self, batch: Sequence[Report]) -> list[Receipt]:
        """All the reports are safely stored when this returns, or none is and it raises."""
        with self.transaction() as begun:
            return self.teach(begun, batch)

    def teach(self, begun: Transaction, batch: Sequence[Report]) -> list[Receipt]:
        """Learn the reports within a transaction that does more."""
        receipts = Teacher(begun, self.policy).learn(batch)
        provenance.note_reports(begun.db, batch, receipts, self.settings)
        return receipts

    def undo(self, selection: Selection) -> int:
        """Withdraw reports, which brings back any beneath them, and say how many."""
        undone = sum(step(self) for step in undo_steps(selections.undoable_ids(self.db, selection)))
        if undone:
            self.note_new_model()
        return undone

    def purge(self, names: Sequence[str], user: str = "") -> Purged:
        return purging.purge_and_scrub(self.transaction, names, user)

    def probe(self) -> None:
        """Raise LedgerError unless the ledger has room, and takes a write as a report's."""
        with self.transaction() as begun:
            begun.db.run("DELETE FROM probe")
            begun.db.insert("probe", [(0, os.urandom(PROBE_BYTES))])
        with self.db.writing():
            self.db.run("DELETE FROM probe")
        self.take_in_unstored()

    def note_new_model(self) -> None:
        for feature in self.features:
            feature.model_changed(self)

    def chores(self) -> list[Chore]:
        """Give one round of upkeep. Repeat each chore until it gives False."""
        self._check_clock()
        return [
            *(chore for feature in self.features for chore in feature.chores(self)),
            *map(self._expiring, retention.expiries_of(self.features)),
            self.snapshot,
        ]

    def _check_clock(self) -> None:
        with self.transaction() as begun:
            now = self.clock()
            left = clock.observe(begun.db, begun.head, now)
        if left and not self.doubts_clock:
            log.warning(
                "clock_doubted",
                jump_hours=round((now - begun.head.clock) / HOUR, 1),
                believed_in_hours=round(left / HOUR, 1),
                effect="nothing expires by age",
            )
        elif self.doubts_clock and not left:
            log.info("clock_believed")
        self.doubts_clock = bool(left)

    def believes_clock(self, begun: Transaction) -> bool:
        """Every step asks this, since the clock can jump in the middle of a pass."""
        return not any(clock.has_jumped(begun.head, at) for at in (begun.now, self.clock()))

    def _expiring(self, expiry: Expiry) -> Chore:
        left = expiry.per_pass

        def step() -> bool:
            nonlocal left
            with self.transaction() as begun:
                if expiry.cause == AGE and not self.believes_clock(begun):
                    return False
                count = expiry.step(begun, self.settings, min(left, expiry.per_step))
            if count:
                log.info("expired", what=expiry.what, cause=expiry.cause, count=count)
                self.on_expiry(expiry.what, count)
            left -= count
            return count > 0 and left > 0

        return step

    def snapshot(self, after_changes: int = SNAPSHOT_AFTER_CHANGES) -> bool:
        """Save the counts if the snapshot is at least this many changes behind."""
        head = journal.read_head(self.db)
        if head.last_change - head.snapshot < after_changes:
            return False
        with self.transaction() as begun:
            following.save_snapshot(begun.db, self.counts, begun.head)
        return True


def undo_steps(numbers: Sequence[int]) -> list[Callable[[Learner], int]]:
    """A large undo goes in steps, so that it does not keep others from the ledger."""

    def step(some: tuple[int, ...], learner: Learner) -> int:
        with learner.transaction() as begun:
            chosen = selections.selected(begun.db, Selection(some), forgotten=True)
            for report in chosen:
                begun.undo(report)
        return len(chosen)

    return [partial(step, tuple(some)) for some in batched(numbers, UNDO_STEP)]


def _prepare(db: Database, settings: Settings) -> Head:
    """Migrate the ledger, and see that it is this site's."""
    if not belonging.has_lessons(db):
        belonging.check_none_left_behind(db, settings)
    migrations.migrate(db)
    if settings.ledger.url and not journal.read_head(db).site:
        with db.locked():
            db.run("UPDATE head SET site = ? WHERE site = ''", settings.site)
    head = journal.read_head(db)
    belonging.check_site(db, head, settings)
    return head


def prepare_ledger(learner: Learner) -> None:
    """Migrate before a daemon starts, and fail at once on a fault that will not pass."""
    with contextlib.closing(learner.db) as db:
        prepare_to_serve(db, learner.settings)
        if journal.read_head(db).replay_after is not None:
            learner.load()


def prepare_to_serve(db: Database, settings: Settings) -> None:
    migrations.check_whole(db)
    if not belonging.has_lessons(db):
        belonging.check_none_lost(db, settings)
    before = migrations.version(db)
    head = _prepare(db, settings)
    if 0 < before < len(migrations.STEPS):
        log.info("migrated", format=len(migrations.STEPS), was=before)
    in_use, known = following.stored_spec(head), set(settings.label_names)
    if in_use and in_use != settings.spec:
        retraining.check_labels(db, settings)
    if not known.issuperset(retraining.wanted_spec(head, settings).labels):
        raise retraining.another_model(head, settings)
    # A model with a label that the settings lack cannot serve until the new one is built.
    if in_use and not known.issuperset(in_use.labels):
        Retraining(db, settings).run()
        log.info("retrained", model=settings.model.kind)
