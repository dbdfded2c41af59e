"""An excerpt as the hashed features of the weighted model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.tokens import hashing

BUCKET_BITS = 19
GROUPS = 4
BUCKETS = GROUPS << BUCKET_BITS
_GROUP_STARTS = np.arange(GROUPS + 1, dtype=np.uint32) << BUCKET_BITS
_HEADER_BYTES = 3000
_BODY_BYTES = 2000


@dataclass(frozen=True, slots=True)
class Features:
    buckets: NDArray[np.intp]
    """Distinct and sorted, so each group's are together."""
    bounds: list[int]
    """Where each group starts, then where the last one ends."""


def field_texts(excerpt: Excerpt) -> tuple[bytes, bytes]:
    head = "\n".join([*map(":".join, excerpt.headers), *excerpt.marks])
    body = " ".join([excerpt.text[:_BODY_BYTES], *(link.target[:80] for link in excerpt.links[:8])])
    return head.encode(errors="replace")[:_HEADER_BYTES], body.encode(errors="replace")


def find_features(excerpt: Excerpt) -> Features:
    parts = []
    for field in field_texts(excerpt):
        text = b" " + field + hashing.PADDING
        windows = hashing.windows(text)
        words = hashing.hash_words(windows, *hashing.find_words(text))
        parts.append(hashing.hash_grams(windows[:-2] if field else windows[:0]))
        parts.append(np.concatenate((words, hashing.hash_pairs(words))))
    keys = np.concatenate(
        [
            (part >> 64 - BUCKET_BITS) + start
            for part, start in zip(parts, _GROUP_STARTS, strict=False)
        ],
        dtype=np.uint32,
        casting="unsafe",
    )
    keys.sort()
    keys = np.concatenate((keys[:1], keys[1:][keys[1:] != keys[:-1]]))
    return Features(keys.astype(np.intp), keys.searchsorted(_GROUP_STARTS).tolist())
