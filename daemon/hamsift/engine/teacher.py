"""Decides what a report changes, and says so in a receipt."""

from collections.abc import Sequence

from hamsift.engine import importing, trust
from hamsift.engine.case import Case
from hamsift.engine.edit import Edit
from hamsift.engine.judge import Judge
from hamsift.engine.lookup import find_message
from hamsift.engine.report import FORGET, PUBLIC, Outcome, Rank, Reason, Receipt, Report, Source
from hamsift.ledger import reporters, reports
from hamsift.ledger.reporters import Record
from hamsift.ledger.reports import ReportRow
from hamsift.ledger.tallies import DAY
from hamsift.settings import Settings


class Teacher:
    def __init__(self, judge: Judge, settings: Settings) -> None:
        self._judge = judge
        self._settings = settings

    def learn(self, edit: Edit, batch: Sequence[Report]) -> list[Receipt]:
        unseen, labels = importing.strangers(edit.db, batch), edit.counts.model.spec.labels
        edit.counts.expect([report.excerpt for report in batch if report.excerpt])
        receipts: list[Receipt] = []
        introduced: list[Case] = []
        for place, report in enumerate(batch):
            if (message := unseen.get(place)) and report.label in labels and not report.flaw:
                introduced.append(case := Case(message, [], report.excerpt))
                case.history.append(_row(edit, case, report, 1.0))
                receipts.append(Receipt(Outcome.LEARNED, Reason.NEW, report.label, message.name))
            else:
                # It may be a copy of one of them.
                edit.introduce(introduced)
                introduced = []
                receipts.append(self._handle(edit, report))
            edit.receipts[str(report.source), str(receipts[-1].outcome)] += 1
        edit.introduce(introduced)
        return receipts

    def _handle(self, edit: Edit, report: Report) -> Receipt:
        if report.flaw:
            return Receipt.refusal(report, report.flaw)
        if report.label != FORGET and report.label not in edit.counts.model.spec.labels:
            return Receipt.refusal(report, Reason.UNKNOWN_LABEL)
        found = find_message(edit.db, report)
        if isinstance(found, Reason):
            return Receipt.refusal(report, found)
        case = edit.open(found)
        before = self._score(case, report)
        outcome, reason = self._consider(edit, case, report)
        after = self._score(case, report)
        return Receipt(outcome, reason, report.label, found.name, before, after)

    def _score(self, case: Case, report: Report) -> float | None:
        in_bulk = report.source in (Source.IMPORT, Source.SILENCE)
        return None if in_bulk else self._judge.judge(case.excerpt).score

    def _consider(self, edit: Edit, case: Case, report: Report) -> tuple[Outcome, Reason]:
        if report.redelivered and reports.was_delivered(edit.db, report.delivery or 0):
            return Outcome.UNCHANGED, Reason.REDELIVERED
        if report.label == FORGET:
            return self._forget(edit, case, report)
        if _is_repeat(case, report):
            return Outcome.UNCHANGED, _why_unchanged(case, report)
        limit = self._settings.feedback.public_daily_limit
        if not report.trusted and reports.count_since(edit.db, PUBLIC, edit.now - DAY) >= limit:
            return Outcome.REFUSED, Reason.DAILY_LIMIT
        old = case.lesson
        weight = self._weigh(edit, case, report)
        self._log(edit, case, report, weight)
        if not weight:
            return Outcome.REFUSED, Reason.DISTRUSTED
        if old is None:
            return Outcome.LEARNED, Reason.NEW
        if case.lesson is old or old.label == report.label:
            return Outcome.UNCHANGED, _why_unchanged(case, report)
        return Outcome.REPLACED, Reason.CORRECTED

    def _forget(self, edit: Edit, case: Case, report: Report) -> tuple[Outcome, Reason]:
        withdrawn = [row for row in case.history if row.stands and row.rank <= report.rank]
        for row in withdrawn:
            row.withdrawn_at = edit.now
        if withdrawn:
            self._log(edit, case, report)
        if case.lesson:
            return Outcome.UNCHANGED, Reason.OUTRANKED
        if withdrawn:
            return Outcome.FORGOTTEN, Reason.WITHDRAWN
        return Outcome.UNCHANGED, Reason.NOTHING_TO_FORGET

    def _weigh(self, edit: Edit, case: Case, report: Report) -> float:
        """Also adds the report to its reporter's record."""
        settings, name = self._settings, report.reporter_name
        if report.rank is Rank.SELF_TAUGHT:
            return settings.silence.weight
        if report.rank is Rank.REVIEWER or report.source is Source.IMPORT:
            return 1.0
        record, said = reporters.get(edit.db, name), case.message.said
        corrects = said is not None and (said in settings.junk) != (report.label in settings.junk)
        reporters.add(edit.db, name, Record(reports=1, corrections=int(corrects)))
        if corrects and not case.review:
            trust.maybe_check(
                edit.db, settings, case.message.name, record.corrections + 1, edit.now
            )
        return trust.standing(name, record, settings).weight

    def _log(self, edit: Edit, case: Case, report: Report, weight: float = 0.0) -> None:
        case.history.append(_row(edit, case, report, weight))
        edit.settle(case)


def _row(edit: Edit, case: Case, report: Report, weight: float) -> ReportRow:
    personal = report.source is not Source.IMPORT and report.rank > Rank.SELF_TAUGHT
    return ReportRow(
        id=edit.next_report_id(),
        message=case.message.id,
        at=edit.now,
        label=None if report.label == FORGET else report.label,
        rank=int(report.rank),
        source=str(report.source),
        reporter=report.reporter_name,
        weight=weight,
        fingerprint=case.excerpt.fingerprint if personal else None,
        delivery=report.delivery,
    )


def _is_repeat(case: Case, report: Report) -> bool:
    peers = [row for row in case.history if row.stands and row.rank == report.rank]
    importing = report.source is Source.IMPORT
    own = [
        row
        for row in peers
        if row.reporter == report.reporter_name and (row.source == Source.IMPORT) == importing
    ]
    if not own or own[-1].label != report.label:
        return False
    # Importing a mailbox again must not overturn the corrections made since.
    return importing or peers[-1].label == report.label


def _why_unchanged(case: Case, report: Report) -> Reason:
    lesson = case.lesson
    overruled = lesson and lesson.rank > report.rank and lesson.label != report.label
    return Reason.OUTRANKED if overruled else Reason.REPEAT
