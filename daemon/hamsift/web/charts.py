"""The geometry of the charts, in percent from the top left, so that they fit any width."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hamsift.quality.claims import Figure
from hamsift.quality.what_if import Point
from hamsift.web.formats import count

# Quality is mostly near 100 %, where an axis from zero would show a flat line.
FLOORS = (0.98, 0.96, 0.9, 0.8, 0.6, 0.0)
GRID_STEPS = 4
# A chart over time has one of these distances between its grid lines, in percent.
LINE_STEPS = (0.05, 0.1, 0.25, 0.5, 1, 2, 2.5, 5, 10, 15, 20, 25)
LOSS_TICKS = (0.00001, 0.0001, 0.001, 0.01, 0.1, 1)
# The axis of lost ham covers these shares, and goes further only to reach a marked point.
USUAL_LOSSES = (0.001, 0.1)
BAR_FILL = 0.86


class Tick(NamedTuple):
    place: float
    text: str


class Mark(NamedTuple):
    name: str
    x: float
    y: float


class Box(NamedTuple):
    """A box is as wide as its slot of time, and as tall as the interval of that slot's figure."""

    slot: int
    x: float
    y: float
    width: float
    height: float
    level: float | None
    """The estimate lies at this height. A rough figure is drawn without one."""


class Boxes(NamedTuple):
    grid: list[Tick]
    boxes: list[Box]
    limit: float | None


class Bar(NamedTuple):
    kind: str
    slot: int
    x: float
    y: float
    width: float
    height: float


class Bars(NamedTuple):
    grid: list[Tick]
    bars: list[Bar]


class TradeOff(NamedTuple):
    grid: list[Tick]
    ticks: list[Tick]
    path: str
    band: str
    marks: list[Mark]


def across(slot: float, slots: int) -> float:
    """Gives the place where a slot begins. Every chart over time has the same places."""
    return round(100 * slot / slots, 2)


def boxes(figures: Sequence[Figure], limit: float | None = None) -> Boxes:
    """Draws each known figure over its own slot. The scale also holds the limit, if any."""
    known = {slot: figure for slot, figure in enumerate(figures) if figure.is_known}
    if not known:
        return Boxes([], [], None)
    # A scant figure's interval may run off the scale, or it would flatten all the others.
    large = [figure for figure in known.values() if not figure.is_scant]
    held = [end for figure in large or known.values() for end in figure.interval]
    held += [figure.value for figure in known.values()]
    floor, ceiling = _scale([*held, 0, limit] if limit else held)

    def down(share: float) -> float:
        return round(100 * (ceiling - min(max(share, floor), ceiling)) / (ceiling - floor), 2)

    drawn, width = [], across(1, len(figures))
    for slot, figure in known.items():
        bottom, top = map(down, figure.interval)
        level = None if figure.is_rough else down(figure.value)
        drawn.append(
            Box(slot, across(slot, len(figures)), top, width, round(bottom - top, 2), level)
        )
    return Boxes(_grid_from(floor, ceiling), drawn, down(limit) if limit else None)


def _scale(shares: Sequence[float]) -> tuple[float, float]:
    """Returns the closest round floor and ceiling for the shares."""
    for step in LINE_STEPS:
        ceiling = max(math.ceil(round(100 * max(shares) / step, 6)), GRID_STEPS) * step
        ceiling = min(ceiling, 100)
        floor = ceiling - GRID_STEPS * step
        if floor / 100 <= min(shares):
            break
    return floor / 100, ceiling / 100


def trade_off(curve: Sequence[Point], marked: Mapping[str, Point]) -> TradeOff:
    """Draws the spam caught, in the band of its interval, over a logarithmic axis of lost ham."""
    losses = [*USUAL_LOSSES, *(point.ham_lost.value for point in marked.values())]
    least = max((tick for tick in LOSS_TICKS if tick <= min(losses)), default=LOSS_TICKS[0])
    most = min(tick for tick in LOSS_TICKS if tick >= max(losses))
    shown = [point for point in curve if min(least, *losses) <= point.ham_lost.value <= most]
    lowest = min(point.spam_caught.interval[0] for point in (*shown, *marked.values()))
    floor = next((floor for floor in FLOORS if floor <= lowest), 0)

    def along(lost: float) -> float:
        return round(100 * math.log(min(max(lost, least), most) / least, most / least), 2)

    def place(point: Point, caught: float) -> tuple[float, float]:
        return along(point.ham_lost.value), round(100 * (1 - caught) / (1 - floor), 2)

    def path(places: list[tuple[float, float]]) -> str:
        return "M" + " ".join(f"{x},{y}" for x, y in places) if places else ""

    lows, highs = (
        [place(each, each.spam_caught.interval[end]) for each in shown] for end in (0, 1)
    )
    return TradeOff(
        _grid_from(floor),
        [Tick(along(lost), f"{100 * lost:g} %") for lost in LOSS_TICKS if least <= lost <= most],
        path([place(point, point.spam_caught.value) for point in shown]),
        path([*highs, *reversed(lows)]),
        [Mark(name, *place(point, point.spam_caught.value)) for name, point in marked.items()],
    )


def _grid_from(floor: float, ceiling: float = 1) -> list[Tick]:
    return [
        Tick(
            100 * n / GRID_STEPS,
            f"{100 * round(ceiling - (ceiling - floor) * n / GRID_STEPS, 6):g} %",
        )
        for n in range(GRID_STEPS + 1)
    ]


def bars(stacks: Sequence[Mapping[str, int]]) -> Bars:
    step = _round_up(max(sum(stack.values()) for stack in stacks) / GRID_STEPS)
    width, drawn = 100 * BAR_FILL / len(stacks), []
    for slot, stack in enumerate(stacks):
        top = 100.0
        for kind, amount in stack.items():
            if amount:
                height = 100 * amount / (step * GRID_STEPS)
                top -= height
                box = (across(slot + 0.5, len(stacks)) - width / 2, top, width, height)
                drawn.append(Bar(kind, slot, *(round(length, 2) for length in box)))
    grid = [Tick(100 - 100 * n / GRID_STEPS, _short(n * step)) for n in range(GRID_STEPS + 1)]
    return Bars(grid, drawn)


def _round_up(amount: float) -> int:
    unit: int = 10 ** int(math.log10(max(amount, 1)))
    return next(unit * factor for factor in (1, 2, 3, 4, 5, 6, 8, 10) if unit * factor >= amount)


def _short(amount: int) -> str:
    if amount >= 10**6:
        return f"{amount / 10**6:g}M"
    return f"{amount / 1000:g}k" if amount >= 10**4 else count(amount)
