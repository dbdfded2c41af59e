"""Chooses the messages whose labels would teach most, for `label`, the reviews and `evaluate`.

Two things are looked for. A doubtful message scores near even odds. An unfamiliar one has wording
that is common in the pool and that no lesson has, so each new kind of message comes up in its turn,
the commonest first. Wording is compared by the sketches that also find near-copies.
"""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hamsift.core.scoring.scorer import Scorer
from hamsift_filters.copies.sketch import (
    BINS,
    EMPTY,
    SKETCHED_CHARS,
    Sketches,
    has_wording,
    margin,
    sketch,
)
from hamsift_filters.message import Excerpt

# A round has this many questions. Once both labels are known, only its last is an unfamiliar one.
ROUND = 5
# A round scores this many messages at random, and again this many of the last round's best.
_FRESH, _KEPT = 300, 60
# A word is new if no lesson has it, though the pool uses it this often, and so often that as many
# lessons from the same traffic would have used it this often.
_LEAST_USES, _EXPECTED_USES = 8, 5
# A new kind is this share of the pool with this many new words each. This many of it are asked.
_NEW_KIND_SHARE, _NEW_WORDS, _STRANGERS = 0.02, 2, 2
# Sketching a whole pool at once takes tens of megabytes, which helpers forked meanwhile would keep.
_SKETCHED_AT_ONCE = 64
_WORD = re.compile(r"[^\W\d]{2,}")


class Chooser:
    """Messages are named by their places in the pool."""

    def __init__(
        self,
        pool: Sequence[Excerpt],
        known: Sequence[Excerpt],
        scorer: Scorer,
        chance: random.Random,
    ) -> None:
        """The `known` messages have been taught or asked already."""
        self._pool, self._scorer, self._chance = pool, scorer, chance
        self._sketches = _in_steps(pool)
        self._taught, self._known = known, _in_steps(known)
        pieces, numbers, uses = np.unique(
            _pieces(self._sketches).ravel(), return_inverse=True, return_counts=True
        )
        self._pieces = numbers.reshape(-1, BINS)
        # Wording that only one message has is no kind of message.
        self._worth = (uses - 1).astype(np.float32)
        is_known = np.isin(pieces, _pieces(self._known), kind="sort")
        self._worth[is_known | (pieces % (1 << 16) == EMPTY)] = 0
        self._gists = np.array([_gist(each) for each in pool], np.int64)
        self._is_open = ~np.isin(self._gists, [_gist(each) for each in known])
        self._best: list[int] = []

    def round(self) -> list[int]:
        """Returns the next few questions, or none once the pool has nothing new."""
        chosen = []
        if all(self._scorer.lessons().values()):
            chosen = self._take(self._most_doubtful(), ROUND - 1)
        while len(chosen) < ROUND and (found := self._take(self._least_familiar(), 1)):
            chosen += found
        return chosen

    def strangers(self) -> list[int]:
        """Returns a few messages of a kind that no lesson resembles, if the pool has one."""
        taught = set[str]().union(*map(_words, self._taught))
        unknown = [_words(each) - taught for each in self._pool]
        uses = Counter(chain.from_iterable(unknown))
        least = max(_LEAST_USES, _EXPECTED_USES * len(self._pool) / max(len(self._taught), 1))
        new_words = np.array([sum(uses[word] >= least for word in own) for own in unknown])
        places = (new_words >= _NEW_WORDS).nonzero()[0]
        if len(places) < _NEW_KIND_SHARE * len(self._pool):
            return []
        return self._take(places[np.argsort(-new_words[places])].tolist(), _STRANGERS)

    def _most_doubtful(self) -> list[int]:
        still_open = self._is_open.nonzero()[0].tolist()
        fresh = self._chance.sample(still_open, min(_FRESH, len(still_open)))
        places = np.array(sorted({*fresh, *self._best}), np.intp)
        opinions = self._scorer.opinions([self._pool[place] for place in places])
        scores = np.array([each.score for each in opinions])
        needed = self._scorer.lessons_needed()
        if bool(needed["ham"]) != bool(needed["spam"]):
            # The model says nothing until the scarce side has its lessons, so those come first.
            order = np.argsort(scores if needed["ham"] else -scores, kind="stable")
        else:
            order = np.argsort(abs(scores), kind="stable")
        ranked: list[int] = places[order].tolist()
        self._best = ranked[:_KEPT]
        return ranked

    def _least_familiar(self) -> list[int]:
        gains = self._worth[self._pieces].sum(axis=1)
        ranked: list[int] = np.argsort(-gains, kind="stable").tolist()
        return ranked

    def _take(self, ranked: Iterable[int], count: int) -> list[int]:
        """Takes the first places that are no near-copy of any message taught or asked."""
        taken: list[int] = []
        for place in ranked:
            if not self._is_open[place]:
                continue
            own = self._sketches[place]
            self._is_open &= self._gists != self._gists[place]
            if has_wording(own[None])[0] and (margin(own, self._known) >= 0).any():
                continue
            self._is_open &= margin(own, self._sketches) < 0
            self._worth[self._pieces[place]] = 0
            taken.append(place)
            if len(taken) == count:
                break
        return taken


def _in_steps(excerpts: Sequence[Excerpt]) -> Sketches:
    starts = range(0, max(len(excerpts), 1), _SKETCHED_AT_ONCE)
    return np.concatenate([sketch(excerpts[at : at + _SKETCHED_AT_ONCE]) for at in starts])


def _pieces(sketches: Sketches) -> NDArray[np.intp]:
    """Numbers each bin's value apart from the same value in other bins."""
    return sketches[:, :BINS] + (np.arange(BINS) << 16)


def _words(excerpt: Excerpt) -> set[str]:
    return set(
        _WORD.findall(f"{excerpt.header('subject')} {excerpt.text[:SKETCHED_CHARS]}".lower())
    )


def _gist(excerpt: Excerpt) -> int:
    """Messages that are too short to have a sketch are copies if they say just the same."""
    said = f"{excerpt.header('subject')} {excerpt.text}".casefold().split()
    return hash(tuple(said)) if said else excerpt.fingerprint
