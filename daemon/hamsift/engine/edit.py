"""A change to the lessons: ledger, counts and quality totals move together or not at all."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence

from hamsift.engine.case import Case
from hamsift.engine.counts import Counts
from hamsift.ledger import Database, journal, reporters, reports, reviews, tallies
from hamsift.ledger.journal import Change, Head
from hamsift.ledger.reporters import Record
from hamsift.ledger.reports import MessageRow, ReportRow
from hamsift_filters.message import Excerpt
from hamsift_filters.quality import Cell


@contextlib.contextmanager
def editing(db: Database, counts: Counts, now: float) -> Iterator["Edit"]:
    edit = None
    try:
        with db.writing():
            db.lock()
            head = journal.read_head(db)
            counts.follow(db, head)
            edit = Edit(db, counts, head, now)
            yield edit
            edit.finish()
    except BaseException:
        # If only the commit's reply was lost, following the journal brings the changes back.
        if edit:
            edit.revert_counts()
        raise
    counts.position = head.last_change


class Edit:
    """Counts change as it goes, since each lesson's increment depends on those before."""

    def __init__(self, db: Database, counts: Counts, head: Head, now: float) -> None:
        self.db = db
        self.counts = counts
        self.head = head
        self.now = now
        self.receipts: Counter[tuple[str, str]] = Counter()
        self._changes: list[Change] = []
        self._inverses: list[tuple[Change, Excerpt]] = []
        self._regraded: Counter[tuple[int, Cell]] = Counter()

    def open(self, message: MessageRow) -> Case:
        return Case(message, reports.about(self.db, message.id) if message.id else [])

    def next_report_id(self) -> int:
        self.head.last_report += 1
        return self.head.last_report

    def settle(self, case: Case, *, regrade: bool = True) -> None:
        """Put the right report in force, and store all that changed."""
        if not case.message.id:
            case.message = case.message._replace(id=case.history[0].id)
            reports.add_messages(self.db, [case.message])
        before = case.before()
        self._swap_lesson(case, before.lesson, case.lesson)
        self._store_reports(case)
        if any(report.fingerprint is not None for report in (*case.history, *before.history)):
            self._remember(case)
        if regrade:
            self._regrade(before, case)
            if before.review or case.review:
                self._note_review(before, case)
        if not case.history:
            reports.drop_message(self.db, case.message.id, self.head.last_change)

    def introduce(self, cases: Sequence[Case]) -> None:
        """As `settle`, but in bulk, for new messages with one import each and no verdict."""
        for case in cases:
            (report,) = case.history
            case.message = case.message._replace(id=report.id)
            report.message, report.in_force = report.id, 1
            self._apply(case, 1, report)
        reports.add_messages(self.db, [case.message for case in cases])
        reports.add(self.db, [case.history[0] for case in cases])

    def withdraw(self, report: ReportRow) -> None:
        case = self.open(reports.message(self.db, report.message))
        for row in case.history:
            if row.id == report.id and row.stands:
                row.withdrawn_at = self.now
        self.settle(case)

    def finish(self) -> None:
        journal.add_changes(self.db, self._changes)
        tallies.add(self.db, self._regraded)
        reports.count_receipts(self.db, self.receipts)
        journal.write_head(self.db, self.head)

    def revert_counts(self) -> None:
        for change, excerpt in reversed(self._inverses):
            self.counts.apply(change, excerpt)

    def _swap_lesson(self, case: Case, old: ReportRow | None, new: ReportRow | None) -> None:
        for report in case.history:
            report.in_force = int(report is new)
        if old and new and (old.label, old.weight) == (new.label, new.weight):
            # Agreement must not train a message twice, nor move the counts.
            new.increment = old.increment
            if bool(old.rank) == bool(new.rank):
                return
        if old:
            self._apply(case, -1, old)
        if new:
            self._apply(case, 1, new)

    def _apply(self, case: Case, sign: int, report: ReportRow) -> None:
        assert report.label is not None
        fresh = report.increment is None
        if fresh:
            report.increment = self.counts.learn(
                case.excerpt, report.label, report.rank, report.weight
            )
        change = self._journal(case, sign, report.label, report.rank, report.increment)
        if not fresh:
            self.counts.apply(change, case.excerpt)
        self._inverses.append((change._replace(sign=-sign), case.excerpt))

    def _remember(self, case: Case) -> None:
        fingerprint = case.excerpt.fingerprint
        label = reports.remembered_label(self.db, fingerprint)
        if label != (earlier := self.counts.remembered.get(fingerprint)):
            change = self._journal(case, 0, label)
            self.counts.apply(change, case.excerpt)
            self._inverses.append((change._replace(label=earlier), case.excerpt))

    def _journal(
        self, case: Case, sign: int, label: str | None, rank: int = 0, added: bytes | None = None
    ) -> Change:
        self.head.last_change += 1
        change = Change(self.head.last_change, case.message.id, sign, label, rank, added)
        self._changes.append(change)
        return change

    def _store_reports(self, case: Case) -> None:
        for report in case.history:
            report.message = case.message.id
            if report.id not in case.stored:
                reports.add(self.db, [report])
            elif report != case.stored[report.id]:
                reports.update(self.db, report)
        for report_id in case.stored.keys() - {report.id for report in case.history}:
            reports.delete(self.db, report_id)

    def _regrade(self, before: Case, after: Case) -> None:
        for case, amount in ((before, -1), (after, 1)):
            if case.message.judged_at is not None and (cell := case.cell):
                self._regraded[tallies.minute(case.message.judged_at), cell] += amount

    def _note_review(self, before: Case, after: Case) -> None:
        reviews.set_answered(self.db, after.message.name, after.review is not None)
        for case, amount in ((before, -1), (after, 1)):
            for name, right in case.reviewed_reporters().items():
                amounts = Record(confirmed=amount) if right else Record(overruled=amount)
                reporters.add(self.db, name, amounts)
