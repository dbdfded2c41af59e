"""Sections as hashed features, for a batch of messages at once.

A message's features never depend on its neighbours in the batch.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.tokens import hashing
from hamsift_filters.tokens.sections import MIDDLE_GRAM_BYTES, Sections, encode

BUCKET_BITS = 21
BUCKETS = 1 << BUCKET_BITS
# A key is the number of a run above a bucket, in 32 bits. That bounds a batch.
MAX_BATCH = 400

_HEADER_GRAM, _BODY_GRAM = 5, 4
# Numbers differ from one message to the next, but their shapes do not.
_FOLD = bytes.maketrans(b"123456789", b"0" * 9).lower()
# A word that starts every run, so that no pair of words spans two.
_DIVIDER = b" $$$$$ "
_GRAM_RUNS, _WORD_RUNS = 5, 4
_RUN_STARTS = np.arange(_GRAM_RUNS * MAX_BATCH + 1, dtype=np.uint32) << BUCKET_BITS
# A salt keeps the words of a header apart from the same words in the text.
_WORD_TAGS = _RUN_STARTS | np.resize(np.array([0x15A5A5, 0, 0, 0], np.uint32), len(_RUN_STARTS))
_END_KEY = 2**32 - 1
_TO_BUCKET = np.uint64(64 - BUCKET_BITS)
_BUCKET_MASK = np.uint32(BUCKETS - 1)


class Features(NamedTuple):
    """Runs of buckets, distinct within each run."""

    buckets: NDArray[np.intp]
    """The last one is spare, so that even an empty run starts at a valid position."""
    bounds: NDArray[np.intp]
    """Where each run starts, then the position of the spare."""
    messages: int
    """Each has the same number of runs."""


def gram_features(batch: Sequence[Sections]) -> Features:
    """Five runs a message: header and links, facts, and the three parts of the text."""
    headers = [_led(_HEADER_GRAM, (each.header + b" " + each.links).strip()) for each in batch]
    texts = [
        _led(_BODY_GRAM, text)
        for each in batch
        for text in (each.opening, each.middle[:MIDDLE_GRAM_BYTES], each.closing)
    ]
    facts = [each.facts for each in batch]
    hashes = np.concatenate(
        (
            hashing.hash_grams(
                b"".join([*headers, hashing.PADDING]).translate(_FOLD), _HEADER_GRAM
            ),
            np.array([_hash_fact(fact) for listed in facts for fact in listed], np.uint64),
            hashing.hash_grams(b"".join([*texts, hashing.PADDING]).translate(_FOLD), _BODY_GRAM),
        )
    )
    sizes = [*map(len, headers + facts + texts)]
    return _distinct(hashes, _gram_tags(len(batch)).repeat(sizes), len(batch), _GRAM_RUNS)


def pair_features(batch: Sequence[Sections]) -> Features:
    """Words and pairs of words, in four runs a message: header, and the parts of the text."""
    runs = [
        text and _DIVIDER + text
        for header, links, _, opening, middle, closing in batch
        for text in (header, opening, (middle + b" " + links).strip(), closing)
    ]
    text = b"".join([*runs, _DIVIDER, hashing.PADDING]).lower()
    starts, ends = hashing.find_words(text)
    bounds = 2 * starts.searchsorted([0, *accumulate(map(len, runs))])
    tags = _WORD_TAGS[: len(runs)].repeat(bounds[1:] - bounds[:-1])
    hashes = hashing.with_pairs(hashing.hash_words(text, starts, ends))
    return _distinct(hashes, tags, len(batch), _WORD_RUNS)


@cache
def _gram_tags(messages: int) -> NDArray[np.uint32]:
    """The runs in the order that they are hashed: all headers, all facts, all texts."""
    starts = _RUN_STARTS[: messages * _GRAM_RUNS].reshape(messages, _GRAM_RUNS)
    return np.concatenate((starts[:, 0], starts[:, 1], starts[:, 2:].ravel()))


def _led(gram: int, text: bytes) -> bytes:
    """Led by enough spaces that the n-grams of the run before it end in them."""
    return text and hashing.PADDING[: gram - 1] + text


@lru_cache(maxsize=2048)
def _hash_fact(fact: str) -> int:
    return crc32(encode(fact)) << 32


def _distinct(
    hashes: hashing.Hashes, tags: NDArray[np.uint32], messages: int, runs: int
) -> Features:
    hashes >>= _TO_BUCKET
    keys = np.empty(len(hashes) + 2, np.uint32)
    np.bitwise_xor(hashes.astype(np.uint32), tags, out=keys[:-2])
    keys[-2], keys[-1] = _END_KEY - 1, _END_KEY
    keys.sort()
    keys = keys.compress(keys[:-1] != keys[1:])
    bounds = keys.searchsorted(_RUN_STARTS[: messages * runs + 1])
    keys &= _BUCKET_MASK
    return Features(keys.astype(np.intp), bounds, messages)
