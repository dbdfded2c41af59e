"""From the model's opinion to a verdict. The first rule that applies gives the label."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from hamsift.core.ids import new_id
from hamsift.core.message import MAIL_PATH, NO_ENVELOPE, Envelope, Inlet
from hamsift.core.scoring.case import Case, Rule, Ruling, Thresholds
from hamsift.core.scoring.counts import Known
from hamsift.core.scoring.scorer import Opinion, Scorer
from hamsift.core.verdict import UNSURE, Action, Note, Overruled, PassedOver, Verdict
from hamsift.settings import Settings
from hamsift_filters.features.kinds import MessageKind, kind_of
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import patterns_for, plain

# The score of a reported message is put this far past its threshold, in log-odds.
REPORTED_MARGIN = 2.0
MOST_PASSED_OVER = 10


class _Result(NamedTuple):
    """A result is what the rules made of a message for one recipient."""

    ruling: Ruling
    thresholds: Thresholds
    passed_over: tuple[PassedOver, ...]


def reported(case: Case) -> Ruling | None:
    """A word on one copy of a message decides the others, if it reaches everyone."""
    label = case.reported_label
    return Ruling(label, Note.REPORTED, f"a copy was reported as {label}") if label else None


def upstream(case: Case) -> Ruling | None:
    """A filter that the site trusts has called it spam. Its "not spam" counts for nothing."""
    if not case.is_flagged_upstream:
        return None
    grounds = f"the filter before us marked it with {case.envelope.upstream_flag}"
    return Ruling(case.junk_label, Note.UPSTREAM, grounds)


def unscored(case: Case) -> Ruling | None:
    return None if case.opinion else Ruling(UNSURE, Note.UNSCORED)


def untrained(case: Case) -> Ruling | None:
    return Ruling(UNSURE, Note.UNTRAINED) if case.opinion and not case.opinion.ready else None


class Policy:
    def __init__(
        self,
        scorer: Scorer,
        settings: Settings,
        rules: Sequence[Rule],
        threshold_for: Callable[[Known, MessageKind | None, float], float],
        clock: Callable[[], float],
    ) -> None:
        """`threshold_for` gives the spam threshold that keeps a kind of message to a budget."""
        self.scorer = scorer
        self._junk = settings.junk
        self._shadow = settings.shadow
        self._clock = clock
        self._settings = settings
        self._rules = rules
        self._threshold_for = threshold_for
        self._thresholds_as_of: tuple[Known, int] | None = None
        self._thresholds: dict[tuple[str, MessageKind | None], Thresholds] = {}

    def reload(self, settings: Settings) -> None:
        """Take in the thresholds and the lists."""
        self._settings = self._settings.reloaded_from(settings)
        self._thresholds = {}

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def budget(self) -> float | None:
        """The budget is the share of ham that may be lost, or None if the threshold is fixed."""
        chosen = self._settings.thresholds
        return chosen.ham_loss if chosen.spam is None else None

    @property
    def thresholds(self) -> Thresholds:
        """These are the site's thresholds for its main kind. A recipient may have others."""
        return self.thresholds_of(None)

    def thresholds_of(self, kind: MessageKind | None) -> Thresholds:
        return self._thresholds_for("", kind)

    def judge(self, excerpt: Excerpt, envelope: Envelope = NO_ENVELOPE) -> Verdict:
        return self.decide(self.scorer.opinion(excerpt), envelope)

    def as_reported(self, excerpt: Excerpt, score: float, label: str) -> float:
        """Give the score that a copy shows once a report has decided it."""
        return _as_reported(score, self.thresholds_of(kind_of(excerpt)), label in self._junk)

    def decide(
        self, opinion: Opinion | None, envelope: Envelope = NO_ENVELOPE, inlet: Inlet | None = None
    ) -> Verdict:
        """One copy serves all the recipients, so it gets the mildest of their verdicts.

        An exempt recipient must get the mail, but must not let it through to the others unflagged.
        """
        verdicts = [verdict for verdict, _ in self.decide_each(opinion, envelope, inlet)]
        if len(verdicts) == 1:
            return verdicts[0]
        judged = [verdict for verdict in verdicts if verdict.note is not Note.EXEMPT]
        mildest = min(judged or verdicts, key=_harshness)
        if mildest.action is Action.REJECT and len(judged) < len(verdicts):
            mildest = replace(mildest, action=Action.TAG)
        return replace(mildest, discreet=True, passed_over=_passed_over_for(mildest, verdicts))

    def decide_each(
        self, opinion: Opinion | None, envelope: Envelope, inlet: Inlet | None
    ) -> list[tuple[Verdict, list[int]]]:
        """Give each verdict with the places of the recipients that get it."""
        results, places = self._results(opinion, envelope), defaultdict(list)
        for place, (ruling, thresholds, _) in enumerate(results):
            places[ruling.label, ruling.note, thresholds].append(place)
        return [
            (self._verdict(opinion, _joined([results[each] for each in own]), envelope, inlet), own)
            for own in places.values()
        ]

    def _results(self, opinion: Opinion | None, envelope: Envelope) -> list[_Result]:
        worked_out: dict[object, Any] = {}
        counts, settings, results = self.scorer.counts, self._settings, []
        kind = kind_of(opinion.excerpt) if opinion else None
        for recipient in map(plain, envelope.recipients or [""]):
            thresholds = self._thresholds_for(recipient, kind)
            case = Case(opinion, recipient, envelope, thresholds, counts, settings, worked_out, [])
            with counts.lock:
                ruling = _first_ruling(case, self._rules)
            results.append(_Result(ruling, thresholds, tuple(case.passed_over)))
        return results

    def _thresholds_for(self, recipient: str, kind: MessageKind | None) -> Thresholds:
        settings, known = self._settings, self.scorer.counts.known
        if self._thresholds_as_of != (known, known.serial):
            self._thresholds_as_of, self._thresholds = (known, known.serial), {}
        scopes = patterns_for(recipient) if settings.recipients else ()
        scope = next((each for each in scopes if settings.has_own_threshold(each)), "")
        if not (thresholds := self._thresholds.get((scope, kind))):
            thresholds = Thresholds.of(
                settings.thresholds_for(scope), partial(self._threshold_for, known, kind)
            )
            self._thresholds[scope, kind] = thresholds
        return thresholds

    def _verdict(
        self, opinion: Opinion | None, result: _Result, envelope: Envelope, inlet: Inlet | None
    ) -> Verdict:
        (ruling, thresholds, passed_over), now = result, self._clock()
        junk, shadowed = ruling.label in self._junk, self._shadow and inlet in MAIL_PATH
        score = opinion.score if opinion else 0.0
        # Rejection goes by the model's own score, so one person's report cannot turn mail away.
        action = Action.PASS if shadowed or not junk else _for_junk(ruling, score, thresholds)
        if ruling.note is Note.REPORTED:
            score = _as_reported(score, thresholds, junk)
        return Verdict(
            id=new_id(now),
            at=now,
            label=ruling.label,
            junk=junk,
            action=action,
            score=score,
            threshold=thresholds.spam,
            note=ruling.note,
            grounds=ruling.grounds,
            lesson=ruling.lesson,
            passed_over=passed_over[:MOST_PASSED_OVER],
            shadowed=shadowed,
            upstream_flag=envelope.upstream_flag,
            excerpt=opinion.excerpt if opinion else None,
            last_change=opinion.last_change if opinion else None,
        )


def _first_ruling(case: Case, rules: Sequence[Rule]) -> Ruling:
    """The later rules are asked too, so that the verdict can say which of them were overruled."""
    first = None
    for rule in rules:
        if not (ruling := rule(case)):
            continue
        if not first:
            first = ruling
        elif ruling.note and ruling.grounds and ruling.label != first.label:
            case.pass_over(ruling.note, ruling.grounds, Overruled.EARLIER_RULE)
    return first or Ruling(case.label_by_score())


def _joined(results: list[_Result]) -> _Result:
    """These recipients get the same verdict, though each may have grounds of their own."""
    if len(results) == 1:
        return results[0]
    ruling, thresholds, _ = results[0]
    if others := len({each.ruling for each in results}) - 1:
        ruling = ruling._replace(grounds=f"{ruling.grounds}, and likewise for {others} more")
    passed_over = dict.fromkeys(entry for each in results for entry in each.passed_over)
    return _Result(ruling, thresholds, tuple(passed_over))


def _passed_over_for(chosen: Verdict, verdicts: list[Verdict]) -> tuple[PassedOver, ...]:
    """The verdict that serves all the recipients must tell each why their own rule gave way."""
    overruled = [
        PassedOver.of(each.note, each.grounds, Overruled.OTHER_RECIPIENT)
        for each in verdicts
        if each.note and each.grounds and each.label != chosen.label
    ]
    others = [entry for each in (chosen, *verdicts) for entry in each.passed_over]
    return tuple(dict.fromkeys(overruled + others))[:MOST_PASSED_OVER]


def _for_junk(ruling: Ruling, score: float, thresholds: Thresholds) -> Action:
    sure = thresholds.reject is not None and score >= thresholds.reject
    # Someone whom the recipient writes to must not be turned away unseen.
    return Action.REJECT if sure and ruling.note is not Note.CORRESPONDENT else Action.TAG


def _as_reported(score: float, thresholds: Thresholds, junk: bool) -> float:
    """Some clients compare the score with a threshold themselves, so it must fit a report."""
    if junk:
        return max(score, thresholds.spam + REPORTED_MARGIN)
    return min(score, thresholds.ham - REPORTED_MARGIN)


def _harshness(verdict: Verdict) -> tuple[bool, ...]:
    rejected, unsure = verdict.action is Action.REJECT, verdict.label == UNSURE
    return verdict.junk, rejected, unsure, verdict.note is not None
