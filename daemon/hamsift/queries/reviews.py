"""The review queue. A reviewer who saw the verdict first would tend to agree with it."""

from typing import NamedTuple

from hamsift.domain.records import DAMAGED, StoredReport, StoredVerdict
from hamsift.domain.report import Rank
from hamsift.learning import lookup
from hamsift.learning.history import History
from hamsift.ledger import reports, reviews, verdicts
from hamsift.queries.view import View
from hamsift_filters.message import Excerpt

# This many damaged verdicts in a row can be passed over.
LOOK_AHEAD = 100


class Question(NamedTuple):
    """Only these two, so that nothing can give the verdict away."""

    id: str
    excerpt: Excerpt


class Answered(NamedTuple):
    excerpt: Excerpt
    given: StoredVerdict
    review: StoredReport
    users: list[StoredReport]


def pending(view: View) -> int:
    return reviews.count(view.db)


def next_question(view: View, skip: int) -> Question | None:
    waiting = reviews.pending(view.db, skip + LOOK_AHEAD)[skip:]
    questions = (question_on(view, verdict_id) for verdict_id in waiting)
    return next((each for each in questions if each and each.excerpt != DAMAGED), None)


def question_on(view: View, verdict_id: str) -> Question | None:
    row = verdicts.get(view.db, verdict_id)
    return Question(row.id, row.excerpt) if row else None


def answered(view: View, verdict_id: str) -> Answered | None:
    message, given = lookup.by_name(view.db, verdict_id), verdicts.get(view.db, verdict_id)
    if not (message and given):
        return None
    history = History(message, reports.about(view.db, message.id))
    review = history.review
    return Answered(message.excerpt, given, review, history.standing(Rank.USER)) if review else None
