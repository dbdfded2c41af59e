"""The counts of the values in texts' metadata, and the pull that each field gets from them.

A value is compared only among the lessons that have its field. So having a field is no evidence,
and neither is a value that is new, or that every lesson shares.
"""

import math
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features.metadata import Field
from hamsift_filters.features.sections import encode
from hamsift_filters.features.words import UNKNOWN, Vocabulary
from hamsift_filters.models.counts import WORD_UNIT, Columns, total_of

_BUCKETS = 1 << 20


class FieldTable:
    """Values are hashed into a table of fixed size. The few names are counted exactly."""

    def __init__(self, labels: int) -> None:
        self._names = Vocabulary(labels)
        self._values: NDArray[np.int32] = np.zeros((_BUCKETS, labels), "<i4")

    @property
    def is_empty(self) -> bool:
        return not len(self._names)

    def change(self, fields: Sequence[Field], column: int, amount: int) -> None:
        if not (fields and amount):
            return
        amounts = np.zeros(self._values.shape[1], np.int64)
        amounts[column] = amount
        self._names.change(self._names.enter([field.name for field in fields]), amounts)
        self._values[[bucket for field in fields for bucket in _buckets(field)], column] += amount

    def pull(self, field: Field, pro: Columns, con: Columns) -> float:
        """Give the log-ratio of the value's shares of the two sides' lessons with this field."""
        [row] = self._names.find([field.name])
        if row == UNKNOWN:
            return 0.0
        lessons = self._names.counts[row].tolist()
        having_pro, having_con = total_of(lessons, pro), total_of(lessons, con)
        if (fewest := min(having_pro, having_con)) <= 0:
            return 0.0
        # The side with fewer lessons cannot tell a share below one of them from none.
        unseen, pull = WORD_UNIT / fewest, 0.0
        for counts in self._values[_buckets(field)].tolist():
            share_pro = _share(total_of(counts, pro), having_pro)
            share_con = _share(total_of(counts, con), having_con)
            pull += math.log((share_pro + unseen) / (share_con + unseen))
        # The words of one subject are far from independent.
        return pull / math.sqrt(len(field.values))

    def used(self) -> int:
        """Say how many buckets have a count."""
        return 0 if self.is_empty else int(np.count_nonzero(self._values.any(axis=1)))

    def dump(self) -> bytes:
        """A table with no lessons gives no bytes."""
        return b"" if self.is_empty else b"".join((self._values.data, self._names.dump()))

    def load(self, dumped: bytes | memoryview) -> None:
        """The table must be new."""
        if dumped:
            self._values.ravel()[:] = np.frombuffer(dumped, "<i4", self._values.size)
            self._names.load(bytes(dumped[self._values.nbytes :]))


def _buckets(field: Field) -> list[int]:
    return [crc32(encode(f"{field.name}\n{value}")) % _BUCKETS for value in field.values]


def _share(count: int, having: int) -> float:
    """Values that share a bucket can have more lessons than their field."""
    return min(max(count / having, 0.0), 1.0)
