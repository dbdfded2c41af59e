"""Traffic, quality and readiness at a glance."""

import asyncio
from typing import NamedTuple

from hamsift.access.roles import Visitor
from hamsift.domain.ids import DAY, HOUR
from hamsift.quality.windows import WINDOWS, Quality
from hamsift.queries import reviews, status
from hamsift.queries.status import Slot
from hamsift.queries.what_if import WhatIf
from hamsift.service import Service
from hamsift.web import charts
from hamsift.web.exchange import Fields, Page
from hamsift.web.formats import moment
from hamsift_filters.quality.audit import LEAST_REVIEWS

BASES = ("labelled", "assumed", "audited")


class Period(NamedTuple):
    name: str
    step: int
    trailing: int
    """The seconds that a point of quality covers. One step holds too few reviews."""
    trailing_name: str
    tick_seconds: int
    tick_layout: str


PERIODS = {
    "24h": Period("24 hours", HOUR, 6 * HOUR, "6 hours", 6 * HOUR, "%H:%M"),
    "7d": Period("7 days", 6 * HOUR, DAY, "24 hours", DAY, "%a"),
    "30d": Period("30 days", DAY, 7 * DAY, "7 days", 7 * DAY, "%d %b"),
}


async def show(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    window = fields.choice("window", PERIODS, "7d")
    period = PERIODS[window]
    whole, slots = await service.read(
        lambda view: status.timeline(view, WINDOWS[window], period.step, period.trailing)
    )
    # The estimates take a while, and need no connection.
    figures = await asyncio.to_thread(_figures, whole, slots, period)
    state = {
        "pending": await service.read(reviews.pending),
        "today": await service.read(lambda view: WhatIf(view).today()),
        "needs": service.policy.scorer.lessons_needed(),
        "ledger_healthy": service.ledger_healthy,
        "settings": service.settings,
    }
    return Page("overview.html", {"window": window, "periods": PERIODS, **state, **figures})


def _figures(whole: Quality, slots: list[Slot], period: Period) -> dict[str, object]:
    history = [slot.quality.bases() for slot in slots]
    return {
        "period": period,
        "traffic": status.traffic(whole.recent, whole.junk),
        "bases": whole.bases(),
        "audit": whole.audited,
        "least_reviews": LEAST_REVIEWS,
        "slots": slots,
        "traffic_chart": charts.bars([slot.traffic for slot in slots]),
        "quality_charts": {
            figure: charts.lines(
                {basis: [getattr(point[basis], figure) for point in history] for basis in BASES},
                [getattr(slot.quality.audited, f"{figure}_interval") for slot in slots],
            )
            for figure in ("recall", "precision")
        },
        "ticks": [
            charts.Tick(charts.middle(n, len(slots)), moment(slot.start, period.tick_layout))
            for n, slot in enumerate(slots)
            if slot.start % period.tick_seconds == 0
        ],
    }
