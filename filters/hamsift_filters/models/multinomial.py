"""Multinomial naive Bayes: a message is a sequence of words drawn from its label's bag."""

import numpy as np

from hamsift_filters.features.vocabulary import Counts, Rows
from hamsift_filters.models.base import ModelSpec, Scoring
from hamsift_filters.models.textbook import Floats, TextbookModel, log_share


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
