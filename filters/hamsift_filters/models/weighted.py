"""The default model: error-weighted counts and plain counts, whose evidence is added."""

import math
import struct
from itertools import pairwise

import numpy as np

from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.models.base import Assessment, Clue, Model, ModelSpec, Scoring
from hamsift_filters.tokens.features import BUCKETS, Features, find_features

_UNIT = 256
_INCREMENT = struct.Struct("<HH")
_SCALE = 14.0


class WeightedModel(Model):
    def __init__(self, spec: ModelSpec, scoring: Scoring) -> None:
        super().__init__(spec, scoring)
        self._counts = np.zeros((BUCKETS, len(spec.labels)), "<u4")
        self._lessons = np.zeros(len(spec.labels), "<i8")
        self._last: tuple[Excerpt, Features] | None = None

    def _features(self, excerpt: Excerpt) -> Features:
        if self._last is None or self._last[0] is not excerpt:
            self._last = excerpt, find_features(excerpt)
        return self._last[1]

    def _evidence(self, features: Features, side: list[bool]) -> tuple[float, float]:
        rows = self._counts.take(features.buckets, axis=0).astype(np.float32) / _UNIT
        pro = sum(rows[:, i] for i, inside in enumerate(side) if inside) + rows[:, 0] * 0
        con = sum(rows[:, i] for i, inside in enumerate(side) if not inside) + rows[:, 0] * 0
        pro_total = float(self._lessons[side].sum()) / _UNIT + 1
        con_total = float(self._lessons.sum()) / _UNIT + 2 - pro_total
        weighted = plain = strong = 0.0
        for group, (start, end) in enumerate(pairwise(features.bounds)):
            a, b = pro[start:end], con[start:end]
            if group % 2 == 0:
                weighted += float(np.log((a + 0.1) / (b + 0.1)).sum()) / (end - start + 1) / 2
                continue
            seen = a + b + 1e-6
            a, b = a / pro_total, b / con_total
            prior = (a + b + 1e-12) * 0.05 / seen
            pulls = np.log((a + prior) / (b + prior))
            pulls = pulls[np.abs(pulls) > 1.73]
            plain += float(pulls.sum())
            strong += len(pulls)
        return weighted, plain / (strong + 3)

    def _log_odds(self, features: Features, side: list[bool]) -> float:
        weighted, plain = self._evidence(features, side)
        return _SCALE * (weighted + 0.15 * plain)

    def assess(self, excerpt: Excerpt) -> Assessment:
        features, labels = self._features(excerpt), self.spec.labels
        junk = [label in self.scoring.junk for label in labels]
        score = self._log_odds(features, junk)
        posteriors = [-float(np.logaddexp(0, -score if side else score)) for side in junk]
        for side in (False, True):
            members = [i for i, inside in enumerate(junk) if inside == side]
            if len(members) > 1:
                odds = [self._log_odds(features, [x == labels[i] for x in labels]) for i in members]
                for i, own in zip(members, odds, strict=True):
                    posteriors[i] += own - float(np.logaddexp.reduce(odds))
        return Assessment(score, tuple(posteriors))

    def learn(self, excerpt: Excerpt, label: str, weight: float = 1.0) -> bytes:
        self._column(label)
        self._in_units(weight, _UNIT)
        margin, _ = self._evidence(self._features(excerpt), [x == label for x in self.spec.labels])
        error = 1 / (1 + math.exp(10 * margin))
        increment = _INCREMENT.pack(round(weight * error * _UNIT), round(weight * _UNIT))
        self.add(excerpt, label, increment)
        return increment

    def add(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        self._change(excerpt, label, increment, 1)

    def subtract(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        self._change(excerpt, label, increment, -1)

    def _change(self, excerpt: Excerpt, label: str, increment: bytes, sign: int) -> None:
        features, column = self._features(excerpt), self.spec.labels.index(label)
        amounts = _INCREMENT.unpack(increment)
        self._lessons[column] += sign * amounts[1]
        for group, (start, end) in enumerate(pairwise(features.bounds)):
            self._counts[features.buckets[start:end], column] += sign * amounts[group % 2] % 2**32

    def explain(self, excerpt: Excerpt, limit: int = 12) -> list[Clue]:
        passages = [*excerpt.headers, *(("text", line) for line in excerpt.text.splitlines()[:40])]
        clues = []
        for field, passage in passages:
            part = Excerpt(0, text=passage) if field == "text" else Excerpt(0, ((field, passage),))
            clues.append(Clue(field, passage[:120], self.assess(part).score))
        return sorted((c for c in clues if c.pull), key=lambda clue: -abs(clue.pull))[:limit]

    def dump(self) -> bytes:
        return b"".join((self._lessons.data, self._counts.data))

    def load(self, dumped: bytes) -> None:
        self._lessons[:] = np.frombuffer(dumped, "<i8", len(self._lessons))
        self._counts.ravel()[:] = np.frombuffer(dumped, "<u4", offset=self._lessons.nbytes)

    def feature_count(self) -> int:
        return int(np.count_nonzero(self._counts.any(axis=1)))
