"""The labels that people gave to particular messages, by fingerprint.

Remembering makes a reported message flip at once, so no lesson needs to be overtrained.
"""

import numpy as np

NOTHING = -1
# Recent entries cost about 100 bytes each in a dict, and 10 once merged into the arrays.
MERGE_AT = 20_000


class Remembered:
    def __init__(self, labels: tuple[str, ...], dumped: bytes = b"") -> None:
        self._labels = labels
        size = len(dumped) // 10
        self._fingerprints = np.frombuffer(dumped, "<i8", size)
        self._columns = np.frombuffer(dumped, "<i2", size, offset=size * 8)
        self._recent: dict[int, int] = {}

    def get(self, fingerprint: int) -> str | None:
        column = self._recent.get(fingerprint)
        if column is None and self._fingerprints.size:
            place = self._fingerprints.searchsorted(fingerprint)
            if place < self._fingerprints.size and self._fingerprints[place] == fingerprint:
                column = int(self._columns[place])
        return None if column is None or column == NOTHING else self._labels[column]

    def set(self, fingerprint: int, label: str | None) -> None:
        self._recent[fingerprint] = NOTHING if label is None else self._labels.index(label)
        if len(self._recent) >= MERGE_AT:
            self._merge()

    def dump(self) -> bytes:
        self._merge()
        return self._fingerprints.tobytes() + self._columns.tobytes()

    def _merge(self) -> None:
        # Recent entries go first, since `unique` keeps the first of equals.
        fingerprints = np.concatenate([np.array(list(self._recent), "<i8"), self._fingerprints])
        columns = np.concatenate([np.array(list(self._recent.values()), "<i2"), self._columns])
        fingerprints, firsts = np.unique(fingerprints, return_index=True)
        kept = columns[firsts] != NOTHING
        self._fingerprints, self._columns = fingerprints[kept], columns[firsts][kept]
        self._recent = {}
