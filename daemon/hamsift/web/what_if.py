"""The curve of spam caught against ham lost, with today's point and one that was asked for."""

import contextlib

import numpy as np

from hamsift.access.roles import Visitor
from hamsift.core.verdict import log_odds
from hamsift.quality.what_if import USUAL_BUDGETS, WhatIf
from hamsift.service import Service
from hamsift.web import charts
from hamsift.web.exchange import Fields, Page
from hamsift.web.overview import chosen_kind

# The curve is drawn at these scores, which are close together where thresholds usually lie.
CURVE_SCORES = np.sinh(np.linspace(-1, 5, 240)) * 4


async def show(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    budget, score = fields.parsed("budget", _budget), fields.parsed("threshold", _score)
    kinds, kind = await chosen_kind(service, fields)
    choices = await service.read(lambda view: WhatIf(view, kind))
    marked = {"today": choices.today()}
    if budget is not None and score is not None:
        fields.mistakes["threshold"] = "Give a budget or a threshold, not both."
    elif budget is not None:
        marked["asked"] = choices.at_budget(budget)
    elif score is not None:
        marked["asked"] = choices.at_threshold(score)
    shown = [point.budget for point in marked.values()]
    usual = [choices.at_budget(budget) for budget in USUAL_BUDGETS if budget not in shown]
    rows = [*marked.items(), *(("", point) for point in usual)]
    curve = None
    if marked["today"].spam_caught.is_known:
        scores = sorted([*CURVE_SCORES, *(point.score for point in marked.values())])
        curve = charts.trade_off(list(map(choices.at_threshold, scores)), marked)
    context = {
        "kinds": kinds,
        "kind": kind,
        "outlook": choices.outlook,
        "marked": marked,
        "rows": sorted(rows, key=lambda row: (-row[1].score, row[1].budget or 0)),
        "curve": curve,
    }
    return Page("what_if.html", context)


def _budget(typed: str) -> float:
    advice = "Give a percentage from 0.001 to 50, such as 0.3"
    # The rounding makes a typed 0.3 the same budget as the setting 0.003.
    return round(_number(typed.removesuffix("%"), 0.001, 50, advice) / 100, 12)


def _score(typed: str) -> float:
    advice = "Give a probability above 0 and below 1, such as 0.99 for 99 %"
    return log_odds(_number(typed, 1e-9, 1 - 1e-12, advice))


def _number(typed: str, low: float, high: float, advice: str) -> float:
    with contextlib.suppress(ValueError):
        if low <= (number := float(typed.replace(",", "."))) <= high:
            return number
    raise ValueError(advice)
