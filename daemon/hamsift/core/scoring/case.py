"""What a rule is shown, and what it answers."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from hamsift.core.message import Envelope
from hamsift.core.scoring.counts import Counts
from hamsift.core.scoring.scorer import Opinion
from hamsift.core.verdict import UNSURE, Note, PassedOver, log_odds
from hamsift.settings import Settings, schema
from hamsift_filters.quality.outlook import SHIPPED

T = TypeVar("T")


class Ruling(NamedTuple):
    label: str
    note: Note | None = None
    grounds: str = ""
    """The grounds tell a person what the rule rested on. They may name people."""
    lesson: int | None = None
    """The lesson is the number of the report that decided, if the rule knows one."""


class Thresholds(NamedTuple):
    """Thresholds are in log-odds, as scores are."""

    ham: float
    spam: float
    reject: float | None

    @classmethod
    def of(
        cls, settings: schema.ThresholdSettings, for_budget: Callable[[float], float]
    ) -> "Thresholds":
        ham, reject = log_odds(settings.ham), settings.reject and log_odds(settings.reject)
        if settings.spam is not None:
            return cls(ham, log_odds(settings.spam), reject)
        spam = for_budget(settings.ham_loss)
        # Rejection cannot be undone, so it rises with the threshold and never falls.
        rise = max(0.0, spam - SHIPPED)
        return cls(min(ham, spam), spam, reject and reject + rise)


class Case(msgspec.Struct, frozen=True):
    """A case is one message for one recipient. It is all in memory, so no rule waits."""

    opinion: Opinion | None
    """The opinion is None if the message could not be read or scored."""
    recipient: str
    """The recipient is in its plain form, or empty if the inlet knows none."""
    envelope: Envelope
    thresholds: Thresholds
    counts: Counts
    settings: Settings
    worked_out: dict[object, Any]
    """This holds the results of `once`, which all the message's recipients share."""
    passed_over: list[PassedOver]

    def pass_over(self, note: Note, entry: str, reason: StrEnum) -> None:
        """Record that a list entry or a lesson bears on the message, and does not decide it."""
        self.passed_over.append(PassedOver.of(note, entry, reason))

    def once(self, work_out: Callable[["Case"], T]) -> T:
        """Work out only once something that depends on the message, and not on the recipient."""
        if work_out not in self.worked_out:
            self.worked_out[work_out] = work_out(self)
        return cast(T, self.worked_out[work_out])

    @property
    def reported_label(self) -> str | None:
        """People have given this label to a copy of the message, and it decides for everyone."""
        opinion = self.opinion
        return self.counts.remembered.get(opinion.excerpt.fingerprint) if opinion else None

    @property
    def is_flagged_upstream(self) -> bool:
        """The flag never counts in shadow mode, where our verdict is compared with theirs."""
        settings = self.settings
        flagged = bool(self.envelope.upstream_flag)
        return flagged and settings.upstream.is_named and not settings.shadow

    def is_junk_by_score(self, allowance: float = 0.0) -> bool:
        opinion = self.opinion
        return bool(opinion and opinion.ready and opinion.score >= self.thresholds.spam + allowance)

    def label_by_score(self, allowance: float = 0.0) -> str:
        """The allowance raises both thresholds."""
        opinion, thresholds = self.opinion, self.thresholds
        assert opinion
        if opinion.score >= thresholds.spam + allowance:
            return opinion.junk_label
        return opinion.ham_label if opinion.score <= thresholds.ham + allowance else UNSURE

    @property
    def ham_label(self) -> str:
        return self.opinion.ham_label if self.opinion and self.opinion.ready else "ham"

    @property
    def junk_label(self) -> str:
        """The label is the model's own kind of junk if it would junk the message too."""
        return self.opinion.junk_label if self.opinion and self.is_junk_by_score() else "spam"


Rule = Callable[[Case], Ruling | None]
