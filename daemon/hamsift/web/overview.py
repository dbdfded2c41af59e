"""How the filter is doing, how sure that is, and what to do next."""

import asyncio
from typing import NamedTuple

from hamsift.access.roles import Visitor
from hamsift.core.ids import DAY, HOUR
from hamsift.core.view import View
from hamsift.quality import desk, shadow, tallies
from hamsift.quality.claims import budget_standing, figures_of, trends
from hamsift.quality.next_step import next_step
from hamsift.quality.timeline import Timeline, TimeSlot, site_age, timeline_over, traffic
from hamsift.quality.what_if import WhatIf
from hamsift.quality.windows import WINDOWS, by_window, kinds_apart
from hamsift.service import Service
from hamsift.web import charts
from hamsift.web.exchange import Fields, Page
from hamsift.web.formats import moment
from hamsift_filters.features.kinds import MessageKind

# A chart with so few slots may hold no round time, so each slot gets a tick of its own.
FEW_SLOTS = 5
# With fewer messages in a step, most steps would show no mistake and flatter the filter.
FEWEST_IN_STEP = 200


class Period(NamedTuple):
    name: str
    step: int
    long_step: int
    tick_seconds: int
    tick_layout: str


PERIODS = {
    "24h": Period("24 hours", HOUR, 3 * HOUR, 6 * HOUR, "%H:%M"),
    "7d": Period("7 days", 6 * HOUR, DAY, DAY, "%a"),
    "30d": Period("30 days", DAY, 7 * DAY, 7 * DAY, "%d %b"),
}


async def show(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    window = fields.choice("window", PERIODS, "7d")
    kinds, kind = await chosen_kind(service, fields)
    span = WINDOWS[window]
    period = await service.read(lambda view: _fitted(view, window, kind))
    timeline = await service.read(lambda view: timeline_over(view, span, period.step, kind))
    today = await service.read(lambda view: WhatIf(view, kind).today())
    # The estimates take a while, and need no connection.
    figures = await asyncio.to_thread(_figures, timeline, period, today.budget)
    state = {
        "pending": await service.read(desk.pending),
        "today": today,
        "advice": await service.read(lambda view: next_step(view, by_window(view))),
        "contest": await service.read(_contest) if service.settings.shadow else "",
        "needs": service.lessons_needed(),
        "ledger_healthy": service.ledger_healthy,
        "settings": service.settings,
    }
    choices = {"window": window, "periods": PERIODS, "kinds": kinds, "kind": kind}
    return Page("overview.html", {**choices, **state, **figures})


async def chosen_kind(
    service: Service, fields: Fields
) -> tuple[list[MessageKind], MessageKind | None]:
    """Gives the kinds to choose from and the one to show. A site with one kind has no choice."""
    asked = MessageKind(fields.choice("kind", list(MessageKind), MessageKind.MAIL))
    kinds = await service.read(kinds_apart)
    return kinds, asked if kinds else None


def _contest(view: View) -> str:
    return shadow.summary(shadow.standings(view)["all"])


def _fitted(view: View, window: str, kind: MessageKind | None) -> Period:
    """A young site is charted like the shortest period that holds its life.

    A quiet one is charted in long steps, if its life holds a few of those.
    """
    now, age = view.clock(), site_age(view, WINDOWS[window])
    period = next(period for name, period in PERIODS.items() if age <= WINDOWS[name])
    messages = tallies.between(view.db, now - WINDOWS[window], now, kind).total()
    is_quiet = messages * period.step < FEWEST_IN_STEP * age and age >= 3 * period.long_step
    step = period.long_step if is_quiet else period.step
    return period._replace(name=PERIODS[window].name, step=step)


def _figures(timeline: Timeline, period: Period, budget: float | None) -> dict[str, object]:
    whole, slots, before = timeline.quality, timeline.slots, timeline.before
    return {
        "period": period,
        "traffic": traffic(whole.recent, whole.junk),
        "bases": whole.bases(),
        "audit": whole.audited,
        "audited": figures_of(whole.audited),
        "estimate": whole.estimated,
        "figures": whole.figures,
        "standing": budget and budget_standing(whole.figures["ham_loss"], budget),
        "figures_before": before.figures,
        "total_before": before.recent.total(),
        "before_is_whole": timeline.before_is_whole,
        "trends": trends(before.figures, whole.figures),
        "slots": slots,
        "traffic_chart": charts.bars([slot.traffic for slot in slots]),
        "quality_charts": {
            name: charts.boxes([slot.quality.figures[name] for slot in slots], limit)
            for name, limit in (("recall", None), ("ham_loss", budget))
        },
        "ticks": _ticks(slots, period),
    }


def _ticks(slots: list[TimeSlot], period: Period) -> list[charts.Tick]:
    every = HOUR if period.step == HOUR and len(slots) <= FEW_SLOTS else period.tick_seconds
    return [
        charts.Tick(charts.across(n, len(slots)), moment(slot.start, period.tick_layout))
        for n, slot in enumerate(slots)
        if slot.start % every == 0
    ]
