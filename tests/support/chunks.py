from itertools import pairwise

from hypothesis import strategies as st


def split_anywhere(stream, data):
    """Pieces that are not empty, cut where Hypothesis chooses."""
    cuts = data.draw(st.sets(st.integers(0, len(stream))))
    return [stream[start:end] for start, end in pairwise(sorted({0, *cuts, len(stream)}))]
