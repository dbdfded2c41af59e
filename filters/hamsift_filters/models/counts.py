"""A fixed-size table of counts, with a row for each bucket and a column for each label."""

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features.features import BUCKETS, Features

Columns = tuple[int, ...]
Rows = NDArray[np.int32]


class Reading(NamedTuple):
    """How two sides' counts for a feature become a log-ratio."""

    unit: int
    """Counts to one lesson."""
    smoothing: float
    balance: float
    """1 compares rates, as if the sides had equal totals; 0 compares raw counts."""
    caution: float
    """How fast smoothing grows with imbalance: absence from the smaller side then means little."""
    head_start: float
    """Lessons added to each side's total."""

    def terms(self, pro: int, con: int) -> tuple[complex, float]:
        """Given the sides' totals: what to add to their counts, and to multiply the ratio by."""
        head_start = self.head_start * self.unit
        skew = math.sqrt((max(con, 0) + head_start) / (max(pro, 0) + head_start))
        smoothing = self.unit * self.smoothing * max(skew, 1 / skew) ** self.caution
        scale = skew**self.balance
        return complex(smoothing * scale, smoothing / scale), scale * scale


class CountTable:
    """Counts wrap around at 32 bits, so subtraction is exact in any order."""

    def __init__(self, labels: int, grams: Reading, words: Reading) -> None:
        self._grams, self._words = grams, words
        self._counts: Rows = np.zeros((BUCKETS, labels), "<i4")
        self._cells = self._counts.ravel()
        self._gram_totals, self._word_totals = [0] * labels, [0] * labels
        self._terms: dict[tuple[Columns, Columns], list[NDArray[Any]]] = {}

    def lessons(self, columns: Columns) -> float:
        """About how many lessons these columns have had."""
        return max(_total(self._word_totals, columns), 0) / self._words.unit

    def change(self, features: Features, column: int, grams: int, words: int) -> None:
        """Add to each of one message's buckets, once even if several runs have it."""
        self._gram_totals[column] += grams
        self._word_totals[column] += words
        self._terms.clear()
        cells, split = self._cells[column:], features.first_word
        for amount, part in ((grams, slice(split)), (words, slice(split, -1))):
            if amount:
                places = features.buckets[part] * len(self._word_totals)
                cells[places] = cells.take(places) + amount

    def pulls(self, features: Features, pro: Columns, con: Columns) -> NDArray[np.float32]:
        """For each feature, the log-ratio of its counts in two sets of columns."""
        if (terms := self._terms.get((pro, con))) is None:
            terms = self._terms[pro, con] = self._work_out_terms(pro, con)
        counts = self._counts.take(features.buckets, axis=0).astype(np.float32)
        if len(self._word_totals) > 2 or con != (0,):
            counts = np.column_stack((_side(counts, con), _side(counts, pro)))
        # As complex numbers, both sides are smoothed in one pass over adjacent memory.
        both, split = counts.view(np.complex64).ravel(), features.first_word
        grams, words = both[:split], both[split:]
        grams += terms[0]
        words += terms[1]
        ratios: NDArray[np.float32] = both.imag / both.real
        of_grams, of_words = ratios[:split], ratios[split:]
        of_grams *= terms[2]
        of_words *= terms[3]
        np.log(ratios, ratios)
        return ratios

    def used(self) -> int:
        """How many buckets have a count."""
        # By blocks, to need no second table.
        blocks = np.split(self._counts, 64)
        return sum(int(np.count_nonzero(reduce(np.bitwise_or, block.T))) for block in blocks)

    def dump(self) -> bytes:
        totals = np.array([self._gram_totals, self._word_totals], "<i8")
        return b"".join((totals.data, self._counts.data))

    def load(self, dumped: bytes) -> None:
        start = 2 * 8 * len(self._word_totals)
        if len(dumped) != start + self._counts.nbytes:
            raise ValueError("these counts were not dumped by a model of this spec")
        totals = np.frombuffer(dumped[:start], "<i8").reshape(2, -1)
        self._gram_totals, self._word_totals = totals.tolist()
        self._cells[:] = np.frombuffer(dumped, "<i4", offset=start)
        self._terms.clear()

    def _work_out_terms(self, pro: Columns, con: Columns) -> list[NDArray[Any]]:
        """As arrays, since numpy converts a scalar anew at every call."""
        grams = self._grams.terms(_total(self._gram_totals, pro), _total(self._gram_totals, con))
        words = self._words.terms(_total(self._word_totals, pro), _total(self._word_totals, con))
        return [
            np.array(grams[0], np.complex64),
            np.array(words[0], np.complex64),
            np.array(grams[1], np.float32),
            np.array(words[1], np.float32),
        ]


def _total(totals: list[int], columns: Columns) -> int:
    return totals[columns[0]] if len(columns) == 1 else sum(map(totals.__getitem__, columns))


def _side(counts: NDArray[np.float32], columns: Columns) -> NDArray[np.float32]:
    side: NDArray[np.float32] = reduce(np.add, [counts[:, column] for column in columns])
    return side
