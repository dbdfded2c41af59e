"""The default model: two tables of naive Bayes counts, whose evidence is added.

Byte n-grams are counted by how much each lesson surprised the model, and so learn the hard cases.
Words are counted nearly alike in every lesson, and so stay steady when a few labels are wrong.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.models import teaching
from hamsift_filters.models.base import Assessment, Clue, Model, ModelSpec, Scoring
from hamsift_filters.models.calibration import LOG_ODDS_PER_EVIDENCE, junk_evidence, readiness
from hamsift_filters.models.counts import Columns, CountTable, Reading
from hamsift_filters.models.evidence import Evidence, Tally, blend, tally_grams, tally_words
from hamsift_filters.tokens.features import MAX_BATCH, Features, gram_features, pair_features
from hamsift_filters.tokens.passages import split_passages
from hamsift_filters.tokens.sections import Sections, split_sections

# With these units a bucket holds 16 million plain mistakes, or 50 million lessons.
_GRAMS = Reading(unit=256, smoothing=0.15, balance=0.85, caution=0.5, head_start=2)
_WORDS = Reading(unit=32, smoothing=0.12, balance=1.1, caution=1.4, head_start=0.33)
# What the lesson adds to each n-gram and to each word.
_INCREMENT = struct.Struct("<HH")
# Larger batches leave the processor's cache.
_BATCH = 16


class _Batch(NamedTuple):
    grams: Features
    words: Features


def _hashed(sections: Sequence[Sections]) -> _Batch:
    return _Batch(gram_features(sections), pair_features(sections))


class WeightedModel(Model):
    """The score sets all junk labels against the rest. Labels on one side then share its chance."""

    def __init__(self, spec: ModelSpec, scoring: Scoring) -> None:
        super().__init__(spec, scoring)
        columns = range(len(spec.labels))
        self._grams = CountTable(len(columns), _GRAMS)
        self._words = CountTable(len(columns), _WORDS)
        self._junk = [column for column in columns if spec.labels[column] in scoring.junk]
        self._rest = [column for column in columns if column not in self._junk]
        # A message is often learned straight after it is assessed.
        self._last: tuple[Excerpt, _Batch] | None = None
        self._last_evidence: Evidence | None = None

    def assess(self, excerpt: Excerpt) -> Assessment:
        evidence = self._evidence(excerpt)
        return self._assessments(self._features(excerpt), [evidence])[0]

    def assess_many(self, excerpts: Sequence[Excerpt]) -> list[Assessment]:
        assessments = []
        for start in range(0, len(excerpts), _BATCH):
            batch = _hashed([*map(split_sections, excerpts[start : start + _BATCH])])
            assessments += self._assessments(batch, self._weigh(batch, self._junk, self._rest))
        return assessments

    def learn(self, excerpt: Excerpt, label: str, weight: float = 1.0) -> bytes:
        column, whole = self._column(label), self._in_units(weight, _GRAMS.unit)
        sign, side, other = (
            (1, self._junk, self._rest) if column in self._junk else (-1, self._rest, self._junk)
        )
        evidence, lessons = self._evidence(excerpt), self._words.lessons
        junk, rest = lessons(self._junk), lessons(self._rest)
        doubted = teaching.doubt(sign * junk_evidence(evidence, junk, rest), min(junk, rest))
        surprised = teaching.surprise(evidence, sign, lessons(other))
        if rivals := [rival for rival in side if rival != column and lessons([rival])]:
            [within] = self._weigh(self._features(excerpt), [column], rivals)
            surprised = max(
                surprised, teaching.surprise(within._replace(padding=0), 1, lessons(rivals))
            )
        grams, words = teaching.amounts(surprised, doubted)
        increment = _INCREMENT.pack(round(grams * whole), round(words * weight * _WORDS.unit))
        self.add(excerpt, label, increment)
        return increment

    def add(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        self._change(excerpt, label, increment, 1)

    def subtract(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        self._change(excerpt, label, increment, -1)

    def explain(self, excerpt: Excerpt, limit: int = 12) -> list[Clue]:
        header_gram, fact, text_gram, header_word, text_word = self._evidence(excerpt).weights
        fewest = min(self._words.lessons(self._junk), self._words.lessons(self._rest))
        scale = LOG_ODDS_PER_EVIDENCE * readiness(fewest)
        passages = iter({each[:2]: each for each in split_passages(excerpt)}.values())
        clues = []
        while some := list(islice(passages, MAX_BATCH)):
            tallies = self._tally(_hashed([each.sections for each in some]), self._junk, self._rest)
            for passage, (grams, words) in zip(some, tallies, strict=True):
                pull = header_gram * grams[0] + fact * grams[1] + header_word * words[0]
                pull += text_gram * sum(grams[2:5]) * passage.has_grams + text_word * sum(
                    words[1:4]
                )
                if abs(pull) > 1e-6:
                    clues.append(Clue(passage.field, passage.shown, scale * pull))
        return sorted(clues, key=lambda clue: -abs(clue.pull))[:limit]

    def dump(self) -> bytes:
        return b"".join((*self._grams.buffers(), *self._words.buffers()))

    def load(self, dumped: bytes) -> None:
        if len(dumped) != self._grams.size + self._words.size:
            raise ValueError("these counts were not dumped by a model of this spec")
        self._grams.load(memoryview(dumped)[: self._grams.size])
        self._words.load(memoryview(dumped)[self._grams.size :])
        self._last_evidence = None

    def feature_count(self) -> int:
        return self._grams.used() + self._words.used()

    def _features(self, excerpt: Excerpt) -> _Batch:
        if self._last is None or self._last[0] is not excerpt:
            self._last, self._last_evidence = (excerpt, _hashed([split_sections(excerpt)])), None
        return self._last[1]

    def _evidence(self, excerpt: Excerpt) -> Evidence:
        batch = self._features(excerpt)
        if self._last_evidence is None:
            [self._last_evidence] = self._weigh(batch, self._junk, self._rest)
        return self._last_evidence

    def _change(self, excerpt: Excerpt, label: str, increment: bytes, sign: int) -> None:
        column, batch = self._column(label), self._features(excerpt)
        grams, words = _INCREMENT.unpack(increment)
        self._grams.change(batch.grams, column, sign * grams)
        self._words.change(batch.words, column, sign * words)
        self._last_evidence = None

    def _tally(self, batch: _Batch, pro: Columns, con: Columns) -> Iterator[tuple[Tally, Tally]]:
        grams = tally_grams(batch.grams, self._grams.pulls(batch.grams, pro, con))
        words = tally_words(batch.words, self._words.pulls(batch.words, pro, con))
        return zip(grams, words, strict=True)

    def _weigh(self, batch: _Batch, pro: Columns, con: Columns) -> list[Evidence]:
        return [blend(grams, words) for grams, words in self._tally(batch, pro, con)]

    def _assessments(self, batch: _Batch, evidences: list[Evidence]) -> list[Assessment]:
        junk, rest = self._words.lessons(self._junk), self._words.lessons(self._rest)
        shares = [
            (side, self._log_shares(batch, side))
            for side in (self._junk, self._rest)
            if len(side) > 1
        ]
        assessments = []
        for message, evidence in enumerate(evidences):
            score = LOG_ODDS_PER_EVIDENCE * junk_evidence(evidence, junk, rest)
            log_junk = min(score, 0.0) - math.log1p(math.exp(-abs(score)))
            posteriors = [log_junk - score] * len(self.spec.labels)
            for column in self._junk:
                posteriors[column] = log_junk
            for side, log_shares in shares:
                for column, log_share in zip(side, log_shares[message], strict=True):
                    posteriors[column] += log_share
            assessments.append(Assessment(score, tuple(posteriors)))
        return assessments

    def _log_shares(self, batch: _Batch, side: Columns) -> list[list[float]]:
        """For each message, how the labels of one side divide that side's chance."""
        strengths = []
        for column in side:
            rivals = [rival for rival in side if rival != column]
            own = self._words.lessons([column])
            # Halved, since each contest is counted from both ends.
            scale = LOG_ODDS_PER_EVIDENCE / 2 * readiness(min(own, self._words.lessons(rivals)))
            # A label that has no lessons must not win by default.
            taught = math.log((own + 1e-3) / (own + 1))
            contests = self._weigh(batch, [column], rivals)
            strengths.append([taught + scale * (each.grams + each.words) for each in contests])
        by_message = np.array(strengths).T
        shares: list[list[float]] = (
            by_message - np.logaddexp.reduce(by_message, 1)[:, None]
        ).tolist()
        return shares
