"""The estimate and the threshold, on made-up sites whose true figures are known."""

from collections import Counter

import numpy as np
import pytest

from hamsift_filters.quality import Cell, Confusion, assumed, estimated
from hamsift_filters.quality.bands import BANDS, band_of
from hamsift_filters.quality.calibration import HOUR, Calibration, Evidence, Period, Side, calibrate
from hamsift_filters.quality.curve import Heard
from hamsift_filters.quality.outlook import BLIND_START

BUDGET = 0.003
JUNK = {"spam"}


class Site:
    """Its scores are normal. It judges 50 messages an hour, and calibrates every four hours."""

    def __init__(self, seed=0, report_rate=0.3, rescue_rate=0.1, audit_rate=0.0, delay=0):
        self.chance = np.random.default_rng(seed)
        self.rates, self.audit_rate, self.delay = (report_rate, rescue_rate), audit_rate, delay
        self.imports = [(score, junk) for junk in (False, True) for score in self.scores(junk, 60)]
        self.verdicts = []
        self.hours = 0
        self.calibration = calibrate(self.evidence())

    def scores(self, junk, count, shift=0):
        return self.chance.normal(7 if junk else -8 + shift, 4 if junk else 3, count).tolist()

    @property
    def threshold(self):
        return self.calibration.outlook.threshold(BUDGET)

    def run(self, hours, ham_shift=0, disguised=0):
        for _ in range(hours):
            ham = self.scores(False, 25) + self.scores(False, 10, ham_shift)
            spam = self.scores(True, 15 - disguised) + self.scores(False, disguised)
            for is_junk, scores in ((False, ham), (True, spam)):
                for score in scores:
                    self.judge(score, is_junk)
            self.hours += 1
            if not self.hours % 4:
                self.calibration = calibrate(self.evidence())
        return self

    def judge(self, score, is_junk):
        junked, heard = score >= self.threshold, Heard.NOTHING
        if junked != is_junk and self.chance.random() < self.rates[junked]:
            heard = Heard.REPORTED_WRONG
        elif self.chance.random() < self.audit_rate:
            heard = Heard.FOUND_RIGHT if junked == is_junk else Heard.FOUND_WRONG
        self.verdicts.append((self.hours, score, junked, is_junk, heard))

    def heard_so_far(self, since=0):
        for hour, score, junked, is_junk, heard in self.verdicts:
            if hour >= since:
                has_come = hour + self.delay < self.hours
                yield hour, score, junked, is_junk, heard if has_come else Heard.NOTHING

    def evidence(self):
        counts = np.zeros((self.hours, len(Side), len(Heard), BANDS))
        for hour, score, junked, _, heard in self.heard_so_far():
            counts[hour, Side.JUNK if junked else Side.HAM, heard, band_of(score)] += 1
        hours = [hour * HOUR for hour in range(self.hours)]
        delays = [self.delay * HOUR] * int(counts[:, :, Heard.REPORTED_WRONG].sum())
        nothing = np.zeros(counts.shape[:2])
        return Evidence(self.hours * HOUR, hours, counts, nothing, delays, self.imports)

    def cells(self, hours):
        names = ("ham", "spam")
        return Counter(
            Cell(names[junked], 0, names[is_junk] if heard else "", heard == Heard.REPORTED_WRONG)
            for _, _, junked, is_junk, heard in self.heard_so_far(self.hours - hours)
        )

    def estimate(self, hours):
        now = self.hours * HOUR
        return estimated(self.cells(hours), JUNK, self.calibration, (now - hours * HOUR, now), now)

    def truth(self, hours):
        rows = self.heard_so_far(self.hours - hours)
        return Confusion.of(((junked, is_junk, 1) for _, _, junked, is_junk, _ in rows), {True})


def width(interval):
    return interval[1] - interval[0]


@pytest.mark.parametrize("report_rate", [0.1, 0.3, 0.6])
def test_recall_is_estimated_far_better_than_it_is_assumed(report_rate):
    sites = [Site(seed, report_rate).run(72) for seed in range(3)]
    errors = [
        [
            abs(each.recall - site.truth(72).recall)
            for each in (site.estimate(72), assumed(site.cells(72), JUNK))
        ]
        for site in sites
    ]
    error, assumed_error = np.mean(errors, axis=0)
    assert error < min(0.04, assumed_error / 2)
    for site in sites:
        low, high = site.estimate(72).recall_interval
        assert low <= site.truth(72).recall <= high


def test_reports_that_have_not_come_yet_are_allowed_for():
    site = Site(delay=12).run(96, disguised=4)
    estimate, truth = site.estimate(24), site.truth(24)
    assert estimate.recall_interval[0] <= truth.recall <= estimate.recall_interval[1]
    assert assumed(site.cells(24), JUNK).recall > estimate.recall_interval[1]


def test_reviews_narrow_the_intervals():
    alone, audited = (Site(audit_rate=rate).run(48).estimate(48) for rate in (0, 0.3))
    assert width(audited.recall_interval) < 0.7 * width(alone.recall_interval)


def test_a_sudden_fall_shows_in_that_days_figure():
    site = Site().run(96)
    before = site.estimate(24)
    assert site.run(24, disguised=6).estimate(24).recall_interval[1] < before.recall_interval[0]


def test_the_figures_never_contradict_the_known_mistakes():
    cells = {Cell("spam"): 93, Cell("spam", 0, "ham", True): 7, Cell("ham"): 900}
    estimate = estimated(cells, JUNK, Calibration(), (0, HOUR), HOUR)
    assert estimate.precision_interval[1] <= 0.93
    assert estimate.ham_loss_interval[0] >= 7 / 907


def test_spam_that_was_held_as_unsure_did_not_get_through():
    cells = {Cell("spam"): 80, Cell("unsure", 0, "spam", True): 20, Cell("ham"): 400}
    estimate = estimated(cells, JUNK, Calibration(), (0, HOUR), 99 * HOUR)
    assert (estimate.recall, estimate.passed_as_ham) == (0.8, 0)


def test_the_threshold_starts_high_and_comes_down_within_the_budget():
    site = Site()
    assert site.threshold == pytest.approx(7, abs=1.5)
    truth = site.run(96).truth(48)
    assert truth.recall > 0.85
    assert truth.ham_loss < 2 * BUDGET
    outlook = site.calibration.outlook
    assert outlook.junk_caught(site.threshold) == pytest.approx(truth.recall, abs=0.05)
    assert outlook.ham_lost(site.threshold) <= BUDGET


def test_silence_moves_the_threshold_neither_way():
    site = Site(report_rate=0, rescue_rate=0)
    start = site.threshold
    assert site.run(72).threshold == start
    assert Calibration().outlook.threshold(BUDGET) == BLIND_START


def test_a_new_kind_of_ham_raises_it():
    site = Site().run(72)
    before = site.threshold
    assert site.run(72, ham_shift=9).threshold > before + 3


def test_a_flood_of_spam_does_not_lift_it_over_the_flood():
    site = Site().run(75)
    before = site.threshold
    site.verdicts += [(site.hours, before + 2, True, True, Heard.NOTHING)] * 20_000
    assert site.run(1).threshold < before + 1


def test_one_mislabelled_import_hardly_moves_it():
    clean, slipped = Site(), Site()
    slipped.imports.append((15.0, False))
    assert slipped.run(24).threshold == pytest.approx(clean.run(24).threshold, abs=0.5)


@pytest.mark.parametrize("above", [0.5, 3, 10])
def test_one_rescue_hardly_moves_it(above):
    site = Site().run(48)
    before = site.threshold
    site.verdicts.append((site.hours - 1, before + above, True, False, Heard.REPORTED_WRONG))
    assert before - 0.05 < calibrate(site.evidence()).outlook.threshold(BUDGET) < before + 1.5


def test_one_fresh_report_does_not_make_spam_of_the_rest():
    cells = {Cell("ham"): 4, Cell("ham", 0, "spam", True): 1}
    assert estimated(cells, JUNK, Calibration(), (0, 60), 60).matrix.false_negatives == 1


def test_reports_do_not_bring_it_down_among_the_ham_that_a_narrow_import_lacked():
    class Narrow(Site):
        """Its imported ham scores far lower than its live ham, which is near the junk."""

        def scores(self, junk, count, shift=0):
            return self.chance.normal(17 if junk else 11 if count < 60 else -20, 3, count).tolist()

        def evidence(self):
            return super().evidence()._replace(ham_domains=1)

    assert np.mean([Narrow(seed).run(24).truth(24).ham_loss for seed in range(3)]) < 0.01


def test_spam_left_in_an_imported_inbox_does_not_raise_the_start():
    site = Site()
    start = site.threshold
    site.imports += [(score, False) for score in (9.0, 12.0, 15.0)]
    assert calibrate(site.evidence()).outlook.start == pytest.approx(start, abs=0.3)


def test_with_nothing_found_the_typical_loss_is_what_the_curve_expects():
    period = Period(0, HOUR, [0, 0, 9000], [0, 0, 200], [0, 0, 0], [0, 0, 0], [0, 0, 0])
    calibration = Calibration(periods=[period], delays=[99 * HOUR])
    estimate = estimated({Cell("spam"): 9000}, JUNK, calibration, (0, HOUR), HOUR)
    assert estimate.matrix.false_positives == pytest.approx(200, rel=0.08)
