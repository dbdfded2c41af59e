"""Adds chosen questions to the review queue, while the model is young or meets a new kind of mail.

They come a round at a time, so each round is chosen by a model that has learned from the last.
"""

import random

import msgspec

from hamsift.core.ids import DAY, MINUTE
from hamsift.core.learning.learner import Learner
from hamsift.core.ledger import reports
from hamsift.quality import reviews
from hamsift.quality.choosing import Chooser
from hamsift.quality.held_out import recent_pool
from hamsift.quality.labelling import latest_taught
from hamsift.store.database import Database
from hamsift_filters.quality.outlook import LEAST_MESSAGES

# A model is young until it has this many lessons from people.
YOUNG_LESSONS = 300
# After a search that found nothing to ask, the next waits this long.
REST_SECONDS = 5 * MINUTE
_ROW_NAME = "nothing-to-ask"


def top_up(learner: Learner) -> bool:
    """Queues a round if the last one is done. This chore has a single step."""
    db, now = learner.db, learner.clock()
    budget = learner.settings.audit.daily_budget
    asked, still_open = reviews.chosen_since(db, now - DAY)
    if not budget or still_open or _is_resting(db, now):
        return False
    learner.follow()
    is_young = sum(learner.policy.scorer.lessons().values()) < YOUNG_LESSONS
    room = (YOUNG_LESSONS if is_young else int(budget)) - asked
    if room <= 0 or (chosen := _choose(learner, is_young=is_young)) is None:
        return False
    with db.locked(durable=False):
        if not chosen:
            suffix = "ON CONFLICT (name) DO UPDATE SET content = excluded.content"
            db.insert("calibration", [(_ROW_NAME, msgspec.msgpack.encode(now))], suffix)
        # Another process may have queued a round meanwhile.
        elif reviews.chosen_since(db, now - DAY)[0] == asked:
            reviews.replace_chosen(db, chosen[:room], now)
    return False


def _choose(learner: Learner, *, is_young: bool) -> list[str] | None:
    """Returns the ids of the verdicts to ask about, or None if there are too few to choose from."""
    db, scorer = learner.db, learner.policy.scorer
    with db.reading():
        if len(pool := recent_pool(db)) < LEAST_MESSAGES:
            return None
        # The audit's draws are left to the audit, and what people have reported needs no asking.
        settled = {*reviews.queued_among(db, list(pool)), *reports.reported_among(db, list(pool))}
        known = latest_taught(learner) + [pool.pop(name) for name in sorted(settled)]
    names = list(pool)
    chooser = Chooser(list(pool.values()), known, scorer, random.Random(scorer.counts.position))
    places = [] if is_young else chooser.strangers()
    if is_young or places or not scorer.is_ready():
        places += chooser.round()
    return [names[place] for place in places]


def _is_resting(db: Database, now: float) -> bool:
    content = db.value("SELECT content FROM calibration WHERE name = ?", _ROW_NAME)
    return bool(content) and abs(now - msgspec.msgpack.decode(content, type=float)) < REST_SECONDS
