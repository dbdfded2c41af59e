"""The threshold for a budget, on scores whose true distribution is known."""

import math
import random
from collections import Counter
from statistics import NormalDist

import pytest

from hamsift_filters.quality.calibration import SHIPPED, Pair, bin_of, estimate, share_above

SPREAD = 3


class Site:
    """Ham and junk scores are normal, twelve apart, and centred where the test says."""

    def __init__(self, ham_centre, seed=0):
        self.centres = {False: ham_centre, True: ham_centre + 12}
        self._chance = random.Random(seed)

    def pairs(self, count, junk_share=0.5):
        labels = [self._chance.random() < junk_share for _ in range(count)]
        return [Pair(self._chance.gauss(self.centres[junk], SPREAD), junk) for junk in labels]

    def hours(self, count, junk_share=0.5):
        return [bins(pair.score for pair in self.pairs(250, junk_share)) for _ in range(count)]

    def ham_lost(self, threshold):
        return 1 - NormalDist(self.centres[False], SPREAD).cdf(threshold)


def bins(scores):
    return Counter(map(bin_of, scores))


@pytest.mark.parametrize("ham_centre", [-5, -3, 0])
@pytest.mark.parametrize(("imported", "live"), [(0.5, 0.5), (0.8, 0.2), (0.2, 0.6)])
def test_the_budget_is_kept_whatever_the_mix(ham_centre, imported, live):
    lost = []
    for seed in range(5):
        site = Site(ham_centre, seed)
        outlook = estimate(site.pairs(1400, imported), [], site.hours(24, live))
        lost.append(site.ham_lost(outlook.threshold(0.005)))
    assert 0.0015 < sum(lost) / len(lost) < 0.0075


def test_little_evidence_stays_near_the_shipped_threshold():
    assert estimate([], [], Site(-9).hours(24)) is None
    assert estimate([Pair(-5, False)] * 100, [], []) is None
    few = estimate(Site(-9).pairs(20), [], Site(-9).hours(24))
    assert not few.can_tell(0.003)
    assert few.threshold(0.003) == pytest.approx(SHIPPED, abs=0.2)
    assert estimate(Site(-9).pairs(1400), [], []).threshold(0.003) < SHIPPED - 2


def test_it_aims_at_no_finer_a_loss_than_a_few_ham_could_show():
    outlook = estimate(Site(0).pairs(200), [], [])
    assert outlook.ham_lost(outlook.threshold(0.003)) > 0.002


def test_a_larger_budget_never_raises_it_and_none_goes_under_even_odds():
    outlook = estimate(Site(-3).pairs(1400), [], [])
    thresholds = [outlook.threshold(budget) for budget in (1e-4, 1e-3, 0.003, 0.01, 0.1, 0.5)]
    assert thresholds == sorted(thresholds, reverse=True)
    assert thresholds[-1] >= 0


def test_answers_take_over_from_old_imports():
    before, now = Site(-6), Site(-1)
    imports = [pair._replace(days_ago=30) for pair in before.pairs(1400)]
    near = [pair for pair in now.pairs(4000) if abs(pair.score - 5) < 3][:400]
    hours = now.hours(24)
    assert now.ham_lost(estimate(imports, [], hours).threshold(0.005)) > 0.02
    assert now.ham_lost(estimate(imports, near, hours).threshold(0.005)) < 0.008


@pytest.mark.parametrize("usual_hours", [4, 24])
@pytest.mark.parametrize("flood_score", [-8, 1, 4, 5, 8, 20])
def test_a_flood_at_any_score_does_not_drag_it(flood_score, usual_hours):
    site = Site(-4)
    imports, hours = site.pairs(1400), site.hours(usual_hours)
    flood = {bin_of(flood_score): 1_000_000}
    calm = estimate(imports, [], hours).threshold(0.005)
    flooded = estimate(imports, [], [*hours, flood, flood])
    assert flooded.threshold(0.005) == pytest.approx(calm, abs=0.5)


def test_scores_of_any_size_have_a_bin():
    counted = bins([-math.inf, -1e300, -500, 0, 3, 500, math.inf])
    assert share_above(counted, 1) == pytest.approx(3 / 7)
    assert math.isnan(share_above({}, 1))
