"""What a query is given: the ledger, and the model and policy that go with it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from hamsift.core.learning import following
from hamsift.core.ledger import journal, reports, verdicts
from hamsift.core.message import Incoming, origin_for, storable
from hamsift.core.records import StoredVerdict
from hamsift.core.scoring.counts import Counts
from hamsift.core.scoring.policy import Policy
from hamsift.settings import Settings
from hamsift.store import stamps
from hamsift.store.database import Database
from hamsift_filters.message import Excerpt


@dataclass(frozen=True, slots=True)
class View:
    db: Database
    settings: Settings
    policy: Policy
    clock: Callable[[], float] = time.time

    @property
    def counts(self) -> Counts:
        return self.policy.scorer.counts


class ModelState(NamedTuple):
    kind: str
    features: int
    lessons: dict[str, int]
    """These are the counts of people's lessons, by label."""
    lessons_needed: dict[str, int]

    @property
    def ready(self) -> bool:
        return not any(self.lessons_needed.values())


def is_behind(view: View) -> bool:
    """Say whether the ledger has changes that this process has not taken in yet."""
    head, counts = journal.read_head(view.db), view.counts
    held = counts.generation, counts.position, counts.known.serial
    if held != (head.generation, head.last_change, head.last_fact):
        return True
    return not stamps.continues(view.db, stamps.Stream.LESSONS, counts.stamp)


def has_another_model(view: View) -> bool:
    """Say whether the ledger and the settings name different models, whatever their versions."""
    wanted = view.settings.spec
    return replace(view.counts.model.spec, version=wanted.version) != wanted


def verdict_count(view: View) -> int:
    return verdicts.count(view.db)


def receipt_totals(view: View) -> dict[tuple[str, str], int]:
    return reports.receipt_totals(view.db)


def has_message_id(view: View, message_id: str, publisher: str = "") -> bool:
    return bool(verdicts.origins_among(view.db, [origin_for(message_id, publisher)]))


def first_delivery(view: View, incoming: Incoming, excerpt: Excerpt) -> StoredVerdict | None:
    """Find the verdict that a redelivered message got the first time."""
    origin = verdicts.origin_of(excerpt, incoming.inlet, incoming.envelope)
    publisher = storable(incoming.envelope.publisher)
    for row in verdicts.by_origin(view.db, origin) if origin is not None else ():
        same_way = row.inlet == incoming.inlet and row.envelope.publisher == publisher
        if same_way and row.excerpt.fingerprint == excerpt.fingerprint:
            return row
    return None


def model_state(policy: Policy) -> ModelState:
    """The state comes from memory, so it is known even while the ledger is failing."""
    counts = policy.scorer.counts
    with counts.lock:
        model, needed = counts.model, policy.scorer.lessons_needed()
        lessons = {label: counts.lessons[label] for label in model.spec.labels}
        return ModelState(model.spec.kind, model.feature_count(), lessons, needed)


def digests(view: View) -> tuple[str, str]:
    """Give the digests of the counts that the journal gives, and of a rebuild from the lessons."""
    with view.db.reading():
        following.follow(view.db, view.counts, journal.read_head(view.db))
        rebuilt = following.rebuilt(view.db, view.counts.model.spec, view.settings)
    return view.counts.digest(), rebuilt.digest()


def latest_digest(view: View) -> str:
    """Bring the view's counts up to date with the journal, and give their digest."""
    with view.db.reading():
        following.follow(view.db, view.counts, journal.read_head(view.db))
    return view.counts.digest()
