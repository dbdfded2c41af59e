"""Precision, recall and ham loss with no reviewer: the known mistakes, and the likely hidden ones.

On each side, the curve says how many mistakes to expect and what share of them people find. The
mistakes that they did find then correct the first number, and the rest are drawn at random. So the
figures cover verdicts that rules decided, follow a sudden change, and never contradict a report.
"""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass

import numpy as np

from hamsift_filters.quality.bands import Floats
from hamsift_filters.quality.calibration import Calibration, Side, share_arrived
from hamsift_filters.quality.confusion import UNSURE, Audit, Cell, Confusion, ratio
from hamsift_filters.quality.curve import REPORT_RATES, RESCUE_RATES
from hamsift_filters.quality.figures import DRAWS, UNKNOWN, Figures, Interval, interval_of

# The curve's expectation weighs as much as this many found mistakes.
_CURVE_WEIGHT = 1.5
# A gamma distribution's median lies about this far under its shape.
_SKEW = 1 / 3
# People report some mistakes more readily than others, so the odds of a report are this unsure.
_UNEVEN_REPORTING = 0.17
# This share of the ham is so odd that it may be junked whatever the curve says.
_ODD_HAM = 1e-3
_LEAST_EXPECTED = 0.05
_LEAST_FOUND, _HIGHEST_RATE = 0.05, 0.97


@dataclass(frozen=True, slots=True)
class Estimate(Figures):
    passed_as_ham: float = math.nan
    """This share of the junk was called ham. The rest of the misses were `unsure`."""
    passed_as_ham_interval: Interval = UNKNOWN
    sample_size: int = 0
    """The estimate has taken in this many of the audit's answers."""
    known_mistakes: int = 0


def estimated(
    cells: Mapping[Cell, int],
    positive: Container[str],
    calibration: Calibration,
    span: tuple[float, float],
    now: float,
) -> Estimate:
    """The cells count the verdicts that were given within the span."""
    messages, unlabelled, known, reported = np.zeros((4, len(Side)))
    for cell, count in cells.items():
        side = Side.JUNK if cell.said in positive else Side(cell.said == UNSURE)
        is_wrong = bool(cell.truth) and (cell.truth in positive) != (side is Side.JUNK)
        messages[side] += count
        unlabelled[side] += count * (not cell.truth)
        known[side] += count * is_wrong
        reported[side] += count * (is_wrong and cell.reported)
    if not messages.any():
        return Estimate(Confusion())
    # The draws are seeded, so that every scrape and every node gives the same figures.
    chance = np.random.default_rng(0)
    expected, found = _expectation(messages, calibration, span, now, chance)
    # The curve knows nothing of a new kind of mail, so it must not talk down what people found.
    # One mistake alone shows no such kind.
    expected = np.maximum(expected, (known - 1) / np.maximum(found, _LEAST_FOUND))
    # The expectation is a median, so the prior must have it as its median, and not as its mean.
    prior_rate = (_CURVE_WEIGHT - _SKEW) / expected
    mistakes = chance.gamma(_CURVE_WEIGHT + known, 1 / (prior_rate + found))
    wrong = known + np.minimum(chance.poisson(mistakes * (1 - found)), unlabelled)

    as_ham, missed, lost = wrong[:, Side.HAM], wrong[:, : Side.JUNK].sum(1), wrong[:, Side.JUNK]
    junked, passed = float(messages[Side.JUNK]), float(messages[: Side.JUNK].sum())
    hits, kept = junked - lost, passed - missed
    typical_lost, typical_missed = float(np.median(lost)), float(np.median(missed))
    matrix = Confusion(junked - typical_lost, typical_lost, typical_missed, passed - typical_missed)
    junk = matrix.true_positives + matrix.false_negatives
    return Estimate(
        matrix=matrix,
        precision=matrix.precision,
        recall=matrix.recall,
        ham_loss=matrix.ham_loss,
        precision_interval=interval_of(hits, hits + lost),
        recall_interval=interval_of(hits, hits + missed) if junk else UNKNOWN,
        ham_loss_interval=interval_of(lost, lost + kept),
        reported_share=ratio(float(reported.sum()), matrix.errors),
        passed_as_ham=ratio(float(np.median(as_ham)), junk),
        passed_as_ham_interval=interval_of(as_ham, hits + missed) if junk else UNKNOWN,
        sample_size=sum(count for cell, count in cells.items() if cell.audit is Audit.ANSWERED),
        known_mistakes=int(known.sum()),
    )


def _expectation(
    messages: Floats,
    calibration: Calibration,
    span: tuple[float, float],
    now: float,
    chance: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Give each side's expected mistakes, and draws of the share of them that people have found."""
    totals, arrivals = np.zeros((5, len(Side))), 0.0
    for period in calibration.periods:
        start = max(span[0], period.start)
        # The latest period stands for the verdicts that have come since it was worked out.
        end = span[1] if period is calibration.periods[-1] else min(span[1], period.end)
        if end > start:
            part = min(1, (end - start) / (period.end - period.start))
            rows = (
                period.messages,
                period.mistakes,
                period.audited,
                period.reported,
                period.discounted,
            )
            totals += part * np.array(rows)
            arrivals += (
                part
                * sum(period.messages)
                * share_arrived(calibration.delays, now - end, now - start)
            )
    seen, mistakes, audited, counted, discounted = totals + 1e-9
    expected = messages * mistakes / seen * (seen > 1e-6) + _LEAST_EXPECTED
    expected[Side.JUNK] += _ODD_HAM * messages[: Side.JUNK].sum()

    reports = chance.choice(REPORT_RATES, DRAWS, p=calibration.report_weights)
    rescues = chance.choice(RESCUE_RATES, DRAWS, p=calibration.rescue_weights)
    rates = np.column_stack([reports, reports, rescues])
    odds = rates / (1 - rates) * chance.lognormal(0, _UNEVEN_REPORTING, (DRAWS, 1))
    arrived = (
        arrivals / seen.sum()
        if calibration.periods
        else share_arrived(calibration.delays, now - span[1], now - span[0])
    )
    # The rates were learned from the counted reports alone.
    rates = np.minimum(
        odds / (1 + odds) * (1 + discounted / (counted + 1)) * arrived, _HIGHEST_RATE
    )
    return expected, rates + (1 - rates) * audited / (mistakes + 1e-6)
