"""The rules, in order. The first that applies gives the label, and then the action."""

from collections.abc import Callable

from hamsift.domain.decision import UNSURE, Action, Decision, Note
from hamsift.domain.ids import new_id
from hamsift.domain.message import MAIL_PATH, NO_ENVELOPE, Envelope, Inlet
from hamsift.policy.case import Case, Ruling
from hamsift.scoring.scorer import Opinion, Scorer
from hamsift.scoring.thresholds import Calibration, Thresholds
from hamsift.settings import Settings
from hamsift_filters.message import Excerpt

# How far past its threshold the score of a reported message is put, in log-odds.
REPORTED_MARGIN = 2.0


def reported(case: Case) -> Ruling | None:
    """A person's word on one copy of a message decides the others."""
    label = case.opinion and case.counts.remembered.get(case.opinion.excerpt.fingerprint)
    return Ruling(label, Note.REPORTED) if label else None


def unscored(case: Case) -> Ruling | None:
    return None if case.opinion else Ruling(UNSURE, Note.UNSCORED)


def untrained(case: Case) -> Ruling | None:
    return Ruling(UNSURE, Note.UNTRAINED) if case.opinion and not case.opinion.ready else None


def by_score(case: Case) -> Ruling:
    opinion, thresholds = case.opinion, case.thresholds
    assert opinion
    if opinion.score >= thresholds.spam:
        return Ruling(opinion.junk_label)
    return Ruling(opinion.ham_label if opinion.score <= thresholds.ham else UNSURE)


RULES = (reported, unscored, untrained)


def is_shadowed(case: Case) -> bool:
    return case.settings.shadow and case.inlet in MAIL_PATH


def action_for(case: Case, junk: bool, score: float) -> Action:
    if is_shadowed(case) or not junk:
        return Action.PASS
    reject = case.thresholds.reject
    return Action.REJECT if reject is not None and score >= reject else Action.TAG


class Policy:
    def __init__(self, scorer: Scorer, settings: Settings, clock: Callable[[], float]) -> None:
        self.scorer = scorer
        self._settings = settings
        self._junk = settings.junk
        self._clock = clock
        self.reload(settings)

    def reload(self, settings: Settings) -> None:
        self._chosen = settings.thresholds
        self._worked_out: tuple[Calibration, Thresholds] | None = None

    @property
    def budget(self) -> float | None:
        """The share of ham that may be lost, or None if the threshold is fixed."""
        return self._chosen.ham_loss if self._chosen.spam is None else None

    @property
    def thresholds(self) -> Thresholds:
        calibration, known = self.scorer.counts.calibration, self._worked_out
        if not known or known[0] is not calibration:
            known = self._worked_out = calibration, Thresholds.of(self._chosen, calibration)
        return known[1]

    def judge(self, excerpt: Excerpt, envelope: Envelope = NO_ENVELOPE) -> Decision:
        return self.decide(self.scorer.opinion(excerpt), envelope)

    def decide(
        self, opinion: Opinion | None, envelope: Envelope = NO_ENVELOPE, inlet: Inlet | None = None
    ) -> Decision:
        counts, now = self.scorer.counts, self._clock()
        case = Case(opinion, envelope, inlet, self.thresholds, counts, self._settings)
        with counts.lock:
            ruling = _first_ruling(case)
        junk = ruling.label in self._junk
        score = _score_for(case, ruling, junk)
        return Decision(
            id=new_id(now),
            at=now,
            label=ruling.label,
            junk=junk,
            action=action_for(case, junk, score),
            score=score,
            threshold=case.thresholds.spam,
            note=ruling.note,
            shadowed=is_shadowed(case),
            excerpt=opinion.excerpt if opinion else None,
            last_change=opinion.last_change if opinion else None,
        )


def _first_ruling(case: Case) -> Ruling:
    for rule in RULES:
        if ruling := rule(case):
            return ruling
    return by_score(case)


def _score_for(case: Case, ruling: Ruling, junk: bool) -> float:
    """Some clients compare the score with a threshold themselves, so it must fit a report."""
    score = case.opinion.score if case.opinion else 0.0
    if ruling.note is not Note.REPORTED:
        return score
    if junk:
        return max(score, case.thresholds.spam + REPORTED_MARGIN)
    return min(score, case.thresholds.ham - REPORTED_MARGIN)
