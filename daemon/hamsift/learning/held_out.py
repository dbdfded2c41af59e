"""Scores for imported mail from a model that has not seen it, as evidence for the threshold.

The latest imports are taken out of a copy of the counts, and then scored and learned one by one.
Each side goes in order of arrival, and the two at the same pace. So the result does not depend on
the order of the folders, or on their having come in one command.
"""

import msgspec

from hamsift.content.dates import arrival
from hamsift.ledger import Database, reports
from hamsift.ledger.journal import SUBTRACT, Change
from hamsift.ledger.reports import Lesson
from hamsift.scoring.counts import Counts
from hamsift.scoring.scorer import Scorer
from hamsift.settings import Settings

# For each side: the latest to arrive, of the last that were imported.
REPLAYED, CONSIDERED = 700, 10_000


class HeldOut(msgspec.Struct, frozen=True):
    at: float
    generation: int
    kind: str
    """Of the model that gave the scores."""
    live_since: float
    """Verdicts before this came from another kind of model, whose scores mean something else."""
    scores: list[tuple[float, bool]]
    """Each with whether the message was junk."""


def replay(db: Database, counts: Counts, settings: Settings) -> list[tuple[float, bool]]:
    """Call it in a transaction that the counts have followed. They are left unchanged."""
    labels = set(counts.model.spec.labels)
    paced: list[tuple[float, Lesson]] = []
    for side in (labels & settings.junk, labels - settings.junk):
        latest = _latest_to_arrive(db, sorted(side))
        paced += [((number + 0.5) / len(latest), each) for number, each in enumerate(latest)]
    lessons = [lesson for _, lesson in sorted(paced, key=lambda entry: entry[0])]
    if not lessons:
        return []
    excerpts, scratch = [lesson.excerpt for lesson in lessons], counts.copy()
    scratch.expect(excerpts)
    for each in lessons:
        change = Change(0, each.message, SUBTRACT, each.label, each.rank, each.increment)
        scratch.apply(change, each.excerpt)
    scorer, scores = Scorer(scratch, settings), []
    scratch.expect(excerpts)
    for each in lessons:
        if (opinion := scorer.opinion(each.excerpt)).ready:
            scores.append((opinion.score, each.label in settings.junk))
        scratch.learn(each.excerpt, each.label, each.rank, each.weight)
    return scores


def _latest_to_arrive(db: Database, labels: list[str]) -> list[Lesson]:
    """Oldest first. Messages with no date fall in an order that says nothing of their folders."""
    order = sorted(
        (arrival(lesson.excerpt) or 0.0, lesson.excerpt.fingerprint, lesson.id)
        for lesson in reports.latest_imports(db, labels, CONSIDERED)
    )
    return [reports.lessons_after(db, number - 1, limit=1)[0] for *_, number in order[-REPLAYED:]]
