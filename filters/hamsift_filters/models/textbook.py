"""Multinomial and Bernoulli naive Bayes, on exact word counts and a smoothed prior.

To the first, a message is a sequence of words drawn from its label's bag. To the second, every
known word is evidence, by its presence or its absence.
"""

import math
from abc import abstractmethod
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features.letters import in_plain_letters
from hamsift_filters.features.words import (
    UNKNOWN,
    Counts,
    Rows,
    Vocabulary,
    admitted,
    word_features,
)
from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.models.base import Assessment, Clue, Model, ModelSpec, Scoring
from hamsift_filters.models.selection import top_rows

Floats = NDArray[np.floating[Any]]

# Counts are kept in thousandths of a lesson.
UNIT = 1000
# This bounds the memory. New words are ignored while the vocabulary is full.
_CAPACITY = 250_000
# An increment is the weight, then the vocabulary's admission.
_WEIGHT_BYTES = 2


class TextbookModel(Model):
    """Words never learned are ignored. A message that no label can explain gets the prior."""

    def __init__(self, spec: ModelSpec, scoring: Scoring, counts_per_label: int) -> None:
        super().__init__(spec, scoring)
        # The first column for each label counts the messages that have the word.
        self._vocabulary = Vocabulary(counts_per_label * len(spec.labels))
        self._messages = np.zeros(len(spec.labels), np.int64)
        self._junk = np.array([label in scoring.junk for label in spec.labels])
        self._smoothing = scoring.smoothing * UNIT
        self._selected: Rows = np.empty(0, np.intp)
        self._summarised = False
        self._last: tuple[Excerpt, Counter[str]] | None = None

    @abstractmethod
    def _count(self, rows: Rows, occurrences: Counts, column: int, amount: int) -> None:
        """Change the vocabulary's counts for one message."""

    @abstractmethod
    def _recount(self) -> None:
        """Work out afresh whatever `_count` keeps up to date beside the vocabulary."""

    @abstractmethod
    def _summarise(self, selected: Rows | None) -> None:
        """Prepare the terms that depend on all words in use, and not on the message."""

    @abstractmethod
    def _log_likelihoods(self, rows: Rows, occurrences: Counts) -> Floats:
        """Give the log-likelihood of a message with these words, under each label."""

    @abstractmethod
    def _word_terms(self, rows: Rows, occurrences: Counts) -> Floats:
        """Give each word's log-likelihood under each label."""

    def assess(self, excerpt: Excerpt) -> Assessment:
        prior: Floats = log_share(self._messages + self._smoothing, 1.0)
        if prior.max() == -math.inf:
            prior = np.zeros_like(prior)
        joint: Floats = prior + self._log_likelihoods(*self._words_in_use(excerpt))
        if joint.max() == -math.inf:
            joint = prior
        posteriors = joint - np.logaddexp.reduce(joint)
        return Assessment(float(self._log_odds(joint)), tuple(posteriors.tolist()))

    def learn(self, excerpt: Excerpt, label: str, weight: float = 1.0) -> bytes:
        increment = self._in_units(weight, UNIT).to_bytes(_WEIGHT_BYTES)
        increment += self._vocabulary.admission(list(self._words(excerpt)), _CAPACITY)
        self.add(excerpt, label, increment)
        return increment

    def add(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        self._change(excerpt, label, increment, 1)

    def subtract(self, excerpt: Excerpt, label: str, increment: bytes) -> None:
        self._change(excerpt, label, increment, -1)

    def explain(self, excerpt: Excerpt, limit: int = 12) -> list[Clue]:
        rows, occurrences = self._words_in_use(excerpt)
        pulls = self._log_odds(self._word_terms(rows, occurrences)).tolist()
        clues = []
        for row, pull in zip(rows.tolist(), pulls, strict=True):
            field, _, word = self._vocabulary.words[row].rpartition(":")
            if pull:
                clues.append(Clue(field or "text", word, pull))
        return sorted(clues, key=lambda clue: -abs(clue.pull))[:limit]

    def dump(self) -> bytes:
        return self._messages.astype("<i8").tobytes() + self._vocabulary.dump()

    def load(self, dumped: bytes) -> None:
        self._vocabulary.load(dumped[self._messages.nbytes :])
        self._messages[:] = np.frombuffer(dumped, "<i8", len(self._messages))
        self._selected, self._summarised = self._selected[:0], False
        self._recount()

    def feature_count(self) -> int:
        return len(self._vocabulary)

    def _words(self, excerpt: Excerpt) -> Counter[str]:
        if self._last is None or self._last[0] is not excerpt:
            plain = in_plain_letters(excerpt, self.spec.version)
            self._last = excerpt, Counter(word_features(plain))
        return self._last[1]

    def _words_in_use(self, excerpt: Excerpt) -> tuple[Rows, Counts]:
        limit, vocabulary = self.scoring.top_features, self._vocabulary
        selecting = limit is not None and limit < len(vocabulary)
        if not self._summarised:
            if limit is not None and selecting:
                having = vocabulary.counts[:, : len(self._messages)]
                top = top_rows(vocabulary.words, having, self._messages, limit, self._selected)
                self._selected = np.sort(top)
            self._summarise(self._selected if selecting else None)
            self._summarised = True
        words = self._words(excerpt)
        rows = vocabulary.find(words)
        if selecting:
            used = self._selected.take(self._selected.searchsorted(rows), mode="clip") == rows
        else:
            used = rows != UNKNOWN
        return rows[used], np.fromiter(words.values(), np.int64)[used]

    def _change(self, excerpt: Excerpt, label: str, increment: bytes, sign: int) -> None:
        column, amount = self._column(label), sign * int.from_bytes(increment[:_WEIGHT_BYTES])
        if amount:
            occurrences = self._words(excerpt)
            words = admitted(occurrences, increment[_WEIGHT_BYTES:])
            times = np.fromiter(map(occurrences.__getitem__, words), np.int64)
            self._count(self._vocabulary.enter(words), times, column, amount)
            self._messages[column] += amount
            self._summarised = False

    def _log_odds(self, joint: Floats) -> Floats:
        junk = np.logaddexp.reduce(joint[..., self._junk], axis=-1)
        rest = np.logaddexp.reduce(joint[..., ~self._junk], axis=-1)
        odds: Floats = np.subtract(junk, rest, out=np.zeros_like(junk), where=junk != rest)
        return odds


def log_share(part: Floats, whole: Floats | float) -> Floats:
    """Give log(part / whole). A part of zero gives minus infinity, even if the whole is zero."""
    share = np.divide(part, whole, out=np.zeros(part.shape), where=part > 0)
    logs: Floats = np.log(share, out=np.full(part.shape, -math.inf), where=share > 0)
    return logs


class MultinomialModel(TextbookModel):
    """P(word | label) = (its occurrences + k) / (all occurrences + k * words in use)."""

    def __init__(self, spec: ModelSpec, scoring: Scoring) -> None:
        super().__init__(spec, scoring, counts_per_label=2)
        self._bag_sizes = np.zeros(len(spec.labels), np.int64)
        self._smoothed_sizes: Floats = np.zeros(len(spec.labels))

    @property
    def _occurrences(self) -> Counts:
        return self._vocabulary.counts[:, len(self.spec.labels) :]

    def _count(self, rows: Rows, occurrences: Counts, column: int, amount: int) -> None:
        labels = len(self.spec.labels)
        amounts = np.zeros((len(rows), 2 * labels), np.int64)
        amounts[:, column] = amount
        amounts[:, labels + column] = amount * occurrences
        self._vocabulary.change(rows, amounts)
        self._bag_sizes[column] += amount * occurrences.sum()

    def _recount(self) -> None:
        self._bag_sizes = self._occurrences.sum(axis=0)

    def _summarise(self, selected: Rows | None) -> None:
        if selected is None:
            sizes, words = self._bag_sizes, len(self._vocabulary)
        else:
            sizes, words = self._occurrences[selected].sum(axis=0), len(selected)
        self._smoothed_sizes = sizes + float(self._smoothing * words)

    def _log_likelihoods(self, rows: Rows, occurrences: Counts) -> Floats:
        likelihoods: Floats = self._word_terms(rows, occurrences).sum(axis=0)
        return likelihoods

    def _word_terms(self, rows: Rows, occurrences: Counts) -> Floats:
        once = log_share(self._occurrences[rows] + self._smoothing, self._smoothed_sizes)
        return once * occurrences[:, None]


class BernoulliModel(TextbookModel):
    """P(word | label) = (messages with it + k) / (messages + 2k).

    Scoring starts from a message with no words, and corrects for those present. Words with
    equal counts have equal terms, so that start needs only a histogram of the counts.
    """

    def __init__(self, spec: ModelSpec, scoring: Scoring) -> None:
        super().__init__(spec, scoring, counts_per_label=1)
        self._histograms: list[Counter[int]] = [Counter() for _ in spec.labels]
        self._all_absent = np.zeros(len(spec.labels))
        # At k = 0 some words cannot be absent. They are counted apart: infinities do not cancel.
        self._required = np.zeros(len(spec.labels), np.int64)

    def _count(self, rows: Rows, occurrences: Counts, column: int, amount: int) -> None:
        before = self._vocabulary.counts[rows, column]
        histogram = self._histograms[column]
        histogram.update((before + amount).tolist())
        for count, words in Counter(before.tolist()).items():
            histogram[count] -= words
            if not histogram[count]:
                del histogram[count]
        del histogram[0]
        amounts = np.zeros_like(self._messages)
        amounts[column] = amount
        self._vocabulary.change(rows, amounts)

    def _recount(self) -> None:
        self._histograms = _histograms(self._vocabulary.counts)

    def _summarise(self, selected: Rows | None) -> None:
        if selected is None:
            histograms, in_use = self._histograms, len(self._vocabulary)
        else:
            histograms, in_use = _histograms(self._vocabulary.counts[selected]), len(selected)
        for column, histogram in enumerate(histograms):
            counts = np.array([0, *histogram])
            words = np.array([in_use - histogram.total(), *histogram.values()])
            absent = self._log_chance(self._messages[column] - counts, self._messages[column])
            possible = np.isfinite(absent)
            self._all_absent[column] = math.fsum((words[possible] * absent[possible]).tolist())
            self._required[column] = words[~possible].sum()

    def _log_likelihoods(self, rows: Rows, occurrences: Counts) -> Floats:
        absent = self._log_chance(self._messages - self._vocabulary.counts[rows], self._messages)
        required = np.isinf(absent)
        corrections = self._word_terms(rows, occurrences) - np.where(required, 0.0, absent)
        likelihoods = self._all_absent + corrections.sum(axis=0)
        return np.where(required.sum(axis=0) == self._required, likelihoods, -math.inf)

    def _word_terms(self, rows: Rows, occurrences: Counts) -> Floats:
        return self._log_chance(self._vocabulary.counts[rows], self._messages)

    def _log_chance(self, counts: Counts, messages: Counts) -> Floats:
        return log_share(counts + self._smoothing, messages + 2 * self._smoothing)


def _histograms(counts: Counts) -> list[Counter[int]]:
    """Count, for each label, how many words have each count other than zero."""
    return [Counter(column[column != 0].tolist()) for column in counts.T]
