"""What the filter says of a message."""

import math

import msgspec

from hamsift_filters.message import Excerpt

UNSURE = "unsure"


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def probability_of(score: float) -> float:
    odds = math.exp(-abs(score))
    return 1 / (1 + odds) if score >= 0 else odds / (1 + odds)


def finite(number: float | None) -> float | None:
    """JSON has no infinity or NaN."""
    return number if number is not None and math.isfinite(number) else None


class Verdict(msgspec.Struct, frozen=True, gc=False):
    id: str
    at: float
    label: str
    junk: bool
    score: float
    """Log-odds of the junk labels against the rest."""
    excerpt: Excerpt | None
    """None if scoring failed; the message then goes on as unsure."""
    note: str = ""
    """`reported`, `untrained` or `unscored`, when the score alone did not decide the label."""

    @property
    def probability(self) -> float:
        return probability_of(self.score)

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "label": self.label,
            "score": finite(self.score),
            "probability": self.probability,
        }
