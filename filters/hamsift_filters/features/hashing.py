"""Sections as hashed features, for a batch of messages at once.

The batch is joined into one byte string, so that numpy hashes every n-gram and word with no Python
loop over them. Each hash is tagged with its run, which is one section of one message. One sort then
groups the runs and brings repeats together, to be dropped. A message's features never depend on its
neighbours in the batch.

The hashes are multiplicative, so only their high bits are well mixed. They are the same in every
process and on every machine.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features import FEATURE_VERSION
from hamsift_filters.features.sections import MIDDLE_GRAM_BYTES, Sections, split_sections
from hamsift_filters.message.excerpt import Excerpt

# The n-grams have the first half of the buckets, and the words the second.
_HASH_BITS = 21
BUCKETS = 2 << _HASH_BITS
# A key is the number of a run above a bucket, in 32 bits. That bounds a batch.
MAX_BATCH = 100
# Larger batches take more memory, and are hardly quicker.
BATCH = 32
# Of n-grams: header and links, facts, and the three parts of the text. Of words: header and text.
GRAM_RUNS, WORD_RUNS = 5, 4

# Numbers differ from one message to the next, but their shapes do not.
_FOLD = bytes.maketrans(b"123456789", b"0" * 9).lower()
# Enough spaces lead each run that the n-grams of the one before end in them.
_LEAD = b"    "
# This word starts every run, so that no pair of words spans two.
_DIVIDER = b" $$$$$ "
# The salt keeps the words of a header apart from the same words in the text.
_HEADER_SALT = 0x05A5A5
_TO_BUCKET = np.array(32 - _HASH_BITS, np.uint32)
_BUCKET_MASK = np.array(BUCKETS - 1, np.uint32)
_END_KEYS = np.array([2**32 - 2, 2**32 - 1], np.uint32)

Hashes = NDArray[np.uint32]
Offsets = NDArray[np.intp]

_WINDOW_BYTES = 8
# Every text ends with this, so that a window at its last byte stays inside it.
_TAIL = b" " * _WINDOW_BYTES

# These are arrays, since numpy converts a scalar anew at every call.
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


class Features(msgspec.Struct, gc=False):
    """Features are runs of distinct buckets: every message's n-grams, then their words."""

    buckets: NDArray[np.intp]
    """The last bucket is spare, so that even an empty run starts at a valid position."""
    bounds: NDArray[np.intp]
    """The bounds say where each run starts, and then where the spare bucket is."""
    messages: int
    first_word: int


class Hasher:
    """Hashes excerpts. One that was announced is hashed with those after it, which is quicker."""

    def __init__(self, version: int = FEATURE_VERSION) -> None:
        self._version = version
        self._announced: list[Excerpt] = []
        self._fingerprints: set[int] = set()
        self._hashed: list[tuple[Excerpt, Features]] = []

    def announce(self, excerpts: Sequence[Excerpt]) -> None:
        """Note which excerpts come next. None is hashed yet, since the caller may skip most."""
        self._announced = list(excerpts)
        self._fingerprints = {excerpt.fingerprint for excerpt in excerpts}

    def many(self, excerpts: Sequence[Excerpt]) -> Features:
        return hash_features([split_sections(excerpt, self._version) for excerpt in excerpts])

    def one(self, excerpt: Excerpt) -> Features:
        for known, features in self._hashed:
            if known is excerpt:
                return features
        if batch := self._take_batch(excerpt):
            self._hashed = list(zip(batch, _split_features(self.many(batch)), strict=True))
        else:
            self._hashed = [(excerpt, hash_features([split_sections(excerpt, self._version)]))]
        return self._hashed[0][1]

    def _take_batch(self, first: Excerpt) -> list[Excerpt]:
        """Take the announced excerpts from this one on, or none if it is not among them."""
        # Live mail is never announced, and should not pay for the search.
        if first.fingerprint in self._fingerprints:
            for place, excerpt in enumerate(self._announced):
                if excerpt is first:
                    batch = self._announced[place : place + BATCH]
                    del self._announced[place : place + BATCH]
                    return batch
        return []


def hash_features(batch: Sequence[Sections]) -> Features:
    headers, facts = [], []
    texts: list[bytes] = []
    prose: list[bytes] = []
    for each in batch:
        header, links, opening, closing = each.header, each.links, each.opening, each.closing
        headers.append(b"%b%b %b" % (_LEAD, header, links) if header or links else b"")
        facts.append(each.facts)
        middle = each.middle
        texts += (
            opening and _LEAD + opening,
            middle and _LEAD + middle[:MIDDLE_GRAM_BYTES],
            closing and _LEAD + closing,
        )
        prose += (
            header and _DIVIDER + header,
            opening and _DIVIDER + opening,
            b"%b%b %b" % (_DIVIDER, middle, links) if middle or links else b"",
            closing and _DIVIDER + closing,
        )
    gram_text = b"".join([*headers, *texts, _TAIL]).translate(_FOLD)
    word_text = b"".join([*prose, _DIVIDER, _TAIL]).lower()
    starts, ends = _find_words(word_text)
    words_before = starts.searchsorted([*accumulate(map(len, prose))]).tolist()
    sizes = [*map(len, headers + texts + facts)]
    grams, words = len(gram_text) - len(_TAIL), sum(sizes)
    sizes += [2 * (b - a) for a, b in zip([0, *words_before], words_before, strict=False)]

    keys = np.empty(sum(sizes) + len(_END_KEYS), np.uint32)
    hashes = keys[: -len(_END_KEYS)]
    _hash_grams(gram_text, sum(sizes[: len(batch)]), hashes[:grams])
    hashes[grams:words] = [
        crc32(fact.encode("utf-8", "replace")) for each in facts for fact in each
    ]
    _hash_words(word_text, starts, ends, hashes[words:])
    tags, run_starts = _layout(len(batch))
    hashes >>= _TO_BUCKET
    hashes ^= tags.repeat(sizes)
    keys[-len(_END_KEYS) :] = _END_KEYS
    keys.sort()
    keys = keys.compress(keys[:-1] != keys[1:])
    bounds = keys.searchsorted(run_starts)
    keys &= _BUCKET_MASK
    return Features(keys.astype(np.intp), bounds, len(batch), bounds.item(GRAM_RUNS * len(batch)))


def _split_features(features: Features) -> list[Features]:
    """Split a batch's features into those of each message."""
    count, buckets = features.messages, features.buckets
    sizes = features.bounds[1:] - features.bounds[:-1]
    bounds = np.zeros((count, 1 + GRAM_RUNS + WORD_RUNS), np.intp)
    bounds[:, 1 : 1 + GRAM_RUNS] = sizes[: count * GRAM_RUNS].reshape(count, GRAM_RUNS)
    bounds[:, 1 + GRAM_RUNS :] = sizes[count * GRAM_RUNS :].reshape(count, WORD_RUNS)
    at = features.bounds.tolist()
    grams = pairwise(at[: count * GRAM_RUNS + 1 : GRAM_RUNS])
    words = pairwise(at[count * GRAM_RUNS :: WORD_RUNS])
    return [
        Features(np.concatenate((buckets[a:b], buckets[c : d + 1])), own, 1, b - a)
        for (a, b), (c, d), own in zip(grams, words, bounds.cumsum(axis=1), strict=True)
    ]


@cache
def _layout(messages: int) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Give what marks the keys of each run, in the order of hashing, and each run's lowest key."""
    lowest = np.arange(messages * (GRAM_RUNS + WORD_RUNS) + 1, dtype=np.uint32) * BUCKETS
    grams = lowest[: messages * GRAM_RUNS].reshape(messages, GRAM_RUNS)
    words = lowest[messages * GRAM_RUNS : -1] | BUCKETS // 2
    words[::WORD_RUNS] |= _HEADER_SALT
    return np.concatenate((grams[:, 0], grams[:, 2:].ravel(), grams[:, 1], words)), lowest


def _hash_grams(text: bytes, longer: int, out: Hashes) -> None:
    """Hash the 5-gram at each of the first `longer` offsets of a text, then each 4-gram."""
    out[:] = np.ndarray(len(out), _U32, text, 0, (1,))
    out *= _GRAM_MULTIPLIER
    if longer:
        fives = out[:longer]
        fives += np.ndarray(longer, _U32, text, 1, (1,)) * _NEXT_MULTIPLIER


def _find_words(text: bytes) -> tuple[Offsets, Offsets]:
    """Find where the words start and end, in a text that starts and ends with a space."""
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


def _hash_words(text: bytes, starts: Offsets, ends: Offsets, out: Hashes) -> None:
    """Hash each word of a text but the last, followed by the pair that it starts.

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
