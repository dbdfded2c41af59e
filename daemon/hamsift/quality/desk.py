"""The desk at which one reviewer is given messages, and answers, skips or undoes them."""

import contextlib
import random
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from hamsift.core.acts import Version
from hamsift.core.ids import digest, is_id
from hamsift.core.learning.history import History
from hamsift.core.learning.learner import Learner
from hamsift.core.ledger import messages, reports, verdicts
from hamsift.core.records import DAMAGED, StoredReport, StoredVerdict
from hamsift.core.report import Outcome, Rank, Reference, Report, Source, log_receipt
from hamsift.core.view import View
from hamsift.quality import questions, reviews
from hamsift.quality.reviews import Turn
from hamsift.store.database import Database
from hamsift.system import log
from hamsift_filters.message import Excerpt

# This many damaged verdicts in a row can be passed over.
LOOK_AHEAD = 100


class Reviewer(NamedTuple):
    name: str
    """The reviewer's answers carry this name. It is empty for admin.token."""
    seat: str = ""
    """The seat tells apart the browsers that share a name."""

    @property
    def key(self) -> int:
        return digest(f"{self.name}\n{self.seat}")


class Question(NamedTuple):
    """A question holds only the id and the excerpt, so that nothing gives the verdict away."""

    id: str
    excerpt: Excerpt


class ReviewOutcome(StrEnum):
    SAVED = "saved"
    UNCHANGED = "unchanged"
    """The reviewer had given this answer already."""
    CHANGED = "changed"
    """The answer takes the place of the reviewer's own earlier one."""
    SKIPPED = "skipped"
    UNDONE = "undone"
    UNDONE_BUT_LABELLED = "undone_but_labelled"
    """Somebody else has labelled the message since, so it does not return to the queue."""
    TAKEN = "taken"
    """Somebody else's label stands."""
    GONE = "gone"
    """The message is not in the queue. It may have expired, or been purged."""
    NOTHING_TO_UNDO = "nothing_to_undo"
    NOT_LEARNED = "not_learned"


class Progress(NamedTuple):
    waiting: int
    """This count is of all unanswered messages, so it includes the other two."""
    skipped: int
    held_by_others: int


class Answer(NamedTuple):
    id: str
    excerpt: Excerpt
    label: str
    lesson: int


class Disclosure(NamedTuple):
    """A disclosure tells a reviewer who has answered what the filter and the users had said."""

    given: StoredVerdict
    users: list[StoredReport]


class Desk:
    def __init__(self, learner: Learner, reviewer: Reviewer) -> None:
        self._learner = learner
        self._db = learner.db
        self._name = reviewer.name
        self._key = reviewer.key

    def question(self) -> Question | None:
        """Returns the message that this reviewer holds, or else the next that is free."""
        questions.top_up(self._learner)
        with self._locked() as now:
            reviews.delete_old_turns(self._db, now)
            for verdict_id in self._candidates(now):
                row = verdicts.get(self._db, verdict_id)
                if row and row.excerpt != DAMAGED:
                    reviews.hold(self._db, self._key, row.id, now)
                    return Question(row.id, row.excerpt)
        return None

    def answer(self, verdict_id: str, label: str) -> ReviewOutcome:
        with self._learner.transaction() as begun:
            if (answered := self._is_answered(verdict_id)) is None:
                return ReviewOutcome.GONE
            source = Source.CHOSEN if reviews.is_chosen(self._db, verdict_id) else Source.REVIEW
            report = Report(label, source, Reference(verdict_id), self._name, Rank.REVIEWER)
            earlier = _own_answer(self._db, self._key, verdict_id)
            if earlier and earlier.label == label:
                return ReviewOutcome.UNCHANGED
            has_last_word = earlier and begun.open_by_report(earlier).review == earlier
            if answered and not has_last_word:
                return ReviewOutcome.TAKEN
            before = begun.head.last_report
            (receipt,) = self._learner.teach(begun, [report])
            if receipt.outcome is Outcome.REFUSED:
                return ReviewOutcome.NOT_LEARNED
            if (made := begun.head.last_report) == before:
                return ReviewOutcome.UNCHANGED
            if earlier:
                begun.undo(earlier)
            reviews.set_turn(begun.db, self._key, verdict_id, Turn.ANSWERED, begun.now, made)
        log_receipt(report, receipt)
        return ReviewOutcome.CHANGED if earlier else ReviewOutcome.SAVED

    def undo(self, verdict_id: str) -> ReviewOutcome:
        """Takes an answer back. Its message is asked next, ahead of the one that was held."""
        with self._learner.transaction() as begun:
            if not (own := _own_answer(self._db, self._key, verdict_id)):
                gone = self._is_answered(verdict_id) is None
                return ReviewOutcome.GONE if gone else ReviewOutcome.NOTHING_TO_UNDO
            begun.undo(own)
            if not (labelled := reviews.is_answered(begun.db, verdict_id)):
                reviews.hold(begun.db, self._key, verdict_id, begun.now)
        log.info("undo", lessons=1)
        return ReviewOutcome.UNDONE_BUT_LABELLED if labelled else ReviewOutcome.UNDONE

    def skip(self, verdict_id: str) -> ReviewOutcome:
        """Passes over a message, which stays in the queue for other reviewers."""
        with self._locked() as now:
            if (answered := self._is_answered(verdict_id)) is None:
                return ReviewOutcome.GONE
            if not answered:
                reviews.set_turn(self._db, self._key, verdict_id, Turn.SKIPPED, now)
        return ReviewOutcome.SKIPPED

    def forget_skips(self) -> None:
        with self._locked():
            reviews.delete_turns(self._db, self._key, Turn.SKIPPED)

    def leave(self) -> None:
        """Let the others have what this reviewer holds."""
        with self._locked():
            reviews.delete_turns(self._db, self._key, Turn.HELD)

    def _candidates(self, now: float) -> Iterator[str]:
        yield from reviews.held(self._db, self._key)
        # A coin decides, so that a question's place says nothing of why it is asked.
        coin = random.random() < 1 / 2
        yield from reviews.pending(self._db, LOOK_AHEAD, self._key, now, chosen_first=coin)

    def _is_answered(self, verdict_id: str) -> bool | None:
        return reviews.is_answered(self._db, verdict_id) if is_id(verdict_id) else None

    @contextlib.contextmanager
    def _locked(self) -> Iterator[float]:
        """Locks the ledger for a step that teaches nothing, and yields the time."""
        with self._db.locked(durable=False):
            yield self._learner.clock()


def pending(view: View) -> int:
    """Counts the messages that wait for a review."""
    return reviews.count(view.db)


def progress(view: View, reviewer: Reviewer) -> Progress:
    with view.db.reading():
        return Progress(
            reviews.count(view.db),
            reviews.count_skipped(view.db, reviewer.key),
            reviews.count_held_by_others(view.db, reviewer.key, view.clock()),
        )


def latest_answers(view: View, reviewer: Reviewer, limit: int) -> list[Answer]:
    """Returns the answers that the reviewer can still undo, latest first."""
    with view.db.reading():
        return [
            Answer(verdict_id, message.excerpt, label, lesson)
            for verdict_id, label, lesson in reviews.latest_answers(view.db, reviewer.key, limit)
            if (message := messages.named(view.db, verdict_id))
        ]


def answer_version(db: Database, reviewer: Reviewer, verdict_id: str, seen: int) -> Version:
    own = _own_answer(db, reviewer.key, verdict_id)
    return reports.version_of(db, own.id if own else None, seen)


def disclosure(view: View, verdict_id: str) -> Disclosure | None:
    message, given = messages.named(view.db, verdict_id), verdicts.get(view.db, verdict_id)
    if not (message and given):
        return None
    history = History.read(view.db, message)
    return Disclosure(given, history.standing(Rank.USER))


def _own_answer(db: Database, reviewer: int, verdict_id: str) -> StoredReport | None:
    number = is_id(verdict_id) and reviews.answer_to(db, reviewer, verdict_id)
    report = reports.get(db, number) if number else None
    return report if report and report.stands else None
