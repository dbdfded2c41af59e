"""The audit, trust, undo and self-teaching."""

import random

import pytest

from hamsift.core.ids import DAY, HOUR
from hamsift.core.learning import lessons
from hamsift.core.ledger import verdicts
from hamsift.core.report import Rank, Selection
from hamsift.quality import reviews
from hamsift.quality.audit import Sampler
from hamsift.quality.silence import learn_from_silence
from hamsift.quality.trust import trust_in
from hamsift_filters.quality import Confusion


def review(scratch, verdict, label):
    return scratch.report(verdict, label, "reviewer", rank=Rank.REVIEWER)


def standing(scratch, name):
    return trust_in(scratch.view(), name)


def test_draws_keep_to_the_budget_and_favour_the_threshold():
    seconds_apart = DAY / 20_000
    sampler, strata = Sampler(50, random.Random(1)), [-2, *[-6] * 5, *[4] * 4] * 2000
    draws = [sampler.draw(s, n * seconds_apart) for n, s in enumerate(strata)]
    assert 40 <= sum(drawn for _, _, drawn in draws) <= 50
    assert all(0 < chance <= 1 for _, chance, _ in draws)
    assert sum(drawn for s, _, drawn in draws if s == -2) > 25


def test_the_budget_is_shared_and_survives_a_restart(scratch):
    scratch.now -= scratch.now % DAY
    for restart in range(6):
        scratch.restart(audit__daily_budget=5)
        for seed in range(40):
            scratch.now += 350
            scratch.deliver("ham", restart * 40 + seed)
    assert 4 <= reviews.count(scratch.learner.db) <= 5
    assert min(row.chance for row in verdicts.select(scratch.learner.db, "")) > 0


def test_reviews_grade_teach_and_leave_the_queue(scratch):
    scratch.restart(audit__daily_budget=1e6)
    caught, missed, _ = (
        scratch.train().deliver(label, 100) for label in ("spam", "ham", "phishing")
    )
    review(scratch, caught, "spam"), review(scratch, missed, "spam")
    estimate = scratch.quality("1h").audited
    assert (estimate.sample_size, estimate.response_rate) == (2, pytest.approx(2 / 3))
    assert estimate.matrix.false_negatives >= 1
    assert (reviews.count(scratch.learner.db), scratch.learner.counts.lessons["spam"]) == (1, 32)
    scratch.learner.undo(Selection(reporter="reviewer"))
    assert (reviews.count(scratch.learner.db), scratch.quality("1h").audited.sample_size) == (3, 0)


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
    scratch.learner.undo(Selection(reporter="liar"))
    assert standing(scratch, "liar").overruled == 2

    for seed in range(103, 106):
        verdict = scratch.deliver("ham", seed)
        scratch.report(verdict, "spam", "liar"), review(scratch, verdict, "spam")
    assert standing(scratch, "liar").weight > 0.5


def test_a_reporters_corrections_are_checked_ever_more_rarely(scratch):
    scratch.restart(audit__daily_budget=0)
    delivered = [scratch.train().deliver("ham", seed) for seed in range(100, 110)]
    checking = scratch.open()
    for verdict in delivered:
        scratch.report(verdict, "spam", "keen", checking)
    queued = reviews.pending(checking.db, 20)
    assert [nth for nth, verdict in enumerate(delivered, 1) if verdict.id in queued] == [2, 3, 4, 8]


def test_undo_brings_back_the_lesson_beneath_exactly(scratch):
    verdict = scratch.train().deliver("ham", 100)
    scratch.report(verdict, "spam", "first")
    beneath = scratch.digest()
    scratch.now += HOUR
    scratch.report(scratch.deliver("spam", 100), "ham", "second")
    scratch.report(verdict, "ham", "second")
    assert scratch.learner.undo(Selection(since=scratch.now - 60)) == 2
    assert scratch.digest() == scratch.digest(scratch.open()) == beneath
    assert scratch.matrix("labelled") == Confusion(false_negatives=1)


def test_silence_teaches_once_grades_nothing_and_yields_to_a_user(scratch):
    scratch.restart(silence__learn="true")
    scratch.deliver("phishing", 1)
    untaught, quiet = scratch.train().digest(), scratch.deliver("spam", 100)
    scratch.now += HOUR
    scratch.deliver("spam", 101)
    for _ in range(2):
        learn_from_silence(scratch.learner, before=scratch.now - 60)
    assert scratch.learner.db.run("SELECT weight FROM reports WHERE rank = 0") == [(0.1,)]
    assert scratch.digest() != untaught
    assert (scratch.matrix("labelled").total, scratch.learner.counts.lessons["spam"]) == (0, 30)
    assert scratch.report(quiet, "ham").outcome == "replaced"
    scratch.report(quiet, "forget")
    assert scratch.digest() == untaught


def overrule(scratch, reporter, times):
    for seed in range(900, 900 + times):
        verdict = scratch.deliver("spam", seed)
        scratch.report(verdict, "ham", reporter), review(scratch, verdict, "spam")


def test_agreement_never_weakens_a_lesson(scratch):
    overrule(scratch.train(), "shaky", 1)
    assert standing(scratch, "shaky").weight == 0.69
    verdict = scratch.deliver("ham", 100)
    scratch.report(verdict, "spam", "steady")
    at_full_weight = scratch.digest()
    assert scratch.report(verdict, "spam", "shaky").outcome == "unchanged"
    assert scratch.digest() == at_full_weight
    scratch.learner.undo(Selection(reporter="steady"))
    (lesson,) = lessons.standing(scratch.view(), Selection(reporter="shaky", label="spam"), None)
    assert (lesson.report.in_force, lesson.report.weight) == (1, 0.69)


def test_a_request_to_forget_is_weighed_listed_and_undone(scratch):
    overrule(scratch.train(), "liar", 2)
    verdict = scratch.deliver("ham", 100)
    untaught = scratch.digest()
    scratch.report(verdict, "spam", "ann")
    taught = scratch.digest()
    assert scratch.report(verdict, "forget", "liar").outcome == "refused"
    assert scratch.digest() == taught

    assert scratch.report(verdict, "forget", "vandal").outcome == "forgotten"
    assert scratch.digest() == untaught
    listed = lessons.standing(scratch.view(), Selection(label="forget"), None)
    assert [(row.report.reporter, row.report.weight) for row in listed] == [
        ("vandal", 1),
        ("liar", 0),
    ]
    scratch.learner.undo(Selection(reporter="vandal"))
    assert scratch.digest() == taught
    assert scratch.matrix("labelled").false_negatives == 1


def test_what_is_undone_or_forgotten_again_does_not_come_back(scratch):
    untaught = scratch.train().digest()
    undone, twice = scratch.deliver("ham", 100), scratch.deliver("ham", 101)
    scratch.report(undone, "spam", "ann"), scratch.report(undone, "forget", "first")
    scratch.report(twice, "spam", "bob"), scratch.report(twice, "forget", "first")
    scratch.report(twice, "spam", "cat"), scratch.report(twice, "forget", "second")
    assert scratch.learner.undo(Selection(reporter="ann")) == 1
    scratch.learner.undo(Selection(reporter="first"))
    assert scratch.digest() == untaught
    scratch.learner.undo(Selection(reporter="second"))
    standing_now = lessons.standing(scratch.view(), Selection(since=scratch.now), None)
    assert [row.report.reporter for row in standing_now] == ["cat", "bob"]
