"""One change to the lessons, in which the ledger and the counts move together.

A transaction takes the ledger's one lock, and first brings this process's counts up to date. Its
user then opens the history of a message, adds or withdraws reports, and saves it. Saving works out
which report should now be the lesson. If that is another than before, the old lesson is subtracted
from the counts and the new one is added, and both steps go into the journal, from which every other
process repeats them. The features are told of each step, in the same transaction.

The counts change at once, and not at the commit, because what a lesson adds depends on the lessons
before it. So if the commit fails, the steps are taken back in reverse.
"""

import contextlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, cast

from hamsift.core.acts import Act
from hamsift.core.feature import Feature
from hamsift.core.learning import clock
from hamsift.core.learning.history import History
from hamsift.core.ledger import facts, journal, messages, reports, words
from hamsift.core.ledger.facts import Fact
from hamsift.core.ledger.journal import ADD, REMEMBER, SUBTRACT, Change, Head
from hamsift.core.records import NOT_STORED, StoredMessage, StoredReport
from hamsift.core.report import Rank
from hamsift.core.scoring.counts import Counts
from hamsift.settings import Settings
from hamsift.store.database import Database
from hamsift.store.stamps import Stamp
from hamsift.system.errors import LedgerError
from hamsift_filters.message import Excerpt


@contextlib.contextmanager
def transaction(
    db: Database,
    counts: Counts,
    now: float,
    settings: Settings,
    features: Sequence[Feature],
    catch_up: Callable[[], Head],
    act: Act,
) -> Iterator["Transaction"]:
    begun = None
    try:
        with db.locked():
            head = catch_up()
            act.check(db)
            now = clock.stamp(head, now)
            begun = Transaction(db, counts, head, now, settings, features, act.by)
            yield begun
            stamp = begun.finish()
    except BaseException:
        # If only the commit's reply was lost, following the journal brings the changes back.
        if begun:
            begun.revert_counts()
        raise
    counts.position, counts.stamp = head.last_change, stamp
    if counts.known.serial != head.last_fact:
        # The change is safe, and the next round of following would bring these too.
        with contextlib.suppress(LedgerError), db.reading():
            catch_up()


class Pending(ABC):
    """A feature gathers changes here during a transaction, and writes them at its end."""

    def __init__(self, transaction: "Transaction") -> None:
        self.transaction = transaction

    @abstractmethod
    def finish(self) -> None: ...


P = TypeVar("P", bound=Pending)


class Transaction:
    def __init__(
        self,
        db: Database,
        counts: Counts,
        head: Head,
        now: float,
        settings: Settings,
        features: Sequence[Feature],
        by: str,
    ) -> None:
        self.by = by
        self.counts = counts
        self.head = head
        self.now = now
        self.settings = settings
        self.features = features
        self.receipts: Counter[tuple[str, str]] = Counter()
        self._db = db
        self._added: dict[str, StoredMessage] = {}
        self._unwritten_messages: list[StoredMessage] = []
        self._unwritten_reports: list[StoredReport] = []
        self._changes: list[Change] = []
        self._inverses: list[tuple[Change, Excerpt]] = []
        self._facts: dict[tuple[int, int], Fact] = {}
        self._pending: dict[type[Pending], Pending] = {}

    @property
    def db(self) -> Database:
        """New rows wait until the ledger is next used, so that a run of them is written at once."""
        messages.add(self._db, self._unwritten_messages)
        reports.add(self._db, self._unwritten_reports)
        self._unwritten_messages, self._unwritten_reports = [], []
        return self._db

    def open(self, message: StoredMessage, *, for_label_from: str = "") -> History:
        """Given a user who is to add a label, only the reports that bear on that are read."""
        message = self._added.get(message.name, message)
        if message.id == NOT_STORED:
            return History(message, [])
        if for_label_from:
            return History(message, reports.bearing_on(self.db, message.id, for_label_from))
        return History.read(self.db, message)

    def open_by_report(self, report: StoredReport) -> History:
        return self.open(messages.of_report(self.db, report.message))

    def next_report_id(self) -> int:
        self.head.last_report += 1
        return self.head.last_report

    def save(self, history: History, *, regrade: bool = True) -> None:
        """Put the right report in force, and store all that changed."""
        if history.message.id == NOT_STORED:
            history.message = history.message._replace(id=history.reports[0].id)
            self._added[history.message.name] = history.message
            self._unwritten_messages.append(history.message)
        before = history.as_stored()
        self._swap_lesson(history, before.lesson, history.rightful_lesson())
        self._store_reports(history)
        for fingerprint in {row.fingerprint for row in (*history.reports, *before.reports)}:
            if fingerprint is not None:
                self._remember(history.message, fingerprint)
        for feature in self.features if regrade else ():
            feature.regrade(self, before, history)
        if not history.reports:
            messages.drop(self.db, history.message.id, self.head.last_change)

    def undo(self, report: StoredReport) -> None:
        """Withdraw a report for good, which brings back any report beneath it."""
        history = self.open_by_report(report)
        history.undo(report.id, self.now, self.by)
        self.save(history)

    def set_fact(self, fact: Fact) -> None:
        self._facts[fact.kind, fact.key] = fact

    def remove_facts(self, keys: Sequence[tuple[int, int]]) -> int:
        for kind, key in keys:
            self.set_fact(Fact(kind, key, None))
        return len(keys)

    def pending(self, kind: type[P]) -> P:
        if kind not in self._pending:
            self._pending[kind] = kind(self)
        return cast(P, self._pending[kind])

    def finish(self) -> Stamp:
        db = self.db
        for pending in self._pending.values():
            pending.finish()
        facts.write(db, list(self._facts.values()), self.now, self.head.last_fact)
        self.head.last_fact += len(self._facts)
        journal.add_changes(db, self._changes)
        reports.count_receipts(db, self.receipts)
        return journal.write_head(db, self.head)

    def revert_counts(self) -> None:
        for change, excerpt in reversed(self._inverses):
            self.counts.apply(change, excerpt)

    def _swap_lesson(
        self, history: History, old: StoredReport | None, new: StoredReport | None
    ) -> None:
        for report in history.reports:
            report.in_force = int(report is new)
        if old and new and (old.label, old.weight) == (new.label, new.weight):
            # Agreement must not train a message twice, nor move the counts.
            new.increment = old.increment
            # Each rank up to a user's counts for more: for readiness, and then for senders.
            if min(old.rank, Rank.USER) == min(new.rank, Rank.USER):
                return
        if old:
            self._count(history.message, SUBTRACT, old)
        if new:
            self._count(history.message, ADD, new)

    def _count(self, message: StoredMessage, sign: int, lesson: StoredReport) -> None:
        assert lesson.label is not None
        excerpt, first_time = message.excerpt, lesson.increment is None
        if first_time:
            lesson.increment = self.counts.learn(excerpt, lesson.label, lesson.rank, lesson.weight)
        change = self._journal(message, sign, lesson.label, lesson.rank, lesson.increment)
        if not first_time:
            self.counts.apply(change, excerpt)
        self._inverses.append((change._replace(sign=-sign), excerpt))
        for feature in self.features:
            feature.lesson_changed(self, message, lesson, sign)

    def _remember(self, message: StoredMessage, fingerprint: int) -> None:
        word = words.last_word(self.db, fingerprint)
        label, earlier = word.label if word else None, self.counts.remembered.get(fingerprint)
        if label != earlier:
            packed = fingerprint.to_bytes(8, signed=True)
            change = self._journal(message, REMEMBER, label, 0, packed)
            self.counts.apply(change, message.excerpt)
            self._inverses.append((change._replace(label=earlier), message.excerpt))

    def _journal(
        self, message: StoredMessage, sign: int, label: str | None, rank: int, data: bytes | None
    ) -> Change:
        self.head.last_change += 1
        change = Change(self.head.last_change, message.id, sign, label, rank, data)
        self._changes.append(change)
        return change

    def _store_reports(self, history: History) -> None:
        for report in history.reports:
            report.message = history.message.id
            if report.id not in history.stored:
                self._unwritten_reports.append(report)
            elif report != history.stored[report.id]:
                reports.update(self.db, report)
                if report.stands != history.stored[report.id].stands:
                    self._report_changed(report.id, deleted=False)
        for report_id in history.stored.keys() - {report.id for report in history.reports}:
            self._report_changed(report_id, deleted=True)
            reports.delete(self.db, report_id)

    def _report_changed(self, report_id: int, *, deleted: bool) -> None:
        for feature in self.features:
            feature.report_changed(self, report_id, deleted=deleted)
