"""Where the core's events reach the quality figures, the threshold and trust in reporters."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from hamsift.core.feature import AGE, Chore, Expiry, Feature, Purged
from hamsift.core.ids import DAY, HOUR
from hamsift.core.learning.history import History
from hamsift.core.learning.learner import Learner
from hamsift.core.learning.transaction import Transaction
from hamsift.core.records import StoredReport, StoredVerdict
from hamsift.core.report import Rank, Report, Source
from hamsift.quality import evidence, questions, reviews, silence, tallies, threshold, trust
from hamsift.quality.held_out import Outdating
from hamsift.quality.tallies import DETAILED_TALLY_DAYS, Regrading
from hamsift.quality.threshold import KnownCalibration
from hamsift.settings import Settings
from hamsift.store.database import Database


def _old_tallies(transaction: Transaction, settings: Settings, limit: int) -> int:
    kept = DETAILED_TALLY_DAYS * DAY + settings.quality.settle_hours * HOUR
    return tallies.prune(transaction.db, transaction.now - kept, limit)


def _old_scores(transaction: Transaction, _: Settings, limit: int) -> int:
    return evidence.prune_scores(transaction.db, transaction.now - DETAILED_TALLY_DAYS * DAY, limit)


def _withdraws_import(before: History, after: History) -> bool:
    stood = {each.id for each in before.reports if each.source == Source.IMPORT and each.stands}
    return any(each.id in stood and not each.stands for each in after.reports)


def _chosen_lesson(history: History) -> int | None:
    lesson = history.lesson
    return lesson.id if lesson and lesson.source == Source.CHOSEN else None


class QualityFeature(Feature):
    expiries = (
        Expiry("tallies", AGE, _old_tallies, 2000, 20_000),
        Expiry("scores", AGE, _old_scores, 2000, 20_000),
    )

    def memory(self, *, sees_envelopes: bool) -> KnownCalibration:
        return KnownCalibration()

    def weigh(
        self, transaction: Transaction, report: Report, history: History, stored: StoredReport
    ) -> None:
        if report.rank is Rank.SELF_TAUGHT:
            stored.weight = transaction.settings.silence.weight
        elif report.rank is Rank.USER and report.source is not Source.IMPORT:
            stored.weight = trust.weigh(transaction, history, stored)

    def regrade(self, transaction: Transaction, before: History, after: History) -> None:
        transaction.pending(Regrading).move(before, after)
        if _withdraws_import(before, after) or _chosen_lesson(before) != _chosen_lesson(after):
            transaction.pending(Outdating)
        if before.review or after.review:
            reviews.set_answered(transaction.db, after.message.name, after.review is not None)
            trust.note_review(transaction.db, before, after)

    def verdicts_added(self, db: Database, rows: Sequence[StoredVerdict]) -> None:
        counted = [row for row in rows if row.counted]
        tallies.add(db, Counter(map(tallies.place_of, counted)))
        evidence.count_scores(db, counted)
        for row in rows:
            if row.drawn:
                reviews.add(db, row.id, row.at)

    def verdicts_deleted(self, db: Database, first: str, last: str, *, expired: bool) -> None:
        db.run("DELETE FROM reviews WHERE verdict BETWEEN ? AND ?", first, last)

    def chores(self, learner: Learner) -> list[Chore]:
        settled = learner.clock() - learner.settings.quality.settle_hours * HOUR
        return [
            partial(threshold.calibrate_if_due, learner),
            partial(questions.top_up, learner),
            partial(silence.learn_from_silence, learner, before=settled),
        ]

    def model_changed(self, learner: Learner) -> None:
        threshold.calibrate(learner)

    def traces_of(self, db: Database, user: str) -> Purged:
        return Purged(reporters=len(trust.records_without_reports(db, user)))

    def purge(self, transaction: Transaction, names: Sequence[str], user: str) -> Purged:
        purged = self.traces_of(transaction.db, user) if user else Purged()
        trust.delete_records(transaction.db, user)
        return purged
