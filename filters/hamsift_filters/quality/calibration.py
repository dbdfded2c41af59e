"""From a site's evidence to all that rests on it: the outlook, and what the figures need."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from hamsift_filters.quality.bands import BANDS, Floats, band_of, shares_above
from hamsift_filters.quality.curve import REPORT_PRIOR, RESCUE_PRIOR, Heard, Posterior
from hamsift_filters.quality.figures import TAILS
from hamsift_filters.quality.outlook import LEAST_MESSAGES, Outlook
from hamsift_filters.quality.start import ENOUGH_DOMAINS, likeliest_midpoint, starting_score

HOUR = 3600

# A period has whole hours, at least this many messages, and this share of all that came after it.
_PERIOD_MESSAGES, _PERIOD_GROWTH = 120, 0.2
# Traffic counts half once both this many messages and this many hours have followed it.
_HALF_LIFE_MESSAGES, _HALF_LIFE_HOURS = 1500, 24
# Against floods, no band of an hour counts as more than this share of a usual hour, and these few.
_HEAVIEST_BAND, _FEW_MESSAGES = 0.5, 10
# The pool, or else the imports, stand in for this many messages of the oldest traffic.
_STAND_IN = 100
# The threshold keeps the budget with this chance.
_CAUTION = 0.75
# Until a site shows how long its users take to report, they are taken to need these seconds.
_USUAL_DELAYS = (HOUR, 6 * HOUR, 24 * HOUR)
_DELAYS_KEPT = 20


class Side(IntEnum):
    """What was said of a message. Ledgers store the numbers."""

    HAM = 0
    UNSURE = 1
    JUNK = 2


class Evidence(NamedTuple):
    now: float
    hours: Sequence[float] = ()
    """These are the starts of the hours that had verdicts, oldest first."""
    counts: Floats = np.zeros((0, len(Side), len(Heard), BANDS))
    """The verdicts are counted by hour, side, what was heard of them, and band."""
    discounted: Floats = np.zeros((0, len(Side)))
    """By hour and side, this many reports are left out of the counts, as one person's excess."""
    delays: Sequence[float] = ()
    """The latest reports came this many seconds after their verdicts."""
    imports: Sequence[tuple[float, bool]] = ()
    """Each import has a score from a model that had not seen it, and whether it is junk."""
    imported_at: float = 0.0
    chosen: Sequence[tuple[float, bool]] = ()
    """Chosen labels are scored as imports are. They show the curve, but not the site's traffic."""
    pool: Sequence[float] = ()
    """These are the scores of the traffic that those labels were chosen from."""
    ham_domains: int = ENOUGH_DOMAINS
    """The model has learned ham from this many domains. More than enough need not be counted."""


class Period(msgspec.Struct, frozen=True, array_like=True):
    """What the curve said of some hours of traffic. Each list has a value for every side."""

    start: float
    end: float
    messages: list[float]
    mistakes: list[float]
    audited: list[float]
    """The audit's answers cover this many of those mistakes."""
    reported: list[float]
    discounted: list[float]


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    at: float = 0.0
    outlook: Outlook = Outlook()
    is_narrow: bool = False
    """The threshold started higher than usual, because ham has come from few domains."""
    periods: list[Period] = []
    report_weights: list[float] = msgspec.field(default_factory=REPORT_PRIOR.tolist)
    rescue_weights: list[float] = msgspec.field(default_factory=RESCUE_PRIOR.tolist)
    delays: list[float] = msgspec.field(default_factory=lambda: list(_USUAL_DELAYS))
    """These delays of reports are evenly spread over the site's own."""


def calibrate(evidence: Evidence) -> Calibration:
    posterior, periods = Posterior(likeliest_midpoint(evidence.imports, evidence.ham_domains)), []
    imports, chosen = _by_band(evidence.imports), _by_band(evidence.chosen)
    pool = _by_band([(score, False) for score in evidence.pool])[0]
    heard = np.zeros((len(Side), len(Heard)))
    has_imports, has_chosen, unseen = imports.any(axis=1).all(), chosen.any(axis=1).all(), True
    is_narrow = bool(has_imports) and evidence.ham_domains < ENOUGH_DOMAINS

    def see_held_out() -> None:
        # Held-out ham from the same few senders says nothing of anybody else's.
        if has_imports and not is_narrow:
            posterior.see_imports(*imports)
        if has_chosen:
            posterior.see_chosen(*chosen)

    places = (np.arange(_DELAYS_KEPT) + 0.5) / _DELAYS_KEPT
    delays = np.quantile([*evidence.delays, *_USUAL_DELAYS], places).tolist()
    for first, after in pairwise(_period_bounds(evidence.counts.sum(axis=(1, 2, 3)))):
        start, end = evidence.hours[first], min(evidence.hours[after - 1] + HOUR, evidence.now)
        if unseen and evidence.imported_at < end:
            see_held_out()
            unseen = False
        counts = evidence.counts[first:after].sum(axis=0)
        arrived = share_arrived(delays, evidence.now - end, evidence.now - start)
        posterior.see_period(counts[Side.HAM] + counts[Side.UNSURE], counts[Side.JUNK], arrived)
        heard += arrived * counts.sum(axis=2)
        discounted = evidence.discounted[first:after].sum(axis=0)
        periods.append(_period(posterior, start, max(end, start + 1), counts, discounted))
    if unseen:
        see_held_out()
    start = starting_score(evidence.imports, evidence.ham_domains)
    stand_in = pool if pool.any() else imports.sum(axis=0)
    outlook = _outlook(posterior, evidence, stand_in, heard, start)
    if pool.any() and has_chosen:
        asked = _asked_outlook(chosen, pool, start)
        # Until live mail can tell as much, the pool stands for it.
        if outlook.messages < LEAST_MESSAGES and not outlook.lost_ham_found:
            outlook = msgspec.structs.replace(asked, junk_found=0)
        outlook = msgspec.structs.replace(outlook, asked=asked)
    return Calibration(
        at=evidence.now,
        outlook=outlook,
        is_narrow=is_narrow,
        periods=periods,
        report_weights=posterior.report_weights.tolist(),
        rescue_weights=posterior.rescue_weights.tolist(),
        delays=delays,
    )


def _by_band(labelled: Sequence[tuple[float, bool]]) -> Floats:
    """Count the ham, and then the junk, in each band."""
    counts = np.zeros((2, BANDS))
    for score, is_junk in labelled:
        counts[int(is_junk), band_of(score)] += 1
    return counts


def share_arrived(delays: Sequence[float], least_age: float, most_age: float) -> float:
    """Say what share of their reports has come for verdicts of these ages."""
    waited = (most_age - np.asarray(delays)) / max(most_age - least_age, 1)
    return float(waited.clip(0, 1).mean())


def _period_bounds(sizes: Floats) -> list[int]:
    """Periods lengthen with their age, so that a month of any traffic makes only a few dozen."""
    bounds, later, size = [len(sizes)], 0.0, 0.0
    for hour in reversed(range(len(sizes))):
        size += sizes[hour]
        if not hour or size >= max(_PERIOD_MESSAGES, _PERIOD_GROWTH * later):
            bounds.append(hour)
            later, size = later + size, 0.0
    return bounds[::-1]


def _period(
    posterior: Posterior, start: float, end: float, counts: Floats, discounted: Floats
) -> Period:
    curves = posterior.curves
    wrong = np.array([curves, curves, 1 - curves])
    mistakes = posterior.quantile(np.einsum("scb,sb->cs", wrong, counts.sum(axis=1)), 0.5)
    likely_wrong = posterior.curve_weights @ wrong
    answered = counts[:, Heard.FOUND_WRONG] + counts[:, Heard.FOUND_RIGHT]
    unreported = answered + counts[:, Heard.NOTHING]
    covered = (likely_wrong * answered).sum(axis=1) / (
        (likely_wrong * unreported).sum(axis=1) + 1e-12
    )
    return Period(
        start,
        end,
        counts.sum(axis=(1, 2)).tolist(),
        mistakes.tolist(),
        (mistakes * covered).tolist(),
        counts[:, Heard.REPORTED_WRONG].sum(axis=1).tolist(),
        discounted.tolist(),
    )


def _outlook(
    posterior: Posterior, evidence: Evidence, stand_in: Floats, heard: Floats, start: float
) -> Outlook:
    if not evidence.hours:
        return Outlook(start=start)
    by_hour = evidence.counts.sum(axis=(1, 2))
    sizes = by_hour.sum(axis=1) + 1e-9
    later = sizes[::-1].cumsum()[::-1] - sizes
    hours_ago = (evidence.hours[-1] - np.array(evidence.hours)) / HOUR
    recency = 0.5 ** np.minimum(later / _HALF_LIFE_MESSAGES, hours_ago / _HALF_LIFE_HOURS)
    traffic = recency @ np.minimum(by_hour, _HEAVIEST_BAND * np.median(sizes) + _FEW_MESSAGES)
    traffic += stand_in * _STAND_IN * recency[0] / max(stand_in.sum(), 1)

    wrong = heard[:, Heard.REPORTED_WRONG] + heard[:, Heard.FOUND_WRONG]
    return msgspec.structs.replace(
        _forecast(posterior, traffic, start),
        messages=round(sizes.sum()),
        junk_found=float(wrong[: Side.JUNK].sum() + heard[Side.JUNK, Heard.FOUND_RIGHT]),
        lost_ham_found=float(wrong[Side.JUNK]),
        has_imports=bool(stand_in.any()),
    )


def _asked_outlook(chosen: Floats, pool: Floats, start: float) -> Outlook:
    posterior = Posterior()
    posterior.see_chosen(*chosen)
    return msgspec.structs.replace(
        _forecast(posterior, pool, start),
        messages=round(pool.sum()),
        junk_found=float(chosen.sum(axis=1).min()),
        has_imports=True,
    )


def _forecast(posterior: Posterior, traffic: Floats, start: float) -> Outlook:
    junk, ham = posterior.curves * traffic, (1 - posterior.curves) * traffic
    ham_above, junk_above = shares_above(ham), shares_above(junk)
    return Outlook(
        start=start,
        ham_above=posterior.quantile(ham_above, 0.5).tolist(),
        junk_above=posterior.quantile(junk_above, 0.5).tolist(),
        ham_above_at_worst=posterior.quantile(ham_above, _CAUTION).tolist(),
        ham_above_bounds=[posterior.quantile(ham_above, tail).tolist() for tail in TAILS],
        junk_above_bounds=[posterior.quantile(junk_above, tail).tolist() for tail in TAILS],
        junk_share=float(posterior.quantile(junk.sum(axis=1)[:, None], 0.5)[0] / traffic.sum()),
    )
