"""The words that tell most about the label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features.words import Counts, Rows, Vocabulary, word_features
from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.message.reader import as_excerpt
from hamsift_filters.models.information import presence_information

# Information that differs by less than this is a tie, whatever the rounding.
_DECIMALS = 12


@dataclass(frozen=True, slots=True)
class InformativeWord:
    word: str
    bits: float
    """This is the mutual information between the word's presence and having the label."""
    counts: tuple[int, ...]
    """The counts say how many messages have the word, for each label in order."""


class WordTally:
    """A tally counts how many messages of each label have each word."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)
        self._vocabulary = Vocabulary(len(self.labels))
        self._messages = np.zeros(len(self.labels), np.int64)

    def add(self, excerpt: Excerpt | str, label: str) -> None:
        words = list({*word_features(as_excerpt(excerpt))})
        one = np.zeros_like(self._messages)
        one[self.labels.index(label)] = 1
        self._messages += one
        self._vocabulary.change(self._vocabulary.enter(words), one)

    def most_informative(self, label: str, limit: int = 20) -> list[InformativeWord]:
        """List the best of the words that are commoner under this label than under the others."""
        column, counts = self.labels.index(label), self._vocabulary.counts
        inside, outside = counts[:, column], counts.sum(axis=1) - counts[:, column]
        totals = self._messages[column], self._messages.sum() - self._messages[column]
        rows = (inside * totals[1] > outside * totals[0]).nonzero()[0]
        bits = presence_information(np.column_stack((inside[rows], outside[rows])), totals)
        words = self._vocabulary.words
        best = [
            InformativeWord(words[rows[i]], float(bits[i]), tuple(counts[rows[i]].tolist()))
            for i in _best(bits, rows, words, limit)
        ]
        return sorted(best, key=lambda found: (-round(found.bits, _DECIMALS), found.word))


def top_rows(
    words: Sequence[str], having: Counts, totals: Counts, limit: int, earlier: Rows
) -> Rows:
    """Find the rows of the `limit` most informative words. `earlier`, a past answer, saves work.

    The worst of any `limit` words sets a bar, and most words are too rare to reach it.
    """
    least = np.ones_like(totals)
    if len(earlier) == limit:
        bar = presence_information(having[earlier], totals).min() - 10.0**-_DECIMALS * 2
        least = _least_counts(totals, bar)
    rows: Rows = np.logical_or.reduce([having[:, i] >= n for i, n in enumerate(least)]).nonzero()[0]
    return rows[_best(presence_information(having[rows], totals), rows, words, limit)]


def _least_counts(totals: Counts, bar: float) -> Counts:
    """Give the counts that a word must reach under some label to tell `bar` bits."""
    # Information is convex in the counts, so in a box it is highest at a corner.
    labels = len(totals)
    least = np.ones_like(totals)
    if labels <= 6:
        corners = np.arange(2**labels)[:, None] >> np.arange(labels) & 1
        boxes = (0.7 ** np.arange(30, 0, -1)[:, None] * totals).astype(np.int64)
        bits = presence_information((boxes[:, None] * corners).reshape(-1, labels), totals)
        too_rare = boxes[bits.reshape(len(boxes), -1).max(axis=1) < bar]
        if len(too_rare):
            least += too_rare[-1]
    return least


def _best(bits: NDArray[np.float64], rows: Rows, words: Sequence[str], limit: int) -> Rows:
    """Find the positions of the highest bits. A tie goes to the earlier word in the alphabet."""
    if not 0 < limit < len(bits):
        return np.arange(len(bits) if limit > 0 else 0)
    bits = bits.round(_DECIMALS)
    bar = np.partition(bits, -limit)[-limit]
    above, tied = (bits > bar).nonzero()[0], (bits == bar).nonzero()[0]
    names = list(map(words.__getitem__, rows[tied].tolist()))
    alphabetical = sorted(range(len(names)), key=names.__getitem__)
    return np.concatenate((above, tied[alphabetical[: limit - len(above)]]))
