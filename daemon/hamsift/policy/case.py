"""What a rule is shown, and what it answers."""

from typing import NamedTuple

import msgspec

from hamsift.content.senders import Sender
from hamsift.domain.decision import UNSURE, Note
from hamsift.domain.facts import Habits, Kind
from hamsift.domain.message import Envelope
from hamsift.scoring.counts import Counts
from hamsift.scoring.scorer import Opinion
from hamsift.scoring.thresholds import Thresholds
from hamsift.settings import Settings


class Ruling(NamedTuple):
    label: str
    note: Note | None = None
    grounds: str = ""
    """What the rule rested on, for a person. It may name people, so it stays in the ledger."""


class Case(msgspec.Struct, frozen=True):
    """One message for one recipient. All of it is in memory, so no rule waits for the ledger."""

    opinion: Opinion | None
    """None if the message could not be read or scored."""
    sender: Sender
    recipient: str
    """In its plain form, or empty if the inlet knows none."""
    envelope: Envelope
    thresholds: Thresholds
    counts: Counts
    settings: Settings

    @property
    def habits(self) -> Habits | None:
        return self.counts.known.get(Kind.HABITS, Habits, self.sender.domain)

    @property
    def reported_label(self) -> str | None:
        """What a person has said of a copy of this message."""
        opinion = self.opinion
        return self.counts.remembered.get(opinion.excerpt.fingerprint) if opinion else None

    @property
    def may_be_forged(self) -> bool:
        """Then nothing that the site knows of the sender may help the message."""
        sender = self.sender
        if sender.ambiguous or sender.failed:
            return True
        unproved = bool(sender.results) and not sender.passed
        return unproved and (habits := self.habits) is not None and habits.usually_passes

    @property
    def is_flagged_upstream(self) -> bool:
        """Never in shadow mode, where our verdict must be our own to be compared with theirs."""
        settings = self.settings
        flagged = bool(self.envelope.upstream_flag)
        return flagged and settings.upstream.is_named and not settings.shadow

    def label_by_score(self, allowance: float = 0.0) -> str:
        """With both thresholds raised by the allowance."""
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
        """The model's own kind of junk if it would junk the message too, and otherwise spam."""
        opinion = self.opinion
        agrees = opinion and opinion.ready and opinion.score >= self.thresholds.spam
        return opinion.junk_label if opinion and agrees else "spam"
