"""What a rule is shown, and what it answers."""

from typing import NamedTuple

import msgspec

from hamsift.domain.decision import Note
from hamsift.domain.message import Envelope, Inlet
from hamsift.scoring.counts import Counts
from hamsift.scoring.scorer import Opinion
from hamsift.scoring.thresholds import Thresholds
from hamsift.settings import Settings


class Case(msgspec.Struct, frozen=True):
    """All of it is in memory, so no rule waits for the ledger."""

    opinion: Opinion | None
    """None if the message could not be read or scored."""
    envelope: Envelope
    inlet: Inlet | None
    """None for a command."""
    thresholds: Thresholds
    counts: Counts
    settings: Settings


class Ruling(NamedTuple):
    label: str
    note: Note | None = None
