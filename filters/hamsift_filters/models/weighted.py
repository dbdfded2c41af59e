"""The default model: two tables of naive Bayes counts, whose evidence is added.

Byte n-grams are counted by how much each lesson surprised the model, and so learn the hard cases.
Words are counted nearly alike in every lesson, and so stay steady when a few labels are wrong.
"""

import math
import struct
from collections.abc import Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from hamsift_filters.features.features import MAX_BATCH, Features, hash_features, split_features
from hamsift_filters.features.passages import split_passages
from hamsift_filters.features.sections import split_sections
from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.models import teaching
from hamsift_filters.models.base import Assessment, Clue, Model, ModelSpec, Scoring
from hamsift_filters.models.calibration import LOG_ODDS_PER_EVIDENCE, junk_evidence, readiness
from hamsift_filters.models.counts import Columns, CountTable, Reading
from hamsift_filters.models.evidence import Evidence, Tally, blend, tally

# With these units a bucket holds 8 million plain mistakes, or 25 million lessons.
_GRAMS = Reading(unit=256, smoothing=0.15, balance=0.88, caution=0.5, head_start=2)
_WORDS = Reading(unit=32, smoothing=0.12, balance=1.1, caution=1.4, head_start=0.33)
# What the lesson adds to each n-gram and to each word.
_INCREMENT = struct.Struct("<HH")
# Larger batches leave the processor's cache.
_BATCH = 16


class WeightedModel(Model):
    """The score sets all junk labels against the rest. Labels on one side then share its chance."""

    def __init__(self, spec: ModelSpec, scoring: Scoring) -> None:
        super().__init__(spec, scoring)
        columns = range(len(spec.labels))
        self._table = CountTable(len(columns), _GRAMS, _WORDS)
        self._junk = tuple(column for column in columns if spec.labels[column] in scoring.junk)
        self._rest = tuple(column for column in columns if column not in self._junk)
        # By identity; holding the excerpt keeps its id from being used again.
        self._hashed: dict[int, tuple[Excerpt, Features]] = {}
        self._coming: list[Excerpt] = []
        self._places: dict[int, int] = {}
        # A message is often learned straight after it is assessed.
        self._last: tuple[Excerpt, Evidence] | None = None

    def assess(self, excerpt: Excerpt) -> Assessment:
        return self._assessments(self._features(excerpt), [self._evidence(excerpt)])[0]

    def assess_many(self, excerpts: Sequence[Excerpt]) -> list[Assessment]:
        assessments = []
        for start in range(0, len(excerpts), _BATCH):
            batch = hash_features([*map(split_sections, excerpts[start : start + _BATCH])])
            assessments += self._assessments(batch, self._weigh(batch, self._junk, self._rest))
        return assessments

    def prepare(self, excerpts: Sequence[Excerpt]) -> None:
        self._coming = list(excerpts)
        self._places = {id(excerpt): place for place, excerpt in enumerate(excerpts)}

    def learn(self, excerpt: Excerpt, label: str, weight: float = 1.0) -> bytes:
        column, whole = self._column(label), self._in_units(weight, _GRAMS.unit)
        evidence, lessons = self._evidence(excerpt), self._table.lessons
        junk, rest = lessons(self._junk), lessons(self._rest)
        sign, side, own, other = (
            (1, self._junk, junk, rest) if column in self._junk else (-1, self._rest, rest, junk)
        )
        doubted = teaching.doubt(sign * junk_evidence(evidence, junk, rest), own, other)
        surprised = teaching.surprise(evidence, sign, other)
        if len(side) > 1 and (
            rivals := tuple(rival for rival in side if rival != column and lessons((rival,)))
        ):
            [within] = self._weigh(self._features(excerpt), (column,), rivals)
            surprised = max(
                surprised, teaching.surprise(replace(within, padding=0), 1, lessons(rivals))
            )
        grams, words = teaching.amounts(surprised, doubted)
        amounts = round(grams * whole), round(words * weight * _WORDS.unit)
        self._change(excerpt, column, *amounts)
        return _INCREMENT.pack(*amounts)

    def add(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        self._change(excerpt, self._column(label), *_INCREMENT.unpack(increment))

    def subtract(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        grams, words = _INCREMENT.unpack(increment)
        self._change(excerpt, self._column(label), -grams, -words)

    def explain(self, excerpt: Excerpt, limit: int = 12) -> list[Clue]:
        header_gram, fact, text_gram, header_word, text_word = self._evidence(excerpt).weights
        fewest = min(self._table.lessons(self._junk), self._table.lessons(self._rest))
        scale = LOG_ODDS_PER_EVIDENCE * readiness(fewest)
        passages = iter({each[:2]: each for each in split_passages(excerpt)}.values())
        clues = []
        while some := list(islice(passages, MAX_BATCH)):
            features = hash_features([each.sections for each in some])
            tallies = self._tally(features, self._junk, self._rest)
            for passage, (grams, _, words, _, _) in zip(some, tallies, strict=True):
                pull = header_gram * grams[0] + fact * grams[1] + header_word * words[0]
                pull += text_gram * sum(grams[2:]) * passage.has_grams + text_word * sum(words[1:])
                if abs(pull) > 1e-6:
                    clues.append(Clue(passage.field, passage.shown, scale * pull))
        return sorted(clues, key=lambda clue: -abs(clue.pull))[:limit]

    def dump(self) -> bytes:
        return self._table.dump()

    def load(self, dumped: bytes) -> None:
        self._table.load(dumped)
        self._last = None

    def feature_count(self) -> int:
        return self._table.used()

    def _features(self, excerpt: Excerpt) -> Features:
        if id(excerpt) not in self._hashed:
            place = self._places.get(id(excerpt))
            some = [excerpt] if place is None else self._coming[place : place + _BATCH]
            batch = hash_features([*map(split_sections, some)])
            each = split_features(batch) if len(some) > 1 else [batch]
            self._hashed = {id(pair[0]): pair for pair in zip(some, each, strict=True)}
        return self._hashed[id(excerpt)][1]

    def _evidence(self, excerpt: Excerpt) -> Evidence:
        if self._last is None or self._last[0] is not excerpt:
            self._last = excerpt, self._weigh(self._features(excerpt), self._junk, self._rest)[0]
        return self._last[1]

    def _change(self, excerpt: Excerpt, column: int, grams: int, words: int) -> None:
        self._table.change(self._features(excerpt), column, grams, words)
        self._last = None

    def _tally(self, batch: Features, pro: Columns, con: Columns) -> list[Tally]:
        return tally(batch, self._table.pulls(batch, pro, con))

    def _weigh(self, batch: Features, pro: Columns, con: Columns) -> list[Evidence]:
        return [*map(blend, self._tally(batch, pro, con))]

    def _assessments(self, batch: Features, evidences: list[Evidence]) -> list[Assessment]:
        junk, rest = self._table.lessons(self._junk), self._table.lessons(self._rest)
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

    def _log_shares(self, batch: Features, side: Columns) -> list[list[float]]:
        """For each message, how the labels of one side divide that side's chance."""
        strengths = []
        for column in side:
            rivals = tuple(rival for rival in side if rival != column)
            own = self._table.lessons((column,))
            # Halved, since each contest is counted from both ends.
            scale = LOG_ODDS_PER_EVIDENCE / 2 * readiness(min(own, self._table.lessons(rivals)))
            # A label that has no lessons must not win by default.
            taught = math.log((own + 1e-3) / (own + 1))
            contests = self._weigh(batch, (column,), rivals)
            strengths.append([taught + scale * (each.grams + each.words) for each in contests])
        by_message = np.array(strengths).T
        shares: list[list[float]] = (
            by_message - np.logaddexp.reduce(by_message, 1)[:, None]
        ).tolist()
        return shares
