"""Finding near-copies of a message. It is not part of the documented library."""

from hamsift_filters.copies.finding import NAME, Examples, Names, Recent, spread
from hamsift_filters.copies.sketch import Sketches, has_wording, sketch, unpack

__all__ = [
    "NAME",
    "Examples",
    "Names",
    "Recent",
    "Sketches",
    "has_wording",
    "sketch",
    "spread",
    "unpack",
]
