"""The features and the order of their rules, and the parts that are built from them."""

import time
from collections.abc import Callable

from hamsift.access.feature import AccessFeature
from hamsift.campaigns.feature import CampaignsFeature
from hamsift.campaigns.rule import campaign
from hamsift.core.learning import following, retention
from hamsift.core.learning.learner import Learner
from hamsift.core.learning.retraining import Retraining
from hamsift.core.ledger import journal
from hamsift.core.scoring.counts import Counts, Known, Memory
from hamsift.core.scoring.policy import Policy, reported, unscored, untrained, upstream
from hamsift.core.scoring.scorer import Scorer
from hamsift.core.view import View
from hamsift.digest.feature import DigestFeature, own_digest
from hamsift.imports.feature import ImportsFeature
from hamsift.quality.feature import QualityFeature
from hamsift.quality.threshold import threshold_for
from hamsift.search.feature import SearchFeature
from hamsift.senders.authors import author_listed, record
from hamsift.senders.correspondents import correspondent, reply
from hamsift.senders.feature import SendersFeature
from hamsift.senders.imitation import imitation
from hamsift.senders.lists import exempt, listed
from hamsift.senders.personal import leaning, personal
from hamsift.settings import Settings
from hamsift.store import open_database, open_unchanged
from hamsift.store.database import Database

# Senders come before quality, which weighs a report by whether they found it disputed.
FEATURES = (
    AccessFeature(),
    SendersFeature(),
    CampaignsFeature(),
    QualityFeature(),
    SearchFeature(),
    DigestFeature(),
    ImportsFeature(),
)

# The first rule that applies to a recipient gives the label.
RULES = (
    own_digest,
    exempt,
    author_listed,
    listed,
    personal,
    reported,
    reply,
    campaign,
    imitation,
    correspondent,
    record,
    upstream,
    leaning,
    unscored,
    untrained,
)

EXPIRIES = retention.expiries_of(FEATURES)

Clock = Callable[[], float]


def new_learner(
    settings: Settings,
    db: Database | None = None,
    clock: Clock = time.time,
    *,
    sees_envelopes: bool = False,
) -> Learner:
    """The learner has yet to be opened."""
    policy = _policy(_empty_counts(settings, sees_envelopes), settings, clock)
    return Learner(settings, db or open_database(settings), policy, FEATURES, clock)


def open_learner(settings: Settings) -> Learner:
    """Open the ledger for a command that changes it."""
    learner = new_learner(settings)
    learner.open()
    return learner


def open_view(settings: Settings, *, sees_envelopes: bool = False) -> View:
    """Open the ledger for a command that only reads. It is neither migrated nor retrained."""
    db, counts = open_unchanged(settings), _empty_counts(settings, sees_envelopes)
    with db.reading():
        following.follow(db, counts, journal.read_head(db))
    return View(db, settings, _policy(counts, settings, time.time))


def with_model_of_settings(view: View) -> View:
    """Relearn every lesson in memory, with the model that the settings name."""
    counts = Retraining(view.db, view.settings).in_memory()
    counts.known = view.counts.known
    return View(view.db, view.settings, _policy(counts, view.settings, time.time))


def _empty_counts(settings: Settings, sees_envelopes: bool) -> Counts:
    def memories() -> list[Memory]:
        each = (feature.memory(sees_envelopes=sees_envelopes) for feature in FEATURES)
        return [memory for memory in each if memory is not None]

    return Counts(settings.spec, settings.scoring, Known(memories))


def _policy(counts: Counts, settings: Settings, clock: Clock) -> Policy:
    return Policy(Scorer(counts, settings), settings, RULES, threshold_for, clock)
