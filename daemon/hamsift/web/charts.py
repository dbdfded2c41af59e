"""The geometry of the charts, in percent from the top left, so that they fit any width."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from hamsift.web.formats import count

# Quality is mostly near 100 %, where an axis from zero would show a flat line.
FLOORS = (0.98, 0.96, 0.9, 0.8, 0.6, 0.0)
GRID_STEPS = 4
LOSS_TICKS = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)
BAR_FILL = 0.72


class Tick(NamedTuple):
    place: float
    text: str


class Lines(NamedTuple):
    grid: list[Tick]
    paths: dict[str, str]
    """Empty for a series with no figure."""
    band: str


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


class Mark(NamedTuple):
    name: str
    x: float
    y: float


class TradeOff(NamedTuple):
    grid: list[Tick]
    ticks: list[Tick]
    path: str
    marks: list[Mark]


def middle(slot: int, slots: int) -> float:
    return round(100 * (slot + 0.5) / slots, 2)


def lines(series: Mapping[str, Sequence[float]], interval: Sequence[tuple[float, float]]) -> Lines:
    """Shares from 0 to 1, with a gap wherever one is NaN."""
    lows, highs = [low for low, _ in interval], [high for _, high in interval]
    shown = [share for shares in (*series.values(), lows) for share in shares]
    least = min((share for share in shown if not math.isnan(share)), default=0)
    floor = next(floor for floor in FLOORS if floor <= least)

    def runs(shares: Sequence[float]) -> list[list[str]]:
        return [
            [f"{middle(n, len(shares))},{100 * (1 - share) / (1 - floor):.2f}" for n, share in run]
            for missing, run in groupby(enumerate(shares), lambda point: math.isnan(point[1]))
            if not missing
        ]

    # The line from a run's first point to itself makes a lone point show as a dot.
    paths = {
        name: "".join(f"M{run[0]}L{' '.join(run)}" for run in runs(shares))
        for name, shares in series.items()
    }
    band = "".join(
        f"M{' '.join([*top, *reversed(bottom)])}Z"
        for top, bottom in zip(runs(highs), runs(lows), strict=True)
    )
    return Lines(_grid_from(floor), paths, band)


def trade_off(
    curve: Sequence[tuple[float, float]], marked: Mapping[str, tuple[float, float]]
) -> TradeOff:
    """Points are the shares of ham lost, on a logarithmic axis, and of spam caught."""
    least, most = LOSS_TICKS[0], LOSS_TICKS[-1]
    shown = [point for point in curve if least <= point[0] <= most]
    lowest = min(caught for _, caught in (*shown, *marked.values()))
    floor = next(floor for floor in FLOORS if floor <= lowest)

    def across(lost: float) -> float:
        return round(100 * math.log(min(max(lost, least), most) / least, most / least), 2)

    def down(caught: float) -> float:
        return round(100 * (1 - caught) / (1 - floor), 2)

    points = " ".join(f"{across(lost)},{down(caught)}" for lost, caught in shown)
    return TradeOff(
        _grid_from(floor),
        [Tick(across(lost), f"{100 * lost:g} %") for lost in LOSS_TICKS],
        points and f"M{points}",
        [Mark(name, across(lost), down(caught)) for name, (lost, caught) in marked.items()],
    )


def _grid_from(floor: float) -> list[Tick]:
    return [
        Tick(100 * n / GRID_STEPS, f"{100 * (1 - (1 - floor) * n / GRID_STEPS):g} %")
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
                box = (middle(slot, len(stacks)) - width / 2, top, width, height)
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
