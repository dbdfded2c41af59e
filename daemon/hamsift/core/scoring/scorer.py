"""The model's opinion of a message, from the counts in memory. It never touches the ledger."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from hamsift.core.scoring.counts import Counts
from hamsift.settings import Settings
from hamsift_filters.message import Excerpt
from hamsift_filters.models import Assessment, Clue

T = TypeVar("T")


class Batch(NamedTuple):
    """A batch is the messages that were scored together."""

    excerpts: Sequence[Excerpt]
    findings: dict[object, Sequence[Any]]


class Opinion(msgspec.Struct, frozen=True, gc=False):
    excerpt: Excerpt
    score: float
    junk_label: str
    """This is the likeliest label if the message is junk."""
    ham_label: str
    """This is the likeliest label if the message is not junk."""
    ready: bool
    """The model is ready when it has lessons enough to be believed."""
    last_change: int
    batch: Batch
    place: int

    def found_by(self, examine: Callable[[Sequence[Excerpt]], Sequence[T]]) -> T:
        """Examine the whole batch at once, which costs less, and give this message's result."""
        if examine not in self.batch.findings:
            self.batch.findings[examine] = examine(self.batch.excerpts)
        return cast(T, self.batch.findings[examine][self.place])


class Scorer:
    def __init__(self, counts: Counts, settings: Settings) -> None:
        self.counts = counts
        self._junk = settings.junk
        self._min_lessons = settings.model.min_lessons

    def opinion(self, excerpt: Excerpt) -> Opinion:
        with self.counts.lock:
            return self._opinions([excerpt], [self.counts.model.assess(excerpt)])[0]

    def opinions(self, excerpts: Sequence[Excerpt]) -> list[Opinion]:
        """The opinions are the same as one by one, and take less time."""
        with self.counts.lock:
            return self._opinions(excerpts, self.counts.model.assess_many(excerpts))

    def clues(self, excerpt: Excerpt) -> list[Clue]:
        with self.counts.lock:
            return self.counts.model.explain(excerpt)

    def lessons(self, without: Sequence[str] = ()) -> dict[str, int]:
        """Count people's lessons by side. `without` has the label of each lesson to leave out."""
        with self.counts.lock:
            lessons = self.counts.lessons - Counter(without) if without else self.counts.lessons
            junk = sum(lessons[label] for label in self._junk)
            return {"ham": lessons.total() - junk, "spam": junk}

    def lessons_needed(self, without: Sequence[str] = ()) -> dict[str, int]:
        """Say how many more people's lessons each side needs before scores are believed."""
        have = self.lessons(without)
        return {side: max(0, self._min_lessons - count) for side, count in have.items()}

    def is_ready(self) -> bool:
        return not any(self.lessons_needed().values())

    def _opinions(
        self, excerpts: Sequence[Excerpt], assessments: Sequence[Assessment]
    ) -> list[Opinion]:
        ready, batch = self.is_ready(), Batch(excerpts, {})
        return [self._opinion(batch, place, each, ready) for place, each in enumerate(assessments)]

    def _opinion(self, batch: Batch, place: int, assessment: Assessment, ready: bool) -> Opinion:
        chances = dict(zip(self.counts.model.spec.labels, assessment.log_posteriors, strict=True))
        likeliest_first = sorted(chances, key=chances.__getitem__, reverse=True)
        junk = next(label for label in likeliest_first if label in self._junk)
        ham = next(label for label in likeliest_first if label not in self._junk)
        position = self.counts.position
        return Opinion(
            batch.excerpts[place], assessment.score, junk, ham, ready, position, batch, place
        )
