"""Find the words within two edits of a word, without trying every edit.

Two words that close have a string in common that each one's prefix reaches by at most two
deletions. The index holds those strings, hashed; `within_edits` checks what it suggests.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features.words import Rows

MAX_EDITS = 2
_PREFIX_CHARS = 7
# An entry is a hash in the high bits and the word's row in the low ones.
_ROW_MASK = np.uint64(2**26 - 1)
# Recent entries are kept apart, so that learning a word does not re-sort the whole index.
_RECENT_ENTRIES = 50_000


def _deletion_multipliers() -> NDArray[np.uint64]:
    """Each column hashes the characters that one set of deletions leaves, the fewest first."""
    columns = []
    for size in range(MAX_EDITS + 1):
        for deleted in combinations(range(_PREFIX_CHARS), size):
            column = [0] * _PREFIX_CHARS
            kept = (place for place in range(_PREFIX_CHARS) if place not in deleted)
            for rank, place in enumerate(kept, 1):
                column[place] = pow(0x9E3779B97F4A7C15, rank, 2**64)
            columns.append(column)
    return np.array(columns, np.uint64).T


_MULTIPLIERS = _deletion_multipliers()


def _deletion_hashes(words: Sequence[str]) -> NDArray[np.uint64]:
    prefixes = np.array(words, f"U{_PREFIX_CHARS}").view(np.uint32).reshape(-1, _PREFIX_CHARS)
    hashes = prefixes.astype(np.uint64) @ _MULTIPLIERS
    hashes &= ~_ROW_MASK
    return hashes


class EditIndex:
    def __init__(self) -> None:
        self.size = 0
        """This many words have been added."""
        self._settled = self._recent = np.empty(0, np.uint64)

    def add(self, words: Sequence[str], rows: Rows) -> None:
        entries = _deletion_hashes(words)
        entries |= rows.astype(np.uint64)[:, None]
        self.size += len(words)
        self._recent = _merged(self._recent, entries.ravel())
        if len(self._recent) > _RECENT_ENTRIES:
            self._settled, self._recent = _merged(self._settled, self._recent), self._recent[:0]

    def candidates(self, word: str, edits: int) -> Rows:
        """Give distinct rows that include every word within this many edits."""
        hashes = _deletion_hashes([word])[0, : 1 + _PREFIX_CHARS if edits == 1 else None]
        found = [
            entries[start:end]
            for entries in (self._settled, self._recent)
            for start, end in {
                *zip(
                    entries.searchsorted(hashes).tolist(),
                    entries.searchsorted(hashes | _ROW_MASK).tolist(),
                    strict=True,
                )
            }
        ]
        return np.unique(np.concatenate(found) & _ROW_MASK).astype(np.intp)


def _merged(entries: NDArray[np.uint64], more: NDArray[np.uint64]) -> NDArray[np.uint64]:
    merged = np.concatenate((entries, more))
    merged.sort()
    return merged


def within_edits(a: str, b: str, edits: int) -> bool:
    """Say whether up to `edits` edits, at most 2, turn `a` into `b`. A transposition is one."""
    if a == b:
        return True
    if edits == 0 or abs(len(a) - len(b)) > edits:
        return False
    same = 0
    while a[same : same + 1] == b[same : same + 1]:
        same += 1
    a, b, left = a[same:], b[same:], edits - 1
    return (
        within_edits(a[1:], b[1:], left)
        or within_edits(a[1:], b, left)
        or within_edits(a, b[1:], left)
        or (a[:2] == b[1::-1] and within_edits(a[2:], b[2:], left))
        # A transposition with a character inserted or deleted between the pair.
        or (left > 0 and (a == b[2::-2] + b[3:] or b == a[2::-2] + a[3:]))
    )
