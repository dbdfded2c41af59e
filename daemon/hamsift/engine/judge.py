"""Turns counts and thresholds into verdicts. It never touches the ledger."""

from collections.abc import Callable, Sequence
from itertools import repeat

from hamsift.engine.counts import Counts
from hamsift.engine.verdict import UNSURE, Verdict, log_odds
from hamsift.ledger.verdicts import new_id
from hamsift.settings import Settings
from hamsift.settings.schema import Thresholds
from hamsift_filters.message import Excerpt
from hamsift_filters.models import Assessment, Clue

# How far past its threshold a reported message is put, in log-odds.
REPORTED_MARGIN = 2.0


class Judge:
    def __init__(self, counts: Counts, settings: Settings, clock: Callable[[], float]) -> None:
        self.counts = counts
        self._clock = clock
        self._junk = settings.junk
        self._min_lessons = settings.model.min_lessons
        self.set_thresholds(settings.thresholds)

    def set_thresholds(self, thresholds: Thresholds) -> None:
        self.ham_score = log_odds(thresholds.ham)
        self.spam_score = log_odds(thresholds.spam)
        self._reject_score = log_odds(thresholds.reject) if thresholds.reject else None

    def judge(self, excerpt: Excerpt) -> Verdict:
        with self.counts.lock:
            return self._decide(excerpt, self.counts.model.assess(excerpt), self.is_ready())

    def judge_many(self, excerpts: Sequence[Excerpt]) -> list[Verdict]:
        with self.counts.lock:
            assessments = self.counts.model.assess_many(excerpts)
            return list(map(self._decide, excerpts, assessments, repeat(self.is_ready())))

    def explain(self, excerpt: Excerpt) -> list[Clue]:
        with self.counts.lock:
            return self.counts.model.explain(excerpt)

    def unscored(self) -> Verdict:
        now = self._clock()
        return Verdict(new_id(now), now, UNSURE, False, 0.0, None, "unscored")

    def rejects(self, verdict: Verdict) -> bool:
        limit = self._reject_score
        return limit is not None and verdict.junk and verdict.score >= limit

    def lessons_needed(self) -> dict[str, int]:
        """How many more people's lessons each side needs before scores are believed."""
        with self.counts.lock:
            lessons = self.counts.lessons
            junk = sum(lessons[label] for label in self._junk)
            have = {"ham": lessons.total() - junk, "spam": junk}
        return {side: max(0, self._min_lessons - count) for side, count in have.items()}

    def is_ready(self) -> bool:
        return not any(self.lessons_needed().values())

    def _decide(self, excerpt: Excerpt, assessment: Assessment, ready: bool) -> Verdict:
        score, note = assessment.score, ""
        if label := self.counts.remembered.get(excerpt.fingerprint):
            note = "reported"
            if label in self._junk:
                score = max(score, self.spam_score + REPORTED_MARGIN)
            else:
                score = min(score, self.ham_score - REPORTED_MARGIN)
        elif not ready:
            label, note = UNSURE, "untrained"
        elif self.ham_score < score < self.spam_score:
            label = UNSURE
        else:
            label = self._likeliest(assessment, junk=score >= self.spam_score)
        now = self._clock()
        return Verdict(new_id(now), now, label, label in self._junk, score, excerpt, note)

    def _likeliest(self, assessment: Assessment, *, junk: bool) -> str:
        labels = self.counts.model.spec.labels
        side = [n for n, label in enumerate(labels) if (label in self._junk) == junk]
        return labels[max(side, key=assessment.log_posteriors.__getitem__)]
