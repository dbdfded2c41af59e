"""Hashes of all the n-grams or words in a byte string, with no Python loop over them.

The hashes are multiplicative, so only their high bits are well mixed. They are the same in
every process and on every machine.
"""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
Offsets = NDArray[np.intp]

_WINDOW_BYTES = 8
# Every text ends with this, so that a window at its last byte stays inside it.
PADDING = b" " * _WINDOW_BYTES

# Arrays, since numpy converts a scalar anew at every call.
_GRAM_MULTIPLIER = np.array(0x9E3779B1, np.uint32)
_NEXT_MULTIPLIER = np.array(0x85EBCA6B, np.uint32)
_WORD_MULTIPLIER = np.array(0x9E3779B97F4A7C15, np.uint64)
_HEAD_MULTIPLIER = np.array(0xC2B2AE3D27D4EB4F, np.uint64)
_HALF, _WINDOW = np.array(32, np.uint64), np.array(_WINDOW_BYTES, np.intp)
_U32, _U64 = np.dtype("<u4"), np.dtype("<u8")
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(_WINDOW_BYTES + 1)], np.uint64)
_IN_WORD = bytes(byte > 127 or chr(byte).isalnum() or chr(byte) in "$'" for byte in range(256))
# The first bytes, in UTF-8, of kana and ideographs.
_STARTS_UNSPACED = bytes(0xE3 <= byte <= 0xE9 for byte in range(256))


def hash_grams(text: bytes, longer: int, out: Hashes) -> None:
    """The 5-gram at each of the first `longer` offsets of a padded text, then each 4-gram."""
    out[:] = np.ndarray(len(out), _U32, text, 0, (1,))
    out *= _GRAM_MULTIPLIER
    if longer:
        fives = out[:longer]
        fives += np.ndarray(longer, _U32, text, 1, (1,)) * _NEXT_MULTIPLIER


def find_words(text: bytes) -> tuple[Offsets, Offsets]:
    """Where the words start and end, in a text that starts and ends with a space."""
    inside = np.frombuffer(b"\0" + text.translate(_IN_WORD), np.bool_)
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    if not text.isascii():
        # Each character of an unspaced script is a word, so that pairs of words are its bigrams.
        unspaced = np.frombuffer(text.translate(_STARTS_UNSPACED), np.bool_)
        cuts = (unspaced & inside[:-1]).nonzero()[0]
        if len(cuts):
            edges = np.concatenate((edges, cuts, cuts))
            edges.sort()
    return edges[::2], edges[1::2]


def hash_words(text: bytes, starts: Offsets, ends: Offsets, out: Hashes) -> None:
    """Each word of a padded text but the last, followed by the pair that it starts.

    A word is known by its first and last eight bytes.
    """
    windows: NDArray[np.uint64] = np.ndarray(len(text) - _WINDOW_BYTES + 1, _U64, text, 0, (1,))
    mask = _FIRST_BYTES.take(ends - starts, mode="clip")
    hashes = windows[starts] & mask
    hashes *= _HEAD_MULTIPLIER
    mask &= windows[np.maximum(ends - _WINDOW, starts)]
    hashes += mask
    hashes *= _WORD_MULTIPLIER
    hashes >>= _HALF
    words = hashes.astype(np.uint32)
    out[::2] = firsts = words[:-1]
    np.add(firsts * _NEXT_MULTIPLIER, words[1:], out[1::2])
