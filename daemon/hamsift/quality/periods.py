"""Cuts a window into periods that were each reviewed about evenly.

Reviews speak only for the time that they were drawn from. If the reviewer stops, or a flood thins
the draws, pooling the whole window would let the well-reviewed days speak for the others. So the
window is cut wherever the share of messages reviewed changes by more than chance allows.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from hamsift_filters.quality import Audit, Cell

# Of the window's messages. Every cut widens the intervals, and a shorter lapse biases them little.
LEAST_PERIOD_SHARE = 0.2
# A log-likelihood ratio. An even sample reaches it in under 1 % of months.
LEAST_EVIDENCE = 6.0


def evenly_reviewed(days: Sequence[Counter[Cell]]) -> list[Counter[Cell]]:
    return _periods(days, LEAST_PERIOD_SHARE * sum(day.total() for day in days))


def _periods(days: Sequence[Counter[Cell]], least_messages: float) -> list[Counter[Cell]]:
    messages = list(accumulate(day.total() for day in days))
    answers = list(accumulate(_answers(day) for day in days))
    evidence = {
        last: _fit(answers[last], messages[last])
        + _fit(answers[-1] - answers[last], messages[-1] - messages[last])
        - _fit(answers[-1], messages[-1])
        for last in range(len(days) - 1)
        if least_messages <= messages[last] <= messages[-1] - least_messages
    }
    if max(evidence.values(), default=0) < LEAST_EVIDENCE:
        return [sum(days, Counter())]
    cut = 1 + max(evidence, key=evidence.__getitem__)
    return _periods(days[:cut], least_messages) + _periods(days[cut:], least_messages)


def _answers(day: Counter[Cell]) -> int:
    return sum(count for cell, count in day.items() if cell.audit is Audit.ANSWERED)


def _fit(answers: int, messages: int) -> float:
    """The Poisson log-likelihood at one steady rate, less the terms that no cut changes."""
    return answers * math.log(answers / messages) if answers else 0.0
