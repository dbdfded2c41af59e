import math
from collections import Counter

import numpy as np
import pytest

from hamsift_filters.quality import Audit, Cell, assumed, audited, belief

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
