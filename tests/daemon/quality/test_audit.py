"""The audit stays fair however unevenly its reviews are drawn and answered."""

import random
from collections import Counter
from statistics import mean

import pytest

from hamsift.core.ids import DAY, HOUR, MINUTE, first_id
from hamsift.quality import reviews, tallies
from hamsift.quality.audit import Sampler
from hamsift.quality.windows import evenly_reviewed, quality_over
from hamsift_filters.quality import Audit, Cell

DAYS, GOOD_DAYS = 30, 20
CAUGHT_A_DAY, PASSED_A_DAY = 100, 100


def worsening_month(scratch, seed, draw_chance, report_rate, choose_answers):
    """The audit's estimate and the true recall, when misses grow sixfold in the last ten days."""
    db, chance = scratch.learner.db, random.Random(seed)
    start = scratch.now - scratch.now % DAY + (seed + 1) * 100 * DAY
    verdicts, drawn = {}, {}
    for day in range(DAYS):
        miss_rate = 0.1 if day < GOOD_DAYS else 0.6
        for said in ["spam"] * CAUGHT_A_DAY + ["ham"] * PASSED_A_DAY:
            at = start + day * DAY + HOUR
            verdict_id = f"{first_id(at)}{chance.getrandbits(80):020x}"
            truth = "spam" if said == "spam" or chance.random() < miss_rate else "ham"
            verdicts[verdict_id] = (at, said, truth)
            if chance.random() < draw_chance(day):
                drawn[verdict_id] = day
    with db.writing():
        db.run("DELETE FROM reviews")
        for verdict_id in drawn:
            reviews.add(db, verdict_id, verdicts[verdict_id][0])
        answered, cells = set(choose_answers(reviews.pending(db, len(drawn)), drawn)), Counter()
        for verdict_id, (at, said, truth) in verdicts.items():
            reported = said != truth and chance.random() < report_rate
            audit = Audit((verdict_id in drawn) + (verdict_id in answered))
            label = truth if reported or audit is Audit.ANSWERED else ""
            cells[int(at), Cell(said, 1 if said == "spam" else -1, label, reported, audit)] += 1
        tallies.add(db, {(*key, None): n for key, n in cells.items()})
    quality = quality_over(scratch.view(), start + DAYS * DAY, DAYS * DAY)
    spam = sum(truth == "spam" for _, _, truth in verdicts.values())
    return quality.audited, DAYS * CAUGHT_A_DAY / spam


def head_of_the_queue(queue, days):
    assert 10 < mean(days[verdict_id] for verdict_id in queue[:40]) < 19
    return queue[:40]


def only_the_good_days(queue, days):
    return [verdict_id for verdict_id in queue if days[verdict_id] < GOOD_DAYS]


@pytest.mark.parametrize(
    ("draw_chance", "report_rate", "choose_answers"),
    [
        (lambda _: 0.1, 0.3, head_of_the_queue),
        (lambda _: 0.1, 0.3, only_the_good_days),
        (lambda day: 0.02 if day < GOOD_DAYS else 0.3, 0, lambda queue, _: queue),
    ],
    ids=["the reviewer stops early", "the reviewer goes away", "the budget is raised"],
)
def test_uneven_reviews_do_not_bias_recall(scratch, draw_chance, report_rate, choose_answers):
    runs = [
        worsening_month(scratch, seed, draw_chance, report_rate, choose_answers)
        for seed in range(20)
    ]
    assert abs(mean(estimate.recall - true for estimate, true in runs)) < 0.03
    assert sum(e.recall_interval[0] <= true <= e.recall_interval[1] for e, true in runs) >= 16


def test_the_queue_puts_checks_first_and_keeps_its_order(scratch):
    db = scratch.learner.db
    scratch.restart(audit__daily_budget=1e6)
    drawn = {scratch.deliver("ham", seed).id for seed in range(20)}
    before = reviews.pending(db, 100)
    check = first_id(scratch.now) + "f" * 20
    with db.writing():
        reviews.add(db, check, scratch.now, check=True)
        reviews.set_answered(db, before[0], True)
    assert set(before) == drawn
    assert reviews.pending(db, 100) == [check, *before[1:]]


@pytest.mark.parametrize(
    ("answers", "days_in_each"),
    [
        ([5, 2, 8, 4, 0, 6] * 5, [30]),
        ([20] * 29 + [0], [30]),
        ([20] * 20 + [0] * 10, [20, 10]),
        ([20] * 8 + [0] * 12 + [20] * 10, [8, 12, 10]),
    ],
    ids=["steady", "today is still to do", "stopped", "a holiday"],
)
def test_a_window_is_cut_only_where_reviewing_changed(answers, days_in_each):
    answered = Cell("ham", -1, "ham", False, Audit.ANSWERED)
    days = [Counter({answered: count, Cell("ham", -1): 1000 - count}) for count in answers]
    assert [period.total() / 1000 for period in evenly_reviewed(days)] == days_in_each


@pytest.mark.parametrize("past_midnight", [0, 30, MINUTE, HOUR, DAY - 30, DAY - 0.5])
def test_the_days_of_a_window_hold_each_verdict_once(scratch, past_midnight):
    db, midnight = scratch.learner.db, int(scratch.now - scratch.now % DAY)
    minutes = [midnight + day * DAY + near * MINUTE for day in range(-4, 2) for near in (-1, 0, 1)]
    with db.writing():
        tallies.add(db, {(at, Cell("ham", number), None): 1 for number, at in enumerate(minutes)})
    now = midnight + past_midnight
    quality = quality_over(scratch.view(), now, 3 * DAY)
    assert quality.recent == tallies.between(db, now - 3 * DAY, now)


@pytest.mark.parametrize(
    ("traffic", "scarce"),
    [({-1: 200, -3: 1000, 1: 5, 4: 700}, 4), ({1: 300, 2: 1000, -1: 5, -6: 700}, -6)],
    ids=["little junk", "little ham"],
)
def test_each_side_gets_a_share_of_the_draws(scratch, traffic, scarce):
    db, now = scratch.learner.db, scratch.now - scratch.now % DAY
    with db.writing():
        tallies.add(db, {(int(now - HOUR), Cell("ham", s), None): n for s, n in traffic.items()})
    sampler = Sampler(20, random.Random(0))
    sampler.refresh(db, now)
    chances = {stratum: sampler.draw(stratum, now).chance for stratum in traffic}
    draws = {stratum: chances[stratum] * count for stratum, count in traffic.items()}
    assert draws[scarce] / sum(draws.values()) == pytest.approx(0.25, abs=0.02)
    assert chances[1] == pytest.approx(chances[-1], rel=0.05)
