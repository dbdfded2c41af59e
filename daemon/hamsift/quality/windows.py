"""Live precision and recall: the tallies, read by window and basis."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from hamsift.domain.ids import DAY, HOUR
from hamsift.ledger import Database, tallies
from hamsift.settings import Settings
from hamsift_filters.quality import AuditEstimate, Cell, Confusion, assumed, audited, labelled

WINDOWS = {"1h": HOUR, "24h": DAY, "7d": 7 * DAY, "30d": 30 * DAY}


@dataclass(frozen=True)
class Quality:
    """One window of verdicts."""

    recent: Counter[Cell]
    """The window that ends now."""
    settled: Counter[Cell]
    """The window that ends a settling delay ago, so people have had time to report."""
    junk: frozenset[str]

    def bases(self) -> dict[str, Confusion]:
        return self.plain_bases(self.junk) | {"audited": self.audited.matrix}

    @cached_property
    def audited(self) -> AuditEstimate:
        return audited(self.recent, self.junk)

    def plain_bases(self, positive: frozenset[str]) -> dict[str, Confusion]:
        return {
            "labelled": labelled(self.recent, positive),
            "assumed": assumed(self.settled, positive),
        }


def quality_over(db: Database, settings: Settings, now: float, seconds: float) -> Quality:
    settled_end = now - settings.quality.settle_hours * HOUR
    recent = tallies.between(db, now - seconds, now)
    settled = (
        recent if settled_end == now else tallies.between(db, settled_end - seconds, settled_end)
    )
    return Quality(recent, settled, settings.junk)


def quality_by_window(db: Database, settings: Settings, now: float) -> dict[str, Quality]:
    with db.reading():
        return {name: quality_over(db, settings, now, span) for name, span in WINDOWS.items()}
