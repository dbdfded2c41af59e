"""A message with the verdict it got, what people said since, and what decides it now."""

from dataclasses import asdict, dataclass

from hamsift.engine.case import Case
from hamsift.engine.judge import Judge
from hamsift.engine.lookup import by_name
from hamsift.engine.verdict import Verdict, finite, probability_of
from hamsift.ledger import Database, reports, verdicts
from hamsift.ledger.reports import MessageRow, ReportRow
from hamsift.ledger.verdicts import VerdictRow
from hamsift_filters.message import Excerpt
from hamsift_filters.models import Clue


@dataclass(frozen=True, slots=True)
class Explanation:
    excerpt: Excerpt
    given: VerdictRow | None
    """The verdict at the time, if there was one and it has not expired."""
    lesson: ReportRow | None
    now: Verdict
    clues: list[Clue]

    def as_json(self) -> dict[str, object]:
        given = self.given
        label, score = (given.label, given.score) if given else (self.now.label, self.now.score)
        return {
            "id": given and given.id,
            "label": label,
            "score": finite(score),
            "probability": probability_of(score),
            "time": given and given.at,
            "inlet": given and given.inlet,
            "reported": self.lesson and self.lesson.label,
            "now": {key: value for key, value in self.now.as_json().items() if key != "id"},
            "clues": [{**asdict(clue), "pull": finite(clue.pull)} for clue in self.clues],
        }


def explain(db: Database, judge: Judge, message: MessageRow) -> Explanation:
    case = Case(message, reports.about(db, message.id))
    excerpt, given = case.excerpt, verdicts.get(db, message.name)
    return Explanation(excerpt, given, case.lesson, judge.judge(excerpt), judge.explain(excerpt))


def explain_stored(db: Database, judge: Judge, name: str) -> Explanation | None:
    message = by_name(db, name)
    return explain(db, judge, message) if message else None
