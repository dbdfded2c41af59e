"""Compares hamsift with the filter in use, by the audit's answers on their disagreements.

The audit draws doubtful mail far more often than plain mail, so counting its answers would mislead.
Each stands for 1/chance messages instead. Unequal weights carry less evidence than equal ones, so
the interval is Wilson's for the effective number of reviews (Kish's), and so is the least evidence.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

from hamsift.core.ids import DAY, first_id
from hamsift.core.ledger import damage
from hamsift.core.message import Envelope
from hamsift.core.report import FORGET, Source
from hamsift.core.verdict import finite
from hamsift.core.view import View
from hamsift.quality.claims import Figure, Finding, compare
from hamsift.store.database import Database
from hamsift_filters.quality.figures import CREDIBILITY

DAYS = 30
MAX_REVIEWS = 20_000
LEAST_EFFECTIVE_REVIEWS = 10
KINDS = {
    "only_ours": "only hamsift called it spam",
    "only_theirs": "only the other filter called it spam",
    "all": "all disagreements",
}

_SUMMARIES = {
    Finding.UNKNOWN: "The audit has too few answers to say which filter is better.",
    Finding.ABOVE: "When the two filters disagreed, hamsift was right more often.",
    Finding.BELOW: "When the two filters disagreed, the other filter was right more often.",
    Finding.UNCLEAR: "When the two filters disagreed, neither was clearly right more often.",
}
_Z = NormalDist().inv_cdf((1 + CREDIBILITY) / 2)


class Comparison(NamedTuple):
    """A comparison covers one kind of disagreement. Its shares are NaN on too little evidence."""

    reviews: int = 0
    effective_reviews: float = 0.0
    we_were_right: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.we_were_right)

    @property
    def figure(self) -> Figure:
        """Wilson's interval already allows for how few the answers are."""
        return Figure(self.we_were_right, (self.lower, self.upper))

    def as_json(self) -> dict[str, object]:
        return {name: finite(value) for name, value in self._asdict().items()}


class _Audited(NamedTuple):
    said: str
    truth: str
    chance: float
    """The verdict was drawn with this probability."""
    envelope: Envelope


def standings(view: View) -> dict[str, Comparison]:
    """Returns a comparison for each of KINDS."""
    junk = view.settings.junk
    answers: dict[str, list[tuple[float, bool]]] = {kind: [] for kind in KINDS}
    for each in _audited_in_shadow(view.db, view.clock() - DAYS * DAY, MAX_REVIEWS):
        ours, theirs = each.said in junk, bool(each.envelope.upstream_flag)
        if ours != theirs:
            for kind in ("only_ours" if ours else "only_theirs", "all"):
                answers[kind].append((1 / each.chance, ours == (each.truth in junk)))
    return {kind: _comparison(own) for kind, own in answers.items()}


def summary(overall: Comparison) -> str:
    return _SUMMARIES[compare(overall.figure, 0.5)]


def _comparison(answers: list[tuple[float, bool]]) -> Comparison:
    """Each answer is a weight, and whether hamsift was right."""
    if not answers:
        return Comparison()
    total = math.fsum(weight for weight, _ in answers)
    effective = round(total**2 / math.fsum(weight**2 for weight, _ in answers), 6)
    if effective < LEAST_EFFECTIVE_REVIEWS:
        return Comparison(len(answers), effective)
    share = math.fsum(weight for weight, right in answers if right) / total
    pull = _Z**2 / effective
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Comparison(
        len(answers), effective, share, max(0, centre - margin), min(1, centre + margin)
    )


def _audited_in_shadow(db: Database, start: float, limit: int) -> list[_Audited]:
    """Returns the latest audited verdicts of shadow mode, each with its last standing answer."""
    rows = db.run(
        "SELECT verdicts.id, verdicts.label, reports.label, chance, envelope FROM reviews "
        "CROSS JOIN verdicts CROSS JOIN messages CROSS JOIN reports "
        "WHERE verdict >= ? AND verdicts.id = verdict AND name = verdict "
        "AND reports.message = messages.id AND verdicts.drawn = 1 AND shadowed = 1 "
        "AND source = ? AND reports.label <> ? AND withdrawn_at IS NULL "
        "ORDER BY verdict DESC, reports.id DESC LIMIT ?",
        *(first_id(start), Source.REVIEW.value, FORGET, limit),
    )
    by_verdict = {
        name: _Audited(said, truth, chance, damage.envelope_of(name, envelope))
        for name, said, truth, chance, envelope in reversed(rows)
    }
    return list(by_verdict.values())
