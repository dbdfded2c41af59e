"""Hashes of all the n-grams or words in a byte string, with no Python loop over them.

The hashes are multiplicative, so only their high bits are well mixed. They are the same in
every process and on every machine.
"""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Offsets = NDArray[np.intp]

_WINDOW_BYTES = 8
# Every text ends with this, so that a window at its last byte stays inside it.
PADDING = b" " * _WINDOW_BYTES

_GOLDEN = 0x9E3779B97F4A7C15
_WORD_MULTIPLIER = np.uint64(_GOLDEN)
_HEAD_MULTIPLIER = np.uint64(0xC2B2AE3D27D4EB4F)
# The shift makes the bytes of a window that lie beyond the n-gram overflow and vanish.
_GRAM_MULTIPLIERS = {n: np.uint64((_GOLDEN >> 64 - 8 * n | 1) << 64 - 8 * n) for n in (4, 5)}
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(_WINDOW_BYTES + 1)], np.uint64)
_IN_WORD = bytes(byte > 127 or chr(byte).isalnum() or chr(byte) in "$'" for byte in range(256))
# The first bytes, in UTF-8, of kana and ideographs.
_STARTS_UNSPACED = bytes(0xE3 <= byte <= 0xE9 for byte in range(256))


def hash_grams(text: bytes, size: int) -> Hashes:
    """The n-gram at each offset of a padded text."""
    hashes = _windows(text)[:-1].copy()
    hashes *= _GRAM_MULTIPLIERS[size]
    return hashes


def find_words(text: bytes) -> tuple[Offsets, Offsets]:
    """Where the words start and end, in a text that starts and ends with a space."""
    inside = np.frombuffer(text.translate(_IN_WORD), np.bool_)
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    if not text.isascii():
        # Each character of an unspaced script is a word, so that pairs of words are its bigrams.
        unspaced = np.frombuffer(text.translate(_STARTS_UNSPACED), np.bool_)
        cuts = (unspaced[1:] & inside[:-1]).nonzero()[0]
        edges = np.concatenate((edges, cuts, cuts))
        edges.sort()
    edges += 1
    return edges[::2], edges[1::2]


def hash_words(text: bytes, starts: Offsets, ends: Offsets) -> Hashes:
    """Hash each word of a padded text by its first and last eight bytes."""
    windows = _windows(text)
    mask = _FIRST_BYTES.take(ends - starts, mode="clip")
    hashes = windows[starts] & mask
    hashes *= _HEAD_MULTIPLIER
    hashes += windows[np.maximum(ends - _WINDOW_BYTES, starts)] & mask
    hashes *= _WORD_MULTIPLIER
    return hashes


def with_pairs(words: Hashes) -> Hashes:
    """Each word but the last, followed by the pair that it starts."""
    both = np.empty(2 * len(words) - 2, np.uint64)
    both[::2] = words[:-1]
    np.add(words[:-1] * _HEAD_MULTIPLIER, words[1:], out=both[1::2])
    return both


def _windows(text: bytes) -> Hashes:
    """A view of the eight bytes at each offset, as integers."""
    return np.ndarray(len(text) - _WINDOW_BYTES + 1, "<u8", text, 0, (1,))
