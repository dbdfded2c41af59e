"""The audit, trust, undo and self-teaching."""

import random

import pytest

from hamsift.engine.report import Rank
from hamsift.engine.sampler import Sampler
from hamsift.engine.trust import standings
from hamsift.ledger import reviews, verdicts
from hamsift.ledger.reports import Selection
from hamsift.ledger.tallies import DAY, HOUR
from hamsift_filters.quality import Confusion


def review(scratch, verdict, label):
    return scratch.report(verdict, label, "reviewer", rank=Rank.REVIEWER)


def standing(scratch, name):
    return {s.name: s for s in standings(scratch.core.db, scratch.core.settings)}[name]


def test_draws_keep_to_the_budget_and_favour_the_threshold():
    seconds_apart = DAY / 20_000
    sampler, strata = Sampler(50, random.Random(1)), [-2, *[-6] * 5, *[4] * 4] * 2000
    draws = [(s, *sampler.draw(s, n * seconds_apart)) for n, s in enumerate(strata)]
    assert 40 <= sum(drawn for _, _, drawn in draws) <= 50
    assert all(0 < chance <= 1 for _, chance, _ in draws)
    assert sum(drawn for s, _, drawn in draws if s == -2) > 25


def test_the_budget_is_shared_and_survives_a_restart(scratch):
    scratch.now -= scratch.now % DAY
    for restart in range(6):
        scratch.core = scratch.open(audit__daily_budget=5)
        scratch.core.refresh_sampler()
        for seed in range(40):
            scratch.now += 350
            scratch.deliver("ham", restart * 40 + seed)
    assert 4 <= reviews.count(scratch.core.db) <= 5
    assert min(row.chance for row in verdicts.select(scratch.core.db, "")) > 0


def test_reviews_grade_teach_and_leave_the_queue(scratch):
    scratch.core = scratch.open(audit__daily_budget=1e6)
    caught, missed, _ = (
        scratch.train().deliver(label, 100) for label in ("spam", "ham", "phishing")
    )
    review(scratch, caught, "spam"), review(scratch, missed, "spam")
    estimate = scratch.quality("1h").audited
    assert (estimate.sample_size, estimate.response_rate) == (2, pytest.approx(2 / 3))
    assert estimate.matrix.false_negatives >= 1
    assert (reviews.count(scratch.core.db), scratch.core.counts.lessons["spam"]) == (1, 32)
    scratch.core.undo(Selection(reporter="reviewer"))
    assert (reviews.count(scratch.core.db), scratch.quality("1h").audited.sample_size) == (3, 0)


def test_one_slip_is_forgiven_and_a_liar_is_muted(scratch):
    scratch.train()
    weights = []
    for seed in (100, 101):
        verdict = scratch.deliver("spam", seed)
        assert scratch.report(verdict, "ham", "liar").outcome == "learned"
        weights.append(standing(scratch, "liar").weight)
        review(scratch, verdict, "spam")
    assert weights[0] == 1 > weights[1] > 0.5
    before, verdict = scratch.digest(), scratch.deliver("spam", 102)
    assert "overruled" in scratch.report(verdict, "ham", "liar").reason
    assert scratch.digest() == before
    assert scratch.matrix("labelled").false_positives == 0
    scratch.core.undo(Selection(reporter="liar"))
    assert standing(scratch, "liar").overruled == 2

    for seed in range(103, 106):
        verdict = scratch.deliver("ham", seed)
        scratch.report(verdict, "spam", "liar"), review(scratch, verdict, "spam")
    assert standing(scratch, "liar").weight > 0.5


def test_a_reporters_corrections_are_checked_ever_more_rarely(scratch):
    scratch.core = scratch.open(audit__daily_budget=0)
    delivered = [scratch.train().deliver("ham", seed) for seed in range(100, 110)]
    checking = scratch.open()
    for verdict in delivered:
        scratch.report(verdict, "spam", "keen", checking)
    queued = {row.id for row in reviews.pending(checking.db, 20)}
    assert [nth for nth, verdict in enumerate(delivered, 1) if verdict.id in queued] == [2, 3, 4, 8]


def test_undo_brings_back_the_lesson_beneath_exactly(scratch):
    verdict = scratch.train().deliver("ham", 100)
    scratch.report(verdict, "spam", "first")
    beneath = scratch.digest()
    scratch.now += HOUR
    scratch.report(scratch.deliver("spam", 100), "ham", "second")
    scratch.report(verdict, "ham", "second")
    assert scratch.core.undo(Selection(since=scratch.now - 60)) == 2
    assert scratch.digest() == scratch.digest(scratch.open()) == beneath
    assert scratch.matrix("labelled") == Confusion(false_negatives=1)


def test_silence_teaches_once_grades_nothing_and_yields_to_a_user(scratch):
    scratch.core = scratch.open(silence__learn="true")
    scratch.deliver("phishing", 1)
    untaught, quiet = scratch.train().digest(), scratch.deliver("spam", 100)
    scratch.now += HOUR
    scratch.deliver("spam", 101)
    for _ in range(2):
        list(scratch.core.learn_from_silence(before=scratch.now - 60))
    assert scratch.core.db.run("SELECT weight FROM reports WHERE rank = 0") == [(0.1,)]
    assert scratch.digest() != untaught
    assert (scratch.matrix("labelled").total, scratch.core.counts.lessons["spam"]) == (0, 30)
    assert scratch.report(quiet, "ham").outcome == "replaced"
    scratch.report(quiet, "forget")
    assert scratch.digest() == untaught
