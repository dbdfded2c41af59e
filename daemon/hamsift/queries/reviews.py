"""The review queue. A reviewer who saw the verdict first would tend to agree with it."""

from typing import NamedTuple

from hamsift.domain.records import StoredReport, StoredVerdict
from hamsift.domain.report import Rank
from hamsift.domain.reviews import Reviewer
from hamsift.learning.history import History
from hamsift.ledger import messages, reports, reviews, verdicts
from hamsift.queries.view import View
from hamsift_filters.message import Excerpt


class Progress(NamedTuple):
    waiting: int
    """All that are unanswered, the other two counts included."""
    skipped: int
    held_by_others: int


class Answer(NamedTuple):
    id: str
    excerpt: Excerpt
    label: str


class Disclosure(NamedTuple):
    """What the filter and the users had said."""

    given: StoredVerdict
    users: list[StoredReport]


def pending(view: View) -> int:
    return reviews.count(view.db)


def progress(view: View, reviewer: Reviewer) -> Progress:
    with view.db.reading():
        return Progress(
            reviews.count(view.db),
            reviews.count_skipped(view.db, reviewer.key),
            reviews.count_held_by_others(view.db, reviewer.key, view.clock()),
        )


def latest_answers(view: View, reviewer: Reviewer, limit: int) -> list[Answer]:
    """Those that the reviewer can still undo, latest first."""
    with view.db.reading():
        return [
            Answer(verdict_id, message.excerpt, label)
            for verdict_id, label in reviews.latest_answers(view.db, reviewer.key, limit)
            if (message := messages.named(view.db, verdict_id))
        ]


def disclosure(view: View, verdict_id: str) -> Disclosure | None:
    message, given = messages.named(view.db, verdict_id), verdicts.get(view.db, verdict_id)
    if not (message and given):
        return None
    history = History(message, reports.about(view.db, message.id))
    return Disclosure(given, history.standing(Rank.USER))
