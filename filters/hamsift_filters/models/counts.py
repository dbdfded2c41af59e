"""A fixed-size table of counts, with a row for each bucket and a column for each label."""

import copy
import math
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features.hashing import BUCKETS, GRAM_RUNS, WORD_RUNS, Features
from hamsift_filters.models.parameters import Parameters

Columns = tuple[int, ...]

# Counts to one lesson. A bucket then holds 8 million plain mistakes, or 25 million lessons.
GRAM_UNIT, WORD_UNIT = 256, 32


class _Correction(NamedTuple):
    """A correction's terms are arrays, since numpy converts a scalar anew at every call."""

    pseudo_counts: NDArray[np.complex64]
    """The real part is added to the counts against, and the imaginary part to those for."""
    factor: NDArray[np.float32]
    """The factor multiplies the ratio of the two counts."""
    site_count: NDArray[np.float32]
    """A header feature whose smoothed count exceeds this is taken for the site's own."""


class _Smoothing(NamedTuple):
    """How one table allows for rare features and unequal sides. See `Parameters` for the fields."""

    unit: int
    smoothing: float
    balance: float
    caution: float
    head_start: float
    site_share: float
    site_head_start: float

    def correction(self, totals: list[int], pro: Columns, con: Columns) -> _Correction:
        head_start = self.head_start * self.unit
        skew = math.sqrt(
            (max(total_of(totals, con), 0) + head_start)
            / (max(total_of(totals, pro), 0) + head_start)
        )
        smoothing = self.unit * self.smoothing * max(skew, 1 / skew) ** self.caution
        scale = skew**self.balance
        site_count = self.site_share * (total_of(totals, pro) + self.site_head_start * self.unit)
        return _Correction(
            np.array(complex(smoothing * scale, smoothing / scale), np.complex64),
            np.array(scale * scale, np.float32),
            np.array(site_count + smoothing / scale, np.float32),
        )


class CountTable:
    """Counts wrap around at 32 bits, so subtraction is exact in any order."""

    def __init__(self, labels: int, p: Parameters) -> None:
        site = p.site_share, p.site_head_start
        self._grams = _Smoothing(
            GRAM_UNIT, p.gram_smoothing, p.gram_balance, p.gram_caution, p.gram_head_start, *site
        )
        self._words = _Smoothing(
            WORD_UNIT, p.word_smoothing, p.word_balance, p.word_caution, p.word_head_start, *site
        )
        self._counts: NDArray[np.int32] = np.zeros((BUCKETS, labels), "<i4")
        self._cells = self._counts.ravel()
        self._borrowed: NDArray[np.int32] | None = None
        self._gram_totals, self._word_totals = [0] * labels, [0] * labels
        self._corrections: dict[tuple[Columns, Columns], tuple[_Correction, _Correction]] = {}

    @property
    def is_empty(self) -> bool:
        return not (any(self._gram_totals) or any(self._word_totals))

    @property
    def dumped_bytes(self) -> int:
        return 2 * 8 * len(self._word_totals) + self._counts.nbytes

    def borrowing(self, lender: "CountTable") -> "CountTable":
        """Give the sum of two tables, to be read until either changes. No counts are copied."""
        both = copy.copy(self)
        both._borrowed, both._corrections = lender._counts, {}
        both._gram_totals = list(map(add, self._gram_totals, lender._gram_totals))
        both._word_totals = list(map(add, self._word_totals, lender._word_totals))
        return both

    def lessons(self, columns: Columns) -> float:
        """Estimate how many lessons these columns have had."""
        return max(total_of(self._word_totals, columns), 0) / WORD_UNIT

    def change(self, features: Features, column: int, grams: int, words: int) -> None:
        """Add to each of one message's buckets, once even if several runs have it."""
        self._gram_totals[column] += grams
        self._word_totals[column] += words
        self._corrections.clear()
        cells, split = self._cells[column:], features.first_word
        for amount, part in ((grams, slice(split)), (words, slice(split, -1))):
            if amount:
                places = features.buckets[part] * len(self._word_totals)
                cells[places] = cells.take(places) + amount

    def pulls(
        self, features: Features, pro: Columns, con: Columns, *, mute_site: bool = False
    ) -> NDArray[np.float32]:
        """Give, for each feature, the log-ratio of its counts in two sets of columns.

        Junk comes from everywhere, so what most of its headers share was written by the site: its
        own relays and addresses. With `mute_site`, `pro` is junk and those features have no pull.
        """
        if (pro, con) not in self._corrections:
            self._corrections[pro, con] = (
                self._grams.correction(self._gram_totals, pro, con),
                self._words.correction(self._word_totals, pro, con),
            )
        for_grams, for_words = self._corrections[pro, con]
        # Every bucket is in range, and wrapping is quicker than checking.
        counts = self._counts.take(features.buckets, axis=0, mode="wrap").astype(np.float32)
        if self._borrowed is not None:
            counts += self._borrowed.take(features.buckets, axis=0, mode="wrap")
        if len(self._word_totals) > 2 or con != (0,):
            counts = np.column_stack((_side(counts, con), _side(counts, pro)))
        # As complex numbers, both sides are smoothed in one pass over adjacent memory.
        both, split = counts.view(np.complex64).ravel(), features.first_word
        grams, words = both[:split], both[split:]
        grams += for_grams.pseudo_counts
        words += for_words.pseudo_counts
        ratios: NDArray[np.float32] = both.imag / both.real
        of_grams, of_words = ratios[:split], ratios[split:]
        of_grams *= for_grams.factor
        of_words *= for_words.factor
        np.log(ratios, ratios)
        if mute_site:
            _mute_site(features, ratios, both.imag, for_grams.site_count, for_words.site_count)
        return ratios

    def used(self) -> int:
        """Say how many buckets have a count."""
        if self.is_empty:
            return 0
        # The table is read by blocks, so that no second table is needed.
        blocks = np.split(self._counts, 64)
        return sum(int(np.count_nonzero(reduce(np.bitwise_or, block.T))) for block in blocks)

    def dump(self) -> bytes:
        totals = np.array([self._gram_totals, self._word_totals], "<i8")
        return b"".join((totals.data, self._counts.data))

    def load(self, dumped: bytes | memoryview) -> None:
        start = 2 * 8 * len(self._word_totals)
        if len(dumped) != self.dumped_bytes:
            raise ValueError("these counts were not dumped by a model of this spec")
        totals = np.frombuffer(dumped[:start], "<i8").reshape(2, -1)
        self._gram_totals, self._word_totals = totals.tolist()
        self._cells[:] = np.frombuffer(dumped, "<i4", offset=start)
        self._corrections.clear()


def _mute_site(
    features: Features,
    pulls: NDArray[np.float32],
    junk_counts: NDArray[np.float32],
    gram_limit: NDArray[np.float32],
    word_limit: NDArray[np.float32],
) -> None:
    """Zero the pull of each header feature whose count in junk is beyond its table's limit."""
    bounds, first_word_run = features.bounds.tolist(), features.messages * GRAM_RUNS
    for message in range(features.messages):
        # A message's header is its first run in each table.
        gram_run, word_run = message * GRAM_RUNS, first_word_run + message * WORD_RUNS
        for run, limit in ((gram_run, gram_limit), (word_run, word_limit)):
            start, end = bounds[run], bounds[run + 1]
            if start < end:
                header = pulls[start:end]
                header *= junk_counts[start:end] <= limit


def total_of(totals: list[int], columns: Columns) -> int:
    total = 0
    for column in columns:
        total += totals[column]
    return total


def _side(counts: NDArray[np.float32], columns: Columns) -> NDArray[np.float32]:
    side: NDArray[np.float32] = reduce(np.add, [counts[:, column] for column in columns])
    return side
