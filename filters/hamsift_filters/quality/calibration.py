"""From a site's own evidence to the threshold that keeps its lost ham within a budget.

Lost ham is too rare to count directly, so it is worked out in three steps.

1. Pairs of score and label give the chance that a message with some score is junk, as a logistic
   curve. Their choice must not depend on the label. Imports qualify, if scored by a model that has
   not seen them. So do the audit's answers, whose draw depends on the score alone. Users' reports
   do not, since people report mistakes.
2. That chance splits the recent scores, which are many but unlabelled, into ham and junk. The share
   of the ham above any threshold follows.
3. Where the pairs hold more or less ham above a score than expected, the share is corrected.

Scores are handled as counts in bins, so the work does not grow with the traffic.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from hamsift_filters.models.base import DEFAULT_SPAM_THRESHOLD

Floats = NDArray[np.float64]

SHIPPED = math.log(DEFAULT_SPAM_THRESHOLD / (1 - DEFAULT_SPAM_THRESHOLD))

# Bins are a quarter wide near zero and widen beyond this score. Ledgers store them by number.
_BEND, _BIN_WIDTH, _LAST_BIN = 12.0, 0.25, 240
_EDGES = np.arange(-_LAST_BIN, _LAST_BIN + 1, dtype=np.float64) * _BIN_WIDTH
_MIDDLES = _EDGES[:-1] + _BIN_WIDTH / 2
_LIKELY_HAM = _MIDDLES < 0

# The curve's prior is the shipped calibration: a slope of 1 and no offset, give or take these.
_SLOPE_SPREAD, _OFFSET_SPREAD = 0.3, 3.0
# How far the imports' offset may stray from the live one, beyond what their mix explains.
_IMPORT_SPREAD = 0.5
# The weight of a held-out score halves over this share of them, since the model was still growing.
_HELD_OUT_HALF_LIFE = 0.6
# An answer's weight halves once both this many days and this many answers have followed it.
_HALF_LIFE_DAYS, _HALF_LIFE_ANSWERS = 3, 60
# In step 3: imaginary ham that agrees with the curve, and each pair's blur in the curve's log-odds.
_AGREEING_HAM, _BLUR = 0.35, 0.4

# Recent traffic is this many periods, each of whole hours and with this much likely ham.
PERIODS, PERIOD_HAM = 10, 100
# Until there are that many, the held-out scores stand in for up to this many of them.
_STAND_IN_PERIODS = 3
# Against floods: no period weighs more than this many usual ones, nor shows a ham loss further
# beyond the usual one than this factor and this margin.
_HEAVIEST_PERIOD, _WORST_FACTOR, _WORST_MARGIN = 2, 2, 0.002

# Where ham scores far higher than was shipped for, its tail is long and little known. So it aims
# under the budget by about this many ham, times the square of the rise over the shipped threshold.
_SPARE_HAM = 0.08
# But it still allows for losing this many of the labelled ham, since they show nothing finer.
_FINEST_HAM = 1 / 3
# The budget is a ceiling. Up to this share of the junk is given up to junk only at these odds.
_JUNK_GIVEN_UP, _SAFE_ODDS = 0.04, 13
# The threshold goes half way up from the shipped one with this many labelled ham. It goes half way
# down with this share of the number among which the budget would lose one.
_HAM_TO_RISE, _SHARE_TO_FALL = 10, 0.3


class Pair(NamedTuple):
    score: float
    junk: bool
    days_ago: float = 0.0


def bin_of(score: float) -> int:
    place = _bent(max(-1e6, min(1e6, score))) / _BIN_WIDTH
    return max(-_LAST_BIN, min(_LAST_BIN - 1, math.floor(place)))


def share_above(bins: Mapping[int, int], threshold: float) -> float:
    """Of scores counted by `bin_of`. NaN if there are none."""
    above = _above(_histogram(bins))
    return float(np.interp(_bent(threshold), _EDGES, above) / above[0]) if bins else math.nan


class Outlook(msgspec.Struct, frozen=True):
    """What any threshold would do to a site's mail."""

    ham_above: list[float]
    """The share of the ham over each edge of the bins."""
    junk_above: list[float]
    safe_score: float
    """From here on, junk is far likelier than ham."""
    labelled_ham: int

    def ham_lost(self, threshold: float) -> float:
        return float(np.interp(_bent(threshold), _EDGES, self.ham_above))

    def junk_caught(self, threshold: float) -> float:
        return float(np.interp(_bent(threshold), _EDGES, self.junk_above))

    def can_tell(self, budget: float) -> bool:
        """Whether there is ham enough to say anything of so small a loss."""
        return self.labelled_ham >= ham_needed(budget)

    def threshold(self, budget: float) -> float:
        ham = self.labelled_ham
        allowed = ham * budget + 0.1
        rise = max(0.0, _score_where(self.ham_above, budget) - SHIPPED)
        aim = budget * allowed / (allowed + _SPARE_HAM * rise**2)
        aim = max(aim, min(budget, _FINEST_HAM / max(ham, 1)))
        # Never under even odds.
        within_budget = max(0.0, _score_where(self.ham_above, aim))
        affordable = _score_where(self.junk_above, self.junk_caught(within_budget) - _JUNK_GIVEN_UP)
        wanted = max(within_budget, min(affordable, self.safe_score))
        halfway = _HAM_TO_RISE if wanted > SHIPPED else _SHARE_TO_FALL / budget
        return SHIPPED + (wanted - SHIPPED) * ham**2 / (ham**2 + halfway**2)


def ham_needed(budget: float) -> int:
    return math.ceil(0.5 / budget)


def estimate(
    held_out: Sequence[Pair], answers: Sequence[Pair], hours: Sequence[Mapping[int, int]]
) -> Outlook | None:
    """None without pairs of both labels. All three are oldest first; `hours` holds live scores."""
    if len({pair.junk for pair in (*held_out, *answers)}) < 2:
        return None
    imported = _count(held_out, _held_out_weights(len(held_out)))
    periods = _periods(hours)
    shift = _shift_in_mix(imported, periods)
    answered = _count(answers, _recency(answers))
    faded = _recency([*held_out[-1:], *answers])[0]
    imported_now = _Counted(imported.ham * faded, imported.junk * faded)
    slope, offset, import_offset = _fit(imported_now, answered, shift)
    live_ham, import_ham = (_logistic(-slope * _MIDDLES - each) for each in (offset, import_offset))

    stand_in = imported if held_out else answered
    stand_in_chance = import_ham if held_out else live_ham
    ham_above = _pooled(periods, live_ham, stand_in.total * stand_in_chance)
    junk_above = _pooled(periods, 1 - live_ham, stand_in.total * (1 - stand_in_chance))

    blur = _BLUR / max(slope, 0.3)
    found = _blurred_above(imported_now.ham + answered.ham, blur)
    expected = _blurred_above(imported_now.total * import_ham + answered.total * live_ham, blur)
    ham_above = np.minimum.accumulate(
        ham_above * (found + _AGREEING_HAM) / (expected + _AGREEING_HAM)
    )
    return Outlook(
        (ham_above / ham_above[0]).tolist(),
        (junk_above / junk_above[0]).tolist(),
        _unbent((math.log(_SAFE_ODDS) - offset) / max(slope, 0.05)),
        sum(not pair.junk for pair in (*held_out, *answers)),
    )


class _Counted(NamedTuple):
    """The weight of the pairs in each bin."""

    ham: Floats
    junk: Floats

    @property
    def total(self) -> Floats:
        return self.ham + self.junk


def _count(pairs: Sequence[Pair], weights: Floats) -> _Counted:
    counted = _Counted(np.zeros(len(_MIDDLES)), np.zeros(len(_MIDDLES)))
    for pair, weight in zip(pairs, weights, strict=True):
        (counted.junk if pair.junk else counted.ham)[bin_of(pair.score) + _LAST_BIN] += weight
    return counted


def _held_out_weights(count: int) -> Floats:
    return np.power(0.5, np.linspace(1, 0, count) / _HELD_OUT_HALF_LIFE)


def _recency(pairs: Sequence[Pair]) -> Floats:
    """Old evidence fades only as new evidence takes its place."""
    days = np.array([pair.days_ago for pair in pairs])
    later = np.arange(len(pairs))[::-1]
    weights: Floats = 0.5 ** np.minimum(days / _HALF_LIFE_DAYS, later / _HALF_LIFE_ANSWERS)
    return weights


def _periods(hours: Sequence[Mapping[int, int]]) -> list[Floats]:
    """Newest first. A busy site has a period for each hour that it is given."""
    periods = [np.zeros(len(_MIDDLES))]
    for hour in reversed(hours):
        if periods[-1][_LIKELY_HAM].sum() >= PERIOD_HAM:
            periods.append(np.zeros(len(_MIDDLES)))
        periods[-1] += _histogram(hour)
    return [period for period in periods if period.any()]


def _shift_in_mix(imported: _Counted, periods: list[Floats]) -> float:
    """How much higher the log-odds of junk are in live traffic than among the imports."""
    if not (imported.ham.any() and imported.junk.any()):
        return 0.0
    ham, junk = _share_above(imported.ham), _share_above(imported.junk)
    # The share of a period that is over the best dividing line tells its share of junk.
    line = int(np.argmax(junk - ham))

    def log_odds(scores: Floats) -> float:
        share = (_share_above(scores)[line] - ham[line]) / max(junk[line] - ham[line], 0.1)
        share = min(max(share, 0.02), 0.98)
        return math.log(share / (1 - share))

    # The zero keeps one period, which may be a flood, from deciding it alone.
    shifts = [log_odds(period) - log_odds(imported.total) for period in periods]
    return sorted([0.0, *shifts], key=abs)[len(shifts) // 2]


def _fit(imported: _Counted, answered: _Counted, shift: float) -> tuple[float, float, float]:
    """The curve's slope, its offset for live traffic, and its offset for imports."""
    ones, zeros = np.ones(len(_MIDDLES)), np.zeros(len(_MIDDLES))
    terms = np.vstack([np.c_[_MIDDLES, ones, ones], np.c_[_MIDDLES, ones, zeros]])
    junk = np.concatenate([imported.junk, answered.junk])
    total = np.concatenate([imported.total, answered.total])
    prior = np.array([1.0, 0.0, -shift])
    stiffness = np.diag(np.array([_SLOPE_SPREAD, _OFFSET_SPREAD, _IMPORT_SPREAD]) ** -2)
    fitted = np.array([0.0, 0.0, -shift])
    # Newton's method. It starts from a flat curve, from which it does not overshoot.
    for _ in range(50):
        chance = _logistic(terms @ fitted)
        gradient = terms.T @ (junk - total * chance) - stiffness @ (fitted - prior)
        curvature = (terms.T * (total * chance * (1 - chance))) @ terms + stiffness
        step = np.linalg.solve(curvature, gradient)
        fitted += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    slope, offset, import_extra = fitted.tolist()
    return slope, offset, offset + import_extra


def _pooled(periods: list[Floats], chance: Floats, stand_in: Floats) -> Floats:
    """The share of one label's mail over each edge, in all the periods together."""
    missing = max(0, PERIODS - len(periods))
    shares = [_share_above(period * chance) for period in periods] + [_share_above(stand_in)]
    usual = np.median(shares + shares[-1:] * (missing // 2), axis=0)
    weights = np.array([period[_LIKELY_HAM].sum() for period in periods] + [0.0])
    usual_weight = max(PERIOD_HAM, np.sort(weights)[(len(weights) - 1) // 2])
    weights = np.minimum(weights, _HEAVIEST_PERIOD * usual_weight)
    weights[-1] = usual_weight * _STAND_IN_PERIODS * missing / PERIODS + 1e-9
    pooled: Floats = weights @ np.minimum(shares, _WORST_FACTOR * usual + _WORST_MARGIN)
    return pooled


def _histogram(bins: Mapping[int, int]) -> Floats:
    histogram = np.zeros(len(_MIDDLES))
    histogram[np.array(list(bins), np.intp) + _LAST_BIN] = list(bins.values())
    return histogram


def _above(histogram: Floats) -> Floats:
    return np.append(histogram[::-1].cumsum()[::-1], 0.0)


def _share_above(histogram: Floats) -> Floats:
    above = _above(histogram + 1e-15)
    shares: Floats = above / above[0]
    return shares


def _blurred_above(histogram: Floats, blur: float) -> Floats:
    filled = histogram.nonzero()[0]
    above: Floats = _logistic((_MIDDLES[filled] - _EDGES[:, None]) / blur) @ histogram[filled]
    return above


def _score_where(shares_above: Sequence[float], share: float) -> float:
    """Tails fall about exponentially, so the search is on their logarithms."""
    falling = -np.log(np.array(shares_above) + 1e-12)
    return _unbent(float(np.interp(-math.log(max(share, 1e-9)), falling, _EDGES)))


def _logistic(x: Floats) -> Floats:
    chance: Floats = (1 + np.tanh(x / 2)) / 2
    return chance


def _bent(score: float) -> float:
    return _BEND * math.asinh(score / _BEND)


def _unbent(place: float) -> float:
    return _BEND * math.sinh(max(_EDGES[0], min(_EDGES[-1], place)) / _BEND)
