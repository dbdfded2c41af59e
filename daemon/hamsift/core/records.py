"""Verdicts, taught messages and reports as the ledger keeps them."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from hamsift.core.message import Envelope
from hamsift.core.report import FORGET
from hamsift.core.verdict import PassedOver
from hamsift_filters.message import Excerpt

NOT_STORED = 0
NO_AUDIENCE = 0

DAMAGED = Excerpt(0, headers=(("subject", "(damaged in the ledger)"),), reader=0)
"""This stands in for a stored excerpt that cannot be read. It adds nothing to the counts."""


class StoredVerdict(NamedTuple):
    """This is a row of `verdicts`. Release 1.0 did not record the fields from `envelope` on."""

    id: str
    at: float
    inlet: str
    label: str
    score: float
    counted: int
    """This is 1 if the message was passed on or finally rejected, and 0 if it was deferred."""
    stratum: int
    chance: float
    """The verdict had this probability of being drawn for review."""
    drawn: int
    origin: int | None
    """The origin is a hash of the publisher's id for the message, or of its Message-ID."""
    fingerprint: int
    excerpt: Excerpt
    envelope: Envelope
    fate: str | None
    note: str | None
    grounds: str | None
    threshold: float | None
    last_change: int | None
    action: str | None
    shadowed: int | None
    lesson: int | None
    passed_over: str | None
    """The entries that the rules passed over are kept as JSON."""

    @property
    def entries_passed_over(self) -> tuple[PassedOver, ...]:
        return msgspec.json.decode(self.passed_over or "[]", type=tuple[PassedOver, ...])


class StoredMessage(NamedTuple):
    """A taught message repeats what grading needs of its verdict, which expires sooner."""

    id: int
    """The id is NOT_STORED until the message's first report is stored."""
    name: str
    """The name is the verdict's id, or a hash of the content if there was no verdict."""
    excerpt: Excerpt
    judged_at: float | None = None
    """This is None unless a verdict on the message counts toward quality."""
    said: str | None = None
    stratum: int | None = None
    drawn: int | None = None


@dataclass(slots=True)
class StoredReport:
    id: int
    message: int
    at: float
    label: str | None
    """This is a label, or FORGET.

    None is a request to forget from release 1.0. That did not record which reports it withdrew,
    so it cannot be undone.
    """
    rank: int
    source: str
    reporter: str
    weight: float
    fingerprint: int | None = None
    """Only a person's report on one message has this. Copies are then judged as reported."""
    delivery: int | None = None
    withdrawn_at: float | None = None
    withdrawn_by: int | None = None
    """This request to forget withdrew the report, and undoing the request brings it back."""
    in_force: int = 0
    increment: bytes | None = None
    """The model added this for the report. It is kept so that the lesson can return exactly."""
    disputed: int = 0
    """This is 1 if another user wants the opposite for the sender. Reviews then blame nobody."""
    audience: int | None = None
    """The report decides copies for the user with this hash. None means for everyone."""
    undone_at: float | None = None
    """The report was taken back for good then. It may have been forgotten before that."""
    undone_by: str | None = None

    @property
    def stands(self) -> bool:
        return self.label is not None and self.withdrawn_at is None

    @property
    def is_undoable(self) -> bool:
        """A forgotten report would return if the forgetting were undone, so it can be undone."""
        return self.stands or self.withdrawn_by is not None

    @property
    def gives_label(self) -> bool:
        return self.stands and self.label != FORGET
