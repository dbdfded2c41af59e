"""One reviewer's work on the queue, for the page and the API alike.

Each step is one transaction under the ledger's lock. So whatever the worker or node, a message is
given to one reviewer at a time, and only the first to answer counts. Each is safe to repeat.
"""

import contextlib
from collections.abc import Iterator

from hamsift.domain.ids import is_id
from hamsift.domain.records import DAMAGED, StoredReport
from hamsift.domain.report import Outcome, Rank, Reference, Report, Source
from hamsift.domain.reviews import Question, Result, Reviewer
from hamsift.learning.learner import Learner
from hamsift.learning.teacher import Teacher
from hamsift.learning.transaction import Transaction
from hamsift.ledger import reports, reviews, verdicts
from hamsift.ledger.reviews import Turn
from hamsift.system import log

# This many damaged verdicts in a row can be passed over.
LOOK_AHEAD = 100


class Desk:
    def __init__(self, learner: Learner, reviewer: Reviewer) -> None:
        self._learner = learner
        self._db = learner.db
        self._name = reviewer.name
        self._key = reviewer.key

    def question(self) -> Question | None:
        """The message that this reviewer holds, or else the next that is free."""
        with self._locked() as now:
            reviews.delete_old_turns(self._db, now)
            for verdict_id in self._candidates(now):
                row = verdicts.get(self._db, verdict_id)
                if row and row.excerpt != DAMAGED:
                    reviews.hold(self._db, self._key, row.id, now)
                    return Question(row.id, row.excerpt)
        return None

    def answer(self, verdict_id: str, label: str) -> Result:
        report = Report(label, Source.REVIEW, Reference(verdict_id), self._name, Rank.REVIEWER)
        with self._transaction() as begun:
            if (answered := self._is_answered(verdict_id)) is None:
                return Result.GONE
            earlier = self._own_answer(verdict_id)
            if earlier and earlier.label == label:
                return Result.UNCHANGED
            has_last_word = earlier and begun.open_by_report(earlier).review == earlier
            if answered and not has_last_word:
                return Result.TAKEN
            before = begun.head.last_report
            teacher = Teacher(begun, self._learner.policy, self._learner.settings)
            (receipt,) = teacher.learn([report])
            if receipt.outcome is Outcome.REFUSED:
                return Result.NOT_LEARNED
            if (made := begun.head.last_report) == before:
                return Result.UNCHANGED
            if earlier:
                begun.undo(earlier)
            reviews.set_turn(begun.db, self._key, verdict_id, Turn.ANSWERED, begun.now, made)
        log.info("report", source=report.source, reporter=report.reporter_name, **receipt.as_json())
        return Result.CHANGED if earlier else Result.SAVED

    def undo(self, verdict_id: str) -> Result:
        """The message is then the next that they are given, and after it the one they had."""
        with self._transaction() as begun:
            if not (own := self._own_answer(verdict_id)):
                gone = self._is_answered(verdict_id) is None
                return Result.GONE if gone else Result.NOTHING_TO_UNDO
            begun.undo(own)
            if not (labelled := reviews.is_answered(begun.db, verdict_id)):
                reviews.hold(begun.db, self._key, verdict_id, begun.now)
        log.info("undo", lessons=1)
        return Result.UNDONE_BUT_LABELLED if labelled else Result.UNDONE

    def skip(self, verdict_id: str) -> Result:
        """It stays in the queue for the others."""
        with self._locked() as now:
            if (answered := self._is_answered(verdict_id)) is None:
                return Result.GONE
            if not answered:
                reviews.set_turn(self._db, self._key, verdict_id, Turn.SKIPPED, now)
        return Result.SKIPPED

    def forget_skips(self) -> None:
        with self._locked():
            reviews.delete_turns(self._db, self._key, Turn.SKIPPED)

    def leave(self) -> None:
        """Let the others have what this reviewer holds."""
        with self._locked():
            reviews.delete_turns(self._db, self._key, Turn.HELD)

    def _candidates(self, now: float) -> Iterator[str]:
        yield from reviews.held(self._db, self._key)
        yield from reviews.pending(self._db, LOOK_AHEAD, self._key, now)

    def _is_answered(self, verdict_id: str) -> bool | None:
        return reviews.is_answered(self._db, verdict_id) if is_id(verdict_id) else None

    def _own_answer(self, verdict_id: str) -> StoredReport | None:
        number = is_id(verdict_id) and reviews.answer_to(self._db, self._key, verdict_id)
        found = reports.select(self._db, "WHERE id = ?", number) if number else []
        return next((report for report in found if report.stands), None)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[float]:
        """For a step that teaches nothing. Gives the time."""
        with self._db.writing(durable=False):
            self._db.lock()
            yield self._learner.clock()

    def _transaction(self) -> contextlib.AbstractContextManager[Transaction]:
        while self._learner.adopt_some():
            pass
        return self._learner.transaction()
