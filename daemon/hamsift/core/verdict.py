"""What the filter says of a message, and what then becomes of it."""

import math
from enum import StrEnum
from typing import Annotated, TypedDict

import msgspec
from msgspec import Meta

from hamsift_filters.message import Excerpt
from hamsift_filters.quality.confusion import UNSURE as UNSURE


class Note(StrEnum):
    """A note names the rule that decided the label. There is none when the score alone did."""

    EXEMPT = "exempt"
    BLOCKED = "blocked"
    ALLOWED = "allowed"
    PERSONAL = "personal"
    REPORTED = "reported"
    REPLY = "reply"
    IMITATION = "imitation"
    CORRESPONDENT = "correspondent"
    RECORD = "record"
    UPSTREAM = "upstream"
    UNTRAINED = "untrained"
    UNSCORED = "unscored"


class Action(StrEnum):
    PASS = "pass"
    TAG = "tag"
    """The message is passed on, flagged as junk."""
    REJECT = "reject"
    """The message is refused at an inlet that can refuse. The others tag it."""


class Fate(StrEnum):
    PASSED = "passed"
    REJECTED = "rejected"
    DEFERRED = "deferred"


class Deferral(StrEnum):
    """A deferral says why a client was told to try again later."""

    NEXT_HOP_DOWN = "next_hop_down"
    NEXT_HOP_REFUSED = "next_hop_refused"
    NO_NEXT_HOP = "no_next_hop"
    MAILDIR = "maildir"
    LEDGER = "ledger"
    BROKER = "broker"
    BUSY = "busy"
    INTERNAL = "internal"


Seconds = Annotated[float, Meta(description="A time, in seconds since 1970.")]
FateName = Annotated[str | None, Meta(description="`passed`, `rejected` or `deferred`, if known.")]


class ScoringJson(TypedDict):
    """The label and the score, as programs are given them."""

    label: Annotated[str, Meta(description="`ham`, `unsure`, `spam` or one of the site's labels.")]
    score: Annotated[float | None, Meta(description="The log-odds of junk, or null if infinite.")]
    probability: float
    note: Annotated[str | None, Meta(description="The rule that decided, if the score did not.")]
    threshold: Annotated[
        float | None, Meta(description="The probability from which a message was junk at the time.")
    ]


class VerdictJson(ScoringJson):
    """A verdict on one message."""

    id: Annotated[str | None, Meta(description="The id is null if the verdict was not stored.")]


class Overruled(StrEnum):
    NEARER_ENTRY = "a more specific entry says the opposite"
    EARLIER_RULE = "the rule that decided comes before it"
    OTHER_RECIPIENT = "all the recipients share one copy, and another one’s verdict holds for it"


class PassedOver(msgspec.Struct, frozen=True, gc=False):
    """A list entry or a lesson that bears on the message, and did not decide it."""

    note: Annotated[Note, Meta(description="The rule that considered it.")]
    entry: str
    reason: Annotated[str, Meta(description="A name for the reason, such as `disproved`.")]
    why: Annotated[str, Meta(description="The reason is for people. Its wording may change.")]

    @classmethod
    def of(cls, note: Note, entry: str, reason: StrEnum) -> "PassedOver":
        return cls(note, entry, reason.name.lower(), reason.value)


class Verdict(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    id: str
    at: float
    label: str
    junk: bool
    action: Action
    score: float
    """The score is the log-odds of the junk labels against the rest."""
    threshold: float
    """The model's opinion was junk from this score on, at the time."""
    note: Note | None = None
    grounds: str = ""
    """The grounds of the rule may name people, so they go in no header and no log."""
    lesson: int | None = None
    """The lesson is the number of the report that decided, if the rule knows one."""
    passed_over: tuple[PassedOver, ...] = ()
    discreet: bool = False
    """The recipients' verdicts differ, so a note in the header would tell of one of them."""
    shadowed: bool = False
    """Another filter is in charge of this mail, so only our id is added to it."""
    upstream_flag: str = ""
    """The filter before us called the message spam by this header, if one was looked for."""
    excerpt: Excerpt | None = None
    """The excerpt is None if the message could not be scored."""
    last_change: int | None = None
    """The model had taken in the changes to the lessons up to this one."""

    @property
    def probability(self) -> float:
        return probability_of(self.score)

    def as_json(self) -> VerdictJson:
        return {"id": self.id, **verdict_json(self.label, self.score, self.note, self.threshold)}


def verdict_json(
    label: str, score: float, note: str | None, threshold: float | None
) -> ScoringJson:
    """The threshold is a probability here, as it is in the settings."""
    return {
        "label": label,
        "score": finite(score),
        "probability": probability_of(score),
        "note": note,
        "threshold": None if threshold is None else round(probability_of(threshold), 12),
    }


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def probability_of(score: float) -> float:
    odds = math.exp(-abs(score))
    return 1 / (1 + odds) if score >= 0 else odds / (1 + odds)


def finite(number: float | None) -> float | None:
    """JSON has no infinity or NaN."""
    return number if number is not None and math.isfinite(number) else None
