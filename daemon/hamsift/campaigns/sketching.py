"""Sketches each message once, though the rule needs that at once and the grouping soon after.

The sketches wait here between the two. Each use of the dict is atomic, so their threads may differ.
"""

from collections.abc import Sequence

from hamsift_filters.copies import Sketches, sketch, unpack
from hamsift_filters.message import Excerpt

# Not all that is judged gets grouped, so some sketches are never taken.
MOST_WAITING = 4096

_waiting: dict[int, bytes] = {}


def sketch_and_keep(excerpts: Sequence[Excerpt]) -> Sketches:
    made = sketch(excerpts)
    if len(_waiting) > MOST_WAITING:
        _waiting.clear()
    for excerpt, each in zip(excerpts, made, strict=True):
        _waiting[hash(excerpt)] = each.tobytes()
    return made


def take_or_sketch(excerpts: Sequence[Excerpt]) -> Sketches:
    if not _waiting:
        return sketch(excerpts)
    kept = [_waiting.pop(hash(excerpt), b"") for excerpt in excerpts]
    made = iter(sketch([each for each, found in zip(excerpts, kept, strict=True) if not found]))
    return unpack(b"".join([found or next(made).tobytes() for found in kept]))
