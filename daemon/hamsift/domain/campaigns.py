"""Campaigns: sets of messages that are near-copies of one another."""

from typing import NamedTuple

from hamsift.domain.report import Receipt

UNKNOWN_CAMPAIGN = "no campaign has this id; it may have expired"


class Copy(NamedTuple):
    """A verdict's place in a campaign."""

    verdict: str
    campaign: str
    """The id of one of its first verdicts."""
    label: str
    sender: int | None
    """A hash of the address or author, if the message names one."""


class Label(NamedTuple):
    """A label that is in force on a campaign."""

    label: str
    lesson: int
    at: float


class Labelled(NamedTuple):
    """What came of labelling a campaign."""

    campaign: str
    receipt: Receipt
    """For the one copy that was taught."""
    lesson: int | None
    """None if the report was refused."""

    def as_json(self) -> dict[str, object]:
        return {"campaign": self.campaign, "lesson": self.lesson, **self.receipt.as_json()}
