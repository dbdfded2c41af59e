"""The default model: two tables of naive Bayes counts, whose evidence is added.

A message is cut into sections: its header, some facts about its sender and form, and the opening,
middle and close of its text. Their byte n-grams and the facts are hashed into one table, and their
words and word pairs into another. Each bucket has a count for every label. To score a message, the
model takes each feature's pull, which is the log-ratio of its counts under junk and under the other
labels (counts.py). It averages the pulls by section, adds the two tables' averages, and allows for
padding and for few lessons (evidence.py). That figure, scaled, is the log-odds of junk.

To learn a message, the model scores it first. The n-grams are counted by how much the label
surprised the model, so that table learns the hard cases. The words are counted nearly alike in
every lesson, so that table stays steady when a few labels are wrong. A label that the evidence
strongly contradicts is doubted, and counts less in both. The two amounts are rounded to integers
and returned as the lesson's increment. Adding or subtracting it later needs no scoring, so lessons
can be replayed in any order and taken back exactly.

Mail and texts have counts of their own, and a lesson is weighed by those of its kind alone. A kind
with few lessons is scored by both. A text's fields are counted apart (fields.py), and what they
say is added to its score.

Every tuned number is in parameters.py.
"""

import math
import struct
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from hamsift_filters.features.hashing import BATCH, MAX_BATCH, Features, Hasher, hash_features
from hamsift_filters.features.kinds import MessageKind, has_kinds
from hamsift_filters.features.metadata import Field, fields_of, is_read_as_text
from hamsift_filters.features.sections import Passage, split_passages
from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.models.base import Assessment, Clue, Model, ModelSpec, Scoring
from hamsift_filters.models.counts import GRAM_UNIT, WORD_UNIT, Columns, CountTable
from hamsift_filters.models.evidence import (
    Evidence,
    Tally,
    Weights,
    blend,
    junk_evidence,
    readiness,
    tally,
)
from hamsift_filters.models.fields import FieldTable
from hamsift_filters.models.parameters import TUNED, Parameters

# What the lesson adds to each n-gram and to each word.
_INCREMENT = struct.Struct("<HH")
# A dump with texts in it starts by saying whether a table for mail comes first.
_HAS_MAIL = struct.Struct("<?7x")


class WeightedModel(Model):
    """The score sets all junk labels against the rest. Labels on one side then share its chance."""

    def __init__(
        self,
        spec: ModelSpec,
        scoring: Scoring,
        parameters: Parameters = TUNED,
        hasher: Hasher | None = None,
    ) -> None:
        super().__init__(spec, scoring)
        columns = range(len(spec.labels))
        self._parameters = parameters
        self._hasher = hasher or Hasher(spec.version)
        self._mail = CountTable(len(columns), parameters)
        self._texts = CountTable(len(columns), parameters)
        self._fields = FieldTable(len(columns))
        self._junk = tuple(column for column in columns if spec.labels[column] in scoring.junk)
        self._rest = tuple(column for column in columns if column not in self._junk)
        # A message is often learned straight after it is assessed.
        self._last: tuple[Excerpt, CountTable, Evidence] | None = None

    def assess(self, excerpt: Excerpt) -> Assessment:
        features, table = self._hasher.one(excerpt), self._scoring_table(self._is_text(excerpt))
        evidence = self._evidence(table, excerpt, features)
        return self._assessments(table, [excerpt], features, [evidence])[0]

    def assess_many(self, excerpts: Sequence[Excerpt]) -> list[Assessment]:
        assessments = []
        for is_text, run in groupby(excerpts, self._is_text):
            table, alike = self._scoring_table(is_text), list(run)
            for start in range(0, len(alike), BATCH):
                some = alike[start : start + BATCH]
                batch = self._hasher.many(some)
                evidences = self._weigh(table, batch, self._junk, self._rest)
                assessments += self._assessments(table, some, batch, evidences)
        return assessments

    def prepare(self, excerpts: Sequence[Excerpt]) -> None:
        self._hasher.announce(excerpts)

    def learn(self, excerpt: Excerpt, label: str, weight: float = 1.0) -> bytes:
        p = self._parameters
        column, gram_units = self._column(label), self._in_units(weight, GRAM_UNIT)
        features, table = self._hasher.one(excerpt), self._own_table(excerpt)
        evidence = self._evidence(table, excerpt, features)
        junk, rest = self._lessons(table)
        if column in self._junk:
            sign, side, own, other = 1, self._junk, junk, rest
        else:
            sign, side, own, other = -1, self._rest, rest, junk
        doubt = _doubt(sign * junk_evidence(evidence, junk, rest, p), own, other, p)
        surprise = _surprise(evidence, sign, other, p)
        if len(side) > 1:
            surprise = max(surprise, self._surprise_within(table, features, column, side))
        gram_share = surprise * (1 - doubt * (1 - p.doubted_grams))
        word_share = (1 + p.surprise_word_bonus * surprise) * (1 - doubt)
        grams, words = round(gram_share * gram_units), round(word_share * weight * WORD_UNIT)
        self._change(excerpt, column, grams, words)
        return _INCREMENT.pack(grams, words)

    def add(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        grams, words = _INCREMENT.unpack(increment)
        self._change(excerpt, self._column(label), grams, words)

    def subtract(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        grams, words = _INCREMENT.unpack(increment)
        self._change(excerpt, self._column(label), -grams, -words)

    def explain(self, excerpt: Excerpt, limit: int = 12) -> list[Clue]:
        p = self._parameters
        table = self._scoring_table(self._is_text(excerpt))
        weights = self._evidence(table, excerpt, self._hasher.one(excerpt)).weights
        scale = p.log_odds_per_evidence * readiness(min(self._lessons(table)), p)
        found = split_passages(excerpt, self.spec.version)
        distinct = {(each.field, each.shown): each for each in found}
        passages = list(distinct.values())
        clues = [
            Clue(field.name, field.shown, score)
            for field in self._fields_of(excerpt)
            if (score := self._field_score(field))
        ]
        for start in range(0, len(passages), MAX_BATCH):
            some = passages[start : start + MAX_BATCH]
            batch = hash_features([each.sections for each in some])
            tallies = self._tally(table, batch, self._junk, self._rest)
            for passage, tallied in zip(some, tallies, strict=True):
                pull = _passage_pull(passage, tallied, weights)
                if abs(pull) > 1e-6:
                    clues.append(
                        Clue(passage.field, passage.shown, scale * pull, passage.names_link)
                    )
        return sorted(clues, key=lambda clue: -abs(clue.pull))[:limit]

    def dump(self) -> bytes:
        """A site that has only mail dumps only that table."""
        if self._texts.is_empty:
            return self._mail.dump()
        mail = b"" if self._mail.is_empty else self._mail.dump()
        return b"".join((_HAS_MAIL.pack(bool(mail)), mail, self._texts.dump(), self._fields.dump()))

    def load(self, dumped: bytes) -> None:
        labels, p = len(self.spec.labels), self._parameters
        mail, texts, fields = CountTable(labels, p), CountTable(labels, p), FieldTable(labels)
        size = mail.dumped_bytes
        if len(dumped) <= size or not has_kinds(self.spec.version):
            mail.load(dumped)
        else:
            rest = memoryview(dumped)[_HAS_MAIL.size :]
            if _HAS_MAIL.unpack_from(dumped)[0]:
                mail.load(rest[:size])
                rest = rest[size:]
            texts.load(rest[:size])
            fields.load(rest[size:])
        self._mail, self._texts, self._fields, self._last = mail, texts, fields, None

    def feature_count(self) -> int:
        return self._mail.used() + self._texts.used() + self._fields.used()

    def kinds_apart(self) -> frozenset[MessageKind]:
        if not has_kinds(self.spec.version):
            return frozenset()
        tables = {MessageKind.MAIL: self._mail, MessageKind.TEXT: self._texts}
        return frozenset(kind for kind, table in tables.items() if self._suffices(table))

    def _suffices(self, table: CountTable) -> bool:
        return min(self._lessons(table)) >= self._parameters.own_lessons

    def _is_text(self, excerpt: Excerpt) -> bool:
        return is_read_as_text(excerpt, self.spec.version)

    def _own_table(self, excerpt: Excerpt) -> CountTable:
        return self._texts if self._is_text(excerpt) else self._mail

    def _scoring_table(self, is_text: bool) -> CountTable:
        """A kind borrows the other's lessons until it has enough of its own on both sides."""
        own, other = (self._texts, self._mail) if is_text else (self._mail, self._texts)
        if other.is_empty or self._suffices(own):
            return own
        return other if own.is_empty else own.borrowing(other)

    def _fields_of(self, excerpt: Excerpt) -> list[Field]:
        return fields_of(excerpt) if self._is_text(excerpt) else []

    def _field_score(self, field: Field) -> float:
        p = self._parameters
        pull = self._fields.pull(field, self._junk, self._rest)
        return p.log_odds_per_evidence * p.field_weight * pull

    def _evidence(self, table: CountTable, excerpt: Excerpt, features: Features) -> Evidence:
        if self._last is None or self._last[0] is not excerpt or self._last[1] is not table:
            self._last = excerpt, table, self._weigh(table, features, self._junk, self._rest)[0]
        return self._last[2]

    def _change(self, excerpt: Excerpt, column: int, grams: int, words: int) -> None:
        self._own_table(excerpt).change(self._hasher.one(excerpt), column, grams, words)
        self._fields.change(self._fields_of(excerpt), column, words)
        self._last = None

    def _weigh(
        self, table: CountTable, batch: Features, pro: Columns, con: Columns
    ) -> list[Evidence]:
        return [blend(each, self._parameters) for each in self._tally(table, batch, pro, con)]

    def _tally(self, table: CountTable, batch: Features, pro: Columns, con: Columns) -> list[Tally]:
        pulls = table.pulls(batch, pro, con, mute_site=pro == self._junk)
        return tally(batch, pulls, self._parameters)

    def _lessons(self, table: CountTable) -> tuple[float, float]:
        """Give the lessons of the junk labels, and those of the rest."""
        return table.lessons(self._junk), table.lessons(self._rest)

    def _surprise_within(
        self, table: CountTable, features: Features, column: int, side: Columns
    ) -> float:
        """Give a label's surprise against the rest of its side, such as phishing against spam."""
        rivals = tuple(rival for rival in side if rival != column and table.lessons((rival,)))
        if not rivals:
            return 0.0
        [evidence] = self._weigh(table, features, (column,), rivals)
        # Padding tells junk from ham, and not one label of a side from another.
        unpadded = replace(evidence, padding=0)
        return _surprise(unpadded, 1, table.lessons(rivals), self._parameters)

    def _assessments(
        self,
        table: CountTable,
        excerpts: Sequence[Excerpt],
        batch: Features,
        evidences: list[Evidence],
    ) -> list[Assessment]:
        p = self._parameters
        junk, rest = self._lessons(table)
        shares = [
            (side, self._log_shares(table, batch, side))
            for side in (self._junk, self._rest)
            if len(side) > 1
        ]
        assessments = []
        for message, evidence in enumerate(evidences):
            score = p.log_odds_per_evidence * junk_evidence(evidence, junk, rest, p)
            if not self._fields.is_empty:
                score += sum(map(self._field_score, self._fields_of(excerpts[message])))
            log_junk = min(score, 0.0) - math.log1p(math.exp(-abs(score)))
            posteriors = [log_junk - score] * len(self.spec.labels)
            for column in self._junk:
                posteriors[column] = log_junk
            for side, log_shares in shares:
                for column, log_share in zip(side, log_shares[message], strict=True):
                    posteriors[column] += log_share
            assessments.append(Assessment(score, tuple(posteriors)))
        return assessments

    def _log_shares(self, table: CountTable, batch: Features, side: Columns) -> list[list[float]]:
        """Say, for each message, how the labels of one side divide that side's chance."""
        p, strengths = self._parameters, []
        for column in side:
            rivals = tuple(rival for rival in side if rival != column)
            own = table.lessons((column,))
            # The scale is halved, since each contest is counted from both ends.
            scale = p.log_odds_per_evidence / 2 * readiness(min(own, table.lessons(rivals)), p)
            # A label that has no lessons must not win by default.
            taught = math.log((own + 1e-3) / (own + 1))
            contests = self._weigh(table, batch, (column,), rivals)
            strengths.append([taught + scale * (each.grams + each.words) for each in contests])
        by_message = np.array(strengths).T
        shares: list[list[float]] = (
            by_message - np.logaddexp.reduce(by_message, 1)[:, None]
        ).tolist()
        return shares


def _surprise(evidence: Evidence, sign: int, rival_lessons: float, p: Parameters) -> float:
    """Surprise runs from 0, for a message that is already judged well, to 1 for a plain mistake.

    With no rival lessons every message looks right, and so all count alike. That is what lets one
    label be imported wholly before another.
    """
    margin = sign * (evidence.grams + p.surprise_word_share * (evidence.words + evidence.padding))
    return _falling(p.surprise_steepness * margin * readiness(rival_lessons, p) - p.surprise_offset)


def _doubt(agreement: float, own_lessons: float, rival_lessons: float, p: Parameters) -> float:
    """Say, from 0 to 1, how likely a label is a slip, given the evidence in its favour.

    A side with fewer lessons than its rival is expected to surprise, and is doubted less.
    """
    fewest = min(own_lessons, rival_lessons)
    outnumbered = max(1.0, (rival_lessons + 1) / (own_lessons + 1))
    experience = fewest / (fewest + p.doubt_lessons * outnumbered)
    return experience * _falling(p.doubt_steepness * (agreement + p.doubt_from))


def _falling(x: float) -> float:
    """Follow the logistic curve from 1 down to 0, in a form that cannot overflow."""
    return (1 - math.tanh(x / 2)) / 2


def _passage_pull(passage: Passage, t: Tally, weights: Weights) -> float:
    """Give what a passage adds to the evidence of the message that has these weights."""
    pull = weights.header_gram * t.header_grams.pull + weights.fact * t.facts.pull
    pull += weights.header_word * t.header_words.pull
    pull += weights.text_word * (t.opening_words.pull + t.middle_words.pull + t.closing_words.pull)
    if passage.has_grams:
        text = t.opening_grams.pull + t.middle_grams.pull + t.closing_grams.pull
        pull += weights.text_gram * text
    return pull
