"""Blend the pulls of a message's features into one figure.

Features of one message are far from independent, so pulls are averaged by section and not
added. Boilerplate and length then cannot drown a short section that says much.
"""

from collections.abc import Sequence
from itertools import count
from operator import mul, sub

import msgspec
import numpy as np
from numpy.typing import NDArray

from hamsift_filters.features.features import GRAM_RUNS, WORD_RUNS, Features

# A word counts only if it is about seven times commoner on one side.
_STRONG_PULL = np.array(2.0, np.float32)
# The others dilute it a little.
_WEAK_WORD = 0.03
# Each average includes so many imaginary features that say nothing.
_SILENT_GRAMS, _SILENT_FACTS, _SILENT_WORDS = 100, 10, 30
# And each blend an imaginary section of this weight, against 1 for a full header or text.
_SILENT_GRAM_SECTION, _SILENT_WORD_SECTION = 0.2, 0.3
_FACTS_WEIGHT = 0.5
_WORDS_WEIGHT = 0.15
# An end of the text that is this much more like junk than the whole is a sign of padding.
_PADDING_GAP = 0.17
_PADDING_WEIGHT = 1.5


# For one message, the sum of the pulls in each run and the number of features in it: first both
# for the n-grams, then both for the words, then the number of words that count.
Tally = tuple[Sequence[float], Sequence[float], Sequence[float], Sequence[float], Sequence[float]]


class Evidence(msgspec.Struct, gc=False):
    """Zero is neutral, and a clear case is beyond 0.3 or so."""

    grams: float
    words: float
    padding: float
    """What the junk side gains when one end of the text belies the rest."""
    silence: float
    """Near 0 for a long mail, and 1 for a message with nothing to read."""
    weights: tuple[float, float, float, float, float]
    """What a pull counts for in a header n-gram, fact, text n-gram, header word and text word."""

    @property
    def total(self) -> float:
        return self.grams + self.words + self.padding


def tally(features: Features, pulls: NDArray[np.float32]) -> list[Tally]:
    bounds, grams = features.bounds, features.messages * GRAM_RUNS
    words = pulls[features.first_word :]
    strong = (np.abs(words) > _STRONG_PULL).astype(np.float32)
    words *= strong
    sums = np.add.reduceat(pulls, bounds).tolist()
    counted = np.add.reduceat(strong, bounds[grams:] - features.first_word).tolist()
    at = bounds.tolist()
    sizes = [*map(sub, at[1:], at)]
    # reduceat gives an empty run the next one's first value.
    sums = [*map(mul, sums, map(bool, sizes))]
    counted = [*map(min, counted, sizes[grams:])]
    return [
        (
            sums[g : g + GRAM_RUNS],
            sizes[g : g + GRAM_RUNS],
            sums[grams + w : grams + w + WORD_RUNS],
            sizes[grams + w : grams + w + WORD_RUNS],
            counted[w : w + WORD_RUNS],
        )
        for g, w in zip(range(0, grams, GRAM_RUNS), count(0, WORD_RUNS), strict=False)
    ]


def blend(tallied: Tally) -> Evidence:
    g_header, g_facts, g_open, g_middle, g_close = tallied[0]
    n_header, n_facts, n_open, n_middle, n_close = tallied[1]
    w_header, w_open, w_middle, w_close = tallied[2]
    all_header, all_open, all_middle, all_close = tallied[3]
    m_header, m_open, m_middle, m_close = tallied[4]
    m_header += _WEAK_WORD * all_header
    m_open += _WEAK_WORD * all_open
    m_middle += _WEAK_WORD * all_middle
    m_close += _WEAK_WORD * all_close
    n_text, m_text = n_open + n_middle + n_close, m_open + m_middle + m_close

    header_gram, text_gram = 1 / (n_header + _SILENT_GRAMS), 1 / (n_text + _SILENT_GRAMS)
    fact = _FACTS_WEIGHT / (n_facts + _SILENT_FACTS)
    heard = n_header * header_gram + n_facts * fact + n_text * text_gram
    gram_scale = 1 / (_SILENT_GRAM_SECTION + heard)

    header_word, text_word = 1 / (m_header + _SILENT_WORDS), 1 / (m_text + _SILENT_WORDS)
    heard = m_header * header_word + m_text * text_word
    word_scale = _WORDS_WEIGHT / (_SILENT_WORD_SECTION + heard)

    text_grams = gram_scale * text_gram * (g_open + g_middle + g_close)
    text_words = word_scale * text_word * (w_open + w_middle + w_close)
    padding = 0.0
    if n_close:
        worse_end = max(
            gram_scale * g_open / (n_open + _SILENT_GRAMS)
            + word_scale * w_open / (m_open + _SILENT_WORDS / 2),
            gram_scale * g_close / (n_close + _SILENT_GRAMS)
            + word_scale * w_close / (m_close + _SILENT_WORDS / 2),
        )
        padding = _PADDING_WEIGHT * max(0.0, worse_end - text_grams - text_words - _PADDING_GAP)
    return Evidence(
        text_grams + gram_scale * (header_gram * g_header + fact * g_facts),
        text_words + word_scale * header_word * w_header,
        padding,
        _SILENT_GRAM_SECTION * gram_scale,
        (
            gram_scale * header_gram,
            gram_scale * fact,
            gram_scale * text_gram,
            word_scale * header_word,
            word_scale * text_word,
        ),
    )
