"""Groups verdicts into campaigns as they are stored.

Each worker holds the sketches of the site's latest messages in memory. To store a batch, it takes
the lock that storing verdicts takes anyway, reads the sketches that other workers have added, and
looks for its own among them all. Memory says only which verdicts are alike. The ledger says which
campaign those are in, so workers cannot disagree, and a message that is like two campaigns joins
them into one. A message that is like no other costs no row of its own.
"""

from collections.abc import Sequence

import numpy as np

from hamsift.content.senders import author_of
from hamsift.domain.addresses import plain
from hamsift.domain.campaigns import Copy
from hamsift.domain.facts import key_of
from hamsift.domain.records import StoredVerdict
from hamsift.ledger import campaigns, sketches, verdicts
from hamsift.ledger.database import Database
from hamsift.ledger.sketches import KEPT, Batch
from hamsift.system import log
from hamsift_filters.copies import NAME, Recent, has_wording, sketch
from hamsift_filters.message import Excerpt

# Larger batches leave the processor's cache, and hide more of their own copies from each other.
STEP = 128


class Grouper:
    """Use it from one thread."""

    def __init__(self) -> None:
        self._recent = Recent(KEPT)
        self._serial = 0
        """Of the last sketch that it holds."""

    def store(self, db: Database, rows: Sequence[StoredVerdict]) -> None:
        """As `verdicts.store`. A deferred message will come again, so it is no copy."""
        counted = {row.id: row for row in rows if row.counted}
        batch = _sketched(list(counted.values()))
        with db.writing(durable=False):
            # A commit whose reply was lost has grouped its verdicts too.
            added = verdicts.add(db, rows)
            serial = self._group(db, batch, counted) if added and batch else self._serial
        self._serial = serial

    def _group(self, db: Database, batch: Batch, rows: dict[str, StoredVerdict]) -> int:
        """If it is rolled back, memory names verdicts that are not stored, which does no harm."""
        count = len(batch.verdicts)
        last, erased = sketches.reserve(db, count)
        if not erased <= self._serial <= last - count:
            self._recent, self._serial = Recent(KEPT), 0
        if self._serial < last - count:
            for others in sketches.after(db, max(self._serial, last - KEPT)):
                self._recent.add(*others)
        sketches.add(db, last, batch)
        for start in range(0, count, STEP):
            step = slice(start, start + STEP)
            if sets := self._recent.group(batch.verdicts[step], batch.sketches[step]):
                _join(db, sets, rows)
        return last


def expire(db: Database, through: str) -> None:
    """Call it after deleting those verdicts, which takes the lock."""
    sketches.expire(db, through)
    campaigns.expire(db, through)


def purge(db: Database, verdict_ids: Sequence[str]) -> None:
    if verdict_ids:
        sketches.purge(db, verdict_ids)
        campaigns.purge(db, verdict_ids)


def sender_key(excerpt: Excerpt) -> int | None:
    return key_of(plain(author)) if (author := author_of(excerpt)) else None


def _sketched(rows: Sequence[StoredVerdict]) -> Batch | None:
    if not rows:
        return None
    try:
        steps = (rows[start : start + STEP] for start in range(0, len(rows), STEP))
        made = np.concatenate([sketch([row.excerpt for row in step]) for step in steps])
    except Exception as error:
        # The verdicts matter more than their campaigns.
        log.fault("grouping_failed", error)
        return None
    worded = has_wording(made)
    names = np.array([row.id for row in rows], NAME)
    return Batch(names[worded], made[worded]) if worded.any() else None


def _join(db: Database, sets: list[list[str]], in_hand: dict[str, StoredVerdict]) -> None:
    """Make each set of verdicts one campaign."""
    names = [name for each in sets for name in each]
    placed = campaigns.of_verdicts(db, names)
    firsts = [name for name in names if name not in placed and name not in in_hand]
    rows = in_hand | {row.id: row for row in verdicts.with_ids(db, firsts)}
    copies: list[Copy] = []
    for each in sets:
        joining = sorted({name for name in each if name in rows and name not in placed})
        known = {placed[name] for name in each if name in placed}
        if len(known) > 1:
            campaigns.add(db, copies)
            known = {campaigns.merge(db, known)}
            copies, placed = [], campaigns.of_verdicts(db, names)
        if known or len(joining) > 1:
            campaign = known.pop() if known else joining[0]
            copies += [
                Copy(name, campaign, rows[name].label, sender_key(rows[name].excerpt))
                for name in joining
            ]
            placed |= dict.fromkeys(joining, campaign)
    campaigns.add(db, copies)
