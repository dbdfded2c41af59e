"""The verdicts from shadow mode that the audit drew and a reviewer answered."""

from typing import NamedTuple

from hamsift.domain.ids import first_id
from hamsift.domain.message import Envelope
from hamsift.domain.report import FORGET, Source
from hamsift.ledger import damage
from hamsift.ledger.database import Database


class Audited(NamedTuple):
    said: str
    truth: str
    chance: float
    """The probability with which it was drawn."""
    envelope: Envelope


def shadowed_since(db: Database, start: float, limit: int) -> list[Audited]:
    """The latest ones, each with the last answer that stands."""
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
        name: Audited(said, truth, chance, damage.envelope_of(name, envelope))
        for name, said, truth, chance, envelope in reversed(rows)
    }
    return list(by_verdict.values())
