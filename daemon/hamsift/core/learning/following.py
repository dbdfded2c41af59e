"""Keeps a process's counts in step with the ledger: a snapshot, then every change since."""

from collections.abc import Collection

import msgspec

from hamsift.core.ledger import facts, journal, messages, reports, words
from hamsift.core.ledger.journal import ADD, KEPT_CHANGES, REMEMBER, Head
from hamsift.core.scoring.compact import CompactMap
from hamsift.core.scoring.counts import Counts
from hamsift.settings import Settings
from hamsift.store import migrations, stamps
from hamsift.store.database import Database
from hamsift.store.stamps import Stream
from hamsift.system.errors import LedgerError
from hamsift_filters.models import FEATURE_VERSION, ModelSpec


def stored_spec(head: Head) -> ModelSpec | None:
    """A ledger that nothing has written to has no model yet, and gives None."""
    spec = msgspec.json.decode(head.model, type=ModelSpec) if head.model else None
    if spec and spec.version > FEATURE_VERSION:
        raise LedgerError("the ledger was retrained by a newer release; upgrade hamsift")
    return spec


def follow(
    db: Database, counts: Counts, head: Head, known_labels: Collection[str] | None = None
) -> None:
    """Catch up with `head`, inside the transaction that read it.

    Given `known_labels`, a model with any other is refused: nothing says whether that is junk.
    """
    migrations.check_whole(db)
    if head.generation == counts.generation and (
        stamp := stamps.continues(db, Stream.LESSONS, counts.stamp)
    ):
        # The stamp is noted first, since a failure may leave the counts anywhere between the two.
        counts.stamp = stamp
        if _catch_up(db, counts, head):
            return
    fresh = counts.blank()
    _load_snapshot(db, fresh, head, known_labels)
    if not _catch_up(db, fresh, head):
        raise LedgerError("the ledger's journal has a gap; run `hamsift retrain`")
    counts.become(fresh)


def _catch_up(db: Database, counts: Counts, head: Head) -> bool:
    """Give False if the journal does not lead from the counts to `head`."""
    while counts.position < head.last_change and _apply_next_changes(db, counts):
        pass
    if counts.position != head.last_change:
        return False
    _follow_facts(db, counts, head)
    return True


def _follow_facts(db: Database, counts: Counts, head: Head) -> None:
    known = counts.known
    if known.serial == head.last_fact:
        return
    if not head.facts_erased <= known.serial < head.last_fact:
        known = known.blank()
    for memory in known.memories.values():
        for kind in memory.kinds:
            serial = known.serial
            while page := facts.changed(db, kind, serial):
                with counts.lock:
                    memory.update(kind, page)
                serial = page[-1][0]
    known.serial, counts.known = head.last_fact, known


def _apply_next_changes(db: Database, counts: Counts) -> bool:
    """Give False if the next change is gone, since it was pruned or its message was erased."""
    start, page = counts.position, journal.changes_after(db, counts.position)
    counts.expect([excerpt for _, excerpt in page])
    for change, excerpt in page:
        if change.id != counts.position + 1:
            break
        with counts.lock:
            counts.apply(change, excerpt)
            counts.position = change.id
    return counts.position > start


def _load_snapshot(
    db: Database, counts: Counts, head: Head, known_labels: Collection[str] | None
) -> None:
    # The ledger's model wins over our settings: another process may have retrained it.
    spec = stored_spec(head) or counts.model.spec
    if known_labels and (unknown := set(spec.labels).difference(known_labels)):
        raise LedgerError(
            f"the ledger has the new label {min(unknown)}; add it to the settings and restart"
        )
    sections = journal.read_snapshot(db, head)
    counts.load(spec, lambda name: sections.pop(name, b""), head.snapshot)
    counts.stamp = stamps.latest(db, Stream.LESSONS)
    counts.generation = head.generation


def save_snapshot(db: Database, counts: Counts, head: Head) -> None:
    """The caller is in a write transaction in which the counts have followed `head`."""
    journal.prune(db, through=head.last_change - KEPT_CHANGES)
    # Erasing stops at the previous snapshot, so that followers a little behind can still replay.
    messages.erase_dropped(db, through_change=head.snapshot)
    journal.write_snapshot(db, head, counts.dump())


def rebuilt(db: Database, spec: ModelSpec, settings: Settings) -> Counts:
    """Add up the counts from the lessons' stored increments, ignoring any snapshot."""
    counts = Counts(spec, settings.scoring)
    for lesson in reports.lessons(db):
        counts.apply(lesson.change(ADD), lesson.excerpt)
    recall_last_words(db, counts)
    return counts


def recall_last_words(db: Database, counts: Counts) -> None:
    for fingerprint, label in words.last_words(db).items():
        counts.remembered.set(fingerprint, label)


def remember_afresh(db: Database, counts: Counts, head: Head) -> None:
    """Work out people's labels for copies from the reports. Every process then reloads."""
    fresh = counts.copy()
    fresh.remembered = CompactMap(fresh.model.spec.labels)
    recall_last_words(db, fresh)
    head.generation += 1
    save_snapshot(db, fresh, head)


def wound_back(db: Database, counts: Counts, position: int) -> Counts | None:
    """Copy the counts as they were at an earlier change, if the journal reaches that far.

    Lessons that have since been purged or erased by expiry are not put back.
    """
    if position >= counts.position:
        return counts
    if counts.position - position > KEPT_CHANGES or not journal.has_change(db, position + 1):
        return None
    earlier = counts.copy()
    present = earlier.position
    # Integer counts give the same result in any order, so the oldest can be taken back first.
    while position < present and (page := journal.changes_after(db, position)):
        earlier.expect([excerpt for _, excerpt in page])
        for change, excerpt in page:
            if change.sign != REMEMBER and change.id <= present:
                earlier.apply(change._replace(sign=-change.sign), excerpt)
        position = page[-1][0].id
    return earlier
