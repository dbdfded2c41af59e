import pytest

from hamsift.campaigns.sketching import sketch_and_keep, take_or_sketch
from hamsift_filters.copies import sketch
from hamsift_filters.message import read_text

TEXTS = [
    read_text(f"Our {thing} is on sale until the end of the week, so come along early")
    for thing in ("furniture", "gardening equipment", "winter clothing", "cheese")
]


@pytest.mark.parametrize("kept", [[], [2, 0], [0, 1, 2, 3]])
def test_sketches_are_the_same_whichever_of_them_the_rule_has_made(kept):
    sketch_and_keep([TEXTS[place] for place in kept])
    assert take_or_sketch(TEXTS).tolist() == sketch(TEXTS).tolist()
