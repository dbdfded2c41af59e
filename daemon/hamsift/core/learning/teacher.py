"""Decides what a report changes, and says so in a receipt. Imports are reports like any other."""

from collections.abc import Sequence

from msgspec.structs import replace

from hamsift.core.content.reading import why_no_lesson
from hamsift.core.ids import DAY
from hamsift.core.learning.history import History
from hamsift.core.learning.lookup import Finder
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import messages, reports, verdicts
from hamsift.core.ledger.words import last_word
from hamsift.core.records import DAMAGED, StoredMessage, StoredReport
from hamsift.core.report import (
    FORGET,
    PUBLIC,
    Audience,
    Outcome,
    Rank,
    Reach,
    Reason,
    Receipt,
    Report,
    Source,
)
from hamsift.core.scoring.policy import Policy
from hamsift_filters.message.addresses import plain
from hamsift_filters.message.fingerprint import CONTENT_PREFIX

_Effect = tuple[Outcome, Reason]


class Teacher:
    """A teacher serves one transaction."""

    def __init__(self, transaction: Transaction, policy: Policy) -> None:
        self._transaction = transaction
        self._counts = transaction.counts
        self._policy = policy
        self._features = transaction.features

    def learn(self, batch: Sequence[Report]) -> list[Receipt]:
        finder = Finder(self._transaction.db, [report.about for report in batch])
        subjects = [
            Receipt.refusal(each, flaw) if (flaw := self._flaw(each)) else finder.subject_of(each)
            for each in batch
        ]
        self._counts.expect([each.excerpt for each in subjects if isinstance(each, StoredMessage)])
        receipts = []
        for report, subject in zip(batch, subjects, strict=True):
            if isinstance(subject, Receipt):
                receipt = subject
            elif report.label == FORGET:
                copies = [subject, *finder.twins(report.about, subject)]
                each = [self._handle(report, copy) for copy in copies]
                receipt = next((r for r in each if r.outcome is not Outcome.UNCHANGED), each[0])
            elif unfit := _why_unfit(subject):
                receipt = Receipt.refusal(report, unfit)
            else:
                receipt = self._handle(report, subject)
            self._transaction.receipts[str(report.source), str(receipt.outcome)] += 1
            receipts.append(receipt)
        self._note_owners(batch, receipts)
        return receipts

    def _note_owners(self, batch: Sequence[Report], receipts: Sequence[Receipt]) -> None:
        """A lesson outlives its verdict's envelope, and an import never had one."""
        db = self._transaction.db
        owners = [
            (user, receipt.id)
            for report, receipt in zip(batch, receipts, strict=True)
            for user in report.about.mailboxes
        ]
        new = [receipt.id for receipt in receipts if receipt.outcome is Outcome.LEARNED]
        for row in verdicts.with_ids(db, [n for n in new if not n.startswith(CONTENT_PREFIX)]):
            envelope = row.envelope
            people = (envelope.sender, envelope.login, *envelope.recipients)
            owners += [(user, row.id) for user in people if user]
        if owners:
            messages.add_owners(db, {(plain(user), name) for user, name in owners})

    def _flaw(self, report: Report) -> Reason | None:
        known = report.label == FORGET or report.label in self._counts.model.spec.labels
        flaw = report.flaw or (None if known else Reason.UNKNOWN_LABEL)
        refusals = (each.why_refused(self._transaction.db, report) for each in self._features)
        return flaw or next(filter(None, refusals), None)

    def _handle(self, report: Report, message: StoredMessage) -> Receipt:
        before = self._score(report, message)
        if report.redelivered and reports.was_delivered(self._transaction.db, report.delivery or 0):
            outcome, reason = Outcome.UNCHANGED, Reason.REDELIVERED
        elif report.label == FORGET:
            outcome, reason = self._forget(report, message)
        else:
            outcome, reason = self._label(report, message)
        after = self._score(report, message)
        receipt = Receipt(outcome, reason, report.label, message.name, before, after)
        may_decide = report.trusted and report.is_personal and report.label != FORGET
        if not may_decide or outcome is Outcome.REFUSED:
            return receipt
        if self._counts.remembered.get(message.excerpt.fingerprint) == report.label:
            receipt = replace(receipt, copies_for=Audience.EVERYONE)
        for feature in self._features:
            receipt = feature.receipt(self._transaction, report, message, receipt)
        if after is not None and receipt.copies_for is Audience.RECIPIENT:
            return replace(
                receipt, score_after=self._policy.as_reported(message.excerpt, after, report.label)
            )
        return receipt

    def _score(self, report: Report, message: StoredMessage) -> float | None:
        return self._policy.judge(message.excerpt).score if report.is_personal else None

    def _label(self, report: Report, message: StoredMessage) -> _Effect:
        # The audit grades a drawn message by all of its reports.
        user = report.reporter_name if report.is_users_label and not message.drawn else ""
        history = self._transaction.open(message, for_label_from=user)
        if _gives_way(report, history):
            return Outcome.UNCHANGED, Reason.SETTLED
        if _is_outdated(report, history):
            return Outcome.UNCHANGED, Reason.OUTDATED
        overtaken = self._is_overtaken(report, history) or any(
            each.is_news(self._transaction, report, history.message) for each in self._features
        )
        if _is_repeat(report, history) and not overtaken:
            return Outcome.UNCHANGED, _why_unchanged(report, history)
        if not report.trusted and self._public_limit_is_reached():
            return Outcome.REFUSED, Reason.DAILY_LIMIT
        old = history.lesson
        stored = self._add(report, history)
        self._transaction.save(history)
        for feature in self._features:
            feature.report_added(self._transaction, report, history.message, stored)
        if not stored.weight:
            return Outcome.REFUSED, Reason.DISTRUSTED
        if old is None:
            return Outcome.LEARNED, Reason.NEW
        if not overtaken and (history.lesson is old or old.label == report.label):
            return Outcome.UNCHANGED, _why_unchanged(report, history)
        return Outcome.REPLACED, Reason.CORRECTED

    def _forget(self, report: Report, message: StoredMessage) -> _Effect:
        history = self._transaction.open(message)
        if reached := history.within_reach(report.rank):
            if refusal := _why_not_forget(report, reached):
                return Outcome.REFUSED, refusal
            request = self._add(report, history)
            if request.weight:
                history.forget(request)
            self._transaction.save(history)
            if not request.weight:
                return Outcome.REFUSED, Reason.DISTRUSTED
        if history.lesson:
            return Outcome.UNCHANGED, Reason.OUTRANKED
        if reached:
            return Outcome.FORGOTTEN, Reason.WITHDRAWN
        return Outcome.UNCHANGED, Reason.NOTHING_TO_FORGET

    def _is_overtaken(self, report: Report, history: History) -> bool:
        """Say whether the report agrees with the lesson, but a word on a copy has since won."""
        lesson, fingerprint = history.lesson, history.message.excerpt.fingerprint
        if not (lesson and lesson.label == report.label and report.is_personal):
            return False
        if self._counts.remembered.get(fingerprint) in (None, report.label):
            return False
        word = last_word(self._transaction.db, fingerprint)
        return word is not None and word.rank <= report.rank

    def _public_limit_is_reached(self) -> bool:
        transaction = self._transaction
        today = reports.count_since(transaction.db, PUBLIC, transaction.now - DAY)
        return today >= transaction.settings.feedback.public_daily_limit

    def _add(self, report: Report, history: History) -> StoredReport:
        message = history.message
        stored = StoredReport(
            id=self._transaction.next_report_id(),
            message=message.id,
            at=self._transaction.now,
            label=report.label,
            rank=int(report.rank),
            source=str(report.source),
            reporter=report.reporter_name,
            weight=1.0,
            fingerprint=message.excerpt.fingerprint if report.is_personal else None,
            delivery=report.delivery,
        )
        for feature in self._features:
            feature.weigh(self._transaction, report, history, stored)
        history.reports.append(stored)
        return stored


def _why_unfit(message: StoredMessage) -> Reason | None:
    if message.excerpt == DAMAGED:
        return Reason.DAMAGED
    return why_no_lesson(message.excerpt) if message.name.startswith(CONTENT_PREFIX) else None


def _gives_way(report: Report, history: History) -> bool:
    """A report that nobody made never overturns a person's label, or brings back an undone one."""
    if not (report.is_routine or report.rank is Rank.INFERRED):
        return False
    return any(
        not each.stands or (each.rank >= Rank.USER and each.source != Source.IMPORT)
        for each in history.reports
        if each.rank > Rank.SELF_TAUGHT
    ) or (report.rank is Rank.INFERRED and bool(history.standing(Rank.USER)))


def _is_outdated(report: Report, history: History) -> bool:
    """An exported row gives way to what people have done since.

    A row whose label was edited still replaces an import, so that a sheet can be mended.
    """
    row, lesson = report.about.exported, history.lesson
    if row is None or (lesson and lesson.label == report.label):
        return False
    words = [each for each in history.reports if each.stands and each.weight]
    words = [each for each in words if each.rank >= Rank.USER]
    if original := next((each for each in history.reports if each.id == row.lesson), None):
        is_edited = report.label != original.label
        if not (is_edited or original.stands or original.source == Source.IMPORT):
            return True
        words = [each for each in words if each.id > original.id and each.label != original.label]
    else:
        is_edited = report.label != history.message.said
        if is_edited and lesson and lesson.label == row.taught:
            return False
    return any(each.source != Source.IMPORT or not is_edited for each in words)


def _is_repeat(report: Report, history: History) -> bool:
    lesson = history.lesson
    # Stored as an import, the lesson's own echo would outlive its undoing.
    if report.about.exported and lesson and lesson.rank and lesson.label == report.label:
        return True
    peers = history.standing(report.rank)
    importing = report.source is Source.IMPORT or report.rank is Rank.INFERRED
    own = [
        row
        for row in peers
        if row.reporter == report.reporter_name and _is_same_act(row.source, report.source)
    ]
    if not own or own[-1].label != report.label:
        return False
    # Importing a mailbox again must not overturn the corrections made since.
    return importing or peers[-1].label == report.label


def _is_same_act(source: str, other: str) -> bool:
    """An import, a campaign's label or an answer stands apart from its author's other word."""
    return source == other or {source, other}.isdisjoint(
        (Source.IMPORT, Source.CAMPAIGN, Source.ANSWER)
    )


def _why_unchanged(report: Report, history: History) -> Reason:
    lesson = history.lesson
    overruled = lesson and lesson.rank > report.rank and lesson.label != report.label
    return Reason.OUTRANKED if overruled else Reason.REPEAT


def _why_not_forget(report: Report, reached: Sequence[StoredReport]) -> Reason | None:
    """Short of the right to take lessons back, one may withdraw only what one could have said."""
    if report.source is Source.COMMAND or report.reach is Reach.ALL:
        return None
    return None if all(_could_have_made(report, each) for each in reached) else Reason.NOT_ITS_OWN


def _could_have_made(report: Report, earlier: StoredReport) -> bool:
    if earlier.source in (Source.IMPORT, Source.CAMPAIGN, Source.REVIEW, Source.CHOSEN):
        return False
    if earlier.rank < Rank.USER or earlier.reporter == report.reporter_name:
        return True
    return report.reach is Reach.USERS and earlier.rank == Rank.USER
