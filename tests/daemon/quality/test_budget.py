"""The threshold that a budget for lost ham sets."""

import json
import signal

import pytest

from hamsift.core.ids import HOUR
from hamsift.core.report import Reference, Report, Selection, Source
from hamsift.core.verdict import log_odds
from hamsift.quality.threshold import hold_out
from hamsift.quality.what_if import WhatIf
from hamsift_filters import read_text
from hamsift_filters.quality.outlook import BLIND_START, SHIPPED
from tests.support.mail import muddled, write_texts
from tests.support.scratch import on_sqlite
from tests.support.waiting import wait_for


@pytest.fixture
def scratch(scratch):
    hold_out(
        scratch.configure(thresholds__spam=None, thresholds__ham_loss=0.02)
        .import_texts(150)
        .learner
    )
    return scratch


def threshold(learner):
    learner.follow()
    return learner.policy.thresholds.spam


def traffic(scratch, first, count=120):
    """Gives each verdict with its true label."""
    texts = [
        (label, muddled(label, n)) for n in range(first, first + count) for label in ("spam", "ham")
    ]
    return [(scratch.deliver_excerpt(read_text(text)), label) for label, text in texts]


def report_misses(scratch, judged):
    misses = [verdict for verdict, label in judged if label == "spam" and not verdict.junk]
    for number, verdict in enumerate(misses[::3]):
        scratch.report(verdict, "spam", f"user{number % 7}")


def recalibrated(scratch):
    scratch.now += 2 * HOUR
    scratch.upkeep()
    return threshold(scratch.learner)


def test_it_falls_only_on_reports_and_follows_their_undoing(scratch):
    start, other = threshold(scratch.learner), scratch.open()
    judged = traffic(scratch, 1000)
    assert recalibrated(scratch) == start >= SHIPPED
    report_misses(scratch, judged)
    assert recalibrated(scratch) == threshold(other) < start - 1
    for number in range(7):
        scratch.learner.undo(Selection(reporter=f"user{number}"))
    assert threshold(other) == start


@on_sqlite
def test_users_rescues_raise_it_and_one_users_do_far_less(scratch):
    report_misses(scratch, traffic(scratch, 1000))
    recalibrated(scratch)
    report_misses(scratch, judged := traffic(scratch, 2000))
    before, junked = recalibrated(scratch), [verdict for verdict, _ in judged if verdict.junk]
    rescued, rises = sorted(junked, key=lambda verdict: verdict.score)[:60:2], []
    for users in (1, 30):
        for number, verdict in enumerate(rescued):
            scratch.report(verdict, "ham", f"rescuer{number % users}")
        rises.append(recalibrated(scratch) - before)
        for number in range(users):
            scratch.learner.undo(Selection(reporter=f"rescuer{number}"))
    assert rises[0] < 1.5 < 3 < rises[1]


def test_undoing_an_import_brings_it_back(scratch):
    before = threshold(scratch.learner)
    swapped = [
        Report(said, Source.IMPORT, Reference(excerpt=read_text(muddled(label, seed))), "slip")
        for seed in range(500, 600)
        for label, said in (("spam", "ham"), ("ham", "spam"))
    ]
    scratch.learner.learn(swapped)
    hold_out(scratch.learner)
    assert threshold(scratch.learner) != before
    scratch.learner.undo(Selection(reporter="slip"))
    assert threshold(scratch.open()) == before


@on_sqlite
def test_what_if_adds_up_and_agrees_with_the_traffic(scratch):
    judged = traffic(scratch, 1000, 300)
    report_misses(scratch, judged)
    recalibrated(scratch)
    what_if = WhatIf(scratch.view())
    points = [what_if.at_budget(budget) for budget in (0.001, 0.003, 0.01)]
    assert points[0].score > points[1].score > points[2].score
    for point in points:
        assert point.ham_lost.value <= point.budget
        for figure in (point.ham_lost, point.spam_caught):
            assert figure.interval[0] < figure.value < figure.interval[1]
        junked = sum(verdict.score >= point.score for verdict, _ in judged) / len(judged)
        assert point.junked == pytest.approx(junked, abs=0.03)


@on_sqlite
def test_the_other_thresholds_stay_in_order(scratch):
    others = {"thresholds__ham": 0.97, "thresholds__reject": 0.99}
    strict = scratch.open(**others).policy.thresholds
    assert strict.reject - strict.spam == pytest.approx(log_odds(0.99) - SHIPPED)
    report_misses(scratch, traffic(scratch, 1000))
    recalibrated(scratch)
    loose = scratch.open(thresholds__ham_loss=0.2, **others).policy.thresholds
    assert loose.ham == loose.spam < SHIPPED
    assert loose.reject == log_odds(0.99)


def test_an_import_sets_the_start_for_every_worker_and_promises_nothing(site):
    def in_force():
        return site.through_each_worker(
            lambda: site.api("/v1/score", {"text": "a"})[1]["threshold"]
        )

    site.set({"workers": 2, "thresholds.spam": None})
    spam, ham = (write_texts(site.folder / label, label, range(60)) for label in ("spam", "ham"))
    printed = site.run("train", "--kind", "text", "--spam", spam, "--ham", ham).stdout
    assert "Only live messages can tell" in printed
    (start,) = {
        json.loads(line)["threshold"] for line in site.run("what-if", "--json").stdout.splitlines()
    }
    assert f"starts at {log_odds(start):+.2f}" in printed
    assert log_odds(start) != pytest.approx(BLIND_START)
    site.start()
    assert in_force() == [pytest.approx(start)] * 2
    assert site.metric("threshold") == site.json("stats")["threshold"] == pytest.approx(start)

    site.set({"thresholds.spam": 0.9}).process.send_signal(signal.SIGHUP)
    wait_for(lambda: len(site.events("reloaded")) == 2)
    assert in_force() == [0.9] * 2
    today = [line for line in site.run("what-if").stdout.splitlines() if line.startswith("today")]
    assert today[0].split()[:3] == ["today", "fixed", "0.900000"]
