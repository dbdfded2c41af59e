import math
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest

from hamsift_filters.quality import Audit, Cell, Confusion, assumed, audited, belief

HYPOTHESES, PRIOR = [0, 0.25, 0.5, 0.75, 1], [0.1, 0.2, 0.4, 0.2, 0.1]
# Messages, the share that is missed spam, and the chance of being drawn.
STRATA = {
    -1: (200, 0.8, 0.3),
    -2: (500, 0.3, 0.2),
    -3: (3000, 0.03, 0.05),
    -4: (20_000, 0.002, 0.005),
}
CAUGHT = 4000


def test_the_textbook_posterior():
    one = belief(HYPOTHESES, PRIOR, right=1, wrong=0)
    assert one.posterior == pytest.approx([0, 0.1, 0.4, 0.3, 0.2])
    assert (one.predicted, one.most_probable, one.most_likely) == (pytest.approx(0.65), 0.5, 1)
    assert [belief(HYPOTHESES, PRIOR, n, 0).most_probable for n in (2, 3)] == [0.75, 1]
    assert belief(HYPOTHESES, PRIOR, 30_000, 10_000).predicted == pytest.approx(0.75)
    assert belief([0, 1], [1, 3], 1, 1).posterior == (0.25, 0.75)


def simulate(seed, report_rates, response_rates):
    chance, missed = np.random.default_rng(seed), 0
    cells = Counter({Cell("spam", 1, "spam", False, Audit.ANSWERED): CAUGHT})
    for (stratum, (size, rate, drawing)), reporting, responding in zip(
        STRATA.items(), report_rates, response_rates, strict=True
    ):
        wrong = chance.random(size) < rate
        reported = wrong & (chance.random(size) < reporting)
        drawn = chance.random(size) < drawing
        audit = drawn.astype(int) + (drawn & (chance.random(size) < responding))
        missed += wrong.sum()
        for (w, r, a), count in Counter(
            zip(*(x.tolist() for x in (wrong, reported, audit)), strict=True)
        ).items():
            truth = ("spam" if w else "ham") if r or a == Audit.ANSWERED else ""
            cells[Cell("ham", stratum, truth, r, Audit(a))] += count
    return cells, CAUGHT / (CAUGHT + missed)


@pytest.mark.parametrize(
    ("report_rates", "response_rates"),
    [
        ([0.3] * 4, [1] * 4),
        ([0] * 4, [1] * 4),
        ([0.5, 0.4, 0.25, 0.2], [1] * 4),
        ([0.3] * 4, [0.2, 0.4, 0.9, 0.9]),
    ],
    ids=["steady", "nobody reports", "uneven reporting", "hard reviews go unanswered"],
)
def test_the_audit_finds_the_true_recall(report_rates, response_rates):
    runs = [simulate(seed, report_rates, response_rates) for seed in range(30)]
    estimates = [(audited(cells, {"spam"}), true) for cells, true in runs]
    bias = np.mean([estimate.matrix.recall - true for estimate, true in estimates])
    optimism = np.mean([assumed(cells, {"spam"}).recall - true for cells, true in runs])
    assert abs(bias) < optimism / 6
    assert sum(e.recall_interval[0] <= true <= e.recall_interval[1] for e, true in estimates) >= 24
    assert max(e.recall_interval[1] - e.recall_interval[0] for e, _ in estimates) < 0.11


def test_with_every_label_it_is_exact_and_with_no_review_it_is_silent():
    reported = {Cell("ham", -1, "spam", True): 1, Cell("ham", -1, "ham", True, Audit.DRAWN): 1}
    assert math.isnan(audited(reported, {"spam"}).matrix.recall)
    estimate = audited(reported | {Cell("spam", 1, "spam", False, Audit.ANSWERED): 3}, {"spam"})
    assert estimate.recall_interval == (0.75, 0.75)
    assert (estimate.sample_size, estimate.response_rate, estimate.reported_share) == (3, 0.75, 1)


def reviewed(said, truth, count):
    return {Cell(said, 1 if said == "spam" else -1, truth, False, Audit.ANSWERED): count}


def figures_given(cells):
    """The names of the figures that are numbers, having checked that every view agrees."""
    estimate, given = audited(cells, {"spam"}), set()
    for name in ("precision", "recall", "ham_loss"):
        interval = getattr(estimate, f"{name}_interval")
        views = [getattr(estimate, name), getattr(estimate.matrix, name), *interval]
        assert len(set(np.isnan(views))) == 1
        given |= set() if math.isnan(views[0]) else {name}
    assert math.isnan(estimate.matrix.f_score()) == ("recall" not in given)
    assert asdict(estimate.matrix).keys() == asdict(Confusion()).keys()
    assert estimate.matrix.total == sum(cells.values())
    return given


UNREVIEWED = {Cell("spam", 1): 280, Cell("unsure", -1): 120}
EVERY_FIGURE = {"precision", "recall", "ham_loss"}


@pytest.mark.parametrize(
    ("junk_reviews", "other_reviews", "expected"),
    [
        (0, 1, set()),
        (2, 50, set()),
        (3, 0, {"precision"}),
        (50, 2, {"precision"}),
        (3, 3, EVERY_FIGURE),
    ],
)
def test_a_figure_waits_for_reviews_that_bear_on_it(junk_reviews, other_reviews, expected):
    cells = UNREVIEWED | reviewed("spam", "spam", junk_reviews)
    cells |= reviewed("unsure", "ham", other_reviews)
    assert figures_given(cells) == expected
    estimate = audited(cells, {"spam"})
    assert (estimate.junk_reviews, estimate.other_reviews) == (junk_reviews, other_reviews)


def test_reviews_of_reported_mistakes_say_nothing_of_hidden_ones():
    confirmed = {Cell("spam", 1, "ham", True, Audit.ANSWERED): 5}
    assert figures_given(UNREVIEWED | confirmed | reviewed("unsure", "ham", 5)) == set()


def test_a_small_side_is_known_once_most_of_it_is_reviewed():
    rest = {Cell("ham", -1): 100} | reviewed("ham", "ham", 5) | reviewed("spam", "spam", 2)
    assert figures_given(rest | {Cell("spam", 1): 1}) == EVERY_FIGURE
    assert figures_given(rest | {Cell("spam", 1): 2}) == set()


def test_reviews_find_lost_ham_that_nobody_reports():
    junk = reviewed("spam", "spam", 10) | reviewed("spam", "ham", 10)
    estimate = audited(UNREVIEWED | junk | reviewed("unsure", "ham", 30), {"spam"})
    # Half of the 300 junk verdicts are wrong, and the other 150 messages are ham.
    truth = Confusion(true_positives=150, false_positives=150, true_negatives=150)
    low, high = estimate.ham_loss_interval
    assert 0.3 < low < truth.ham_loss == 0.5 < high < 0.65
    assert estimate.ham_loss == pytest.approx(0.5, abs=0.05)
