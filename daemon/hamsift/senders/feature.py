"""Where the core's events reach what is known of senders."""

from collections.abc import Sequence

from msgspec.structs import replace

from hamsift.core.feature import AGE, SIZE, Expiry, Feature, Purged
from hamsift.core.ids import key_of
from hamsift.core.learning.history import History
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import facts
from hamsift.core.ledger.journal import ADD
from hamsift.core.records import StoredMessage, StoredReport
from hamsift.core.report import FORGET, Audience, Rank, Receipt, Report
from hamsift.senders import correspondents, wishes
from hamsift.senders.arrivals import ArrivalChanges
from hamsift.senders.authors import RecordChanges
from hamsift.senders.known import KnownSenders
from hamsift.senders.wishes import WishChanges, wishing_of
from hamsift.store.database import Database


class SendersFeature(Feature):
    expiries = (
        Expiry("facts", AGE, correspondents.expire_old, 1000, 100_000),
        Expiry("facts", SIZE, correspondents.expire_surplus, 1000, 100_000),
    )

    def memory(self, *, sees_envelopes: bool) -> KnownSenders:
        return KnownSenders(with_outgoing_mail=sees_envelopes)

    def is_news(self, transaction: Transaction, report: Report, message: StoredMessage) -> bool:
        return report.is_personal and wishing_of(transaction, report, message).is_overtaken()

    def weigh(
        self, transaction: Transaction, report: Report, history: History, stored: StoredReport
    ) -> None:
        if report.is_personal and report.label != FORGET:
            wishing = wishing_of(transaction, report, history.message)
            stored.audience = wishing.reach.audience
            stored.disputed = int(report.rank is Rank.USER and wishing.is_disputed())

    def report_added(
        self, transaction: Transaction, report: Report, message: StoredMessage, stored: StoredReport
    ) -> None:
        transaction.pending(RecordChanges).note_message(message.id)
        if report.is_personal:
            wishing_of(transaction, report, message).store(stored)

    def receipt(
        self, transaction: Transaction, report: Report, message: StoredMessage, receipt: Receipt
    ) -> Receipt:
        wishing = wishing_of(transaction, report, message)
        if not (user := wishing.reach.user):
            return receipt
        copies = Audience.RECIPIENT if receipt.copies_for is Audience.NOBODY else receipt.copies_for
        sender = Audience.RECIPIENT if wishing.decides_sender else Audience.NOBODY
        return replace(receipt, sender_for=sender, copies_for=copies, recipient=user)

    def report_changed(self, transaction: Transaction, report_id: int, *, deleted: bool) -> None:
        transaction.pending(WishChanges).note_report(report_id)
        transaction.pending(RecordChanges).note_report(report_id)
        if deleted:
            wishes.delete_of_report(transaction.db, report_id)

    def lesson_changed(
        self, transaction: Transaction, message: StoredMessage, lesson: StoredReport, sign: int
    ) -> None:
        transaction.pending(RecordChanges).note_message(message.id)
        if lesson.label not in transaction.settings.junk and lesson.rank >= Rank.USER:
            changes = transaction.pending(ArrivalChanges)
            (changes.note_ham if sign == ADD else changes.forget_ham)(message)

    def traces_of(self, db: Database, user: str) -> Purged:
        return Purged(facts=len(facts.owned_by(db, key_of(user))))

    def purge(self, transaction: Transaction, names: Sequence[str], user: str) -> Purged:
        if not user:
            return Purged()
        wishes.delete_of_user(transaction.db, user)
        return Purged(facts=transaction.remove_facts(facts.owned_by(transaction.db, key_of(user))))
