"""Groups verdicts into campaigns, a moment after they are stored.

Each worker holds the sketches of the site's latest messages in memory. To group a batch, it takes a
lock, reads the sketches that other workers have added, and looks for its own among them all. Memory
says only which verdicts are alike. The ledger says which campaign those are in, so workers cannot
disagree, and a message that is like two campaigns joins them into one. A message that is like no
other costs no row of its own.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from hamsift.campaigns import membership, sketches
from hamsift.campaigns.membership import Copy
from hamsift.campaigns.sketches import KEPT, SketchBatch
from hamsift.campaigns.sketching import take_or_sketch
from hamsift.core.feature import Follower
from hamsift.core.ids import key_of
from hamsift.core.ledger import verdicts
from hamsift.core.records import StoredVerdict
from hamsift.senders.identity import author_of
from hamsift.store import stamps
from hamsift.store.database import Database
from hamsift.store.stamps import Stream
from hamsift_filters.copies import NAME, Recent, has_wording
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import plain

# Larger batches leave the processor's cache, and hide more of their own copies from each other.
STEP = 128

InHand = dict[str, tuple[str, Excerpt]]
"""This maps the id of each verdict to its label and excerpt."""


class Grouper(Follower):
    """A grouper holds the latest sketches in memory, and must be used from one thread."""

    def __init__(self) -> None:
        self._recent = Recent(KEPT)
        self._serial = 0
        """This is the number of the last sketch in memory."""
        self._stamp = stamps.NONE

    def take(self, db: Database, rows: Sequence[StoredVerdict]) -> None:
        """Grouping may be repeated after a failure.

        Memory is then filled afresh from the ledger.
        """
        # A deferred message will come again, so it is no copy.
        if not (in_hand := _in_hand(row for row in rows if row.counted)):
            return
        excerpts = [excerpt for _, excerpt in in_hand.values()]
        made = np.concatenate([take_or_sketch(excerpts[step]) for step in _steps(len(excerpts))])
        worded = has_wording(made)
        if not (count := int(worded.sum())):
            return
        with db.writing(durable=False):
            last = self._catch_up(db, count)
            unpurged = db.among("verdicts", "id", list(in_hand))
            kept = worded & [name in unpurged for name in in_hand]
            batch = SketchBatch(np.array(list(in_hand), NAME)[kept], made[kept])
            if kept.any():
                sketches.add(db, last, batch)
                _join(db, self._sets_with(batch), {name: in_hand[name] for name in unpurged})
        self._serial = last

    def _catch_up(self, db: Database, count: int) -> int:
        """Locks, reads other workers' sketches, and returns the last of `count` new numbers."""
        last, erased = sketches.reserve(db, count)
        # After a purge or a restore, what it holds may no longer be in the ledger.
        if self._serial < erased or not stamps.continues(db, Stream.SKETCHES, self._stamp):
            self._recent, self._serial = Recent(KEPT), 0
        self._stamp = stamps.add(db, Stream.SKETCHES)
        if self._serial < last - count:
            for others in sketches.after(db, max(self._serial, last - KEPT)):
                self._recent.add(*others)
        return last

    def _sets_with(self, batch: SketchBatch) -> list[list[str]]:
        sets = []
        for step in _steps(len(batch.verdicts)):
            sets += self._recent.group(batch.verdicts[step], batch.sketches[step])
        return sets


def sender_key(excerpt: Excerpt) -> int | None:
    return key_of(plain(author)) if (author := author_of(excerpt)) else None


def _steps(count: int) -> list[slice]:
    return [slice(start, start + STEP) for start in range(0, count, STEP)]


def _in_hand(rows: Iterable[StoredVerdict]) -> InHand:
    return {row.id: (row.label, row.excerpt) for row in rows}


def _join(db: Database, sets: list[list[str]], in_hand: InHand) -> None:
    """Make each set of verdicts one campaign."""
    names = list({name for each in sets for name in each})
    placed = membership.of_verdicts(db, names)
    firsts = [name for name in names if name not in placed and name not in in_hand]
    unplaced = in_hand | _in_hand(verdicts.with_ids(db, firsts))
    joined = []
    for each in sets:
        joining = sorted({name for name in each if name in unplaced and name not in placed})
        known = {placed[name] for name in each if name in placed}
        if known or len(joining) > 1:
            campaign = membership.merge(db, known) if known else joining[0]
            if len(known) > 1:
                placed = {name: campaign if old in known else old for name, old in placed.items()}
            placed |= dict.fromkeys(joining, campaign)
            joined += joining
    copies = []
    for name in joined:
        label, excerpt = unplaced[name]
        copies.append(Copy(name, placed[name], label, sender_key(excerpt)))
    membership.add(db, copies)
