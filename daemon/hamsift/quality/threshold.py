"""Works out the site's calibration from its evidence. The threshold and the figures rest on it."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from hamsift.core.ids import MINUTE
from hamsift.core.learning.learner import Learner
from hamsift.core.ledger.facts import Fact
from hamsift.core.scoring.counts import FactChanges, Known, Memory
from hamsift.core.scoring.policy import Policy
from hamsift.quality import evidence, held_out
from hamsift.quality.held_out import HeldOut, stored_held_out
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.message import Excerpt
from hamsift_filters.quality import calibration
from hamsift_filters.quality.calibration import Calibration

# Every node offers an update each minute, and one of them is enough.
LEAST_SECONDS_APART = 0.8 * MINUTE


class Calibrations(msgspec.Struct, frozen=True):
    """Each kind of message is calibrated on its own verdicts."""

    by_kind: dict[MessageKind, Calibration] = {}
    main: MessageKind = MessageKind.MAIL
    """Where one threshold is shown for the site, it is this kind's."""

    def of_site(self) -> Calibration:
        """The site has its main kind's outlook, and the mistakes of both kinds."""
        periods = [period for each in self.by_kind.values() for period in each.periods]
        main = self.by_kind.get(self.main, Calibration())
        return msgspec.structs.replace(main, periods=sorted(periods, key=attrgetter("end")))


class KnownCalibration(Memory):
    kinds = (FactKind.CALIBRATION,)

    def __init__(self) -> None:
        self.site = Calibration()
        self.by_kind: dict[MessageKind, Calibration] = {}

    def update(self, kind: int, changes: FactChanges) -> None:
        for _, _, value in changes:
            if value:
                stored = msgspec.msgpack.decode(value, type=Calibrations)
                self.site, self.by_kind = stored.of_site(), stored.by_kind


class ThresholdState(NamedTuple):
    """The state is the threshold in use, with the shares that are expected at it, or NaN."""

    score: float
    budget: float | None
    ham_lost: float
    junk_caught: float


def calibration_in(known: Known, kind: MessageKind | None = None) -> Calibration:
    memory = known[KnownCalibration]
    return memory.by_kind.get(kind, memory.site) if kind else memory.site


def threshold_for(known: Known, kind: MessageKind | None, budget: float) -> float:
    return calibration_in(known, kind).outlook.threshold(budget)


def threshold_state(policy: Policy) -> ThresholdState:
    score, outlook = policy.thresholds.spam, calibration_in(policy.scorer.counts.known).outlook
    if not policy.scorer.is_ready():
        return ThresholdState(score, policy.budget, math.nan, math.nan)
    return ThresholdState(score, policy.budget, outlook.ham_lost(score), outlook.junk_caught(score))


def lacks_held_out_scores(learner: Learner) -> bool:
    """The model has no held-out scores after an upgrade, a retraining or the undoing of imports.

    Nor has it any for a kind that has just stopped borrowing the other's lessons. Those that it
    has outgrown count as lacking.
    """
    imports, counts = stored_held_out(learner.db), learner.counts
    if not imports or imports.generation != counts.generation:
        return True
    return imports.apart.keys() != counts.model.kinds_apart() or held_out.is_outgrown(
        learner.db, counts, learner.settings, imports
    )


def hold_out(learner: Learner, pool: Sequence[Excerpt] = ()) -> None:
    """Tests the model on its latest imports and chosen labels, and calibrates with that."""
    with learner.db.reading():
        learner.caught_up()
        imports = held_out.measure(
            learner.db, learner.counts, learner.settings, learner.clock(), pool
        )
    _calibrate(learner, imports, are_new=True)


def calibrate(learner: Learner) -> None:
    learner.follow()
    if lacks_held_out_scores(learner) or not (imports := stored_held_out(learner.db)):
        hold_out(learner)
    else:
        _calibrate(learner, imports, are_new=False)


def calibrate_if_due(learner: Learner) -> bool:
    """This chore has a single step."""
    learner.follow()
    # A clock that was ahead must not hold the threshold still until it is reached.
    if abs(learner.clock() - calibration_in(learner.counts.known).at) >= LEAST_SECONDS_APART:
        calibrate(learner)
    return False


def _calibrate(learner: Learner, imports: HeldOut, *, are_new: bool) -> None:
    """The work is done outside the ledger's lock, so that no report waits for it."""
    now = imports.at if are_new else learner.clock()
    db, junk = learner.db, learner.settings.junk
    with db.reading():
        live = {
            kind: evidence.gather(db, kind, junk, imports.live_since, now) for kind in MessageKind
        }
    by_kind = {}
    for kind, each in live.items():
        scores = imports.scores_for(kind)
        by_kind[kind] = calibration.calibrate(
            each._replace(
                imports=scores.imports,
                imported_at=imports.at,
                chosen=scores.chosen,
                pool=scores.pool,
                ham_domains=scores.ham_domains,
            )
        )
    # The main kind is one that has verdicts, or else lessons. Mail wins a tie.
    main = max(MessageKind, key=lambda kind: (bool(live[kind].hours), kind in imports.apart))
    result = Calibrations(by_kind, main)
    with learner.transaction() as begun:
        if are_new:
            held_out.store(begun.db, imports)
        elif not learner.believes_clock(begun) or stored_held_out(begun.db) != imports:
            return
        begun.set_fact(Fact(FactKind.CALIBRATION, 0, msgspec.msgpack.encode(result)))
