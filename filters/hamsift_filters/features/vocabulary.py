"""Exact integer counts for words."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress, repeat

import msgspec
import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Counts = NDArray[np.int64]

UNKNOWN = -1


class Vocabulary:
    """A row of counts for each word. A word whose counts return to zero is forgotten."""

    def __init__(self, columns: int) -> None:
        self.words: list[str] = []
        """By row. A free row has an empty word and zero counts."""
        self._rows: dict[str, int] = {}
        self._free: list[int] = []
        self._table: Counts = np.zeros((64, columns), np.int64)

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, word: str) -> bool:
        return word in self._rows

    @property
    def counts(self) -> Counts:
        return self._table[: len(self.words)]

    def find(self, words: Collection[str]) -> Rows:
        """The row of each word, or `UNKNOWN`."""
        return np.fromiter(map(self._rows.get, words, repeat(UNKNOWN)), np.intp, len(words))

    def enter(self, words: Sequence[str]) -> Rows:
        """The row of each of these distinct words, made if need be. `change` must follow."""
        rows = self.find(words)
        for position in (rows == UNKNOWN).nonzero()[0].tolist():
            rows[position] = self._new_row(words[position])
        return rows

    def change(self, rows: Rows, amounts: Counts) -> None:
        """Add to distinct rows: one row of amounts for all of them, or one for each."""
        changed = self._table[rows] + amounts
        self._table[rows] = changed
        for row in rows[~changed.any(axis=1)].tolist():
            del self._rows[self.words[row]]
            self.words[row] = ""
            self._free.append(row)

    def admission(self, words: Sequence[str], capacity: int) -> bytes:
        """A bit for each word that is known or fits in the capacity; empty if all are or do."""
        if len(self) + len(words) <= capacity:
            return b""
        new = self.find(words) == UNKNOWN
        admitted = ~new | (new.cumsum() <= capacity - len(self))
        return b"" if admitted.all() else np.packbits(admitted).tobytes()

    def dump(self) -> bytes:
        words = sorted(self._rows)
        return msgspec.msgpack.encode(
            (words, self._table[self.find(words)].astype("<i8").tobytes())
        )

    def load(self, dumped: bytes) -> None:
        words, packed = msgspec.msgpack.decode(dumped, type=tuple[list[str], bytes])
        counts = np.frombuffer(packed, "<i8").reshape(len(words), self._table.shape[1])
        self.words, self._table, self._free = words, counts.astype(np.int64), []
        self._rows = {word: row for row, word in enumerate(words)}

    def _new_row(self, word: str) -> int:
        if self._free:
            row = self._free.pop()
            self.words[row] = word
        else:
            row = len(self.words)
            self.words.append(word)
            if row == len(self._table):
                self._table = np.pad(self._table, ((0, row // 4 + 64), (0, 0)))
        self._rows[word] = row
        return row


def admitted(words: Iterable[str], admission: bytes) -> list[str]:
    """The words that `Vocabulary.admission` let in."""
    if not admission:
        return list(words)
    return list(compress(words, np.unpackbits(np.frombuffer(admission, np.uint8)).tolist()))
