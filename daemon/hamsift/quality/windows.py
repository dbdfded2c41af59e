"""Live precision and recall: the tallies, read by window and basis."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from hamsift.core.ids import DAY, HOUR
from hamsift.core.verdict import UNSURE
from hamsift.core.view import View
from hamsift.quality import tallies
from hamsift.quality.claims import Figure, figures_of
from hamsift.quality.threshold import calibration_in
from hamsift.store.database import Database
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.quality import (
    Audit,
    AuditEstimate,
    Cell,
    Confusion,
    Estimate,
    assumed,
    estimated,
    labelled,
)
from hamsift_filters.quality.audit import audited_by_period
from hamsift_filters.quality.calibration import Calibration

WINDOWS = {"1h": HOUR, "24h": DAY, "7d": 7 * DAY, "30d": 30 * DAY}

# A period holds at least this share of the window's messages. Every cut widens the intervals, and a
# shorter lapse in reviewing biases them little.
LEAST_PERIOD_SHARE = 0.2
# A cut needs this log-likelihood ratio. An even sample reaches it in under 1 % of months.
LEAST_EVIDENCE = 6.0


@dataclass(frozen=True)
class Quality:
    """Quality holds the tallies of one window of verdicts."""

    recent: Counter[Cell]
    """These tallies cover the window that ends now."""
    days: list[Counter[Cell]]
    """The days split `recent` at each midnight."""
    settled: Counter[Cell]
    """These tallies cover a window that ended a while ago, so people have had time to report."""
    junk: frozenset[str]
    calibration: Calibration
    span: tuple[float, float]
    now: float

    def bases(self) -> dict[str, Confusion]:
        corrected = {"estimated": self.estimated.matrix, "audited": self.audited.matrix}
        return corrected | self._plain_bases(self.junk)

    def bases_of(self, label: str) -> dict[str, Confusion]:
        """Grades one label against all the others."""
        positive = frozenset([label])
        likely = Confusion.of(_likely_outcomes(self.recent, self.junk, self.estimated), positive)
        return self._plain_bases(positive) | {"estimated": likely}

    @cached_property
    def estimated(self) -> Estimate:
        return estimated(self.recent, self.junk, self.calibration, self.span, self.now)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        return figures_of(self.estimated)

    @cached_property
    def audited(self) -> AuditEstimate:
        return audited_by_period(evenly_reviewed(self.days), self.junk)

    def _plain_bases(self, positive: frozenset[str]) -> dict[str, Confusion]:
        return {
            "labelled": labelled(self.recent, positive),
            "assumed": assumed(self.settled, positive),
        }


def _likely_outcomes(
    cells: Counter[Cell], junk: frozenset[str], estimate: Estimate
) -> Iterator[tuple[str, str, float]]:
    """Yields verdict, truth and amount, with the hidden mistakes shared out among the labels.

    The estimate knows only junk from ham, so a label gets the share that it has of its side.
    """

    def side_of(said: str) -> str:
        return "spam" if said in junk else UNSURE if said == UNSURE else "ham"

    matrix = estimate.matrix
    all_junk = matrix.true_positives + matrix.false_negatives
    as_ham = estimate.passed_as_ham * all_junk if all_junk else 0
    hidden = {
        "spam": matrix.false_positives,
        "ham": as_ham,
        UNSURE: matrix.false_negatives - as_ham,
    }
    unlabelled: Counter[str] = Counter()
    mixes: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    for cell, count in cells.items():
        if (label := cell.truth or cell.said) != UNSURE:
            mixes[label in junk][label] += count
        if not cell.truth:
            unlabelled[side_of(cell.said)] += count
        elif (cell.truth in junk) != (cell.said in junk):
            hidden[side_of(cell.said)] -= count
    for cell, count in cells.items():
        said, side = cell.said, side_of(cell.said)
        if cell.truth:
            yield said, cell.truth, count
            continue
        wrong = count * min(max(hidden[side] / unlabelled[side], 0), 1)
        yield said, "ham" if said == UNSURE else said, count - wrong
        others = mixes[said not in junk] or Counter(["ham" if said in junk else "spam"])
        yield from ((said, label, wrong * n / others.total()) for label, n in others.items())


def kinds_apart(view: View) -> list[MessageKind]:
    """Lists the kinds if the site has lately judged both. Otherwise its own figures serve."""
    now = view.clock()
    with view.db.reading():
        judged = [
            kind
            for kind in MessageKind
            if tallies.between(view.db, now - WINDOWS["30d"], now, kind)
        ]
    return judged if len(judged) > 1 else []


def by_window(view: View, kind: MessageKind | None = None) -> dict[str, Quality]:
    """Gives the figures of one kind of message, or else of the whole site."""
    now = view.clock()
    with view.db.reading():
        return {name: quality_over(view, now, span, kind) for name, span in WINDOWS.items()}


def quality_over(
    view: View, end: float, seconds: float, kind: MessageKind | None = None
) -> Quality:
    db, settings = view.db, view.settings
    settled_end = end - settings.quality.settle_hours * HOUR
    days = _by_day(db, end - seconds, end, kind)
    recent: Counter[Cell] = sum(days, Counter())
    settled = (
        recent
        if settled_end == end
        else tallies.between(db, settled_end - seconds, settled_end, kind)
    )
    calibration, span = calibration_in(view.counts.known, kind), (end - seconds, end)
    return Quality(recent, days, settled, settings.junk, calibration, span, max(end, view.clock()))


def _by_day(
    db: Database, start: float, end: float, kind: MessageKind | None
) -> list[Counter[Cell]]:
    midnights = range(int(start // DAY + 1) * DAY, int(end) + 1, DAY)
    # A span ends with the minute that holds its end, so a day ends just before midnight.
    ends = [start, *(midnight - 1 for midnight in midnights), end]
    return [tallies.between(db, after, last, kind) for after, last in pairwise(ends)]


def evenly_reviewed(days: Sequence[Counter[Cell]]) -> list[Counter[Cell]]:
    """Joins the days into periods, within each of which reviews came at a steady rate."""
    return _periods(days, LEAST_PERIOD_SHARE * sum(day.total() for day in days))


def _periods(days: Sequence[Counter[Cell]], least_messages: float) -> list[Counter[Cell]]:
    messages = list(accumulate(day.total() for day in days))
    answers = list(accumulate(_answers(day) for day in days))
    evidence = {
        last: _fit(answers[last], messages[last])
        + _fit(answers[-1] - answers[last], messages[-1] - messages[last])
        - _fit(answers[-1], messages[-1])
        for last in range(len(days) - 1)
        if least_messages <= messages[last] <= messages[-1] - least_messages
    }
    if max(evidence.values(), default=0) < LEAST_EVIDENCE:
        return [sum(days, Counter())]
    cut = 1 + max(evidence, key=evidence.__getitem__)
    return _periods(days[:cut], least_messages) + _periods(days[cut:], least_messages)


def _answers(day: Counter[Cell]) -> int:
    return sum(count for cell, count in day.items() if cell.audit is Audit.ANSWERED)


def _fit(answers: int, messages: int) -> float:
    """Returns the Poisson log-likelihood at a steady rate, less the terms that no cut changes."""
    return answers * math.log(answers / messages) if answers else 0.0
