"""Which of us was right when we disagreed with the filter in use, by the audit's answers.

The audit draws doubtful mail far more often than plain mail, so counting its answers would mislead.
Each stands for 1/chance messages instead. Unequal weights carry less evidence than equal ones, so
the interval is Wilson's for the effective number of reviews (Kish's), and so is the least evidence.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

from hamsift.domain.decision import finite
from hamsift.domain.ids import DAY
from hamsift.ledger import audited
from hamsift.queries.view import View
from hamsift_filters.quality.audit import CREDIBILITY

DAYS = 30
MAX_REVIEWS = 20_000
LEAST_EFFECTIVE_REVIEWS = 10
KINDS = {
    "only_ours": "only hamsift called it spam",
    "only_theirs": "only the other filter called it spam",
    "all": "all disagreements",
}

_Z = NormalDist().inv_cdf((1 + CREDIBILITY) / 2)


class Standing(NamedTuple):
    """For one kind of disagreement. The shares are NaN on too little evidence."""

    reviews: int = 0
    effective_reviews: float = 0.0
    we_were_right: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.we_were_right)

    def as_json(self) -> dict[str, object]:
        return {name: finite(value) for name, value in self._asdict().items()}


def standings(view: View) -> dict[str, Standing]:
    """For each of KINDS."""
    junk = view.settings.junk
    answers: dict[str, list[tuple[float, bool]]] = {kind: [] for kind in KINDS}
    for each in audited.shadowed_since(view.db, view.clock() - DAYS * DAY, MAX_REVIEWS):
        ours, theirs = each.said in junk, bool(each.envelope.upstream_flag)
        if ours != theirs:
            for kind in ("only_ours" if ours else "only_theirs", "all"):
                answers[kind].append((1 / each.chance, ours == (each.truth in junk)))
    return {kind: _standing(own) for kind, own in answers.items()}


def summary(overall: Standing) -> str:
    if not overall.is_known:
        return "The audit has too few answers on disagreements to say which filter is better."
    if overall.lower > 0.5:
        return "When the two filters disagreed, hamsift was right more often."
    if overall.upper < 0.5:
        return "When the two filters disagreed, the other filter was right more often."
    return "When the two filters disagreed, neither was clearly right more often."


def _standing(answers: list[tuple[float, bool]]) -> Standing:
    """From each answer's weight, and whether it bore us out."""
    if not answers:
        return Standing()
    total = math.fsum(weight for weight, _ in answers)
    effective = round(total**2 / math.fsum(weight**2 for weight, _ in answers), 6)
    if effective < LEAST_EFFECTIVE_REVIEWS:
        return Standing(len(answers), effective)
    share = math.fsum(weight for weight, right in answers if right) / total
    pull = _Z**2 / effective
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Standing(
        len(answers), effective, share, max(0, centre - margin), min(1, centre + margin)
    )
