"""Gathers the site's evidence, and moves the stored thresholds toward what it says."""

import msgspec
import numpy as np

from hamsift.domain.ids import DAY, HOUR, MINUTE
from hamsift.learning import clock, held_out
from hamsift.learning.following import CALIBRATION
from hamsift.learning.held_out import HeldOut
from hamsift.learning.transaction import Transaction
from hamsift.ledger import Database, calibration, journal
from hamsift.ledger.calibration import Bins
from hamsift.scoring.counts import Counts
from hamsift.scoring.thresholds import BUDGETS, Calibration
from hamsift.settings import Settings
from hamsift_filters.quality.calibration import PERIOD_HAM, PERIODS, SHIPPED, Pair, estimate

HELD_OUT = "held-out"

# Every node offers an update each minute, and one of them is enough.
LEAST_SECONDS_APART = 0.8 * MINUTE
# The most that a threshold moves, in log-odds.
MOVE_AN_HOUR, LARGEST_MOVE = 0.5, 0.5
LATEST_ANSWERS = 2000
# A quiet site goes back this far for its recent traffic. A busy one still takes a whole day.
TRAFFIC_DAYS = 30
UPGRADE_DAYS, UPGRADE_VERDICTS = 7, 100_000


def stored_held_out(db: Database) -> HeldOut | None:
    content = calibration.read(db, HELD_OUT)
    return msgspec.msgpack.decode(content, type=HeldOut) if content else None


def hold_out(db: Database, counts: Counts, settings: Settings, now: float) -> HeldOut:
    """It takes about a second, and needs only a read transaction."""
    # A date that is far ahead would shut out all traffic until it was reached.
    if clock.has_jumped(head := journal.read_head(db), now):
        now = min(now, head.clock)
    kind, earlier = counts.model.spec.kind, stored_held_out(db)
    live_since = 0.0 if not earlier else earlier.live_since if earlier.kind == kind else now
    return HeldOut(now, counts.generation, kind, live_since, held_out.replay(db, counts, settings))


def start_from(transaction: Transaction, evidence: HeldOut, settings: Settings) -> None:
    """An import or a new model is the operator's own act, so it takes effect at once."""
    db, now = transaction.db, transaction.now
    if not stored_held_out(db):
        earlier = calibration.uncounted_scores(db, now - UPGRADE_DAYS * DAY, UPGRADE_VERDICTS)
        calibration.count_scores(db, earlier)
    calibration.write(db, HELD_OUT, msgspec.msgpack.encode(evidence))
    _update(transaction, evidence, settings, largest_move=np.inf)


def is_due(counts: Counts, now: float) -> bool:
    # A clock that was ahead must not hold the threshold still until it is reached.
    return abs(now - counts.calibration.at) >= LEAST_SECONDS_APART


def move(transaction: Transaction, settings: Settings) -> None:
    evidence = stored_held_out(transaction.db)
    if evidence and is_due(transaction.counts, transaction.now):
        hours = abs(transaction.now - transaction.counts.calibration.at) / HOUR
        _update(transaction, evidence, settings, min(LARGEST_MOVE, MOVE_AN_HOUR * hours))


def _update(
    transaction: Transaction, evidence: HeldOut, settings: Settings, largest_move: float
) -> None:
    db, now, since, junk = transaction.db, transaction.now, evidence.live_since, settings.junk
    imported = [Pair(*each, _days(evidence.at, now)) for each in evidence.scores]
    answered = [
        Pair(score, label in junk, _days(at, now))
        for at, score, label in calibration.audit_answers(db, since, LATEST_ANSWERS)
    ]
    outlook = estimate(imported, answered, _recent_traffic(db, since, now))
    wanted = np.array([outlook.threshold(budget) if outlook else SHIPPED for budget in BUDGETS])
    present = np.array(transaction.counts.calibration.thresholds)
    moved = np.clip(wanted, present - largest_move, present + largest_move)
    result = Calibration(now, outlook, moved.tolist())
    calibration.write(db, CALIBRATION, msgspec.msgpack.encode(result))
    transaction.head.calibrations += 1


def _recent_traffic(db: Database, since: float, now: float) -> list[Bins]:
    hours: list[Bins] = []
    likely_ham = 0
    for day in range(TRAFFIC_DAYS):
        end = now - day * DAY
        for hour in reversed(calibration.hourly_scores(db, max(since, end - DAY), end)):
            if day and likely_ham >= PERIODS * PERIOD_HAM:
                return hours[::-1]
            hours.append(hour)
            likely_ham += sum(amount for score_bin, amount in hour.items() if score_bin < 0)
    return hours[::-1]


def _days(then: float, now: float) -> float:
    return max(0.0, now - then) / DAY
