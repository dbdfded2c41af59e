"""Bernoulli naive Bayes: every known word is evidence, by its presence or its absence."""

import math
from collections import Counter

import numpy as np

from hamsift_filters.features.vocabulary import Counts, Rows
from hamsift_filters.models.base import ModelSpec, Scoring
from hamsift_filters.models.textbook import Floats, TextbookModel, log_share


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
    """For each label, how many words have each count other than zero."""
    return [Counter(column[column != 0].tolist()) for column in counts.T]
