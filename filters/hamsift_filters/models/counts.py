"""A fixed-size table of counts, with a row for each bucket and a column for each label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.tokens.features import BUCKETS, Features

Columns = Sequence[int]


@dataclass(frozen=True, slots=True)
class Reading:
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


class CountTable:
    """Counts wrap around at 32 bits, so subtraction is exact in any order."""

    def __init__(self, labels: int, reading: Reading) -> None:
        self.reading = reading
        self._counts = np.zeros((BUCKETS, labels), "<u4")
        self._totals = [0] * labels

    @property
    def size(self) -> int:
        """Bytes in a dump."""
        return 8 * len(self._totals) + self._counts.nbytes

    def lessons(self, columns: Columns) -> float:
        """All that has been added to these columns."""
        return max(sum([self._totals[column] for column in columns]), 0) / self.reading.unit

    def change(self, features: Features, column: int, amount: int) -> None:
        """Add to each of one message's buckets, once even if several runs have it."""
        if amount:
            self._totals[column] += amount
            counts, buckets = self._counts[:, column], features.buckets[:-1]
            counts[buckets] += np.uint32(amount % 2**32)

    def pulls(self, features: Features, pro: Columns, con: Columns) -> NDArray[np.float32]:
        """For each feature, the log-ratio of its counts in two sets of columns."""
        reading = self.reading
        skew = math.sqrt(
            (self.lessons(con) + reading.head_start) / (self.lessons(pro) + reading.head_start)
        )
        smoothing = reading.unit * reading.smoothing * max(skew, 1 / skew) ** reading.caution
        scale = skew**reading.balance
        rows = self._counts.take(features.buckets, axis=0).astype(np.float32)
        ratios: NDArray[np.float32] = _side(rows, pro) + smoothing / scale
        ratios /= _side(rows, con) + smoothing * scale
        ratios *= scale * scale
        np.log(ratios, out=ratios)
        return ratios

    def used(self) -> int:
        """How many buckets have a count."""
        # By blocks, to need no second table.
        blocks = np.split(self._counts, 32)
        return sum(int(np.count_nonzero(_either(block))) for block in blocks)

    def buffers(self) -> tuple[memoryview, memoryview]:
        """The dump in pieces, which share the table's memory."""
        return np.array(self._totals, "<i8").data, self._counts.data

    def load(self, dumped: memoryview) -> None:
        totals = np.frombuffer(dumped, "<i8", len(self._totals))
        self._counts.ravel()[:] = np.frombuffer(dumped, "<u4", offset=totals.nbytes)
        self._totals = totals.tolist()


def _side(rows: NDArray[np.float32], columns: Columns) -> NDArray[np.float32]:
    counts = rows[:, columns[0]]
    for column in columns[1:]:
        counts = counts + rows[:, column]
    return counts


def _either(block: NDArray[np.uint32]) -> NDArray[np.uint32]:
    merged = block[:, 0]
    for column in block.T[1:]:
        merged = merged | column
    return merged
