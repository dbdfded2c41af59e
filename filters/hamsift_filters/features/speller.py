"""Spelling correction against the words that a site has learned.

Disguises that need no dictionary, look-alike characters and spaced letters, are undone first.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

import numpy as np

from hamsift_filters.features.edits import MAX_EDITS, EditIndex, within_edits
from hamsift_filters.features.letters import SPACED
from hamsift_filters.features.words import UNKNOWN, Vocabulary, prose_words
from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.message.reader import as_excerpt, as_excerpts

# This bounds the work for one word when thousands of learned words share its prefix.
_CANDIDATES = 2000

_PUNCTUATION_INSIDE = re.compile(r"(?<=\w)[.*_/~+-](?=\w)")
_LOOK_ALIKES = str.maketrans(
    "0345789@$!|€" "авекмнорстухіјѕԁ" "αβεικνορτυχıøł",
    "oeastbgasile" "abekmhopctyxijsd" "abeikvoptuxiol",
)  # fmt: skip


class Speller:
    """A known word beats any at one edit, which beats any at two; then the most frequent wins."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary(columns=1)
        self._index: EditIndex | None = None

    @classmethod
    def from_excerpts(cls, excerpts: Iterable[Excerpt | str]) -> Self:
        """Make a speller that knows every word of these subjects and texts."""
        occurrences: Counter[str] = Counter()
        # A stream may be a whole ledger, so it is not gathered into a list.
        is_stream = isinstance(excerpts, Iterator)
        for excerpt in map(as_excerpt, excerpts) if is_stream else as_excerpts(excerpts):
            occurrences.update(prose_words(excerpt))
        speller = cls()
        speller.count(occurrences)
        return speller

    def count(self, occurrences: Mapping[str, int]) -> None:
        """Add to the frequencies of words, or with negative numbers take away."""
        words = list(occurrences)
        new = self.vocabulary.find(words) == UNKNOWN
        rows = self.vocabulary.enter(words)
        if self._index is not None:
            self._index.add([self.vocabulary.words[row] for row in rows[new]], rows[new])
        self.vocabulary.change(rows, np.fromiter(occurrences.values(), np.int64)[:, None])
        # Forgotten words stay in the index, harmlessly, until they are a third of it.
        if self._index is not None and self._index.size > 1.5 * len(self.vocabulary):
            self._index = None

    def load(self, dumped: bytes) -> None:
        """Replace the vocabulary with a dumped one."""
        self.vocabulary.load(dumped)
        self._index = None

    def correct(self, word: str, max_edits: int = MAX_EDITS) -> str:
        """Give the known word that this one stands for, in lower case, or else the word itself."""
        lower = word.lower()
        closed = _close_up(lower)
        plain = _plain_forms(closed)
        for forms in ([lower], [closed], plain):
            if known := [form for form in forms if form in self.vocabulary]:
                return known[int(self.vocabulary.counts[self.vocabulary.find(known)].argmax())]
        if not plain:
            return word
        # A word wholly in another script is a misspelling in that script, not a disguise.
        forms = list(dict.fromkeys([closed, *filter(str.isascii, plain)]))
        for edits in range(1, min(max_edits, MAX_EDITS) + 1):
            if nearest := self._most_frequent_within(forms, edits):
                return nearest
        return word

    def _most_frequent_within(self, forms: list[str], edits: int) -> str:
        words = self.vocabulary.words
        if self._index is None:
            self._index = EditIndex()
            self._index.add(words, np.arange(len(words)))
        rows = np.concatenate([self._index.candidates(form, edits) for form in forms])
        counts = self.vocabulary.counts[rows, 0].tolist()
        ranked: list[tuple[int, str]] = sorted(
            {(-n, words[row]) for n, row in zip(counts, rows.tolist(), strict=True) if n > 0}
        )
        for _, known in ranked[:_CANDIDATES]:
            if any(within_edits(form, known, edits) for form in forms):
                return known
        return ""


def _close_up(word: str) -> str:
    """Join `s-p-a-c-e-d` letters."""
    return word[::2] if SPACED.fullmatch(word) else word


def _plain_forms(word: str) -> list[str]:
    """List what a lower-case word may stand for, the likeliest first."""
    if not any(map(str.isalpha, word)):
        return []
    letters = unicodedata.normalize("NFKD", _PUNCTUATION_INSIDE.sub("", word))
    bare = "".join(char for char in letters if not unicodedata.combining(char))
    folded = bare.lower().translate(_LOOK_ALIKES)
    return list(dict.fromkeys((folded.replace("1", "i"), folded.replace("1", "l"))))
