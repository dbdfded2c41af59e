"""One sitting of labelling a pool of messages. Each answer is a lesson at once."""

import heapq
import random
from collections import deque
from collections.abc import Iterable, Sequence
from typing import TypeVar

from hamsift.core.learning.learner import Learner
from hamsift.core.ledger import reports
from hamsift.core.records import DAMAGED
from hamsift.core.report import Rank, Receipt, Reference, Report, Source
from hamsift.quality.choosing import Chooser
from hamsift_filters.message import Excerpt

T = TypeVar("T")

# A larger pool is sampled, afresh at each sitting.
LARGEST_POOL = 5000
# Questions are compared with this many of the latest lessons, and as many of the chosen ones.
_LESSONS_COMPARED = 2000


def sample_of(offered: Iterable[T], chance: random.Random) -> list[T]:
    """Draws a pool at random, and never holds more than that in memory."""
    return heapq.nsmallest(LARGEST_POOL, offered, key=lambda _: chance.random())


def latest_taught(learner: Learner) -> list[Excerpt]:
    labels = learner.counts.model.spec.labels
    lessons = {
        lesson.id: lesson.excerpt
        for source in (None, Source.CHOSEN)
        for lesson in reports.latest_lessons(learner.db, labels, _LESSONS_COMPARED, source)
        if lesson.rank > Rank.SELF_TAUGHT
    }
    return list(lessons.values())


class Labelling:
    def __init__(self, learner: Learner, pool: Sequence[Reference], chance: random.Random) -> None:
        self._learner, self._pool = learner, pool
        self.excerpts = [each.excerpt or DAMAGED for each in pool]
        taught = latest_taught(learner)
        self._chooser = Chooser(self.excerpts, taught, learner.policy.scorer, chance)
        self._coming: deque[int] = deque()
        # Each step has its question, and the number of the report that it made, if any.
        self._steps: list[tuple[int, int | None]] = []

    @property
    def labelled(self) -> int:
        return sum(report is not None for _, report in self._steps)

    def question(self) -> int | None:
        """Returns the place in the pool of the message to label, or None if none is left."""
        if not self._coming:
            self._coming += self._chooser.round()
        return self._coming[0] if self._coming else None

    def answer(self, label: str) -> Receipt:
        report = Report(label, Source.CHOSEN, self._pool[self._coming[0]], rank=Rank.REVIEWER)
        with self._learner.transaction() as begun:
            before = begun.head.last_report
            (receipt,) = self._learner.teach(begun, [report])
            made = begun.head.last_report
        self._steps.append((self._coming.popleft(), made if made != before else None))
        return receipt

    def skip(self) -> None:
        self._steps.append((self._coming.popleft(), None))

    def undo(self) -> bool:
        """Takes back the last answer or skip, and asks its question again."""
        if not self._steps:
            return False
        place, number = self._steps.pop()
        if number is not None:
            with self._learner.transaction() as begun:
                if report := reports.get(begun.db, number):
                    begun.undo(report)
        self._coming.appendleft(place)
        return True
