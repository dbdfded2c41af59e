"""Sections as hashed features, for a batch of messages at once.

A message's features never depend on its neighbours in the batch.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, pairwise
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features import hashing
from hamsift_filters.features.sections import MIDDLE_GRAM_BYTES, Sections, encode

# The n-grams have the first half of the buckets, and the words the second.
_HASH_BITS = 21
BUCKETS = 2 << _HASH_BITS
# A key is the number of a run above a bucket, in 32 bits. That bounds a batch.
MAX_BATCH = 100
# Of n-grams: header and links, facts, and the three parts of the text. Of words: header and text.
GRAM_RUNS, WORD_RUNS = 5, 4

# Numbers differ from one message to the next, but their shapes do not.
_FOLD = bytes.maketrans(b"123456789", b"0" * 9).lower()
# Enough spaces lead each run that the n-grams of the one before end in them.
_LEAD = b"    "
# A word that starts every run, so that no pair of words spans two.
_DIVIDER = b" $$$$$ "
# Keeps the words of a header apart from the same words in the text.
_HEADER_SALT = 0x05A5A5
_TO_BUCKET = np.array(32 - _HASH_BITS, np.uint32)
_BUCKET_MASK = np.array(BUCKETS - 1, np.uint32)
_END_KEYS = np.array([2**32 - 2, 2**32 - 1], np.uint32)


class Features(msgspec.Struct, gc=False):
    """Runs of buckets, distinct within each run: every message's n-grams, then their words."""

    buckets: NDArray[np.intp]
    """The last one is spare, so that even an empty run starts at a valid position."""
    bounds: NDArray[np.intp]
    """Where each run starts, then the position of the spare."""
    messages: int
    first_word: int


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
    gram_text = b"".join([*headers, *texts, hashing.PADDING]).translate(_FOLD)
    word_text = b"".join([*prose, _DIVIDER, hashing.PADDING]).lower()
    starts, ends = hashing.find_words(word_text)
    words_before = starts.searchsorted([*accumulate(map(len, prose))]).tolist()
    sizes = [*map(len, headers + texts + facts)]
    grams, words = len(gram_text) - len(hashing.PADDING), sum(sizes)
    sizes += [2 * (b - a) for a, b in zip([0, *words_before], words_before, strict=False)]

    keys = np.empty(sum(sizes) + len(_END_KEYS), np.uint32)
    hashes = keys[: -len(_END_KEYS)]
    hashing.hash_grams(gram_text, sum(sizes[: len(batch)]), hashes[:grams])
    hashes[grams:words] = [*map(_hash_fact, chain.from_iterable(facts))]
    hashing.hash_words(word_text, starts, ends, hashes[words:])
    tags, run_starts = _layout(len(batch))
    hashes >>= _TO_BUCKET
    hashes ^= tags.repeat(sizes)
    keys[-len(_END_KEYS) :] = _END_KEYS
    keys.sort()
    keys = keys.compress(keys[:-1] != keys[1:])
    bounds = keys.searchsorted(run_starts)
    keys &= _BUCKET_MASK
    return Features(keys.astype(np.intp), bounds, len(batch), bounds.item(GRAM_RUNS * len(batch)))


def split_features(features: Features) -> list[Features]:
    """The features of each message by itself."""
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
    """What marks the keys of each run, in the order of hashing, and each run's lowest key."""
    lowest = np.arange(messages * (GRAM_RUNS + WORD_RUNS) + 1, dtype=np.uint32) * BUCKETS
    grams = lowest[: messages * GRAM_RUNS].reshape(messages, GRAM_RUNS)
    words = lowest[messages * GRAM_RUNS : -1] | BUCKETS // 2
    words[::WORD_RUNS] |= _HEADER_SALT
    return np.concatenate((grams[:, 0], grams[:, 2:].ravel(), grams[:, 1], words)), lowest


@lru_cache(maxsize=2048)
def _hash_fact(fact: str) -> int:
    return crc32(encode(fact))
