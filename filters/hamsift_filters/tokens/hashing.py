"""Hashes of all the n-grams or words in a byte string, with no Python loop over them.

The hashes are multiplicative, so only their high bits are well mixed. They are the same in
every process and on every machine.
"""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Offsets = NDArray[np.intp]

GRAM_BYTES = 5
_WINDOW_BYTES = 8
# Every text ends with this, so that a window at its last byte stays inside it.
PADDING = b" " * _WINDOW_BYTES

# The shift makes the bytes of a window that lie beyond the n-gram overflow and vanish.
_GRAM_MULTIPLIER = np.uint64(0x9E3779B97F << 8 * (_WINDOW_BYTES - GRAM_BYTES))
_HEAD_MULTIPLIER = np.uint64(0xC2B2AE3D27D4EB4F)
_WORD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(_WINDOW_BYTES + 1)], np.uint64)
_IN_WORD = bytes(byte > 127 or chr(byte).isalnum() or chr(byte) in "$'" for byte in range(256))


def windows(text: bytes) -> Hashes:
    """A view of the eight bytes at each offset of a padded text, as integers."""
    return np.ndarray(len(text) - _WINDOW_BYTES + 1, "<u8", text, 0, (1,))


def hash_grams(text_windows: Hashes) -> Hashes:
    return text_windows * _GRAM_MULTIPLIER


def find_words(text: bytes) -> tuple[Offsets, Offsets]:
    """Where the words start and end, in a text that starts and ends with a space."""
    inside = np.frombuffer(text.translate(_IN_WORD), np.bool_)
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    edges += 1
    return edges[::2], edges[1::2]


def hash_words(text_windows: Hashes, starts: Offsets, ends: Offsets) -> Hashes:
    """Hash each word by its first and last eight bytes."""
    mask = _FIRST_BYTES.take(ends - starts, mode="clip")
    hashes = text_windows[starts] & mask
    hashes *= _HEAD_MULTIPLIER
    hashes += text_windows[np.maximum(ends - _WINDOW_BYTES, starts)] & mask
    hashes *= _WORD_MULTIPLIER
    return hashes


def hash_pairs(words: Hashes) -> Hashes:
    return words[:-1] * _HEAD_MULTIPLIER + words[1:]
