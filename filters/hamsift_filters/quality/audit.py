"""Precision and recall corrected for the mistakes that nobody reports.

Within each stratum, answered reviews are a random sample of the unreported messages, so they
measure its hidden mistakes however many reviews go unanswered. Alone, that is too noisy where few
messages are reviewed. So the prior says that hidden mistakes are roughly proportional to reported
ones (capture-recapture), by a factor that the reviews of all strata estimate together. A stratum
with enough reviews of its own overrules that.
"""

import math
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hamsift_filters.quality.bands import Floats
from hamsift_filters.quality.confusion import Audit, Cell, Confusion, ratio
from hamsift_filters.quality.figures import DRAWS, UNKNOWN, Figures, interval_of

# With fewer answered reviews on one side of the threshold, its figures are mostly the prior's.
LEAST_REVIEWS = 3
STEP = 0.1
# The factor is the log of hidden mistakes per reported one. About a third are reported, as a rule.
FACTOR_MEAN, FACTOR_SPREAD = 0.7, 2.0
# One stratum's log factor may stray this far from the common one.
STRATUM_SPREAD = 0.6
# This is added to each stratum's reported mistakes, so that one with none may still hide some.
PSEUDO_REPORTS = 0.3
# Even where nearly all verdicts are wrong, one review may find a right one.
HIGHEST_RATE = 0.99
# This keeps the weight of the highest rates finite.
HIGH_RATE_MARGIN = 0.03

_LOG_RATES = np.arange(-200, 1, dtype=np.float64) * STEP
_FACTOR_STEPS = np.arange(-50, 91, 2)


class _PrecisionOnly(Confusion):
    """Only junk has enough reviews. The cells are still numbers, and still the only fields."""

    recall = ham_loss = math.nan

    def f_score(self, beta: float = 1.0) -> float:
        return math.nan


class _NoFigures(_PrecisionOnly):
    """Junk has too few reviews, and every figure depends on them."""

    precision = math.nan


@dataclass(frozen=True, slots=True)
class AuditEstimate(Figures):
    """A figure is NaN until enough reviews bear on it, and the matrix is empty before any."""

    junk_reviews: int = 0
    """This many reviews of junk verdicts were answered."""
    other_reviews: int = 0
    """This many reviews of all other verdicts were answered."""
    response_rate: float = math.nan

    @property
    def sample_size(self) -> int:
        return self.junk_reviews + self.other_reviews


@dataclass(slots=True)
class _Stratum:
    messages: int = 0
    unlabelled: int = 0
    reported_mistakes: int = 0
    answered: int = 0
    reviewed: int = 0
    """This many reviews of messages that nobody reported were answered."""
    found_mistakes: int = 0

    def add(self, cell: Cell, count: int, wrong: bool) -> None:
        self.messages += count
        self.answered += count * (cell.audit is Audit.ANSWERED)
        if not cell.truth:
            self.unlabelled += count
        elif cell.reported:
            self.reported_mistakes += count * wrong
        else:
            self.reviewed += count
            self.found_mistakes += count * wrong


def audited(cells: Mapping[Cell, int], positive: Container[str]) -> AuditEstimate:
    return audited_by_period([cells], positive)


def audited_by_period(
    periods: Sequence[Mapping[Cell, int]], positive: Container[str]
) -> AuditEstimate:
    """Estimate over unequally reviewed periods. Each has its own strata, and all share a factor."""
    caught = [stratum for cells in periods for stratum in _strata(cells, positive, flagged=True)]
    passed = [stratum for cells in periods for stratum in _strata(cells, positive, flagged=False)]
    junk_reviews, other_reviews = (sum(s.answered for s in side) for side in (caught, passed))
    drawn = sum(count for cells in periods for cell, count in cells.items() if cell.audit)
    response_rate = ratio(junk_reviews + other_reviews, drawn)
    if not (junk_reviews or other_reviews):
        return AuditEstimate(Confusion(), response_rate=response_rate)
    # The draws are seeded, so that every scrape and every node gives the same figures.
    chance = np.random.default_rng(0)
    # The two sides are apart, since people see missed spam far more readily than lost ham.
    lost, missed = _draw_mistakes(caught, chance), _draw_mistakes(passed, chance)
    flagged, unflagged = (sum(stratum.messages for stratum in side) for side in (caught, passed))
    typical_lost, typical_missed = float(np.median(lost)), float(np.median(missed))
    junk_known = _is_known(caught)
    # Spam and ham each lie on both sides, so a share of either needs both.
    both_known = junk_known and _is_known(passed)
    kind = Confusion if both_known else _PrecisionOnly if junk_known else _NoFigures
    matrix = kind(flagged - typical_lost, typical_lost, typical_missed, unflagged - typical_missed)
    hits, kept = flagged - lost, unflagged - missed
    reported = sum(stratum.reported_mistakes for stratum in caught + passed)
    return AuditEstimate(
        matrix=matrix,
        precision=matrix.precision,
        recall=matrix.recall,
        ham_loss=matrix.ham_loss,
        precision_interval=interval_of(hits, hits + lost) if junk_known else UNKNOWN,
        recall_interval=interval_of(hits, hits + missed) if both_known else UNKNOWN,
        ham_loss_interval=interval_of(lost, lost + kept) if both_known else UNKNOWN,
        junk_reviews=junk_reviews,
        other_reviews=other_reviews,
        response_rate=response_rate,
        reported_share=ratio(reported, matrix.errors) if both_known else math.nan,
    )


def _is_known(side: list[_Stratum]) -> bool:
    """Say whether a side has enough reviews, or is so small that fewer cover most of it."""
    reviewed, unlabelled = sum(s.reviewed for s in side), sum(s.unlabelled for s in side)
    return reviewed >= LEAST_REVIEWS or reviewed > unlabelled or not unlabelled


def _strata(cells: Mapping[Cell, int], positive: Container[str], flagged: bool) -> list[_Stratum]:
    strata: dict[int, _Stratum] = defaultdict(_Stratum)
    for cell, count in cells.items():
        if (cell.said in positive) == flagged:
            strata[cell.stratum].add(cell, count, (cell.truth in positive) != flagged)
    return [strata[key] for key in sorted(strata)]


def _draw_mistakes(strata: list[_Stratum], chance: np.random.Generator) -> Floats:
    """Draw from the posterior of all mistakes on one side, known and hidden."""
    joints = [_joint(stratum) for stratum in strata]
    log_posterior = -0.5 * ((_FACTOR_STEPS * STEP - FACTOR_MEAN) / FACTOR_SPREAD) ** 2
    for joint in joints:
        log_posterior += np.log(joint.sum(axis=1))
    posterior = np.exp(log_posterior - log_posterior.max())
    factors = chance.choice(posterior.size, DRAWS, p=posterior / posterior.sum())
    mistakes = np.zeros(DRAWS)
    for stratum, joint in zip(strata, joints, strict=True):
        # Row r's cumulative shares run from r to r + 1, so one search draws from any row.
        cumulative = (joint / joint.sum(axis=1, keepdims=True)).cumsum()
        places = cumulative.searchsorted(factors + chance.random(DRAWS)) % _LOG_RATES.size
        rates = _rate(_LOG_RATES[places] + chance.uniform(-STEP / 2, STEP / 2, DRAWS))
        mistakes += chance.binomial(stratum.unlabelled, rates)
        mistakes += stratum.reported_mistakes + stratum.found_mistakes
    return mistakes


def _joint(stratum: _Stratum) -> Floats:
    """Give prior times likelihood, by common factor (rows) and hidden mistakes' rate (columns)."""
    # Reported mistakes per unreported message are about gamma-distributed.
    shape = stratum.reported_mistakes + PSEUDO_REPORTS
    exposure = stratum.messages - stratum.reported_mistakes + 1
    steps = np.arange(-300, 201)
    log_density = shape * steps * STEP - exposure * np.exp(steps * STEP)
    stray = np.exp(-0.5 * (np.arange(-20, 21) * STEP / STRATUM_SPREAD) ** 2)
    density = np.convolve(np.exp(log_density - log_density.max()), stray, "same")
    prior = density[np.rint(_LOG_RATES / STEP).astype(int) - _FACTOR_STEPS[:, None] - steps[0]]

    rates, found = _rate(_LOG_RATES), stratum.found_mistakes
    log_likelihood = found * np.log(rates) + (stratum.reviewed - found) * np.log1p(-rates)
    # Just under a cautious threshold most verdicts are wrong, which a prior on the log of the rate
    # finds too unlikely. So high rates get the weight that Jeffreys' prior gives them.
    weights = np.exp(log_likelihood - log_likelihood.max()) / np.sqrt(1 - rates + HIGH_RATE_MARGIN)
    # The floor lets reviews that flatly contradict the prior win.
    joint: Floats = (prior / density.sum() + 1e-9) * weights
    return joint


def _rate(log_rates: Floats) -> Floats:
    return np.minimum(np.exp(log_rates), HIGHEST_RATE)
